// The steps share one window, and run in order. `SCREENSHOTS=FOLDER` keeps a picture of each.

import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { after, afterEach, before, test } from 'node:test';
import { Workbench, tools } from './workbench.mjs';

const workbench = new Workbench();
const line = (group, text) => workbench.line(group, text);
const status = (text) => workbench.find('.statusbar-item', text).waitFor();
const mode = (name) => workbench.find('#status\\.editor\\.mode', name).waitFor();
const tab = (title) => workbench.tab(title);
const type = (text) => workbench.page.keyboard.type(text, { delay: 40 });
const press = (key) => workbench.page.keyboard.press(key);

const FILES = {
  'Program.fs': 'module Program\nlet source = """\n#version 330\n"""\n',
  'sky.fs':
    '#version 450\n#include "dim.h"\n#include "both.h"\nlayout(location = 0) out float level;\nvoid main() { level = dim(1.0); }\n',
  'dim.h': 'float dim(float x) { return x / 2.0; }\n',
  'both.h': '#ifdef __cplusplus\n#endif\nfloat lit(float x) { return dim(x); }\n',
};

before(() => workbench.start(FILES));
after(() => workbench.stop());
afterEach((step) => workbench.record(step));

test('status: a shader shows its dialect', async () => {
  await workbench.open('prefix_sum.comp');
  await status('GLSL 4.50, compute');
  await workbench.page.locator('.codelens-decoration', { hasText: 'SPIR-V' }).first().waitFor();
});

test('pane: it follows the cursor, and lines match both ways', async () => {
  await press('Control+b');
  await line(0, 'sum += totals[i]').click();
  await workbench.command('Lanescope: Show IR');
  await line(1, 'fn carried').waitFor();
  await line(1, '// 19: return sum').click();
  await workbench.highlights(0, 'return sum');
  await line(0, 'uint within').click();
  await line(1, 'fn main').waitFor();
  await workbench.highlights(1, 'uint within');
});

test('lowering: a profile changes the subgroups view', async () => {
  await workbench.command('Lanescope: Show Subgroup Lowering');
  await tab('Subgroups of prefix_sum.comp');
  await workbench.command('Lanescope: Choose Subgroup Profile');
  await workbench.pick('Subgroup profile', 'portable');
  await tab('Subgroups of prefix_sum.comp (portable)');
  await line(0, 'uint within').click();
  await workbench.highlights(1, 'shuffle');
});

test('edit: errors, completion and the pane follow typing', async () => {
  await workbench.command('Lanescope: Show IR');
  await tab('IR of prefix_sum.comp');
  await line(0, 'uint value =').click();
  await press('End');
  await type(' value *= 4321 + gl_NumSub');
  await workbench.group(0).locator('.squiggly-error').first().waitFor();
  await workbench.find('.suggest-widget.visible .monaco-list-row.focused', 'gl_NumSubgroups').waitFor();
  await press('Tab');
  await type(';');
  await line(1, '4321').waitFor();
  await workbench.group(0).locator('.squiggly-error').first().waitFor({ state: 'detached' });
});

test('save: the shader is built', async () => {
  await press('Control+s');
  await status('built');
  assert.ok(existsSync(join(workbench.folder, 'build/prefix_sum.comp.spv')));
});

test('hover: the entry point has its shader info', async () => {
  await line(0, 'uint within').click();
  await press('Home');
  await workbench.lens('VGPRs').waitFor();
  await line(0, 'void main').getByText('main').hover();
  await workbench.page.locator('.monaco-hover:visible', { hasText: 'workgroup' }).waitFor();
});

test('driver: its figures are above the entry point, and open its code', async () => {
  await workbench.lens(/radv:navi31:.*VGPRs/).click();
  await line(1, 'from the driver').waitFor();
});

test('cost: the dearest lines come first', async () => {
  await workbench.command('Lanescope: Show Cost by Line');
  await tab('Cost of prefix_sum.comp');
  await line(1, 'arithmetic').waitFor();
});

test('gpus: each has a row of the table', async () => {
  await workbench.command('Lanescope: Compare GPUs');
  await line(1, 'asahi:m1').waitFor();
});

test('ptx: the pane shows it, tied to the source', async () => {
  await workbench.command('Lanescope: Choose Target');
  await workbench.pick('Target', 'ptx');
  await tab('ptx code of prefix_sum.comp');
  // It opens at the code of the cursor's line, which leaves the heading out of sight.
  await workbench.highlights(1, 'shfl.sync');
  await line(1, '.version').waitFor({ state: 'detached' });
  await line(1, 'shfl.sync').click();
  await press('Control+Home');
  await line(1, '.visible .entry main').waitFor();
  await line(0, 'uint value =').click();
  await workbench.highlights(1, '4321');
});

test('sass: the entry point has its registers', async () => {
  await workbench.command('Lanescope: Choose Target');
  await workbench.pick('Target', 'sm_89');
  await tab('sm_89 code of prefix_sum.comp');
  await line(1, 'S2R').waitFor();
  await workbench.page.locator('.codelens-decoration', { hasText: /sm_89:.*registers/ }).waitFor();
});

test('amd: the figures say what an edit changed', async () => {
  workbench.configure({ ...tools(), 'lanescope.inlayHints.instructionCounts': true });
  await workbench.command('Lanescope: Choose Target');
  await workbench.pick('Target', 'gfx1100');
  await tab('gfx1100 code of prefix_sum.comp');
  await line(1, 'VGPRs').waitFor();
  // The figures from before the edit are what it is compared with.
  await workbench.lens('gfx1100').waitFor();
  await line(0, 'uint within').click();
  await press('Home');
  await type('value /= value + 1; ');
  await workbench.page.locator('.codelens-decoration', { hasText: /instructions\s\(\+/ }).waitFor();
  await line(0, ' instructions').waitFor();
});

test('saved: the figures start afresh', async () => {
  await press('Control+s');
  const lens = workbench.page.locator('.codelens-decoration', { hasText: /instructions,\s\d+\sVGPRs$/ });
  await lens.waitFor();
  workbench.configure(tools());
  await line(0, ' instructions').waitFor({ state: 'detached' });
});

test('profiles: two are compared in the diff editor', async () => {
  await workbench.command('Lanescope: Choose Target');
  await workbench.pick('Target', 'spirv');
  await tab('SPIR-V of prefix_sum.comp');
  await workbench.command('Lanescope: Show IR');
  await tab('IR of prefix_sum.comp');
  await workbench.command('Lanescope: Compare Two Profiles');
  await workbench.pick('The first profile', 'radv-wave64');
  await workbench.pick('The second profile', 'portable');
  await workbench.page.getByRole('tab', { name: 'radv-wave64 ↔ portable' }).waitFor();
  await workbench.page.locator('.monaco-diff-editor .line-insert').first().waitFor();
});

test('variant: views follow the one that is picked', async () => {
  await workbench.closeAll();
  await workbench.open('lit.frag');
  await status('opaque');
  await workbench.command('Lanescope: Show Shader Info');
  await line(1, 'albedo').waitFor();
  await workbench.command('Lanescope: Choose Variant');
  await workbench.pick('Variant', 'cut-out');
  await status('cut-out');
  await line(1, 'discard').waitFor();
});

test('suffixes: a .fs is GLSL only if its text is', async () => {
  await workbench.closeAll();
  await workbench.open('Program.fs');
  await status('F#');
  await workbench.open('sky.fs');
  await status('GLSL 4.50, fragment');
});

test('header: it is GLSL if only shaders include it', async () => {
  await workbench.open('dim.h');
  await mode('GLSL');
});

test('shared: a header that C has too keeps its language, and has help', async () => {
  await workbench.open('Program.fs');
  await workbench.find('.statusbar-item', 'GLSL 4.50').waitFor({ state: 'detached' });
  await workbench.open('both.h');
  // The dialect comes back once the server has taken the header on.
  await status('GLSL 4.50');
  await line(0, 'return dim').getByText('dim').click();
  await workbench.command('Show or Focus Hover');
  await workbench.find('.monaco-hover:visible', 'float dim(float x)').waitFor();
  await mode('C++');
});

test('rename: it lands on the unsaved text of a C header', async () => {
  await workbench.open('dim.h');
  await workbench.command('Change Language Mode');
  await workbench.pick('Select Language Mode', 'Objective-C++');
  await mode('Objective-C++');
  await line(0, 'float dim').click();
  await press('Control+Home');
  await type('const int unsaved = 1;\n');
  await workbench.open('sky.fs');
  await line(0, 'level = dim').getByText('dim').click();
  await press('F2');
  await workbench.page.locator('.rename-input:focus').waitFor();
  await type('darken');
  await press('Enter');
  await line(0, 'level = darken').waitFor();
  await workbench.open('dim.h');
  await line(0, 'float darken(float x) { return x / 2.0; }').waitFor();
  await line(0, 'const int unsaved = 1;').waitFor();
});

test('log: it has what the server said', async () => {
  await workbench.command('Lanescope: Show Log');
  // The log opens at its end.
  await workbench.find('.panel .view-line', /\d/).waitFor();
  await workbench.find('.panel .monaco-editor').click();
  await press('Control+Home');
  await workbench.page.locator('.panel .view-line', { hasText: /lanescope\s[\d.]+\shas\sstarted/ }).waitFor();
});

test('missing: a binary that is not there is explained', async () => {
  workbench.configure({ ...tools(), 'lanescope.path': join(workbench.home, 'absent') });
  await workbench.page
    .locator('.notification-list-item', { hasText: /Lanescope cannot run ".*absent"/ })
    .waitFor();
});
