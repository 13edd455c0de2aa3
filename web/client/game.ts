// The types that specialise a client for one game. attrgen --ts generates a Game.

import type { Ref } from "./protocol.ts";

export type Key = boolean | number | bigint | string;

/** The value of a field. A 64-bit integer is a bigint, and a ref is a number. */
export type Value = Key | Uint8Array | Struct | readonly Value[] | ReadonlyMap<Key, Value> | ReadonlySet<Key>;

/** A struct has only the fields that the client may see. */
export interface Struct {
  readonly [field: string]: Value | undefined;
}

/** A game's components, and the payloads of its commands and events, by name. */
export interface Game {
  components: object;
  commands: object;
  events: object;
}

/** A game without generated types, described only by the schema in the welcome message. */
export interface AnyGame {
  components: Record<string, Struct>;
  commands: Record<string, Record<string, unknown>>;
  events: Record<string, Record<string, unknown>>;
}

/** The built-in commands, by name. */
export interface StockCommands {
  view_size: { size: number };
  look: { corners: readonly (readonly [number, number])[]; echo?: boolean };
  event_budget: { count: number };
  subscribe: { ref: Ref; tag: string };
  unsubscribe: { ref: Ref; tag: string };
}

export type Commands<G extends Game> = G["commands"] & StockCommands;
