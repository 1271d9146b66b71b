// Draws a fragment shader beside its source, and again on every save, as a header may have changed.

import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import * as vscode from 'vscode';
import { runBinary, type Server } from './server';

interface Picture {
  source: vscode.Uri;
  panel: vscode.WebviewPanel;
  drawing?: AbortController;
}

export class Pictures {
  private readonly pictures = new Map<string, Picture>();

  constructor(private readonly server: Server) {}

  async show(source: vscode.Uri | undefined): Promise<void> {
    if (source?.scheme !== 'file') {
      void vscode.window.showInformationMessage('Open a fragment shader that has been saved.');
      return;
    }
    this.pictures.get(source.fsPath)?.panel.dispose();
    const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
    const panel = vscode.window.createWebviewPanel(
      'lanescope.picture',
      `${basename(source.fsPath)} (picture)`,
      place,
    );
    const picture: Picture = { source, panel };
    this.pictures.set(source.fsPath, picture);
    panel.onDidDispose(() => {
      picture.drawing?.abort();
      this.pictures.delete(source.fsPath);
    });
    await this.draw(picture);
  }

  async redraw(): Promise<void> {
    await Promise.all([...this.pictures.values()].map((picture) => this.draw(picture)));
  }

  private async draw(picture: Picture): Promise<void> {
    picture.drawing?.abort();
    const { signal } = (picture.drawing = new AbortController());
    const body = await this.render(picture.source, signal).then(
      (png) => `<img alt="The shader's picture" src="data:image/png;base64,${png.toString('base64')}">`,
      (error: Error & { stderr?: string }) => `<pre>${asText(error.stderr || error.message)}</pre>`,
    );
    if (!signal.aborted) {
      const policy = `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:">`;
      picture.panel.webview.html = `<!DOCTYPE html><html><head>${policy}</head><body>${body}</body></html>`;
    }
  }

  private async render(source: vscode.Uri, signal: AbortSignal): Promise<Buffer> {
    const { variant } = await this.server.choices(source);
    const size = vscode.workspace.getConfiguration('lanescope').get('pictureSize', '512x512');
    const folder = await mkdtemp(join(tmpdir(), 'lanescope-'));
    const output = join(folder, 'picture.png');
    try {
      const chosen = variant ? [`--variant=${variant}`] : [];
      await runBinary(['run', `--size=${size}`, ...chosen, '-o', output, source.fsPath], signal);
      return await readFile(output);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }
}

function asText(text: string): string {
  return text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
}
