import type { Client, Entity, Point, Ref, Stage } from "../viewer/throng.ts";
import type { Game } from "./game.gen.ts";
import type { Landmarks } from "./landmarks.ts";
import type { OrderQueue } from "./queue.ts";

/** The state that the renderer and the panels share. */
export interface Siege {
  client: Client<Game>;
  stage: Stage<Game>;
  landmarks: Landmarks;
  orderQueue: OrderQueue;
  /** The latest announcements, newest first. */
  announcements: string[];
  /** The indexes of the player's armies that receive the next order. */
  selectedArmies: Set<number>;
  /** What the card shows while the pointer is over nothing. */
  inspected?: Ref;
}

// These must match the constants in demo/siege.
export const metre = 10;
export const fullTroops = 10_000;
export const fieldSide = 200 * metre;
export const town = 3;
export const orders = ["At will", "Marching", "Attacking", "Retreating"];
export const skills = ["", "Charge", "Rally", "Ambush", "Firestorm"];
export const sceneryNames = ["", "Tree", "Mine", "Town"];
export const layerNames = ["Ground", "Battlefield", "Realm"];

export interface Alliance {
  name: string;
  colour: string;
}

export const alliances: Alliance[] = [
  { name: "Red", colour: "#f0544f" },
  { name: "Blue", colour: "#4a9dff" },
  { name: "Gold", colour: "#f7c73e" },
  { name: "Violet", colour: "#c792ff" },
];

/** Alliances are numbered from 1. */
export function getAlliance(number: number): Alliance {
  return alliances[number - 1] ?? { name: "Unsworn", colour: "#ccc" };
}

/** Returns the player's armies by index. One that is out of view is undefined. */
export function getOwnArmies(client: Client<Game>): (Entity<Game> | undefined)[] {
  return (client.self?.components.Lord?.armies ?? []).map((ref) => client.entities.get(ref));
}

export interface ArmyState {
  /** 0 until the army is first raised. */
  troops: number;
  order: number;
  point: Point;
}

/** Returns the armies' states by index: from the entity if it is in view, and otherwise from the lord's reports. */
export function getArmyStates(client: Client<Game>): ArmyState[] {
  const entities = getOwnArmies(client);
  return (client.self?.components.Lord?.reports ?? []).map(({ troops, order, x, y }, number) => {
    const army = entities[number]?.components.Army;
    const point = entities[number]?.pointAt(client.tick) ?? { x, y };
    return { troops: army?.troops ?? troops, order: army?.order ?? order, point };
  });
}

/** Returns the time until a tick as m:ss, or "" if it has passed. */
export function formatTimeLeft(client: Client<Game>, endTick: number): string {
  const seconds = Math.ceil((endTick - client.tick) / client.game.tick_rate);
  return seconds > 0 ? `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}` : "";
}

/** Uses a 97% threshold, since a little of the budget is always unused as armies fall and hide. */
export function isBudgetFull(client: Client<Game>): boolean {
  return client.entities.size > 0.97 * (client.self?.components.Camera?.budget ?? 0);
}
