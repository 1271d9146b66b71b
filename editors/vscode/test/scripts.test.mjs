// GLSL within a script. `SCREENSHOTS=FOLDER` keeps a picture.

import assert from 'node:assert/strict';
import { after, afterEach, before, test } from 'node:test';
import { Workbench, tools } from './workbench.mjs';

const workbench = new Workbench();

const SCRIPT = `export const glow = {
  vertexShader: /* glsl */ \`
    void main() { gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0); }\`,
  fragmentShader: /* glsl */ \`
    uniform vec3 tint; // In linear light.
    void main() { gl_FragColor = vec4(tint * \${gain}, 1.0); }\`,
  other: glsl\`void main() { gl_FragColor = vec4(wrong); }\`,
};
`;

before(() =>
  workbench.start({ 'glow.js': SCRIPT }, { ...tools(), 'typescript.disableAutomaticTypeAcquisition': true }),
);
after(() => workbench.stop());
afterEach((step) => workbench.record(step));

test('script: its shaders are checked and explained, and it keeps its language', async () => {
  await workbench.open('glow.js');
  const errors = workbench.page.locator('.squiggly-error');
  await errors.first().waitFor();
  assert.equal(await errors.count(), 1);
  await workbench.line(0, 'gl_Position').getByText('gl_Position').hover();
  await workbench.page.locator('.monaco-hover', { hasText: /vec4\sgl_Position/ }).waitFor();
  await workbench.page.locator('.statusbar-item', { hasText: 'JavaScript' }).first().waitFor();
});
