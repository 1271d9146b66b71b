// The table of each variable across the stopped subgroup, in the panel.

import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';

interface LaneTable {
  lanes: { name: string; isSelected: boolean; absence: string | null }[];
  rows: { name: string; values: (string | null)[] }[];
}

const STYLE = `
  body { padding: 0 12px; }
  table { border-collapse: collapse; font-family: var(--vscode-editor-font-family); white-space: nowrap; }
  th, td { padding: 1px 10px; text-align: right; border-bottom: 1px solid var(--vscode-editorWidget-border); }
  thead th { position: sticky; top: 0; background: var(--vscode-panel-background); color: var(--vscode-debugTokenExpression-name); }
  .absent td, .absent th, .note { color: var(--vscode-disabledForeground); }
  .selected { background: var(--vscode-editor-stackFrameHighlightBackground); }
  .note { text-align: left; font-family: var(--vscode-font-family); font-style: italic; }
  input { color: var(--vscode-input-foreground); background: var(--vscode-input-background); font: inherit;
          border: 1px solid var(--vscode-input-border, transparent); }
  button { color: var(--vscode-descriptionForeground); background: none; border: none; cursor: pointer; }
  summary { margin-top: 6px; color: var(--vscode-descriptionForeground); }`;

// The page only swaps its content, so the scroll position and the typed text last through steps.
const SCRIPT = `
  const editor = acquireVsCodeApi();
  addEventListener('message', ({ data }) => (document.querySelector('main').innerHTML = data));
  addEventListener('click', ({ target }) => target.value && target.matches('button') && editor.postMessage({ remove: target.value }));
  addEventListener('keydown', ({ key, target }) => key === 'Enter' && target.value && editor.postMessage({ add: target.value }));
  editor.postMessage({});`;

function asText(text: string): string {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

export class LaneView implements vscode.WebviewViewProvider {
  standIns: string[] = [];
  private expressions: string[] = [];
  private view?: vscode.WebviewView;
  private hasBeenShown = false;

  /** For a new session. */
  reset(): void {
    this.standIns = [];
    this.hasBeenShown = false;
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const nonce = randomUUID();
    const policy = `default-src 'none'; style-src 'nonce-${nonce}'; script-src 'nonce-${nonce}'`;
    this.view = view;
    view.onDidDispose(() => (this.view = undefined));
    view.webview.options = { enableScripts: true };
    view.webview.html =
      `<!DOCTYPE html><html><head><meta http-equiv="Content-Security-Policy" content="${policy}">` +
      `<style nonce="${nonce}">${STYLE}</style></head><body><main></main><script nonce="${nonce}">${SCRIPT}</script></body></html>`;
    view.webview.onDidReceiveMessage(({ add, remove }: { add?: string; remove?: string }) => {
      this.expressions = this.expressions.filter((it) => it !== (add ?? remove)).concat(add ?? []);
      return this.refresh();
    });
  }

  async refresh(): Promise<void> {
    const frame = vscode.debug.activeStackItem;
    if (!(frame instanceof vscode.DebugStackFrame) || frame.session.type !== 'lanescope') return;
    if (!this.hasBeenShown) {
      this.hasBeenShown = true;
      await vscode.commands.executeCommand('lanescope.lanes.focus', { preserveFocus: true });
    }
    try {
      const request = { frameId: frame.frameId, expressions: this.expressions };
      await this.view?.webview.postMessage(
        this.render((await frame.session.customRequest('laneTable', request)) as LaneTable),
      );
    } catch {
      // The shader is running again, and its next stop brings a new table.
    }
  }

  private render({ lanes, rows }: LaneTable): string {
    const firstExpression = rows.length - this.expressions.length;
    const heads = rows.map(({ name }, index) => {
      const remove =
        index >= firstExpression ? `<button value="${asText(name)}" title="Remove">×</button>` : '';
      return `<th>${asText(name)}${remove}</th>`;
    });
    const body = lanes.map(({ name, isSelected, absence }, lane) => {
      const cells = rows.map(({ values }) => `<td>${asText(values[lane] ?? '')}</td>`).join('');
      const kind = absence ? 'absent' : isSelected ? 'selected' : '';
      return `<tr class="${kind}"><th title="${asText(name)}">${lane}</th>${cells}<td class="note">${asText(absence ?? name)}</td></tr>`;
    });
    const adder =
      '<th class="note"><input placeholder="Add an expression" aria-label="Add an expression"></th>';
    const standIns =
      this.standIns.length > 0
        ? `<details open><summary>These inputs are stand-ins</summary><pre>${asText(this.standIns.join('\n'))}</pre></details>`
        : '';
    return `<table><thead><tr><th>lane</th>${heads.join('')}${adder}</tr></thead><tbody>${body.join('')}</tbody></table>${standIns}`;
  }
}
