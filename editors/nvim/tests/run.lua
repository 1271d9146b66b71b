-- Run in an empty folder: nvim --clean --headless -l run.lua PATH_TO_LANESCOPE

vim.opt.runtimepath:prepend(vim.fs.dirname(vim.fs.dirname(vim.fs.abspath(arg[0]))))
vim.lsp.config('lanescope', { cmd = { arg[1], 'lsp' } })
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
  assert(vim.deep_equal(vim.fn.getcompletion('Lanescope pr', 'cmdline'), { 'preprocessed', 'profile' }))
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
  local answer = vim.system({ adapter.command, unpack(adapter.args) }, { stdin = message }):wait().stdout
  assert(answer:find('"success":true') and launch.args[1] == '--variant=small', answer)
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

test('the log has what the server said', function()
  vim.cmd('Lanescope log')
  eventually('the entry', function()
    return text_of(0):find('^[^\n]*lanescope [%d.]+ has started') ~= nil
  end)
  vim.cmd('normal q')
end)

test('the health check finds the binary', function()
  vim.cmd('silent checkhealth lanescope')
  eventually('the report', function()
    return text_of(0):find('OK lanescope %d') ~= nil
  end)
end)
