// The editor ignores keys while it waits for completions. If they have begun a new word by the time of the answer, it
// filters the old word's list by the new one, and shows nothing.

import * as vscode from 'vscode';
import type { CompletionMiddleware } from 'vscode-languageclient/node';

export const provideCompletionItem: CompletionMiddleware['provideCompletionItem'] = async (
  document,
  position,
  context,
  token,
  next,
) => {
  const found = await next(document, position, context, token);
  const editor = vscode.window.activeTextEditor;
  if (editor?.document === document && !token.isCancellationRequested) {
    const cursor = editor.selection.active;
    const word = document.getWordRangeAtPosition(cursor, /\b[A-Za-z_]\w*/);
    if (word?.start.isAfter(position) && word.end.isEqual(cursor)) {
      // No list opens while the old one is still drawn.
      await vscode.commands.executeCommand('hideSuggestWidget');
      await vscode.commands.executeCommand('editor.action.triggerSuggest', { auto: true });
    }
  }
  return found;
};
