// The one choice of profile, subgroup size and target, and each shader's variant. The workspace remembers them.

import type * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import { type Machine, select, selectVariant } from './protocol';

export interface Choice {
  machine: Machine;
  /** By the URI of the shader. */
  variants: Record<string, string>;
}

const KEY = 'choice';

function recall(memory: vscode.Memento): Choice {
  return memory.get(KEY, { machine: {}, variants: {} });
}

export function remember(memory: vscode.Memento, change: Partial<Choice>): void {
  const { machine, variants } = recall(memory);
  void memory.update(KEY, {
    machine: { ...machine, ...change.machine },
    variants: { ...variants, ...change.variants },
  });
}

export async function tellOfChoice(client: LanguageClient, memory: vscode.Memento): Promise<void> {
  const { machine, variants } = recall(memory);
  await client.sendNotification(select, machine);
  for (const [uri, variant] of Object.entries(variants)) {
    await client.sendNotification(selectVariant, { textDocument: { uri }, variant });
  }
}
