import { Labels, outline, type Sight } from "../viewer/throng.ts";
import type { Game } from "./game.gen.ts";
import { getName, type Plaza } from "./plaza.ts";
import { getReason, reasons } from "./reasons.ts";
import { drawBooth, drawPennant, drawPerson, lookCount } from "./sprites.ts";

type Context = CanvasRenderingContext2D;

/** Half a person's height, in pixels. */
export function getHalfHeight(scale: number): number {
  return Math.max(7, 21 * scale);
}

export function drawPlaza(g: Context, plaza: Plaza, tick: number): void {
  drawSquare(g, plaza);
  drawRanges(g, plaza);
  drawGoal(g, plaza, tick);
  for (const sight of plaza.stage.sights) drawPlayer(g, plaza, sight, tick);
  const own = plaza.stage.sights.find(({ entity }) => entity === plaza.client.self);
  if (own) drawPlayer(g, plaza, own, tick); // again, so that no crowd hides you
  g.globalAlpha = 1;
  drawLabels(g, plaza);
}

function traceCircle(g: Context, x: number, y: number, radius: number, verticalScale = 1): void {
  g.beginPath();
  g.ellipse(x, y, radius, radius * verticalScale, 0, 0, 2 * Math.PI);
}

function drawSquare(g: Context, { client, stage: { view } }: Plaza): void {
  const { width, height } = client.game;
  const borderWidth = 24;
  g.fillStyle = "#5d7d4c";
  g.fillRect(0, 0, view.width, view.height);
  outline(g, view, -borderWidth, -borderWidth, width + borderWidth, height + borderWidth);
  g.fillStyle = "#8d8370";
  g.fill();
  outline(g, view, 0, 0, width, height);
  g.fillStyle = "#d3c7ad";
  g.fill();

  const tileSize = 64;
  const [from, , to] = view.corners();
  g.fillStyle = "#ccbfa3";
  for (let row = Math.max(0, Math.floor(from.y / tileSize)); row * tileSize < Math.min(to.y, height); row++) {
    for (let column = Math.max(0, Math.floor(from.x / tileSize)); column * tileSize < Math.min(to.x, width); column++) {
      if ((row + column) % 2) continue;
      const { x, y, scale } = view.project({ x: column * tileSize, y: row * tileSize });
      g.fillRect(
        x,
        y,
        Math.min(tileSize, width - column * tileSize) * scale,
        Math.min(tileSize, height - row * tileSize) * scale,
      );
    }
  }
}

/** Draws a ring at each layer boundary, and dims the area outside the view radius. */
function drawRanges(g: Context, { client, stage: { view } }: Plaza): void {
  const { radius, layered, active } = client.game.view;
  if (!active) return;
  const [x, y, pixelRadius] = [view.width / 2, view.height / 2, radius * view.scale];
  traceCircle(g, x, y, pixelRadius);
  g.rect(view.width, 0, -view.width, view.height);
  g.fillStyle = "#10141c73";
  g.fill();
  Object.assign(g, { strokeStyle: "#5a4d3680", lineWidth: 1.5 }).setLineDash([6, 6]);
  for (const fraction of layered ? [1 / 3, 2 / 3] : []) {
    traceCircle(g, x, y, pixelRadius * fraction);
    g.stroke();
  }
  g.setLineDash([]);
}

function drawGoal(g: Context, { client, stage }: Plaza, tick: number): void {
  const path = client.self?.path;
  if (!path || path.progress(tick) === 1) return;
  const { x, y } = stage.view.project(path.to);
  traceCircle(g, x, y, 9, 0.5);
  Object.assign(g, { strokeStyle: "#fff", lineWidth: 2.5 }).stroke();
}

function drawPlayer(g: Context, plaza: Plaza, { entity, x, y, scale }: Sight<Game>, tick: number): void {
  const { Avatar, Vendor, Recruiting } = entity.components;
  const reason = getReason(plaza.client, entity);
  const size = getHalfHeight(scale) * (reason === reasons.you ? 1.25 : 1);
  const dimmed = plaza.highlighted && plaza.highlighted !== reason;
  g.globalAlpha = dimmed ? 0.12 : reason === reasons.far && !plaza.highlighted ? 0.6 : 1;
  if (reason.ringed || entity.ref === plaza.selected) {
    traceCircle(g, x, y, size * (Vendor ? 1.7 : 1), 0.5);
    Object.assign(g, {
      fillStyle: reason.colour,
      strokeStyle: "#241c16",
      lineWidth: entity.ref === plaza.selected ? 3 : 1,
    });
    g.fill();
    g.stroke();
  }
  const walking = (entity.path?.progress(tick) ?? 1) < 1;
  const step = walking ? 0.12 * size * Math.abs(Math.sin(tick + (entity.ref % 7))) : 0;
  if (Recruiting) drawPennant(g, 0, x + 0.55 * size, y - 1.2 * size - step, size);
  drawPerson(g, (Avatar?.look ?? 0) % lookCount, x, y - 0.8 * size - step, size);
  if (Vendor) drawBooth(g, 0, x, y - 1.1 * size, 1.6 * size);
  if (Avatar?.health !== undefined) {
    g.fillStyle = "#241c1699";
    g.fillRect(x - 9, y + 4, 18, 3);
    g.fillStyle = Avatar.health > 30 ? "#2fb566" : "#e5484d";
    g.fillRect(x - 9, y + 4, 0.18 * Avatar.health, 3);
  }
}

const labelledReasons = [reasons.you, reasons.team, reasons.friend, reasons.stall, reasons.near];

function drawLabels(g: Context, plaza: Plaza): void {
  const { client, stage, selected, highlighted, bubbles } = plaza;
  const labels = new Labels(g);
  const getLabelY = ({ entity, y, scale }: Sight<Game>) =>
    y - getHalfHeight(scale) * (entity.components.Vendor ? 2.6 : 2.1) - 8;
  const candidates: { sight: Sight<Game>; rank: number }[] = [];
  for (const sight of stage.sights) {
    const { entity } = sight;
    const [bubble, reason] = [bubbles.get(entity.ref), getReason(client, entity)];
    if (bubble && labels.add(bubble.text, sight.x, getLabelY(sight) - 23, "#14171c", "#fff")) {
      g.fillStyle = "#fff";
      g.fill(new Path2D(`M${sight.x - 5} ${getLabelY(sight) - 16} h10 l-5 7Z`));
    }
    if (entity === stage.hovered || entity.ref === selected) candidates.push({ sight, rank: -1 });
    else if (highlighted ? reason === highlighted : labelledReasons.includes(reason)) {
      const hasName = entity.components.Avatar?.name !== undefined;
      if (hasName) candidates.push({ sight, rank: Object.values(reasons).indexOf(reason) });
    }
  }
  // The order must not change as people pass each other, or the labels would flicker.
  candidates.sort((a, b) => a.rank - b.rank || a.sight.entity.ref - b.sight.entity.ref);
  const firstProximityRank = Object.values(reasons).indexOf(reasons.near);
  for (const [i, { sight, rank }] of candidates.entries()) {
    if (rank >= firstProximityRank && i > 20 && !highlighted) break;
    const { colour, ringed } = getReason(client, sight.entity);
    const text = sight.entity.components.Stall?.sign ?? getName(plaza, sight.entity.ref);
    labels.add(text, sight.x, getLabelY(sight), ringed ? "#14171c" : undefined, ringed ? colour : undefined);
    if (sight.entity === client.self) labels.reserve(sight.x - 12, getLabelY(sight), sight.x + 12, sight.y + 6);
  }
}
