-- What runs at start-up: file types, the server and the command. The rest loads on first use.

if vim.g.loaded_lanescope then
  return
end
vim.g.loaded_lanescope = true

if vim.fn.has('nvim-0.11') == 0 then
  vim.notify('lanescope needs Neovim 0.11 or later', vim.log.levels.WARN)
  return
end

---Other languages have the same suffixes, and no `#version`.
---@param buffer integer
---@return string?
local function glsl_if_it_has_a_version(_, buffer)
  local text = '\n' .. table.concat(vim.api.nvim_buf_get_lines(buffer, 0, 200, false), '\n')
  return text:find('\n%s*#%s*version%s+%d') and 'glsl' or nil
end

---@type table<string, table>
local patterns = {}
for suffix in ('task vs fs gs cs tcs tes'):gmatch('%S+') do
  patterns['.*%.' .. suffix] = { glsl_if_it_has_a_version, { priority = 1 } }
end

---@type table<string, string>
local suffixes = { spvasm = 'spvasm', lir = 'lir' }
for suffix in ('vert tesc tese geom frag comp mesh rgen rint rahit rchit rmiss rcall vsh fsh glslh'):gmatch('%S+') do
  suffixes[suffix] = 'glsl'
end
vim.filetype.add({ extension = suffixes, pattern = patterns })

for group, link in pairs({ LanescopeLink = 'Visual', LanescopeStale = 'DiagnosticWarn' }) do
  vim.api.nvim_set_hl(0, group, { link = link, default = true })
end

vim.api.nvim_create_user_command('Lanescope', function(call)
  require('lanescope.command').run(call.fargs)
end, {
  nargs = '*',
  bar = true,
  desc = 'Show what the compiler makes of this shader',
  complete = function(lead, line)
    return require('lanescope.command').complete(lead, line)
  end,
})

vim.api.nvim_create_autocmd('BufReadCmd', {
  pattern = '*.spv',
  group = vim.api.nvim_create_augroup('lanescope', {}),
  callback = function(event)
    require('lanescope').read_module(event.buf)
  end,
})

if vim.g.lanescope_attach ~= false then
  vim.lsp.enable('lanescope')
end
