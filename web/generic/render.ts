import { type Entity, Labels, outline, type Ref, type Stage, sprite } from "../viewer/throng.ts";

const palette = ["#58a6ff", "#f2b84b", "#f0685f", "#56d48f", "#c08cff", "#4fd1d9", "#ff8fc7", "#b5c75a"];
const kinds = new Map<string, number>();

/** Returns a label that is the same for all entities with the same components. */
export function getKind(entity: Entity): string {
  return Object.keys(entity.components).sort().join(" + ") || "no components in view";
}

function getColourIndex(kind: string): number {
  if (!kinds.has(kind)) kinds.set(kind, kinds.size % palette.length);
  return kinds.get(kind) as number;
}

export function getColour(kind: string): string {
  return palette[getColourIndex(kind)] as string;
}

const drawDisc = sprite((g, colourIndex) => {
  g.arc(0, 0, 0.85, 0, 2 * Math.PI);
  Object.assign(g, { fillStyle: palette[colourIndex], strokeStyle: "#0f1217", lineWidth: 0.2 });
  g.fill();
  g.stroke();
});

const colourIndexes = new WeakMap<Entity, number>();

/** Call it when an entity's components may have changed. */
export function invalidateColour(entity: Entity): void {
  colourIndexes.delete(entity);
}

export function drawWorld(g: CanvasRenderingContext2D, stage: Stage, selected: Ref): void {
  const { client, view, sights } = stage;
  drawGround(g, stage);
  for (const { entity, x, y } of sights) {
    if (!colourIndexes.has(entity)) colourIndexes.set(entity, getColourIndex(getKind(entity)));
    drawDisc(g, colourIndexes.get(entity) as number, x, y, 10 - 2 * entity.access.layer);
  }
  const labels = new Labels(g);
  const marked = sights.filter(
    ({ entity }) => entity.ref === selected || entity === stage.hovered || entity === client.self,
  );
  for (const { entity, x, y } of marked) {
    const goal = view.project(entity.path?.to ?? view);
    Object.assign(g, { strokeStyle: entity.ref === selected ? "#fff" : "#fff7", lineWidth: 1.5 });
    g.beginPath();
    g.arc(x, y, 12, 0, 2 * Math.PI);
    g.moveTo(x, y);
    g.lineTo(goal.x, goal.y);
    g.stroke();
    labels.add(entity === client.self ? "you" : (getName(entity) ?? `entity ${entity.ref}`), x, y - 23);
  }
  for (const { entity, x, y } of sights) {
    const name = entity.access.layer === 1 && getName(entity);
    if (name) labels.add(name, x, y - 20);
  }
}

export function getName(entity: Entity): string | undefined {
  for (const component in entity.components) {
    const name = entity.components[component]?.name;
    if (name && typeof name === "string") return name;
  }
}

function drawGround(g: CanvasRenderingContext2D, { client, view }: Stage): void {
  const { width, height } = client.game;
  g.fillStyle = "#0f1217";
  g.fillRect(0, 0, view.width, view.height);
  outline(g, view, 0, 0, width, height);
  g.fillStyle = "#1d232d";
  g.fill();

  const step = 10 ** Math.round(Math.log10(view.size / 10));
  const [from, , to] = view.corners();
  const [start, end] = [view.project({ x: 0, y: 0 }), view.project({ x: width, y: height })];
  g.fillStyle = "#ffffff0d";
  for (let x = step * Math.ceil(Math.max(from.x, 0) / step); x < Math.min(to.x, width); x += step) {
    g.fillRect(view.project({ x, y: 0 }).x, start.y, 1, end.y - start.y);
  }
  for (let y = step * Math.ceil(Math.max(from.y, 0) / step); y < Math.min(to.y, height); y += step) {
    g.fillRect(start.x, view.project({ x: 0, y }).y, end.x - start.x, 1);
  }
  if (client.self?.path && client.game.view.active) {
    g.beginPath();
    g.arc(view.width / 2, view.height / 2, client.game.view.radius * view.scale, 0, 2 * Math.PI);
    Object.assign(g, { strokeStyle: "#ffffff30", lineWidth: 1 }).stroke();
  }
}
