/** A typed event emitter. Events maps each event name to its listeners' arguments. */
export class Emitter<Events extends Record<keyof Events, unknown[]>> {
  readonly #listeners = new Map<keyof Events, Set<(...args: never) => void>>();

  /** Adds a listener for the event `name`, and returns a function that removes it. */
  on<Name extends keyof Events>(name: Name, listener: (...args: Events[Name]) => void): () => void {
    const listeners = this.#listeners.get(name) ?? new Set();
    this.#listeners.set(name, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  protected emit<Name extends keyof Events>(name: Name, ...args: Events[Name]): void {
    for (const listener of this.#listeners.get(name) ?? []) {
      try {
        listener(...(args as never));
      } catch (error) {
        // Rethrow asynchronously, so that the remaining listeners and events of the frame run first.
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  }
}
