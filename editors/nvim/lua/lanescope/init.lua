-- The plug-in's public functions.

local choice = require('lanescope.choice')
local pane = require('lanescope.pane')
local server = require('lanescope.server')

local M = {}

---Shows a view beside a shader, in its pane if it has one.
---@param options lanescope.Options|lanescope.Choice What to change. The pane keeps the rest, apart from a pass.
---@param buffer integer? The shader or its pane; the current buffer by default.
---@return lanescope.Pane?
function M.open(options, buffer)
  buffer = buffer or vim.api.nvim_get_current_buf()
  local found = pane.of(buffer)
  if not found and not server.attaches(buffer) then
    vim.notify('lanescope is not attached to this buffer: see :checkhealth lanescope', vim.log.levels.WARN)
    return nil
  end
  -- The server may have attached meanwhile, and a pane have followed.
  found = pane.of(buffer) or pane.new(buffer)
  local chosen = { profile = options.profile, subgroupSize = options.subgroupSize, target = options.target }
  if next(chosen) then
    choice.change(found.source, chosen)
  end
  found:change({ view = options.view, scope = options.scope, after = options.after, diff = options.diff })
  return found
end

return M
