// The messages of docs/protocol.md, and their encoding.

import { Decoder, Encoder } from "@msgpack/msgpack";

export const protocolVersion = 1;

/** An entity's stable ID, below 2⁵³. Zero means no entity. */
export type Ref = number;

export interface Point {
  x: number;
  y: number;
}

/** The part of the welcome that is about the player. */
export interface You {
  ref: Ref;
  /** Logs the same player in again. */
  token: string;
  tick: number;
}

/** The part of the welcome that is about the game. */
export interface GameInfo {
  version: number;
  tick_rate: number;
  width: number;
  height: number;
  view: {
    active: boolean;
    radius: number;
    cap: number;
    captain_cap: number;
    near_extra: number;
    hard_cap: number;
    layered: boolean;
  };
  camera: { sizes: [number, number, number]; margin: number; budget: number; max_budget: number };
  events: { budget: number; max_budget: number };
  commands: CommandInfo[];
  schema: Schema;
}

/** The event that brings new Rules after the server's config has changed. */
export const rulesEvent = "throng.rules";

/** The parts of GameInfo that can change while a client is connected. */
export type Rules = Pick<GameInfo, "view" | "camera" | "events">;

export interface CommandInfo {
  name: string;
  per_second: number;
  /** From name to type, such as "int32" or "list<{x:int32,y:int32}>". */
  fields: Record<string, string>;
  durable?: boolean;
}

export interface Schema {
  structs: { name: string; component?: number; fields: FieldSchema[] }[];
}

export interface FieldSchema {
  number: number;
  name: string;
  type: TypeSchema;
  tags?: string[];
  optional?: boolean;
}

export interface TypeSchema {
  kind: string;
  struct?: string;
  key?: TypeSchema;
  elem?: TypeSchema;
}

/** The close codes that a client acts on. */
export const CloseCode = {
  normal: 1000,
  shuttingDown: 1001,
  lost: 1006,
  malformed: 1007,
  badVersion: 4000,
  badToken: 4001,
  replaced: 4002,
  silent: 4004,
  removed: 4005,
  tryLater: 4006,
} as const;

/** Why a connection ended. */
export class Closed extends Error {
  override readonly name = "Closed";
  readonly code: number;
  readonly reason: string;

  constructor(code: number, reason: string) {
    super(`${reason} (close code ${code})`);
    this.code = code;
    this.reason = reason;
  }
}

/** The error with which the server rejected a command. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly command: string;
  readonly reason: string;

  constructor(command: string, reason: string) {
    super(`${command}: ${reason}`);
    this.command = command;
    this.reason = reason;
  }
}

// With useBigInt64 the library loses no precision, but it decodes each integer above 32 bits as a bigint, and
// encodes each such number as a float. narrowInteger and widenInteger compensate for that.
const decoder = new Decoder({ useBigInt64: true });
const encoder = new Encoder({ useBigInt64: true, ignoreUndefined: true });

export function decode(message: Uint8Array): unknown[] {
  const value = decoder.decode(message);
  if (!Array.isArray(value)) throw new Error("a message must be an array");
  return value;
}

export function encodeRequest(name: string, payload: unknown, id = 0): Uint8Array<ArrayBuffer> {
  const request = [name, mapScalars(payload ?? null, widenInteger)];
  return encoder.encode(id ? [...request, id] : request);
}

export function decodeWelcome(message: Uint8Array): { you: You; game: GameInfo } {
  const [name, you, game] = narrowIntegers(decode(message)) as [string, You, GameInfo];
  if (name !== "welcome") throw new Error("the first message is not a welcome");
  if (game.version !== protocolVersion) {
    throw new Error(`the server speaks protocol ${game.version} and this client ${protocolVersion}`);
  }
  return { you, game };
}

/** Deep-copies a decoded value, converting each bigint that is a safe integer to a number. */
export function narrowIntegers(value: unknown): unknown {
  return mapScalars(value, narrowInteger);
}

function narrowInteger(value: unknown): unknown {
  return typeof value === "bigint" && Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function widenInteger(value: unknown): unknown {
  if (typeof value === "bigint" && value !== BigInt.asIntN(64, value) && value !== BigInt.asUintN(64, value)) {
    throw new RangeError(`${value} does not fit in 64 bits`); // the library would truncate it
  }
  const exceeds32Bits =
    typeof value === "number" && Number.isSafeInteger(value) && (value >= 2 ** 32 || value < -(2 ** 31));
  return exceeds32Bits ? BigInt(value) : value;
}

function mapScalars(value: unknown, convert: (scalar: unknown) => unknown): unknown {
  if (typeof value !== "object" || value === null || value instanceof Uint8Array) return convert(value);
  if (Array.isArray(value)) return value.map((element) => mapScalars(element, convert));
  const copy: Record<string, unknown> = { ...value };
  for (const key in copy) copy[key] = mapScalars(copy[key], convert);
  return copy;
}
