-- Reaches the language server and its binary.

local M = {}

---@class lanescope.Choices
---@field passes string[]
---@field profiles string[]
---@field targets string[]
---@field variants string[]
---@field functions string[]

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

---The values of one option that a shader's views can take.
---@param buffer integer
---@param kind 'passes'|'profiles'|'targets'|'variants'|'functions'
---@return string[]
function M.choices(buffer, kind)
  local client = M.client(buffer)
  local params = { textDocument = { uri = vim.uri_from_bufnr(buffer) } }
  ---@diagnostic disable-next-line: param-type-mismatch
  local reply = client and client:request_sync('lanescope/choices', params, 2000, buffer)
  return vim.tbl_get(reply or {}, 'result', kind) or {}
end

return M
