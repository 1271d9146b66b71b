-- Goes through the passes in a pane.

local server = require('lanescope.server')

local M = {}

---@class lanescope.Pass
---@field name string
---@field outcome 'input'|'changed'|'unchanged'|'off'
---@field instructions integer
---@field job string

---@param pane lanescope.Pane
---@return lanescope.Pass[]
local function passes_of(pane)
  local client = server.client(pane.source)
  local found, reason = server.ask(pane.source, 'passes', client and pane:request_params(client))
  if not found then
    vim.notify('lanescope: ' .. reason, vim.log.levels.WARN)
  end
  return found and found.passes or {}
end

---@param pane lanescope.Pane
---@param name string
---@param is_diff boolean
function M.show(pane, name, is_diff)
  pane:change({ view = 'ir', after = name, diff = is_diff and name ~= 'input' })
end

---@param pane lanescope.Pane
---@param is_diff boolean
function M.pick(pane, is_diff)
  local passes, labels = passes_of(pane), {}
  for index, pass in ipairs(passes) do
    local outcomes = {
      input = pass.instructions,
      changed = ('%d -> %d'):format(passes[math.max(index - 1, 1)].instructions, pass.instructions),
      unchanged = 'no change',
      off = 'off',
    }
    labels[index] = ('%-12s %-12s %s'):format(pass.name, outcomes[pass.outcome], pass.job)
  end
  vim.ui.select(labels, { prompt = 'A pass, with its instructions before and after' }, function(_, index)
    if index then
      M.show(pane, passes[index].name, is_diff)
    end
  end)
end

---Goes to the next pass that changed anything, or to the one before.
---@param pane lanescope.Pane
---@param is_backwards boolean
function M.step(pane, is_backwards)
  local after = pane.options.view == 'ir' and pane.options.after
  local is_diff = not after or after == 'input' or pane.options.diff == true
  local rest = vim.iter(passes_of(pane))
  rest = is_backwards and rest:rev() or rest
  if after then
    rest:find(function(pass)
      return pass.name == after
    end)
  end
  local found = rest:find(function(pass)
    return pass.outcome == 'changed'
  end)
  if found then
    M.show(pane, found.name, is_diff)
  else
    vim.notify(('lanescope: no %s pass changed anything'):format(is_backwards and 'earlier' or 'later'))
  end
end

return M
