// The editor ignores keys while it waits for completions. If they have begun a new word by the time of the answer, it
// filters the old word's list by the new one, and shows nothing. So this has it ask again.

import * as vscode from 'vscode';
import type { CompletionMiddleware } from 'vscode-languageclient/node';

/** A request within this many milliseconds is taken to be the one that was asked for here. */
const ECHO = 1000;
let askedAgainAt = 0;

function wordEndingAt(document: vscode.TextDocument, position: vscode.Position): vscode.Range | undefined {
  const word = document.getWordRangeAtPosition(position, /\b[A-Za-z_]\w*/);
  return word?.end.isEqual(position) ? word : undefined;
}

/** With no item at all, the editor would list the document's words. This one matches nothing. */
function nothing(position: vscode.Position): vscode.CompletionItem[] {
  return [
    { label: ' ', filterText: '\0', range: new vscode.Range(position.with({ character: 0 }), position) },
  ];
}

export const provideCompletionItem: CompletionMiddleware['provideCompletionItem'] = async (
  document,
  position,
  context,
  token,
  next,
) => {
  const isEcho = Date.now() - askedAgainAt < ECHO && !context.triggerCharacter;
  askedAgainAt = 0;
  // Typing has gone on past the word meanwhile.
  if (isEcho && !wordEndingAt(document, position)) return nothing(position);
  const found = await next(document, position, context, token);
  const editor = vscode.window.activeTextEditor;
  const word = editor?.document === document ? wordEndingAt(document, editor.selection.active) : undefined;
  if (word?.start.isAfter(position) && word.start.line === position.line && !token.isCancellationRequested) {
    // No list opens while the old one is still drawn.
    await vscode.commands.executeCommand('hideSuggestWidget');
    askedAgainAt = Date.now();
    await vscode.commands.executeCommand('editor.action.triggerSuggest', { auto: true });
  }
  return found;
};
