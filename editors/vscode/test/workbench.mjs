// A real VS Code, served by code-server and driven through Chromium, with the packaged extension.

import { execFileSync, spawn } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { chromium } from 'playwright-core';

export const repository = resolve(import.meta.dirname, '../../..');
export const binary = process.env.LANESCOPE ?? join(repository, 'target/debug/lanescope');

const onPath = (program) => execFileSync('which', [program], { encoding: 'utf8' }).trim();

export class Workbench {
  home = mkdtempSync(join(tmpdir(), 'lanescope-'));
  folder = join(this.home, 'examples');

  configure(settings) {
    mkdirSync(join(this.home, 'data/Machine'), { recursive: true });
    writeFileSync(
      join(this.home, 'data/Machine/settings.json'),
      JSON.stringify({
        'workbench.startupEditor': 'none',
        'workbench.colorTheme': 'Default Dark Modern',
        'workbench.secondarySideBar.defaultVisibility': 'hidden',
        'editor.minimap.enabled': false,
        'files.autoSave': 'off',
        'chat.disableAIFeatures': true,
        // The server gets a login shell's PATH, and not this one.
        'lanescope.programs.ptxas': onPath('ptxas'),
        'lanescope.programs.nvdisasm': onPath('nvdisasm'),
        'lanescope.mesa': process.env.LANESCOPE_TEST_MESA,
        ...settings,
      }),
    );
  }

  /** Opens the manual's examples, with some more files beside them. */
  async start(files, settings = {}) {
    cpSync(join(repository, 'docs/examples'), this.folder, { recursive: true });
    for (const [name, text] of Object.entries(files)) writeFileSync(join(this.folder, name), text);
    this.configure({ 'lanescope.path': binary, ...settings });
    const own = { config: 'config.yaml', 'user-data-dir': 'data', 'extensions-dir': 'extensions' };
    const common = Object.entries(own).map(([option, name]) => `--${option}=${join(this.home, name)}`);
    const env = { ...process.env, EXTENSIONS_GALLERY: '{}' };
    execFileSync(
      'code-server',
      [...common, '--install-extension', join(repository, 'editors/vscode/lanescope.vsix')],
      { env },
    );
    const off = ['telemetry', 'update-check', 'workspace-trust', 'getting-started-override', 'proxy'];
    const options = ['--bind-addr=127.0.0.1:0', '--auth=none', ...off.map((name) => `--disable-${name}`)];
    this.server = spawn('code-server', [...common, ...options], {
      env,
      detached: true,
      stdio: ['ignore', 'pipe', 'ignore'],
    });
    let url;
    for await (const line of createInterface(this.server.stdout)) {
      if ((url = /listening on (\S+)/.exec(line)?.[1])) break;
    }
    this.server.stdout.resume();
    const offline = [
      '--disable-quic',
      '--disable-background-networking',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ];
    this.browser = await chromium.launch({
      executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium',
      args: ['--disable-gpu', ...offline],
    });
    this.page = await this.browser.newPage({ viewport: { width: 1500, height: 820 } });
    this.page.setDefaultTimeout(Number(process.env.PATIENCE_MS ?? 60_000));
    await this.page.goto(`${url}?folder=${this.folder}`);
    await this.page.getByRole('treeitem', { name: 'lanescope.toml' }).waitFor();
  }

  async stop() {
    await this.browser?.close();
    if (this.server) process.kill(-this.server.pid);
    rmSync(this.home, { recursive: true, force: true, maxRetries: 10 });
  }

  /** Types into the picker that is open, and takes the row with this text. */
  async pick(text, prefix = '') {
    await this.page.locator('.quick-input-box input').fill(prefix + text);
    await this.page.locator('.quick-input-list .monaco-list-row', { hasText: text }).first().click();
  }

  async command(title) {
    await this.page.keyboard.press('F1');
    await this.pick(title, '>');
  }

  async open(name) {
    await this.page.keyboard.press('F1');
    await this.pick(name);
  }

  /** Text that a decoration puts after a line is a style, and not in the page. */
  shows(text) {
    const isShown = (wanted) =>
      [...globalThis.document.querySelectorAll('.view-line span')].some((span) =>
        (span.textContent + globalThis.getComputedStyle(span, '::after').content)
          .replaceAll('\u00a0', ' ')
          .includes(wanted),
      );
    return this.page.waitForFunction(isShown, text);
  }

  /** For what has to be asked for again until the server is ready. */
  async until(attempt, tries = 20) {
    await attempt().catch((error) => (tries > 1 ? this.until(attempt, tries - 1) : Promise.reject(error)));
  }

  /** With `SCREENSHOTS=FOLDER`, keeps a picture under the first word of a test's name. */
  async photograph({ name }) {
    const folder = process.env.SCREENSHOTS;
    if (folder) await this.page.screenshot({ path: join(folder, `${name.split(':')[0]}.png`) });
  }

  /** The editor group with this number, from 0. */
  group(number) {
    return this.page.locator('.editor-group-container').nth(number);
  }

  /** The first line of a group's editor with this text. The editor draws spaces as no-break ones. */
  line(group, text) {
    const pattern = new RegExp(text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&').replaceAll(' ', '\\s'));
    return this.group(group).locator('.view-line', { hasText: pattern }).first();
  }
}
