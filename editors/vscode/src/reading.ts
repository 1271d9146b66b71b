// Help with reading a pane: its colours, what its opcodes mean, and the way back to the source.

import * as vscode from 'vscode';
import type { MarkupContent } from 'vscode-languageclient/node';
import { editorsOf, isSame, startOf, tabsOf } from './documents';
import { type Panes, SCHEME } from './panes';
import { explainRequest } from './protocol';
import type { Server } from './server';

const colour = (name: string) => new vscode.ThemeColor(name);
const decoration = (options: vscode.DecorationRenderOptions) =>
  vscode.window.createTextEditorDecorationType(options);

const divergent = decoration({ color: colour('lanescope.divergent') });
const added = decoration({ isWholeLine: true, backgroundColor: colour('diffEditor.insertedLineBackground') });
const removed = decoration({
  isWholeLine: true,
  backgroundColor: colour('diffEditor.removedLineBackground'),
});
const dimmed = decoration({ opacity: '0.5' });

const STALE = 'Stale: this is the last view from before the error';
const DIVERGENT = 'Divergent: the lanes of a subgroup may have different values here.';

function paint(panes: Panes): void {
  for (const editor of vscode.window.visibleTextEditors) {
    const view = panes.at(editor.document.uri)?.view;
    if (!view) continue;
    const rows = view.language === 'diff' ? view.text.split('\n') : [];
    const signed = (sign: RegExp) =>
      rows.flatMap((text, line) => (sign.test(text) ? [new vscode.Range(line, 0, line, 0)] : []));
    editor.setDecorations(added, signed(/^\+(?!\+\+ )/));
    editor.setDecorations(removed, signed(/^-(?!-- )/));
    editor.setDecorations(
      divergent,
      view.divergent.map(([line, start, end]) => new vscode.Range(line, start, line, end)),
    );
    const isOld = view.stale && view.language !== 'text';
    editor.setDecorations(dimmed, isOld ? [new vscode.Range(0, 0, editor.document.lineCount, 0)] : []);
  }
}

function hovers(server: Server, panes: Panes): vscode.HoverProvider {
  return {
    async provideHover(document, { line, character }) {
      const pane = panes.at(document.uri);
      if (!pane?.view) return undefined;
      const { language, target, divergent } = pane.view;
      const value = divergent.find(
        ([at, start, end]) => at === line && start <= character && character < end,
      );
      if (value) return new vscode.Hover(DIVERGENT, new vscode.Range(line, value[1], line, value[2]));
      const { text } = document.lineAt(line);
      const found = await server.ask(explainRequest, pane.source, { language, target, text, character });
      if (!found?.range) return undefined;
      const range = new vscode.Range(line, found.range.start.character, line, found.range.end.character);
      return new vscode.Hover(new vscode.MarkdownString((found.contents as MarkupContent).value), range);
    },
  };
}

/** The editor opens a definition in the group that it was asked from, over the pane. This moves it to the source's. */
function definitions(panes: Panes): vscode.Disposable[] {
  let offered: { place: vscode.Location; from: vscode.ViewColumn; to: vscode.ViewColumn } | undefined;
  const provideDefinition = ({ uri }: vscode.TextDocument, { line }: vscode.Position) => {
    const pane = panes.at(uri);
    const tie = pane?.view?.lines.find((it) => it.line === line);
    if (!pane || !tie) return undefined;
    const [place, from] = [startOf(tie.location), vscode.window.tabGroups.activeTabGroup.viewColumn];
    const open = [...editorsOf(place.uri), ...editorsOf(pane.source)];
    const to = open.find(({ viewColumn }) => viewColumn !== from)?.viewColumn;
    offered = to && { place, from, to };
    return place;
  };
  const move = async (editor: vscode.TextEditor | undefined) => {
    if (!editor || !offered) return;
    const { place, from, to } = offered;
    offered = undefined;
    if (editor.viewColumn !== from || !isSame(editor.document.uri, place.uri)) return;
    await vscode.window.showTextDocument(place.uri, { viewColumn: to, selection: place.range });
    const twins = tabsOf((uri) => isSame(uri, place.uri)).filter(({ group }) => group.viewColumn === from);
    await vscode.window.tabGroups.close(twins, true);
  };
  return [
    vscode.languages.registerDefinitionProvider({ scheme: SCHEME }, { provideDefinition }),
    vscode.window.onDidChangeActiveTextEditor(move),
  ];
}

export function registerReading(server: Server, panes: Panes): vscode.Disposable[] {
  const badges = new vscode.EventEmitter<vscode.Uri | undefined>();
  return [
    ...definitions(panes),
    vscode.languages.registerHoverProvider({ scheme: SCHEME }, hovers(server, panes)),
    vscode.window.registerFileDecorationProvider({
      onDidChangeFileDecorations: badges.event,
      provideFileDecoration: (uri) =>
        panes.at(uri)?.view?.stale
          ? new vscode.FileDecoration('⚠', STALE, colour('list.warningForeground'))
          : undefined,
    }),
    panes.presented.event(({ uri }) => {
      badges.fire(uri);
      paint(panes);
    }),
    vscode.window.onDidChangeVisibleTextEditors(() => paint(panes)),
    vscode.workspace.onDidChangeTextDocument(
      ({ document }) => document.uri.scheme === SCHEME && paint(panes),
    ),
  ];
}
