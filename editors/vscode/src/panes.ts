// Views as read-only documents. A pane keeps its URI as its text changes, and so its scroll position.

import { posix } from 'node:path';
import * as vscode from 'vscode';
import { LANGUAGES, type View, type ViewOptions } from './protocol';
import type { Server } from './server';

export const SCHEME = 'lanescope';

export type Side = '-' | '+';

export class Pane {
  view?: View;
  /** With no function named, it shows the one at the cursor, or else the whole shader. */
  followsCursor = true;
  /** Each answer but the one to the latest request is dropped. */
  requests = 0;
  /** Of a difference, it shows one side: the lines with this sign, and those with none. */
  side?: Side;

  constructor(
    readonly uri: vscode.Uri,
    readonly source: vscode.Uri,
    public options: ViewOptions,
  ) {}

  get editors(): vscode.TextEditor[] {
    return editorsOf(this.uri);
  }
}

export function editorsOf(uri: vscode.Uri): vscode.TextEditor[] {
  return vscode.window.visibleTextEditors.filter(
    (editor) => editor.document.uri.toString() === uri.toString(),
  );
}

export class Panes implements vscode.TextDocumentContentProvider {
  private readonly panes = new Map<string, Pane>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;

  constructor(private readonly server: Server) {}

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    // The editor restores its tabs after a restart.
    const pane = this.at(uri) ?? this.named(vscode.Uri.parse(uri.query), uri.fragment);
    if (!pane.view) {
      await this.update(pane);
    }
    return pane.view?.text ?? '';
  }

  at(uri: vscode.Uri): Pane | undefined {
    return this.panes.get(uri.toString());
  }

  get visible(): Pane[] {
    return [...this.panes.values()].filter((pane) => pane.editors.length > 0);
  }

  /** A source's pane of this name, which is made if need be. */
  named(source: vscode.Uri, name = 'view'): Pane {
    const path = `/${posix.basename(source.path)} (${name})`;
    const uri = vscode.Uri.from({ scheme: SCHEME, path, query: source.toString(), fragment: name });
    const pane =
      this.at(uri) ?? new Pane(uri, source, { view: source.path.endsWith('.spv') ? 'code' : 'ir' });
    this.panes.set(uri.toString(), pane);
    return pane;
  }

  /** Changes some options, and shows the pane beside its source unless it is in sight. */
  async show(pane: Pane, options: Partial<ViewOptions>, column = vscode.ViewColumn.Beside): Promise<void> {
    Object.assign(pane.options, options);
    await this.update(pane);
    if (pane.editors.length === 0) {
      const preserveFocus = column === vscode.ViewColumn.Beside;
      await vscode.window.showTextDocument(pane.uri, { viewColumn: column, preserveFocus, preview: false });
    }
  }

  /** Opens two variations on a pane in the diff editor. They go on following edits. */
  async compare(pane: Pane, sides: [string, Partial<ViewOptions>, Side?][]): Promise<void> {
    const uris = [];
    for (const [name, options, sign] of sides) {
      const side = this.named(pane.source, name);
      side.followsCursor = pane.followsCursor;
      side.options = { ...pane.options, ...options };
      side.side = sign;
      await this.update(side, pane.view);
      await vscode.workspace.openTextDocument(side.uri);
      await this.colour(side);
      uris.push(side.uri);
    }
    const title = `${posix.basename(pane.source.path)}: ${sides.map(([name]) => name).join(' ↔ ')}`;
    const viewColumn = pane.editors[0]?.viewColumn ?? vscode.ViewColumn.Beside;
    await vscode.commands.executeCommand('vscode.diff', ...uris, title, { viewColumn });
  }

  async update(pane: Pane, last = pane.view): Promise<void> {
    const request = ++pane.requests;
    const cursor = pane.followsCursor ? editorsOf(pane.source)[0]?.selection.active : undefined;
    const fallbackFunction = last?.function ?? undefined;
    const where = cursor
      ? { position: { line: cursor.line, character: cursor.character }, fallbackFunction }
      : pane.followsCursor && { function: fallbackFunction };
    const after = pane.options.view === 'ir' ? pane.options.after : undefined;
    const view = await this.server.view(pane.source, { ...pane.options, ...where, after }).catch(explain);
    if (request === pane.requests) {
      pane.view = pane.side && view.language === 'diff' ? oneSide(view, pane.side) : view;
      this.changed.fire(pane.uri);
      await this.colour(pane);
    }
  }

  private async colour(pane: Pane): Promise<void> {
    const given = pane.view?.language ?? 'text';
    const language = given === 'text' ? 'plaintext' : LANGUAGES.includes(given) ? given : 'lanescope-code';
    const document = vscode.workspace.textDocuments.find(({ uri }) => uri.toString() === pane.uri.toString());
    if (document && document.languageId !== language) {
      await vscode.languages.setTextDocumentLanguage(document, language);
    }
  }
}

/** The server's difference keeps the names of values, which two views of their own would number anew. */
function oneSide(view: View, side: Side): View {
  const rows = view.text.split('\n').map((text, line) => ({ text, line }));
  const kept = rows.filter(
    ({ text }) => !/^(---|\+\+\+) /.test(text) && [side, ' ', '@', '#'].includes(text[0] ?? ''),
  );
  const numbers = new Map(kept.map(({ line }, number) => [line, number]));
  return {
    ...view,
    language: 'lir',
    text: kept
      .map(({ text }) => text.replace(/^@.*/, ' // ...').replace(/^#/, ' //').slice(1) + '\n')
      .join(''),
    lines: view.lines.flatMap((tie) =>
      numbers.has(tie.line) ? [{ ...tie, line: numbers.get(tie.line) ?? 0 }] : [],
    ),
  };
}

function explain(error: unknown): View {
  const text = error instanceof Error ? error.message : String(error);
  return { text, language: 'text', stale: true, lines: [], function: null };
}
