import type { FieldTypes } from "./binding.ts";
import { Clock } from "./clock.ts";
import { Connection } from "./connection.ts";
import { Emitter } from "./emitter.ts";
import type { Entity } from "./entity.ts";
import type { AnyGame, Commands, Game } from "./game.ts";
import {
  CloseCode,
  Closed,
  decodeWelcome,
  encodeRequest,
  type GameInfo,
  protocolVersion,
  type Ref,
  type Refusal,
} from "./protocol.ts";
import { type Frame, Replica } from "./replica.ts";
import { ViewSettings } from "./view-settings.ts";

export interface Options {
  /** The name of a new player. */
  name?: string;
  /** An account's JWT or a guest's earlier token; or a function that gets a fresh one for each connection. */
  token?: string | (() => Promise<string>);
  /** From attrgen --ts. Fields and components keep these names if the server renames them. A changed type is refused. */
  fieldTypes?: FieldTypes;
  /**
   * How long to keep reconnecting after a disconnect or CloseCode.tryLater, in milliseconds. The default is
   * 120,000.
   */
  retryFor?: number;
  /**
   * The idle timeout: milliseconds without a message after which the connection counts as lost. The default is
   * 15,000.
   */
  silence?: number;
}

export type Status = "connecting" | "online" | "resuming" | "closed";

/** The events that a Client emits, with their arguments. A frame is applied in full before any listener is called. */
export interface Notices<G extends Game> {
  status: [status: Status, reason?: Closed];
  leave: [entity: Entity<G>];
  enter: [entity: Entity<G>];
  change: [entity: Entity<G>];
  event: [name: string, payload: Record<string, unknown>];
  /** The server rejected a command that was sent with post(). */
  refusal: [refusal: Refusal];
  frame: [frame: Frame<G>];
}

/** Close codes after which reconnecting would fail again, or would disconnect the player's other client. */
const fatalCloseCodes: number[] = [
  CloseCode.normal,
  CloseCode.malformed,
  CloseCode.badVersion,
  CloseCode.badToken,
  CloseCode.replaced,
  CloseCode.removed,
];

/** The bounds of the exponential backoff between connection attempts, in milliseconds. */
const [minBackoff, maxBackoff] = [250, 8000];

/** Caps the measured round-trip time, in milliseconds. A slower probe reflects a server pause, not network latency. */
const maxRoundTripTime = 1000;

interface PendingRequest {
  resolve(): void;
  reject(error: Error): void;
}

/** A player's connection and replica. After a disconnect it reconnects and logs the same player in again. */
export class Client<G extends Game = AnyGame> extends Emitter<Notices<G>> {
  /** Settles once the player's own entity is in view, or the first login has failed. */
  readonly ready: Promise<void>;
  #status: Status = "connecting";
  #closeReason?: Closed;
  #session?: { replica: Replica<G>; clock: Clock };
  #connection?: Connection;
  #retryTimer?: ReturnType<typeof setTimeout>;
  #outage?: { since: number; backoff: number };
  #lastRequestId = 0;
  #probeId?: number;
  #roundTripTime = 0;
  readonly #pendingRequests = new Map<number, PendingRequest>();
  readonly #viewSettings = new ViewSettings();
  private readonly url: string | URL;
  private readonly options: Options;

  /** Starts connecting to a URL such as ws://127.0.0.1:7777/ws. */
  constructor(url: string | URL, options: Options = {}) {
    super();
    this.url = url;
    this.options = options;
    this.ready = new Promise((resolve, reject) => {
      this.on("frame", () => resolve());
      this.on("status", (status, reason) => status === "closed" && reject(reason));
    });
    this.ready.catch(() => {}); // a caller may listen for the status instead
    void this.#openConnection();
  }

  get status(): Status {
    return this.#status;
  }

  get game(): GameInfo {
    return this.#activeSession.replica.game;
  }

  /** The login token. Store it and pass it as Options.token to log the same guest in later. */
  get token(): string {
    return this.#activeSession.replica.you.token;
  }

  get ref(): Ref {
    return this.#activeSession.replica.you.ref;
  }

  /** The player's own avatar or camera. */
  get self(): Entity<G> | undefined {
    return this.entities.get(this.ref);
  }

  /** The entities in view. While the status is "resuming", those that were in view at the disconnect. */
  get entities(): ReadonlyMap<Ref, Entity<G>> {
    return this.#activeSession.replica.entities;
  }

  /** The tick of the last frame. */
  get tick(): number {
    return this.#activeSession.replica.tick;
  }

  /** The fractional tick to render now. It advances smoothly, about 1.5 ticks behind the latest frame. */
  now(): number {
    return this.#activeSession.clock.now(performance.now());
  }

  /** Adds a listener for the game event `name`, and returns a function that removes it. */
  onEvent<Name extends keyof G["events"]>(name: Name, listener: (payload: G["events"][Name]) => void): () => void {
    return this.on("event", (eventName, payload) => eventName === name && listener(payload as G["events"][Name]));
  }

  /**
   * Sends a command, and resolves when the replica shows its effect. It rejects with a Refusal,
   * or with a Closed if the connection ended, when the command may or may not have run.
   */
  send<Name extends keyof Commands<G> & string>(name: Name, payload?: Commands<G>[Name]): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#viewSettings.recordCommand(name, payload);
      if (this.#status !== "online")
        throw this.#closeReason ?? new Error("the client is not connected yet: await ready");
      this.#sendRequest(name, payload, { resolve, reject });
    });
  }

  /**
   * Sends a command without requesting a reply; a rejection is emitted as "refusal". The command is discarded
   * unless the status is "online".
   */
  post<Name extends keyof Commands<G> & string>(name: Name, payload?: Commands<G>[Name]): void {
    this.#viewSettings.recordCommand(name, payload);
    if (this.#status === "online") this.#sendRequest(name, payload);
  }

  /** Logs the player out. */
  close(): void {
    const reason = new Closed(CloseCode.normal, "the client was closed");
    clearTimeout(this.#retryTimer);
    if (this.#connection) this.#connection.close(reason);
    else this.#setStatus("closed", reason);
  }

  get #activeSession() {
    if (!this.#session) throw new Error("the client is not connected yet: await ready");
    return this.#session;
  }

  #sendRequest(name: string, payload: unknown, pending?: PendingRequest): void {
    const id = pending ? (this.#lastRequestId % 0xffffffff) + 1 : 0;
    this.#connection?.send(encodeRequest(name, payload, id));
    if (!pending) return;
    this.#lastRequestId = id;
    this.#pendingRequests.set(id, pending);
  }

  async #openConnection(): Promise<void> {
    const { name, token: tokenSource, silence: idleTimeout = 15_000 } = this.options;
    try {
      const token = await (typeof tokenSource === "function"
        ? tokenSource()
        : (this.#session?.replica.you.token ?? tokenSource));
      if (this.#status === "closed") return;
      let welcomed = false;
      this.#connection = new Connection(
        this.url,
        encodeRequest("hello", { version: protocolVersion, name, token }),
        idleTimeout,
        {
          onMessage: (message) => {
            try {
              if (welcomed) this.#handleFrame(message);
              else this.#handleWelcome(message);
              welcomed = true;
            } catch (error) {
              this.#connection?.close(
                new Closed(CloseCode.malformed, `cannot apply a server message: ${(error as Error).message}`),
              );
            }
          },
          onIdle: () => this.#sendProbe(),
          onClose: (reason) => this.#handleDisconnect(reason),
        },
      );
    } catch (error) {
      this.#handleDisconnect(new Closed(CloseCode.lost, `cannot connect to ${this.url}: ${(error as Error).message}`));
    }
  }

  /** Requests a frame from an idle server, to check that the connection is alive and to learn the current tick. */
  #sendProbe(): void {
    if (this.#probeId !== undefined) return;
    const sentAt = performance.now();
    // Set the deadline only if no request is pending: replies are ordered, so the probe's reply could be delayed
    // by a durable command while the server keeps ticking.
    if (this.#pendingRequests.size === 0) this.#activeSession.clock.expectFrame(sentAt, this.#roundTripTime);
    const finish = () => {
      this.#probeId = undefined;
      this.#roundTripTime = Math.min(performance.now() - sentAt, maxRoundTripTime);
    };
    this.#sendRequest("unsubscribe", null, { resolve: finish, reject: finish }); // a no-op request
    this.#probeId = this.#lastRequestId;
  }

  #handleWelcome(message: Uint8Array): void {
    const { you, game } = decodeWelcome(message);
    const replica = new Replica<G>(you, game, this.options.fieldTypes);
    const staleEntities = this.#session?.replica.entities ?? new Map<Ref, Entity<G>>();
    this.#session = { replica, clock: new Clock(game.tick_rate, you.tick, performance.now()) };
    this.#viewSettings.saveSubscriptions(staleEntities);
    for (const entity of staleEntities.values()) this.emit("leave", entity);
  }

  #handleFrame(message: Uint8Array): void {
    const frame = this.#activeSession.replica.apply(message);
    this.#activeSession.clock.observe(frame.tick, performance.now());
    const onlyAnswersProbe = frame.replyOnly && frame.replies.every(({ id }) => id === this.#probeId);
    for (const { ref } of frame.entered) {
      for (const tag of this.#viewSettings.takeSubscriptions(ref)) this.#sendRequest("subscribe", { ref, tag });
    }
    for (const { id, refusal } of frame.replies) {
      if (refusal) this.#pendingRequests.get(id)?.reject(refusal);
      else this.#pendingRequests.get(id)?.resolve();
      this.#pendingRequests.delete(id);
    }
    if (this.#status !== "online") {
      for (const [name, payload] of this.#viewSettings.listCommands()) this.#sendRequest(name, payload);
      this.#outage = undefined;
      this.#setStatus("online");
    }
    for (const entity of frame.left) this.emit("leave", entity);
    for (const entity of frame.entered) this.emit("enter", entity);
    for (const entity of frame.changed) this.emit("change", entity);
    for (const { name, payload } of frame.events) this.emit("event", name, payload);
    for (const { id, refusal } of frame.replies) if (refusal && id === 0) this.emit("refusal", refusal);
    if (!onlyAnswersProbe) this.emit("frame", frame);
  }

  #handleDisconnect(reason: Closed): void {
    this.#connection = undefined;
    for (const pending of this.#pendingRequests.values()) pending.reject(reason);
    this.#pendingRequests.clear();
    // The first connection is retried only after CloseCode.tryLater, so a wrong URL fails immediately.
    const isRetryable =
      this.#session || this.#outage ? !fatalCloseCodes.includes(reason.code) : reason.code === CloseCode.tryLater;
    this.#outage ??= { since: performance.now(), backoff: minBackoff };
    const { since, backoff } = this.#outage;
    if (!isRetryable || this.#status === "closed" || performance.now() - since >= (this.options.retryFor ?? 120_000)) {
      this.#setStatus("closed", reason);
      return;
    }
    this.#outage.backoff = Math.min(2 * backoff, maxBackoff);
    this.#retryTimer = setTimeout(() => this.#openConnection(), backoff * (0.5 + Math.random())); // jitter avoids a thundering herd
    this.#setStatus(this.#session ? "resuming" : "connecting", reason);
  }

  #setStatus(status: Status, reason?: Closed): void {
    if (this.#status === "closed") return;
    [this.#status, this.#closeReason] = [status, reason];
    this.emit("status", status, reason);
  }
}

/** Logs a player in, and resolves once their own entity is in view. */
export async function connect<G extends Game = AnyGame>(url: string | URL, options?: Options): Promise<Client<G>> {
  const client = new Client<G>(url, options);
  await client.ready;
  return client;
}
