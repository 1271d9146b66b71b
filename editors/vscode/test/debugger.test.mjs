// The debugger, values on lines and tests, in one window and in order. `SCREENSHOTS=FOLDER` keeps a picture of each.

import { after, afterEach, before, test } from 'node:test';
import { Workbench } from './workbench.mjs';

const workbench = new Workbench();
const line = (text) => workbench.line(0, text);
const press = (key) => workbench.page.keyboard.press(key);
const lens = (title) => workbench.page.locator('.codelens-decoration a', { hasText: title }).first();
const row = (text) => workbench.page.locator('.monaco-list-row', { hasText: text }).first();
const lanes = () => workbench.page.frameLocator('iframe.webview').frameLocator('#active-frame');
const shows = (text) => workbench.shows(text);

const FILES = {
  'steps.comp': `#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint steps[]; };

void main() {
    uint n = steps[gl_GlobalInvocationID.x] + 1;
    uint count = 0;
    while (n != 1) {
        bool is_even = n % 2 == 0;
        n = is_even ? n / 2 : 3 * n + 1;
        count++;
    }
    steps[gl_GlobalInvocationID.x] = count;
}
`,
  'ease.glsl': `float ease(float t) { return t * t * (3.0 - 2.0 * t); }

#ifdef LANESCOPE_TEST
void test_ends() { expectEqual(vec2(ease(0), ease(1)), vec2(0, 1)); }
void test_middle() {
    expectNear(ease(0.25), 0.25, 0.01);
}
#endif
`,
};

before(() => workbench.start(FILES));
after(() => workbench.stop());
afterEach((step) => workbench.photograph(step));

test('values: a run shows them on their lines, and they follow edits', async () => {
  await workbench.open('steps.comp');
  await lens('Run').click();
  await workbench.page.locator('.statusbar-item', { hasText: 'invocation (0, 0, 0)' }).click();
  await workbench.page.locator('.quick-input-box input').fill('5');
  await press('Enter');
  await shows('count = 8 (8 times)');
  await line('uint count').click();
  await press('End');
  await workbench.page.keyboard.type(' count = 100;');
  await shows('steps[5] = 108');
  await workbench.command('File: Revert File');
  await shows('steps[5] = 8');
});

test('lanes: the Debug lens stops at a breakpoint, with every lane in the table', async () => {
  await line('count++').click();
  await press('F9');
  await lens('Debug').click();
  await row(/count\s*=\s*0/).waitFor();
  await press('F5');
  await row(/count\s*=\s*1/).waitFor();
  await lanes().locator('tr.absent', { hasText: 'parked by the branch at line 8' }).nth(1).waitFor();
  await lanes().getByPlaceholder('Add an expression').fill('n * 1000');
  await press('Enter');
  await lanes().locator('tr.selected', { hasText: '10000' }).waitFor();
  await shows('is_even = false');
});

test('origin: a variable leads back to the line that wrote it', async () => {
  await line('bool is_even').getByText('is_even').first().click();
  await workbench.command('Where Did This Come From?');
  await row(/main\s*steps.comp\s*9:/).waitFor();
  const stepBack = workbench.page.getByRole('button', { name: 'Step Back' });
  await stepBack.click();
  await row(/paused on step/i).waitFor();
  await stepBack.click();
  await row(/main\s*steps.comp\s*8:/).waitFor();
  await press('Shift+F5');
  await workbench.command('Remove All Breakpoints');
});

test('race: a check marks both of its lines, and the debugger stops at it', async () => {
  await workbench.open('reverse.comp');
  await line('uint mirror').waitFor();
  await lens('Check').click();
  await workbench.page.locator('.squiggly-error').nth(1).waitFor();
  await workbench.command('Lanescope: Hide Values');
  await lens('Debug').click();
  await row(/main\s*reverse.comp\s*13:/).waitFor();
  await press('F5');
  await workbench.page.locator('.exception-widget', { hasText: 'is read before it is written' }).waitFor();
  await press('F5');
  await workbench.page.locator('.exception-widget', { hasText: 'data race on' }).waitFor();
});

test('tests: the explorer runs them, and a failure is shown at its line', async () => {
  await press('Shift+F5');
  await workbench.open('ease.glsl');
  await lens('Debug').waitFor();
  await workbench.command('Testing: Focus on Test Explorer View');
  await row('ease.glsl').waitFor();
  await workbench.command('Test: Run All Tests');
  await workbench.page
    .getByText(/got\s0.15625,\sand\s0.25\sis\sexpected/)
    .first()
    .waitFor();
});
