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
for suffix in ('vs fs gs cs tcs tes vsh fsh gsh csh mesh task hook'):gmatch('%S+') do
  patterns['.*%.' .. suffix] = { glsl_if_its_text_is, { priority = 1 } }
end

---@type table<string, string>
local suffixes = { spvasm = 'spvasm', lir = 'lir', hlsl = 'hlsl', hlsli = 'hlsl' }
for suffix in ('vert tesc tese geom frag comp rgen rint rahit rchit rmiss rcall glslh'):gmatch('%S+') do
  suffixes[suffix] = 'glsl'
end
-- RetroArch's shaders are GLSL in files named `.slang`.
patterns['.*%.slang'] = {
  function(_, buffer)
    local text = buffer and table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), '\n')
    return text and text:find('\n#pragma stage ') and 'glsl' or 'shaderslang'
  end,
  { priority = 1 },
}
vim.filetype.add({ extension = suffixes, pattern = patterns })

for name, link in pairs({
  LanescopeLink = 'CursorLine',
  LanescopeStale = 'DiagnosticWarn',
  LanescopeValue = 'Comment',
  LanescopeBar = 'DiagnosticInfo',
  LanescopeDivergent = 'DiagnosticWarn',
}) do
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

---@param events vim.api.keyset.events|vim.api.keyset.events[]
---@param pattern string
---@param module string
---@param name string Of its function that takes the buffer.
local function on(events, pattern, module, name)
  vim.api.nvim_create_autocmd(events, {
    pattern = pattern,
    group = group,
    callback = function(event)
      require('lanescope.' .. module)[name](event.buf)
    end,
  })
end

local HEADERS = '*.{h,hh,hpp,inc,inl}'
on('BufWritePost', HEADERS, 'headers', 'on_save')
on('BufWinEnter', HEADERS, 'headers', 'recognise')
on({ 'BufReadPost', 'BufWritePost' }, '*.{js,mjs,cjs,jsx,ts,mts,cts,tsx,html,htm,vue,svelte}', 'recognise', 'script')
on('BufReadCmd', '*.spv', 'binary', 'read')
on('SessionLoadPost', 'lanescope://pane/*', 'pane', 'restore')

vim.api.nvim_create_autocmd({ 'LspAttach', 'BufEnter' }, {
  group = group,
  callback = function(event)
    local client = package.loaded['vim.lsp'] and vim.lsp.get_clients({ name = 'lanescope', bufnr = event.buf })[1]
    if not client then
      return
    end
    require('lanescope.choice').restore(client)
    require('lanescope.builds').mark(event.buf)
    if event.buf == vim.api.nvim_get_current_buf() then
      require('lanescope.pane').follow(event.buf)
      require('lanescope.panel').follow(event.buf)
    end
  end,
})

if vim.g.lanescope_attach ~= false then
  vim.lsp.enable('lanescope')
end
