/** In milliseconds. Five orders in each interval stay below the server's limits on commands and messages. */
const flushInterval = 125;

/** Paces orders. One is sent at once after a quiet interval; otherwise an army's latest order replaces its waiting one. */
export class OrderQueue {
  readonly #waiting = new Map<number, () => void>();
  #coolingDown = false;

  /** Arranges a call of sendOrder for each army. */
  enqueue(armies: Iterable<number>, sendOrder: (army: number) => void): void {
    for (const army of armies) this.#waiting.set(army, () => sendOrder(army));
    if (!this.#coolingDown) this.#flush();
  }

  #flush(): void {
    this.#coolingDown = this.#waiting.size > 0;
    if (this.#coolingDown) setTimeout(() => this.#flush(), flushInterval);
    for (const send of this.#waiting.values()) send();
    this.#waiting.clear();
  }
}
