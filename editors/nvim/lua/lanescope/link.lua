-- Ties a pane's lines to the shader's: the line at the cursor highlights its matches on the other side.

local M = {}

---@class lanescope.Tie
---@field line integer Of the view, from 0.
---@field location lsp.Location

---@param pane lanescope.Pane
---@return integer
local function namespace(pane)
  return vim.api.nvim_create_namespace('lanescope.link.' .. pane.buffer)
end

---The current window if it shows a buffer, or else another that does.
---@param buffer integer
---@return integer?
function M.window_of(buffer)
  return vim.api.nvim_get_current_buf() == buffer and vim.api.nvim_get_current_win() or vim.fn.win_findbuf(buffer)[1]
end

---@param buffer integer
---@return integer? line From 0.
local function cursor_line(buffer)
  local window = M.window_of(buffer)
  return window and vim.api.nvim_win_get_cursor(window)[1] - 1
end

---@param pane lanescope.Pane
---@return lsp.Location?
local function source_of_cursor(pane)
  local line = cursor_line(pane.buffer)
  local tie = vim.iter(pane.shown and pane.shown.lines or {}):find(function(tie)
    return tie.line == line
  end)
  return tie and tie.location
end

---Scrolls a window that does not have the focus, if a line is out of its sight.
---@param buffer integer
---@param line integer From 0.
local function reveal(buffer, line)
  local window = M.window_of(buffer)
  if window and (line + 1 < vim.fn.line('w0', window) or line + 1 > vim.fn.line('w$', window)) then
    vim.api.nvim_win_call(window, function()
      vim.fn.winrestview({
        lnum = line + 1,
        col = 0,
        topline = math.max(1, line + 1 - math.floor(vim.fn.winheight(0) / 3)),
      })
    end)
  end
end

---@param pane lanescope.Pane
function M.clear(pane)
  for _, buffer in ipairs(vim.tbl_filter(vim.api.nvim_buf_is_valid, { pane.source, pane.buffer })) do
    vim.api.nvim_buf_clear_namespace(buffer, namespace(pane), 0, -1)
  end
end

---@param pane lanescope.Pane
---@param stays boolean? The pane is not to be scrolled.
function M.highlight(pane, stays)
  M.clear(pane)
  -- A stale view's positions are those of an older text.
  if not pane.shown or pane.shown.stale then
    return
  end
  ---@param buffer integer
  ---@param line integer
  local function mark(buffer, line)
    -- In a difference, colours say what changed.
    local is_barred = buffer == pane.buffer and pane.shown.language == 'diff'
    local look = is_barred and { sign_text = '▌', sign_hl_group = 'LanescopeBar' }
      or { line_hl_group = 'LanescopeLink' }
    vim.api.nvim_buf_set_extmark(buffer, namespace(pane), line, 0, vim.tbl_extend('error', look, { strict = false }))
  end
  local is_in_pane = vim.api.nvim_get_current_buf() == pane.buffer
  local uri, line = vim.uri_from_bufnr(pane.source), cursor_line(pane.source)
  if is_in_pane then
    local location = source_of_cursor(pane)
    if not location then
      return
    elseif location.uri == uri then
      mark(pane.source, location.range.start.line)
    end
    uri, line = location.uri, location.range.start.line
  end
  local matches = vim.tbl_filter(function(tie)
    return tie.location.uri == uri and tie.location.range.start.line == line
  end, pane.shown.lines)
  for _, tie in ipairs(matches) do
    mark(pane.buffer, tie.line)
  end
  if matches[1] and not is_in_pane and not stays then
    reveal(pane.buffer, matches[1].line)
  end
end

---Goes to a place in a window that has its file, or else in the shader's.
---@param source integer
---@param location lsp.Location
function M.go_to(source, location)
  local window = M.window_of(vim.uri_to_bufnr(location.uri)) or M.window_of(source)
  local client = require('lanescope.server').client(source)
  if window and client then
    vim.api.nvim_set_current_win(window)
    vim.lsp.util.show_document(location, client.offset_encoding, { focus = true })
  end
end

---Goes from a pane's line to the source that made it.
---@param pane lanescope.Pane
function M.jump(pane)
  local location = source_of_cursor(pane)
  if location then
    M.go_to(pane.source, location)
  end
end

return M
