import { Access } from "./access.ts";
import type { FieldTypes } from "./binding.ts";
import { applyAccessToStruct, type Fields, mergeStruct, newStruct } from "./change.ts";
import { Entity } from "./entity.ts";
import type { AnyGame, Game } from "./game.ts";
import { Path } from "./path.ts";
import {
  decode,
  type GameInfo,
  narrowIntegers,
  type Ref,
  Refusal,
  type Rules,
  rulesEvent,
  type You,
} from "./protocol.ts";
import { resolveEntityType, type StructType } from "./schema.ts";

/** The effects of one frame on the replica. */
export interface Frame<G extends Game = AnyGame> {
  tick: number;
  left: Entity<G>[];
  entered: Entity<G>[];
  /** The entities whose fields or access changed. Movement does not count as a change. */
  changed: Set<Entity<G>>;
  events: { name: string; payload: Record<string, unknown> }[];
  replies: { id: number; refusal?: Refusal }[];
  /** True if the frame has only replies. */
  replyOnly: boolean;
}

/** The client's copy of the entities in its view. It performs no I/O. */
export class Replica<G extends Game = AnyGame> {
  /** The tick of the last frame. */
  tick: number;
  readonly #entities = new Map<Ref, Entity<G>>();
  readonly #type: StructType;
  readonly you: You;
  /** Replaced with a copy when the server's rules change. */
  game: GameInfo;

  /** `fieldTypes` has the meaning of Options.fieldTypes. */
  constructor(you: You, game: GameInfo, fieldTypes: FieldTypes = {}) {
    this.you = you;
    this.game = game;
    this.tick = you.tick;
    this.#type = resolveEntityType(game.schema, fieldTypes);
  }

  get entities(): ReadonlyMap<Ref, Entity<G>> {
    return this.#entities;
  }

  /** Applies a frame. If it throws, the server violated the protocol and the replica must be discarded. */
  apply(message: Uint8Array): Frame<G> {
    const [time, ...sections] = decode(message);
    const [leaves = [], entries = [], retags = [], turns = [], changes = [], paths = [], events = [], replies = []] =
      sections as unknown[][];
    const tick = Number(time);
    const replyOnly =
      replies.length > 0 && (sections as unknown[][]).every((section) => section === replies || section.length === 0);
    const frame: Frame<G> = { tick, left: [], entered: [], changed: new Set(), events: [], replies: [], replyOnly };
    this.tick = tick;

    for (const ref of leaves) {
      frame.left.push(this.#requireEntity(ref, "a leave"));
      this.#entities.delete(Number(ref));
    }
    for (let i = 0; i < entries.length; i += 4) {
      frame.entered.push(
        this.#addEntity(Number(entries[i]), Access.decode(entries[i + 1]), entries[i + 2], entries[i + 3]),
      );
    }
    for (let i = 0; i < retags.length; i += 2) {
      const entity = this.#requireEntity(retags[i], "a retag");
      this.#changeAccess(entity, Access.decode(retags[i + 1]));
      frame.changed.add(entity);
    }
    for (let i = 0; i < turns.length; i += 3) {
      const entity = this.#requireEntity(turns[i], "a turn");
      if (!entity.path) throw new Error(`a turn for entity ${entity.ref}, which is not on the map`);
      entity.setPath(entity.path.toward({ x: turns[i + 1] as number, y: turns[i + 2] as number }, tick - 1), tick - 1);
    }
    for (let i = 0; i < changes.length; i += 2) {
      const entity = this.#requireEntity(changes[i], "a change");
      mergeStruct(entity.components as Fields, this.#type, changes[i + 1], entity.access);
      frame.changed.add(entity);
    }
    for (let i = 0; i < paths.length; i += 2) {
      this.#requireEntity(paths[i], "a path").setPath(Path.decode(paths[i + 1], tick, this.game.tick_rate), tick - 1);
    }
    for (let i = 0; i < events.length; i += 2) {
      const [name, payload] = [events[i] as string, narrowIntegers(events[i + 1]) as Record<string, unknown>];
      if (name === rulesEvent) this.#applyRules(payload as Rules);
      frame.events.push({ name, payload });
    }
    for (let i = 0; i < replies.length; i += 2) {
      const refusal = replies[i + 1] as [command: string, reason: string] | null;
      frame.replies.push({ id: replies[i] as number, refusal: refusal ? new Refusal(...refusal) : undefined });
    }
    return frame;
  }

  #applyRules({ view, camera, events }: Rules): void {
    this.game = { ...this.game, view, camera, events };
  }

  #requireEntity(ref: unknown, recordName: string): Entity<G> {
    const entity = this.#entities.get(Number(ref));
    if (!entity) throw new Error(`${recordName} for entity ${ref}, which is not in view`);
    return entity;
  }

  #addEntity(ref: Ref, access: Access, change: unknown, path: unknown): Entity<G> {
    if (this.#entities.has(ref)) throw new Error(`a second entry for entity ${ref}`);
    const components = mergeStruct(newStruct(this.#type, access), this.#type, change, access);
    const entity = new Entity<G>(
      ref,
      access,
      components as Entity<G>["components"],
      Path.decode(path, this.tick, this.game.tick_rate),
    );
    this.#entities.set(ref, entity);
    return entity;
  }

  #changeAccess(entity: Entity<G>, access: Access): void {
    const components = entity.components as Fields;
    for (const component of this.#type.fields) {
      if (components[component.name] === undefined) continue;
      const { fields } = component.type as StructType;
      const hasRetainedField = fields.some((field) => entity.access.allows(field) && access.allows(field));
      if (fields.length > 0 && !hasRetainedField) delete components[component.name];
    }
    applyAccessToStruct(components, this.#type, access);
    entity.access = access;
  }
}
