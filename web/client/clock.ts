/**
 * Ticks by which rendering lags the server: 1 because a path change starts in the tick before its frame, and 0.5
 * for jitter.
 */
const delayTicks = 1.5;
/** The fraction by which drawn time runs fast or slow to correct a small error. */
const minSlew = 0.2;

// The rest are in milliseconds.

/** A larger error is corrected at the speed that would remove it in this time. */
const correctionTime = 250;
/** An error above this is corrected by a jump. */
const maxSlewedError = 500;
/** A frame that is later than this shows a pause, and not jitter. */
const maxJitter = 300;
/** The time constant for smoothing frames that are late by less than maxJitter. */
const smoothingTime = 350;
/** The shortest span over which the server's speed is measured. */
const speedWindow = 1000;
/** The shortest wait for a probe's reply before the server counts as paused. */
const minProbeTimeout = 500;

interface Sample {
  tick: number;
  time: number;
}

/**
 * Estimates the server's tick from the arrival times of frames. Times are local, in milliseconds.
 *
 * The estimate is a line through #anchor with slope #speed. Each frame shifts that line; #offset absorbs the
 * shift and then decays to 0, so that the rendered time is continuous.
 */
export class Clock {
  readonly #tickInterval: number;
  #anchor: Sample;
  /** The server's tick rate as a fraction of the configured one. It is below 1 under overload. */
  #speed = 1;
  #window: Sample & { previousSpeed: number };
  /** The drawn tick minus the estimate. */
  #offset = 0;
  #readAt: number;
  /** The estimate stops at this time unless a frame comes. */
  #deadline = Number.POSITIVE_INFINITY;

  constructor(tickRate: number, tick: number, time: number) {
    this.#tickInterval = 1000 / tickRate;
    this.#anchor = { tick, time };
    this.#window = { tick, time, previousSpeed: 1 };
    this.#readAt = time;
  }

  /** Takes a frame's tick and arrival time. A frame is never early, so only a late one is smoothed. */
  observe(tick: number, time: number): void {
    const expected = this.#estimate(time);
    const error = tick - expected;
    const isJitter = error < 0 && -error * this.#tickInterval < maxJitter;
    const correction = isJitter ? error * (1 - Math.exp((this.#anchor.time - time) / smoothingTime)) : error;
    this.#anchor = { tick: expected + correction, time };
    this.#offset -= correction;
    this.#deadline = Number.POSITIVE_INFINITY;
    this.#measureSpeed(tick, time);
  }

  /** Sets the deadline for the reply to a probe sent at `time`. `roundTripTime` is that of the previous probe. */
  expectFrame(time: number, roundTripTime: number): void {
    this.#deadline = time + Math.max(minProbeTimeout, 2 * (roundTripTime + this.#tickInterval));
  }

  /** The fractional tick to draw. */
  now(time: number): number {
    const error = Math.abs(this.#offset) * this.#tickInterval;
    // A slew above #speed would run time backwards.
    const slew = Math.min(Math.max(minSlew, error / correctionTime), this.#speed);
    const remaining = error > maxSlewedError ? 0 : Math.max(error - slew * (time - this.#readAt), 0);
    this.#offset = (Math.sign(this.#offset) * remaining) / this.#tickInterval;
    this.#readAt = time;
    return this.#estimate(time) + this.#offset - delayTicks;
  }

  #estimate(time: number): number {
    const elapsed = Math.min(time, this.#deadline) - this.#anchor.time;
    return this.#anchor.tick + (this.#speed * elapsed) / this.#tickInterval;
  }

  #measureSpeed(tick: number, time: number): void {
    const start = this.#window;
    if (time - start.time < speedWindow) return;
    const measured = ((tick - start.tick) * this.#tickInterval) / (time - start.time);
    // One slow window is a pause or a rise in latency, and a slightly slow one is jitter.
    const sustained = Math.max(measured, start.previousSpeed);
    this.#speed = sustained > 0.9 ? 1 : sustained;
    this.#window = { tick, time, previousSpeed: measured };
  }
}
