-- Reaches the language server and its binary.

local M = {}

---@class lanescope.Choices
---@field passes string[]
---@field profiles string[]
---@field targets string[]
---@field variants string[]
---@field functions string[]
---@field variant? string
---@field profile? string
---@field subgroupSize? integer
---@field target string
---@field shader? string The URI of the buffer itself, or of the shader that a header is seen in.

local PATIENCE_MS = 5000

---@param buffer integer
---@return vim.lsp.Client?
function M.client(buffer)
  return vim.lsp.get_clients({ name = 'lanescope', bufnr = buffer })[1]
end

---Whether the server has a buffer, waiting a moment if it is only just starting.
---@param buffer integer
---@return boolean
function M.attaches(buffer)
  local is_ours = vim.list_contains(vim.lsp.config.lanescope.filetypes or {}, vim.bo[buffer].filetype)
  return (vim.wait(is_ours and 2000 or 0, function()
    return M.client(buffer) ~= nil
  end, 10))
end

---@return string
function M.binary()
  local command = vim.lsp.config.lanescope.cmd
  return type(command) == 'table' and command[1] or 'lanescope'
end

---@param arguments string[]
---@return string printed Its output, or why there is none.
---@return boolean ok
function M.run(arguments)
  if vim.fn.executable(M.binary()) == 0 then
    return ('`%s` is not installed, or not on PATH'):format(M.binary()), false
  end
  local done = vim.system({ M.binary(), unpack(arguments) }, { text = true }):wait()
  return (done.code == 0 and done.stdout or done.stderr) or '', done.code == 0
end

---@param client vim.lsp.Client
---@param name string What follows `lanescope/`.
---@param params table
function M.notify(client, name, params)
  ---@diagnostic disable-next-line: param-type-mismatch
  client:notify('lanescope/' .. name, params)
end

---Sends one of lanescope's own requests about a buffer. What is null in the result is left out.
---@param buffer integer
---@param name string What follows `lanescope/`.
---@param params table?
---@param on_reply fun(result: any, reason: string?)
---@param client vim.lsp.Client? By default, the buffer's.
function M.request(buffer, name, params, on_reply, client)
  client = client or M.client(buffer)
  local function handle(failure, result)
    for key, value in pairs(type(result) == 'table' and result or {}) do
      result[key] = value ~= vim.NIL and value or nil
    end
    on_reply(result ~= vim.NIL and result or nil, failure and failure.message)
  end
  params =
    vim.tbl_extend('force', params or {}, client and { textDocument = { uri = vim.uri_from_bufnr(buffer) } } or {})
  ---@diagnostic disable-next-line: param-type-mismatch
  if not (client and client:request('lanescope/' .. name, params, handle, buffer)) then
    on_reply(nil, 'the server is not attached')
  end
end

---As `request`, but it waits.
---@param buffer integer
---@param name string
---@param params table?
---@return any result
---@return string? reason
function M.ask(buffer, name, params)
  local reply = nil
  M.attaches(buffer)
  M.request(buffer, name, params, function(result, reason)
    reply = { result = result, reason = reason }
  end)
  vim.wait(PATIENCE_MS, function()
    return reply ~= nil
  end, 5)
  reply = reply or { reason = 'the server is busy' }
  return reply.result, reply.reason
end

return M
