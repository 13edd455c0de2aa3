// The panels about everyone else: who is in view and why, and the one who is selected.

import { attempt, button, type Child, type Entity, el } from "../viewer/throng.ts";
import { renderFriendButtons, renderFriendsPanel } from "./friends.ts";
import type { Game } from "./game.gen.ts";
import { renderVitals } from "./own.ts";
import { getName, type Plaza } from "./plaza.ts";
import { explainReason, getReason, type Reason, reasons } from "./reasons.ts";
import { renderGoodsRows } from "./stalls.ts";

export function renderOtherPanels(plaza: Plaza): Child {
  const selected = plaza.client.entities.get(plaza.selected ?? 0);
  return [renderLegend(plaza), renderPlayerPanel(plaza, selected), renderFriendsPanel(plaza)];
}

function renderLegend(plaza: Plaza): HTMLElement {
  const { client, highlighted } = plaza;
  const entityReasons = [...client.entities.values()].map((entity) => getReason(client, entity));
  const highlight = (reason?: Reason) => () => {
    plaza.highlighted = reason;
  };
  const renderRow = (reason: Reason) =>
    el(
      "div",
      { className: "row reason", onpointerenter: highlight(reason), onpointerleave: highlight() },
      el("span", { className: "dot", style: { "--colour": reason.colour } }),
      el("span", { className: "grow" }, reason.title),
      el("span", { className: "figure" }, entityReasons.filter((each) => each === reason).length),
    );
  const { cap, captain_cap, near_extra } = client.game.view;
  const { Vendor, Recruiting } = client.self?.components ?? {};
  const capacityText = Recruiting ? `While you recruit you have ${captain_cap}` : `You have ${cap}`;
  const limit = Vendor
    ? "At a stall you see every customer."
    : `${capacityText} places for strangers, and ${near_extra} more for near ones.`;
  const rule = `${limit} Point at a row, or click a player, to see why.`;
  return el(
    "section",
    { id: "legend", className: "panel", ariaLabel: "View" },
    el("h1", {}, `You see ${entityReasons.length - 1} ${entityReasons.length === 2 ? "other" : "others"}`),
    el("div", {}, Object.values(reasons).slice(1).map(renderRow)),
    el(
      "p",
      { className: "faint" },
      highlighted
        ? explainReason(client, highlighted)
        : entityReasons.length > 1
          ? rule
          : "Open another tab to be another player, or start the server with --bots 2000.",
    ),
  );
}

function renderPlayerPanel(plaza: Plaza, entity?: Entity<Game>): HTMLElement {
  const { client } = plaza;
  const renderPanel = (...children: Child[]) =>
    el("section", { id: "player", className: "panel", ariaLabel: "Player" }, children);
  if (!entity) return renderPanel();
  const { ref, components } = entity;
  const { Avatar, Stall, Recruiting } = components;
  const reason = getReason(client, entity);
  // What changes with distance comes last, so that the buttons stay where they are.
  return renderPanel(
    el(
      "div",
      { className: "row" },
      el("h1", { className: "grow" }, el("bdi", {}, getName(plaza, ref))),
      Avatar?.level !== undefined && el("span", { className: "faint" }, `Level ${Avatar.level}`),
    ),
    el(
      "div",
      { className: "row wrap" },
      renderFriendButtons(plaza, ref),
      Recruiting &&
        !entity.access.team &&
        button("Join team", () => attempt(client.send("join_team", { ref })), {
          id: "join-team",
          className: "primary",
        }),
    ),
    el("div", { id: "goods" }, Stall && renderGoodsRows(plaza, ref, Stall)),
    renderVitals(entity),
    el("p", { id: "why", style: { "--colour": reason.colour } }, explainReason(client, reason)),
  );
}
