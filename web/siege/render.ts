import type { Labels, Sight } from "../viewer/throng.ts";
import type { Game } from "./game.gen.ts";
import { fullTroops, getOwnArmies, metre, type Siege } from "./siege.ts";
import { drawCompany, drawScenery, drawShield } from "./sprites.ts";

type Context = CanvasRenderingContext2D;

/** Half an army's height, in pixels. */
export function getHalfHeight(scale: number): number {
  return Math.max(3, 1.05 * metre * scale);
}

const scenerySizes = [0, 1.5 * metre, 1.8 * metre, 5 * metre];
const minScenerySizes = [0, 4, 6, 9];

export function drawObjects(g: Context, { stage }: Siege): void {
  for (const sight of stage.sights) {
    const { entity, x, y, scale } = sight;
    const kind = entity.components.Scenery?.kind;
    if (kind === undefined) {
      drawArmy(g, sight, getHalfHeight(scale));
    } else {
      const size = Math.max(minScenerySizes[kind] ?? 0, (scenerySizes[kind] ?? metre) * scale);
      drawScenery(g, kind, x, y - 0.8 * size, size);
    }
  }
}

function drawArmy(g: Context, { entity, x, y }: Sight<Game>, size: number): void {
  const { Army, Stealth } = entity.components;
  if (!Army) return;
  if (Stealth?.cloaked) g.globalAlpha = 0.45;
  if (entity.access.layer === 1) {
    drawCompany(g, Army.alliance, x, y - 0.8 * size, size);
    const [left, width] = [x - 0.7 * size, 1.4 * size];
    g.fillStyle = "#10150fb0";
    g.fillRect(left, y + 0.2 * size, width, 2.5);
    g.fillStyle = "#e6f0dc";
    g.fillRect(left, y + 0.2 * size, (width * (Army.troops ?? 0)) / fullTroops, 2.5);
  } else {
    const strength = Army.troops === undefined ? 1 : 0.8 + (0.5 * Army.troops) / fullTroops;
    drawShield(g, Army.alliance, x, y - 0.8 * size, size * strength);
  }
  if (Stealth?.cloaked) g.globalAlpha = 1;
}

/** The player's own armies go on top of all else, with their numbers and goals. */
export function drawMarks(
  g: Context,
  { client, stage, selectedArmies, inspected }: Siege,
  labels: Labels,
  tick: number,
): void {
  const own = getOwnArmies(client);
  for (const sight of stage.sights) {
    const { entity, x, y, scale } = sight;
    const number = entity.access.owner ? own.indexOf(entity) : -1;
    if (number < 0 && entity !== stage.hovered && entity.ref !== inspected) continue;
    const size = Math.max(getHalfHeight(scale), 7);
    const colour = selectedArmies.has(number) ? "#7dffa8" : "#fff";
    Object.assign(g, { strokeStyle: colour, fillStyle: "#10150fb0", lineWidth: 2 });
    g.beginPath();
    g.ellipse(x, y - 0.7 * size, 1.5 * size, 1.5 * size, 0, 0, 2 * Math.PI);
    if (number >= 0) g.fill();
    g.stroke();
    if (number < 0) continue;
    drawArmy(g, sight, size);
    const goal = client.entities.get(entity.components.Combat?.target ?? 0)?.pointAt(tick) ?? entity.path?.to;
    if (goal && entity.components.Army?.order) {
      const to = stage.view.project(goal);
      g.setLineDash([5, 4]);
      g.beginPath();
      g.moveTo(x, y);
      g.lineTo(to.x, to.y);
      g.stroke();
      g.setLineDash([]);
    }
    labels.add(String(number + 1), x, y - 2.2 * size - 9, "#10150f", colour);
  }
}
