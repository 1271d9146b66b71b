// A shader may include a file that is open in another language, as a `.h` is in C. The server is not told of such
// files as they are edited, so this tells it when it matters.

import * as vscode from 'vscode';
import {
  DidCloseTextDocumentNotification,
  DidOpenTextDocumentNotification,
  DidSaveTextDocumentNotification,
  type LanguageClient,
} from 'vscode-languageclient/node';
import { LANGUAGES, TEXT_ONLY } from './protocol';

const HEADER_SUFFIX = /\.(h|hh|hpp|inc|inl)$/i;

function isUnserved(document: vscode.TextDocument): boolean {
  return document.uri.scheme === 'file' && !LANGUAGES.includes(document.languageId);
}

/** Makes a request while the server has the text of every open file. */
export async function withEveryText<T>(
  client: LanguageClient,
  request: () => vscode.ProviderResult<T>,
): Promise<T | null | undefined> {
  const lent = vscode.workspace.textDocuments.filter(isUnserved).map((document) => ({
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
    for (const { item } of lent) {
      await client.sendNotification(DidCloseTextDocumentNotification.type, {
        textDocument: { uri: item.uri },
      });
    }
  }
}

/** Has the shaders that include a saved header built. */
export async function tellOfSave(client: LanguageClient, document: vscode.TextDocument): Promise<void> {
  if (isUnserved(document) && HEADER_SUFFIX.test(document.uri.path)) {
    const textDocument = { uri: document.uri.toString() };
    await client.sendNotification(DidSaveTextDocumentNotification.type, { textDocument });
  }
}
