import assert from "node:assert/strict";
import { test } from "node:test";
import { encode } from "@msgpack/msgpack";
import { Clock } from "../client/clock.ts";
import { type GameInfo, type Point, Replica } from "../client/index.ts";

/** Samples an entity that turns in every tick at 60 Hz, and returns the distance moved between samples. */
function sampleStepLengths(tickMilliseconds: number, getDelay: (tick: number) => number): number[] {
  const replica = new Replica({ ref: 1, token: "", tick: 0 }, {
    tick_rate: 10,
    schema: { structs: [] },
  } as unknown as GameInfo);
  const clock = new Clock(10, 0, 0);
  const [walker] = replica.apply(encode([0, [], [1, 1, [], [0, 0, 9000, 0, 600, 0]]])).entered;
  const steps: number[] = [];
  let [tick, last] = [1, { x: 0, y: 0 }];
  for (let time = 0; time < 30_000; time += 1000 / 60) {
    for (; tick * tickMilliseconds + getDelay(tick) <= time; tick++) {
      replica.apply(encode([tick, [], [], [], [1, 90_000, tick % 2 ? 90_000 : -90_000]]));
      clock.observe(tick, tick * tickMilliseconds + getDelay(tick));
    }
    const point = walker?.pointAt(clock.now(time)) as Point;
    if (time > 1000) steps.push(Math.hypot(point.x - last.x, point.y - last.y));
    last = point;
  }
  return steps;
}

for (const [network, tickMilliseconds, getDelay] of [
  ["frames come on time", 100, () => 0],
  ["frames come up to 45 ms late", 100, (tick: number) => (tick * 7919) % 46],
  ["the server runs 7% slow", 107, () => 0],
] as const) {
  test(`a walker never jumps or halts when ${network}`, () => {
    const steps = sampleStepLengths(tickMilliseconds, getDelay); // 10 units each, or 7 across a corner
    assert.ok(Math.min(...steps) > 5 && Math.max(...steps) < 13, `${Math.min(...steps)} to ${Math.max(...steps)}`);
  });
}

test("the clock jumps when its error is large", () => {
  const clock = new Clock(10, 0, 0);
  clock.observe(500, 100);
  assert.equal(clock.now(100), 498.5);
});
