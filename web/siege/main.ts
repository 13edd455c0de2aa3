import { el, join, Labels, patch, Stage, watch } from "../viewer/throng.ts";
import { watchForAnnouncements } from "./announcements.ts";
import { createEffectRenderer } from "./effects.ts";
import { createFogRenderer } from "./fog.ts";
import { fieldTypes, type Game } from "./game.gen.ts";
import { drawFrontLabels, drawLand } from "./land.ts";
import { Landmarks } from "./landmarks.ts";
import { createMinimapPanel } from "./minimap.ts";
import { clearSelection, handleClick, retreat, selectAllArmies, selectArmy, watchForEnlistment } from "./orders.ts";
import { renderAnnouncements, renderCameraPanel, renderCardPanel, renderLordPanel } from "./panels.ts";
import { OrderQueue } from "./queue.ts";
import { drawMarks, drawObjects, getHalfHeight } from "./render.ts";
import type { Siege } from "./siege.ts";
import { restoreViewpoint } from "./viewpoint.ts";

const client = await join<Game>({
  title: "The Siege",
  fieldTypes,
  getCharacterName: ({ self }) => self?.components.Lord?.name,
});
const stage = new Stage(client, {
  tilt: 0.4,
  get sizes(): [number, number, number] {
    const [ground, , realm] = client.game.camera.sizes;
    return [ground / 6, ground / 2, 0.98 * realm];
  },
});
const siege: Siege = {
  client,
  stage,
  selectedArmies: new Set(),
  landmarks: new Landmarks(client),
  orderQueue: new OrderQueue(),
  announcements: [],
};
restoreViewpoint(siege);
watchForEnlistment(siege);
watchForAnnouncements(siege);
watch(client, stage.view);

const [drawEffects, drawFog] = [createEffectRenderer(siege), createFogRenderer(siege)];
stage.on("draw", (g, tick) => {
  const labels = new Labels(g);
  drawLand(g, siege);
  drawObjects(g, siege);
  drawEffects(g);
  const fogBoundary = drawFog(g);
  drawMarks(g, siege, labels, tick);
  if (fogBoundary)
    labels.add(
      "Enemies further out are over budget",
      fogBoundary.x,
      Math.min(fogBoundary.y + 14, stage.view.height - 20),
    );
  drawFrontLabels(siege, labels);
});

// In a crowd, the player's own armies get a larger hit area and the others a smaller one, so that the ground stays
// clickable.
stage.distance = ({ entity, x, y, scale }, pixel) => {
  const size = getHalfHeight(scale);
  const distance = Math.hypot(x - pixel.x, y - 0.7 * size - pixel.y);
  if (entity.components.Battlefield) return Number.POSITIVE_INFINITY;
  if (entity.access.owner) return distance - size - 4;
  return distance < Math.max(size, 4) ? distance / size : Number.POSITIVE_INFINITY;
};
stage.on("tap", (point, entity) => handleClick(siege, point, entity));
stage.on("key", ({ key }) => {
  if (/^[1-9]$/.test(key)) selectArmy(siege, Number(key) - 1);
  else if (key === "0") selectAllArmies(siege);
  else if (key.toLowerCase() === "r") retreat(siege);
  else if (key === "Escape") clearSelection(siege);
});

const [left, camera] = [el("div", { className: "side left" }), el("div")];
const right = el("div", { className: "side right" }, camera, createMinimapPanel(siege));
document.body.append(el("div", { id: "panels" }, left, right));
stage.on("refresh", () => {
  patch(left, renderLordPanel(siege), renderCardPanel(siege), renderAnnouncements(siege));
  patch(camera, renderCameraPanel(siege));
});
