import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Clock } from "../client/clock.ts";
import { connect } from "../client/index.ts";
import { startServer, waitUntil } from "./helpers.ts";

interface Scenario {
  /** When the frame of a tick at 10 Hz arrives, in milliseconds. Nothing is unusual before tick 50. */
  getArrivalTime: (tick: number) => number;
  /** From this time on, the clock must be within a tick of the server's. */
  settledAt: number;
}

const delayFrom50 = (delay: number) => (tick: number) => 100 * tick + (tick >= 50 ? delay : 0);

const scenarios: Record<string, Scenario> = {
  "a pause of 5 s": { getArrivalTime: delayFrom50(5000), settledAt: 10_000 },
  "a pause of 400 ms": { getArrivalTime: delayFrom50(400), settledAt: 6500 },
  "a rise in latency of 200 ms": { getArrivalTime: delayFrom50(200), settledAt: 6500 },
  "a network stall of 2 s": {
    getArrivalTime: (tick) => (tick >= 50 && tick < 70 ? 7000 : 100 * tick),
    settledAt: 7000,
  },
  "ticks at half speed": { getArrivalTime: (tick) => 100 * Math.max(tick, 2 * tick - 50), settledAt: 10_000 },
  "the end of an overload": {
    getArrivalTime: (tick) => 100 * (tick + Math.min(Math.max(tick - 50, 0), 30)),
    settledAt: 13_000,
  },
};

for (const [name, { getArrivalTime, settledAt }] of Object.entries(scenarios)) {
  for (const ticksPerFrame of [1, 10]) {
    test(`the clock follows ${name}, with a frame every ${ticksPerFrame} ticks`, () => {
      const clock = new Clock(10, 0, 0);
      let tick = 0;
      for (let time = 0; time < 30_000; time += 1000 / 60) {
        while (getArrivalTime(tick + 1) <= time) {
          if (++tick % ticksPerFrame === 0) clock.observe(tick, getArrivalTime(tick));
        }
        const fraction = (time - getArrivalTime(tick)) / (getArrivalTime(tick + 1) - getArrivalTime(tick));
        const error = clock.now(time) + 1.5 - (tick + fraction);
        assert.ok(time < settledAt || Math.abs(error) < 1, `at ${time} ms the error is ${error} ticks`);
      }
    });
  }
}

test("the clock stops while a quiet server is paused, and follows it afterwards", async (t) => {
  const server = await startServer("--set", "systems.vitals.every=24h");
  t.after(() => server.sendSignal("SIGCONT"));
  t.after(() => server.stop());
  const client = await connect(server.url);
  t.after(() => client.close());
  let frameCount = 0;
  client.on("frame", () => frameCount++);

  const pausedAt = client.tick;
  server.sendSignal("SIGSTOP");
  await sleep(3000);
  const stoppedAt = client.now();
  await sleep(100);
  assert.ok(client.now() - stoppedAt < 0.5, `the clock ran from ${stoppedAt} to ${client.now()} during the pause`);

  server.sendSignal("SIGCONT");
  await waitUntil("a probe is answered", () => client.tick > pausedAt + 5);
  assert.ok(client.now() < client.tick + 5, `now() is ${client.now()} at tick ${client.tick}`);
  assert.equal(frameCount, 0, "replies to probes are not reported as frames");
});
