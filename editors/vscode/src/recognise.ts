// Gives the language GLSL to the shaders whose suffixes other languages have too, such as F# and its `.fs`, and to
// the headers that only shaders include. Finds the scripts that hold shaders too.

import * as vscode from 'vscode';
import { isShader, SOURCE_SCHEMES } from './documents';
import { HEADER_SUFFIX } from './headers';
import { includerRequest } from './protocol';
import type { Server } from './server';

const SHARED_SUFFIX = /\.(vs|fs|gs|cs|tcs|tes|vsh|fsh|gsh|csh|mesh|task|hook)$/i;
const SCRIPT_SUFFIX = /\.([cm]?[jt]s|[jt]sx|html?|vue|svelte)$/i;
const SHADER_IN_SCRIPT =
  /\b(glsl|GLSL|glslify|vert|frag)\s*(\*\/\s*)?`|\b(vertex|fragment)Shader\s*[:=]\s*`|`\s*#version |<script[^>]*(shader|glsl|notjs)/;
const SHADERS = '**/*.{vert,frag,comp,rgen,glsl,vsh,fsh}';
const READ_LINES = 500;
const COMMENT = /\/\/.*|\/\*[^]*?\*\//g;
const GLSL =
  /^\s*#\s*(version\s+\d{3}\b|extension\s+GL_|ifdef\s+GL_ES)|\blayout\s*\(|\bvoid\s+main\s*\(\s*(void)?\s*\)|\b([biud]?vec[234]|mat[234]|sampler\w+)\s+\w+\s*[;=,()[]/m;
/** A program may hold a whole shader in a string, but then the quote or a word of its own comes first. */
const OTHER = /^#!|^[^#\n]*["'`]|\b(using|namespace|class|module|open|let|var|function|import|cbuffer)\s+\w/m;

/** The files that have been given the language. The user may take it away again. */
const recognised = new Set<string>();

function looksLikeGlsl(text: string): boolean {
  const code = text.replace(COMMENT, ' ');
  const sign = GLSL.exec(code);
  return sign !== null && !OTHER.test(code.slice(0, sign.index));
}

function isCandidate(document: vscode.TextDocument, suffix: RegExp): boolean {
  const { uri } = document;
  return (
    SOURCE_SCHEMES.includes(uri.scheme) &&
    suffix.test(uri.path) &&
    !isShader(document) &&
    !recognised.has(uri.toString())
  );
}

function claim(document: vscode.TextDocument): void {
  recognised.add(document.uri.toString());
  void vscode.languages.setTextDocumentLanguage(document, 'glsl');
}

/** RetroArch's shaders are GLSL in files named `.slang`. */
function isRetroArch(document: vscode.TextDocument): boolean {
  const isNew = document.languageId === 'slang' && !recognised.has(document.uri.toString());
  return isNew && /^#pragma stage /m.test(document.getText());
}

export function recognise(document: vscode.TextDocument): void {
  if (isRetroArch(document)) claim(document);
  if (
    isCandidate(document, SHARED_SUFFIX) &&
    looksLikeGlsl(document.getText(new vscode.Range(0, 0, READ_LINES, 0)))
  ) {
    claim(document);
  }
}

/** A script or a page that holds shaders keeps its language, and gets the server's help within them. */
export async function recogniseScript(server: Server, document: vscode.TextDocument): Promise<void> {
  if (isCandidate(document, SCRIPT_SUFFIX) && SHADER_IN_SCRIPT.test(document.getText())) {
    await server.serveBeside(document.uri);
  }
}

let hasShaders: Thenable<boolean> | undefined;

/** A header that C includes too keeps its language, and gets the server's help as well. */
export async function recogniseHeader(server: Server, document: vscode.TextDocument): Promise<void> {
  if (!isCandidate(document, HEADER_SUFFIX)) return;
  // A workspace with no shaders has no use for a server.
  hasShaders ??= vscode.workspace.findFiles(SHADERS, undefined, 1).then((found) => found.length > 0);
  if (!server.hasStarted && !(await hasShaders)) return;
  const includer = await server.ask(includerRequest, document.uri).catch(() => null);
  if (!includer || document.isClosed) return;
  if (includer.isSharedWithC) await server.serveBeside(document.uri);
  else claim(document);
}

/** Has a file be recognised again once its tab is closed. A change of language closes a document too, but keeps it. */
export function forget(document: vscode.TextDocument): void {
  if (document.isClosed) {
    recognised.delete(document.uri.toString());
  }
}
