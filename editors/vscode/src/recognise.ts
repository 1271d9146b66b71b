// Gives the language GLSL to the shaders whose suffixes other languages have too, such as F# and its `.fs`.

import * as vscode from 'vscode';

const SHARED_SUFFIX = /\.(vs|fs|gs|cs|tcs|tes|vsh|fsh|gsh|csh|mesh|task)$/i;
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

export function recognise(document: vscode.TextDocument): void {
  const { uri, languageId } = document;
  if (
    languageId !== 'glsl' &&
    SHARED_SUFFIX.test(uri.path) &&
    !recognised.has(uri.toString()) &&
    looksLikeGlsl(document.getText(new vscode.Range(0, 0, READ_LINES, 0)))
  ) {
    recognised.add(uri.toString());
    void vscode.languages.setTextDocumentLanguage(document, 'glsl');
  }
}

/** Has a file be recognised again once its tab is closed. A change of language closes a document too, but keeps it. */
export function forget(document: vscode.TextDocument): void {
  if (document.isClosed) {
    recognised.delete(document.uri.toString());
  }
}
