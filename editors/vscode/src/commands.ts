// The commands that open a pane, change what it shows, or change the one choice.

import * as vscode from 'vscode';
import type { Pane, Panes } from './panes';
import { type Machine, type Pass, passesRequest } from './protocol';
import type { Server } from './server';

export const VIEWS = [
  { view: 'ir', command: 'showIr', label: 'IR', description: 'after optimisation' },
  {
    view: 'subgroups',
    command: 'showSubgroups',
    label: 'Subgroups',
    description: 'how each operation is lowered',
  },
  { view: 'code', command: 'showCode', label: 'Code', description: 'of the target' },
  { view: 'info', command: 'showInfo', label: 'Info', description: 'what it reads and writes' },
  { view: 'cost', command: 'showCost', label: 'Cost', description: 'which lines are dear' },
  { view: 'stats', command: 'showStats', label: 'GPUs', description: 'their figures side by side' },
  { view: 'passes', command: 'showPasses', label: 'Passes', description: 'which of them changed it' },
  {
    view: 'preprocessed',
    command: 'showPreprocessed',
    label: 'Preprocessed',
    description: 'with macros expanded',
  },
];
const SIZES = ['1', '2', '4', '8', '16', '32', '64', '128'];
// No name in GLSL or in the pipeline has a space.
const [DEFAULT, CURSOR, WHOLE] = ['the default', 'the one at the cursor', 'the whole shader'];

async function pick(placeHolder: string, labels: string[], current?: unknown): Promise<string | undefined> {
  const items = labels.map((label) => ({
    label,
    description: label === String(current) ? 'current' : undefined,
  }));
  return (await vscode.window.showQuickPick(items, { placeHolder }))?.label;
}

async function passesOf(server: Server, pane: Pane): Promise<Pass[]> {
  return (await server.ask(passesRequest, pane.source, pane.params)).passes;
}

/** Such as `48 → 31 instructions`. */
export function describePass({ outcome, instructions }: Pass, index: number, all: Pass[]): string {
  const before = all[index - 1]?.instructions;
  const changed = `${before} → ${instructions} instructions`;
  return { input: `${instructions} instructions`, changed, unchanged: 'no change', off: 'off' }[outcome];
}

/** From the palette it has no value, and asks for one. */
type Command = (pane: Pane, value?: string) => Thenable<void>;

function viewCommands(server: Server, panes: Panes): Record<string, Command> {
  // A pass is no part of any other view, nor of the plain IR.
  const show = (pane: Pane, view: string, after?: string, diff?: boolean) =>
    panes.show(pane, { ...pane.options, view, after, diff });
  const pickPass = async (pane: Pane, placeHolder: string) => {
    const items = (await passesOf(server, pane)).map((pass, index, all) => ({
      label: pass.name,
      description: `${describePass(pass, index, all)} · ${pass.job}`,
      iconPath: new vscode.ThemeIcon(pass.outcome === 'changed' ? 'diff-modified' : 'blank'),
    }));
    return (await vscode.window.showQuickPick(items, { placeHolder }))?.label;
  };
  const step = (isBackwards: boolean) => async (pane: Pane) => {
    const { after, diff = after === undefined } = pane.options;
    const passes = await passesOf(server, pane);
    if (isBackwards) passes.reverse();
    const rest = passes.slice(passes.findIndex(({ name }) => name === after) + 1);
    const next = rest.find(({ outcome }) => outcome === 'changed' || (outcome === 'input' && !diff));
    if (next) await show(pane, 'ir', next.name, diff);
    else
      vscode.window.setStatusBarMessage(
        `No ${isBackwards ? 'earlier' : 'later'} pass changed anything.`,
        3000,
      );
  };
  return {
    ...Object.fromEntries(VIEWS.map(({ command, view }) => [command, (pane: Pane) => show(pane, view)])),
    async pickView(pane) {
      const picked = await vscode.window.showQuickPick(VIEWS, { placeHolder: 'View' });
      if (picked) await show(pane, picked.view);
    },
    async pickFunction(pane) {
      const name = await pick('Function', [CURSOR, WHOLE, ...(await server.choices(pane.source)).functions]);
      if (!name) return;
      Object.assign(pane, { followsCursor: name === CURSOR, isVisiting: false });
      await panes.show(pane, {
        ...pane.options,
        function: [CURSOR, WHOLE].includes(name) ? undefined : name,
      });
    },
    async pickPass(pane, given) {
      const pass = given ?? (await pickPass(pane, 'Show the IR after'));
      if (pass) await show(pane, 'ir', pass, false);
    },
    async diffPass(pane, given) {
      const pass = given ?? (await pickPass(pane, 'Show what this pass changed'));
      if (pass) await show(pane, 'ir', pass, pass !== 'input');
    },
    nextPass: step(false),
    previousPass: step(true),
    async compareProfiles(pane) {
      const { profiles } = await server.choices(pane.source);
      const left = await pick('The first profile', profiles);
      const others = profiles.filter((profile) => profile !== left);
      const right = left && (await pick('The second profile', others));
      if (right) await panes.compare(pane, [left, right]);
    },
  };
}

function choiceCommands(server: Server, panes: Panes): Record<string, Command> {
  const choose = (machine: Machine) => server.choose({ machine });
  return {
    async pickProfile({ source }) {
      const { profiles, profile } = await server.choices(source);
      const name = await pick('Subgroup profile', [DEFAULT, ...profiles], profile);
      if (name) await choose({ profile: name === DEFAULT ? undefined : name });
    },
    async pickSize({ source }) {
      const size = await pick(
        'Lanes in a subgroup',
        [DEFAULT, ...SIZES],
        (await server.choices(source)).subgroupSize,
      );
      if (size) await choose({ subgroupSize: Number(size) || undefined });
    },
    async pickTarget(pane, given) {
      const { targets, target: current } = await server.choices(pane.source);
      const target = given ?? (await pick('Target', targets, current));
      if (!target) return;
      await choose({ target });
      const { view, function: name } = pane.options;
      await panes.show(pane, { view: view === 'cost' ? view : 'code', function: name });
    },
    async pickVariant({ source }) {
      const { variants, variant, shader } = await server.choices(source);
      if (variants.length === 0) {
        void vscode.window.showInformationMessage(
          'This shader has no variants. They are declared in lanescope.toml.',
        );
        return;
      }
      const name = await pick('Variant', variants, variant);
      if (name) await server.choose({ variants: { [shader ?? source.toString()]: name } });
    },
  };
}

export function registerCommands(server: Server, panes: Panes): vscode.Disposable[] {
  const all = { ...viewCommands(server, panes), ...choiceCommands(server, panes) };
  return Object.entries(all).map(([name, command]) =>
    // A button in an editor's title passes that editor's URI.
    vscode.commands.registerCommand(`lanescope.${name}`, (value?: unknown) =>
      panes.current
        ? command(panes.current, typeof value === 'string' ? value : undefined)
        : vscode.window.showInformationMessage('Open a shader first.'),
    ),
  );
}
