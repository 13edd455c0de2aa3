import type { Point } from "./protocol.ts";

/** Straight-line movement at a constant speed. An entity at rest has speed 0. */
export class Path {
  readonly #length: number;
  readonly from: Point;
  readonly to: Point;
  /** In world units per second. */
  readonly speed: number;
  /** The tick at which the entity was at `from`. */
  readonly start: number;
  private readonly tickRate: number;

  constructor(from: Point, to: Point, speed: number, start: number, tickRate: number) {
    this.from = from;
    this.to = to;
    this.speed = speed;
    this.start = start;
    this.tickRate = tickRate;
    const dx = to.x - from.x;
    const dy = to.y - from.y;
    this.#length = Math.sqrt(dx * dx + dy * dy); // Math.hypot may round differently from the server
  }

  /** @internal */
  static decode(value: unknown, tick: number, tickRate: number): Path | null {
    if (value === null) return null;
    const [x, y, toX = x, toY = y, speed = 0, age = 0] = value as [number, number, ...number[]];
    return new Path({ x, y }, { x: toX, y: toY }, speed, tick - Number(age), tickRate);
  }

  /** The fraction of the path covered at `tick`, from 0 to 1. */
  progress(tick: number): number {
    const distance = (this.speed * (tick - this.start)) / this.tickRate;
    return distance >= this.#length || this.#length === 0 ? 1 : Math.max(0, distance / this.#length);
  }

  /** The interpolated position at `tick`, which may be fractional. */
  at(tick: number, into: Point = { x: 0, y: 0 }): Point {
    const fraction = this.progress(tick);
    into.x = this.from.x + (this.to.x - this.from.x) * fraction;
    into.y = this.from.y + (this.to.y - this.from.y) * fraction;
    return into;
  }

  /** The integer position that the server has at an integer `tick`. */
  exactlyAt(tick: number): Point {
    const fraction = this.progress(tick);
    return {
      x: this.from.x + Math.floor((this.to.x - this.from.x) * fraction + 0.5),
      y: this.from.y + Math.floor((this.to.y - this.from.y) * fraction + 0.5),
    };
  }

  /** Returns the path to `goal` that starts from this path's position at `tick`, with the same speed. */
  toward(goal: Point, tick: number): Path {
    return new Path(this.exactlyAt(tick), goal, this.speed, tick, this.tickRate);
  }
}
