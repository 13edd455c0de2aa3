import type { Client, Ref, Stage } from "../viewer/throng.ts";
import type { Game } from "./game.gen.ts";
import type { Reason } from "./reasons.ts";

/** The state that the renderer and the panels share. */
export interface Plaza {
  client: Client<Game>;
  stage: Stage<Game>;
  selected?: Ref;
  /** The row of the legend under the pointer. */
  highlighted?: Reason;
  /** The items that the selected stall has had on sale since it was selected. */
  shownItems: Set<string>;
  /** The names that came with chat, of players who are still in view. */
  speakerNames: Map<Ref, string>;
  bubbles: Map<Ref, { text: string; until: number }>;
}

/** An Avatar on the farthest layer has no name, but chat or the friends list may have given it. */
export function getName({ client, speakerNames }: Plaza, ref: Ref, fallback = "Someone far off"): string {
  return (
    client.entities.get(ref)?.components.Avatar?.name ??
    client.self?.components.FriendList?.names?.get(ref) ??
    speakerNames.get(ref) ??
    fallback
  );
}

/** Such as "2 apples". */
export function formatGoods(count: number, item: string): string {
  return `${count}\u00a0${item}${count === 1 || item === "bread" ? "" : "s"}`;
}

export const isTouchScreen = matchMedia("(pointer: coarse)").matches;
