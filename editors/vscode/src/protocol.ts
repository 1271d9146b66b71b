// Lanescope's additions to LSP, as `docs/editors.md` describes them.

import {
  type Diagnostic,
  type Hover,
  type Location,
  NotificationType,
  type Position,
  type Range,
  RequestType,
  type TextDocumentIdentifier,
} from 'vscode-languageclient/node';

export const OWN_LANGUAGES = ['glsl', 'spvasm', 'lir'];
export const FOREIGN_LANGUAGES = ['slang', 'hlsl', 'wgsl'];
export const LANGUAGES = [...OWN_LANGUAGES, ...FOREIGN_LANGUAGES];

/** The command that code lenses and code actions carry to open a view. */
export const SHOW_VIEW = 'lanescope.showView';

/** The language of a document that is opened only so that the server knows its text. */
export const TEXT_ONLY = 'lanescope-text';

export interface ViewOptions {
  view: string;
  function?: string;
  after?: string;
  diff?: boolean;
  /** These two go over the one choice, for a pane that has to differ from it. */
  target?: string;
  profile?: string;
}

export interface ViewParams extends ViewOptions {
  position?: Position;
  fallbackFunction?: string;
  wholeAtEntry?: boolean;
  annotate?: boolean;
}

export interface View {
  text: string;
  language: string;
  title: string;
  target: string;
  stale: boolean;
  start: number;
  lines: { line: number; location: Location }[];
  divergent: [line: number, start: number, end: number][];
  function: string | null;
}

export interface Pass {
  name: string;
  outcome: 'input' | 'changed' | 'unchanged' | 'off';
  instructions: number;
  job: string;
}

export interface Machine {
  profile?: string;
  subgroupSize?: number;
  target?: string;
}

export interface Choices {
  profiles: string[];
  targets: string[];
  variants: string[];
  functions: string[];
  variant: string | null;
  profile: string | null;
  subgroupSize: number | null;
  target: string;
  shader: string | null;
  dialect: string | null;
  args: string[];
}

export interface Overview {
  gpus: { target: string; summary: string; figures: string[] }[];
  resources?: { name: string; summary: string; location?: Location }[];
}

export interface Includer {
  shader: string;
  isSharedWithC: boolean;
}

export interface BuiltShader {
  uri: string;
  outputs: string[];
  failures: { message: string; location?: Location }[];
}

export interface Built {
  uri: string;
  shaders: BuiltShader[];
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

export interface AboutDocument {
  textDocument: TextDocumentIdentifier;
}

export const viewRequest = new RequestType<AboutDocument & ViewParams, View, void>('lanescope/view');
export const passesRequest = new RequestType<
  AboutDocument & ViewParams,
  { subject: string; passes: Pass[] },
  void
>('lanescope/passes');
export const explainRequest = new RequestType<
  AboutDocument & { language: string; target: string; text: string; character: number },
  Hover | null,
  void
>('lanescope/explain');
export const choicesRequest = new RequestType<AboutDocument, Choices, void>('lanescope/choices');
export const overviewRequest = new RequestType<AboutDocument, Overview, void>('lanescope/overview');
export const includerRequest = new RequestType<AboutDocument, Includer | null, void>('lanescope/includer');
export const runnablesRequest = new RequestType<AboutDocument, Runnable[], void>('lanescope/runnables');
export const runRequest = new RequestType<AboutDocument & Launch & { check: boolean }, RunResult, void>(
  'lanescope/run',
);
export const select = new NotificationType<Machine>('lanescope/select');
export const selectVariant = new NotificationType<AboutDocument & { variant: string }>(
  'lanescope/selectVariant',
);
export const viewsChanged = new NotificationType<{ uri: string }>('lanescope/viewsChanged');
export const figuresChanged = new NotificationType<{ uri: string }>('lanescope/figuresChanged');
export const built = new NotificationType<Built>('lanescope/built');
