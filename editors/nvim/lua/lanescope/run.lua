-- `:Lanescope trace` and `:Lanescope check`: one invocation's values on their lines, and the run's faults.

local server = require('lanescope.server')

local M = {}

local namespace = vim.api.nvim_create_namespace('lanescope.run')
local group = vim.api.nvim_create_augroup('lanescope.run', {})

---Typing goes on for at least this long between two runs, in milliseconds.
local PAUSE = 150

---@class lanescope.Runnable
---@field range lsp.Range
---@field kind 'shader'|'run'|'test'
---@field name string
---@field stage string
---@field program string
---@field args string[]
---@field invocation? integer[]
---@field pixel? integer[]

---@class lanescope.RunResult
---@field focus string
---@field values { location: lsp.Location, name: string, value: string, count: integer }[]
---@field faults { uri: string, diagnostic: lsp.Diagnostic }[]
---@field standIns string[]

---@type fun()?
local cancel = nil

---@param buffer integer
---@return lanescope.Runnable[]
function M.runnables(buffer)
  return server.ask(buffer, 'runnables') or {}
end

---What some words ask to run: by default the test at the cursor, or else the shader.
---@param buffer integer
---@param words string[] A pixel or an invocation such as `5,0`, and then options of `lanescope run`.
---@return lanescope.Runnable?
function M.choose(buffer, words)
  local chosen ---@type lanescope.Runnable?
  for _, runnable in ipairs(M.runnables(buffer)) do
    local is_nearer = runnable.range.start.line < vim.fn.line('.')
      and (
        not chosen
        or chosen.range.start.line >= vim.fn.line('.')
        or runnable.range.start.line > chosen.range.start.line
      )
    chosen = (not chosen or is_nearer) and runnable or chosen
  end
  if not chosen then
    vim.notify('lanescope: there is nothing to run in this buffer', vim.log.levels.WARN)
    return nil
  end
  local has_focus = words[1] ~= nil and words[1]:match('^%d[%d,]*$') ~= nil
  if has_focus then
    chosen[chosen.stage == 'frag' and 'pixel' or 'invocation'] =
      vim.tbl_map(tonumber, vim.split(words[1], ',', { trimempty = true }))
  end
  vim.list_extend(chosen.args, words, has_focus and 2 or 1)
  return chosen
end

local function erase()
  vim.diagnostic.reset(namespace)
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  end
end

function M.hide()
  vim.api.nvim_clear_autocmds({ group = group })
  if cancel then
    cancel()
  end
  erase()
end

---@param result lanescope.RunResult
---@param encoding 'utf-8'|'utf-16'|'utf-32'
local function draw(result, encoding)
  for _, it in ipairs(result.values) do
    local buffer, line = vim.uri_to_bufnr(it.location.uri), it.location.range.start.line
    local text = ('  %s = %s%s'):format(it.name, it.value, it.count > 1 and (' (%d times)'):format(it.count) or '')
    if line < vim.api.nvim_buf_line_count(buffer) then
      vim.api.nvim_buf_set_extmark(buffer, namespace, line, 0, { virt_text = { { text, 'LanescopeValue' } } })
    end
  end
  local by_buffer = vim.defaulttable() ---@type table<integer, vim.Diagnostic[]>
  for _, fault in ipairs(result.faults) do
    local range = fault.diagnostic.range
    local item = vim.lsp.util.locations_to_items({ { uri = fault.uri, range = range } }, encoding)[1]
    table.insert(by_buffer[vim.uri_to_bufnr(fault.uri)], {
      lnum = item.lnum - 1,
      col = item.col - 1,
      end_lnum = item.end_lnum - 1,
      end_col = item.end_col - 1,
      severity = fault.diagnostic.severity,
      code = fault.diagnostic.code,
      message = fault.diagnostic.message,
      source = 'lanescope',
    })
  end
  for buffer, diagnostics in pairs(by_buffer) do
    vim.diagnostic.set(namespace, buffer, diagnostics)
  end
end

---@param result lanescope.RunResult
---@param checks_all boolean
---@return string
local function summary(result, checks_all)
  local verdict = #result.faults > 0 and ', with faults' or checks_all and ', no faults' or ''
  local stand_ins = #result.standIns > 0 and '; stand-ins: ' .. table.concat(result.standIns, '; ') or ''
  return 'lanescope: ' .. result.focus .. verdict .. stand_ins
end

---Runs now, and again after each edit of a shader.
---@param buffer integer
---@param words string[] As for `choose`.
---@param checks_all boolean Look for faults in the whole dispatch.
function M.show(buffer, words, checks_all)
  M.hide()
  local runnable, client = M.choose(buffer, words), server.client(buffer)
  if not runnable or not client then
    return
  end
  local params =
    vim.tbl_extend('error', runnable, { textDocument = { uri = vim.uri_from_bufnr(buffer) }, check = checks_all })

  ---@param is_first boolean
  local function run(is_first)
    local is_cancelled = false
    ---@diagnostic disable-next-line: param-type-mismatch
    local _, id = client:request('lanescope/run', params, function(failure, result)
      if is_cancelled then
        return
      end
      cancel = nil
      erase()
      if result then
        draw(result, client.offset_encoding)
      end
      if is_first then
        vim.notify(failure and failure.message or summary(result, checks_all), failure and vim.log.levels.ERROR)
      end
    end, buffer)
    cancel = function()
      is_cancelled, cancel = true, nil
      client:cancel_request(id or 0)
    end
  end

  run(true)
  vim.api.nvim_create_autocmd({ 'TextChanged', 'TextChangedI' }, {
    group = group,
    callback = function(event)
      if not server.client(event.buf) then
        return
      elseif cancel then
        cancel()
      end
      local is_cancelled = false
      cancel = function()
        is_cancelled, cancel = true, nil
      end
      vim.defer_fn(function()
        return not is_cancelled and run(false)
      end, PAUSE)
    end,
  })
  vim.api.nvim_create_autocmd('User', {
    group = group,
    pattern = 'LanescopeChoice',
    callback = function()
      M.show(buffer, words, checks_all)
    end,
  })
  vim.api.nvim_create_autocmd('BufUnload', { group = group, buffer = buffer, callback = M.hide })
end

return M
