import type { Point } from "../viewer/throng.ts";
import { isBudgetFull, type Siege } from "./siege.ts";

/**
 * When the budget is full, enemies are replicated only up to some distance from the view's centre. Returns a
 * function that dims the area beyond, which would otherwise look empty, and returns the lowest pixel of the
 * boundary.
 */
export function createFogRenderer(siege: Siege): (g: CanvasRenderingContext2D) => Point | undefined {
  const { client, stage } = siege;
  const { view } = stage;
  let targetRadius: number | undefined;
  let drawnRadius = 0;
  stage.on("refresh", () => {
    targetRadius = isBudgetFull(client) ? estimateReplicatedRadius(siege) : undefined;
    drawnRadius = targetRadius === undefined ? 0 : drawnRadius || targetRadius;
  });

  return (g) => {
    if (targetRadius === undefined) return undefined;
    drawnRadius += (targetRadius - drawnRadius) / 20;
    const getBoundaryPixel = (angle: number): Point =>
      view.project({ x: view.x + drawnRadius * Math.sin(angle), y: view.y - drawnRadius * Math.cos(angle) });
    g.beginPath();
    for (let i = 0; i <= 64; i++) {
      const { x, y } = getBoundaryPixel((i * Math.PI) / 32);
      g.lineTo(x, y);
    }
    g.rect(view.width, 0, -view.width, view.height);
    g.fillStyle = "#0b101659";
    g.fill();
    return getBoundaryPixel(Math.PI);
  };
}

function estimateReplicatedRadius({ client, stage: { view } }: Siege): number {
  const distances = [...client.entities.values()].flatMap(({ access, path }) => {
    const point = access.team ? undefined : path?.at(client.tick);
    return point ? Math.hypot(point.x - view.x, point.y - view.y) : [];
  });
  // Use the 96th percentile: the farthest armies are in combat with the player, and are replicated at any
  // distance.
  return distances.sort((a, b) => a - b)[Math.floor(0.96 * distances.length)] ?? 0;
}
