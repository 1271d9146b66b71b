// Highlights the lines that match the one at the cursor, from a source to its panes and back.

import * as vscode from 'vscode';
import type { Pane, Panes } from './panes';

const overviewRulerColor = new vscode.ThemeColor('editorOverviewRuler.wordHighlightStrongForeground');

const shaded = vscode.window.createTextEditorDecorationType({
  isWholeLine: true,
  backgroundColor: new vscode.ThemeColor('lanescope.linkBackground'),
  overviewRulerColor,
});

/** In a difference, the background says what changed. */
const barred = vscode.window.createTextEditorDecorationType({
  isWholeLine: true,
  borderColor: new vscode.ThemeColor('focusBorder'),
  borderStyle: 'solid',
  borderWidth: '0 0 0 3px',
  overviewRulerColor,
});

/** A new document opens at its function, unless the cursor's line is more than this far below. */
const NEAR_LINES = 24;

interface Tie {
  uri: string;
  sourceLine: number;
  paneLine: number;
}

function ties(pane: Pane): Tie[] {
  // A stale view's places are those of an older text.
  return (pane.view && !pane.view.stale ? pane.view.lines : []).map(({ line, location }) => ({
    uri: vscode.Uri.parse(location.uri).toString(),
    sourceLine: location.range.start.line,
    paneLine: line,
  }));
}

function reveal(editor: vscode.TextEditor, line: number, how: vscode.TextEditorRevealType): void {
  editor.revealRange(new vscode.Range(line, 0, line, 0), how);
}

/** The other side scrolls to its first match only if `reveals`, and none is in sight. */
export function link(panes: Panes, reveals: boolean): void {
  const { AtTop, InCenter } = vscode.TextEditorRevealType;
  const active = vscode.window.activeTextEditor;
  const [uri, line] = [active?.document.uri.toString(), active?.selection.active.line];
  const fromPane = panes.at(active?.document.uri);
  const source = fromPane ? ties(fromPane).find((tie) => tie.paneLine === line) : { uri, sourceLine: line };
  const isTied = (tie: Tie): boolean => tie.uri === source?.uri && tie.sourceLine === source.sourceLine;
  for (const editor of vscode.window.visibleTextEditors) {
    const pane = panes.at(editor.document.uri);
    const isSource = fromPane && editor.document.uri.toString() === source?.uri;
    const ofSource = isSource ? [source.sourceLine ?? 0] : [];
    const lines = pane ? ties(pane).flatMap((tie) => (isTied(tie) ? [tie.paneLine] : [])) : ofSource;
    const ranges = lines.map((line) => new vscode.Range(line, 0, line, 0));
    const isDifference = pane?.isSide || pane?.view?.language === 'diff';
    editor.setDecorations(shaded, isDifference ? [] : ranges);
    editor.setDecorations(barred, isDifference ? ranges : []);

    const [first] = lines;
    const isInSight = ranges.some((range) => editor.visibleRanges.some((visible) => visible.contains(range)));
    if (pane?.isUnscrolled && pane.view?.text === editor.document.getText()) {
      // A driver's machine code comes first, and only the listing after it has source lines.
      const { start, language } = pane.view;
      const inCode = lines.find((line) => line >= start && language !== 'asm') ?? start;
      pane.isUnscrolled = false;
      if (inCode > start + NEAR_LINES) reveal(editor, inCode, InCenter);
      else reveal(editor, start, AtTop);
    } else if (reveals && editor !== active && first !== undefined && !isInSight) {
      reveal(editor, first, InCenter);
    }
  }
}
