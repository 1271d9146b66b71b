-- A pane: a split that shows one view of the current shader, and follows its edits and its cursor.
--
-- A pane has one request in flight at most. What changes meanwhile is asked for when it returns.

local link = require('lanescope.link')
local memory = require('lanescope.memory')
local passes = require('lanescope.passes')
local server = require('lanescope.server')

---@class lanescope.Options
---@field view? 'ir'|'subgroups'|'code'|'info'|'cost'|'stats'|'preprocessed'|string
---@field scope? string A function, `@cursor` for the one at the cursor, or `@shader` for the whole.
---@field after? string|false
---@field diff? boolean
---@field compared? string A profile that goes over the one choice.

---@class lanescope.View
---@field text string
---@field language string
---@field title string
---@field target? string
---@field stale? boolean
---@field start integer
---@field divergent integer[][] Each is a line and two columns.
---@field function? string
---@field lines lanescope.Tie[]

---@class lanescope.Pane
---@field source integer The shader's buffer.
---@field buffer integer
---@field options lanescope.Options
---@field shown? lanescope.View
---@field visit? string A scope that a code lens has asked for, until the cursor moves.
---@field private waits_for? vim.lsp.Client
---@field private is_behind boolean
local Pane = {}
Pane.__index = Pane

local M = {}

---@type lanescope.Pane[]
local panes = {}

---A session brings back a buffer's name, and the rest is remembered under that.
local NAME = 'lanescope://pane/'
local colours = vim.api.nvim_create_namespace('lanescope.divergent')
local dimming = vim.api.nvim_create_namespace('lanescope.stale')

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

---Turns the panes of this tab page to a shader.
---@param source integer
function M.follow(source)
  for _, pane in ipairs(panes) do
    if pane.source ~= source and vim.fn.bufwinid(pane.buffer) ~= -1 then
      link.clear(pane)
      pane.source, pane.shown, pane.visit, pane.options.scope = source, nil, nil, '@cursor'
      pane:refresh()
    end
  end
end

---@param source integer
---@param window integer
---@return lanescope.Pane
local function adopt(source, window)
  local buffer = vim.api.nvim_win_get_buf(window)
  local options = { view = 'ir', scope = '@cursor' }
  local pane = setmetatable({ source = source, buffer = buffer, options = options }, Pane)
  table.insert(panes, pane)
  for name, value in pairs({
    buftype = 'nofile',
    bufhidden = 'wipe',
    buflisted = false,
    swapfile = false,
    modifiable = false,
  }) do
    vim.bo[buffer][name] = value
  end
  local plain = { wrap = false, number = false, relativenumber = false, spell = false, signcolumn = 'yes:1' }
  for name, value in pairs(plain) do
    vim.wo[window][0][name] = value
  end
  pane:watch()
  pane:map_keys()
  return pane
end

---@param source integer
---@return lanescope.Pane
function M.new(source)
  local buffer, number = vim.api.nvim_create_buf(false, true), 1
  while vim.fn.bufexists(NAME .. number) == 1 do
    number = number + 1
  end
  vim.api.nvim_buf_set_name(buffer, NAME .. number)
  return adopt(source, vim.api.nvim_open_win(buffer, false, { split = 'right', win = -1 }))
end

---@param buffer integer
---@return string
local function memory_key(buffer)
  return vim.api.nvim_buf_get_name(buffer) .. ' ' .. vim.fn.getcwd()
end

---Brings the pane of a session's buffer to life.
---@param buffer integer
function M.restore(buffer)
  local window, last = vim.fn.win_findbuf(buffer)[1], memory.get(memory_key(buffer))
  if window and last.source and not M.of(buffer) then
    adopt(vim.uri_to_bufnr(last.source), window):change(last.options)
  end
end

function Pane:watch()
  local group = vim.api.nvim_create_augroup('lanescope.pane.' .. self.buffer, {})
  ---@param events vim.api.keyset.events|vim.api.keyset.events[]
  ---@param callback fun(buffer: integer)
  local function on(events, callback)
    vim.api.nvim_create_autocmd(events, {
      group = group,
      callback = function(event)
        if event.buf == self.source or event.buf == self.buffer then
          callback(event.buf)
        end
      end,
    })
  end
  local last_line = nil
  on({ 'CursorMoved', 'CursorMovedI' }, function(buffer)
    local line = buffer .. ':' .. vim.fn.line('.')
    if line == last_line and not self.visit then
      return
    end
    last_line = line
    link.highlight(self)
    if buffer == self.source and self.options.scope == '@cursor' then
      self.visit = nil
      self:refresh()
    end
  end)
  on(
    'BufUnload',
    vim.schedule_wrap(function()
      -- `:edit` unloads a buffer only to read it again.
      if not vim.api.nvim_buf_is_loaded(self.source) then
        self:close()
      end
    end)
  )
  on('BufWipeout', function(buffer)
    if buffer == self.buffer then
      link.clear(self)
      vim.api.nvim_del_augroup_by_id(group)
      panes = vim.tbl_filter(function(pane)
        return pane ~= self
      end, panes)
    end
  end)
  vim.api.nvim_create_autocmd({ 'SessionWritePost', 'VimLeavePre' }, {
    group = group,
    callback = function()
      if vim.v.this_session ~= '' and vim.api.nvim_buf_is_valid(self.source) then
        memory.set(memory_key(self.buffer), { source = vim.uri_from_bufnr(self.source), options = self.options })
      end
    end,
  })
end

function Pane:map_keys()
  ---@param keys string
  ---@param description string
  ---@param action fun(pane: lanescope.Pane, value: any)
  local function map(keys, description, action, value)
    vim.keymap.set('n', keys, function()
      action(self, value)
    end, { buffer = self.buffer, desc = description })
  end
  map('q', 'Close the pane', Pane.close)
  map('K', 'Explain this opcode', Pane.explain)
  map('<CR>', 'Go to the source of this line, or show what this pass changed', Pane.enter)
  map('gd', 'Go to the source of this line', link.jump)
  map('<C-]>', 'Go to the source of this line', link.jump)
  map(']p', 'Show the next pass that changed anything', passes.step, false)
  map('[p', 'Show the previous pass that changed anything', passes.step, true)
end

function Pane:enter()
  if self.options.view ~= 'passes' then
    link.jump(self)
  elseif vim.fn.line('.') > 1 then
    passes.show(self, vim.api.nvim_get_current_line():match('%S+'), true)
  end
end

function Pane:explain()
  local client, view = server.client(self.source), self.shown
  if not client or not view then
    return
  end
  local character = vim.lsp.util.make_position_params(0, client.offset_encoding).position.character
  local params =
    { language = view.language, target = view.target, text = vim.api.nvim_get_current_line(), character = character }
  local hover = server.ask(self.source, 'explain', params)
  if hover then
    vim.lsp.util.open_floating_preview(vim.lsp.util.convert_input_to_markdown_lines(hover.contents), 'markdown', {})
  else
    vim.notify('lanescope: there is no opcode here that it knows')
  end
end

function Pane:close()
  if vim.api.nvim_buf_is_valid(self.buffer) then
    vim.api.nvim_buf_delete(self.buffer, { force = true })
  end
end

---@param options lanescope.Options A view comes with its own pass, or with none.
function Pane:change(options)
  local reset = options.view and { after = false, diff = false } or {}
  self.options = vim.tbl_extend('force', self.options, reset, options)
  self.visit = not options.scope and self.visit or nil
  -- A driver may take seconds.
  for _, window in ipairs(vim.fn.win_findbuf(self.buffer)) do
    vim.wo[window][0].winbar = 'Compiling...'
  end
  self:refresh()
end

---@param client vim.lsp.Client
---@return table
function Pane:request_params(client)
  local options, scope = self.options, self.visit or self.options.scope
  local params = {
    view = options.view,
    after = options.after or nil,
    diff = options.diff or nil,
    profile = options.compared,
    annotate = true,
  }
  local window = link.window_of(self.source)
  if scope == '@cursor' then
    params.position = window and vim.lsp.util.make_position_params(window, client.offset_encoding).position
    params.wholeAtEntry = true
    -- Between two functions, the last one stays.
    params[window and 'fallbackFunction' or 'function'] = self.shown and self.shown['function']
  elseif scope ~= '@shader' then
    params['function'] = scope
  end
  return params
end

function Pane:refresh()
  local client, source = server.client(self.source), self.source
  self.is_behind = self.waits_for ~= nil and not self.waits_for:is_stopped()
  if self.is_behind or not client then
    return
  end
  self.waits_for = client
  server.request(source, 'view', self:request_params(client), function(view, reason)
    self.waits_for = nil
    if not vim.api.nvim_buf_is_valid(self.buffer) then
      return
    elseif source == self.source then
      local title = ('No %s view'):format(self.options.view)
      self:show(
        view or { text = reason or '', title = title, language = 'text', start = 0, lines = {}, divergent = {} }
      )
    end
    if self.is_behind then
      self:refresh()
    end
  end)
end

---@param view lanescope.View
function Pane:show(view)
  local previous = self.shown
  self.shown = view
  if not previous or previous.text ~= view.text or not vim.deep_equal(previous.divergent, view.divergent) then
    -- Replacing the lines of a buffer keeps each window's cursor and scroll position.
    vim.bo[self.buffer].modifiable = true
    vim.api.nvim_buf_set_lines(self.buffer, 0, -1, false, vim.split(view.text:gsub('\n$', ''), '\n'))
    vim.bo[self.buffer].modifiable = false
    vim.api.nvim_buf_clear_namespace(self.buffer, colours, 0, -1)
    for _, value in ipairs(view.divergent) do
      local mark = { end_col = value[3], hl_group = 'LanescopeDivergent', strict = false }
      vim.api.nvim_buf_set_extmark(self.buffer, colours, value[1], value[2], mark)
    end
  end
  vim.api.nvim_buf_clear_namespace(self.buffer, dimming, 0, -1)
  if view.stale then
    local all = { end_row = vim.api.nvim_buf_line_count(self.buffer), hl_group = 'Comment', priority = 5000 }
    vim.api.nvim_buf_set_extmark(self.buffer, dimming, 0, 0, all)
  end
  if not previous or previous.language ~= view.language then
    vim.bo[self.buffer].syntax = view.language
  end
  local is_new = not previous or previous.title ~= view.title or previous.language ~= view.language
  for _, window in ipairs(vim.fn.win_findbuf(self.buffer)) do
    local title = view.title:gsub('%%', '%%%%')
    vim.wo[window][0].winbar = (view.stale and '%#LanescopeStale#stale%* ' or '') .. '%<' .. title
    vim.api.nvim_win_call(window, function()
      return is_new and vim.fn.winrestview({ topline = view.start + 1, lnum = view.start + 1, col = 0, leftcol = 0 })
    end)
  end
  -- A driver's machine code comes first, and only the listing after it has source lines.
  link.highlight(self, is_new and view.language == 'asm')
end

return M
