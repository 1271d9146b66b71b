// The debug adapter under Microsoft's own test client.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { DebugClient } from '@vscode/debugadapter-testsupport';
import { binary, repository } from './workbench.mjs';

const program = join(repository, 'docs/examples/reverse.comp');

async function withClient(use) {
  const adapter = spawn(binary, ['dap']);
  const client = new DebugClient('', '', 'lanescope');
  client.defaultTimeout = 60_000;
  client.connect(adapter.stdout, adapter.stdin);
  try {
    await use(client);
    const exit = new Promise((resolve) => adapter.on('exit', resolve));
    await client.disconnectRequest();
    assert.equal(await exit, 0);
  } finally {
    adapter.kill();
  }
}

test('a breakpoint is hit, and a step goes back from it', () =>
  withClient(async (client) => {
    await client.hitBreakpoint({ program, invocation: [3, 0, 0] }, { path: program, line: 9 });
    const { result } = (await client.evaluateRequest({ expression: 'last - index' })).body;
    assert.equal(result, '60');
    await Promise.all([
      client.stepBackRequest({ threadId: 4 }),
      client.assertStoppedLocation('step', { line: 8 }),
    ]);
  }));

test('a fault stops the run', () =>
  withClient((client) =>
    Promise.all([
      client.configurationSequence(),
      client.launch({ program }),
      client.assertStoppedLocation('exception', { path: program, line: 17 }),
    ]),
  ));
