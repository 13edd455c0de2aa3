import { el, join, patch, type Ref, Stage } from "../viewer/throng.ts";
import { createChatPanel } from "./chat.ts";
import { announceFriendChanges } from "./friends.ts";
import { fieldTypes, type Game } from "./game.gen.ts";
import { renderOtherPanels } from "./others.ts";
import { renderOwnPanels } from "./own.ts";
import { isTouchScreen, type Plaza } from "./plaza.ts";
import { drawPlaza, getHalfHeight } from "./render.ts";

const client = await join<Game>({
  title: "The Plaza",
  askName: "What shall they call you?",
  fieldTypes,
  getCharacterName: ({ self }) => self?.components.Avatar?.name,
});
const stage = new Stage(client, {
  get sizes(): [number, number, number] {
    const radius = client.game.view.radius || 600;
    return [radius / 2, 2.4 * radius, 5 * radius];
  },
});
const plaza: Plaza = { client, stage, shownItems: new Set(), speakerNames: new Map(), bubbles: new Map() };

stage.distance = ({ entity, x, y, scale }, pixel) =>
  entity === client.self ? Number.POSITIVE_INFINITY : Math.hypot(x - pixel.x, y - getHalfHeight(scale) - pixel.y);
stage.on("draw", (g, tick) => drawPlaza(g, plaza, tick));
stage.on("tap", (point, entity) => (entity ? select(entity.ref) : client.post("walk", point)));
stage.on("key", ({ key }) => key === "Escape" && select(undefined));
stage.on("direction", ({ x, y }) =>
  x || y ? client.post("steer", { radians: Math.atan2(y, x) }) : client.post("stop"),
);

announceFriendChanges(plaza);
client.on("leave", ({ ref }) => {
  if (ref === plaza.selected) plaza.selected = undefined;
});

/** A stall's goods are sent only to those who look at them. */
function select(ref: Ref | undefined): void {
  if (plaza.selected) client.post("unsubscribe", { ref: plaza.selected, tag: "goods" });
  if (ref) client.post("subscribe", { ref, tag: "goods" });
  plaza.selected = ref;
  plaza.shownItems.clear();
  if (ref) stage.reveal("#player");
}
for (const tag of ["bag", "goods"]) client.post("subscribe", { ref: client.ref, tag });

const [own, others] = [el("div", { className: "group" }), el("div", { className: "group" })];
const help = el(
  "p",
  { className: "panel low faint" },
  isTouchScreen ? "Tap the ground to walk. Pinch to zoom." : "Click the ground or hold WASD to walk. Scroll to zoom.",
);
document.body.append(
  el("div", { className: "side left" }, own, createChatPanel(plaza)),
  el("div", { className: "side right" }, others, help),
);
stage.on("refresh", () => {
  patch(own, renderOwnPanels(plaza));
  patch(others, renderOtherPanels(plaza));
});
