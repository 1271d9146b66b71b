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
    vim.api.nvim_win_set_cursor(window, { line + 1, 0 })
  end
end

---@param pane lanescope.Pane
function M.clear(pane)
  for _, buffer in ipairs(vim.tbl_filter(vim.api.nvim_buf_is_valid, { pane.source, pane.buffer })) do
    vim.api.nvim_buf_clear_namespace(buffer, namespace(pane), 0, -1)
  end
end

---@param pane lanescope.Pane
function M.highlight(pane)
  M.clear(pane)
  -- A stale view's positions are those of an older text.
  if not pane.shown or pane.shown.stale then
    return
  end
  ---@param buffer integer
  ---@param line integer
  local function mark(buffer, line)
    vim.api.nvim_buf_set_extmark(buffer, namespace(pane), line, 0, { line_hl_group = 'LanescopeLink', strict = false })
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
  if matches[1] and not is_in_pane then
    reveal(pane.buffer, matches[1].line)
  end
end

---Goes from a pane's line to the source that made it.
---@param pane lanescope.Pane
function M.jump(pane)
  local location, window = source_of_cursor(pane), M.window_of(pane.source)
  local client = require('lanescope.server').client(pane.source)
  if location and window and client then
    vim.api.nvim_set_current_win(window)
    vim.lsp.util.show_document(location, client.offset_encoding, { focus = true })
  end
end

return M
