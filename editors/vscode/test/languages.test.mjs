// Slang and WGSL, in one window and in order. `SCREENSHOTS=FOLDER` keeps a picture of each step.

import { after, afterEach, before, test } from 'node:test';
import { Workbench } from './workbench.mjs';

const workbench = new Workbench();
const press = (key) => workbench.page.keyboard.press(key);
const step = (kind) => workbench.debug(`Step ${kind}`);
const row = (text) => workbench.find('.sidebar .monaco-list-row', text);

const FILES = {
  'sum.slang': `RWStructuredBuffer<uint> data;
uint triple(uint x) {
    uint tripled = x * 3;
    return tripled + 1;
}
[shader("compute")] [numthreads(8, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
    uint total = triple(data[id.x] + 5);
    total += WaveActiveSum(id.x);
    data[id.x] = total;
}
`,
  'sum.wgsl': `@group(0) @binding(0) var<storage, read_write> data: array<u32>;
fn triple(x: u32) -> u32 {
    let tripled = x * 3;
    return tripled + 1;
}
@compute @workgroup_size(8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var total = triple(data[id.x] + 5);
    total += subgroupAdd(id.x);
    data[id.x] = total;
}
`,
  'sky.wgsl': `@vertex fn vs(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(array(vec2f(-1, -1), vec2f(3, -1), vec2f(-1, 3))[index % 3], 0, 1);
}
@fragment fn fs() -> @location(0) vec4f {
    return vec4f(0.25, 0.5, 0.75, 1);
}
`,
};

before(() => workbench.start(FILES));
after(() => workbench.stop());
afterEach((step) => workbench.record(step));

for (const file of ['sum.slang', 'sum.wgsl']) {
  test(`${file}: the debugger steps through it, with its own names`, async () => {
    await workbench.open(file);
    await workbench.line(0, 'return tripled').click();
    await workbench.setBreakpoint();
    await workbench.lens('Debug').click();
    await row(new RegExp(`triple\\s*${file}\\s*4:`)).waitFor();
    await row(/tripled\s*=\s*15/).waitFor();
    await step('Out');
    await row(/id\s*=\s*uvec3/).waitFor();
    await step('Over');
    await row(/total\s*=\s*16/).waitFor();
    await step('Over');
    await row(/total\s*=\s*44/).waitFor();
    await workbench.stopDebugging();
  });
}

test('pane: it follows an edit, and an error is drawn', async () => {
  await workbench.line(0, 'return tripled').click();
  await workbench.command('Lanescope: Show IR');
  await workbench.tab('IR of');
  await workbench.line(0, 'return tripled').click();
  await press('End');
  await press('ArrowLeft');
  await workbench.page.keyboard.type('234');
  await workbench.line(1, '1234').waitFor();
  await workbench.page.keyboard.type(' + z');
  await workbench.page.locator('.squiggly-error').first().waitFor();
  await workbench.revert();
});

test('preview: a file with both stages is drawn', async () => {
  await workbench.closeAll();
  await workbench.open('sky.wgsl');
  await workbench.line(0, '@fragment').click();
  await workbench.command('Lanescope: Show Picture');
  const view = workbench.page.frameLocator('iframe.webview').last().frameLocator('#active-frame');
  await view.locator('#figures', { hasText: 'ms' }).waitFor();
  await view.locator('canvas').hover();
  await view.locator('#readout', { hasText: '0.75' }).waitFor();
});
