// The rows under the picture: sliders or a colour picker for each uniform, and a button for each texture.

import type { Control } from './messages';

function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  children: Node[] = [],
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function row(name: string, children: Node[]): Node[] {
  return [element('label', { textContent: name }), element('div', { className: 'bar' }, children)];
}

/** A slider for a guessed range, and a field that takes any number. */
function numberInputs(ariaLabel: string, value: number, isFloat: boolean, set: (to: number) => void): Node[] {
  const step = isFloat ? 'any' : '1';
  const slider = element('input', { type: 'range', step, ariaLabel });
  const field = element('input', { type: 'number', step, ariaLabel });
  const place = (at: number) => {
    const most = Math.max(isFloat ? 1 : 10, Math.ceil(2 * Math.abs(at)));
    Object.assign(slider, { min: at < 0 ? -most : 0, max: most, value: at });
  };
  const write = (at: number) => (field.valueAsNumber = isFloat ? Number(at.toPrecision(3)) : at);
  place(value);
  write(value);
  slider.oninput = () => set(write(slider.valueAsNumber));
  field.oninput = () => {
    if (!field.validity.valid || field.value === '') return;
    place(field.valueAsNumber);
    set(field.valueAsNumber);
  };
  return [slider, field];
}

function colourInput(ariaLabel: string, values: number[], set: (to: number[]) => void): Node {
  const asByte = (value: number) => Math.round(255 * Math.min(Math.max(value, 0), 1));
  const digits = values.map((value) => asByte(value).toString(16).padStart(2, '0'));
  const picker = element('input', { type: 'color', value: `#${digits.join('')}`, ariaLabel });
  picker.oninput = () => set([1, 3, 5].map((at) => parseInt(picker.value.slice(at, at + 2), 16) / 255));
  return picker;
}

export function uniformRow(
  { path, isFloat, isColour, values }: Control,
  set: (to: number[]) => void,
): Node[] {
  const replace = (first: number, some: number[]) => {
    values.splice(first, some.length, ...some);
    set(values);
  };
  const numbers = values.map((value, index) => {
    const name = values.length > 1 ? `${path}.${'xyzw'.charAt(index)}` : path;
    return numberInputs(name, value, isFloat, (to) => replace(index, [to]));
  });
  if (isColour) numbers.splice(0, 3, [colourInput(path, values.slice(0, 3), (to) => replace(0, to))]);
  return row(path, numbers.flat());
}

export function textureRow(name: string, file: string | undefined, onclick: () => void): Node[] {
  return row(name, [element('button', { textContent: file ? lastPart(file) : 'Choose a file...', onclick })]);
}

export function lastPart(path: string): string {
  return path.replace(/.*[\\/]/, '');
}
