// The systems that there are packages for, and what a binary's header says about its own.

/**
 * @typedef {object} System
 * @property {string} triple As Rust names it.
 * @property {'linux' | 'darwin' | 'win32'} os As Node and VS Code name it.
 * @property {'x64' | 'arm64'} cpu
 * @property {string} program The name of the binary's file.
 */

const CPUS = /** @type {const} */ ([
  ['x86_64', 'x64'],
  ['aarch64', 'arm64'],
]);
const KINDS = /** @type {const} */ ([
  ['unknown-linux-gnu', 'linux'],
  ['apple-darwin', 'darwin'],
  ['pc-windows-msvc', 'win32'],
  ['pc-windows-gnu', 'win32'],
]);

/** @type {System[]} */
const SYSTEMS = KINDS.flatMap(([kind, os]) =>
  CPUS.map(([name, cpu]) => ({
    triple: `${name}-${kind}`,
    os,
    cpu,
    program: os === 'win32' ? 'lanescope.exe' : 'lanescope',
  })),
).filter(({ triple }) => triple !== 'aarch64-pc-windows-gnu');

/**
 * @param {string} name
 * @returns {never}
 */
function refuse(name) {
  const known = SYSTEMS.map(({ triple }) => triple).join(', ');
  throw new Error(`There are no packages for ${name}. The targets are ${known}.`);
}

/**
 * @param {string} triple
 * @returns {System}
 */
export function systemOf(triple) {
  return SYSTEMS.find((system) => system.triple === triple) ?? refuse(triple);
}

/** @returns {System} */
export function hostSystem() {
  const { platform, arch } = process;
  return SYSTEMS.find(({ os, cpu }) => os === platform && cpu === arch) ?? refuse(`${platform} on ${arch}`);
}

/** The numbers that ELF, Mach-O and PE have for each processor. */
const MACHINES = {
  linux: { x64: 62, arm64: 183 },
  darwin: { x64: 0x0100_0007, arm64: 0x0100_000c },
  win32: { x64: 0x8664, arm64: 0xaa64 },
};

/**
 * @param {Buffer} bytes
 * @param {System['os']} os
 * @returns {number | undefined} None if the file is not in that system's format.
 */
function machineOf(bytes, os) {
  if (bytes.length < 64) return undefined;
  const magic = bytes.toString('latin1', 0, 4);
  if (os === 'linux') return magic === '\x7fELF' ? bytes.readUInt16LE(18) : undefined;
  if (os === 'darwin') return magic === '\xcf\xfa\xed\xfe' ? bytes.readUInt32LE(4) : undefined;
  const header = bytes.readUInt32LE(60);
  return magic.startsWith('MZ') && header + 6 <= bytes.length ? bytes.readUInt16LE(header + 4) : undefined;
}

/**
 * A package with another system's binary would install, and then not run.
 * @param {Buffer} bytes
 * @param {System} system
 * @param {string} name
 */
export function checkHeader(bytes, { os, cpu, triple }, name) {
  if (machineOf(bytes, os) !== MACHINES[os][cpu]) {
    throw new Error(`${name} is not a program for ${triple}. Name its system with --target.`);
  }
}

const [LC_VERSION_MIN_MACOSX, LC_BUILD_VERSION] = [0x24, 0x32];

/**
 * @param {Buffer} bytes A Mach-O file.
 * @returns {[major: number, minor: number]} The oldest macOS that it was linked for.
 */
export function oldestMacOs(bytes) {
  for (let left = bytes.readUInt32LE(16), at = 32; left > 0; left--, at += bytes.readUInt32LE(at + 4)) {
    const command = bytes.readUInt32LE(at);
    if (command === LC_VERSION_MIN_MACOSX || command === LC_BUILD_VERSION) {
      const version = bytes.readUInt32LE(at + (command === LC_BUILD_VERSION ? 12 : 8));
      return [version >>> 16, (version >>> 8) & 0xff];
    }
  }
  throw new Error('The binary does not say which macOS it needs.');
}
