-- Run in an empty folder: nvim --clean --headless -l run.lua PATH_TO_LANESCOPE

vim.opt.runtimepath:prepend(vim.fs.dirname(vim.fs.dirname(vim.fs.abspath(arg[0]))))
vim.lsp.config('lanescope', { cmd = { arg[1], 'lsp' }, settings = { lanescope = { gpu = 'none' } } })
vim.cmd.runtime('plugin/lanescope.lua')

local pane = require('lanescope.pane')

local SHADER = [[
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { float values[]; };
float scale(float x) {
    return x * FACTOR;
}

float total(float x) {
    return subgroupAdd(x);
}
void main() {
    values[0] = total(scale(values[gl_LocalInvocationIndex]));
}]]

local PROJECT = table.concat({
  '[[shader]]',
  'files = "*.comp"',
  'variants.small = { defines = { FACTOR = "2.5" } }',
  'variants.large = { defines = { FACTOR = "80.5" } }',
  '[build]',
  'on-save = true',
}, '\n')

local function eventually(what, holds)
  assert(vim.wait(30000, holds, 10), 'waited in vain for ' .. what)
end

local function text_of(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), '\n')
end

local function shows(words)
  eventually(words, function()
    return text_of(pane.of(vim.api.nvim_get_current_buf()).buffer):find(words, 1, true) ~= nil
  end)
end

local function pane_window()
  return vim.fn.win_findbuf(pane.of(vim.api.nvim_get_current_buf()).buffer)[1]
end

local function is_titled(words)
  eventually('the title ' .. words, function()
    return vim.wo[pane_window()].winbar:find(words, 1, true) ~= nil
  end)
end

---The server's answer at the end of the first match of a pattern in the current buffer.
local function answer(method, pattern)
  local line, column = unpack(vim.fn.searchpos(pattern, 'cenw'))
  local params = { textDocument = { uri = vim.uri_from_bufnr(0) }, position = { line = line - 1, character = column } }
  params.context = method == 'references' and { includeDeclaration = false } or nil
  local reply = require('lanescope.server').client(0):request_sync('textDocument/' .. method, params, 30000)
  return vim.inspect(reply, { newline = ' ', indent = '' })
end

local function has(text, words)
  assert(text:find(words, 1, true), ('no `%s` in %s'):format(words, text))
end

local function move_to(line)
  vim.api.nvim_win_set_cursor(0, { line, 4 })
  vim.api.nvim_exec_autocmds('CursorMoved', { buffer = 0 })
end

local function linked_lines(buffer)
  return vim
    .iter(vim.api.nvim_buf_get_extmarks(buffer, -1, 0, -1, { details = true }))
    :filter(function(mark)
      return mark[4].line_hl_group == 'LanescopeLink'
    end)
    :map(function(mark)
      return vim.api.nvim_buf_get_lines(buffer, mark[2], mark[2] + 1, true)[1]
    end)
    :join('\n')
end

local function replace_line(line, text)
  vim.api.nvim_buf_set_lines(0, line - 1, line, true, { text })
end

local shaders = 0

local function test(name, body)
  shaders = shaders + 1
  local file = ('%d.comp'):format(shaders)
  vim.fn.writefile(vim.split(SHADER, '\n'), file)
  vim.cmd('silent only | edit! ' .. file)
  eventually('the server', function()
    local client = require('lanescope.server').client(0)
    return client and client.initialized
  end)
  require('lanescope.choice').change(0, { profile = false, target = false, subgroupSize = false })
  move_to(6)
  body(vim.api.nvim_get_current_buf())
  print('ok: ' .. name .. '\n')
end

vim.fn.writefile(vim.split(PROJECT, '\n'), 'lanescope.toml')

test('a pane follows edits and the cursor', function()
  vim.cmd('Lanescope')
  shows('2.5')
  replace_line(6, '    return x * 4.25;')
  shows('4.25')
  move_to(10)
  shows('fn total(')
end)

test('an error is drawn, and leaves the last good view', function(source)
  vim.cmd('Lanescope ir')
  shows('2.5')
  replace_line(6, '    return y * 3.0;')
  eventually('the diagnostic and the stale title', function()
    local window = vim.fn.win_findbuf(pane.of(source).buffer)[1]
    return #vim.diagnostic.get(source) == 1 and vim.wo[window].winbar:find('stale') ~= nil
  end)
  shows('2.5')
end)

test('lines are linked both ways', function(source)
  vim.cmd('Lanescope ir')
  shows('fmul')
  local view = pane.of(source).buffer
  assert(linked_lines(view):find('fmul'))
  move_to(5)
  vim.cmd.wincmd('l')
  move_to(vim.fn.search('fmul'))
  assert(linked_lines(source) == '    return x * FACTOR;')
  vim.cmd.normal(vim.keycode('<CR>'))
  assert(vim.api.nvim_get_current_buf() == source and vim.fn.line('.') == 6)
end)

test('options change the view', function()
  vim.cmd('Lanescope function total | Lanescope profile portable')
  shows('shuffle')
  vim.cmd('Lanescope diff subgroups')
  shows('+++ after subgroups')
  vim.cmd('Lanescope code')
  shows('OpGroupNonUniformShuffle')
  vim.cmd('Lanescope compare nvk')
  assert(#vim.api.nvim_tabpage_list_wins(0) == 3)
  vim.cmd('Lanescope close | Lanescope close')
  assert(#vim.api.nvim_tabpage_list_wins(0) == 1)
end)

test('a picker chooses the variant', function()
  vim.cmd('Lanescope')
  shows('2.5')
  vim.ui.select = function(items, _, choose)
    assert(vim.deep_equal(items, { 'small', 'large' }))
    choose(items[2])
  end
  vim.cmd('Lanescope variant')
  shows('80.5')
end)

test('the command completes', function()
  assert(vim.deep_equal(vim.fn.getcompletion('Lanescope pr', 'cmdline'), { 'preprocessed', 'previous', 'profile' }))
  assert(vim.deep_equal(vim.fn.getcompletion('Lanescope profile radv-wave6', 'cmdline'), { 'radv-wave64' }))
end)

test('rename counts bytes after an emoji', function(source)
  replace_line(6, '    /* 😀 */ return x * FACTOR;')
  vim.api.nvim_win_set_cursor(0, { 6, 22 })
  vim.lsp.buf.rename('amount')
  eventually('the rename', function()
    return text_of(source):find('scale(float amount) {\n    /* 😀 */ return amount *', 1, true) ~= nil
  end)
end)

test('a rename lands on the unsaved text of a C header, and saving that builds', function(source)
  vim.fn.writefile({ 'float halve(float x) { return x / 2.0; }' }, 'halve.h')
  local header = vim.fn.bufadd('halve.h')
  vim.fn.bufload(header)
  vim.api.nvim_buf_set_lines(header, 0, 0, true, { '// Unsaved.' })
  replace_line(6, '    return halve(x);')
  vim.api.nvim_buf_set_lines(source, 4, 4, true, { '#include "halve.h"' })
  vim.api.nvim_win_set_cursor(0, { 7, 12 })
  vim.lsp.buf.rename('split')
  eventually('the rename', function()
    return text_of(source):find('return split(x)', 1, true) ~= nil
  end)
  assert(text_of(header) == '// Unsaved.\nfloat split(float x) { return x / 2.0; }')
  vim.cmd('silent noautocmd write | silent buffer halve.h | silent write')
  eventually('the build', function()
    return vim.b[header].lanescope_built
  end)
end)

test('a shared suffix is GLSL only if its text is, and its pane opens at once', function()
  for name, text in pairs({ ['other.fs'] = 'let x = """\n#version 330\n"""', ['other.vsh'] = 'import os' }) do
    vim.fn.writefile(vim.split(text, '\n'), name)
    vim.cmd.edit(name)
    assert(vim.bo.filetype ~= 'glsl')
  end
  vim.fn.writefile({ "/* It's old. */", 'varying vec2 uv;' }, 'old.fsh')
  vim.cmd('edit old.fsh')
  assert(vim.bo.filetype == 'glsl')
  vim.fn.writefile({ '#version 330', 'out float level;', 'void main() { level = 6.25; }' }, 'shader.fs')
  vim.cmd('edit shader.fs | Lanescope')
  shows('6.25')
end)

test('a trace puts values on their lines, and they follow edits', function(source)
  local function has_value(line, text)
    eventually(text, function()
      local marks = vim.api.nvim_buf_get_extmarks(source, -1, { line - 1, 0 }, { line - 1, -1 }, { details = true })
      return vim.inspect(marks):find(text, 1, true) ~= nil
    end)
  end
  replace_line(13, '    float sum = total(scale(values[gl_LocalInvocationIndex]));')
  vim.cmd('Lanescope trace 9 --set values=2:32')
  has_value(13, 'sum = 40.0')
  replace_line(6, '    return x + gl_LocalInvocationIndex;')
  vim.api.nvim_exec_autocmds('TextChanged', { buffer = 0 })
  has_value(13, 'sum = 108.0')
  vim.cmd('Lanescope hide')
end)

test('a check marks both lines of a race', function(source)
  replace_line(6, '    return values[0];')
  vim.cmd('Lanescope check')
  eventually('both diagnostics', function()
    local lines = vim.tbl_map(function(diagnostic)
      return diagnostic.code == 'data-race' and diagnostic.lnum + 1
    end, vim.diagnostic.get(source))
    return vim.list_contains(lines, 6) and vim.list_contains(lines, 13)
  end)
  vim.cmd('Lanescope hide')
  assert(#vim.diagnostic.get(source, { severity = vim.diagnostic.severity.ERROR }) == 0)
end)

test('the configuration for nvim-dap launches the shader as the editor has it', function(source)
  local dap = require('lanescope.dap')
  local adapter, launch = dap.adapter(), dap.configuration(require('lanescope.run').choose(source, { '3' }))
  local body = vim.json.encode({ seq = 1, type = 'request', command = 'launch', arguments = launch })
  local message = ('Content-Length: %d\r\n\r\n%s'):format(#body, body)
  local said = vim.system({ adapter.command, unpack(adapter.args) }, { stdin = message }):wait().stdout
  assert(said:find('"success":true') and launch.args[1] == '--variant=small', said)
  local lanes =
    { lanes = { { isSelected = true }, { absence = 'parked' } }, rows = { { name = 'x', values = { '1.5' } } } }
  assert(table.concat(dap.format_lanes(lanes), '|') == 'lane    x|>  0  1.5|   1       parked')
end)

test('saving builds', function(source)
  vim.cmd('silent write')
  eventually('the build', function()
    return vim.b[source].lanescope_built
  end)
  assert(vim.uv.fs_stat(('build/%d.comp.large.spv'):format(shaders)))
end)

test('WGSL has a pane, and leaves its formatting to others', function()
  vim.fn.writefile({ 'fn scale(x: f32) -> f32 {', '    return x * 6.5;', '}' }, 'a.wgsl')
  vim.cmd('edit a.wgsl')
  move_to(2)
  vim.cmd('Lanescope ir')
  shows('6.5')
  local client = assert(require('lanescope.server').client(0))
  assert(client:supports_method('textDocument/hover', 0) and not client:supports_method('textDocument/formatting', 0))
  assert(vim.bo.formatexpr == '')
end)

test('the log has what the server said', function()
  vim.cmd('Lanescope log')
  eventually('the entry', function()
    return text_of(0):find('^[^\n]*lanescope [%d.]+ has started') ~= nil
  end)
  vim.cmd('normal q')
end)

test('hovers and traces follow the one choice, which outlasts the server as the pane does a session', function(source)
  replace_line(13, '    uint lanes = gl_SubgroupSize; values[0] = total(lanes);')
  vim.cmd('silent write | Lanescope trace | Lanescope profile radv-wave64 | Lanescope subgroups')
  has(answer('hover', 'subgroupAd'), 'radv-wave64')
  eventually('the trace', function()
    return vim.inspect(vim.api.nvim_buf_get_extmarks(source, -1, 0, -1, { details = true })):find('lanes = 64') ~= nil
  end)
  vim.cmd('Lanescope hide | Lanescope variant large | mksession! | silent only | silent %bwipeout!')
  local client = vim.lsp.get_clients({ name = 'lanescope' })[1]
  client:stop()
  eventually('the end of the server', function()
    return vim.lsp.get_client_by_id(client.id) == nil
  end)
  vim.cmd('silent source Session.vim')
  is_titled('Subgroups of scale (large, radv-wave64)')
end)

test('a misspelt setting is named', function(source)
  local client = require('lanescope.server').client(source)
  client:notify('workspace/didChangeConfiguration', { settings = { gpu = 'none', profile = 'portible' } })
  eventually('the warning', function()
    return vim.inspect(vim.diagnostic.get(source)):find('`lanescope.profile` is ignored') ~= nil
  end)
  client:notify('workspace/didChangeConfiguration', { settings = { gpu = 'none' } })
end)

test('a build belongs to its shader, and a failure leads to its line', function(broken)
  replace_line(10, '    return subgroupAdd(y);')
  vim.fn.writefile(vim.split(SHADER, '\n'), 'good.comp')
  vim.cmd('silent write | edit good.comp')
  assert(require('lanescope.server').attaches(0))
  vim.cmd('silent write')
  eventually('both builds', function()
    return vim.b.lanescope_built == true and vim.b[broken].lanescope_built == false
  end)
  vim.cmd('silent Lanescope failures')
  assert(vim.api.nvim_get_current_buf() == broken and vim.fn.line('.') == 10)
end)

test('a shader that was built while closed has its status, however its URI is spelt', function()
  vim.fn.writefile({ '#version 450', '#include "tint.glsl"', 'void main() {}' }, 'grün.comp')
  vim.fn.writefile({ 'const float tint = 0.5;' }, 'tint.glsl')
  vim.cmd('silent edit tint.glsl')
  assert(require('lanescope.server').attaches(0))
  vim.cmd('silent write')
  eventually('the build', function()
    return vim.b.lanescope_built
  end)
  vim.cmd('silent edit grün.comp')
  eventually('its status', function()
    return vim.b.lanescope_built
  end)
end)

test('an open binary follows its file', function(source)
  vim.cmd('silent write')
  eventually('the build', function()
    return vim.b[source].lanescope_built
  end)
  vim.cmd(('split build/%d.comp.small.spv'):format(shaders))
  local binary = vim.api.nvim_get_current_buf()
  has(text_of(binary), '2.5')
  vim.cmd.wincmd('p')
  replace_line(6, '    return x * 4.25;')
  vim.cmd('silent write')
  eventually('the new code', function()
    return text_of(binary):find('4.25', 1, true) ~= nil
  end)
end)

test('a pane opens at its function, quotes the source, colours divergence and explains an opcode', function()
  move_to(12)
  vim.cmd('Lanescope')
  shows('// 6: return x * FACTOR;')
  vim.api.nvim_set_current_win(pane_window())
  assert(vim.fn.getline('w0'):find('^fn main') and not text_of(0):find('divergent'))
  has(vim.inspect(vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true })), 'LanescopeDivergent')
  vim.fn.search('fmul')
  vim.cmd.normal('K')
  has(text_of(vim.api.nvim_win_get_buf(vim.b.lsp_floating_preview)), 'Multiplies two numbers')
  vim.cmd('fclose | wincmd p')
end)

test('the passes are a list to step through, and the plain IR leaves them', function()
  move_to(12)
  vim.cmd('Lanescope passes')
  shows('changed')
  vim.api.nvim_set_current_win(pane_window())
  vim.fn.search('^inline')
  vim.cmd.normal(vim.keycode('<CR>'))
  is_titled('changed by inline')
  assert(linked_lines(0) == '')
  vim.cmd('wincmd p | Lanescope next')
  assert(pane.of(vim.api.nvim_get_current_buf()).options.after ~= 'inline')
  vim.cmd('Lanescope previous')
  is_titled('changed by inline')
  vim.cmd('Lanescope ir')
  is_titled(('IR of %d.comp (small)'):format(shaders))
end)

test('a pane follows the cursor after a lens, and then another shader', function(source)
  local client = require('lanescope.server').client(source)
  local params = { textDocument = { uri = vim.uri_from_bufnr(source) } }
  local lenses = client:request_sync('textDocument/codeLens', params, 30000, source).result
  client:exec_cmd(lenses[3].command, { bufnr = source })
  is_titled('IR of total')
  move_to(6)
  is_titled('IR of scale')
  vim.fn.writefile({ '#version 450', 'void main() { gl_FragDepth = 0.125; }' }, 'depth.frag')
  vim.cmd('edit depth.frag')
  shows('0.125')
  assert(#vim.api.nvim_tabpage_list_wins(0) == 2)
end)

test('a header is GLSL if only shaders include it, and keeps its type if C does too', function()
  vim.fn.writefile({ '#version 450', '#include "own.h"', '#include "both.h"' }, 'user.frag')
  vim.fn.writefile({ '#include "both.h"' }, 'main.cpp')
  for name, kind in pairs({ own = 'glsl', both = 'cpp' }) do
    vim.fn.writefile({ ('float %s(float x) { return fract(x); }'):format(name) }, name .. '.h')
    vim.cmd.edit(name .. '.h')
    eventually('the server in ' .. name, function()
      return require('lanescope.server').client(0) ~= nil
    end)
    assert(vim.bo.filetype == kind)
    has(answer('hover', 'frac'), 'floor')
  end
end)

test('there is help under an inactive #if, and for a built-in with no argument yet', function(source)
  local lines = { '    float spare = x;', '#ifdef OFF', '    x = scale(spare);', '#endif', '    texture(' }
  vim.api.nvim_buf_set_lines(0, 9, 9, true, lines)
  has(answer('definition', 'x = scal'), 'line = 4')
  has(answer('references', 'float scal'), 'line = 11')
  has(answer('signatureHelp', 'texture('), 'texture(sampler2D sampler, vec2 coord)')
  replace_line(14, '    x = spar;')
  eventually('one error, with a suggestion', function()
    local found = vim.diagnostic.get(source)
    return #found == 1 and found[1].message:find('did you mean `spare`') ~= nil
  end)
end)

test('the side panel has the figures and resources, and its rows act', function(source)
  vim.cmd('Lanescope target ptx | Lanescope panel')
  local panel = vim.api.nvim_get_current_buf()
  eventually('the figures', function()
    return text_of(panel):find('\nptx\n  %d+ instructions.*Data +0.0 storage buffer') ~= nil
  end)
  vim.fn.search('^  Data')
  vim.cmd.normal(vim.keycode('<CR>'))
  assert(vim.api.nvim_get_current_buf() == source and vim.fn.line('.') == 4)
  vim.api.nvim_set_current_win(vim.fn.bufwinid(panel))
  vim.fn.search('^  Info')
  vim.cmd.normal(vim.keycode('<CR>'))
  is_titled('Info of')
end)

test('a script that holds a shader is checked, and keeps its type', function()
  vim.fn.writefile({ 'const glow = glsl`void main() { gl_FragColor = vec4(wrong); }`' }, 'glow.js')
  vim.cmd.edit('glow.js')
  eventually('its error', function()
    return #vim.diagnostic.get(0) == 1
  end)
  assert(vim.bo.filetype == 'javascript' and vim.diagnostic.get(0)[1].message:find('wrong'))
end)

test('the health check finds the binary', function()
  vim.cmd('silent checkhealth lanescope')
  eventually('the report', function()
    return text_of(0):find('OK lanescope %d') ~= nil
  end)
end)
