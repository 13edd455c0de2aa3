import type { Point, Ref } from "../viewer/throng.ts";
import { metre, type Siege } from "./siege.ts";

interface Effect {
  position: Point;
  startTime: number;
  /** A random value from 0 to 1 that spreads overlapping texts apart. */
  drift: number;
  colour: string;
  /** A ring that grows to this many units. */
  radius?: number;
  /** The attacker's position, for a hit. */
  from?: Point;
  text?: string;
}

const durationMilliseconds = 700;
const skillColours = ["", "#ffe9b0", "#9fe8ff", "#b9c4d6"];

/** Listens for the battle's events, and returns a function that draws them. */
export function createEffectRenderer({ client, stage: { view } }: Siege): (g: CanvasRenderingContext2D) => void {
  const effects: Effect[] = [];
  const getPosition = (ref: Ref) => client.entities.get(ref)?.pointAt(client.now());
  const isOwned = (ref: Ref) => client.entities.get(ref)?.access.owner;
  const isNear = () => client.self?.components.Camera?.layer === 1;
  const addEffect = (ref: Ref, effect: Omit<Effect, "position" | "startTime" | "drift">) => {
    const [position, startTime] = [getPosition(ref), performance.now()];
    while (effects[0] && effects[0].startTime < startTime - durationMilliseconds) effects.shift();
    if (position) effects.push({ position, startTime, drift: Math.random(), ...effect });
  };
  client.onEvent("hit", ({ from, to, damage }) => {
    const text = (isOwned(from) || isOwned(to)) && isNear() ? `−${damage}` : undefined;
    addEffect(to, { from: getPosition(from), colour: isOwned(to) ? "#ff8a80" : "#fff7d6", text });
  });
  client.onEvent(
    "cast",
    ({ army, skill }) => isNear() && addEffect(army, { colour: skillColours[skill] ?? "#fff", radius: 1.4 * metre }),
  );
  client.onEvent("storm", ({ army }) => addEffect(army, { colour: "#ff7a1a", radius: 8 * metre }));
  client.onEvent("fell", ({ from }) => isOwned(from) && addEffect(from, { colour: "#ffe27a", text: "Victory" }));

  return (g) => {
    Object.assign(g, { font: "700 13px system-ui, sans-serif", textAlign: "center", lineWidth: 2 });
    for (const { position, startTime, drift, colour, radius, from, text } of effects) {
      const age = (performance.now() - startTime) / durationMilliseconds;
      if (age >= 1) continue;
      const { x, y, scale } = view.project(position);
      const impactHeight = 0.6 * metre * scale;
      Object.assign(g, { globalAlpha: 1 - age * age, strokeStyle: colour, fillStyle: colour });
      g.beginPath();
      if (radius)
        g.ellipse(x, y, radius * scale * Math.sqrt(age), 0.8 * radius * scale * Math.sqrt(age), 0, 0, 2 * Math.PI);
      if (from) {
        const start = view.project(from);
        for (const fraction of [Math.min(1.5 * age, 1), Math.min(1.5 * age + 0.4, 1)]) {
          g.lineTo(start.x + (x - start.x) * fraction, start.y + (y - start.y) * fraction - impactHeight);
        }
      }
      g.stroke();
      if (text) g.fillText(text, x + 60 * (drift - 0.5) * (1 + age), y - 3 * impactHeight - 12 - 24 * age);
      g.globalAlpha *= 0.25;
      if (radius) g.fill();
    }
    g.globalAlpha = 1;
  };
}
