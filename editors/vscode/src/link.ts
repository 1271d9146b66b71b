// Highlights the lines that match the one at the cursor, from a source to its panes and back.

import * as vscode from 'vscode';
import type { Pane, Panes } from './panes';

const matching = vscode.window.createTextEditorDecorationType({
  isWholeLine: true,
  backgroundColor: new vscode.ThemeColor('editor.wordHighlightStrongBackground'),
  overviewRulerColor: new vscode.ThemeColor('editorOverviewRuler.wordHighlightStrongForeground'),
});

const stale = vscode.window.createTextEditorDecorationType({
  after: {
    contentText: 'stale',
    margin: '0 0 0 2em',
    color: new vscode.ThemeColor('editorWarning.foreground'),
  },
});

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

/** The other side scrolls to its first match only if `reveals`, and none is in sight. */
export function link(panes: Panes, reveals: boolean): void {
  const active = vscode.window.activeTextEditor;
  const [uri, line] = [active?.document.uri.toString(), active?.selection.active.line];
  const fromPane = active && panes.at(active.document.uri);
  const source = fromPane ? ties(fromPane).find((tie) => tie.paneLine === line) : { uri, sourceLine: line };
  for (const editor of vscode.window.visibleTextEditors) {
    const pane = panes.at(editor.document.uri);
    const isTied = (tie: Tie): boolean => tie.uri === source?.uri && tie.sourceLine === source.sourceLine;
    const ofSource =
      fromPane && editor.document.uri.toString() === source?.uri ? [source.sourceLine ?? 0] : [];
    const lines = pane
      ? ties(pane)
          .filter(isTied)
          .map((tie) => tie.paneLine)
      : ofSource;
    const ranges = lines.map((line) => new vscode.Range(line, 0, line, 0));
    editor.setDecorations(matching, ranges);
    editor.setDecorations(stale, pane?.view?.stale ? [editor.document.lineAt(0).range] : []);
    const isInSight = ranges.some((range) => editor.visibleRanges.some((visible) => visible.contains(range)));
    if (reveals && editor !== active && ranges[0] && !isInSight) {
      editor.revealRange(ranges[0], vscode.TextEditorRevealType.InCenter);
    }
  }
}

/** Go to Definition, on a line of a pane, goes to the source that made it. */
export function sourceOf(pane: Pane | undefined, line: number): vscode.Location | undefined {
  const location = pane?.view?.lines.find((tie) => tie.line === line)?.location;
  const start = location && new vscode.Position(location.range.start.line, location.range.start.character);
  return start && new vscode.Location(vscode.Uri.parse(location.uri), start);
}
