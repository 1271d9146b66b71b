// Keeps the panes up with the active shader, its cursor, its edits and the one choice.

import { basename, dirname } from 'node:path';
import * as vscode from 'vscode';
import { isSame, isShader } from './documents';
import { link } from './link';
import { type Pane, type Panes, SCHEME } from './panes';
import type { Server } from './server';

/** A binary has no text of its own, so its tab gives way to a pane, which follows the file. */
function binaries(panes: Panes): vscode.Disposable[] {
  const watchers = new Map<Pane, vscode.Disposable>();
  const watch = (pane: Pane) => {
    const path = pane.source.fsPath;
    if (watchers.has(pane) || !/\.spv$/i.test(path)) return;
    const watcher = vscode.workspace.createFileSystemWatcher(new vscode.RelativePattern(dirname(path), '*'));
    const changed = ({ fsPath }: vscode.Uri) => basename(fsPath) === basename(path) && panes.update(pane);
    [watcher.onDidChange, watcher.onDidCreate, watcher.onDidDelete].forEach((event) => event(changed));
    watchers.set(pane, watcher);
  };
  return [
    panes.presented.event(watch),
    new vscode.Disposable(() => watchers.forEach((watcher) => void watcher.dispose())),
    vscode.window.registerCustomEditorProvider('lanescope.spirv', {
      openCustomDocument: (uri) => ({ uri, dispose: () => undefined }),
      resolveCustomEditor: ({ uri }: vscode.CustomDocument, panel: vscode.WebviewPanel) => {
        const pane = panes.ofBinary(uri);
        void panes.show(pane, pane.options, vscode.ViewColumn.Active).then((): void => void panel.dispose());
      },
    }),
  ];
}

export function registerFollowing(server: Server, panes: Panes): vscode.Disposable[] {
  const update = (isWanted: (pane: Pane) => boolean) =>
    Promise.all(panes.all.filter(isWanted).map((pane) => panes.update(pane)));
  const followActive = () => {
    const document = vscode.window.activeTextEditor?.document;
    if (document && isShader(document)) panes.follow(document.uri);
  };
  let cursorLine = -1;
  const followCursor = async ({
    textEditor: { document, selection },
    kind,
  }: vscode.TextEditorSelectionChangeEvent) => {
    if (!isShader(document) && (!panes.at(document.uri) || kind === undefined)) return;
    const hasMoved = selection.active.line !== cursorLine;
    cursorLine = selection.active.line;
    await update((pane) => {
      if (!isSame(pane.source, document.uri)) return false;
      const wasVisiting = pane.isVisiting;
      pane.isVisiting = false;
      return pane.followsCursor && (hasMoved || wasVisiting);
    });
    // Typing moves the cursor too, and must not scroll the pane.
    link(panes, hasMoved);
  };
  panes.restore();
  followActive();
  return [
    ...binaries(panes),
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, panes),
    server.viewChosen.event(async ({ textDocument, view, function: name, target }) => {
      const pane = panes.follow(vscode.Uri.parse(textDocument.uri));
      if (target) await server.choose({ machine: { target } });
      Object.assign(pane, { followsCursor: true, isVisiting: true });
      await panes.show(pane, { view, function: name });
    }),
    server.viewsChanged.event((source) => update((pane) => isSame(pane.source, source))),
    server.reconfigured.event(() => update(() => true)),
    // The editor may have been told not to watch the folder of outputs.
    server.built.event(({ shaders }) => {
      const outputs = shaders.flatMap((shader) => shader.outputs.map((uri) => vscode.Uri.parse(uri)));
      return update((pane) => outputs.some((output) => isSame(output, pane.source)));
    }),
    panes.presented.event(() => link(panes, false)),
    vscode.workspace.onDidChangeTextDocument(({ document }) => panes.at(document.uri) && link(panes, false)),
    // A header turns out to be a shader's only after it has become active.
    server.viewsChanged.event(followActive),
    vscode.window.onDidChangeActiveTextEditor(followActive),
    vscode.window.onDidChangeTextEditorSelection(followCursor),
    vscode.window.tabGroups.onDidChangeTabs(() => panes.remember()),
    // Go Back may bring up a document that a pane has left.
    vscode.window.onDidChangeVisibleTextEditors(async () => {
      await update((pane) =>
        pane.editors.some(({ document }) => pane.isBehind || !isSame(document.uri, pane.uri)),
      );
      link(panes, false);
    }),
  ];
}
