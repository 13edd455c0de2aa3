import { type Labels, outline, type View } from "../viewer/throng.ts";
import type { Front } from "./landmarks.ts";
import { formatTimeLeft, metre, type Siege } from "./siege.ts";
import { drawTent } from "./sprites.ts";

type Context = CanvasRenderingContext2D;

export function drawLand(g: Context, { client, landmarks, stage: { view } }: Siege): void {
  const { width, height } = client.game;
  g.fillStyle = "#16293a";
  g.fillRect(0, 0, view.width, view.height);
  outline(g, view, 0, 0, width, height);
  g.fillStyle = "#3f5a3a";
  g.fill();

  for (const front of landmarks.fronts.values()) drawFront(g, view, front);
  drawGrid(g, view, width, height);
}

/** Each alliance's camp is at a corner. */
function drawFront(g: Context, view: View, { x, y, width, height }: Front): void {
  const [left, top, right, bottom] = [x - width / 2, y - height / 2, x + width / 2, y + height / 2];
  outline(g, view, left, top, right, bottom);
  Object.assign(g, { fillStyle: "#4f5439", strokeStyle: "#d9cfa066", lineWidth: 2 });
  g.fill();
  g.stroke();
  for (const [i, campX] of [left, right, right, left].entries()) {
    const camp = view.project({ x: campX, y: i < 2 ? top : bottom });
    const size = Math.max(4, 4 * metre * camp.scale);
    drawTent(g, i + 1, camp.x, camp.y - 0.8 * size, size);
  }
}

export function drawFrontLabels({ client, landmarks, stage: { view } }: Siege, labels: Labels): void {
  for (const { number, x, y, height, endsAt } of landmarks.fronts.values()) {
    if (number === 0) continue;
    const timeLeft = formatTimeLeft(client, endsAt);
    const clock = timeLeft && ` · ${timeLeft}`;
    const topCentre = view.project({ x, y: y - height / 2 });
    if (topCentre.x > 0 && topCentre.x < view.width)
      labels.add(
        `${height * topCentre.scale > 130 ? "Battlefield " : ""}${number}${clock}`,
        topCentre.x,
        topCentre.y - 10,
      );
  }
}

/** Lines every 10 m, 100 m or 1 km, so that panning shows on bare ground. */
function drawGrid(g: Context, view: View, width: number, height: number): void {
  const step = 10 ** Math.round(Math.log10(view.size / 5));
  const [farLeft, farRight, near] = view.corners();
  const [left, right] = [Math.max(farLeft.x, 0), Math.min(farRight.x, width)];
  const [top, bottom] = [Math.max(farLeft.y, 0), Math.min(near.y, height)];
  const drawLine = (x: number, y: number, toX: number, toY: number) => {
    const [from, to] = [view.project({ x, y }), view.project({ x: toX, y: toY })];
    g.beginPath();
    g.moveTo(from.x, from.y);
    g.lineTo(to.x, to.y);
    g.stroke();
  };
  Object.assign(g, { strokeStyle: "#ffffff12", lineWidth: 1 });
  for (let x = step * Math.ceil(left / step); x < right; x += step) drawLine(x, top, x, bottom);
  for (let y = step * Math.ceil(top / step); y < bottom; y += step) drawLine(left, y, right, y);
}
