import { attempt, button, type Child, el, meter } from "../viewer/throng.ts";
import type { Lord } from "./game.gen.ts";
import { clearSelection, enlist, retreat, selectAllArmies, selectArmy } from "./orders.ts";
import {
  alliances,
  formatTimeLeft,
  fullTroops,
  getAlliance,
  getArmyStates,
  isBudgetFull,
  layerNames,
  metre,
  orders,
  type Siege,
  sceneryNames,
  skills,
} from "./siege.ts";

const renderDot = (colour: string) => el("span", { className: "dot", style: { "--colour": colour } });
const formatCount = (number: number) => number.toLocaleString("en");

export function renderLordPanel(siege: Siege): HTMLElement {
  const lord = siege.client.self?.components.Lord;
  return el(
    "section",
    { id: "lord", className: "panel", ariaLabel: lord ? "Armies" : "Enlist" },
    lord ? renderArmyControls(siege, lord) : renderEnlistment(siege),
  );
}

function renderEnlistment(siege: Siege): Child {
  const front = siege.landmarks.findFrontAt(siege.stage.view)?.number ?? 0;
  return [
    el("h1", {}, "The Siege"),
    el(
      "p",
      {},
      `You are watching, as player #${siege.client.ref}. Join an alliance to lead `,
      front ? `two armies in battlefield ${front}.` : "five armies in the siege.",
    ),
    el(
      "div",
      { id: "alliances" },
      alliances.map(({ name, colour }, i) =>
        button([renderDot(colour), name], () => enlist(siege, i + 1, front), {
          id: `enlist-${i + 1}`,
          className: "row",
        }),
      ),
    ),
  ];
}

function renderArmyControls(siege: Siege, lord: Lord): Child {
  const { name, colour } = getAlliance(lord.alliance ?? 0);
  const rows = getArmyStates(siege.client).map(({ troops, order }, number) => {
    const row = [
      el("b", {}, number + 1),
      el("span", { className: "order" }, troops > 0 ? orders[order] : "Not yet raised"),
      troops > 0 && [
        meter(troops / fullTroops, colour),
        el("span", { className: "figure troops" }, formatCount(troops)),
      ],
    ];
    const className = `row army${siege.selectedArmies.has(number) ? " chosen" : ""}`;
    return button(row, () => selectArmy(siege, number), { id: `army-${number + 1}`, className });
  });
  const hint =
    siege.selectedArmies.size > 0
      ? "Click an enemy to attack, or the ground to march."
      : "Click an army, or press its number. Twice zooms to it.";
  return [
    el(
      "h1",
      { className: "row" },
      renderDot(colour),
      `${name} alliance`,
      el("span", { className: "faint" }, lord.name),
    ),
    !!lord.battlefield && el("p", { id: "round", className: "faint figure" }, describeRound(siege, lord.battlefield)),
    el("div", { id: "armies" }, rows),
    el(
      "div",
      { className: "row choices" },
      button("All (0)", () => selectAllArmies(siege), { id: "all" }),
      button("None (Esc)", () => clearSelection(siege), { id: "none", disabled: siege.selectedArmies.size === 0 }),
      button("Retreat (R)", () => retreat(siege), {
        id: "retreat",
        disabled: siege.selectedArmies.size === 0,
      }),
    ),
    el("p", { className: "faint" }, hint),
  ];
}

function describeRound({ client, landmarks }: Siege, battlefield: number): string {
  const timeLeft = formatTimeLeft(client, landmarks.fronts.get(battlefield)?.endsAt ?? 0);
  return `Battlefield ${battlefield}${timeLeft && ` · the round ends in ${timeLeft}`}`;
}

export function renderAnnouncements({ announcements }: Siege): HTMLElement {
  return el(
    "section",
    { id: "announcements", className: "panel low", ariaLabel: "News" },
    announcements.map((text) => el("p", { className: "faint" }, text)),
  );
}

const layerNotes = [
  "Every tree, and each army's heroes.",
  "Mines and towns, lords and troops.",
  "Only towns and banners.",
];

export function renderCameraPanel({ client, stage }: Siege): HTMLElement {
  const { layer = 0, budget = 0 } = client.self?.components.Camera ?? {};
  const { sizes, max_budget } = client.game.camera;
  const layers = layerNames.map((name, i) =>
    button(name, () => stage.flyTo(undefined, (sizes[i] ?? 0) * (i === 1 ? 0.8 : 0.5)), {
      id: `layer-${i + 1}`,
      ariaPressed: String(layer === i + 1),
    }),
  );
  const budgets = [...new Set([300, 1000, max_budget])]
    .filter((size) => size <= max_budget)
    .map((size) =>
      button(formatCount(size), () => attempt(client.send("view_size", { size })), {
        id: `budget-${size}`,
        ariaPressed: String(size === budget),
      }),
    );
  const full = isBudgetFull(client);
  return el(
    "section",
    { id: "camera", className: "panel", ariaLabel: "Camera" },
    el("h2", {}, `Zoom · ${formatCount(Math.round(stage.view.width / stage.view.scale / metre))} m across`),
    el("div", { className: "row choices" }, layers),
    el("p", { className: "faint" }, layerNotes[layer - 1]),
    el("h2", {}, `Budget · ${formatCount(client.entities.size)} in view`),
    el("div", { className: "row choices" }, budgets),
    el(
      "p",
      { className: "faint" },
      full ? "Full: you get your own, their foes, your allies, then the nearest." : "All that is on the screen fits.",
    ),
  );
}

export function renderCardPanel({ client, stage, inspected }: Siege): HTMLElement {
  const { Army, Scenery } = (stage.hovered ?? client.entities.get(inspected ?? 0))?.components ?? {};
  const alliance = getAlliance(Army?.alliance ?? 0);
  return el(
    "section",
    { id: "card", className: "panel", ariaLabel: "Details" },
    Scenery && el("h1", {}, sceneryNames[Scenery.kind]),
    Scenery?.yield !== undefined && el("p", {}, `Yields ${Scenery.yield}`),
    Army && [
      el(
        "h1",
        { className: "row" },
        renderDot(alliance.colour),
        el("bdi", {}, Army.lord ? `Lord ${Army.lord}` : `${alliance.name} army`),
      ),
      Army.troops !== undefined &&
        el(
          "div",
          { className: "row figure" },
          meter(Army.troops / fullTroops, alliance.colour),
          `${formatCount(Army.troops)} troops`,
        ),
      Army.heroes?.map(({ level, skill }) => el("p", {}, `Level ${level} hero · ${skills[skill]}`)) ??
        el("p", { className: "faint" }, "Zoom in to learn more."),
    ],
  );
}
