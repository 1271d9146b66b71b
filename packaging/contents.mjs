// What every package has: the binary, the licences and a description.

import { chmodSync, copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { repository } from './programs.mjs';

/**
 * @typedef {object} Release
 * @property {import('./systems.mjs').System} system
 * @property {string} version
 * @property {string} binary
 * @property {string} native A lanescope that runs on this machine.
 * @property {string} plainVsix The extension with no binary in it.
 * @property {string} scratch A folder to lay packages out in.
 * @property {string} out The folder that they go to.
 */

export const LICENCE = 'MIT OR Apache-2.0';
export const LICENCE_FILES = ['LICENSE-APACHE', 'LICENSE-MIT'];
export const SUMMARY = 'A shader compiler that lives in the editor';

/** The repository's own README is mostly links, which would lead nowhere from a wheel or an npm package. */
export const README = `# Lanescope

${SUMMARY}. This package holds the \`lanescope\` command, which is both the compiler and the language server.

\`\`\`sh
lanescope build shader.comp -o shader.spv
lanescope --help
\`\`\`
`;

/**
 * @param {string} path
 * @param {string} text
 */
export function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/**
 * @param {Release} release
 * @param {string} folder
 */
export function addBinary({ binary, system }, folder) {
  const copy = join(folder, system.program);
  mkdirSync(folder, { recursive: true });
  copyFileSync(binary, copy);
  chmodSync(copy, 0o755);
}

/** @param {string} folder */
export function addLicences(folder) {
  mkdirSync(folder, { recursive: true });
  for (const name of LICENCE_FILES) copyFileSync(join(repository, name), join(folder, name));
}
