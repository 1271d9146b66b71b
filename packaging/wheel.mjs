// The wheel. It has no Python in it: pip puts the binary itself among the environment's programs.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { addBinary, addLicences, LICENCE, LICENCE_FILES, README, SUMMARY, write } from './contents.mjs';
import { pipInstall, repository, run } from './programs.mjs';
import { oldestMacOs } from './systems.mjs';

/** @typedef {import('./contents.mjs').Release} Release */

/**
 * On Linux, it is the tag that promises nothing about other machines.
 * @param {Release} release
 * @returns {string}
 */
function platformTag({ system: { os, cpu }, binary }) {
  if (os === 'win32') return cpu === 'x64' ? 'win_amd64' : 'win_arm64';
  if (os === 'linux') return cpu === 'x64' ? 'linux_x86_64' : 'linux_aarch64';
  const [major, minor] = oldestMacOs(readFileSync(binary));
  // From macOS 11, pip knows only whole versions.
  const oldest = major < 11 ? `${major}_${minor}` : `${minor > 0 ? major + 1 : major}_0`;
  return `macosx_${oldest}_${cpu === 'x64' ? 'x86_64' : 'arm64'}`;
}

/**
 * @param {Release} release
 * @returns {Promise<string>}
 */
export async function packWheel(release) {
  const { system, version, scratch, out } = release;
  const [stage, name] = [join(scratch, 'wheel'), `lanescope-${version}`];
  const info = join(stage, `${name}.dist-info`);
  addBinary(release, join(stage, `${name}.data/scripts`));
  addLicences(join(info, 'licenses'));
  const metadata = [
    'Metadata-Version: 2.4',
    'Name: lanescope',
    `Version: ${version}`,
    `Summary: ${SUMMARY}`,
    `License-Expression: ${LICENCE}`,
    ...LICENCE_FILES.map((file) => `License-File: ${file}`),
    'Description-Content-Type: text/markdown',
  ];
  write(join(info, 'METADATA'), [...metadata, '', README].join('\n'));

  const requirements = join(import.meta.dirname, 'requirements.txt');
  const tools = await pipInstall(join(repository, 'target/wheel-tools'), ['--requirement', requirements]);
  const tool = (/** @type {string[]} */ ...args) => run(join(tools, 'python'), ['-m', ...args]);
  const pack = async (/** @type {string} */ platform, /** @type {string} */ folder) => {
    const tag = `py3-none-${platform}`;
    write(
      join(info, 'WHEEL'),
      `Wheel-Version: 1.0\nGenerator: lanescope\nRoot-Is-Purelib: false\nTag: ${tag}\n`,
    );
    await tool('wheel', 'pack', '--dest-dir', folder, stage);
    return join(folder, `${name}-${tag}.whl`);
  };
  if (system.os !== 'linux') return pack(platformTag(release), out);

  // auditwheel finds the oldest Linux that has all the libraries and symbols that the binary asks for.
  /** @type {unknown} */
  const audit = JSON.parse(
    await tool('auditwheel', 'show', '--json', await pack(platformTag(release), scratch)),
  );
  return pack(/** @type {{ overall_tag: string }} */ (audit).overall_tag, out);
}
