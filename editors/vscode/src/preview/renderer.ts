// The `lanescope preview` process behind one preview.

import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import * as vscode from 'vscode';
import { binary } from '../server';
import type { Answer, Frame, Pixel } from './messages';

/** A process that has been silent for this long is replaced at the next edit. */
const PATIENCE_MS = 5000;

export class Renderer implements vscode.Disposable {
  private process?: ChildProcessWithoutNullStreams;
  private unread = Buffer.alloc(0);
  private lastId = 0;
  private waitingSince?: number;

  constructor(private readonly answered: (answer: Answer) => void) {}

  draw(args: string[], pressed: boolean, hasChanged: boolean): void {
    if (hasChanged && Date.now() - (this.waitingSince ?? Infinity) > PATIENCE_MS) this.dispose();
    const texts = hasChanged || !this.process ? unsavedTexts() : undefined;
    this.process ??= this.start();
    this.waitingSince ??= Date.now();
    this.send({ id: ++this.lastId, args, pressed, texts });
  }

  read(pixel: Pixel): void {
    this.send({ pixel });
  }

  dispose(): void {
    this.process?.kill();
    this.process = this.waitingSince = undefined;
    this.unread = Buffer.alloc(0);
  }

  private send(message: object): void {
    this.process?.stdin.write(`${JSON.stringify(message)}\n`);
  }

  private start(): ChildProcessWithoutNullStreams {
    const { command, options } = binary();
    const process = spawn(command, ['preview'], options);
    const fail = (reason: string) => {
      if (this.process !== process) return;
      this.dispose();
      this.answered({ error: `The preview has stopped: ${reason}` });
    };
    let complaint = '';
    process.stdout.on('data', (chunk: Buffer) => this.process === process && this.receive(chunk));
    process.stderr.on('data', (chunk: Buffer) => (complaint = (complaint + String(chunk)).slice(-2000)));
    process.stdin.on('error', () => undefined);
    process.on('error', (error) => fail(error.message));
    process.on('close', (status, signal) => fail(complaint || String(signal ?? status)));
    return process;
  }

  /** Each answer is a line of JSON, and then as many bytes as it announces. */
  private receive(chunk: Buffer): void {
    this.unread = Buffer.concat([this.unread, chunk]);
    for (let start; (start = this.unread.indexOf('\n') + 1) > 0;) {
      const header = JSON.parse(this.unread.toString('utf8', 0, start)) as Partial<Frame>;
      const end = start + (header.bytes ?? 0);
      if (this.unread.length < end) return;
      const pixels = header.bytes ? new Uint8Array(this.unread.subarray(start, end)) : undefined;
      this.unread = this.unread.subarray(end);
      if (header.id === this.lastId) this.waitingSince = undefined;
      this.answered({ ...header, ...(pixels && { pixels }) } as Answer);
    }
  }
}

function unsavedTexts(): Record<string, string> {
  const unsaved = vscode.workspace.textDocuments.filter((it) => it.isDirty && it.uri.scheme === 'file');
  return Object.fromEntries(unsaved.map((it) => [it.uri.fsPath, it.getText()]));
}
