// What passes between `lanescope preview`, the extension and the preview's page.

export type Pixel = [number, number];

export interface Control {
  path: string;
  isFloat: boolean;
  isColour: boolean;
  values: number[];
}

export interface Frame {
  id: number;
  width: number;
  height: number;
  bytes: number;
  isCoarse: boolean;
  milliseconds: number;
  nans: number;
  infinities: number;
  controls: Control[];
  textures: string[];
  hasCamera: boolean;
  hasVertices: boolean;
  isAnimated: boolean;
}

export type Answer =
  | (Frame & { pixels: Uint8Array })
  | { id?: number; error: string }
  | { pixel: Pixel; values: string[] | null };

/** What the page's controls say. */
export interface Scene {
  time: number;
  frame: number;
  mouse?: Pixel;
  isPressed: boolean;
  camera: [yaw: number, pitch: number, distance: number];
  uniforms: Record<string, number[]>;
}

/** What the extension keeps, since it comes from a dialogue or a command. */
export interface Setup {
  size: Pixel;
  /** As `--show` and `--mesh` take them. Empty for the default. */
  view: string;
  mesh: string;
  textures: Record<string, string>;
}

export type ToPage = Answer | { setup: Setup };

export type FromPage =
  | { draw: Scene }
  | { read: Pixel }
  | { debug: Pixel; vertex?: number }
  | { view: string }
  /** `null` asks for a file. */
  | { mesh: string | null }
  | { texture: string }
  | { reset: true };
