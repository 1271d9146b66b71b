-- A shader may include a file whose buffer has another type, as a `.h` has. This has the server help in such
-- a header, and tells it of the buffers that it is not attached to when that matters.

local server = require('lanescope.server')

local M = {}

---The `languageId` of a document that is opened only so that the server knows its text.
local TEXT_ONLY = 'lanescope-text'
local RENAME_TIMEOUT_MS = 60000
---How long to leave a server that is starting.
local START_MS = 200
local SHADER_SUFFIXES = { 'vert', 'frag', 'comp', 'rgen', 'glsl', 'vsh', 'fsh' }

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
    -- One may have been recognised meanwhile.
    if is_unserved(client, vim.uri_to_bufnr(uri)) then
      client:notify('textDocument/didClose', { textDocument = { uri = uri } })
    end
  end
  return vim.lsp.handlers['textDocument/rename'](error, result, context)
end

---@type table<string, boolean>
local searched = {}

---Looks in the folder above a header's, and in each that is in that.
---@param path string
---@return boolean
local function has_shaders_near(path)
  local above = vim.fs.dirname(vim.fs.dirname(path))
  if searched[above] == nil then
    searched[above] = vim.iter(vim.fs.dir(above, { depth = 2 })):any(function(name)
      return vim.list_contains(SHADER_SUFFIXES, name:match('%.(%w+)$'))
    end)
  end
  return searched[above]
end

---A server that is running for a header's folder, or a new one if there are shaders near.
---@param buffer integer
---@return vim.lsp.Client?
local function client_for(buffer)
  local config = vim.lsp.config.lanescope --[[@as vim.lsp.Config]]
  local root = vim.fs.root(buffer, config.root_markers or {})
  local running = vim.iter(vim.lsp.get_clients({ name = 'lanescope' })):find(function(client)
    return client.root_dir == root
  end)
  if running or vim.g.lanescope_attach == false or vim.fn.executable(server.binary()) == 0 then
    return running
  end
  local is_near = vim.fs.root(buffer, 'lanescope.toml') or has_shaders_near(vim.api.nvim_buf_get_name(buffer))
  local id = is_near
    and vim.lsp.start(
      vim.tbl_extend('force', config, { root_dir = root }) --[[@as vim.lsp.ClientConfig]],
      { attach = false }
    )
  return id and vim.lsp.get_client_by_id(id) or nil
end

---A header that only shaders include becomes GLSL. One that C includes too keeps its type, and gets the server as well.
---@param buffer integer
function M.recognise(buffer)
  -- A buffer that is only being loaded is in a window that nobody sees.
  local is_seen = vim.fn.bufwinid(buffer) ~= -1 and vim.fn.win_gettype(vim.fn.bufwinid(buffer)) ~= 'autocmd'
  if not is_seen or vim.b[buffer].lanescope_included or server.client(buffer) then
    return
  end
  local client = vim.bo[buffer].buftype == '' and vim.bo[buffer].filetype ~= 'glsl' and client_for(buffer)
  if not client then
    return
  elseif not client.initialized then
    return vim.defer_fn(function()
      return not client:is_stopped() and M.recognise(buffer)
    end, START_MS)
  end
  server.request(buffer, 'includer', {}, function(includer)
    if not includer or not vim.api.nvim_buf_is_loaded(buffer) then
      return
    elseif includer.isSharedWithC then
      vim.lsp.buf_attach_client(buffer, client.id)
    else
      -- The user may take the type away again.
      vim.b[buffer].lanescope_included = true
      vim.bo[buffer].filetype = 'glsl'
    end
  end, client)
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
