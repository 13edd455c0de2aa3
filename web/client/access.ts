import type { Field } from "./schema.ts";

/** The client's access to one entity: the tags that it holds, which decide the fields that are replicated. */
export class Access {
  /** The level of detail, from 1 (most detailed) to 3. */
  readonly layer: number;
  readonly team: boolean;
  readonly owner: boolean;
  readonly subscriptions: readonly string[];

  private constructor(mask: number, subscriptions: readonly string[]) {
    this.subscriptions = subscriptions;
    this.layer = mask & 3;
    this.team = (mask & 4) !== 0;
    this.owner = (mask & 8) !== 0;
  }

  static readonly #withoutSubscriptions = Array.from({ length: 16 }, (_, mask) => new Access(mask, []));

  /** @internal */
  static decode(value: unknown): Access {
    const access = Array.isArray(value)
      ? new Access(value[0], value.slice(1))
      : Access.#withoutSubscriptions[value as number];
    if (!access?.layer) throw new Error("an access mask must have a layer from 1 to 3");
    return access;
  }

  /** Whether the client receives the fields that have this tag. */
  holds(tag: string): boolean {
    switch (tag) {
      case "layer1":
        return this.layer === 1;
      case "layer2":
        return this.layer <= 2;
      case "team":
        return this.team;
      case "owner":
        return this.owner;
      case "transient":
        return true;
      default:
        return this.subscriptions.includes(tag);
    }
  }

  /** @internal */
  allows(field: Field): boolean {
    for (const tag of field.tags) if (!this.holds(tag)) return false;
    return true;
  }
}
