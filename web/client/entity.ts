import type { Access } from "./access.ts";
import type { AnyGame, Game } from "./game.ts";
import type { Path } from "./path.ts";
import type { Point, Ref } from "./protocol.ts";

/** A replicated entity. Each frame mutates the same object. */
export class Entity<G extends Game = AnyGame> {
  // Rendering lags the frames, so ticks before #pathChangedAt still need the previous path.
  #previousPath: Path | null = null;
  #pathChangedAt = Number.NEGATIVE_INFINITY;
  readonly ref: Ref;
  access: Access;
  readonly components: Readonly<Partial<G["components"]>>;
  /** Null if the entity has no position, such as a camera. */
  path: Path | null;

  constructor(ref: Ref, access: Access, components: Readonly<Partial<G["components"]>>, path: Path | null) {
    this.ref = ref;
    this.access = access;
    this.components = components;
    this.path = path;
  }

  /** Returns the interpolated position at `tick`, such as Client.now(). Pass `into` to avoid an allocation. */
  pointAt(tick: number, into?: Point): Point | undefined {
    return ((tick < this.#pathChangedAt && this.#previousPath) || this.path)?.at(tick, into);
  }

  /** @internal */
  setPath(path: Path | null, startTick: number): void {
    if (startTick > this.#pathChangedAt) this.#previousPath = this.path;
    this.#pathChangedAt = startTick;
    this.path = path;
  }
}
