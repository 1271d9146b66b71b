// The commands that open a pane or change what it shows.

import * as vscode from 'vscode';
import type { Pane, Panes } from './panes';
import { LANGUAGES, type Choices } from './protocol';
import type { Server } from './server';

const VIEWS = [
  { label: 'ir', description: 'The IR after optimisation' },
  { label: 'subgroups', description: 'How each subgroup operation is lowered, and why' },
  { label: 'code', description: "The target's code" },
  { label: 'info', description: 'What the shader reads and writes' },
  { label: 'cost', description: 'Which lines are dear, and what fills the registers' },
  { label: 'stats', description: "Each GPU's figures, side by side" },
  { label: 'passes', description: 'Which passes changed it' },
  { label: 'preprocessed', description: 'The source after the preprocessor' },
];
// No name in GLSL or in the pipeline has a space.
const [DEFAULT, CURSOR, WHOLE] = ['the default', 'the one at the cursor', 'the whole shader'];

function pick(placeHolder: string, items: string[]): Thenable<string | undefined> {
  return vscode.window.showQuickPick(items, { placeHolder });
}

type Command = (pane: Pane, choices: () => Promise<Choices>) => Promise<void>;

function commands(server: Server, panes: Panes): Record<string, Command> {
  const showing = (view: string) => (pane: Pane) => {
    pane.followsCursor = true;
    return panes.show(pane, { view, function: undefined });
  };
  const unlessDefault = (choice: string) => (choice === DEFAULT ? undefined : choice);
  return {
    showIr: showing('ir'),
    showSubgroups: showing('subgroups'),
    showCode: showing('code'),
    showInfo: showing('info'),
    showCost: showing('cost'),
    showStats: showing('stats'),
    async pickView(pane) {
      const view = await vscode.window.showQuickPick(VIEWS, { placeHolder: 'View' });
      if (view) await panes.show(pane, { view: view.label });
    },
    async pickFunction(pane, choices) {
      const name = await pick('Function', [CURSOR, WHOLE, ...(await choices()).functions]);
      if (!name) return;
      pane.followsCursor = name === CURSOR;
      await panes.show(pane, { function: [CURSOR, WHOLE].includes(name) ? undefined : name });
    },
    async pickPass(pane, choices) {
      const pass = await pick('Show the IR after', [DEFAULT, ...(await choices()).passes]);
      if (pass) await panes.show(pane, { view: 'ir', after: unlessDefault(pass) });
    },
    async diffPass(pane, choices) {
      const after = await pick('Pass', (await choices()).passes.slice(1));
      if (!after) return;
      const options = { view: 'ir', after, diff: true };
      await panes.compare(pane, [
        [`before ${after}`, options, '-'],
        [`after ${after}`, options, '+'],
      ]);
    },
    async pickProfile(pane, choices) {
      const profile = await pick('Subgroup profile', [DEFAULT, ...(await choices()).profiles]);
      if (profile) await panes.show(pane, { profile: unlessDefault(profile) });
    },
    async compareProfiles(pane, choices) {
      const { profiles } = await choices();
      const left = await pick('The first profile', profiles);
      const right =
        left &&
        (await pick(
          'The second profile',
          profiles.filter((profile) => profile !== left),
        ));
      if (!right) return;
      await panes.compare(
        pane,
        [left, right].map((profile) => [profile, { profile }]),
      );
    },
    async pickTarget(pane, choices) {
      const target = await pick('Target', (await choices()).targets);
      if (target) await panes.show(pane, { view: pane.options.view === 'cost' ? 'cost' : 'code', target });
    },
    async pickVariant(pane, choices) {
      const { variants } = await choices();
      if (variants.length === 0) {
        void vscode.window.showInformationMessage(
          'This shader has no variants. They are declared in lanescope.toml.',
        );
        return;
      }
      const variant = await pick('Variant', variants);
      if (variant) await server.selectVariant(pane.source, variant);
    },
  };
}

/** The active pane, or the pane of the active shader. */
export function activePane(panes: Panes): Pane | undefined {
  const document = vscode.window.activeTextEditor?.document;
  return (
    document &&
    (panes.at(document.uri) ??
      (LANGUAGES.includes(document.languageId) ? panes.named(document.uri) : undefined))
  );
}

export function registerCommands(server: Server, panes: Panes): vscode.Disposable[] {
  return Object.entries(commands(server, panes)).map(([name, command]) =>
    vscode.commands.registerCommand(`lanescope.${name}`, () => {
      const pane = activePane(panes);
      return pane
        ? command(pane, () => server.choices(pane.source))
        : vscode.window.showInformationMessage('Open a shader first.');
    }),
  );
}
