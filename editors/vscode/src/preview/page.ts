// The script of the preview's page. It asks for a frame only when the last one has been answered.

import { lastPart, textureRow, uniformRow } from './inputs';
import type { Frame, FromPage, Pixel, Scene, Setup, ToPage } from './messages';

declare function acquireVsCodeApi(): { postMessage(message: FromPage): void };

const DEGREES_PER_PIXEL = 0.4;
/** A press that moves less than this is a click. */
const DRAG_PIXELS = 3;

const editor = acquireVsCodeApi();
const find = <Kind extends HTMLElement>(selector: string) => document.querySelector(selector) as Kind;
const canvas = find<HTMLCanvasElement>('canvas');
const [viewList, meshList] = [find<HTMLSelectElement>('#view'), find<HTMLSelectElement>('#mesh')];
const timeSlider = find<HTMLInputElement>('#time');

const start = (): Scene => ({ time: 0, frame: 0, isPressed: false, camera: [25, 20, 3.4], uniforms: {} });
let scene = start();
let setup: Setup = { size: [512, 512], view: '', mesh: '', textures: {} };
let shown: Frame | undefined;
let [isPlaying, isWaiting, isOutdated] = [true, false, false];
let lastTick: number | undefined;
let [hovered, debugged, pressedAt]: (Pixel | undefined)[] = [];
let rowsMadeFrom = '';

function draw(): void {
  isOutdated = isWaiting;
  if (!isWaiting) editor.postMessage({ draw: scene });
  isWaiting = true;
}

function tick(now: number): void {
  const isRunning = isPlaying && shown?.isAnimated && find('#error').hidden;
  if (isRunning && !isWaiting) {
    scene.time += (now - (lastTick ?? now)) / 1000;
    scene.frame++;
    lastTick = now;
    draw();
  }
  if (!isRunning) lastTick = undefined;
  requestAnimationFrame(tick);
}

function play(plays: boolean): void {
  isPlaying = plays;
  find('#play').textContent = plays ? 'Pause' : 'Play';
}

function showFrame(frame: Frame, pixels: Uint8Array): void {
  shown = frame;
  Object.assign(canvas, { width: frame.width, height: frame.height });
  canvas.getContext('2d')?.putImageData(new ImageData(new Uint8ClampedArray(pixels), frame.width), 0, 0);
  const marks = [
    frame.nans ? `, ${frame.nans} NaN in magenta` : '',
    frame.infinities ? `, ${frame.infinities} infinite in cyan` : '',
  ];
  find('#figures').textContent =
    `${frame.milliseconds.toFixed(0)} ms${frame.isCoarse ? ', coarse' : marks.join('')}`;
  find('#timeline').hidden = !frame.isAnimated;
  find('#clock').textContent = `${scene.time.toFixed(2)} s`;
  Object.assign(timeSlider, { max: Math.max(Number(timeSlider.max), scene.time), value: scene.time });
  showRows(frame);
  if (hovered) editor.postMessage({ read: hovered });
}

/** They are made anew only when they would differ, so a slider stays under the pointer. */
function showRows({ controls, textures }: Frame): void {
  const shapes = controls.map(({ path, isFloat, values }) => [path, isFloat, values.length]);
  const madeFrom = JSON.stringify([shapes, textures, setup.textures]);
  if (madeFrom === rowsMadeFrom) return;
  rowsMadeFrom = madeFrom;
  const isDeclared = ([path]: [string, unknown]) => controls.some((control) => control.path === path);
  scene.uniforms = Object.fromEntries(Object.entries(scene.uniforms).filter(isDeclared));
  find('#inputs').replaceChildren(
    ...controls.flatMap((control) =>
      uniformRow(control, (values) => {
        scene.uniforms[control.path] = values;
        draw();
      }),
    ),
    ...textures.flatMap((texture) =>
      textureRow(texture, setup.textures[texture], () => editor.postMessage({ texture })),
    ),
  );
}

function showSetup(): void {
  const choose = (list: HTMLSelectElement, own: HTMLOptionElement, value: string, text: string) => {
    const isListed = [...list.options].some((option) => option !== own && option.value === value);
    if (!isListed) Object.assign(own, { value, text, hidden: false });
    list.value = value;
  };
  choose(viewList, find('#expression'), setup.view, setup.view.replace(/@.*:/, ' after line '));
  choose(meshList, find('#mesh-file'), setup.mesh, lastPart(setup.mesh));
  canvas.style.width = `${setup.size[0]}px`;
}

function readout([x, y]: Pixel, values: string[]): string {
  const [first, second] = values.map(Number);
  if (setup.view === 'cost') return `${x}, ${y}: ${first} instructions`;
  if (setup.view === 'divergence') return `${x}, ${y}: ${(100 * (second ?? 0)).toFixed(0)}% of its quad idle`;
  return `${x}, ${y}: ${values.join('  ')}`;
}

addEventListener('message', ({ data }: MessageEvent<ToPage>) => {
  if ('setup' in data) {
    setup = data.setup;
    showSetup();
  } else if ('pixel' in data) {
    if (data.values) find('#readout').textContent = readout(data.pixel, data.values);
  } else {
    const error = 'error' in data ? data.error : '';
    Object.assign(find('#error'), { textContent: error, hidden: !error });
    canvas.classList.toggle('outdated', error !== '');
    if ('pixels' in data) showFrame(data, data.pixels);
    isWaiting = false;
    if (isOutdated) draw();
  }
});

function pixelOf({ offsetX, offsetY }: MouseEvent): Pixel {
  const along = (share: number, side: number) => Math.min(Math.max(Math.floor(share * side), 0), side - 1);
  return [
    along(offsetX / canvas.clientWidth, setup.size[0]),
    along(offsetY / canvas.clientHeight, setup.size[1]),
  ];
}

canvas.onpointerdown = (event) => {
  if (event.button !== 0) return;
  pressedAt = [event.offsetX, event.offsetY];
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  editor.postMessage({ read: (hovered = pixelOf(event)) });
  if (!pressedAt) return;
  const [right, down] = [event.offsetX - pressedAt[0], event.offsetY - pressedAt[1]];
  if (!scene.isPressed && Math.hypot(right, down) < DRAG_PIXELS) return;
  pressedAt = [event.offsetX, event.offsetY];
  Object.assign(scene, { isPressed: true, mouse: hovered });
  if (shown?.hasCamera) {
    scene.camera[0] -= right * DEGREES_PER_PIXEL;
    scene.camera[1] = Math.min(Math.max(scene.camera[1] + down * DEGREES_PER_PIXEL, -89), 89);
  }
  draw();
};
canvas.onpointerup = (event) => {
  if (scene.isPressed) {
    scene.isPressed = false;
    draw();
  } else if (pressedAt) {
    play(false);
    editor.postMessage({ debug: (debugged = pixelOf(event)) });
    find('#vertices').hidden = !shown?.hasVertices;
  }
  pressedAt = undefined;
};
canvas.onpointerleave = () => (hovered = undefined);
canvas.onwheel = (event) => {
  if (!shown?.hasCamera) return;
  event.preventDefault();
  scene.camera[2] = Math.min(Math.max(scene.camera[2] * Math.exp(event.deltaY / 1000), 0.2), 50);
  draw();
};

find('#vertices').onclick = ({ target }) => {
  if (debugged && target instanceof HTMLButtonElement)
    editor.postMessage({ debug: debugged, vertex: Number(target.value) });
};
find('#play').onclick = () => play(!isPlaying);
find('#reset').onclick = () => {
  [scene, rowsMadeFrom] = [start(), ''];
  draw();
  editor.postMessage({ reset: true });
};
timeSlider.oninput = () => {
  play(false);
  scene.time = timeSlider.valueAsNumber;
  draw();
};
viewList.onchange = () => editor.postMessage({ view: viewList.value });
meshList.onchange = () => editor.postMessage({ mesh: meshList.value === '?' ? null : meshList.value });

draw();
requestAnimationFrame(tick);
