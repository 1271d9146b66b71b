// The status bar's items: how the active shader is compiled, and how its own last build went.

import * as vscode from 'vscode';
import { isShader, startOf } from './documents';
import type { Panes } from './panes';
import type { BuiltShader, Choices } from './protocol';
import type { Server } from './server';

const MAX_OUTPUTS = 10;

function item(id: string, name: string, priority: number): vscode.StatusBarItem {
  return Object.assign(vscode.window.createStatusBarItem(id, vscode.StatusBarAlignment.Right, priority), {
    name,
  });
}

function showChoices(
  shown: vscode.StatusBarItem,
  { dialect, variant, profile, subgroupSize, target }: Choices,
): void {
  // A dialect reads "GLSL 4.50, compute shader, for Vulkan, because...".
  const short = dialect?.split(', ').slice(0, 3).join(', ').replace(' shader, for', ',') ?? 'Lanescope';
  const lanes = subgroupSize && `${subgroupSize} lanes`;
  shown.text = [short, variant, target !== 'spirv' && target, profile, lanes].filter(Boolean).join(' · ');
  shown.tooltip = dialect ?? undefined;
  shown.command = 'lanescope.shader.focus';
  shown.show();
}

function showBuild(shown: vscode.StatusBarItem, builds: BuiltShader[]): void {
  if (builds.length === 0) return shown.hide();
  const failures = builds.flatMap((build) => build.failures);
  const outputs = builds.flatMap((build) => build.outputs).slice(0, MAX_OUTPUTS);
  const place = failures.find(({ location }) => location)?.location;
  shown.text = failures.length > 0 ? '$(error) build failed' : '$(check) built';
  shown.backgroundColor =
    failures.length > 0 ? new vscode.ThemeColor('statusBarItem.errorBackground') : undefined;
  shown.tooltip = [
    ...failures.map(({ message }) => message),
    ...outputs.map((uri) => vscode.workspace.asRelativePath(vscode.Uri.parse(uri))),
  ].join('\n');
  shown.command = place
    ? { title: 'Go to the error', command: 'lanescope.goTo', arguments: [startOf(place)] }
    : 'lanescope.showLog';
  shown.show();
}

export function registerStatus(server: Server, panes: Panes): vscode.Disposable[] {
  const [choice, build] = [
    item('lanescope', 'Lanescope', 101),
    item('lanescope.build', 'Lanescope Build', 100),
  ];
  const builds = new Map<string, BuiltShader>();
  /** For each saved file, the shaders that its last save built. A header has several. */
  const reached = new Map<string, string[]>();
  const key = (uri: string) => vscode.Uri.parse(uri).toString();
  let requests = 0;

  async function show(): Promise<void> {
    const [request, document] = [++requests, vscode.window.activeTextEditor?.document];
    const source = document && (isShader(document) ? document.uri : panes.at(document.uri)?.source);
    const choices = source && (await server.choices(source).catch(() => undefined));
    if (request !== requests) return;
    if (!source || !choices) return [choice, build].forEach((it) => it.hide());
    const shaders = new Set([key(choices.shader ?? ''), ...(reached.get(source.toString()) ?? [])]);
    showChoices(choice, choices);
    showBuild(
      build,
      [...shaders].flatMap((uri) => builds.get(uri) ?? []),
    );
  }

  return [
    choice,
    build,
    server.built.event(({ uri, shaders }) => {
      // A fault of the project goes with the file that was saved, which need not be among the shaders next time.
      builds.delete(key(uri));
      shaders.forEach((shader) => builds.set(key(shader.uri), shader));
      reached.set(
        key(uri),
        shaders.map((shader) => key(shader.uri)),
      );
      return show();
    }),
    server.viewsChanged.event(show),
    server.reconfigured.event(show),
    vscode.window.onDidChangeActiveTextEditor(show),
  ];
}
