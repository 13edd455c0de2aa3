import type { Entity } from "./entity.ts";
import type { Game } from "./game.ts";
import type { Ref } from "./protocol.ts";

const settingCommands = ["view_size", "event_budget", "look"];

/**
 * The view settings and subscriptions to send again after a reconnection, since the server keeps them per
 * connection.
 */
export class ViewSettings {
  readonly #settings = new Map<string, unknown>();
  readonly #subscriptions = new Map<Ref, readonly string[]>();

  recordCommand(command: string, payload: unknown): void {
    if (settingCommands.includes(command)) this.#settings.set(command, structuredClone(payload));
  }

  /** Returns the commands that restore the settings on a new connection. */
  listCommands(): Iterable<[command: string, payload: unknown]> {
    return this.#settings;
  }

  /** Saves the subscriptions of `entities`, before their replica is discarded. */
  saveSubscriptions(entities: ReadonlyMap<Ref, Entity<Game>>): void {
    if (entities.size > 0) this.#subscriptions.clear();
    for (const { ref, access } of entities.values()) {
      if (access.subscriptions.length > 0) this.#subscriptions.set(ref, access.subscriptions);
    }
  }

  /** Removes and returns the saved tags of `ref`, which has re-entered the view. */
  takeSubscriptions(ref: Ref): readonly string[] {
    const tags = this.#subscriptions.get(ref) ?? [];
    this.#subscriptions.delete(ref);
    return tags;
  }
}
