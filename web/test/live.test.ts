import assert from "node:assert/strict";
import { after, before, type TestContext, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, CloseCode, connect, type Options, type Refusal } from "../client/index.ts";
import { fieldTypes, type Game } from "../plaza/game.gen.ts";
import { type Game as Siege, fieldTypes as siegeTypes } from "../siege/game.gen.ts";
import { createTempDir, type Server, startServer, waitUntil } from "./helpers.ts";
import { TcpProxy } from "./proxy.ts";

const smallWorld = ["--set", "world.width=100", "--set", "world.height=100"];
let server: Server;
before(async () => {
  server = await startServer(...smallWorld);
});
after(() => server.stop());

async function connectPlayer(t: TestContext, options: Options = {}, url = server.url): Promise<Client<Game>> {
  const client = await connect<Game>(url, { fieldTypes, ...options });
  t.after(() => client.close());
  return client;
}

async function startProxy(t: TestContext, url: string): Promise<TcpProxy> {
  const proxy = await TcpProxy.start(url);
  t.after(() => proxy.close());
  return proxy;
}

function recordStatuses(client: Client<Game>): string[] {
  const received: string[] = [];
  client.on("status", (status, cause) => received.push(cause ? `${status} ${cause.code}` : status));
  return received;
}

test("a reply comes with its command's effect, and a refusal with its reason", async (t) => {
  const [ada, bob] = [await connectPlayer(t, { name: "Ada" }), await connectPlayer(t)];
  assert.equal(ada.self?.components.Avatar?.name, "Ada");
  await ada.send("pay", { to: bob.ref, coins: 30 });
  assert.equal(ada.self?.components.Bag?.coins, 70n);
  await assert.rejects(ada.send("pay", { to: bob.ref, coins: 71 }), { name: "Refusal", reason: /you have 70/ });
  await assert.rejects(ada.send("pay", { to: 2 ** 53 - 1, coins: 1 }), /no such other player/);

  const refusals: Refusal[] = [];
  ada.on("refusal", (refusal) => refusals.push(refusal));
  ada.post("say", { text: "" });
  await ada.send("walk", { x: 3, y: 4 });
  assert.match(refusals.join(), /^Refusal: say: a message must be/);
  await waitUntil("she is drawn there", () => ada.self?.pointAt(ada.now())?.y === 4);
});

test("others enter, speak and leave", async (t) => {
  const ada = await connectPlayer(t);
  const received: string[] = [];
  ada.on("enter", (entity) => received.push(`enter ${entity.components.Avatar?.name}`));
  ada.on("leave", (entity) => received.push(`leave ${entity.components.Avatar?.name}`));
  ada.onEvent("said", ({ from, text }) => received.push(`${ada.entities.get(from)?.components.Avatar?.name}: ${text}`));
  const bob = await connectPlayer(t, { name: "Bob" });
  await waitUntil("she sees him", () => ada.entities.has(bob.ref));
  await bob.send("say", { text: "héllo 🦊" });
  bob.close();
  await waitUntil("he has gone", () => received.includes("leave Bob"));
  assert.deepEqual(
    received.filter((entry) => entry.includes("Bob")),
    ["enter Bob", "Bob: héllo 🦊", "leave Bob"],
  );
  await assert.rejects(bob.send("stop"), { name: "Closed", code: CloseCode.normal });
});

test("after a disconnect the same player resumes, with the same view size and subscriptions", async (t) => {
  const proxy = await startProxy(t, server.url);
  const [ada] = [await connectPlayer(t, {}, proxy.url), await connectPlayer(t), await connectPlayer(t)];
  const [ref, received] = [ada.ref, recordStatuses(ada)];
  await waitUntil("she sees the others", () => ada.entities.size >= 3);
  await ada.send("subscribe", { ref, tag: "bag" });
  await ada.send("view_size", { size: 2 });
  const items = ada.self?.components.Bag?.items;
  let entityCount = ada.entities.size;
  ada.on("enter", () => entityCount++);
  ada.on("leave", () => entityCount--);

  proxy.disconnect();
  await assert.rejects(ada.send("stop"), { name: "Closed", code: CloseCode.lost });
  await waitUntil("she is online", () => ada.status === "online");
  await ada.send("stop");
  assert.equal(received[0], "resuming 1006");
  assert.equal(received.at(-1), "online");
  assert.equal(ada.ref, ref);
  assert.equal(ada.entities.size, 2);
  assert.equal(entityCount, 2);
  assert.ok(items?.size);
  assert.deepEqual(ada.self?.components.Bag?.items, items);
});

test("a connection that stops delivering messages times out", async (t) => {
  const proxy = await startProxy(t, server.url);
  const ada = await connectPlayer(t, { silence: 1500 }, proxy.url);
  const received = recordStatuses(ada);
  proxy.freeze();
  await waitUntil("she is back", () => received.includes("online"));
  assert.equal(received[0], "resuming 1006");
});

test("a second login closes the first permanently", async (t) => {
  const first = await connectPlayer(t);
  const received = recordStatuses(first);
  const second = await connectPlayer(t, { token: first.token });
  await waitUntil("the first is closed", () => first.status === "closed");
  await sleep(500);
  assert.deepEqual(received, ["closed 4002"]);
  assert.equal(second.ref, first.ref);
  assert.equal(second.status, "online");
});

test("an invalid login fails with the reason", async (t) => {
  await assert.rejects(connectPlayer(t, { token: "forged" }), { code: CloseCode.badToken });
  await assert.rejects(connectPlayer(t, { name: "x".repeat(33) }), /a name has at most 32 characters/);
  await assert.rejects(connectPlayer(t, { fieldTypes: { "Bag.coins": "int32" } }), /Bag.coins is int32 here but int64/);
  await assert.rejects(connectPlayer(t, {}, `${server.url}x`), /cannot reach ws:/);
  await assert.rejects(connectPlayer(t, {}, "no address"), /cannot connect to no address/);
});

test("a camera keeps its shape across a server restart", async (t) => {
  const small = ["systems.land.objects=0", "systems.alliances.lords=5", "world.width=2000", "world.height=2000"];
  const flags = ["--game", "siege", "--data", createTempDir(), ...small.flatMap((setting) => ["--set", setting])];
  let siege = await startServer(...flags);
  t.after(() => siege.stop());
  const proxy = await startProxy(t, siege.url);
  const lord = await connect<Siege>(proxy.url, { fieldTypes: siegeTypes });
  t.after(() => lord.close());
  await lord.send("enlist", { alliance: 2 });
  const [mapSize, ref] = [2000, lord.ref];
  // biome-ignore format: one corner after another
  await lord.send("look", { corners: [[0, 0], [mapSize, 0], [mapSize, mapSize], [0, mapSize]] });

  await siege.stop();
  await waitUntil("the client notices", () => lord.status === "resuming");
  siege = await startServer(...flags);
  proxy.target = siege.url;
  await waitUntil("armies are in view again", () => lord.status === "online" && lord.entities.size > 10);
  const { Camera, Lord } = lord.self?.components ?? {};
  assert.equal(lord.ref, ref);
  assert.equal(Camera?.layer, 2);
  assert.equal(Lord?.alliance, 2);
});
