// The pane, the side panel and the one choice through a day's work, in one window and in order.

import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, afterEach, before, test } from 'node:test';
import { Workbench, binary, tools } from './workbench.mjs';

const workbench = new Workbench();
const line = (group, text) => workbench.line(group, text);
const find = (selector, hasText) => workbench.find(selector, hasText);
const tab = (title) => workbench.tab(title);
const status = (text) => find('.statusbar-item', text);
const row = (text) => find('.sidebar .monaco-list-row', text);
const hover = (text) => find('.monaco-hover:visible', text).waitFor();
const type = (text) => workbench.page.keyboard.type(text, { delay: 40 });
const press = (key) => workbench.page.keyboard.press(key);

const members = Array.from(
  { length: 60 },
  (_, index) => `layout(binding = ${index + 1}) uniform sampler2D map${index};`,
);
const FILES = {
  'sum.comp': `#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#include "maps.glsl"
layout(binding = 0) buffer Data { vec4 center; float values[]; };
float scale(float radius) {
    float spare = radius;
#ifdef WIDE
    radius = smoothstep(0.0, spare, radius);
#endif
    return radius * 2.5;
}
void main() {
    uint lanes = gl_SubgroupSize;
    float own = scale(values[gl_GlobalInvocationID.x]);
    values[lanes] = subgroupAdd(own) + everyMap();
}
`,
  'maps.glsl': `${members.join('\n')}
float everyMap() { return ${members.map((_, index) => `textureLod(map${index}, vec2(0), 0).x`).join(' + ')}; }
`,
  'flat.frag': '#version 450\nvoid main() {\n    gl_FragDepth = 0.125;\n}\n',
};

/** The server, by way of a script that tells its process id. */
const launcher = join(workbench.home, 'launcher');
const SETTINGS = { ...tools(), 'lanescope.path': launcher, 'lanescope.gpu': 'ptx' };
const configure = (settings) => workbench.configure({ ...SETTINGS, ...settings });

before(() => {
  const script = `#!/bin/sh\n[ "$1" != lsp ] || echo $$ >"$0.pid"\nexec '${binary}' "$@"\n`;
  writeFileSync(launcher, script, { mode: 0o755 });
  return workbench.start(FILES, SETTINGS);
});
after(() => workbench.stop());
afterEach((step) => workbench.record(step));

test('opening: the pane starts at the function, with source lines and colour for divergence', async () => {
  await workbench.open('sum.comp');
  await status('GLSL 4.50').waitFor();
  await line(0, 'void main').click();
  await workbench.command('Lanescope: Show IR');
  await tab('IR of sum.comp');
  await line(1, 'fn main').waitFor();
  await line(1, '// 10: return radius * 2.5;').waitFor();
  assert.equal(await line(1, 'divergent').count(), 0);
  await line(1, 'fmul').locator('[class*=TextEditorDecorationType]').first().hover();
  await hover('Divergent');
  await line(1, 'fmul').getByText('fmul').hover();
  await hover('Multiplies two numbers');
});

test('definition: from the pane it goes to the source that is open', async () => {
  await line(1, 'fmul').getByText('fmul').click();
  await press('F12');
  await status('Ln 10,').waitFor();
  await tab('IR of scale');
  await workbench.group(1).locator('.tab').nth(1).waitFor({ state: 'detached' });
});

test('lens: the line is short, and the pane follows the cursor after a click', async () => {
  const lenses = find('.codelens-decoration', 'ptx:');
  assert.match(await lenses.innerText(), /^\s*Run\W+Check\W+Debug\W+IR\W+SPIR-V\W+ptx:\s\d+\sinstructions$/);
  await lenses.locator('a', { hasText: 'SPIR-V' }).click();
  await tab('SPIR-V of sum.comp');
  await line(0, 'float spare').click();
  await tab('SPIR-V of scale');
  await line(0, 'return radius').click();
  await workbench.highlights(1, 'OpFMul');
  await line(1, 'OpFMul').getByText('OpFMul').hover();
  await hover('Multiplies');
});

test('stale: the tab says so, and all of the text is dimmed', async () => {
  await workbench.command('Lanescope: Show IR');
  await tab('IR of scale');
  await line(0, 'return radius').click();
  await press('End');
  await type(' raduis');
  await workbench.group(1).locator('.tab [aria-label*=Stale]').waitFor();
  await line(1, 'return').last().locator('[class*=TextEditorDecorationType]').first().waitFor();
});

test('build: its status is the shader’s own, and leads to the error', async () => {
  await press('Control+s');
  await status('build failed').waitFor();
  await workbench.open('flat.frag');
  await line(1, '0.125').waitFor();
  await type(' ');
  await press('Control+s');
  await status('built').waitFor();
  await workbench.open('sum.comp');
  await press('Control+Home');
  await status('Ln 1,').waitFor();
  await status('build failed').click();
  await status('Ln 10,').waitFor();
  writeFileSync(join(workbench.folder, 'sum.comp'), FILES['sum.comp']);
  await line(0, 'raduis').waitFor({ state: 'detached' });
  await workbench.group(0).locator('.squiggly-error').first().waitFor({ state: 'detached' });
});

test('inactive: code that #if leaves out has help, and counts as a use', async () => {
  await workbench.lens(/ptx:\s\d+/).waitFor();
  await line(0, 'smoothstep').getByText('smoothstep').hover();
  await hover('float edge0');
  await line(0, 'smoothstep').getByText('spare').click();
  await press('F12');
  await status('Ln 6,').waitFor();
  assert.equal(
    await workbench.group(0).locator('.squiggly-warning, .squiggly-inline-unnecessary').count(),
    0,
  );
});

test('typing: a list opens after a swizzle however slow the server is, and texture( has its help', async () => {
  await press('End');
  const server = Number(readFileSync(`${launcher}.pid`, 'utf8'));
  await type(' spare = center.');
  await find('.suggest-widget.visible .monaco-list-row', 'xyz').waitFor();
  process.kill(server, 'SIGSTOP');
  await type('x * radiu').finally(() => process.kill(server, 'SIGCONT'));
  await find('.suggest-widget.visible .monaco-list-row', 'radius').waitFor();
  await type(' + texture(');
  await find('.parameter-hints-widget', 'sampler2D sampler').waitFor();
  await press('Escape');
  await type('map0, center.xy).x;');
  await press('Control+Shift+m');
  await find('.markers-panel .monaco-list-row', /did.you.mean..radius/).waitFor();
  await press('Control+j');
  await find('.markers-panel').waitFor({ state: 'hidden' });
  await workbench.revert();
});

test('choice: the pane, the hover and a run follow one profile', async () => {
  await line(0, 'uint lanes').click();
  await workbench.command('Lanescope: Run and Show Values');
  await workbench.shows('lanes = 8');
  await workbench.command('Lanescope: Show Subgroup Lowering');
  await tab('Subgroups of sum.comp');
  await workbench.command('Lanescope: Choose Subgroup Profile');
  await workbench.pick('Subgroup profile', 'radv-wave64');
  await tab('Subgroups of sum.comp (radv-wave64)');
  await workbench.shows('lanes = 64');
  await line(0, 'subgroupAdd').getByText('subgroupAdd').hover();
  await hover(/radv-wave64.*radv-wave64/s);
});

test('reload: the choice and the pane are still there', async () => {
  await Promise.all([workbench.page.waitForEvent('load'), workbench.command('Developer: Reload Window')]);
  await status('radv-wave64').waitFor();
  await tab('Subgroups of sum.comp (radv-wave64)');
});

test('panel: it has the choices, the views, the figures and the resources', async () => {
  await status('radv-wave64').click();
  await row(/Profile\s*radv-wave64/).waitFor();
  await row(/ptx\s*\d+ instructions/).waitFor();
  await row(/Data\s*0.0 storage buffer/).click();
  await status('Ln 4,').waitFor();
  await row('what it reads and writes').click();
  await tab('Info of sum.comp');
});

test('passes: a list says what each changed, and Show IR leaves them', async () => {
  await line(0, 'uint lanes').click();
  await find('.sidebar .pane-header', 'Shader').click();
  await find('.sidebar .pane-header', 'Passes').click();
  await row(/inline\s*\d+ → \d+/).click();
  await tab('sum.comp changed by inline');
  await line(1, '= call scale(').waitFor();
  await workbench.command('Lanescope: Next Pass');
  await tab(/changed by (?!inline)/);
  await workbench.command('Lanescope: Previous Pass');
  await tab('changed by inline');
  await workbench.record({ name: 'difference' });
  await workbench.command('Lanescope: Show IR');
  await tab('IR of sum.comp (radv-wave64)');
});

test('settings: a misspelt one is named, and a restart loses none', async () => {
  configure({ 'lanescope.programs.ptxas': '/bin/false', 'lanescope.profile': 'portible' });
  await workbench.group(0).locator('.squiggly-warning').waitFor();
  await workbench.lens(/ptx:\s\d+/).waitFor();
  await line(0, 'void main').getByText('main').hover();
  await hover('lanescope.profile');
  assert.equal(await workbench.page.locator('.notification-list-item').count(), 0);
  configure({});
  await workbench.group(0).locator('.squiggly-warning').waitFor({ state: 'detached' });
  await status('radv-wave64').waitFor();
});

test('covered: the pane moves aside for a shader that was opened over it', async () => {
  await line(1, 'fn main').click();
  await workbench.open('reverse.comp');
  await line(1, 'uint mirror').waitFor();
  await workbench.command('Lanescope: Show IR');
  await line(2, 'fn main').waitFor();
  await workbench.group(1).locator('.tab', { hasText: 'IR of' }).waitFor({ state: 'detached' });
});

test('binary: an open .spv follows its file', async () => {
  await workbench.closeAll();
  await workbench.open('flat.frag.spv');
  await line(0, '0.125').or(line(0, '0_125')).first().waitFor();
  await workbench.command('View: New Editor Group to the Right');
  await workbench.group(1).waitFor();
  await workbench.open('flat.frag');
  await line(1, '0.125').click();
  await press('End');
  await type(' gl_FragDepth = 0.375;');
  await press('Control+s');
  await line(0, '0.375').or(line(0, '0_375')).first().waitFor();
});

test('walkthrough: it opens an example', async () => {
  await workbench.closeAll();
  await workbench.command('Welcome: Open Walkthrough');
  await workbench.pick('Select a walkthrough', 'Get Started with Lanescope');
  await workbench.page.getByRole('button', { name: 'Open the Example' }).click();
  await line(1, '#version 450').waitFor();
});

test('generated: a Shadertoy input leads to its declaration', async () => {
  await workbench.closeAll();
  await workbench.open('orb.glsl');
  await status('GLSL').waitFor();
  await line(0, 'iResolution').getByText('iResolution').first().click();
  await press('F12');
  await line(0, 'uniform vec3 iResolution').waitFor();
});

test('launch: the debugger follows the one choice', async () => {
  const launch = {
    type: 'lanescope',
    request: 'launch',
    name: 'Sum',
    program: 'sum.comp',
    stopOnEntry: true,
  };
  mkdirSync(join(workbench.folder, '.vscode'));
  writeFileSync(join(workbench.folder, '.vscode/launch.json'), JSON.stringify({ configurations: [launch] }));
  await workbench.command('View: Show Run and Debug');
  await find('.start-debug-action-item', 'Sum').waitFor();
  await press('F5');
  await row(/main\s*sum.comp\s*13:/).waitFor();
  await workbench.debug('Step Over');
  await row(/lanes\s*=\s*64/).waitFor();
  await workbench.stopDebugging();
});
