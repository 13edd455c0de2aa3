import type { Point } from "../client/index.ts";

export interface Gestures {
  hover(pixel?: Point): void;
  tap(pixel: Point): void;
  drag(from: Point, to: Point): void;
  /** A `factor` above 1 zooms out. The pixel `anchor` stays fixed. */
  zoom(factor: number, anchor: Point): void;
}

/** The distance in pixels that a pressed pointer may move and still count as a tap. */
const dragThreshold = 6;

/** Translates mouse, wheel and touch events on `surface` into gestures. */
export function listenForGestures(surface: HTMLElement, gestures: Gestures): void {
  const pressed = new Map<number, Point>();
  const getPixel = (event: MouseEvent) => ({ x: event.clientX, y: event.clientY });
  const getDistance = (a: Point, b: Point) => Math.hypot(a.x - b.x, a.y - b.y);
  let dragging = false;

  surface.onpointerdown = (event) => {
    surface.setPointerCapture(event.pointerId);
    dragging = pressed.set(event.pointerId, getPixel(event)).size > 1;
  };
  surface.onpointermove = (event) => {
    const [from, to] = [pressed.get(event.pointerId), getPixel(event)];
    gestures.hover(to);
    if (!from || (!dragging && getDistance(from, to) < dragThreshold)) return;
    dragging = true;
    const other = [...pressed.values()].find((pixel) => pixel !== from);
    if (other) gestures.zoom(Math.max(getDistance(from, other), 1) / Math.max(getDistance(to, other), 1), other);
    else gestures.drag(from, to);
    pressed.set(event.pointerId, to);
  };
  surface.onpointerup = (event) => {
    if (pressed.delete(event.pointerId) && !dragging) gestures.tap(getPixel(event));
  };
  surface.onpointercancel = (event) => pressed.delete(event.pointerId);
  surface.onpointerleave = () => gestures.hover();
  surface.oncontextmenu = (event) => event.preventDefault();
  surface.onwheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    gestures.zoom(Math.exp(pixels / 500), getPixel(event));
  };
}

const directions: Record<string, [number, number]> = {
  ArrowUp: [0, -1],
  ArrowLeft: [-1, 0],
  ArrowDown: [0, 1],
  ArrowRight: [1, 0],
  KeyW: [0, -1],
  KeyA: [-1, 0],
  KeyS: [0, 1],
  KeyD: [1, 0],
};

/** Calls onDirection when the held arrow or WASD keys change, and onKey for other keys. Ignores typing in forms. */
export function listenForKeys(onKey: (event: KeyboardEvent) => void, onDirection: (direction: Point) => void): void {
  const heldKeys = new Set<string>();
  const reportDirection = () => {
    const sumAxis = (axis: 0 | 1) =>
      Math.sign([...heldKeys].reduce((total, key) => total + (directions[key]?.[axis] ?? 0), 0));
    onDirection({ x: sumAxis(0), y: sumAxis(1) });
  };
  addEventListener("keydown", (event) => {
    const typing = event.target instanceof Element && event.target.matches("input, select, textarea");
    if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (!directions[event.code]) onKey(event);
    else if (!heldKeys.has(event.code) && heldKeys.add(event.code)) reportDirection();
  });
  const releaseAll = () => {
    if (heldKeys.size === 0) return;
    heldKeys.clear();
    reportDirection();
  };
  addEventListener("keyup", (event) => {
    if (event.key === "Meta")
      releaseAll(); // macOS sends no keyup for a key released while Command is down
    else if (heldKeys.delete(event.code)) reportDirection();
  });
  for (const type of ["blur", "pagehide", "contextmenu"]) addEventListener(type, releaseAll);
}
