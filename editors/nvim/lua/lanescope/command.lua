-- `:Lanescope`, and its completion.

local lanescope = require('lanescope')
local pane = require('lanescope.pane')
local server = require('lanescope.server')

local M = {}

---Stands for no value.
local DEFAULT = '@default'

---@class lanescope.Subcommand
---@field run fun(value: string?, words: string[]) The first word after its name, and all of them.
---@field values? fun(): string[] If it takes one. With none given, a picker offers these.

---@return integer
local function source()
  local buffer = vim.api.nvim_get_current_buf()
  local found = pane.of(buffer)
  return found and found.source or buffer
end

---@param kind 'passes'|'profiles'|'targets'|'variants'|'functions'
---@param ... string Values that the server does not list.
---@return fun(): string[]
local function choices(kind, ...)
  local extras = { ... }
  return function()
    return vim.list_extend(vim.deepcopy(extras), server.choices(source(), kind))
  end
end

---A subcommand that sets one option of the pane.
---@param key string
---@param values fun(): string[]
---@param others lanescope.Options?
---@return lanescope.Subcommand
local function setter(key, values, others)
  return {
    values = values,
    run = function(value)
      local setting = value ~= DEFAULT and (key == 'subgroupSize' and tonumber(value) or value)
      lanescope.open(vim.tbl_extend('error', { [key] = setting }, others or {}))
    end,
  }
end

---@type table<string, lanescope.Subcommand>
local subcommands = {
  ['function'] = setter('scope', choices('functions', '@cursor', '@shader')),
  pass = setter('after', choices('passes', DEFAULT), { view = 'ir', diff = false }),
  diff = setter('after', choices('passes', DEFAULT), { view = 'ir', diff = true }),
  profile = setter('profile', choices('profiles', DEFAULT)),
  target = setter('target', choices('targets', DEFAULT), { view = 'code' }),
  size = setter('subgroupSize', function()
    return { DEFAULT, '1', '2', '4', '8', '16', '32', '64', '128' }
  end),
  compare = {
    values = choices('profiles'),
    run = function(profile)
      local first = lanescope.open({})
      if first then
        pane.new(first.source):change(vim.tbl_extend('force', first.options, { profile = profile }))
      end
    end,
  },
  variant = {
    values = choices('variants'),
    run = function(variant)
      local client = server.client(source())
      local params = { textDocument = { uri = vim.uri_from_bufnr(source()) }, variant = variant }
      if client then
        ---@diagnostic disable-next-line: param-type-mismatch
        client:notify('lanescope/selectVariant', params)
      end
    end,
  },
  trace = {
    run = function(_, words)
      require('lanescope.run').show(source(), words, false)
    end,
  },
  check = {
    run = function(_, words)
      require('lanescope.run').show(source(), words, true)
    end,
  },
  hide = {
    run = function()
      require('lanescope.run').hide()
    end,
  },
  debug = {
    run = function(_, words)
      require('lanescope.dap').start(source(), words)
    end,
  },
  lanes = {
    run = function(_, words)
      require('lanescope.dap').show_lanes(table.concat(words, ' '))
    end,
  },
  origin = {
    run = function(_, words)
      require('lanescope.dap').go_to_origin(table.concat(words, ' '))
    end,
  },
  log = { run = require('lanescope.log').show },
  close = {
    run = function()
      local found = pane.of(vim.api.nvim_get_current_buf())
      if found then
        found:close()
      end
    end,
  },
}
for _, view in ipairs({ 'ir', 'subgroups', 'code', 'info', 'cost', 'stats', 'passes', 'preprocessed' }) do
  subcommands[view] = {
    run = function()
      lanescope.open({ view = view })
    end,
  }
end

---@return string[]
local function names()
  local all = vim.tbl_keys(subcommands)
  table.sort(all)
  return all
end

---@param arguments string[]
function M.run(arguments)
  local name, value = arguments[1] or 'ir', arguments[2]
  local subcommand = subcommands[name]
  if not subcommand then
    vim.notify(':Lanescope takes one of ' .. table.concat(names(), ', '), vim.log.levels.ERROR)
  elseif value or not subcommand.values then
    subcommand.run(value, vim.list_slice(arguments, 2))
  else
    vim.ui.select(subcommand.values(), { prompt = 'Lanescope ' .. name }, function(picked)
      if picked then
        subcommand.run(picked, { picked })
      end
    end)
  end
end

---@param lead string The word being typed.
---@param line string The whole command line.
---@return string[]
function M.complete(lead, line)
  local subcommand = subcommands[line:match('Lanescope%s+(%S+)%s')]
  local all = not subcommand and names() or subcommand.values and subcommand.values() or {}
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, all)
end

return M
