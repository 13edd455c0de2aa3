// The text that net/wire/vectors_test.go writes for a replica.

import type { Frame, Replica } from "../client/index.ts";

export function describeReplica(replica: Replica, frame: Frame): string[] {
  const entities = [...replica.entities.values()].sort((a, b) => a.ref - b.ref);
  const { view, camera, events } = replica.game;
  return [
    `tick ${replica.tick}`,
    `rules ${formatValue({ view, camera, events })}`,
    ...entities.map(({ ref, access, path, components }) => {
      const accessMask = access.layer + (access.team ? 4 : 0) + (access.owner ? 8 : 0);
      const point = path?.exactlyAt(replica.tick);
      const position = point ? `${point.x},${point.y}` : "nowhere";
      return `entity ${ref} grade ${accessMask} [${access.subscriptions.join(" ")}] at ${position} ${formatValue(components)}`;
    }),
    ...frame.events.map(({ name, payload }) => `event ${name} ${formatValue(payload)}`),
    ...frame.replies.map(({ id, refusal }) => `reply ${id} ${refusal?.message ?? "ok"}`),
  ];
}

function formatValue(value: unknown): string {
  if (typeof value === "string") return `'${value}'`;
  if (typeof value === "number" && !Number.isSafeInteger(value)) {
    return `f${Buffer.from(Float64Array.of(value).buffer).reverse().toString("hex")}`;
  }
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Uint8Array) return `0x${Buffer.from(value).toString("hex")}`;
  if (Array.isArray(value)) return `[${value.map(formatValue).join(" ")}]`;
  const pairs =
    value instanceof Set
      ? [...value].map((key) => [key, true])
      : value instanceof Map
        ? [...value]
        : Object.entries(value);
  const parts = pairs.map(([key, element]) => `${key}:${formatValue(element)}`);
  return `{${parts.sort().join(" ")}}`;
}
