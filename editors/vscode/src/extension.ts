// Wires the server and each feature to the editor.

import * as vscode from 'vscode';
import { registerCommands } from './commands';
import { watchTyping } from './completion';
import { registerDebugging } from './debugging';
import { goTo, isShader } from './documents';
import { registerFollowing } from './following';
import { Panes } from './panes';
import { registerPreview } from './preview/panel';
import { registerReading } from './reading';
import { forget, recognise, recogniseHeader, recogniseScript } from './recognise';
import { registerRunning } from './running';
import { Server } from './server';
import { registerSidebar } from './sidebar';
import { registerStatus } from './status';
import { registerTests } from './testing';

/** Opens the user's own copy of one of the walkthrough's shaders, which keeps their edits. */
async function openExample(context: vscode.ExtensionContext, name: string): Promise<void> {
  const copy = vscode.Uri.joinPath(vscode.Uri.file(context.globalStorageUri.fsPath), name);
  const original = vscode.Uri.joinPath(context.extensionUri, 'dist', name);
  await vscode.workspace.fs.stat(copy).then(undefined, () => vscode.workspace.fs.copy(original, copy));
  // The walkthrough stays in sight.
  const viewColumn = vscode.window.tabGroups.activeTabGroup.activeTab && vscode.ViewColumn.Beside;
  await vscode.window.showTextDocument(copy, { viewColumn, preview: false });
}

export function activate(context: vscode.ExtensionContext): void {
  const server = new Server(context.workspaceState);
  const panes = new Panes(server, context.workspaceState);
  const opened = (document: vscode.TextDocument) => {
    recognise(document);
    if (isShader(document)) void server.startOnce();
  };
  const lookAtOtherLanguage = () => {
    const document = vscode.window.activeTextEditor?.document;
    if (!document) return;
    void recogniseHeader(server, document);
    void recogniseScript(server, document);
  };

  context.subscriptions.push(
    server,
    ...registerFollowing(server, panes),
    ...registerReading(server, panes),
    ...registerCommands(server, panes),
    ...registerSidebar(server, panes),
    ...registerStatus(server, panes),
    ...registerDebugging(server),
    ...registerRunning(server),
    ...registerTests(),
    ...registerPreview(context.extensionUri, server, () => panes.current?.source),
    vscode.commands.registerCommand('lanescope.showLog', () => server.showLog()),
    vscode.commands.registerCommand('lanescope.restart', () => server.restart()),
    vscode.commands.registerCommand('lanescope.goTo', goTo),
    vscode.commands.registerCommand('lanescope.openExample', () => openExample(context, 'prefix_sum.comp')),
    vscode.commands.registerCommand('lanescope.openPictureExample', async () => {
      await openExample(context, 'orb.glsl');
      await vscode.commands.executeCommand('lanescope.showPicture');
    }),
    vscode.workspace.onDidOpenTextDocument(opened),
    vscode.workspace.onDidCloseTextDocument(forget),
    vscode.workspace.onDidChangeTextDocument(watchTyping),
    vscode.workspace.onDidSaveTextDocument((document) => {
      recognise(document);
      void recogniseScript(server, document);
      return server.saved(document);
    }),
    vscode.workspace.onDidChangeConfiguration((change) => server.followSettings(change)),
    vscode.window.onDidChangeActiveTextEditor(lookAtOtherLanguage),
    server.reconfigured.event(lookAtOtherLanguage),
  );
  vscode.workspace.textDocuments.forEach(opened);
  lookAtOtherLanguage();
  // A project builds on save even if only a header is open.
  void vscode.workspace
    .findFiles('lanescope.toml', null, 1)
    .then((found) => (found.length > 0 ? server.startOnce() : undefined));
}
