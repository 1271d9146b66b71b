// A real VS Code, served by code-server and driven through Chromium, with the packaged extension.
//
// `SLOW_MS=1000` pauses after each action, which fails any test that relies on a passing state of the window.

import { execFileSync, spawn } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { chromium } from 'playwright-core';

export const repository = resolve(import.meta.dirname, '../../..');
export const binary = process.env.LANESCOPE ?? join(repository, 'target/debug/lanescope');

/** @param {string} program */
const onPath = (program) => execFileSync('which', [program], { encoding: 'utf8' }).trim();

/** @param {string} text */
const literal = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');

/** The settings that name the programs. The server gets a login shell's PATH, and not this one. */
export const tools = () => ({
  'lanescope.path': binary,
  'lanescope.programs.ptxas': onPath('ptxas'),
  'lanescope.programs.nvdisasm': onPath('nvdisasm'),
  'lanescope.programs.slangc': onPath('slangc'),
  'lanescope.mesa': process.env.LANESCOPE_TEST_MESA,
});

export class Workbench {
  home = mkdtempSync(join(tmpdir(), 'lanescope-'));
  folder = join(this.home, 'examples');

  /** @type {import('playwright-core').Page | undefined} */
  #page;

  constructor(vsix = join(repository, 'editors/vscode/lanescope.vsix')) {
    this.vsix = vsix;
  }

  get page() {
    if (!this.#page) throw new Error('The workbench has not started.');
    return this.#page;
  }

  /** @param {Record<string, unknown>} settings */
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
        ...settings,
      }),
    );
  }

  /**
   * Opens the manual's examples, with some more files beside them.
   * @param {Record<string, string>} files
   * @param {Record<string, unknown>} settings
   */
  async start(files, settings = tools()) {
    cpSync(join(repository, 'docs/examples'), this.folder, { recursive: true });
    for (const [name, text] of Object.entries(files)) writeFileSync(join(this.folder, name), text);
    this.configure(settings);
    const own = { config: 'config.yaml', 'user-data-dir': 'data', 'extensions-dir': 'extensions' };
    const common = Object.entries(own).map(([option, name]) => `--${option}=${join(this.home, name)}`);
    const env = { ...process.env, EXTENSIONS_GALLERY: '{}' };
    // conda-forge's launcher splits a path at its spaces.
    const vsix = join(this.home, 'lanescope.vsix');
    cpSync(this.vsix, vsix);
    execFileSync('code-server', [...common, '--install-extension', vsix], { env });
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
      slowMo: Number(process.env.SLOW_MS ?? 0),
    });
    this.#page = await this.browser.newPage({ viewport: { width: 1500, height: 820 } });
    this.page.setDefaultTimeout(Number(process.env.PATIENCE_MS ?? 60_000));
    await this.page.goto(`${url}?folder=${this.folder}`);
    await this.page.getByRole('treeitem', { name: 'lanescope.toml' }).waitFor();
  }

  async stop() {
    await this.browser?.close();
    if (this.server?.pid) process.kill(-this.server.pid);
    rmSync(this.home, { recursive: true, force: true, maxRetries: 10 });
  }

  /**
   * Takes a row of the picker whose placeholder starts so, which tells it from the picker before. The whole label has
   * to match, since rows that only contain the text come and go during a search.
   * @param {string} placeholder
   * @param {string} label
   */
  async pick(placeholder, label, prefix = '') {
    const picker = this.page.locator('.quick-input-widget');
    const input = picker.locator(
      placeholder ? `input[placeholder^="${placeholder}"]` : '.quick-input-box input',
    );
    await input.fill(prefix + label);
    const hasText = new RegExp(`^\\s*${literal(label)}(\\.\\.\\.|…)?\\s*$`);
    await picker.locator('.monaco-list-row .label-name', { hasText }).first().click();
  }

  /**
   * Only starts the command, so wait for its outcome before the next key.
   * @param {string} title
   */
  async command(title) {
    await this.page.keyboard.press('F1');
    await this.pick('', title, '>');
  }

  /**
   * Waits until the file has the keyboard.
   * @param {string} name
   */
  async open(name) {
    await this.page.keyboard.press('F1');
    await this.pick('', name);
    // A binary opens as a pane.
    const uri = name.endsWith('.spv') ? `[data-uri*="/${name}/"]` : `[data-uri$="/${name}"]`;
    await this.page.locator(`.monaco-editor.focused${uri}`).waitFor();
  }

  async closeAll() {
    await this.command('View: Close All Editor Groups');
    await this.find('.editor-group-container .tab, iframe.webview:visible').waitFor({ state: 'detached' });
    await this.group(1).waitFor({ state: 'detached' });
  }

  async revert() {
    await this.command('File: Revert File');
    await this.find('.editor-group-container.active .tab.active.dirty').waitFor({ state: 'detached' });
  }

  async setBreakpoint() {
    await this.page.keyboard.press('F9');
    await this.find('.glyph-margin-widgets .codicon-debug-breakpoint').waitFor();
  }

  /**
   * Presses a button of the debugger. Unlike its key, a button can be waited for until it works.
   * @param {string} name
   */
  async debug(name) {
    await this.find(`.debug-toolbar [aria-label^="${name}"]:not(.disabled)`).click();
  }

  async stopDebugging() {
    await this.debug('Stop');
    await this.find('.debug-toolbar').waitFor({ state: 'hidden' });
  }

  /**
   * Text that a decoration puts after a line is a style, and not in the page.
   * @param {string} text
   */
  async shows(text) {
    await this.page.waitForFunction(
      (wanted) =>
        [...globalThis.document.querySelectorAll('.view-line span')].some((span) =>
          (span.textContent + globalThis.getComputedStyle(span, '::after').content)
            .replaceAll('\u00a0', ' ')
            .includes(wanted),
        ),
      text,
    );
  }

  /**
   * Logs the window's text after a failure. With `SCREENSHOTS=FOLDER`, keeps a picture under the first word of a
   * test's name.
   * @param {{ name: string, passed?: boolean }} step
   */
  async record({ name, passed }) {
    if (passed === false) console.error(await this.page.locator('body').innerText());
    const folder = process.env.SCREENSHOTS;
    if (folder) await this.page.screenshot({ path: join(folder, `${name.split(':')[0]}.png`) });
  }

  /**
   * @param {string} selector
   * @param {string | RegExp} [hasText]
   */
  find(selector, hasText) {
    return this.page.locator(selector, { hasText }).first();
  }

  /**
   * Waits for a tab to be in front. A pane's is named after what it shows.
   * @param {string | RegExp} title
   */
  async tab(title) {
    await this.find('.tab.active', title).waitFor();
  }

  /**
   * The link of a code lens. Lenses push the lines down as they arrive, which takes a word from under the pointer.
   * @param {string | RegExp} title
   */
  lens(title) {
    return this.find('.codelens-decoration a', title);
  }

  /**
   * The editor group with this number, from 0.
   * @param {number} number
   */
  group(number) {
    return this.page.locator('.editor-group-container').nth(number);
  }

  /**
   * The first line in sight with this text. A new pane is drawn from its top for a moment before it scrolls to the
   * cursor's code, so ask only for a line that is in sight after that.
   * @param {number} group
   * @param {string} text
   */
  line(group, text) {
    // The editor draws spaces as no-break ones.
    const hasText = new RegExp(literal(text).replaceAll(' ', '\\s'));
    return this.group(group).locator('.view-line', { hasText }).first();
  }

  /**
   * Waits for the highlight that ties a line to the cursor's.
   * @param {number} group
   * @param {string} text
   */
  async highlights(group, text) {
    const root = await this.group(group).elementHandle();
    await this.page.waitForFunction(
      ({ root, text }) => {
        /** @param {string} selector */
        const all = (selector) => [
          .../** @type {NodeListOf<HTMLElement>} */ (root?.querySelectorAll(selector) ?? []),
        ];
        const tops = all('.view-overlays > :has([class*=TextEditorDecorationType])').map(
          (row) => row.style.top,
        );
        return all('.view-line').some(
          (line) =>
            tops.includes(line.style.top) && line.textContent.replaceAll('\u00a0', ' ').includes(text),
        );
      },
      { root, text },
    );
  }
}
