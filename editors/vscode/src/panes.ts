// Views as read-only documents.
//
// A tab is named after its URI, so a pane moves to a new document when its title changes. The URI's query says whose
// document it is. While only the text changes, the document stays, and so does its scroll position.

import * as vscode from 'vscode';
import { editorsOf, isSame, nameOf, tabsOf } from './documents';
import { LANGUAGES, type View, type ViewOptions, type ViewParams, viewRequest } from './protocol';
import type { Server } from './server';

export const SCHEME = 'lanescope';

/** The id of the pane that follows the active shader. */
const MAIN = 'main';
const KEY = 'panes';

interface Remembered {
  id: string;
  source: string;
  options: ViewOptions;
  followsCursor: boolean;
  column: vscode.ViewColumn;
}

export class Pane {
  view?: View;
  uri?: vscode.Uri;
  /** If not, it shows the function in its options, or with none the whole shader. */
  followsCursor = true;
  /** A code lens has asked for the function in its options, which stays until the cursor moves. */
  isVisiting = false;
  /** It is one side of a diff editor, so it cannot move to another document. */
  isSide = false;
  /** Its document is new, and is yet to be scrolled to the code. */
  isUnscrolled = false;
  /** Something has changed while it was out of sight. */
  isBehind = false;
  /** Where to bring it into sight with the next answer. */
  opensIn?: vscode.ViewColumn;
  /** Each answer but the one to the latest request is dropped. */
  requests = 0;

  constructor(
    readonly id: string,
    public source: vscode.Uri,
    public options: ViewOptions,
  ) {}

  readonly owns = ({ scheme, query }: vscode.Uri): boolean => scheme === SCHEME && query === this.id;

  get editors(): vscode.TextEditor[] {
    return vscode.window.visibleTextEditors.filter(({ document }) => this.owns(document.uri));
  }

  get column(): vscode.ViewColumn | undefined {
    return tabsOf(this.owns)[0]?.group.viewColumn;
  }

  get params(): ViewParams {
    if (!this.followsCursor || this.isVisiting) return this.options;
    const [cursor, last] = [editorsOf(this.source)[0]?.selection.active, this.view?.function ?? undefined];
    if (!cursor) return { ...this.options, function: last };
    const position = { line: cursor.line, character: cursor.character };
    return { ...this.options, function: undefined, position, fallbackFunction: last, wholeAtEntry: true };
  }
}

export class Panes implements vscode.TextDocumentContentProvider {
  private readonly panes = new Map<string, Pane>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  readonly presented = new vscode.EventEmitter<Pane>();
  /** Tabs are opened and closed for one answer at a time. */
  private presenting: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly server: Server,
    private readonly memory: vscode.Memento,
  ) {}

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.at(uri)?.view?.text ?? '';
  }

  at(uri: vscode.Uri | undefined): Pane | undefined {
    return uri?.scheme === SCHEME ? this.panes.get(uri.query) : undefined;
  }

  get all(): Pane[] {
    return [...this.panes.values()];
  }

  /** The pane of the binary that is in front, or else the one that follows the active shader. It may be closed. */
  get current(): Pane | undefined {
    const active = this.at(vscode.window.activeTextEditor?.document.uri);
    return active && !active.isSide ? active : this.panes.get(MAIN);
  }

  private named(id: string, source: vscode.Uri, options: ViewOptions): Pane {
    const pane = this.panes.get(id) ?? new Pane(id, source, options);
    this.panes.set(id, pane);
    return pane;
  }

  /** Turns the main pane to a shader, with the same view. */
  follow(source: vscode.Uri): Pane {
    const pane = this.named(MAIN, source, { view: 'ir' });
    if (!isSame(pane.source, source)) {
      Object.assign(pane, { source, followsCursor: true, isVisiting: false });
      pane.view &&= { ...pane.view, function: null, lines: [] };
      void this.update(pane);
    }
    return pane;
  }

  ofBinary(source: vscode.Uri): Pane {
    return this.named(source.toString(), source, { view: 'code', target: 'spirv' });
  }

  /** Replaces the options, and brings the pane into sight. */
  show(pane: Pane, options: ViewOptions, column = vscode.ViewColumn.Beside): Thenable<void> {
    pane.options = options;
    // A shader that was opened over the pane must not be hidden in turn.
    const isCovered = editorsOf(pane.source)[0]?.viewColumn === pane.column;
    pane.opensIn = isCovered ? column : (pane.column ?? column);
    // A driver may take seconds.
    const progress = { location: vscode.ProgressLocation.Window, title: `Compiling ${nameOf(pane.source)}` };
    return vscode.window.withProgress(progress, () => this.update(pane));
  }

  /** Opens a pane's view under each of two profiles in the diff editor. They go on following edits. */
  async compare(pane: Pane, profiles: string[]): Promise<void> {
    const sides = profiles.map((profile) => {
      const side = this.named(`${profile} ${pane.source.toString()}`, pane.source, pane.options);
      const options = { ...pane.options, diff: undefined, profile };
      const { followsCursor, view } = pane;
      side.uri ??= uriOf(side, profile);
      return Object.assign(side, {
        options,
        followsCursor,
        view,
        isSide: true,
        opensIn: vscode.ViewColumn.Beside,
      });
    });
    await Promise.all(sides.map((side) => this.update(side)));
    const title = `${nameOf(pane.source)}: ${profiles.join(' ↔ ')}`;
    const viewColumn = pane.column ?? vscode.ViewColumn.Beside;
    await vscode.commands.executeCommand('vscode.diff', ...sides.map(({ uri }) => uri), title, {
      viewColumn,
    });
  }

  async update(pane: Pane): Promise<void> {
    const request = ++pane.requests;
    pane.isBehind = pane.editors.length === 0 && pane.opensIn === undefined;
    if (pane.isBehind) return;
    const params = { ...pane.params, annotate: true };
    const view = await this.server
      .ask(viewRequest, pane.source, params)
      .catch((error: Error) => failure(pane, error));
    const present = () => (request === pane.requests ? this.present(pane, view) : undefined);
    await (this.presenting = this.presenting.then(present, present));
  }

  private async present(pane: Pane, view: View): Promise<void> {
    const { opensIn, editors } = pane;
    const viewColumn = opensIn ?? editors[0]?.viewColumn;
    pane.isBehind = editors.length === 0 && opensIn === undefined;
    if (pane.isBehind) return;
    const uri = pane.isSide && pane.uri ? pane.uri : uriOf(pane, view.title);
    pane.isUnscrolled ||= !isSame(uri, pane.uri) || editors.length === 0 || pane.view?.lines.length === 0;
    Object.assign(pane, { view, uri, opensIn: undefined });
    this.changed.fire(uri);
    const document = await vscode.workspace.openTextDocument(uri);
    if (document.languageId !== languageOf(view)) {
      await vscode.languages.setTextDocumentLanguage(document, languageOf(view));
    }
    if (!pane.isSide && editorsOf(uri).length === 0) {
      const active = vscode.window.activeTextEditor?.document.uri;
      const takesFocus = viewColumn === vscode.ViewColumn.Active || (active && pane.owns(active));
      const shown = await vscode.window.showTextDocument(uri, {
        viewColumn,
        preserveFocus: !takesFocus,
        preview: false,
      });
      const own = tabsOf((other) => isSame(other, uri)).find(
        ({ group }) => group.viewColumn === shown.viewColumn,
      );
      const earlier = own ? tabsOf(pane.owns).filter((tab) => tab !== own) : [];
      await vscode.window.tabGroups.close(earlier, true);
    }
    this.remember();
    this.presented.fire(pane);
  }

  /** The editor brings back no tab of ours after a reload. */
  remember(): void {
    const open = this.all.flatMap(({ id, source, options, followsCursor, column }): Remembered[] =>
      column === undefined ? [] : [{ id, source: source.toString(), options, followsCursor, column }],
    );
    void this.memory.update(KEY, open);
  }

  restore(): void {
    for (const { id, source, options, followsCursor, column } of this.memory.get<Remembered[]>(KEY, [])) {
      const pane = this.named(id, vscode.Uri.parse(source), options);
      pane.followsCursor = followsCursor;
      void this.show(pane, options, column);
    }
  }
}

function uriOf({ id, source }: Pane, title: string): vscode.Uri {
  return vscode.Uri.from({
    scheme: SCHEME,
    path: `/${nameOf(source)}/${title.replaceAll('/', '∕')}`,
    query: id,
  });
}

function languageOf({ language }: View): string {
  const own = { text: 'plaintext', diff: 'lir', cpp: 'cpp' }[language];
  return own ?? (LANGUAGES.includes(language) ? language : 'lanescope-code');
}

function failure({ options, source }: Pane, { message: text }: Error): View {
  const title = `No ${options.view} view of ${nameOf(source)}`;
  return {
    text,
    title,
    language: 'text',
    target: '',
    stale: true,
    start: 0,
    lines: [],
    divergent: [],
    function: null,
  };
}
