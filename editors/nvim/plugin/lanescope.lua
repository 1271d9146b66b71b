-- What runs at start-up: file types, the server and the command. The rest loads on first use.

if vim.g.loaded_lanescope then
  return
end
vim.g.loaded_lanescope = true

if vim.fn.has('nvim-0.11') == 0 then
  vim.notify('lanescope needs Neovim 0.11 or later', vim.log.levels.WARN)
  return
end

---@param buffer integer?
---@return string?
local function glsl_if_its_text_is(_, buffer)
  return buffer and require('lanescope.recognise').looks_like_glsl(buffer) and 'glsl' or nil
end

-- Other languages have these suffixes too.
---@type table<string, table>
local patterns = {}
for suffix in ('vs fs gs cs tcs tes vsh fsh gsh csh mesh task'):gmatch('%S+') do
  patterns['.*%.' .. suffix] = { glsl_if_its_text_is, { priority = 1 } }
end

---@type table<string, string>
local suffixes = { spvasm = 'spvasm', lir = 'lir' }
for suffix in ('vert tesc tese geom frag comp rgen rint rahit rchit rmiss rcall glslh'):gmatch('%S+') do
  suffixes[suffix] = 'glsl'
end
vim.filetype.add({ extension = suffixes, pattern = patterns })

for name, link in pairs({ LanescopeLink = 'Visual', LanescopeStale = 'DiagnosticWarn', LanescopeValue = 'Comment' }) do
  vim.api.nvim_set_hl(0, name, { link = link, default = true })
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

local group = vim.api.nvim_create_augroup('lanescope', {})

vim.api.nvim_create_autocmd('BufWritePost', {
  pattern = '*.{h,hh,hpp,inc,inl}',
  group = group,
  callback = function(event)
    require('lanescope.headers').on_save(event.buf)
  end,
})

vim.api.nvim_create_autocmd('BufReadCmd', {
  pattern = '*.spv',
  group = group,
  callback = function(event)
    require('lanescope').read_module(event.buf)
  end,
})

if vim.g.lanescope_attach ~= false then
  vim.lsp.enable('lanescope')
end
