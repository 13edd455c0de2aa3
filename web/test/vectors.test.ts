import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { decodeWelcome, Replica } from "../client/index.ts";
import { encodeRequest } from "../client/protocol.ts";
import { describeReplica } from "./describe.ts";
import { createTempDir, runCommand } from "./helpers.ts";

interface Vector {
  welcome: string;
  frames: string[];
  digests: string[];
  last: string[];
}

/** Returns how many vectors there were. */
function replayAll(dir: string): number {
  const names = readdirSync(dir).filter((name) => name.endsWith(".json"));
  for (const name of names) {
    const vector: Vector = JSON.parse(readFileSync(join(dir, name), "utf8"));
    const { you, game } = decodeWelcome(Buffer.from(vector.welcome, "base64"));
    const replica = new Replica(you, game);
    let lines: string[] = [];
    vector.frames.forEach((message, i) => {
      lines = describeReplica(replica, replica.apply(Buffer.from(message, "base64")));
      const digest = createHash("sha256").update(lines.join("\n")).digest("hex").slice(0, 12);
      assert.equal(digest, vector.digests[i], `${name} differs from Go in frame ${i}:\n${lines.join("\n")}`);
    });
    assert.deepEqual(lines, vector.last);
  }
  return names.length;
}

test("the replica agrees with the vectors after every frame", () => {
  assert.equal(replayAll("test/vectors"), 2);
});

test("the replica agrees with Go on sessions recorded from today's server", () => {
  const dir = createTempDir();
  runCommand("..", "go", "test", "./net/wire", "-run", "VectorsAreRecorded", "-vectors", dir, "-vector-seeds", "6");
  assert.equal(replayAll(dir), 12);
});

test("a request has the bytes that Go gives it", () => {
  const payload = {
    far: 2 ** 53 - 1,
    signed: [-1, -(2 ** 31), -(2 ** 31) - 1, -(2n ** 63n)],
    unsigned: [0, 2 ** 32 - 1, 2 ** 32, 2n ** 53n + 1n, 2n ** 64n - 1n],
    fraction: 0.1,
    text: "é中🦊",
    data: Uint8Array.of(0, 255),
    points: [{ x: 1, y: -2 }],
    absent: undefined,
  };
  const hex = Buffer.from(encodeRequest("omen", payload, 2 ** 32 - 1)).toString("hex");
  assert.equal(hex, readFileSync("test/vectors/request.hex", "utf8").trim());
  assert.throws(() => encodeRequest("omen", { far: 2n ** 64n }), /does not fit in 64 bits/);
});
