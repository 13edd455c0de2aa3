// The base of each sprite is at y = 0.8.

import { sprite } from "../viewer/throng.ts";
import { getAlliance } from "./siege.ts";

function drawShape(g: CanvasRenderingContext2D, colour: string, outline: string, strokeWidth = 0.07): void {
  const path = new Path2D(outline);
  Object.assign(g, { fillStyle: colour, strokeStyle: "#10150f", lineWidth: strokeWidth, lineJoin: "round" });
  g.fill(path);
  if (strokeWidth) g.stroke(path);
}

const shadow = "M-.8 .8 a.8 .19 0 0 0 1.6 0 a.8 .19 0 0 0 -1.6 0";

/** Soldiers under a flag. The variant is the alliance. */
export const drawCompany = sprite((g, alliance) => {
  const { colour } = getAlliance(alliance);
  drawShape(g, "#0004", shadow, 0);
  drawShape(g, "#e8e2d0", "M-.04 -.95 h.08 v1.3 h-.08Z", 0.04);
  drawShape(g, colour, "M.04 -.93 h.8 l-.2 .26 l.2 .26 h-.8Z");
  for (const [x, y] of [
    [-0.44, 0.68],
    [0.44, 0.68],
    [0, 0.85],
  ] as const) {
    drawShape(g, colour, `M${x - 0.22} ${y} v-.35 a.22 .22 0 0 1 .44 0 v.35Z`);
    drawShape(g, "#d9dde3", `M${x - 0.16} ${y - 0.64} a.16 .16 0 0 0 .32 0 a.16 .16 0 0 0 -.32 0`, 0.05);
  }
});

export const drawShield = sprite((g, alliance) => {
  drawShape(g, getAlliance(alliance).colour, "M-.7 -.8 h1.4 v.8 q0 .6 -.7 .88 q-.7 -.28 -.7 -.88Z", 0.18);
});

/** The variant is the kind of scenery. */
export const drawScenery = sprite((g, kind) => {
  drawShape(g, "#0003", shadow, 0);
  if (kind === 1) {
    drawShape(g, "#4b3520", "M-.09 .4 h.18 v.42 h-.18Z", 0);
    drawShape(g, "#24502f", "M0 -.45 l.62 .98 h-1.24Z", 0);
    drawShape(g, "#2e6339", "M0 -.95 l.48 .95 h-.96Z", 0);
  } else if (kind === 2) {
    drawShape(g, "#8a8c88", "M-.85 .8 l.3 -.8 l.45 -.35 l.55 .25 l.4 .9Z");
    drawShape(g, "#20201e", "M-.25 .8 v-.35 a.25 .25 0 0 1 .5 0 v.35Z", 0);
  } else {
    drawShape(g, "#ddd3bc", "M-.85 .8 v-1 h.4 v.35 h.15 v-.6 h.6 v.6 h.15 v-.35 h.4 v1Z");
    drawShape(g, "#a8493a", "M-.4 -.45 l.4 -.48 l.4 .48Z M-.93 -.2 l.28 -.35 l.28 .35Z M.37 -.2 l.28 -.35 l.28 .35Z");
    drawShape(g, "#3a2c20", "M-.14 .8 v-.3 a.14 .14 0 0 1 .28 0 v.3Z", 0);
  }
});

export const drawTent = sprite((g, alliance) => {
  drawShape(g, "#0004", shadow, 0);
  drawShape(g, getAlliance(alliance).colour, "M-.9 .8 l.15 -.75 l.75 -.75 l.75 .75 l.15 .75Z");
  drawShape(g, "#10150f", "M-.22 .8 l.22 -.65 l.22 .65Z", 0);
});
