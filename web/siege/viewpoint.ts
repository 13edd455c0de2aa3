// Keeps each player's camera across reloads and visits.

import { showOwnFront } from "./orders.ts";
import type { Siege } from "./siege.ts";

interface Viewpoint {
  x: number;
  y: number;
  size: number;
  budget: number;
  chosen: number[];
}

/** Returns undefined if there is none, it is malformed, or the browser blocks storage. */
function loadViewpoint(key: string): Viewpoint | undefined {
  try {
    const stored: Viewpoint = JSON.parse(localStorage.getItem(key) ?? "");
    const { x, y, size, budget, chosen } = stored;
    return [x, y, size, budget, ...chosen].every(Number.isFinite) && size > 0 && budget > 0 ? stored : undefined;
  } catch {
    return undefined;
  }
}

/** Applies the stored viewpoint, or the default one, and stores every later change. */
export function restoreViewpoint(siege: Siege): void {
  const { client, stage } = siege;
  const key = `throng siege viewpoint ${client.ref}`;
  const stored = loadViewpoint(key);
  const lord = client.self?.components.Lord;
  const { max_budget } = client.game.camera;
  const initialBudget = Math.min(stored?.budget ?? max_budget, max_budget);
  const budgetApplied = client.send("view_size", { size: initialBudget });
  if (stored) {
    Object.assign(stage.view, { x: stored.x, y: stored.y, size: stored.size });
    stage.flyTo(undefined, stored.size);
    siege.selectedArmies = new Set(stored.chosen.filter((number) => lord?.armies?.[number] !== undefined));
  } else if (lord) {
    showOwnFront(siege);
  }

  let savedText = "";
  const saveViewpoint = () => {
    const { x, y, size } = stage.view;
    const budget = client.self?.components.Camera?.budget;
    if (client.status !== "online" || !budget) return;
    const text = JSON.stringify({ x, y, size, budget, chosen: [...siege.selectedArmies] } satisfies Viewpoint);
    try {
      if (text !== savedText) localStorage.setItem(key, text);
    } catch {
      // The game is playable without storage.
    }
    savedText = text;
  };
  // Until the reply, Camera.budget is the server's default.
  const startSaving = () => {
    stage.on("refresh", saveViewpoint);
    addEventListener("pagehide", saveViewpoint);
  };
  budgetApplied.then(startSaving, startSaving);
}
