// Copies what the package needs from the rest of the repository.

import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';

const pictures = ['vscode', 'debugger', 'preview'].map((name) => `docs/${name}.png`);
const examples = ['prefix_sum.comp', 'orb.glsl'].map((name) => `docs/examples/${name}`);
for (const path of ['editors/lanescope.schema.json', ...pictures, ...examples]) {
  copyFileSync(`../../${path}`, `dist/${basename(path)}`);
}

// The extension's page shows one file as its licence.
const licences = ['MIT', 'APACHE'].map((name) => readFileSync(`../../LICENSE-${name}`, 'utf8'));
writeFileSync(
  'LICENSE',
  ['You may use Lanescope under either of these two licences.\n', ...licences].join('\n---\n\n'),
);

// The extension's page loads pictures only from the web, so there the walkthrough has them.
writeFileSync('dist/README.md', readFileSync('README.md', 'utf8').replace(/^!\[.*(\r?\n){2}/gm, ''));
