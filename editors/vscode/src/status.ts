// The status bar's item: the active shader's dialect and variant, and how the last build went.

import * as vscode from 'vscode';
import type { Built } from './protocol';
import type { Server } from './server';

export class Status implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem(
    'lanescope',
    vscode.StatusBarAlignment.Right,
    100,
  );
  private requests = 0;
  lastBuild?: Built;

  constructor(private readonly server: Server) {
    this.item.name = 'Lanescope';
    this.item.command = 'lanescope.pickVariant';
  }

  async show(source: vscode.Uri | undefined): Promise<void> {
    const request = ++this.requests;
    if (!source) {
      this.item.hide();
      return;
    }
    // An edit that overtakes the request is followed by another.
    const choices = await this.server.choices(source).catch(() => undefined);
    if (!choices || request !== this.requests) return;
    const build = this.lastBuild;
    // A dialect reads "GLSL 4.50, compute shader, for Vulkan, because...".
    const dialect = choices.dialect?.split(', ').slice(0, 3).join(', ').replace(' shader, for', ',');
    const outcome = build && (build.ok ? '$(check) built' : '$(error) build failed');
    this.item.text = [dialect ?? 'Lanescope', choices.variant, outcome].filter(Boolean).join(' · ');
    const outputs = build?.outputs.map((uri) => vscode.workspace.asRelativePath(vscode.Uri.parse(uri))) ?? [];
    this.item.tooltip = [choices.dialect, ...(build?.failures ?? []), ...outputs.slice(0, 10)].join('\n');
    this.item.backgroundColor =
      build?.ok === false ? new vscode.ThemeColor('statusBarItem.errorBackground') : undefined;
    this.item.show();
  }

  dispose(): void {
    this.item.dispose();
  }
}
