import type { Point } from "../client/index.ts";

/** A screen position, with the scale there in pixels per world unit. */
export interface Spot extends Point {
  scale: number;
}

/**
 * The world area that the screen shows, and the projection between the two. With a tilt the area is a trapezoid,
 * wider at the top.
 */
export class View {
  /** The point of the world in the middle of the screen. */
  x = 0;
  y = 0;
  /** The square root of the visible area, by which the server picks a camera's layer. */
  size = 1000;
  #width = 1;
  #height = 1;
  #sizeAtScale1 = 1;
  readonly #verticalScale: number;
  readonly #tilt: number;

  /** The tilt runs from 0, straight down, to about 0.6. */
  constructor(tilt = 0) {
    this.#tilt = tilt;
    this.#verticalScale = 1 - tilt / 3;
  }

  get width(): number {
    return this.#width;
  }

  get height(): number {
    return this.#height;
  }

  /** Pixels for each unit, in the middle of the screen. */
  get scale(): number {
    return this.#sizeAtScale1 / this.size;
  }

  set scale(scale: number) {
    this.size = this.#sizeAtScale1 / scale;
  }

  resize(width: number, height: number): void {
    [this.#width, this.#height] = [Math.max(width, 1), Math.max(height, 1)];
    const [farLeft, farRight, nearRight, nearLeft] = this.corners();
    const area = ((farRight.x - farLeft.x + nearRight.x - nearLeft.x) / 2) * (nearLeft.y - farLeft.y);
    // As on the server, a very elongated shape is sized by its longest extent instead of its area.
    const maxExtent = Math.max(farRight.x - farLeft.x, Math.hypot(nearRight.x - farLeft.x, nearRight.y - farLeft.y));
    this.#sizeAtScale1 = Math.sqrt(Math.max(area, maxExtent ** 2 / 8)) * this.scale;
  }

  project(point: Point, into: Spot = { x: 0, y: 0, scale: 0 }): Spot {
    const scale = this.scale;
    // Clamp, because points far below the screen would be behind the camera.
    const offsetY = Math.min((point.y - this.y) * scale, 1.2 * this.#height);
    const depth = 1 - (this.#tilt * offsetY) / this.#height;
    into.x = this.#width / 2 + ((point.x - this.x) * scale) / depth;
    into.y = this.#height / 2 + (offsetY * this.#verticalScale) / depth;
    into.scale = scale / depth;
    return into;
  }

  unproject(pixel: Point): Point {
    const pixelOffsetY = Math.max(pixel.y - this.#height / 2, -this.#height); // a drag can pass the horizon
    const offsetY = pixelOffsetY / (this.#verticalScale + (this.#tilt * pixelOffsetY) / this.#height);
    const depth = 1 - (this.#tilt * offsetY) / this.#height;
    return { x: this.x + ((pixel.x - this.#width / 2) * depth) / this.scale, y: this.y + offsetY / this.scale };
  }

  /** The world points under the screen's corners, clockwise from the top left. */
  corners(): [Point, Point, Point, Point] {
    const unprojectCorner = (x: number, y: number) => this.unproject({ x: x * this.#width, y: y * this.#height });
    return [unprojectCorner(0, 0), unprojectCorner(1, 0), unprojectCorner(1, 1), unprojectCorner(0, 1)];
  }

  /** The centre and size at which a rectangle just fits on the screen. */
  framing(middle: Point, width: number, height: number): [centre: Point, size: number] {
    const [far, , nearRight, nearLeft] = this.corners();
    const factor = Math.max(width / (nearRight.x - nearLeft.x), height / (nearLeft.y - far.y));
    return [{ x: middle.x, y: middle.y + factor * (this.y - (far.y + nearLeft.y) / 2) }, factor * this.size];
  }

  /** Moves so that a point of the world is under a pixel. */
  pin(point: Point, pixel: Point): void {
    const current = this.unproject(pixel);
    this.x += point.x - current.x;
    this.y += point.y - current.y;
  }
}
