import { CloseCode, Closed } from "./protocol.ts";

/** The close code for a connection that may be resumed. Code 1000 would log the player out. */
const resumableCloseCode = 3000;

/** The maximum idle time before a probe, in milliseconds. It bounds how late a server pause is detected. */
const maxProbeInterval = 1000;

export interface ConnectionListener {
  onMessage(message: Uint8Array): void;
  /**
   * Called when no message has arrived for min(maxProbeInterval, idleTimeout / 3). The listener must send a
   * request that gets a reply, or the connection times out.
   */
  onIdle(): void;
  /** Called once. No callback follows it. */
  onClose(cause: Closed): void;
}

/** One WebSocket with an idle timeout, which is needed because browsers do not expose ping frames. */
export class Connection {
  readonly #socket: WebSocket;
  readonly #timeoutTimer: ReturnType<typeof setInterval>;
  #listener?: ConnectionListener;
  #probeTimer?: ReturnType<typeof setTimeout>;
  #idleIntervals = 0;

  constructor(url: string | URL, hello: Uint8Array<ArrayBuffer>, idleTimeout: number, listener: ConnectionListener) {
    const socket = new WebSocket(url);
    let failureMessage = `cannot reach ${url}`;
    let maxIdleIntervals = 12; // a login may wait in a queue for 30 s
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      failureMessage = "the connection was lost";
      socket.send(hello);
    };
    socket.onerror = (event) => {
      if ("message" in event && event.message) failureMessage += `: ${event.message}`; // browsers provide no message
    };
    socket.onclose = ({ code, reason }) => this.close(new Closed(code, reason || failureMessage));
    socket.onmessage = ({ data }) => {
      [this.#idleIntervals, maxIdleIntervals] = [0, 3];
      clearTimeout(this.#probeTimer);
      this.#probeTimer = setTimeout(() => this.#listener?.onIdle(), Math.min(maxProbeInterval, idleTimeout / 3));
      this.#listener?.onMessage(new Uint8Array(data));
    };
    this.#timeoutTimer = setInterval(() => {
      this.#idleIntervals++;
      if (this.#idleIntervals > maxIdleIntervals)
        this.close(new Closed(CloseCode.lost, "the server stopped answering"));
    }, idleTimeout / 3);
    this.#socket = socket;
    this.#listener = listener;
  }

  send(message: Uint8Array<ArrayBuffer>): void {
    this.#socket.send(message);
  }

  /** Closes the socket. Only CloseCode.normal logs the player out. */
  close(cause: Closed): void {
    const listener = this.#listener;
    if (!listener) return;
    this.#listener = undefined;
    clearInterval(this.#timeoutTimer);
    clearTimeout(this.#probeTimer);
    this.#socket.close(cause.code === CloseCode.normal ? CloseCode.normal : resumableCloseCode);
    listener.onClose(cause);
  }
}
