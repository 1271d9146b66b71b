// Installs each package outside the checkout, and uses it.
//
// The packages are built from the binary that `LANESCOPE` names, or are those in the folder `PACKAGES`.

import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { after, before, test } from 'node:test';
import { npm, pipInstall, python, repository, run } from '../programs.mjs';
import { hostSystem } from '../systems.mjs';

const { os, cpu, program } = hostSystem();
const isWindows = os === 'win32';
const script = join(repository, 'packaging/build.mjs');
const binary = resolve(process.env.LANESCOPE ?? join(repository, 'target/debug', program));
// The space shows up any path that reaches a shell unquoted.
const home = mkdtempSync(join(tmpdir(), 'lanescope packages-'));
const packages = resolve(process.env.PACKAGES ?? join(home, 'packages'));

const SPIRV_MAGIC = 0x0723_0203;
const SHADER = '#version 450\nlayout(binding = 0) buffer Data { float x; };\nvoid main() { x *= 2.0; }\n';
const BROKEN = SHADER.replace('2.0', 'missing');

before(async () => {
  if (!process.env.PACKAGES) await run(process.execPath, [script, '--binary', binary, '--out', packages]);
});
after(() => rmSync(home, { recursive: true, force: true, maxRetries: 10 }));

/**
 * @param {string} suffix
 * @returns {string}
 */
function packaged(suffix) {
  const [name, ...others] = readdirSync(packages).filter((name) => name.endsWith(suffix));
  assert.ok(name && others.length === 0, `${packages} has to hold one ${suffix}`);
  return join(packages, name);
}

/**
 * @param {string} name
 * @returns {string}
 */
function newFolder(name) {
  mkdirSync(join(home, name));
  return join(home, name);
}

/** @param {string} command */
function assertCompiles(command) {
  const cwd = mkdtempSync(join(home, 'work-'));
  writeFileSync(join(cwd, 'good.comp'), SHADER);
  writeFileSync(join(cwd, 'bad.comp'), BROKEN);
  const shell = command.endsWith('.cmd');
  const build = (/** @type {string} */ name) =>
    spawnSync(shell ? `"${command}"` : command, ['build', name, '-o', 'out.spv'], {
      cwd,
      shell,
      encoding: 'utf8',
    });
  const good = build('good.comp');
  assert.equal(good.status, 0, good.error ?? good.stderr);
  assert.equal(readFileSync(join(cwd, 'out.spv')).readUInt32LE(0), SPIRV_MAGIC);
  const bad = build('bad.comp');
  assert.equal(bad.status, 1);
  assert.match(bad.stderr, /`missing`/);
}

/**
 * @param {string} folder
 * @param {string[]} files
 */
function assertLicensed(folder, files = ['LICENSE-APACHE', 'LICENSE-MIT']) {
  const text = files.map((file) => readFileSync(join(folder, file), 'utf8')).join('');
  for (const name of ['LICENSE-APACHE', 'LICENSE-MIT']) {
    assert.ok(text.includes(readFileSync(join(repository, name), 'utf8')), `${folder} lacks ${name}`);
  }
}

test('archive: it compiles, and has the plug-ins, the completions and the manual', async () => {
  const folder = newFolder('archive');
  if (isWindows) await run(python, ['-m', 'zipfile', '--extract', packaged('.zip'), folder]);
  else await run('tar', ['-xzf', packaged('.tar.gz'), '-C', folder]);
  const root = join(folder, ...readdirSync(folder));
  assertCompiles(join(root, 'bin', program));
  assertLicensed(root);
  const read = (/** @type {string} */ path) => readFileSync(join(root, path), 'latin1');
  for (const shell of ['bash', 'zsh', 'fish', 'ps1'])
    assert.match(read(`completions/lanescope.${shell}`), /glslc/);
  for (const path of [
    'README.md',
    'docs/install.md',
    'editors/nvim/plugin/lanescope.lua',
    'editors/lanescope.schema.json',
  ]) {
    assert.equal(read(path), readFileSync(join(repository, path), 'latin1'));
  }
  assert.match(read('editors/lanescope.vsix'), /extension\/dist\/extension\.js/);
});

test('wheel: it compiles, and its tag is for a system that can run it', async () => {
  const [folder, wheel] = [join(home, 'venv'), packaged('.whl')];
  const command = join(await pipInstall(folder, ['--no-index', wheel]), program);
  assertCompiles(command);
  const licences = readdirSync(folder, { recursive: true, encoding: 'utf8' }).find((path) =>
    /lanescope-.*dist-info.licenses$/.test(path),
  );
  assertLicensed(join(folder, licences ?? ''));
  if (os !== 'linux') return;
  const symbols = await run('readelf', ['--version-info', command]);
  const needed = Math.max(...[...symbols.matchAll(/GLIBC_2\.(\d+)/g)].map(([, minor]) => Number(minor)));
  assert.ok(
    needed > 0 && Number(/-manylinux_2_(\d+)_/.exec(wheel)?.[1]) >= needed,
    `it needs glibc 2.${needed}`,
  );
});

test('npm: it compiles, and its command gets the streams and the signals', async () => {
  const cwd = newFolder('project');
  writeFileSync(join(cwd, 'package.json'), '{}');
  await npm(['install', '--offline', '--ignore-scripts', '--no-audit', '--no-fund', packaged('.tgz')], {
    cwd,
  });
  const command = join(cwd, 'node_modules/.bin', isWindows ? 'lanescope.cmd' : 'lanescope');
  assertCompiles(command);
  assertLicensed(join(cwd, `node_modules/lanescope-${os}-${cpu}`));
  assert.match(await npm(['exec', '--offline', '--', 'lanescope', '--version'], { cwd }), /^lanescope \d/);

  const server = spawn(isWindows ? `"${command}"` : command, ['lsp'], { shell: isWindows });
  const closed = once(server, 'close');
  const request = JSON.stringify({
    jsonrpc: '2.0',
    id: 1,
    method: 'initialize',
    params: { capabilities: {} },
  });
  server.stdin.write(`Content-Length: ${request.length}\r\n\r\n${request}`);
  const answer = String(await Promise.race([once(server.stdout, 'data'), closed]));
  // Windows has no signals.
  if (isWindows) server.stdin.end();
  else server.kill('SIGTERM');
  await closed;
  assert.match(answer, /^Content-Length: /);
  assert.equal(server.signalCode, isWindows ? null : 'SIGTERM');
});

test('vsix: it is marked for this system, and holds a binary that compiles', async () => {
  const folder = newFolder('vsix');
  // Python's unzipping would drop the executable bit.
  if (isWindows) await run(python, ['-m', 'zipfile', '--extract', packaged('.vsix'), folder]);
  else await run('unzip', ['-q', packaged('.vsix'), '-d', folder]);
  assert.ok(readFileSync(join(folder, 'extension.vsixmanifest')).includes(`TargetPlatform="${os}-${cpu}"`));
  assertCompiles(join(folder, 'extension/bin', program));
  assertLicensed(join(folder, 'extension'), ['LICENSE.txt']);
});

test('code-server: the extension checks and debugs with its own binary, until a setting names another', async (step) => {
  const { Workbench } = await import('../../editors/vscode/test/workbench.mjs');
  const workbench = new Workbench(packaged('.vsix'));
  step.after(() => workbench.stop());
  await workbench.start({ 'bad.comp': BROKEN, 'good.comp': SHADER }, {});
  await workbench.open('bad.comp');
  await workbench.find('.squiggly-error').waitFor();
  await workbench.open('good.comp');
  await workbench.lens('Debug').click();
  await workbench.find('.debug-call-stack .stack-frame', 'good.comp').waitFor();
  // A lanescope on the login shell's PATH would pass the steps above too.
  const running = (await run('ps', ['-A', '-ww', '-o', 'args=']))
    .split('\n')
    .filter((it) => it.startsWith(workbench.home));
  for (const role of ['lsp', 'dap']) {
    assert.ok(
      running.some((it) => it.endsWith(`/bin/lanescope ${role}`)),
      `no bundled ${role} is running`,
    );
  }
  await workbench.stopDebugging();
  workbench.configure({ 'lanescope.path': join(workbench.home, 'absent') });
  await workbench.find('.notification-list-item', /Lanescope cannot run ".*absent"/).waitFor();
});

test('refusals: a binary is not packaged for another system', () => {
  const other = isWindows
    ? `${cpu === 'x64' ? 'aarch64' : 'x86_64'}-pc-windows-msvc`
    : 'x86_64-pc-windows-msvc';
  /** @type {[string, RegExp][]} */
  const cases = [
    [other, /is not a program for/],
    ['wasm32-wasip1', /no packages for wasm32-wasip1/],
  ];
  for (const [target, reason] of cases) {
    const { status, stderr } = spawnSync(process.execPath, [
      script,
      '--binary',
      process.execPath,
      '--target',
      target,
    ]);
    assert.equal(status, 1);
    assert.match(String(stderr), reason);
  }
});
