// A shader may include a file that is open in another language, as a `.h` is in C. The server is not told of such
// files as they are edited, unless it serves them beside C's own extension, so this tells it when it matters.

import { sep } from 'node:path';
import * as vscode from 'vscode';
import {
  DidCloseTextDocumentNotification,
  DidOpenTextDocumentNotification,
  DidSaveTextDocumentNotification,
  type DynamicFeature,
  type LanguageClient,
  TextDocumentSyncKind,
} from 'vscode-languageclient/node';
import { isSame, sharedFiles } from './documents';
import { TEXT_ONLY } from './protocol';

export const HEADER_SUFFIX = /\.(h|hh|hpp|inc|inl)$/i;

/** What adds to another extension's help, and does not compete with it as formatting and colours would. */
const BESIDE_OTHERS = {
  didOpen: {},
  didChange: { syncKind: TextDocumentSyncKind.Incremental },
  didSave: {},
  didClose: {},
  hover: {},
  definition: {},
  references: {},
  completion: { triggerCharacters: ['.'] },
  signatureHelp: { triggerCharacters: ['(', ','] },
};

function isUnserved(client: LanguageClient, document: vscode.TextDocument): boolean {
  const opening = client.getFeature(DidOpenTextDocumentNotification.method);
  return document.uri.scheme === 'file' && !opening.getProvider(document);
}

/** Has the server help in one header or script, which keeps its language. */
export function serveBeside(client: LanguageClient, header: vscode.Uri): void {
  const document = vscode.workspace.textDocuments.find(({ uri }) => isSame(uri, header));
  if (!document || !isUnserved(client, document)) return;
  sharedFiles.add(header.toString());
  const pattern = header.fsPath.replaceAll(sep, '/').replace(/[*?{[]/g, '[$&]');
  const feature = client.getFeature.bind(client) as (method: string) => DynamicFeature<object>;
  for (const [name, options] of Object.entries(BESIDE_OTHERS)) {
    const registerOptions = { ...options, documentSelector: [{ scheme: 'file', pattern }] };
    feature(`textDocument/${name}`).register({ id: header.toString(), registerOptions });
  }
}

/** Makes a request while the server has the text of every open file. */
export async function withEveryText<T>(
  client: LanguageClient,
  request: () => vscode.ProviderResult<T>,
): Promise<T | null | undefined> {
  const lent = vscode.workspace.textDocuments
    .filter((it) => isUnserved(client, it))
    .map((document) => ({
      document,
      item: { uri: document.uri.toString(), languageId: TEXT_ONLY, version: document.version },
    }));
  try {
    for (const { document, item } of lent) {
      const textDocument = { ...item, text: document.getText() };
      await client.sendNotification(DidOpenTextDocumentNotification.type, { textDocument });
    }
    const result = await request();
    if (lent.some(({ document, item }) => document.version !== item.version)) {
      throw new Error('A file has changed meanwhile. Try again.');
    }
    return result;
  } finally {
    // One may have been recognised meanwhile.
    for (const { item } of lent.filter(({ document }) => isUnserved(client, document))) {
      await client.sendNotification(DidCloseTextDocumentNotification.type, {
        textDocument: { uri: item.uri },
      });
    }
  }
}

/** Has the shaders that include a saved header built. */
export async function tellOfSave(client: LanguageClient, document: vscode.TextDocument): Promise<void> {
  if (isUnserved(client, document) && HEADER_SUFFIX.test(document.uri.path)) {
    const textDocument = { uri: document.uri.toString() };
    await client.sendNotification(DidSaveTextDocumentNotification.type, { textDocument });
  }
}
