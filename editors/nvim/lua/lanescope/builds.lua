-- How each shader's last build on save went.

local server = require('lanescope.server')

local M = {}

---@class lanescope.BuiltShader
---@field uri string
---@field failures { message: string, location: lsp.Location? }[]

---@type table<string, lanescope.BuiltShader> By the path of the shader.
local last = {}

---The server and Neovim may differ in the case of a URI's escapes, and of its drive letter.
---@param uri string
---@return string
local function path_of(uri)
  return vim.fs.normalize(vim.uri_to_fname(uri), { expand_env = false })
end

---@param buffer integer
function M.mark(buffer)
  local shader = last[path_of(vim.uri_from_bufnr(buffer))]
  if shader then
    vim.b[buffer].lanescope_built = #shader.failures == 0
  end
end

---@param built { uri: string, ok: boolean, failures: string[], shaders: lanescope.BuiltShader[] }
function M.on_built(built)
  -- A fault of the project goes with the file that was saved, which need not be among the shaders next time.
  last[path_of(built.uri)] = nil
  for _, shader in ipairs(built.shaders) do
    last[path_of(shader.uri)] = shader
  end
  vim.iter(vim.api.nvim_list_bufs()):each(M.mark)
  vim.b[vim.uri_to_bufnr(built.uri)].lanescope_built = built.ok
  if not built.ok then
    local more = #built.failures > 1 and (' (and %d more)'):format(#built.failures - 1) or ''
    vim.notify(('%s%s. See :Lanescope failures'):format(built.failures[1], more), vim.log.levels.WARN)
  end
end

---Puts them in a new quickfix list, and goes to the first.
---@param buffer integer
function M.show_failures(buffer)
  local client, items = server.client(buffer), {}
  for path, shader in vim.spairs(last) do
    for _, failure in ipairs(shader.failures) do
      local item = failure.location
        and vim.lsp.util.locations_to_items({ failure.location }, client and client.offset_encoding or 'utf-8')[1]
      table.insert(items, vim.tbl_extend('force', item or { filename = path, lnum = 1 }, { text = failure.message }))
    end
  end
  if #items == 0 then
    return vim.notify('lanescope: no build has failed')
  end
  vim.fn.setqflist({}, ' ', { title = 'Lanescope builds', items = items })
  vim.cmd.cfirst()
end

return M
