-- A pane: a split that shows one view of a shader, and follows its edits and its cursor.
--
-- A pane has one request in flight at most. What changes meanwhile is asked for when it returns.

local link = require('lanescope.link')
local server = require('lanescope.server')

---@class lanescope.Options
---@field view? 'ir'|'subgroups'|'code'|'info'|'cost'|'stats'|'preprocessed'|string
---@field scope? string A function, `@cursor` for the one at the cursor, or `@shader` for the whole.
---@field after? string|false
---@field diff? boolean
---@field target? string|false
---@field profile? string|false
---@field subgroupSize? integer|false

---@class lanescope.View
---@field text string
---@field language string
---@field stale boolean
---@field function? string
---@field lines lanescope.Tie[]

---@class lanescope.Pane
---@field source integer The shader's buffer.
---@field buffer integer
---@field options lanescope.Options
---@field shown? lanescope.View
---@field private is_waiting boolean
---@field private is_behind boolean
local Pane = {}
Pane.__index = Pane

local M = {}

---@type lanescope.Pane[]
local panes = {}

---The pane that a buffer is, or else its newest one.
---@param buffer integer
---@return lanescope.Pane?
function M.of(buffer)
  return vim.iter(panes):rfind(function(pane)
    return pane.buffer == buffer or pane.source == buffer
  end)
end

---@param uri string
function M.refresh_all(uri)
  for _, pane in ipairs(panes) do
    if vim.uri_from_bufnr(pane.source) == uri then
      pane:refresh()
    end
  end
end

---@param source integer
---@return lanescope.Pane
function M.new(source)
  local buffer = vim.api.nvim_create_buf(false, true)
  local options = { view = 'ir', scope = '@cursor' }
  local pane = setmetatable({ source = source, buffer = buffer, options = options }, Pane)
  table.insert(panes, pane)
  vim.bo[buffer].bufhidden = 'wipe'
  vim.bo[buffer].modifiable = false
  local window = vim.api.nvim_open_win(buffer, false, { split = 'right', win = -1 })
  for name, value in pairs({ wrap = false, number = false, relativenumber = false, spell = false }) do
    vim.wo[window][0][name] = value
  end
  pane:watch()
  return pane
end

function Pane:watch()
  local group = vim.api.nvim_create_augroup('lanescope.pane.' .. self.buffer, {})
  ---@param events vim.api.keyset.events|vim.api.keyset.events[]
  ---@param buffer integer
  ---@param callback fun()
  local function on(events, buffer, callback)
    vim.api.nvim_create_autocmd(events, { group = group, buffer = buffer, callback = callback })
  end
  on({ 'CursorMoved', 'CursorMovedI' }, self.source, function()
    link.highlight(self)
    if self.options.scope == '@cursor' then
      self:refresh()
    end
  end)
  on('CursorMoved', self.buffer, function()
    link.highlight(self)
  end)
  on(
    'BufUnload',
    self.source,
    vim.schedule_wrap(function()
      -- `:edit` unloads a buffer only to read it again.
      if not vim.api.nvim_buf_is_loaded(self.source) then
        self:close()
      end
    end)
  )
  on('BufWipeout', self.buffer, function()
    link.clear(self)
    vim.api.nvim_del_augroup_by_id(group)
    panes = vim.tbl_filter(function(pane)
      return pane ~= self
    end, panes)
  end)
  vim.keymap.set('n', 'q', function()
    self:close()
  end, { buffer = self.buffer, desc = 'Close the pane' })
  vim.keymap.set('n', '<CR>', function()
    link.jump(self)
  end, { buffer = self.buffer, desc = 'Go to the source of this line' })
end

function Pane:close()
  if vim.api.nvim_buf_is_valid(self.buffer) then
    vim.api.nvim_buf_delete(self.buffer, { force = true })
  end
end

---@param options lanescope.Options
function Pane:change(options)
  self.options = vim.tbl_extend('force', self.options, options)
  self:refresh()
end

---@param client vim.lsp.Client
---@return table
function Pane:request_params(client)
  local options = self.options
  local is_ir = options.view == 'ir'
  local params = {
    textDocument = { uri = vim.uri_from_bufnr(self.source) },
    view = options.view,
    after = is_ir and options.after or nil,
    diff = is_ir and options.diff or nil,
    target = options.target or nil,
    profile = options.profile or nil,
    subgroupSize = options.subgroupSize or nil,
  }
  local window = link.window_of(self.source)
  if options.scope == '@cursor' then
    params.position = window and vim.lsp.util.make_position_params(window, client.offset_encoding).position
    -- Between two functions, the last one stays.
    params.fallbackFunction = self.shown and self.shown['function']
  elseif options.scope ~= '@shader' then
    params['function'] = options.scope
  end
  return params
end

function Pane:refresh()
  local client = server.client(self.source)
  self.is_behind = self.is_waiting
  if self.is_waiting or not client then
    return
  end
  ---@diagnostic disable-next-line: param-type-mismatch
  self.is_waiting = client:request('lanescope/view', self:request_params(client), function(failure, view)
    self.is_waiting = false
    if vim.api.nvim_buf_is_valid(self.buffer) then
      self:show(view or { text = failure and failure.message or '', language = 'text', stale = true, lines = {} })
      if self.is_behind then
        self:refresh()
      end
    end
  end, self.source)
end

---@param view lanescope.View
function Pane:show(view)
  view['function'] = view['function'] ~= vim.NIL and view['function'] or nil
  local previous = self.shown
  self.shown = view
  if not previous or previous.text ~= view.text then
    -- Replacing the lines of a buffer keeps each window's cursor and scroll position.
    vim.bo[self.buffer].modifiable = true
    vim.api.nvim_buf_set_lines(self.buffer, 0, -1, false, vim.split(view.text:gsub('\n$', ''), '\n'))
    vim.bo[self.buffer].modifiable = false
  end
  if not previous or previous.language ~= view.language then
    vim.bo[self.buffer].syntax = view.language
  end
  for _, window in ipairs(vim.fn.win_findbuf(self.buffer)) do
    vim.wo[window][0].winbar = self:title():gsub('%%', '%%%%') .. (view.stale and ' %#LanescopeStale#stale' or '')
  end
  link.highlight(self)
end

---@return string
function Pane:title()
  local options = self.options
  local name = self.shown['function'] or vim.fs.basename(vim.api.nvim_buf_get_name(self.source))
  local parts = { options.view .. ' of ' .. name }
  if options.view == 'ir' and (options.after or options.diff) then
    table.insert(parts, (options.diff and 'changed by ' or 'after ') .. (options.after or 'the pipeline'))
  end
  for _, key in ipairs({ 'target', 'profile' }) do
    parts[#parts + 1] = options[key] or nil
  end
  parts[#parts + 1] = options.subgroupSize and (options.subgroupSize .. ' lanes') or nil
  return table.concat(parts, ', ')
end

return M
