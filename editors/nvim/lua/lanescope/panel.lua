-- The side panel: the current shader's choices, views, runs, figures and resources. Each row stands for a command.

local link = require('lanescope.link')
local server = require('lanescope.server')

local M = {}

local WIDTH = 44
local namespace = vim.api.nvim_create_namespace('lanescope.panel')

---@class lanescope.Row
---@field label string
---@field detail? string
---@field action? string|lsp.Location The words after `:Lanescope`, or a place to go to. A heading has none.

---@class lanescope.Overview
---@field gpus { target: string, summary: string, figures: string[] }[]
---@field resources? { name: string, summary: string, location: lsp.Location? }[]

---@type { buffer: integer, source: integer, rows: lanescope.Row[] }?
local panel

local COMMANDS = {
  { 'Views' },
  { 'IR', 'after optimisation', 'ir' },
  { 'Subgroups', 'how each operation is lowered', 'subgroups' },
  { 'Code', 'of the target', 'code' },
  { 'Info', 'what it reads and writes', 'info' },
  { 'Cost', 'which lines are dear', 'cost' },
  { 'GPUs', 'their figures side by side', 'stats' },
  { 'Passes', 'which of them changed it', 'passes' },
  { 'Run' },
  { 'Trace', 'with values on their lines', 'trace' },
  { 'Check', 'for races and other faults', 'check' },
  { 'Debug', 'lane by lane', 'debug' },
}

---@param choices lanescope.Choices
---@param overview lanescope.Overview
---@return lanescope.Row[]
local function rows_of(choices, overview)
  local rows = {}
  local function add(label, detail, action)
    table.insert(rows, { label = label, detail = detail, action = action })
  end
  add(vim.fs.basename(vim.uri_to_fname(choices.shader or 'file:///')))
  if choices.variant then
    add('Variant', choices.variant, 'variant')
  end
  add('Target', choices.target, 'target')
  add('Profile', choices.profile or 'the default', 'profile')
  add('Lanes', tostring(choices.subgroupSize or 'the default'), 'size')
  for _, row in ipairs(COMMANDS) do
    add(unpack(row))
  end
  for index, gpu in ipairs(overview.gpus) do
    add(gpu.target)
    for _, figure in ipairs(index == 1 and gpu.figures or { gpu.summary }) do
      add(figure, nil, 'target ' .. gpu.target)
    end
  end
  for index, resource in ipairs(overview.resources or {}) do
    if index == 1 then
      add('Resources')
    end
    add(resource.name, resource.summary, resource.location or 'info')
  end
  return rows
end

---@param buffer integer
---@param rows lanescope.Row[]
local function draw(buffer, rows)
  local lines = vim.tbl_map(function(row)
    return row.action and (row.detail and '  %-10s %s' or '  %s'):format(row.label, row.detail) or row.label
  end, rows)
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  vim.bo[buffer].modifiable = false
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  for index, row in ipairs(rows) do
    local start = row.action and #lines[index] - #(row.detail or '') or 0
    local mark = { end_col = #lines[index], hl_group = row.action and 'Comment' or 'Title' }
    vim.api.nvim_buf_set_extmark(buffer, namespace, index - 1, start, mark)
  end
end

function M.refresh()
  local shown = panel
  local source = shown and shown.source
  if not shown or not source then
    return
  end
  server.request(source, 'choices', {}, function(choices)
    server.request(source, 'overview', {}, function(overview)
      if choices and overview and panel == shown and shown.source == source then
        shown.rows = rows_of(choices, overview)
        draw(shown.buffer, shown.rows)
      end
    end)
  end)
end

---@param source integer
function M.follow(source)
  if panel and panel.source ~= source then
    panel.source = source
    M.refresh()
  end
end

local function act()
  local action = panel and (panel.rows[vim.fn.line('.')] or {}).action
  local window = panel and link.window_of(panel.source)
  if not panel or not action or not window then
    return
  elseif type(action) == 'string' then
    vim.api.nvim_set_current_win(window)
    vim.cmd.Lanescope({ args = vim.split(action, ' ') })
  else
    link.go_to(panel.source, action)
  end
end

---@param source integer
function M.toggle(source)
  if panel then
    return vim.api.nvim_buf_delete(panel.buffer, { force = true })
  end
  local buffer = vim.api.nvim_create_buf(false, true)
  panel = { buffer = buffer, source = source, rows = {} }
  vim.bo[buffer].bufhidden = 'wipe'
  vim.bo[buffer].modifiable = false
  local window = vim.api.nvim_open_win(buffer, true, { split = 'left', win = -1, width = WIDTH, style = 'minimal' })
  for name, value in pairs({ winfixwidth = true, cursorline = true, wrap = false, statusline = 'Lanescope' }) do
    vim.wo[window][0][name] = value
  end
  vim.cmd.wincmd('=')
  vim.keymap.set('n', '<CR>', act, { buffer = buffer, desc = 'Do what this row says' })
  vim.keymap.set('n', 'q', '<Cmd>close<CR>', { buffer = buffer, desc = 'Close the panel' })
  vim.api.nvim_create_autocmd('BufWipeout', {
    buffer = buffer,
    callback = function()
      panel = nil
    end,
  })
  M.refresh()
end

return M
