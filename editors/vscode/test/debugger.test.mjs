// The debugger, values on lines and tests, in one window and in order. `SCREENSHOTS=FOLDER` keeps a picture of each.

import { after, afterEach, before, test } from 'node:test';
import { Workbench } from './workbench.mjs';

const workbench = new Workbench();
const line = (text) => workbench.line(0, text);
const press = (key) => workbench.page.keyboard.press(key);
const lens = (title) => workbench.lens(title);
const row = (text) => workbench.find('.sidebar .monaco-list-row', text);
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
afterEach((step) => workbench.record(step));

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
  await workbench.revert();
  await shows('steps[5] = 8');
});

test('lanes: the Debug lens stops at a breakpoint, with every lane in the table', async () => {
  await line('count++').click();
  await workbench.setBreakpoint();
  await lens('Debug').click();
  await row(/count\s*=\s*0/).waitFor();
  await workbench.debug('Continue');
  await row(/count\s*=\s*1/).waitFor();
  await lanes().locator('tr.absent', { hasText: 'parked by the branch at line 8' }).nth(1).waitFor();
  const expression = lanes().getByPlaceholder('Add an expression');
  await expression.fill('n * 1000');
  await expression.press('Enter');
  await lanes().locator('tr.selected', { hasText: '10000' }).waitFor();
  await shows('is_even = false');
});

test('origin: a variable leads back to the line that wrote it', async () => {
  await line('bool is_even').getByText('is_even').first().click();
  await workbench.command('Lanescope: Where Did This Come From?');
  await row(/main\s*steps.comp\s*9:/).waitFor();
  await workbench.debug('Step Back');
  await row(/paused on step/i).waitFor();
  await workbench.debug('Step Back');
  await row(/main\s*steps.comp\s*8:/).waitFor();
  await workbench.stopDebugging();
  await workbench.command('Remove All Breakpoints');
  await workbench.find('.glyph-margin-widgets .codicon-debug-breakpoint').waitFor({ state: 'detached' });
});

test('race: a check marks both of its lines, and the debugger stops at it', async () => {
  await workbench.open('reverse.comp');
  await line('uint mirror').waitFor();
  await lens('Check').click();
  await workbench.page.locator('.squiggly-error').nth(1).waitFor();
  await workbench.command('Lanescope: Hide Values');
  await workbench.find('.squiggly-error').waitFor({ state: 'detached' });
  await lens('Debug').click();
  await row(/main\s*reverse.comp\s*13:/).waitFor();
  await workbench.debug('Continue');
  await workbench.page.locator('.exception-widget', { hasText: 'is read before it is written' }).waitFor();
  await workbench.debug('Continue');
  await workbench.page.locator('.exception-widget', { hasText: 'data race on' }).waitFor();
  await workbench.stopDebugging();
});

test('tests: the explorer runs them, and a failure is shown at its line', async () => {
  await workbench.open('ease.glsl');
  await lens('Debug').waitFor();
  await workbench.command('Testing: Focus on Test Explorer View');
  await workbench.find('.test-explorer .monaco-list-row', 'ease.glsl').waitFor();
  await workbench.command('Test: Run All Tests');
  await workbench.page
    .getByText(/got\s0.15625,\sand\s0.25\sis\sexpected/)
    .first()
    .waitFor();
});
