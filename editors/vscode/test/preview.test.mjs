// The live preview. The steps share one window, and run in order.

import { after, afterEach, before, test } from 'node:test';
import { Workbench } from './workbench.mjs';

const workbench = new Workbench();
const view = () => workbench.page.frameLocator('iframe.webview').first().frameLocator('#active-frame');
const says = (selector, hasText) => view().locator(selector, { hasText }).first().waitFor();
const type = (text) => workbench.page.keyboard.type(text, { delay: 40 });

const FILES = {
  'ball.vert': `#version 450
layout(push_constant) uniform Camera { mat4 mvp; };
layout(location = 0) in vec3 position;
layout(location = 0) out vec3 place;
void main() {
    place = position;
    gl_Position = mvp * vec4(position, 1);
}
`,
  'ball.frag': `#version 450
layout(binding = 0) uniform Look { float gain; };
layout(binding = 1) uniform sampler2D skin;
layout(location = 0) in vec3 place;
layout(location = 0) out vec4 colour;
void main() {
    float side = sign(place.z);
    colour = vec4(gain, 0.25, side, texture(skin, place.xy).a);
}
`,
};

async function show(file, text) {
  await workbench.closeAll();
  await workbench.open(file);
  await workbench.line(0, text).click();
  await workbench.command('Lanescope: Show Picture');
  await says('#figures', 'ms');
}

async function middleReads(values) {
  await view().locator('canvas').hover();
  await says('#readout', values);
}

before(() => workbench.start(FILES));
after(() => workbench.stop());
afterEach((step) => workbench.record(step));

test('preview: a Shadertoy shader plays, and has a control for each uniform', async () => {
  await workbench.page.keyboard.press('Control+b');
  await show('orb.glsl', 'uniform float wobble');
  await says('#clock', /^(?!0\.00)/);
  await view().getByRole('slider', { name: 'Time' }).fill('2');
  await says('#clock', '2.00 s');
  await says('#figures', /ms$/);
  await view().locator('input[type=color]').waitFor();
  await middleReads(/^\d+, \d+: /);
});

test('controls: a uniform and the camera change a pipeline', async () => {
  await show('ball.frag', 'colour = vec4');
  await says('#inputs label', 'skin');
  await view().getByRole('spinbutton', { name: 'gain' }).fill('7');
  await middleReads(/7\.0\s+0\.25\s+1\.0/);
  const { x, y } = await view().locator('canvas').boundingBox();
  await workbench.page.mouse.move(x + 450, y + 100);
  await workbench.page.mouse.down();
  await workbench.page.mouse.move(x + 50, y + 100, { steps: 3 });
  await workbench.page.mouse.up();
  await middleReads(/7\.0\s+0\.25\s+-1\.0/);
});

test('expression: a variable is drawn', async () => {
  await workbench.line(0, 'float side').getByText('side').dblclick();
  await workbench.command('Lanescope: Show as Picture');
  await middleReads(/-1\.0\s+-1\.0\s+-1\.0/);
  await view().locator('#view').selectOption('cost');
  await middleReads('instructions');
  await view().locator('#view').selectOption('');
});

test('debugging: a click stops in the fragment, and a button in its vertex', async () => {
  const frame = (hasText) => workbench.page.locator('.debug-call-stack .stack-frame', { hasText }).first();
  await view().locator('canvas').click();
  await frame('ball.frag').waitFor();
  await view().locator('#vertices button').first().click();
  await frame('ball.vert').waitFor();
  await workbench.stopDebugging();
  await workbench.group(0).locator('.tab', { hasText: 'ball.frag' }).first().click();
});

test('typing: the picture follows unsaved text, and marks NaN', async () => {
  await workbench.line(0, 'colour = vec4').click();
  await workbench.page.keyboard.press('End');
  await type(' colour.g = sqrt(-gain)');
  await says('#error', 'ball.frag');
  await type(';');
  await says('#figures', 'NaN');
  await middleReads(/7\.0\s+NaN/);
});

test('choice: the picture follows the chosen subgroup size', async () => {
  await type(' colour.g = gl_SubgroupSize;');
  await workbench.page.keyboard.press('Control+Home');
  await workbench.page.keyboard.press('End');
  await type('\n#extension GL_KHR_shader_subgroup_basic : require ');
  await middleReads(/7\.0\s+8\.0/);
  await workbench.command('Lanescope: Choose Subgroup Size');
  await workbench.pick('Lanes in a subgroup', '16');
  await middleReads(/7\.0\s+16\.0/);
});
