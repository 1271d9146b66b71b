// The debugger: its adapter, launches with no `launch.json`, and what the editor adds to a session.

import { resolve } from 'node:path';
import * as vscode from 'vscode';
import { asDiagnostic, type Fault, locationOf } from './faults';
import { LaneView } from './lanes';
import { LANGUAGES, type Launch } from './protocol';
import { binary, type Server } from './server';

const TYPE = 'lanescope';

/** What the Variables view hands to a command in its menu. */
interface ChosenVariable {
  container: { variablesReference: number };
  variable: { name: string };
}

/** With no breakpoint in any shader, a run that went straight to its end would show nothing. */
function hasBreakpoints(): boolean {
  const shaders = vscode.workspace.textDocuments.filter((it) => LANGUAGES.includes(it.languageId));
  return vscode.debug.breakpoints.some(
    (it) =>
      it.enabled &&
      it instanceof vscode.SourceBreakpoint &&
      shaders.some(({ uri }) => uri.fsPath === it.location.uri.fsPath),
  );
}

export function configuration(
  name: string,
  program: string,
  { args, invocation, pixel }: Launch,
): vscode.DebugConfiguration {
  return {
    type: TYPE,
    request: 'launch',
    name,
    program,
    args,
    invocation,
    pixel,
    stopOnEntry: !hasBreakpoints(),
  };
}

export function startDebugging(launch: vscode.DebugConfiguration): Thenable<boolean> {
  return vscode.debug.startDebugging(
    vscode.workspace.getWorkspaceFolder(vscode.Uri.file(launch.program as string)),
    launch,
  );
}

function configurations(server: Server): vscode.DebugConfigurationProvider {
  return {
    async resolveDebugConfiguration(folder, given) {
      const cwd = folder?.uri.fsPath;
      if (given.type) return { cwd, ...given };
      const source = vscode.window.activeTextEditor?.document.uri;
      const [first] = source ? await server.runnables(source) : [];
      if (first) return { cwd, ...configuration(first.name, first.program, first) };
      void vscode.window.showInformationMessage(
        'Open a compute, vertex or fragment shader that has a `main`.',
      );
      return undefined;
    },
    // A launch follows the one choice in whatever it leaves open. A named run leaves that to the server.
    async resolveDebugConfigurationWithSubstitutedVariables(_, given) {
      const { program, cwd, args = [] } = given as { program?: string; cwd?: string; args?: string[] };
      const option = (word: string) => word.split('=')[0];
      const named = args.map(option);
      if (!program || named.includes('--run')) return given;
      const chosen = await server
        .choices(vscode.Uri.file(resolve(cwd ?? '', program)))
        .catch(() => undefined);
      return {
        ...given,
        args: [...(chosen?.args ?? []).filter((word) => !named.includes(option(word))), ...args],
      };
    },
  };
}

/** Has the editor show each local beside the lines of the stopped function that name it. */
const inlineValues: vscode.InlineValuesProvider = {
  provideInlineValues(document, _, { stoppedLocation }) {
    const values: vscode.InlineValue[] = [];
    for (let line = stoppedLocation.end.line; line >= 0; line--) {
      const code = document.lineAt(line).text.replace(/\/\/.*/, '');
      // Not a member, a function that is called, or a whole array.
      for (const { 0: name, index } of code.matchAll(/(?<![.\w])[A-Za-z_]\w*\b(?!\s*[([])/g)) {
        values.push(
          new vscode.InlineValueVariableLookup(
            new vscode.Range(line, index, line, index + name.length),
            name,
          ),
        );
      }
      if (/^\w.*\(/.test(code)) break;
    }
    return values;
  },
};

/** Goes back to where a variable of the Variables view, or the expression at the cursor, was written. */
async function goToOrigin(chosen?: ChosenVariable | vscode.Uri): Promise<void> {
  const [item, editor] = [vscode.debug.activeStackItem, vscode.window.activeTextEditor];
  if (!(item instanceof vscode.DebugStackFrame)) return;
  const word = editor?.selection.isEmpty
    ? editor.document.getWordRangeAtPosition(editor.selection.active, /\w+(\.\w+|\[([^[\]]|\[[^\]]*\])*\])*/)
    : editor?.selection;
  const naming =
    chosen && 'variable' in chosen
      ? { variablesReference: chosen.container.variablesReference, name: chosen.variable.name }
      : { frameId: item.frameId, expression: word ? editor?.document.getText(word) : '' };
  try {
    await item.session.customRequest('origin', naming);
  } catch (error) {
    void vscode.window.showInformationMessage((error as Error).message);
  }
}

export function registerDebugging(server: Server): vscode.Disposable[] {
  const faults = vscode.languages.createDiagnosticCollection('lanescope debugger');
  const lanes = new LaneView();
  return [
    faults,
    vscode.debug.registerDebugAdapterDescriptorFactory(TYPE, {
      createDebugAdapterDescriptor() {
        const { command, options } = binary();
        faults.clear();
        lanes.reset();
        return new vscode.DebugAdapterExecutable(
          command,
          ['dap'],
          options as vscode.DebugAdapterExecutableOptions,
        );
      },
    }),
    vscode.debug.registerDebugConfigurationProvider(TYPE, configurations(server)),
    vscode.languages.registerInlineValuesProvider(LANGUAGES, inlineValues),
    vscode.window.registerWebviewViewProvider('lanescope.lanes', lanes),
    vscode.commands.registerCommand('lanescope.origin', goToOrigin),
    vscode.debug.onDidChangeActiveStackItem(() => lanes.refresh()),
    // A step may leave the same frame chosen.
    vscode.debug.registerDebugAdapterTrackerFactory(TYPE, {
      createDebugAdapterTracker: () => ({
        onDidSendMessage: ({ command }: { command?: string }) =>
          void (command === 'scopes' && lanes.refresh()),
      }),
    }),
    vscode.debug.onDidReceiveDebugSessionCustomEvent(({ event, body }) => {
      if (event === 'lanescope/standIns') {
        lanes.standIns = (body as { standIns: string[] }).standIns;
      } else if (event === 'lanescope/fault') {
        const { uri } = locationOf(body as Fault);
        faults.set(uri, [...(faults.get(uri) ?? []), asDiagnostic(body as Fault)]);
      }
    }),
    // They are about the text that was run.
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (contentChanges.length > 0 && faults.has(document.uri)) faults.clear();
    }),
  ];
}
