// The panels about the player's own avatar, team and stall.

import { attempt, button, type Child, type Entity, el, meter } from "../viewer/throng.ts";
import type { Game } from "./game.gen.ts";
import { formatGoods, getName, type Plaza } from "./plaza.ts";
import { renderStallPanel } from "./stalls.ts";

export function renderOwnPanels(plaza: Plaza): Child {
  const { self } = plaza.client;
  return self && [renderAvatarPanel(plaza, self), renderTeamPanel(plaza, self), renderStallPanel(plaza, self)];
}

export function renderVitals({ components: { Avatar } }: Entity<Game>): Child {
  return el(
    "div",
    { className: "row", title: "Health, and a team's mana" },
    Avatar?.health !== undefined && meter(Avatar.health / 100, "#2fb566"),
    Avatar?.mana !== undefined && meter(Avatar.mana / 100, "#4f9cf5"),
  );
}

function renderAvatarPanel(plaza: Plaza, self: Entity<Game>): HTMLElement {
  const { Avatar, Bag } = self.components;
  const items = [...(Bag?.items ?? [])].map(([item, count]) => formatGoods(count, item));
  return el(
    "section",
    { id: "you", className: "panel", ariaLabel: "You" },
    el("h1", {}, el("bdi", {}, getName(plaza, self.ref))),
    renderVitals(self),
    el("p", { className: "faint" }, `Level ${Avatar?.level} · ${Bag?.coins} coins`),
    el("p", { className: "faint" }, items.join(", ") || "Your bag is empty."),
  );
}

function renderTeamPanel(plaza: Plaza, self: Entity<Game>): HTMLElement {
  const { client } = plaza;
  const { Team, Recruiting } = self.components;
  const mates = [...client.entities.values()].filter((entity) => entity.access.team && entity !== self);
  const hint = Recruiting ? "You are recruiting: others can click you to join." : "None of your team is in range.";
  return el(
    "section",
    { id: "team", className: "panel", ariaLabel: "Team" },
    el(
      "div",
      { className: "row" },
      el("h2", { className: "grow" }, "Team"),
      Team
        ? button("Leave", () => attempt(client.send("leave_team")), { id: "leave-team" })
        : button("Form a team", () => attempt(client.send("form_team")), { id: "form-team" }),
    ),
    mates.map((mate) => el("div", { className: "mate" }, el("bdi", {}, getName(plaza, mate.ref)), renderVitals(mate))),
    mates.length === 0 &&
      el("p", { className: "faint" }, Team ? hint : "Or click a captain with a blue flag to join theirs."),
  );
}
