import { Emitter } from "../client/emitter.ts";
import type { AnyGame, Client, Entity, Game, Point } from "../client/index.ts";
import { button, el, patch } from "./dom.ts";
import { listenForGestures, listenForKeys } from "./gestures.ts";
import { type Spot, View } from "./view.ts";

/** An entity with its screen position. The object is reused for another entity in the next rendered frame. */
export interface Sight<G extends Game = AnyGame> extends Spot {
  entity: Entity<G>;
}

export interface StageOptions {
  /**
   * The minimum, initial and maximum View.size. It is read at each zoom, so a getter can follow the server's
   * rules.
   */
  sizes: [min: number, initial: number, max: number];
  tilt?: number;
}

export interface StageEvents<G extends Game> {
  /** Render one frame, in CSS pixels. */
  draw: [g: CanvasRenderingContext2D, tick: number];
  /** Update the panels. Emitted every 200 ms, and after each click or key release. */
  refresh: [];
  tap: [point: Point, entity?: Entity<G>];
  key: [event: KeyboardEvent];
  /** The arrow keys or WASD that are held have changed. */
  direction: [direction: Point];
}

/** The margin outside the screen, in pixels, within which a sprite may still be partly visible. */
const cullMargin = 60;

/**
 * A canvas that fills the window, or on a phone the area outside the panels. Its view follows the player's avatar,
 * or pans freely if there is none.
 */
export class Stage<G extends Game = AnyGame> extends Emitter<StageEvents<G>> {
  readonly canvas = el("canvas", { id: "stage" });
  readonly view: View;
  /** The entities on the screen, sorted back to front. */
  readonly sights: Sight<G>[] = [];
  hovered?: Entity<G>;
  /** The number of frames rendered in the last second. */
  rate = 0;
  /** The hit-test distance from `pixel` to an entity, in pixels. Return Infinity to make the entity unselectable. */
  distance = (sight: Sight<G>, pixel: Point) => Math.hypot(sight.x - pixel.x, sight.y - pixel.y);

  readonly #panelTabs = el("nav", { id: "panel-tabs" });
  #pointer?: Point;
  #direction: Point = { x: 0, y: 0 };
  #target: { size: number; centre?: Point; anchor?: Point };
  #drawnAt = 0;
  #frameCount = 0;
  readonly client: Client<G>;
  private readonly options: StageOptions;

  constructor(client: Client<G>, options: StageOptions) {
    super();
    this.client = client;
    this.options = options;
    this.view = Object.assign(new View(options.tilt), {
      x: client.game.width / 2,
      y: client.game.height / 2,
      size: options.sizes[1],
    });
    this.#target = { size: this.view.size };
    document.body.prepend(this.canvas, this.#panelTabs);
    this.#fitWindow();
    this.#addInputListeners();
    setInterval(() => this.refresh(), 200);
    setInterval(() => {
      [this.rate, this.#frameCount] = [this.#frameCount, 0];
    }, 1000);
    const g = this.canvas.getContext("2d", { alpha: false }) as CanvasRenderingContext2D;
    const onAnimationFrame = (time: number) => {
      requestAnimationFrame(onAnimationFrame);
      this.#renderFrame(g, time);
    };
    requestAnimationFrame(onAnimationFrame);
    Object.assign(globalThis, { client, stage: this }); // for the browser's console
  }

  /** Animates the view to `centre`, to `size`, or both. */
  flyTo(centre?: Point, size = this.#target.size): void {
    const [minSize, , maxSize] = this.options.sizes;
    this.#target = { centre, size: Math.min(Math.max(size, minSize), maxSize) };
  }

  /** Whether the view has reached the target of flyTo. */
  get settled(): boolean {
    const { size, centre = this.view } = this.#target;
    return (
      this.view.size === size && Math.hypot(centre.x - this.view.x, centre.y - this.view.y) * this.view.scale < 0.5
    );
  }

  refresh(): void {
    this.emit("refresh");
    const panels = [...document.querySelectorAll(".panel[aria-label]:not(:empty)")];
    patch(
      this.#panelTabs,
      panels.map((panel) => button(panel.ariaLabel, () => void panel.scrollIntoView())),
    );
  }

  /** Refreshes the panels, and scrolls to the one that a CSS selector matches, which on a phone may be off the screen. */
  reveal(selector: string): void {
    this.refresh();
    document.querySelector(selector)?.scrollIntoView();
  }

  #addInputListeners(): void {
    const { view } = this;
    const zoom = (factor: number, anchor?: Point) => {
      this.flyTo(undefined, this.#target.size * factor);
      this.#target.anchor = anchor;
    };
    listenForGestures(this.canvas, {
      hover: (pixel) => {
        this.#pointer = pixel;
      },
      tap: (pixel) => this.emit("tap", this.#clampToMap(view.unproject(pixel)), this.#pickEntity(pixel)),
      drag: (from, to) => {
        this.#target.centre = undefined;
        view.pin(view.unproject(from), to);
      },
      zoom,
    });
    listenForKeys(
      (event) => {
        if (event.key === "-") zoom(1.25);
        else if (event.key === "+" || event.key === "=") zoom(0.8);
        else this.emit("key", event);
      },
      (direction) => {
        [this.#direction, this.#target.centre] = [direction, undefined];
        this.emit("direction", direction);
      },
    );
    this.client.on("status", (status) => {
      // A key may have been held since before the reconnection.
      if (status === "online" && (this.#direction.x || this.#direction.y)) this.emit("direction", this.#direction);
    });
    addEventListener("keyup", () => this.refresh());
    addEventListener("click", ({ detail: byPointer }) => {
      // Remove the focus, or the next Enter or Space would activate the button again.
      if (byPointer && document.activeElement instanceof HTMLButtonElement) document.activeElement.blur();
      this.refresh();
    });
  }

  #clampToMap({ x, y }: Point): Point {
    const { width, height } = this.client.game;
    return { x: Math.round(Math.min(Math.max(x, 0), width - 1)), y: Math.round(Math.min(Math.max(y, 0), height - 1)) };
  }

  #pickEntity(pixel: Point): Entity<G> | undefined {
    let [nearest, minDistance]: [Entity<G> | undefined, number] = [undefined, 13];
    for (const sight of this.sights) {
      const distance = this.distance(sight, pixel);
      if (distance <= minDistance) [nearest, minDistance] = [sight.entity, distance];
    }
    return nearest;
  }

  #fitWindow(): void {
    const { clientWidth, clientHeight } = this.canvas;
    const [width, height] = [Math.round(clientWidth * devicePixelRatio), Math.round(clientHeight * devicePixelRatio)];
    if (width !== this.canvas.width || height !== this.canvas.height) Object.assign(this.canvas, { width, height });
    this.view.resize(clientWidth, clientHeight);
  }

  #renderFrame(g: CanvasRenderingContext2D, time: number): void {
    const tick = this.client.now();
    this.#fitWindow();
    this.#updateView(Math.min(time - this.#drawnAt, 250) / 1000, this.client.self?.pointAt(tick));
    this.#drawnAt = time;
    this.#frameCount++;
    this.#updateSights(tick);
    this.hovered = this.#pointer && this.#pickEntity(this.#pointer);
    this.canvas.classList.toggle("pointing", this.hovered !== undefined);
    g.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.emit("draw", g, tick);
  }

  #updateView(seconds: number, avatar?: Point): void {
    const { view } = this;
    const { size, centre, anchor } = this.#target;
    const easing = 1 - Math.exp(-10 * seconds);
    const anchorPoint = anchor && view.unproject(anchor);
    view.size = Math.abs(size / view.size - 1) < 0.001 ? size : view.size * (size / view.size) ** easing;
    if (avatar) {
      Object.assign(view, avatar);
      return;
    }
    if (anchorPoint) view.pin(anchorPoint, anchor);
    const x = view.x + ((centre?.x ?? view.x) - view.x) * easing + this.#direction.x * view.size * seconds;
    const y = view.y + ((centre?.y ?? view.y) - view.y) * easing + this.#direction.y * view.size * seconds;
    view.x = Math.min(Math.max(x, 0), this.client.game.width);
    view.y = Math.min(Math.max(y, 0), this.client.game.height);
  }

  #updateSights(tick: number): void {
    const { view, sights } = this;
    const point = { x: 0, y: 0 };
    let count = 0;
    for (const entity of this.client.entities.values()) {
      if (!entity.pointAt(tick, point)) continue;
      const sight = sights[count] ?? { entity, x: 0, y: 0, scale: 0 };
      const { x, y } = view.project(point, sight);
      sight.entity = entity;
      if (x > -cullMargin && x < view.width + cullMargin && y > -cullMargin && y < view.height + cullMargin)
        sights[count++] = sight;
    }
    sights.length = count;
    sights.sort((a, b) => a.y - b.y);
  }
}
