import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** A TCP proxy on loopback that a test can disconnect, freeze, or redirect to another server. */
export class TcpProxy {
  url = "";
  readonly #sockets = new Set<Socket>();
  readonly #listener = createServer((downstream) => {
    const upstream = connect(Number(new URL(this.target).port), "127.0.0.1");
    for (const socket of [downstream, upstream]) {
      this.#sockets.add(socket);
      socket.on("error", () => downstream.destroy());
    }
    downstream.pipe(upstream).pipe(downstream);
  });
  target: string;

  private constructor(target: string) {
    this.target = target;
  }

  static async start(target: string): Promise<TcpProxy> {
    const proxy = new TcpProxy(target);
    await once(proxy.#listener.listen(0, "127.0.0.1"), "listening");
    proxy.url = `ws://127.0.0.1:${(proxy.#listener.address() as AddressInfo).port}/ws`;
    return proxy;
  }

  disconnect(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Stops forwarding on the open connections, without closing them. */
  freeze(): void {
    for (const socket of this.#sockets) socket.unpipe();
  }

  close(): void {
    this.disconnect();
    this.#listener.close();
  }
}
