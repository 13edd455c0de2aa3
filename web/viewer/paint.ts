import type { Point } from "../client/index.ts";
import type { View } from "./view.ts";

type Context = CanvasRenderingContext2D;

/**
 * Returns a function that draws a cached sprite. `paint` renders each variant once per size, in a square from -1
 * to 1, since copying a bitmap is several times as fast as filling shapes.
 */
export function sprite(paint: (g: Context, variant: number) => void) {
  const bitmaps = new Map<number, HTMLCanvasElement>();
  return (g: Context, variant: number, x: number, y: number, radius: number): void => {
    const step = Math.min(Math.max(Math.ceil(4 * Math.log2(2 * radius * devicePixelRatio)), 4), 36);
    let bitmap = bitmaps.get(64 * variant + step);
    if (!bitmap) {
      bitmap = document.createElement("canvas");
      const side = Math.ceil(2 ** (step / 4));
      [bitmap.width, bitmap.height] = [side, side];
      const bitmapContext = bitmap.getContext("2d") as Context;
      bitmapContext.setTransform(side / 2, 0, 0, side / 2, side / 2, side / 2);
      paint(bitmapContext, variant);
      bitmaps.set(64 * variant + step, bitmap);
    }
    g.drawImage(bitmap, x - radius, y - radius, 2 * radius, 2 * radius);
  };
}

/** Begins a closed path round a rectangle of the world, ready to fill or stroke. */
export function outline(g: Context, view: View, left: number, top: number, right: number, bottom: number): void {
  const corners: Point[] = [
    { x: left, y: top },
    { x: right, y: top },
    { x: right, y: bottom },
    { x: left, y: bottom },
  ];
  g.beginPath();
  for (const { x, y } of corners.map((corner) => view.project(corner))) g.lineTo(x, y);
  g.closePath();
}

const [cellWidth, cellHeight, maxLabels] = [12, 7, 90];
const getCellKey = (x: number, y: number) => 4096 * Math.floor(y / cellHeight) + Math.floor(x / cellWidth);

/**
 * The labels of one rendered frame. A label that would overlap an earlier one is skipped, so add the most
 * important first.
 */
export class Labels {
  readonly #occupiedCells = new Set<number>();
  #count = 0;
  private readonly g: Context;

  constructor(g: Context) {
    this.g = g;
  }

  /** Keeps later labels off a rectangle of the screen. */
  reserve(left: number, top: number, right: number, bottom: number): void {
    for (let y = top; y <= bottom; y += cellHeight) {
      for (let key = getCellKey(left, y); key <= getCellKey(right, y); key++) this.#occupiedCells.add(key);
    }
  }

  /** Draws `text` centred on x and y. Returns false if it would overlap or maxLabels is reached. */
  add(text: string, x: number, y: number, textColour = "#fff", backgroundColour = "#14171cb3"): boolean {
    const { g } = this;
    if (this.#count >= maxLabels || this.#occupiedCells.has(getCellKey(x, y))) return false;
    Object.assign(g, { font: "600 11px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
    const truncated = text.length > 48 ? `${[...text].slice(0, 46).join("")}…` : text;
    const halfWidth = Math.min(g.measureText(truncated).width, 260) / 2 + 4;
    const cells: number[] = [];
    for (const row of [y - cellHeight, y, y + cellHeight]) {
      for (let key = getCellKey(x - halfWidth, row); key <= getCellKey(x + halfWidth, row); key++) cells.push(key);
    }
    if (cells.some((key) => this.#occupiedCells.has(key))) return false;
    for (const key of cells) this.#occupiedCells.add(key);
    this.#count++;
    g.save();
    g.beginPath();
    g.roundRect(x - halfWidth, y - 7.5, 2 * halfWidth, 15, 3);
    g.clip(); // stacked combining marks must not overflow the label
    g.fillStyle = backgroundColour;
    g.fill();
    g.fillStyle = textColour;
    g.fillText(truncated, x, y + 0.5, 260);
    g.restore();
    return true;
  }
}
