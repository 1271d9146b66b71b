// The live preview beside a shader: its panel, its commands, and the options of `run` that its controls stand for.

import { basename, dirname } from 'node:path';
import * as vscode from 'vscode';
import { configuration, startDebugging } from '../debugging';
import type { Server } from '../server';
import { markup } from './markup';
import type { FromPage, Pixel, Scene, Setup, ToPage } from './messages';
import { Renderer } from './renderer';

/** Turns of loops, after which a shader counts as endless. */
const MAX_STEPS = 1_000_000;

function sizeSetting(): Pixel {
  const size = vscode.workspace.getConfiguration('lanescope').get('pictureSize', '');
  const [width, height] = size.split('x').map(Number);
  return [width || 512, height || 512];
}

class Preview {
  private readonly setup: Setup = { size: sizeSetting(), view: '', mesh: '', textures: {} };
  private readonly renderer = new Renderer((answer) => this.tell(answer));
  /** The editor's variant, macros and include folders. */
  private compileOptions: string[] = [];
  private scene?: Scene;
  private hasChanged = true;

  constructor(
    readonly source: vscode.Uri,
    readonly panel: vscode.WebviewPanel,
    private readonly server: Server,
  ) {
    panel.webview.onDidReceiveMessage((message: FromPage) => this.handle(message));
    panel.onDidChangeViewState(() => this.draw());
    panel.onDidDispose(() => {
      this.scene = undefined;
      this.renderer.dispose();
    });
  }

  /** For a change of any text or file. */
  changed(): void {
    this.hasChanged = true;
    this.draw();
  }

  async reconfigure(): Promise<void> {
    const { args } = await this.server.choices(this.source).catch(() => ({ args: this.compileOptions }));
    if (String([args, sizeSetting()]) !== String([this.compileOptions, this.setup.size])) {
      this.compileOptions = args;
      this.change({ size: sizeSetting() });
    }
  }

  change(part: Partial<Setup>): void {
    this.tell({ setup: Object.assign(this.setup, part) });
    this.draw();
  }

  private tell(message: ToPage): void {
    if (this.scene) void this.panel.webview.postMessage(message);
  }

  private async handle(message: FromPage): Promise<void> {
    if ('draw' in message) {
      const isFirst = !this.scene;
      this.scene = message.draw;
      if (isFirst) this.change({});
      else this.draw();
    } else if ('read' in message) {
      this.renderer.read(message.read);
    } else if ('debug' in message) {
      const { debug: pixel, vertex } = message;
      const name = `${vertex === undefined ? 'Pixel' : `Vertex ${vertex} of pixel`} ${pixel.join(', ')}`;
      const launch = configuration(name, this.source.fsPath, { args: this.options(), pixel });
      if (vscode.debug.activeDebugSession?.type === launch.type) await vscode.debug.stopDebugging();
      // The debugger opens the source in the active group, which would hide the picture.
      await vscode.window.showTextDocument(this.source, { viewColumn: vscode.ViewColumn.One });
      await startDebugging({ ...launch, vertex });
    } else if ('view' in message) {
      this.change({ view: message.view });
    } else if ('mesh' in message) {
      const mesh = message.mesh ?? (await this.pickFile('Meshes', ['gltf', 'glb', 'obj']));
      this.change({ mesh: mesh ?? this.setup.mesh });
    } else if ('texture' in message) {
      const file = await this.pickFile('Images', ['png', 'jpg', 'jpeg', 'hdr', 'exr', 'ktx2']);
      if (file) this.change({ textures: { ...this.setup.textures, [message.texture]: file } });
    } else {
      this.change({ view: '', mesh: '', textures: {} });
    }
  }

  private async pickFile(kind: string, suffixes: string[]): Promise<string | undefined> {
    const defaultUri = vscode.Uri.file(dirname(this.source.fsPath));
    return (await vscode.window.showOpenDialog({ defaultUri, filters: { [kind]: suffixes } }))?.[0]?.fsPath;
  }

  /** With these, `lanescope run` draws the same picture. */
  private options(): string[] {
    const { size, mesh, textures } = this.setup;
    const { time, frame, mouse, camera, uniforms = {} } = this.scene ?? {};
    const named = { size: size.join('x'), mesh, time, frame, mouse, camera };
    return [
      ...this.compileOptions,
      '--pipeline',
      ...Object.entries(named).flatMap(([name, value]) => (value ? [`--${name}=${String(value)}`] : [])),
      ...Object.entries(uniforms).map(([path, values]) => `--set=${path}=${values.join(',')}`),
      ...Object.entries(textures).map(([name, file]) => `--image=${name}=${file}`),
    ];
  }

  private draw(): void {
    if (!this.scene || !this.panel.visible) return;
    const shown = this.setup.view ? [`--show=${this.setup.view}`] : [];
    const args = [this.source.fsPath, ...this.options(), ...shown, `--max-steps=${MAX_STEPS}`];
    this.renderer.draw(args, this.scene.isPressed, this.hasChanged);
    this.hasChanged = false;
  }
}

export function registerPreview(
  extension: vscode.Uri,
  server: Server,
  activeSource: () => vscode.Uri | undefined,
): vscode.Disposable[] {
  const previews = new Map<string, Preview>();
  const each = (act: (preview: Preview) => unknown) => () => previews.forEach(act);

  async function show(source: vscode.Uri | undefined): Promise<Preview | undefined> {
    if (source?.scheme !== 'file') {
      void vscode.window.showInformationMessage('Open a graphics shader that has been saved.');
      return undefined;
    }
    const open = previews.get(source.fsPath);
    open?.panel.reveal(undefined, true);
    if (open) return open;
    const scripts = vscode.Uri.joinPath(extension, 'dist');
    const panel = vscode.window.createWebviewPanel(
      'lanescope.picture',
      `${basename(source.fsPath)} (picture)`,
      { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true },
      { enableScripts: true, retainContextWhenHidden: true, localResourceRoots: [scripts] },
    );
    const preview = new Preview(source, panel, server);
    previews.set(source.fsPath, preview);
    panel.onDidDispose(() => previews.delete(source.fsPath));
    await preview.reconfigure();
    panel.webview.html = markup(panel.webview.asWebviewUri(vscode.Uri.joinPath(scripts, 'page.js')));
    return preview;
  }

  /** In the shader's own preview, or for a header in the last that was opened. */
  async function showExpression({ document, selection }: vscode.TextEditor): Promise<void> {
    const word = document.getWordRangeAtPosition(selection.active, /[A-Za-z_]\w*(\.\w+)*/);
    const range = selection.isEmpty ? word : selection;
    if (!range) {
      void vscode.window.showInformationMessage('Select an expression, or put the cursor on a variable.');
      return;
    }
    const hasMain = /\bvoid\s+main(Image)?\s*\(/.test(document.getText());
    const last = hasMain ? undefined : [...previews.values()].at(-1);
    const text = document.getText(range).replace(/\s+/g, ' ');
    (last ?? (await show(document.uri)))?.change({
      view: `${text}@${document.uri.fsPath}:${range.start.line + 1}`,
    });
  }

  return [
    vscode.commands.registerCommand('lanescope.showPicture', (shader?: vscode.Uri) =>
      show(shader ?? activeSource()),
    ),
    vscode.commands.registerTextEditorCommand('lanescope.showAsPicture', (it) => void showExpression(it)),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (document.uri.scheme === 'file' && contentChanges.length > 0) previews.forEach((it) => it.changed());
    }),
    vscode.workspace.onDidSaveTextDocument(each((it) => it.changed())),
    vscode.window.onDidChangeWindowState(({ focused }) => focused && previews.forEach((it) => it.changed())),
    server.reconfigured.event(each((it) => it.reconfigure())),
    server.viewsChanged.event(each((it) => it.reconfigure())),
    new vscode.Disposable(each((it) => void it.panel.dispose())),
  ];
}
