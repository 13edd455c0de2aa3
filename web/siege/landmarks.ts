import type { Client, Point } from "../viewer/throng.ts";
import type { Game } from "./game.gen.ts";
import { fieldSide, town } from "./siege.ts";

/** Where armies fight: the siege's own field, or a timed battlefield. */
export interface Front extends Point {
  /** 0 for the siege itself. */
  number: number;
  width: number;
  height: number;
  /** The tick at which the round ends, or 0 between rounds. */
  endsAt: number;
}

/**
 * The battlefields, and the towns that the player has seen. They are cached because a full budget may omit their
 * entities.
 */
export class Landmarks {
  readonly main: Front;
  readonly fronts = new Map<number, Front>();
  readonly towns = new Map<number, Point>();
  onRoundEnd?: (front: Front) => void;

  constructor(client: Client<Game>) {
    const [x, y] = [Math.floor((client.game.width - 1) / 2), Math.floor((client.game.height - 1) / 2)];
    this.main = { number: 0, x, y, width: fieldSide, height: fieldSide, endsAt: Number.POSITIVE_INFINITY };
    this.fronts.set(0, this.main);
    client.on("enter", ({ ref, path, components: { Scenery } }) => {
      if (path && Scenery?.kind === town) this.towns.set(ref, path.to);
    });
    client.onEvent("surveyed", ({ sites }) => {
      for (const front of this.fronts.values()) {
        const isRunning = sites.some((site) => site.number === front.number && Number(site.ends_at) === front.endsAt);
        if (isRunning || front === this.main || front.endsAt === 0) continue;
        front.endsAt = 0;
        this.onRoundEnd?.(front);
      }
      for (const { number, middle, width, height, ends_at } of sites) {
        this.fronts.set(number, { number, ...middle, width, height, endsAt: Number(ends_at) });
      }
    });
    const requestSurvey = () => client.send("survey").catch(() => {}); // the battlefields may be switched off
    void requestSurvey();
    setInterval(requestSurvey, 1000);
  }

  findFrontAt(point: Point): Front | undefined {
    const containsPoint = ({ x, y, width, height }: Front) =>
      Math.abs(point.x - x) < 0.7 * width && Math.abs(point.y - y) < 0.7 * height;
    return [...this.fronts.values()].find(containsPoint);
  }
}
