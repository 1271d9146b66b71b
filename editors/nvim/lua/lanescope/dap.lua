-- The debugger, through nvim-dap.

local run = require('lanescope.run')
local server = require('lanescope.server')

local M = {}

---@class lanescope.LaneTable
---@field lanes { isSelected: boolean, absence: string? }[]
---@field rows { name: string, values: (string|vim.NIL)[] }[]

---@return { type: string, command: string, args: string[] }
function M.adapter()
  -- nvim-dap starts it without Neovim's search, which on Windows also finds the `.cmd` that npm installs.
  local found = vim.fn.exepath(server.binary())
  return { type = 'executable', command = found ~= '' and found or server.binary(), args = { 'dap' } }
end

---@param runnable lanescope.Runnable
---@return table
function M.configuration(runnable)
  return {
    type = 'lanescope',
    request = 'launch',
    name = ('Debug %s %s'):format(
      runnable.kind == 'shader' and 'the shader from' or 'the ' .. runnable.kind,
      runnable.name
    ),
    program = runnable.program,
    args = runnable.args,
    cwd = vim.fn.getcwd(),
    invocation = runnable.invocation,
    pixel = runnable.pixel,
  }
end

---Tells nvim-dap of the adapter, and has it offer each shader's `main`, named runs and tests.
---@return table? dap
function M.setup()
  local is_installed, dap = pcall(require, 'dap')
  if not is_installed then
    vim.notify('lanescope: the debugger needs nvim-dap, and `:Lanescope trace` does not', vim.log.levels.WARN)
    return nil
  end
  dap.adapters.lanescope = dap.adapters.lanescope or M.adapter()
  dap.providers.configs.lanescope = function(buffer)
    return server.client(buffer) and vim.tbl_map(M.configuration, run.runnables(buffer)) or {}
  end
  return dap
end

---Stops at the first statement, unless there is a breakpoint.
---@param buffer integer
---@param words string[] As for `:Lanescope trace`.
function M.start(buffer, words)
  local dap = M.setup()
  local runnable = dap and run.choose(buffer, words)
  if dap and runnable then
    local has_breakpoints = vim.iter(pairs(require('dap.breakpoints').get())):any(function(_, all)
      return #all > 0
    end)
    dap.run(vim.tbl_extend('error', M.configuration(runnable), { stopOnEntry = not has_breakpoints }))
  end
end

---Sends one of lanescope's own requests about the chosen frame.
---@param command string
---@param arguments table
---@param on_result fun(result: any)
local function ask(command, arguments, on_result)
  local session = package.loaded.dap and require('dap').session()
  if not session or not session.current_frame then
    return vim.notify('lanescope: no shader is stopped in the debugger', vim.log.levels.WARN)
  end
  arguments.frameId = session.current_frame.id
  session:request(command, arguments, function(failure, result)
    return failure and vim.notify('lanescope: ' .. failure.message) or not failure and on_result(result)
  end)
end

---A line for each lane, under one with the names.
---@param lanes lanescope.LaneTable
---@return string[]
function M.format_lanes(lanes)
  local lines = { 'lane' }
  for index, lane in ipairs(lanes.lanes) do
    lines[index + 1] = ('%s%3d'):format(lane.isSelected and '>' or ' ', index - 1)
  end
  for _, row in ipairs(lanes.rows) do
    local cells, width = { row.name }, #row.name
    for index = 1, #lanes.lanes do
      local value = row.values[index]
      cells[index + 1] = type(value) == 'string' and value or ''
      width = math.max(width, #cells[index + 1])
    end
    for index, cell in ipairs(cells) do
      lines[index] = lines[index] .. (' '):rep(2 + width - #cell) .. cell
    end
  end
  for index, lane in ipairs(lanes.lanes) do
    lines[index + 1] = lines[index + 1] .. (type(lane.absence) == 'string' and '  ' .. lane.absence or '')
  end
  return lines
end

---@param expression string One more column, unless it is empty.
function M.show_lanes(expression)
  ask('laneTable', { expressions = expression ~= '' and { expression } or nil }, function(lanes)
    local buffer = vim.lsp.util.open_floating_preview(M.format_lanes(lanes), '', { border = 'rounded', wrap = false })
    for index, lane in ipairs(lanes.lanes) do
      if type(lane.absence) == 'string' then
        vim.api.nvim_buf_set_extmark(
          buffer,
          vim.api.nvim_create_namespace('lanescope.lanes'),
          index,
          0,
          { line_hl_group = 'Comment' }
        )
      end
    end
  end)
end

---@param expression string By default, the one at the cursor.
function M.go_to_origin(expression)
  ask('origin', { expression = expression ~= '' and expression or vim.fn.expand('<cexpr>') }, function() end)
end

return M
