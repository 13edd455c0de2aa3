// The page for a game that has none of its own. It relies only on the welcome message.

import { attempt, el, join, patch, type Ref, Stage, watch } from "../viewer/throng.ts";
import { findPointCommand, renderCommandPanel } from "./commands.ts";
import { formatValue, renderEntityPanel } from "./details.ts";
import { drawWorld, getColour, getKind, getName, invalidateColour } from "./render.ts";

const client = await join({ title: "Throng", getCharacterName: ({ self }) => self && getName(self) });
const { camera, view, width, height } = client.game;
const isCamera = client.self?.components.Camera !== undefined;
const stage = new Stage(client, {
  sizes: isCamera
    ? [Math.max(camera.sizes[0] / 8, 20), 0.9 * camera.sizes[0], camera.sizes[2]]
    : [20, 3 * (view.radius || 600), 2 * Math.max(width, height, 3 * view.radius)],
});
if (isCamera) watch(client, stage.view);

let selected: Ref = client.ref;
stage.on("tap", (point, entity) => {
  const command = findPointCommand(client);
  if (entity) {
    selected = entity.ref;
    stage.reveal("#entity");
  } else if (command) void attempt(client.send(command, { ...point }));
});
stage.on("draw", (g) => drawWorld(g, stage, selected));
client.on("change", invalidateColour);

const events: string[] = [];
client.on("event", (name, payload) => {
  if (events.unshift(`${name} ${formatValue(payload)}`) > 8) events.pop();
});

const [left, right] = [el("div", { className: "side left" }), el("div", { className: "side right" })];
document.body.append(left, right);
stage.on("refresh", () => {
  const entity = client.entities.get(selected) ?? client.self;
  patch(
    left,
    renderViewPanel(),
    renderCommandPanel(client, entity?.ref ?? 0),
    el(
      "section",
      { id: "events", className: "panel low", ariaLabel: "Events" },
      events.length > 0 && el("h2", {}, "Events"),
      events.map((line) => el("bdi", { className: "faint" }, line)),
    ),
  );
  patch(right, entity && renderEntityPanel(client, entity));
});

function renderViewPanel() {
  const counts = new Map<string, number>();
  for (const entity of client.entities.values()) counts.set(getKind(entity), (counts.get(getKind(entity)) ?? 0) + 1);
  const command = findPointCommand(client);
  return el(
    "section",
    { id: "view", className: "panel", ariaLabel: "View" },
    el("h1", {}, `${client.entities.size} in view`),
    [...counts]
      .sort()
      .map(([kind, count]) =>
        el(
          "div",
          { className: "row" },
          el("span", { className: "dot", style: { "--colour": getColour(kind) } }),
          el("span", { className: "grow" }, kind),
          el("span", { className: "figure" }, count),
        ),
      ),
    el(
      "p",
      { className: "faint" },
      `Click an entity to read it${command ? `, or the ground to ${command}` : ""}. `,
      isCamera
        ? "Drag to pan, and scroll or pinch to zoom."
        : "Scroll or pinch to zoom. Another tab can be another player.",
    ),
  );
}
