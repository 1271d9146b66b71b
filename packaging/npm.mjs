// The npm package. Its `bin` is the binary itself, so no launcher stands between it and its signals or its streams.

import { join } from 'node:path';
import { addBinary, addLicences, LICENCE, README, SUMMARY, write } from './contents.mjs';
import { npm } from './programs.mjs';

/**
 * @param {import('./contents.mjs').Release} release
 * @returns {Promise<string>}
 */
export async function packNpm(release) {
  const { system, version, scratch, out } = release;
  const stage = join(scratch, 'npm');
  const manifest = {
    name: `lanescope-${system.os}-${system.cpu}`,
    version,
    description: SUMMARY,
    license: LICENCE,
    private: true,
    bin: { lanescope: `bin/${system.program}` },
    os: [system.os],
    cpu: [system.cpu],
    libc: system.os === 'linux' ? ['glibc'] : undefined,
  };
  addBinary(release, join(stage, 'bin'));
  addLicences(stage);
  write(join(stage, 'README.md'), README);
  write(join(stage, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);
  await npm(['pack', '--loglevel=warn', '--pack-destination', out], { cwd: stage });
  return join(out, `${manifest.name}-${version}.tgz`);
}
