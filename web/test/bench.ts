// Records the frames that a camera with a budget of 1,000 receives over a full siege, stops the server, and times
// Replica.apply on them.

import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { decodeWelcome, Replica } from "../client/index.ts";
import { encodeRequest } from "../client/protocol.ts";
import { startServer } from "./helpers.ts";

const [budget = 1000, seconds = 20] = process.argv.slice(2).map(Number);

async function recordMessages(): Promise<Uint8Array[]> {
  const server = await startServer("--game", "siege");
  const socket = new WebSocket(server.url);
  const messages: Uint8Array[] = [];
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => messages.push(new Uint8Array(data));
  await once(socket, "open");
  socket.send(encodeRequest("hello", { version: 1 }));
  socket.send(encodeRequest("view_size", { size: budget }));
  for (let step = 0; step < 2 * seconds; step++) {
    // It pans all the time, and zooms to the next layer and back.
    const [x, y, half] = [25_000 + 300 * Math.sin(step / 6), 25_000, 680 - 110 * Math.cos(step / 3)];
    const extent = half * Math.max(1, Math.sqrt(budget / 1000));
    // biome-ignore format: one corner after another
    const corners = [[-1.2, -1], [1.2, -1], [0.8, 1], [-0.8, 1]] as const;
    socket.send(encodeRequest("look", { corners: corners.map(([dx, dy]) => [x + dx * extent, y + dy * extent]) }));
    await sleep(500);
  }
  socket.close();
  await server.stop();
  return messages;
}

const [welcome, ...frames] = await recordMessages();
const { you, game } = decodeWelcome(welcome as Uint8Array);

function replayFrames(passCount: number) {
  const durations: number[] = [];
  let objects = 0;
  for (let i = 0; i < passCount; i++) {
    const replica = new Replica(you, game);
    for (const frame of frames) {
      const start = performance.now();
      replica.apply(frame);
      durations.push(performance.now() - start);
      objects += replica.entities.size;
    }
  }
  durations.sort((a, b) => a - b);
  const roundMilliseconds = (milliseconds = 0) => Number(milliseconds.toFixed(3));
  return {
    objects: Math.round(objects / durations.length),
    mean_ms: roundMilliseconds(durations.reduce((a, b) => a + b) / durations.length),
    p99_ms: roundMilliseconds(durations[Math.floor(0.99 * durations.length)]),
    max_ms: roundMilliseconds(durations.at(-1)),
  };
}

console.log(`${frames.length} frames of ${Math.round(Buffer.concat(frames).length / frames.length)} bytes`);
console.table({ "first pass": replayFrames(1), "next 20": replayFrames(20) });
