// The preview's page, before its script fills it in.

import { randomUUID } from 'node:crypto';
import type * as vscode from 'vscode';

const STYLE = `
  [hidden] { display: none !important; }
  body { padding: 8px 12px; }
  .bar { display: flex; align-items: center; gap: 8px; margin-bottom: 6px; white-space: nowrap; }
  button, select, input { font: inherit; border-radius: 2px; accent-color: var(--vscode-button-background); }
  button { color: var(--vscode-button-secondaryForeground); background: var(--vscode-button-secondaryBackground);
           border: 1px solid var(--vscode-button-border, transparent); padding: 2px 10px; cursor: pointer; }
  select, input[type='number'] { color: var(--vscode-input-foreground); background: var(--vscode-input-background);
           border: 1px solid var(--vscode-input-border, transparent); }
  select { max-width: 16em; padding: 2px; }
  input[type='range'] { flex: 1; min-width: 40px; }
  input[type='number'] { width: 4.5em; }
  input[type='color'] { border: none; background: none; padding: 0; height: 22px; }
  canvas { display: block; max-width: 100%; cursor: crosshair; touch-action: none;
           background: repeating-conic-gradient(#8882 0 25%, transparent 0 50%) 0 0 / 16px 16px; }
  canvas.outdated { opacity: 0.4; }
  #readout, #clock, #error, #inputs label { font-family: var(--vscode-editor-font-family); }
  #readout { flex: 1; overflow: hidden; text-overflow: ellipsis; }
  #figures { color: var(--vscode-descriptionForeground); }
  #status { margin-top: 6px; }
  #error { color: var(--vscode-errorForeground); white-space: pre-wrap; }
  #inputs { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: 0 12px; }
  #inputs .bar { flex-wrap: wrap; }`;

const BODY = `
  <div class="bar">
    <select id="view" aria-label="What is shown">
      <option value="">Colour</option><option value="cost">Cost</option><option value="divergence">Divergence</option>
      <option id="expression" hidden></option>
    </select>
    <select id="mesh" aria-label="Mesh">
      <option value="">Default mesh</option><option value="sphere">Sphere</option><option value="cube">Cube</option>
      <option value="plane">Plane</option><option id="mesh-file" hidden></option><option value="?">From a file...</option>
    </select>
    <button id="reset" title="Go back to the stand-ins and to time 0">Reset</button>
    <span id="figures"></span>
  </div>
  <div class="bar" id="timeline" hidden>
    <button id="play">Pause</button>
    <input id="time" type="range" min="0" max="30" step="0.01" value="0" aria-label="Time">
    <span id="clock"></span>
  </div>
  <canvas role="img" aria-label="The shader's picture"></canvas>
  <div class="bar" id="status">
    <span id="readout">Point at a pixel to read it, and click to debug it.</span>
    <span id="vertices" hidden>Debug its vertex
      <button value="0">0</button> <button value="1">1</button> <button value="2">2</button></span>
  </div>
  <pre id="error" hidden></pre>
  <div id="inputs"></div>`;

export function markup(script: vscode.Uri): string {
  const nonce = randomUUID();
  const policy = `default-src 'none'; style-src 'nonce-${nonce}'; script-src 'nonce-${nonce}'`;
  return (
    `<!DOCTYPE html><html><head><meta http-equiv="Content-Security-Policy" content="${policy}">` +
    `<style nonce="${nonce}">${STYLE}</style></head>` +
    `<body>${BODY}<script nonce="${nonce}" src="${script.toString()}"></script></body></html>`
  );
}
