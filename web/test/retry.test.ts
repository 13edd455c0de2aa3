import assert from "node:assert/strict";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { type TestContext, test } from "node:test";
import { decode, encode } from "@msgpack/msgpack";
import { type WebSocket, WebSocketServer } from "ws";
import { Client, CloseCode, connect } from "../client/index.ts";
import { waitUntil } from "./helpers.ts";

/** Starts a mock server that passes each hello to `answer`, and records the tokens. */
async function startMockServer(t: TestContext, answer: (socket: WebSocket, attempt: number) => void) {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  const tokens: unknown[] = [];
  server.on("connection", (socket) =>
    socket.once("message", (hello: Buffer) => {
      answer(socket, tokens.push((decode(hello) as [string, { token?: string }])[1].token));
    }),
  );
  await once(server, "listening");
  t.after(() => server.close());
  return { url: `ws://127.0.0.1:${(server.address() as AddressInfo).port}`, tokens };
}

const ref = 2 ** 53 - 1;

function sendWelcome(socket: WebSocket): void {
  socket.send(
    encode(["welcome", { ref, token: "issued", tick: 5 }, { version: 1, tick_rate: 10, schema: { structs: [] } }]),
  );
  socket.send(encode([6, [], [ref, 13, [], null]]));
}

test("a client retries after tryLater, with a fresh token each time", async (t) => {
  const { url, tokens } = await startMockServer(t, (socket, attempt) =>
    attempt < 3 ? socket.close(CloseCode.tryLater, "busy") : sendWelcome(socket),
  );
  const client = await connect(url, { token: async () => `signed ${tokens.length}` });
  t.after(() => client.close());
  assert.deepEqual(tokens, ["signed 0", "signed 1", "signed 2"]);
  assert.equal(client.self?.ref, ref);
});

test("a client stops retrying after retryFor, with the last reason", async (t) => {
  const { url, tokens } = await startMockServer(t, (socket) => socket.close(CloseCode.tryLater, "busy"));
  await assert.rejects(connect(url, { retryFor: 100 }), { code: CloseCode.tryLater, reason: "busy" });
  assert.equal(tokens.length, 2);
});

test("a reconnection sends the token from the welcome", async (t) => {
  const { url, tokens } = await startMockServer(t, (socket, attempt) => {
    sendWelcome(socket);
    if (attempt === 1) socket.close(CloseCode.tryLater, "this gateway has lost its world");
  });
  const client = await connect(url, { token: "first" });
  t.after(() => client.close());
  await waitUntil("the client reconnects", () => tokens.length === 2);
  assert.deepEqual(tokens, ["first", "issued"]);
});

test("a client probes an idle connection", async (t) => {
  const requests: unknown[] = [];
  const { url } = await startMockServer(t, (socket) => {
    sendWelcome(socket);
    socket.on("message", (request: Buffer) => requests.push(decode(request)));
  });
  const client = await connect(url, { silence: 600 });
  t.after(() => client.close());
  await waitUntil("the client sends a probe", () => requests.length > 0);
  assert.deepEqual((requests[0] as unknown[]).slice(0, 2), ["unsubscribe", null]);
});

test("a client that is closed while it connects never does", async (t) => {
  const { url, tokens } = await startMockServer(t, sendWelcome);
  const client = new Client(url);
  client.close();
  await assert.rejects(client.ready, { code: CloseCode.normal });
  (await connect(url)).close();
  assert.equal(tokens.length, 1);
});

for (const [problem, frame] of Object.entries({
  "a leave for entity 9, which is not in view": encode([7, [9]]),
  "a second entry": encode([7, [], [ref, 1, [], null]]),
  "an access mask must have a layer": encode([7, [], [9, 4, [], null]]),
  "a message must be an array": encode(7),
  "cannot apply a server message": Uint8Array.of(0xdd, 0xff, 0xff, 0xff, 0xff),
})) {
  test(`a protocol violation closes the client: ${problem}`, async (t) => {
    const { url } = await startMockServer(t, (socket) => {
      sendWelcome(socket);
      socket.send(frame);
    });
    const client = new Client(url);
    await waitUntil("the client is closed", () => client.status === "closed");
    await assert.rejects(client.send("stop"), { reason: new RegExp(problem) });
  });
}
