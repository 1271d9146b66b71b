// Shaders' tests and Amber scripts in the test explorer, through `lanescope test --json`.

import { execFile } from 'node:child_process';
import * as vscode from 'vscode';
import { configuration, startDebugging } from './debugging';
import { isSame } from './documents';
import { type Fault, locationOf } from './faults';
import { LANGUAGES } from './protocol';
import { binary } from './server';

interface Test {
  path: string;
  line: number;
  name: string;
  /** The shader, and then the options that run this test in it. A script has none. */
  run: string[] | null;
  passed?: boolean;
  milliseconds?: number;
  output?: string;
  diagnostics?: Fault[];
}

/** A test that fails makes the status 1, so only the output tells whether the command itself did. */
function runTests(args: string[], token?: vscode.CancellationToken): Promise<Test[]> {
  const { command, options } = binary();
  return new Promise((resolve, reject) => {
    const child = execFile(
      command,
      ['test', '--json', ...args],
      { ...options, maxBuffer: 1 << 28 },
      (error, out, err) =>
        out.startsWith('[') && out.endsWith('\n')
          ? resolve(JSON.parse(out) as Test[])
          : reject(new Error(err || error?.message)),
    );
    token?.onCancellationRequested(() => child.kill());
  });
}

class Tests implements vscode.Disposable {
  private readonly controller = vscode.tests.createTestController('lanescope', 'Shaders');
  private readonly known = new WeakMap<vscode.TestItem, Test>();

  constructor() {
    const { Run, Debug } = vscode.TestRunProfileKind;
    this.controller.refreshHandler = () => this.discover();
    this.controller.resolveHandler = () => this.discover();
    this.controller.createRunProfile('Run', Run, (request, token) => this.run(request, token), true);
    this.controller.createRunProfile('Debug', Debug, (request) => this.debug(request), true);
  }

  async discover(): Promise<void> {
    const folders = vscode.workspace.workspaceFolders?.map(({ uri }) => uri.fsPath) ?? [];
    const found =
      folders.length > 0 ? await runTests(['--list', '--', ...folders]).catch(() => undefined) : [];
    if (!found) return;
    const files = new Map<string, vscode.TestItem>();
    for (const test of found) {
      const uri = vscode.Uri.file(test.path);
      // Unlike a path, a URI has one spelling of a drive's letter.
      const id = uri.toString();
      const file =
        files.get(id) ?? this.controller.createTestItem(id, vscode.workspace.asRelativePath(uri), uri);
      const item = this.controller.createTestItem(test.name, test.name, uri);
      item.range = new vscode.Range(test.line - 1, 0, test.line - 1, 0);
      this.known.set(item, test);
      file.children.add(item);
      files.set(id, file);
    }
    this.controller.items.replace([...files.values()]);
  }

  /** Whether a saved text may have changed which tests there are. */
  concerns(document: vscode.TextDocument): boolean {
    const mayHaveTests = LANGUAGES.includes(document.languageId) && document.getText().includes('test_');
    return (
      mayHaveTests ||
      /\.(amber|vkscript)$/.test(document.fileName) ||
      this.controller.items.get(document.uri.toString()) !== undefined
    );
  }

  private chosen({ include, exclude }: vscode.TestRunRequest): [vscode.TestItem, Test][] {
    const leaves = (item: vscode.TestItem): [vscode.TestItem, Test][] => {
      const test = this.known.get(item);
      if (exclude?.includes(item)) return [];
      return test ? [[item, test]] : [...item.children].flatMap(([, child]) => leaves(child));
    };
    return (include ?? [...this.controller.items].map(([, item]) => item)).flatMap(leaves);
  }

  private async run(request: vscode.TestRunRequest, token: vscode.CancellationToken): Promise<void> {
    const [run, chosen] = [this.controller.createTestRun(request), this.chosen(request)];
    chosen.forEach(([item]) => run.enqueued(item));
    for (const [item, { name, path, run: words }] of chosen) {
      if (token.isCancellationRequested) break;
      run.started(item);
      try {
        const results = await runTests(['--exact', `--filter=${name}`, '--', words?.[0] ?? path], token);
        report(
          run,
          item,
          results.find((it) => isSame(vscode.Uri.file(it.path), item.uri)),
        );
      } catch (error) {
        run.errored(item, new vscode.TestMessage((error as Error).message));
      }
    }
    run.end();
  }

  private async debug(request: vscode.TestRunRequest): Promise<void> {
    const test = this.chosen(request).find(([, it]) => it.run)?.[1];
    const [program, ...args] = test?.run ?? [];
    if (test && program) {
      await startDebugging(configuration(test.name, program, { args }));
    } else {
      void vscode.window.showInformationMessage(
        "A shader's test can be debugged, and an Amber script cannot.",
      );
    }
  }

  dispose(): void {
    this.controller.dispose();
  }
}

function report(run: vscode.TestRun, item: vscode.TestItem, result: Test | undefined): void {
  if (!result) return run.skipped(item);
  if (result.output) run.appendOutput(result.output.replaceAll('\n', '\r\n'), undefined, item);
  if (result.passed) return run.passed(item, result.milliseconds);
  const errors = result.diagnostics?.filter(({ severity }) => severity === 'error') ?? [];
  const messages = errors.map((error) =>
    Object.assign(new vscode.TestMessage([error.message, ...error.notes].join('\n')), {
      location: locationOf(error),
    }),
  );
  run.failed(
    item,
    messages.length > 0 ? messages : new vscode.TestMessage(result.output ?? ''),
    result.milliseconds,
  );
}

export function registerTests(): vscode.Disposable[] {
  const tests = new Tests();
  const look = (document: vscode.TextDocument) => tests.concerns(document) && tests.discover();
  if (vscode.workspace.textDocuments.some((document) => tests.concerns(document))) void tests.discover();
  return [tests, vscode.workspace.onDidOpenTextDocument(look), vscode.workspace.onDidSaveTextDocument(look)];
}
