// Wires the server, the panes and the status item to the editor's events.

import * as vscode from 'vscode';
import { activePane, registerCommands } from './commands';
import { registerDebugging } from './debugging';
import { link, sourceOf } from './link';
import { type Pane, Panes, SCHEME } from './panes';
import { registerPreview } from './preview/panel';
import { LANGUAGES } from './protocol';
import { forget, recognise } from './recognise';
import { registerRunning } from './running';
import { Server } from './server';
import { Status } from './status';
import { registerTests } from './testing';

export function activate(context: vscode.ExtensionContext): void {
  const server = new Server();
  const panes = new Panes(server);
  const status = new Status(server);
  const showStatus = () => status.show(activePane(panes)?.source);
  const panesOf = (source: vscode.Uri) =>
    panes.visible.filter((pane) => pane.source.toString() === source.toString());
  const update = async (some: Pane[], reveals: boolean) => {
    await Promise.all(some.map((pane) => panes.update(pane)));
    link(panes, reveals);
  };
  const opened = (document: vscode.TextDocument) => {
    recognise(document);
    if (LANGUAGES.includes(document.languageId)) {
      void server.startOnce().then(showStatus);
    }
  };
  let cursorLine = -1;

  context.subscriptions.push(
    server,
    status,
    ...registerCommands(server, panes),
    ...registerDebugging(server),
    ...registerRunning(server),
    ...registerTests(),
    vscode.commands.registerCommand('lanescope.showLog', () => server.showLog()),
    vscode.commands.registerCommand('lanescope.restart', () => server.restart()),
    ...registerPreview(context.extensionUri, server, () => activePane(panes)?.source),
    vscode.workspace.onDidOpenTextDocument(opened),
    vscode.workspace.onDidCloseTextDocument(forget),
    vscode.workspace.onDidSaveTextDocument((document) => {
      recognise(document);
      return server.saved(document);
    }),
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, panes),
    vscode.languages.registerDefinitionProvider(
      { scheme: SCHEME },
      {
        provideDefinition: (document, position) => sourceOf(panes.at(document.uri), position.line),
      },
    ),
    // A binary has no text of its own, so its tab gives way to a pane.
    vscode.window.registerCustomEditorProvider('lanescope.spirv', {
      openCustomDocument: (uri) => ({ uri, dispose: () => undefined }),
      resolveCustomEditor: ({ uri }: vscode.CustomDocument, panel: vscode.WebviewPanel) => {
        void panes
          .show(panes.named(uri), {}, vscode.ViewColumn.Active)
          .then((): void => void panel.dispose());
      },
    }),
    server.viewChosen.event(({ textDocument, view, function: name, target }) => {
      const pane = panes.named(vscode.Uri.parse(textDocument.uri));
      pane.followsCursor = false;
      void panes.show(pane, { view, function: name, target });
    }),
    server.viewsChanged.event((source) => Promise.all([update(panesOf(source), false), showStatus()])),
    server.built.event((built) => {
      status.lastBuild = built;
      void showStatus();
    }),
    vscode.window.onDidChangeActiveTextEditor(showStatus),
    vscode.window.onDidChangeVisibleTextEditors(() => update(panes.visible, false)),
    vscode.window.onDidChangeTextEditorSelection(({ textEditor: { document, selection }, kind }) => {
      // Typing moves the cursor too, and must not scroll the pane.
      const hasMoved = kind !== undefined && selection.active.line !== cursorLine;
      cursorLine = selection.active.line;
      void update(
        panesOf(document.uri).filter((pane) => hasMoved && pane.followsCursor),
        hasMoved,
      );
    }),
    vscode.workspace.onDidChangeTextDocument(
      ({ document }) => document.uri.scheme === SCHEME && link(panes, false),
    ),
    vscode.workspace.onDidChangeConfiguration(
      (change) =>
        ['lanescope.path', 'lanescope.programs', 'lanescope.mesa'].some((name) =>
          change.affectsConfiguration(name),
        ) && server.restart(),
    ),
  );
  vscode.workspace.textDocuments.forEach(opened);
  // A project builds on save even if only a header is open.
  void vscode.workspace
    .findFiles('lanescope.toml', null, 1)
    .then((found) => (found.length > 0 ? server.startOnce() : undefined));
}
