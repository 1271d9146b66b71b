-- A shader may include a file whose buffer has another type, as a `.h` has. The server is not attached to such
-- buffers, so this tells it of them when it matters.

local M = {}

---The `languageId` of a document that is opened only so that the server knows its text.
local TEXT_ONLY = 'lanescope-text'
local RENAME_TIMEOUT_MS = 60000

---@param client vim.lsp.Client
---@param buffer integer
---@return boolean
local function is_unserved(client, buffer)
  return vim.api.nvim_buf_is_loaded(buffer)
    and vim.bo[buffer].buftype == ''
    and vim.api.nvim_buf_get_name(buffer) ~= ''
    and not client.attached_buffers[buffer]
end

---Applies a rename. If there are buffers that the server has not seen, it is asked again while it has their text.
---@type lsp.Handler
function M.on_rename(error, result, context)
  local client = assert(vim.lsp.get_client_by_id(context.client_id))
  local uris = {}
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if is_unserved(client, buffer) then
      local text = table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), '\n') .. '\n'
      local document = { uri = vim.uri_from_bufnr(buffer), languageId = TEXT_ONLY, version = 0, text = text }
      client:notify('textDocument/didOpen', { textDocument = document })
      table.insert(uris, document.uri)
    end
  end
  if #uris > 0 then
    -- Nothing can be typed while this waits.
    local reply = client:request_sync('textDocument/rename', context.params, RENAME_TIMEOUT_MS, context.bufnr) or {}
    error, result = reply.err, reply.result
  end
  for _, uri in ipairs(uris) do
    client:notify('textDocument/didClose', { textDocument = { uri = uri } })
  end
  return vim.lsp.handlers['textDocument/rename'](error, result, context)
end

---Has the shaders that include a saved header built.
---@param buffer integer
function M.on_save(buffer)
  for _, client in ipairs(vim.lsp.get_clients({ name = 'lanescope' })) do
    if is_unserved(client, buffer) then
      client:notify('textDocument/didSave', { textDocument = { uri = vim.uri_from_bufnr(buffer) } })
    end
  end
end

return M
