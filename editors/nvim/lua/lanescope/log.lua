-- Keeps the server's log in a buffer, for `:Lanescope log`.

local M = {}

local MAX_LINES = 5000

---@type integer?
local kept

---@return integer
local function log_buffer()
  if not (kept and vim.api.nvim_buf_is_loaded(kept)) then
    kept = vim.api.nvim_create_buf(false, true)
    vim.bo[kept].undolevels = -1
    vim.bo[kept].modifiable = false
    vim.keymap.set('n', 'q', '<Cmd>close<CR>', { buffer = kept })
  end
  return kept
end

---@param entry string
function M.append(entry)
  local buffer = log_buffer()
  local is_empty = vim.api.nvim_buf_get_lines(buffer, 0, 1, true)[1] == ''
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, is_empty and 0 or -1, -1, true, vim.split(entry, '\n'))
  local excess = math.max(0, vim.api.nvim_buf_line_count(buffer) - MAX_LINES)
  vim.api.nvim_buf_set_lines(buffer, 0, excess, true, {})
  vim.bo[buffer].modifiable = false
end

---Opens it at its last line.
function M.show()
  local buffer = log_buffer()
  local window = vim.fn.bufwinid(buffer)
  if window == -1 then
    window = vim.api.nvim_open_win(buffer, false, { split = 'below', height = 12 })
  end
  vim.api.nvim_set_current_win(window)
  vim.api.nvim_win_set_cursor(window, { vim.api.nvim_buf_line_count(buffer), 0 })
end

return M
