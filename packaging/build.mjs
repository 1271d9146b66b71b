// Builds the packages for one system: an archive, a VS Code extension, a wheel and an npm package.

import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { packArchive } from './archive.mjs';
import { packNpm } from './npm.mjs';
import { repository, run } from './programs.mjs';
import { checkHeader, hostSystem, systemOf } from './systems.mjs';
import { extensionVersion, packPlainVsix, packVsix } from './vsix.mjs';
import { packWheel } from './wheel.mjs';

const USAGE = `Usage: node packaging/build.mjs [OPTIONS]

  --target TRIPLE  The system, as Rust names it [default: this one]
  --binary FILE    Package this binary, and build none for the system
  --native FILE    For another system: a lanescope that runs here, to write the completions
  --out FOLDER     Where the packages go [default: target/packages]`;

/**
 * @param {string} [triple] By default, this system's.
 * @returns {Promise<string>} The binary, wherever Cargo is set to put it.
 */
async function compile(triple) {
  const build = ['build', '--release', '--locked', '--package=lanescope'];
  const options = ['--message-format=json-render-diagnostics', ...(triple ? [`--target=${triple}`] : [])];
  const messages = await run('cargo', [...build, ...options], { cwd: repository });
  const executable = [...messages.matchAll(/"executable":("(?:[^"\\]|\\.)*")/g)].at(-1)?.[1];
  if (!executable) throw new Error('Cargo has built no binary.');
  return String(JSON.parse(executable));
}

/** @returns {Promise<string[]>} The lines to print. */
async function main() {
  const text = /** @type {const} */ ({ type: 'string' });
  const { values } = parseArgs({
    options: { target: text, binary: text, native: text, out: text, help: { type: 'boolean', short: 'h' } },
  });
  if (values.help) return [USAGE];
  const given = (/** @type {string | undefined} */ path) => path && resolve(path);
  const system = values.target ? systemOf(values.target) : hostSystem();
  if (process.platform === 'win32' && system.os !== 'win32') {
    throw new Error(
      `Windows cannot mark a file as executable, which the packages for ${system.triple} need.`,
    );
  }
  const binary = given(values.binary) ?? (await compile(values.target));
  checkHeader(readFileSync(binary), system, binary);
  const runsHere = system.os === process.platform && system.cpu === process.arch;
  const native = given(values.native) ?? (runsHere ? binary : await compile());

  const version = extensionVersion();
  const said = (await run(native, ['--version'])).trim();
  if (said !== `lanescope ${version}`) {
    throw new Error(`${native} is "${said}", and editors/vscode/package.json has the version ${version}.`);
  }
  const out = given(values.out) ?? join(repository, 'target/packages');
  mkdirSync(out, { recursive: true });
  const scratch = mkdtempSync(join(tmpdir(), 'lanescope-packages-'));
  try {
    const release = { system, version, binary, native, scratch, out, plainVsix: await packPlainVsix() };
    // The scratch folder has to outlast all four, also when one fails.
    const results = await Promise.allSettled(
      [packArchive, packVsix, packWheel, packNpm].map((pack) => pack(release)),
    );
    return results.map((result) => {
      if (result.status === 'rejected') throw result.reason;
      return result.value;
    });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

try {
  console.log((await main()).join('\n'));
} catch (error) {
  console.error(`error: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
}
