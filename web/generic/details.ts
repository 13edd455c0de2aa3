import { attempt, button, type Child, type Client, type Entity, el } from "../viewer/throng.ts";

/** Limits on the elements shown per collection, and on the nesting depth. */
const [maxElements, maxDepth] = [30, 8];

export function renderEntityPanel(client: Client, entity: Entity): HTMLElement {
  const { ref, access } = entity;
  const point = entity.path?.exactlyAt(client.tick);
  const summary = [
    `layer ${access.layer}`,
    access.owner ? "yours" : access.team && "your team's",
    point && `at ${point.x}, ${point.y}`,
  ];
  const toggles = listOnDemandTags(client).map((tag) => {
    const isSubscribed = access.holds(tag);
    const toggle = () => attempt(client.send(isSubscribed ? "unsubscribe" : "subscribe", { ref, tag }));
    return button(tag, toggle, { name: tag, ariaPressed: String(isSubscribed) });
  });
  return el(
    "section",
    { id: "entity", className: "panel", ariaLabel: "Entity" },
    el("h1", {}, `Entity ${ref}`, ref === client.ref && " (you)"),
    el("p", { className: "faint figure" }, summary.filter(Boolean).join(" · ")),
    toggles.length > 0 &&
      el("div", { className: "row wrap" }, el("span", { className: "faint" }, "Subscribe to"), toggles),
    renderTree(entity.components, 0),
  );
}

function listOnDemandTags({ game }: Client): string[] {
  const tags = game.schema.structs.flatMap(({ fields }) => fields.flatMap((field) => field.tags ?? []));
  return [...new Set(tags)].filter((tag) => !["layer1", "layer2", "team", "owner", "transient"].includes(tag));
}

function getMembers(value: unknown): [key: unknown, value: unknown][] | undefined {
  if (typeof value !== "object" || value === null || value instanceof Uint8Array) return undefined;
  if (value instanceof Set) return [...[...value].entries()];
  return value instanceof Map || Array.isArray(value) ? [...value.entries()] : Object.entries(value);
}

function renderTree(value: unknown, depth: number): Child {
  const members = getMembers(value);
  if (!members || depth > maxDepth) return el("bdi", {}, members ? "…" : formatValue(value));
  const rows = members
    .slice(0, maxElements)
    .map(([key, member]) =>
      el("li", {}, el("bdi", { className: "key" }, String(key)), " ", renderTree(member, depth + 1)),
    );
  return el("ul", {}, rows, members.length > maxElements && el("li", {}, `and ${members.length - maxElements} more`));
}

/** Formats a scalar or a payload on one line. */
export function formatValue(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (value instanceof Uint8Array) return `${value.length} bytes`;
  if (Array.isArray(value)) return `[${value.map(formatValue).join(", ")}]`;
  const fields = getMembers(value)?.map(([key, member]) => `${key}: ${formatValue(member)}`);
  return fields ? `{${fields.join(", ")}}` : String(value);
}
