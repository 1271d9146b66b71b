-- `:Lanescope`, and its completion.

local choice = require('lanescope.choice')
local lanescope = require('lanescope')
local pane = require('lanescope.pane')
local passes = require('lanescope.passes')
local server = require('lanescope.server')

local M = {}

---Stands for no value.
local DEFAULT = '@default'

---@class lanescope.Subcommand
---@field run fun(value: string?, words: string[]) The first word after its name, and all of them.
---@field values? fun(): string[] If it takes one. With none given, a picker offers these.
---@field pick? fun() A picker of its own.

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
    return vim.list_extend(vim.deepcopy(extras), (server.ask(source(), 'choices') or {})[kind] or {})
  end
end

---@param act fun(pane: lanescope.Pane, value: any)
---@param value any
---@return fun()
local function in_pane(act, value)
  return function()
    local found = lanescope.open({})
    if found then
      act(found, value)
    end
  end
end

---A subcommand that sets one part of the one choice.
---@param key string
---@param values fun(): string[]
---@return lanescope.Subcommand
local function chooser(key, values)
  return {
    values = values,
    run = function(value)
      if
        not vim.list_contains(values(), value) and not (key == 'target' and vim.startswith(value or '', 'device:'))
      then
        return vim.notify(('lanescope: there is no such choice as `%s`'):format(value), vim.log.levels.ERROR)
      end
      local change, found = { [key] = value ~= DEFAULT and (tonumber(value) or value) }, pane.of(source())
      if key == 'target' then
        change.view = found and found.options.view == 'cost' and 'cost' or 'code'
      end
      lanescope.open(change)
    end,
  }
end

---@param is_diff boolean
---@return lanescope.Subcommand
local function pass_chooser(is_diff)
  return {
    values = choices('passes', DEFAULT),
    pick = in_pane(passes.pick, is_diff),
    run = function(name)
      lanescope.open({ view = 'ir', after = name ~= DEFAULT and name, diff = is_diff })
    end,
  }
end

---@type table<string, lanescope.Subcommand>
local subcommands = {
  ['function'] = {
    values = choices('functions', '@cursor', '@shader'),
    run = function(scope)
      lanescope.open({ scope = scope })
    end,
  },
  pass = pass_chooser(false),
  diff = pass_chooser(true),
  next = { run = in_pane(passes.step, false) },
  previous = { run = in_pane(passes.step, true) },
  profile = chooser('profile', choices('profiles', DEFAULT)),
  target = chooser('target', choices('targets', DEFAULT)),
  size = chooser('subgroupSize', function()
    return { DEFAULT, '1', '2', '4', '8', '16', '32', '64', '128' }
  end),
  compare = {
    values = choices('profiles'),
    run = function(profile)
      local first = lanescope.open({})
      if first then
        pane.new(first.source):change(vim.tbl_extend('force', first.options, { compared = profile }))
      end
    end,
  },
  variant = {
    values = choices('variants'),
    run = function(variant)
      local shader = (server.ask(source(), 'choices') or {}).shader
      if shader then
        choice.change(source(), { variants = { [shader] = variant } })
      end
    end,
  },
  panel = {
    run = function()
      require('lanescope.panel').toggle(source())
    end,
  },
  failures = {
    run = function()
      require('lanescope.builds').show_failures(source())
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
  elseif subcommand.pick then
    subcommand.pick()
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
