// The archive: the binary, both plug-ins, shell completions and the manual.

import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { addBinary, addLicences, write } from './contents.mjs';
import { python, repository, run } from './programs.mjs';

const COPIED = ['README.md', 'CHANGELOG.md', 'docs', 'editors/nvim', 'editors/lanescope.schema.json'];
/** Saving one of the examples builds it there. */
const BUILT = join(repository, 'docs/examples/build');
const SUFFIXES = { bash: 'bash', zsh: 'zsh', fish: 'fish', powershell: 'ps1' };

/**
 * @param {import('./contents.mjs').Release} release
 * @returns {Promise<string>}
 */
export async function packArchive(release) {
  const { system, version, native, plainVsix, scratch, out } = release;
  const name = `lanescope-${version}-${system.triple}`;
  const stage = join(scratch, name);
  addBinary(release, join(stage, 'bin'));
  addLicences(stage);
  // On Windows, Node may put a prefix before the paths that it asks about.
  const filter = (/** @type {string} */ path) => !path.endsWith(BUILT);
  for (const path of COPIED) cpSync(join(repository, path), join(stage, path), { recursive: true, filter });
  cpSync(plainVsix, join(stage, 'editors/lanescope.vsix'));
  for (const [shell, suffix] of Object.entries(SUFFIXES)) {
    write(join(stage, `completions/lanescope.${suffix}`), await run(native, ['completions', shell]));
  }
  const archive = join(out, system.os === 'win32' ? `${name}.zip` : `${name}.tar.gz`);
  if (system.os === 'win32') {
    await run(python, ['-m', 'zipfile', '--create', archive, stage]);
  } else {
    // macOS's tar would add a hidden file for each file's attributes.
    await run('tar', ['-czf', archive, name], {
      cwd: scratch,
      env: { ...process.env, COPYFILE_DISABLE: '1' },
    });
  }
  return archive;
}
