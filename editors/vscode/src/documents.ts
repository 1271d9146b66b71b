// Small questions about documents and their editors.

import { posix } from 'node:path';
import * as vscode from 'vscode';
import type { Location } from 'vscode-languageclient/node';
import { LANGUAGES } from './protocol';

/** Those of the user's own texts. An old revision or a view has another. */
export const SOURCE_SCHEMES = ['file', 'untitled'];

/** The URIs of the headers and scripts that keep their own language, and hold shaders' code too. */
export const sharedFiles = new Set<string>();

export function isShader({ uri, languageId }: vscode.TextDocument): boolean {
  return (
    sharedFiles.has(uri.toString()) || (SOURCE_SCHEMES.includes(uri.scheme) && LANGUAGES.includes(languageId))
  );
}

export function isSame(one: vscode.Uri | undefined, other: vscode.Uri | undefined): boolean {
  return one?.toString() === other?.toString();
}

export function nameOf(uri: vscode.Uri): string {
  return posix.basename(uri.path);
}

export function editorsOf(uri: vscode.Uri): vscode.TextEditor[] {
  return vscode.window.visibleTextEditors.filter(({ document }) => isSame(document.uri, uri));
}

export function tabsOf(isWanted: (uri: vscode.Uri) => boolean): vscode.Tab[] {
  const all = vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs);
  return all.filter(({ input }) => input instanceof vscode.TabInputText && isWanted(input.uri));
}

export function startOf({ uri, range: { start } }: Location): vscode.Location {
  return new vscode.Location(vscode.Uri.parse(uri), new vscode.Position(start.line, start.character));
}

/** Goes to a place in the group that has its file open, if one does. */
export async function goTo({ uri, range }: vscode.Location): Promise<void> {
  const viewColumn = tabsOf((other) => isSame(other, uri))[0]?.group.viewColumn ?? vscode.ViewColumn.One;
  await vscode.window.showTextDocument(uri, { viewColumn, selection: range });
}
