import assert from "node:assert/strict";
import { copyFileSync, readdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { buildSync } from "esbuild";
import { createTempDir, runCommand, startServer } from "./helpers.ts";

const program = `
import { connect } from "throng-client";
import { fieldTypes, type Game } from "./game.gen.js";

const client = await connect<Game>(URL_HERE, { name: "Ada", fieldTypes });
client.onEvent("said", ({ from, text }) => {
  const coins: bigint | undefined = client.self?.components.Bag?.coins;
  console.log(client.entities.get(from)?.components.Avatar?.name, text, coins);
});
await client.send("say", { text: "hello" });
client.close();

export function mistakes() {
  // @ts-expect-error
  client.post("sing", {});
  // @ts-expect-error
  client.post("walk", { x: "far" });
  // @ts-expect-error
  client.self?.components.Avatar?.nickname;
}
`;

test("the tarball installs, type-checks, runs in Node and bundles for a browser", async (t) => {
  const [dir, server] = [createTempDir(), await startServer()];
  t.after(() => server.stop());
  runCommand(".", "npm", "pack", "--silent", "--pack-destination", dir);
  const [tarball] = readdirSync(dir);
  writeFileSync(join(dir, "package.json"), '{"type": "module"}');
  runCommand(dir, "npm", "install", "--prefer-offline", "--silent", `./${tarball}`);
  writeFileSync(join(dir, "main.ts"), program.replace("URL_HERE", JSON.stringify(server.url)));
  copyFileSync("plaza/game.gen.ts", join(dir, "game.gen.ts"));
  runCommand(dir, resolve("node_modules/.bin/tsc"), "--strict", "--module", "nodenext", "main.ts");

  assert.equal(runCommand(dir, process.execPath, "main.js"), "Ada hello 100n\n");
  const { outputFiles } = buildSync({ entryPoints: [join(dir, "main.js")], bundle: true, format: "esm", write: false });
  assert.match(outputFiles[0]?.text ?? "", /new WebSocket\(/);
});
