// Runs the outside programs in the same way on every system, with no shell and so with no quoting.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { dirname, join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';

/** @typedef {{ cwd?: string, env?: NodeJS.ProcessEnv }} Options */

export const repository = resolve(import.meta.dirname, '..');

const isWindows = process.platform === 'win32';

export const python = process.env.PYTHON ?? (isWindows ? 'python' : 'python3');

/**
 * @param {string} program
 * @param {string[]} args
 * @param {Options} [options]
 * @returns {Promise<string>} Its standard output. Its complaints go straight to the user.
 */
export async function run(program, args, options) {
  const child = spawn(program, args, { ...options, stdio: ['ignore', 'pipe', 'inherit'] });
  await once(child, 'spawn').catch((/** @type {Error} */ error) => {
    throw new Error(`Cannot run ${program}: ${error.message}`);
  });
  const [output] = await Promise.all([text(child.stdout), once(child, 'close')]);
  if (child.exitCode !== 0) throw new Error(`This failed: ${[program, ...args].join(' ')}\n${output}`);
  return output;
}

/**
 * On Windows `npm` is a batch file, which only a shell can start.
 * @param {string[]} args
 * @param {Options} [options]
 * @returns {Promise<string>}
 */
export function npm(args, options) {
  const script = join(dirname(process.execPath), 'node_modules/npm/bin/npm-cli.js');
  return isWindows ? run(process.execPath, [script, ...args], options) : run('npm', args, options);
}

/**
 * Makes a virtual environment of Python's, or keeps the one that is there, and has pip install into it.
 * @param {string} folder
 * @param {string[]} args
 * @returns {Promise<string>} The folder of its programs.
 */
export async function pipInstall(folder, args) {
  const programs = join(folder, isWindows ? 'Scripts' : 'bin');
  await run(python, ['-m', 'venv', folder]);
  await run(join(programs, 'python'), ['-m', 'pip', 'install', '--disable-pip-version-check', ...args]);
  return programs;
}
