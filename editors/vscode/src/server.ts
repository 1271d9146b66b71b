// Starts the language server, and says what to do if its binary is missing.

import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as vscode from 'vscode';
import {
  DidChangeConfigurationNotification,
  LanguageClient,
  type Middleware,
  type RequestType,
} from 'vscode-languageclient/node';
import { type Choice, remember, tellOfChoice } from './choice';
import { provideCompletionItem } from './completion';
import { sharedFiles, SOURCE_SCHEMES } from './documents';
import { serveForeignLanguages } from './foreign';
import { serveBeside, tellOfSave, withEveryText } from './headers';
import * as protocol from './protocol';

/** The settings that the server reads only when it starts. */
const START_SETTINGS = ['lanescope.path', 'lanescope.programs', 'lanescope.mesa'];

/** A setting as the user has it. A workspace could reach even a machine's setting through its parent key. */
function own(name: string): string | undefined {
  return vscode.workspace.getConfiguration('lanescope').inspect<string>(name)?.globalValue || undefined;
}

/** A package for one system has the binary beside the folder of this bundle. */
function bundled(): string | undefined {
  const path = join(__dirname, '../bin', process.platform === 'win32' ? 'lanescope.exe' : 'lanescope');
  return existsSync(path) ? path : undefined;
}

export function binary(): { command: string; options: { cwd: string; env: NodeJS.ProcessEnv } } {
  const env = { ...process.env };
  for (const program of ['llc', 'ptxas', 'nvdisasm', 'slangc', 'dxc']) {
    env[program.toUpperCase()] = own(`programs.${program}`) ?? env[program.toUpperCase()] ?? '';
  }
  const mesa = own('mesa');
  if (mesa) env.LANESCOPE_MESA = mesa;
  // A relative path must not find a program in the workspace.
  return { command: own('path') ?? bundled() ?? 'lanescope', options: { cwd: homedir(), env } };
}

/** Runs a command in a process of its own, which is stopped if it takes too long. */
export async function runBinary(args: string[], signal?: AbortSignal): Promise<void> {
  const { command, options } = binary();
  await promisify(execFile)(command, args, { ...options, signal, timeout: 30_000 });
}

export class Server implements vscode.Disposable {
  private client?: LanguageClient;
  private starting?: Promise<void>;
  private readonly output = vscode.window.createOutputChannel('Lanescope');
  readonly viewsChanged = new vscode.EventEmitter<vscode.Uri>();
  readonly figuresChanged = new vscode.EventEmitter<vscode.Uri>();
  readonly built = new vscode.EventEmitter<protocol.Built>();
  /** The choice or the settings have changed, or the server has started anew. */
  readonly reconfigured = new vscode.EventEmitter<void>();
  /** A code lens asks for a view. */
  readonly viewChosen = new vscode.EventEmitter<protocol.AboutDocument & protocol.ViewOptions>();

  /** The extension's own lenses, which go before the server's on their lines. */
  firstLenses?: (source: vscode.Uri) => Promise<vscode.CodeLens[]>;

  constructor(private readonly memory: vscode.Memento) {}

  get hasStarted(): boolean {
    return this.starting !== undefined;
  }

  /** Changes take turns, so that none is sent to a server that is being replaced. */
  private reconfigure(change: () => Promise<void> | undefined): Promise<void> {
    this.starting = (this.starting ?? Promise.resolve())
      .then(change)
      .then(() => this.reconfigured.fire())
      .catch((error) => this.output.appendLine(String(error)));
    return this.starting;
  }

  restart(): Promise<void> {
    return this.reconfigure(() => this.start());
  }

  async followSettings(change: vscode.ConfigurationChangeEvent): Promise<void> {
    if (!this.hasStarted || !change.affectsConfiguration('lanescope')) return;
    if (START_SETTINGS.some((name) => change.affectsConfiguration(name))) return this.restart();
    const settings = vscode.workspace.getConfiguration('lanescope');
    await this.reconfigure(() =>
      this.client?.sendNotification(DidChangeConfigurationNotification.type, { settings }),
    );
  }

  async choose(change: Partial<Choice>): Promise<void> {
    remember(this.memory, change);
    await this.startOnce();
    await this.reconfigure(() => this.client && tellOfChoice(this.client, this.memory));
  }

  /** The extension also wakes for files that turn out to be in other languages, which need no server. */
  startOnce(): Promise<void> {
    return this.starting ?? this.restart();
  }

  private async start(): Promise<void> {
    await this.client?.dispose();
    this.client = undefined;
    sharedFiles.clear();
    const settings = vscode.workspace.getConfiguration('lanescope');
    const { command, options } = binary();
    try {
      await runBinary(['--version']);
    } catch (error) {
      // Such as a C library that is too old for it.
      this.output.appendLine(String(error));
      void explainMissing(command);
      return;
    }
    const client: LanguageClient = new LanguageClient(
      'lanescope',
      'Lanescope',
      { command, args: ['lsp'], options },
      {
        documentSelector: SOURCE_SCHEMES.flatMap((scheme) =>
          protocol.OWN_LANGUAGES.map((language) => ({ scheme, language })),
        ),
        initializationOptions: settings,
        outputChannel: this.output,
        middleware: this.middleware(() => client),
      },
    );
    client.onNotification(protocol.viewsChanged, ({ uri }) => this.viewsChanged.fire(vscode.Uri.parse(uri)));
    client.onNotification(protocol.figuresChanged, ({ uri }) =>
      this.figuresChanged.fire(vscode.Uri.parse(uri)),
    );
    client.onNotification(protocol.built, (built) => this.built.fire(built));
    await client.start();
    serveForeignLanguages(client);
    await tellOfChoice(client, this.memory);
    this.client = client;
  }

  private middleware(client: () => LanguageClient): Middleware {
    return {
      provideCompletionItem,
      provideRenameEdits: (document, position, name, token, next) =>
        withEveryText(client(), () => next(document, position, name, token)),
      provideCodeLenses: async (document, token, next) => {
        const own = document.uri.scheme === 'file' ? this.firstLenses?.(document.uri) : [];
        return (await Promise.all([own, next(document, token)])).flatMap((lenses) => lenses ?? []);
      },
      // The commands offer the views, so a light bulb can mean a fix.
      provideCodeActions: async (document, range, context, token, next) =>
        (await next(document, range, context, token))?.filter((action) => 'kind' in action && action.kind),
      executeCommand: (command, args, next): unknown =>
        command === protocol.SHOW_VIEW
          ? this.viewChosen.fire(args[0] as protocol.AboutDocument & protocol.ViewOptions)
          : next(command, args),
    };
  }

  private async running(): Promise<LanguageClient> {
    await this.startOnce();
    if (!this.client) {
      throw new Error('The lanescope server is not running.');
    }
    return this.client;
  }

  async ask<Params extends protocol.AboutDocument, Result>(
    request: RequestType<Params, Result, void>,
    source: vscode.Uri,
    params?: Omit<Params, 'textDocument'>,
  ): Promise<Result> {
    return (await this.running()).sendRequest(request, { ...params, ...about(source) } as Params);
  }

  choices(source: vscode.Uri): Promise<protocol.Choices> {
    return this.ask(protocol.choicesRequest, source);
  }

  runnables(source: vscode.Uri): Promise<protocol.Runnable[]> {
    return this.ask(protocol.runnablesRequest, source);
  }

  /** Gives the faults as the editor's own diagnostics too, by their files. */
  async run(
    source: vscode.Uri,
    launch: protocol.Launch & { check: boolean },
    token: vscode.CancellationToken,
  ): Promise<[protocol.RunResult, [vscode.Uri, vscode.Diagnostic[]][]]> {
    const client = await this.running();
    const result = await client.sendRequest(protocol.runRequest, { ...launch, ...about(source) }, token);
    const convert = client.protocol2CodeConverter;
    return [
      result,
      result.faults.map(({ uri, diagnostic }) => [convert.asUri(uri), [convert.asDiagnostic(diagnostic)]]),
    ];
  }

  async serveBeside(header: vscode.Uri): Promise<void> {
    serveBeside(await this.running(), header);
  }

  async saved(document: vscode.TextDocument): Promise<void> {
    if (this.client) {
      await tellOfSave(this.client, document);
    }
  }

  showLog(): void {
    this.output.show();
  }

  dispose(): void {
    void this.client?.dispose();
    this.output.dispose();
  }
}

function about(source: vscode.Uri): protocol.AboutDocument {
  return { textDocument: { uri: source.toString() } };
}

async function explainMissing(command: string): Promise<void> {
  const message =
    `Lanescope cannot run "${command}". Install it with "cargo install --locked --path server" ` +
    'in its repository, or say where it is in the setting "lanescope.path".';
  if (await vscode.window.showErrorMessage(message, 'Open Setting')) {
    await vscode.commands.executeCommand('workbench.action.openSettings', 'lanescope.path');
  }
}
