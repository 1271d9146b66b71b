-- The plug-in's public functions.

local pane = require('lanescope.pane')
local server = require('lanescope.server')

local M = {}

---Shows a view beside a shader, in its pane if it has one.
---@param options lanescope.Options What to change. The pane keeps the rest.
---@param buffer integer? The shader or its pane; the current buffer by default.
---@return lanescope.Pane?
function M.open(options, buffer)
  buffer = buffer or vim.api.nvim_get_current_buf()
  local found = pane.of(buffer)
  if not found and not server.attaches(buffer) then
    vim.notify('lanescope is not attached to this buffer: see :checkhealth lanescope', vim.log.levels.WARN)
    return nil
  end
  found = found or pane.new(buffer)
  found:change(options)
  return found
end

---@param built { uri: string, outputs: string[], ok: boolean, failures: string[] }
function M.on_built(built)
  vim.b[vim.uri_to_bufnr(built.uri)].lanescope_built = built.ok
  if not built.ok then
    vim.notify('lanescope: ' .. table.concat(built.failures, '\n'), vim.log.levels.WARN)
  end
end

---Fills the buffer of a `.spv` file with its code. The buffer can never be written over the file.
---@param buffer integer
function M.read_module(buffer)
  local shown = server.run({ 'show', 'code', '-O0', '--', vim.api.nvim_buf_get_name(buffer) })
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, vim.split(shown, '\n', { trimempty = true }))
  vim.bo[buffer].buftype = 'nowrite'
  vim.bo[buffer].modifiable = false
  vim.bo[buffer].syntax = 'spvasm'
end

return M
