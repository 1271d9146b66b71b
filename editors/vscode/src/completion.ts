// The editor ignores keys while it waits for completions. If they have begun a new word by the time of the answer, it
// filters the old word's list by the new one, and shows nothing. It waits for other providers too, so only a pause in
// typing tells that a word was passed over. Then this has it ask again.

import * as vscode from 'vscode';
import type { CompletionMiddleware } from 'vscode-languageclient/node';

/** A request within this many milliseconds is taken to be the one that was asked for here. */
const ECHO = 1000;
/** The editor has had its chance to ask once no key has come for this long. */
const PAUSE = 300;
/** An older request is no longer being waited for. */
const PATIENCE = 5000;

let askedAgainAt = 0;
let last: { document: vscode.TextDocument; position: vscode.Position; time: number } | undefined;
let timer: NodeJS.Timeout | undefined;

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

export const provideCompletionItem: CompletionMiddleware['provideCompletionItem'] = (
  document,
  position,
  context,
  token,
  next,
) => {
  const isEcho = Date.now() - askedAgainAt < ECHO && !context.triggerCharacter;
  askedAgainAt = 0;
  last = { document, position, time: Date.now() };
  // Typing may have gone on past the word meanwhile.
  return isEcho && !wordEndingAt(document, position)
    ? nothing(position)
    : next(document, position, context, token);
};

/** Whether the user has lists open by themselves at a place: in code, and not in a comment or a string. */
function opensByItself(document: vscode.TextDocument, { line, character }: vscode.Position): boolean {
  const setting = vscode.workspace.getConfiguration('editor', document).get<unknown>('quickSuggestions');
  const inCode = typeof setting === 'object' && setting && 'other' in setting ? setting.other : setting;
  return (
    !['false', 'off', 'inline'].includes(String(inCode)) &&
    !/\/[/*]|"/.test(document.lineAt(line).text.slice(0, character))
  );
}

async function askAgainIfPassedOver(): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!last || editor?.document !== last.document || Date.now() - last.time > PATIENCE) return;
  const start = wordEndingAt(editor.document, editor.selection.active)?.start;
  if (
    start?.line === last.position.line &&
    start.isAfter(last.position) &&
    opensByItself(editor.document, start)
  ) {
    // No list opens while the old one is still drawn.
    await vscode.commands.executeCommand('hideSuggestWidget');
    askedAgainAt = Date.now();
    await vscode.commands.executeCommand('editor.action.triggerSuggest', { auto: true });
  }
}

export function watchTyping({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
  if (document !== last?.document || contentChanges.length === 0) return;
  clearTimeout(timer);
  if (/^\w$/.test(contentChanges[0]?.text ?? ''))
    timer = setTimeout(() => void askAgainIfPassedOver(), PAUSE);
}
