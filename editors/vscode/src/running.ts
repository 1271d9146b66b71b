// The Run and Debug lenses, and one invocation's values at the ends of their lines, which follow edits.

import * as vscode from 'vscode';
import { configuration, startDebugging } from './debugging';
import { LANGUAGES, type Launch, type Runnable, type RunResult } from './protocol';
import type { Server } from './server';

/** Typing goes on for at least this long between two runs, in milliseconds. */
const PAUSE = 150;
/** Of the text at the end of one line. */
const MAX_LENGTH = 140;

interface Run {
  source: vscode.Uri;
  runnable: Runnable;
  check: boolean;
  result?: RunResult;
  /** Why the present text has no result. */
  failure?: string;
}

class Values implements vscode.Disposable {
  current?: Run;
  /** The last that was shown, with the invocation that was chosen for it. */
  last?: Runnable;
  private cancellation?: vscode.CancellationTokenSource;
  private timer?: NodeJS.Timeout;
  private readonly faults = vscode.languages.createDiagnosticCollection('lanescope run');
  private readonly status = vscode.window.createStatusBarItem(
    'lanescope.run',
    vscode.StatusBarAlignment.Left,
  );
  private readonly decoration = vscode.window.createTextEditorDecorationType({
    after: {
      color: new vscode.ThemeColor('editorCodeLens.foreground'),
      margin: '0 0 0 3ch',
      fontStyle: 'italic',
    },
  });

  constructor(private readonly server: Server) {
    this.status.name = 'Lanescope Run';
    this.status.command = 'lanescope.chooseInvocation';
  }

  /** With no run, it hides all that it shows. */
  async show(run: Run | undefined): Promise<void> {
    this.cancellation?.cancel();
    const { token } = (this.cancellation = new vscode.CancellationTokenSource());
    this.current = run;
    this.last = run?.runnable ?? this.last;
    let faults: [vscode.Uri, vscode.Diagnostic[]][] = [];
    if (run) {
      this.status.text = '$(sync~spin) Running the shader';
      this.status.show();
      const { args, invocation, pixel } = run.runnable;
      const outcome = await this.server
        .run(run.source, { args, invocation, pixel, check: run.check }, token)
        .catch((error: Error) => error);
      if (token.isCancellationRequested) return;
      [run.result, faults] = outcome instanceof Error ? [undefined, []] : outcome;
      run.failure = outcome instanceof Error ? outcome.message : undefined;
    }
    this.faults.clear();
    this.faults.set(faults);
    this.draw();
  }

  /** Runs again with the options that the server now gives. */
  async reconfigure(): Promise<void> {
    const run = this.current;
    const all = run ? await this.server.runnables(run.source).catch(() => []) : [];
    const fresh = all.find(({ kind, name }) => kind === run?.runnable.kind && name === run.runnable.name);
    if (run && fresh && run === this.current)
      await this.show({ ...run, runnable: { ...run.runnable, args: fresh.args } });
  }

  /** Any shader may be a header of the one that is run. */
  edited(): void {
    clearTimeout(this.timer);
    if (this.current) this.timer = setTimeout(() => void this.show(this.current), PAUSE);
  }

  draw(): void {
    const { result, failure, check } = this.current ?? {};
    for (const editor of vscode.window.visibleTextEditors) {
      const own = result?.values.filter(
        ({ location }) => vscode.Uri.parse(location.uri).fsPath === editor.document.uri.fsPath,
      );
      const lines = new Map<number, string[]>();
      for (const { location, name, value, count } of own ?? []) {
        const { line } = location.range.start;
        lines.set(line, [
          ...(lines.get(line) ?? []),
          `${name} = ${value}${count > 1 ? ` (${count} times)` : ''}`,
        ]);
      }
      const decorate = ([line, texts]: [number, string[]]) => {
        const [text, end] = [
          texts.join(',  '),
          editor.document.validatePosition(new vscode.Position(line, Infinity)),
        ];
        const contentText = text.length > MAX_LENGTH ? `${text.slice(0, MAX_LENGTH)}...` : text;
        return { range: new vscode.Range(end, end), renderOptions: { after: { contentText } } };
      };
      editor.setDecorations(this.decoration, [...lines].map(decorate));
    }
    if (!this.current) return this.status.hide();
    const errors = result?.faults.filter(({ diagnostic }) => diagnostic.severity === 1).length;
    const verdict = errors ? ', with faults' : check ? ', no faults' : '';
    const standIns = result?.standIns.length
      ? `, ${result.standIns.length} stand-in${result.standIns.length > 1 ? 's' : ''}`
      : '';
    this.status.text = result
      ? `$(play) ${result.focus}${verdict}${standIns}`
      : '$(warning) The shader cannot run';
    this.status.tooltip =
      failure ?? ['Choose another invocation, or hide the values.', ...(result?.standIns ?? [])].join('\n');
  }

  dispose(): void {
    clearTimeout(this.timer);
    vscode.Disposable.from(this.faults, this.status, this.decoration).dispose();
  }
}

function lenses(source: vscode.Uri, runnable: Runnable): vscode.CodeLens[] {
  const { start, end } = runnable.range;
  const range = new vscode.Range(start.line, start.character, end.line, end.character);
  const lens = (title: string, command: string, tooltip: string) =>
    new vscode.CodeLens(range, {
      title,
      command: `lanescope.${command}`,
      tooltip,
      arguments: [source, runnable],
    });
  return [
    lens(
      '$(play) Run',
      runnable.kind === 'test' ? 'check' : 'run',
      "Show one invocation's values on their lines",
    ),
    ...(runnable.kind === 'test'
      ? []
      : [lens('Check', 'check', 'Look for races and other faults in all invocations')]),
    lens('Debug', 'debug', 'Step through it, lane by lane'),
  ];
}

/** Asks for a pixel or a global invocation. An empty answer gives `null`. */
async function askForFocus({
  stage,
  invocation,
  pixel,
}: Runnable): Promise<Partial<Launch> | null | undefined> {
  const isPixel = stage === 'frag';
  const text = await vscode.window.showInputBox({
    prompt: `${isPixel ? 'A pixel, as x, y' : 'A global invocation, as x, y, z'}. Leave it empty to hide the values.`,
    value: (pixel ?? invocation ?? [0, 0, 0]).join(', '),
    validateInput: (typed) =>
      /^\s*(\d+\s*,?\s*){0,3}$/.test(typed) ? undefined : 'Up to three whole numbers',
  });
  const numbers = text?.match(/\d+/g)?.map(Number);
  return text === undefined ? undefined : numbers ? { [isPixel ? 'pixel' : 'invocation']: numbers } : null;
}

export function registerRunning(server: Server): vscode.Disposable[] {
  const values = new Values(server);
  // Named runs are in the side panel, so that the line stays short.
  server.firstLenses = async (source) =>
    (await server.runnables(source).catch(() => [])).flatMap((it) =>
      it.kind === 'run' ? [] : lenses(source, it),
    );
  // From the palette, a command is for the first thing that the active shader can run.
  const command = (name: string, act: (source: vscode.Uri, runnable: Runnable) => unknown) =>
    vscode.commands.registerCommand(`lanescope.${name}`, async (given?: vscode.Uri, chosen?: Runnable) => {
      const source = given ?? vscode.window.activeTextEditor?.document.uri;
      const runnable = chosen ?? (source && (await server.runnables(source))[0]);
      if (!source || !runnable) {
        return vscode.window.showInformationMessage(
          'Open a compute, vertex or fragment shader that has a `main`.',
        );
      }
      const { last } = values;
      const isSame = last?.program === runnable.program && last.name === runnable.name;
      return act(source, isSame ? { ...runnable, invocation: last.invocation, pixel: last.pixel } : runnable);
    });
  return [
    values,
    command('run', (source, runnable) => values.show({ source, runnable, check: false })),
    command('check', (source, runnable) => values.show({ source, runnable, check: true })),
    command('debug', (_, runnable) =>
      startDebugging(configuration(runnable.name, runnable.program, runnable)),
    ),
    vscode.commands.registerCommand('lanescope.hideValues', () => values.show(undefined)),
    vscode.commands.registerCommand('lanescope.chooseInvocation', async () => {
      if (!values.current) await vscode.commands.executeCommand('lanescope.run');
      const run = values.current;
      const focus = run && (await askForFocus(run.runnable));
      if (run && focus !== undefined)
        await values.show(focus ? { ...run, runnable: { ...run.runnable, ...focus } } : undefined);
    }),
    server.reconfigured.event(() => values.reconfigure()),
    // The debugger shows values of its own.
    vscode.debug.onDidStartDebugSession(({ type }) => type === 'lanescope' && values.show(undefined)),
    vscode.window.onDidChangeVisibleTextEditors(() => values.draw()),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (
        contentChanges.length > 0 &&
        document.uri.scheme === 'file' &&
        LANGUAGES.includes(document.languageId)
      )
        values.edited();
    }),
    vscode.workspace.onDidCloseTextDocument(
      ({ uri }) => uri.toString() === values.current?.source.toString() && values.show(undefined),
    ),
  ];
}
