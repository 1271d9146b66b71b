// The VS Code extension, with and without the binary.

import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { addBinary } from './contents.mjs';
import { npm, repository, run } from './programs.mjs';

const extension = join(repository, 'editors/vscode');
const dependencies = join(extension, 'node_modules');

/** @returns {string} */
export function extensionVersion() {
  /** @type {unknown} */
  const manifest = JSON.parse(readFileSync(join(extension, 'package.json'), 'utf8'));
  return /** @type {{ version: string }} */ (manifest).version;
}

/** @returns {Promise<string>} */
export async function packPlainVsix() {
  const cwd = extension;
  const install = () => npm(['ci', '--ignore-scripts', '--no-audit', '--no-fund'], { cwd });
  await npm(['ls', '--silent'], { cwd }).catch(install);
  await npm(['run', 'package'], { cwd });
  return join(extension, 'lanescope.vsix');
}

/**
 * It is laid out in a copy, so that no binary is left where the plain extension would pick it up.
 * @param {import('./contents.mjs').Release} release
 * @returns {Promise<string>}
 */
export async function packVsix(release) {
  const { system, version, scratch, out } = release;
  const [stage, target] = [join(scratch, 'vsix'), `${system.os}-${system.cpu}`];
  cpSync(extension, stage, { recursive: true, filter: (path) => !path.endsWith(dependencies) });
  addBinary(release, join(stage, 'bin'));
  const vsix = join(out, `lanescope-${version}-${target}.vsix`);
  const vsce = [join(dependencies, '@vscode/vsce/vsce'), 'package', '--target', target, '--out', vsix];
  await run(process.execPath, vsce, { cwd: stage });
  return vsix;
}
