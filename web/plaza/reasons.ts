// Why an entity is in view. The server does not send the reason, so this derives it from the replica with the same
// rules.

import type { Client, Entity } from "../viewer/throng.ts";
import type { Game } from "./game.gen.ts";

export interface Reason {
  title: string;
  colour: string;
  /** Whether the player gets a ring of `colour`. Those in view only by proximity do not. */
  ringed: boolean;
  explanation: string;
}

const createReason = (title: string, colour: string, ringed: boolean, explanation: string): Reason => ({
  title,
  colour,
  ringed,
  explanation,
});

export const reasons = {
  you: createReason("You", "#ffe45c", true, "You always see yourself, with all that is private to you."),
  team: createReason(
    "Team-mates",
    "#3ddc84",
    true,
    "A team-mate in range is always in view, however full the square, and shares their mana.",
  ),
  friend: createReason(
    "Friends",
    "#ff7ab8",
    true,
    "A friend in range is always in view, in full detail, however full the square.",
  ),
  stall: createReason(
    "Stalls",
    "#ff9a3c",
    true,
    "Everyone in range sees a stall. It takes none of your places for strangers.",
  ),
  captain: createReason(
    "Recruiting",
    "#6cb8ff",
    true,
    "A captain with room has extra places for strangers, and you hold one.",
  ),
  near: createReason(
    "Near strangers",
    "#e9ecf1",
    false,
    "You each had a place free. Within the inner ring you get name, level and health.",
  ),
  middle: createReason(
    "Further off",
    "#a3adbb",
    false,
    "You each had a place free. At this distance you get name and level, but no health.",
  ),
  far: createReason(
    "Far away",
    "#66707e",
    false,
    "You each had a place free. From this far you get only their look, and past the lit circle they soon leave your view.",
  ),
};

const vendorExplanation = "You keep a stall, so you see every customer in range, whether or not you have places free.";

export function getReason(client: Client<Game>, { ref, access, components }: Entity<Game>): Reason {
  if (ref === client.ref) return reasons.you;
  if (access.team) return reasons.team;
  if (client.self?.components.Relations?.with?.has(ref)) return reasons.friend;
  if (components.Vendor) return reasons.stall;
  if (components.Recruiting) return reasons.captain;
  return access.layer === 1 ? reasons.near : access.layer === 2 ? reasons.middle : reasons.far;
}

export function explainReason(client: Client<Game>, reason: Reason): string {
  const isInViewByProximity = !reason.ringed || reason === reasons.captain;
  return isInViewByProximity && client.self?.components.Vendor ? vendorExplanation : reason.explanation;
}
