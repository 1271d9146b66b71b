// The side panel: the current shader's choices, figures, views, runs and resources, and the list of passes.

import * as vscode from 'vscode';
import { describePass, VIEWS } from './commands';
import { nameOf, startOf } from './documents';
import type { Pane, Panes } from './panes';
import { type Choices, type Overview, overviewRequest, passesRequest, type Runnable } from './protocol';
import type { Server } from './server';

/** Changes that come within this many milliseconds are drawn together. */
const PAUSE = 150;
const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;

interface Row extends vscode.TreeItem {
  children?: Row[];
}

interface Contents {
  subject: string;
  rows: Row[];
}

function row(icon: string, label: string, description?: string, command?: string, ...values: unknown[]): Row {
  const action = command ? { title: label, command: `lanescope.${command}`, arguments: values } : undefined;
  return { label, description, tooltip: description, iconPath: new vscode.ThemeIcon(icon), command: action };
}

function group(label: string, children: Row[]): Row[] {
  return children.length > 0 ? [{ id: label, label, children, collapsibleState: Expanded }] : [];
}

/** A list about the current shader, which is filled only while it is in sight. */
class List implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view: vscode.TreeView<Row>;
  private rows: Row[] = [];
  private requests = 0;
  private timer?: NodeJS.Timeout;

  constructor(
    id: string,
    private readonly panes: Panes,
    private readonly contents: (pane: Pane) => Promise<Contents>,
  ) {
    this.view = vscode.window.createTreeView(id, { treeDataProvider: this });
    this.view.onDidChangeVisibility(() => this.refresh());
  }

  getTreeItem(row: Row): Row {
    return row;
  }

  getChildren(parent?: Row): Row[] {
    return parent ? (parent.children ?? []) : this.rows;
  }

  refresh(): void {
    clearTimeout(this.timer);
    if (this.view.visible) this.timer = setTimeout(() => void this.fill(), PAUSE);
  }

  private async fill(): Promise<void> {
    const [request, pane] = [++this.requests, this.panes.current];
    if (!pane) return;
    const { subject, rows } = await this.contents(pane).catch(({ message }: Error) => ({
      subject: nameOf(pane.source),
      rows: [row('warning', 'Not at present', message)],
    }));
    if (request !== this.requests) return;
    this.view.description = subject;
    if (JSON.stringify(rows) === JSON.stringify(this.rows)) return;
    this.rows = rows;
    this.changed.fire();
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.view.dispose();
  }
}

function choiceRows({ variant, profile, subgroupSize, target }: Choices): Row[] {
  return [
    ...(variant ? [row('versions', 'Variant', variant, 'pickVariant')] : []),
    row('target', 'Target', target, 'pickTarget'),
    row('circuit-board', 'Profile', profile ?? 'the default', 'pickProfile'),
    row('symbol-ruler', 'Subgroup size', String(subgroupSize ?? 'the default'), 'pickSize'),
  ];
}

function figureRows({ gpus }: Overview): Row[] {
  return gpus.map(({ target, summary, figures }, index) => ({
    id: `figures ${target} ${index === 0}`,
    label: target,
    description: summary,
    tooltip: figures.join('\n'),
    collapsibleState: index === 0 ? Expanded : Collapsed,
    children: [
      ...figures.map((label) => ({ label })),
      row('code', 'Show its code', undefined, 'pickTarget', target),
    ],
  }));
}

function viewRows(shader: vscode.Uri, runnables: Runnable[]): Row[] {
  const isDrawn = runnables.some(({ stage }) => stage === 'frag' || stage === 'vert');
  const views = VIEWS.filter(({ view }) => view !== 'passes');
  return [
    ...(isDrawn ? [row('file-media', 'Picture', 'live', 'showPicture', shader)] : []),
    ...views.map(({ label, description, command }) => row('open-preview', label, description, command)),
    row('diff', 'Two profiles', 'compared', 'compareProfiles'),
  ];
}

function runRows(source: vscode.Uri, runnables: Runnable[]): Row[] {
  return runnables.flatMap((runnable) => {
    const actions = [
      row('play', 'Run', 'with values on their lines', 'run', source, runnable),
      row('checklist', 'Check', 'for races and other faults', 'check', source, runnable),
      row('debug-alt', 'Debug', 'lane by lane', 'debug', source, runnable),
    ];
    const { kind, name } = runnable;
    if (kind === 'shader' && runnable === runnables[0]) return actions;
    return [{ label: name, description: kind, collapsibleState: Collapsed, children: actions }];
  });
}

function resourceRows({ resources }: Overview): Row[] {
  if (!resources) return [row('warning', 'None until it compiles')];
  return resources.map(({ name, summary, location }) =>
    row('database', name, summary, location && 'goTo', location && startOf(location)),
  );
}

async function aboutShader(server: Server, { source }: Pane): Promise<Contents> {
  const [choices, overview] = await Promise.all([
    server.choices(source),
    server.ask(overviewRequest, source),
  ]);
  const shader = choices.shader ? vscode.Uri.parse(choices.shader) : source;
  const runnables = await server.runnables(shader);
  const rows = [
    ...choiceRows(choices),
    ...group('Views', viewRows(shader, runnables)),
    ...group('Run', runRows(shader, runnables)),
    ...group('Figures', figureRows(overview)),
    ...group('Resources', resourceRows(overview)),
  ];
  return { subject: nameOf(shader), rows };
}

async function aboutPasses(server: Server, pane: Pane): Promise<Contents> {
  const shown = pane.editors.length > 0 ? pane.options.after : undefined;
  const { subject, passes } = await server.ask(passesRequest, pane.source, pane.params);
  const rows = passes.map((pass, index, all) => {
    const icon = pass.name === shown ? 'arrow-right' : pass.outcome === 'changed' ? 'diff-modified' : 'blank';
    return {
      ...row(icon, pass.name, describePass(pass, index, all), 'diffPass', pass.name),
      tooltip: pass.job,
    };
  });
  return { subject, rows };
}

export function registerSidebar(server: Server, panes: Panes): vscode.Disposable[] {
  const shader = new List('lanescope.shader', panes, (pane) => aboutShader(server, pane));
  const passes = new List('lanescope.passes', panes, (pane) => aboutPasses(server, pane));
  const refreshBoth = () => [shader, passes].forEach((list) => list.refresh());
  refreshBoth();
  return [
    shader,
    passes,
    server.viewsChanged.event(refreshBoth),
    server.reconfigured.event(refreshBoth),
    vscode.window.onDidChangeActiveTextEditor(refreshBoth),
    server.figuresChanged.event(() => shader.refresh()),
    panes.presented.event(() => passes.refresh()),
    vscode.window.onDidChangeTextEditorSelection(() => passes.refresh()),
  ];
}
