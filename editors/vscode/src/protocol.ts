// Lanescope's additions to LSP, as `docs/editors.md` describes them.

import {
  type Diagnostic,
  type Location,
  NotificationType,
  type Position,
  type Range,
  RequestType,
  type TextDocumentIdentifier,
} from 'vscode-languageclient/node';

export const LANGUAGES = ['glsl', 'spvasm', 'lir'];

/** The command that code lenses and code actions carry to open a view. */
export const SHOW_VIEW = 'lanescope.showView';

/** The language of a document that is opened only so that the server knows its text. */
export const TEXT_ONLY = 'lanescope-text';

export interface ViewOptions {
  view: string;
  function?: string;
  after?: string;
  diff?: boolean;
  target?: string;
  profile?: string;
}

export interface ViewParams extends ViewOptions {
  textDocument: TextDocumentIdentifier;
  position?: Position;
  fallbackFunction?: string;
}

export interface View {
  text: string;
  language: string;
  stale: boolean;
  lines: { line: number; location: Location }[];
  function: string | null;
}

export interface Choices {
  passes: string[];
  profiles: string[];
  targets: string[];
  variants: string[];
  functions: string[];
  variant: string | null;
  dialect: string | null;
  args: string[];
}

export interface Built {
  uri: string;
  outputs: string[];
  ok: boolean;
  failures: string[];
}

/** What to run, and which invocation of it to show. */
export interface Launch {
  args: string[];
  invocation?: number[];
  pixel?: number[];
}

export interface Runnable extends Launch {
  range: Range;
  kind: 'shader' | 'run' | 'test';
  name: string;
  stage: string;
  program: string;
}

export interface RunResult {
  focus: string;
  values: { location: Location; name: string; value: string; count: number }[];
  faults: { uri: string; diagnostic: Diagnostic }[];
  standIns: string[];
}

interface AboutDocument {
  textDocument: TextDocumentIdentifier;
}

export const viewRequest = new RequestType<ViewParams, View, void>('lanescope/view');
export const choicesRequest = new RequestType<AboutDocument, Choices, void>('lanescope/choices');
export const runnablesRequest = new RequestType<AboutDocument, Runnable[], void>('lanescope/runnables');
export const runRequest = new RequestType<AboutDocument & Launch & { check: boolean }, RunResult, void>(
  'lanescope/run',
);
export const selectVariant = new NotificationType<AboutDocument & { variant: string }>(
  'lanescope/selectVariant',
);
export const viewsChanged = new NotificationType<{ uri: string }>('lanescope/viewsChanged');
export const built = new NotificationType<Built>('lanescope/built');
