-- A `.spv` file's buffer shows its code, and follows the file. It can never be written over the file.

local server = require('lanescope.server')

local M = {}

local POLL_MS = 500

---@param buffer integer
local function fill(buffer)
  local shown = server.run({ 'show', 'code', '-O0', '--', vim.api.nvim_buf_get_name(buffer) })
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, vim.split(shown, '\n', { trimempty = true }))
  vim.bo[buffer].modifiable = false
end

---@param buffer integer
function M.read(buffer)
  -- A build replaces the file, which a watch on the file itself would not outlive.
  local poll = assert(vim.uv.new_fs_poll())
  poll:start(
    vim.api.nvim_buf_get_name(buffer),
    POLL_MS,
    vim.schedule_wrap(function()
      return vim.api.nvim_buf_is_loaded(buffer) and fill(buffer)
    end)
  )
  vim.api.nvim_create_autocmd('BufUnload', {
    buffer = buffer,
    once = true,
    callback = function()
      poll:close()
    end,
  })
  fill(buffer)
  vim.bo[buffer].buftype = 'nowrite'
  vim.bo[buffer].syntax = 'spvasm'
end

return M
