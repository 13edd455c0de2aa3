// Friends and friend requests. All that the page says of them comes from replicated state.

import { attempt, button, type Child, type Client, el, notify, type Ref } from "../viewer/throng.ts";
import type { Game } from "./game.gen.ts";
import { getName, type Plaza } from "./plaza.ts";

type FriendState = "friend" | "sent" | "received" | "stranger";

/** The bit of components.Friend in a relation. */
const friendBit = 1;
const maxRequestRows = 10;

export function getFriendState({ self }: Client<Game>, ref: Ref): FriendState {
  const { Relations, FriendList } = self?.components ?? {};
  if ((Relations?.with?.get(ref) ?? 0) & friendBit) return "friend";
  if (FriendList?.sent?.has(ref)) return "sent";
  return FriendList?.received?.has(ref) ? "received" : "stranger";
}

function listRefs(client: Client<Game>, state: FriendState): Ref[] {
  const { Relations, FriendList } = client.self?.components ?? {};
  const refs = new Set([...(FriendList?.names?.keys() ?? []), ...(Relations?.with?.keys() ?? [])]);
  return [...refs].filter((ref) => getFriendState(client, ref) === state).sort((a, b) => a - b);
}

/** Shows a notice for each new request or friendship, and at first for requests that have waited. */
export function announceFriendChanges(plaza: Plaza): void {
  const { client } = plaza;
  const messages: [FriendState, (name: string) => string][] = [
    ["sent", (name) => `You have asked ${name} to be friends.`],
    ["friend", (name) => `You and ${name} are now friends.`],
    ["received", (name) => `${name} asks to be friends.`],
  ];
  for (const [state, formatMessage] of messages) {
    let previous = new Set(state === "received" ? [] : listRefs(client, state));
    const announce = () => {
      const current = new Set(listRefs(client, state));
      const [added] = current.difference(previous);
      previous = current;
      if (added) notify(formatMessage(`\u2068${getName(plaza, added)}\u2069`)); // isolates the name's text direction
    };
    announce();
    client.on("frame", ({ entered, changed }) => {
      const { self } = client;
      if (self && (changed.has(self) || entered.includes(self))) announce();
    });
  }
}

/** The buttons that change the friendship with ref. Each has its own id, which starts with idPrefix. */
export function renderFriendButtons({ client }: Plaza, ref: Ref, idPrefix = ""): Child {
  const create = (label: string, id: string, command: "befriend" | "accept_friend" | "unfriend", className = id) =>
    button(label, () => attempt(client.send(command, { ref })), { id: idPrefix + id, className });
  switch (getFriendState(client, ref)) {
    case "friend":
      return create("Unfriend", "unfriend", "unfriend");
    case "sent":
      return create("Cancel request", "cancel-request", "unfriend");
    case "received":
      return [create("Accept", "accept", "accept_friend", "accept primary"), create("Decline", "decline", "unfriend")];
    case "stranger":
      return create("Befriend", "befriend", "befriend");
  }
}

export function renderFriendsPanel(plaza: Plaza): HTMLElement {
  const { client } = plaza;
  const [received, sent, friends] = (["received", "sent", "friend"] as const).map((state) =>
    listRefs(client, state),
  ) as [Ref[], Ref[], Ref[]];
  const createRow = (ref: Ref, text: Child) =>
    el(
      "div",
      { id: `contact-${ref}`, className: "row wrap contact" },
      el("p", {}, el("bdi", {}, getName(plaza, ref, `Player ${ref}`)), el("span", { className: "faint" }, text)),
      el("div", { className: "row" }, renderFriendButtons(plaza, ref, `contact-${ref}-`)),
    );
  return el(
    "section",
    { id: "friends", className: "panel", ariaLabel: received.length > 0 ? `Friends (${received.length})` : "Friends" },
    el("h2", {}, "Friends"),
    el(
      "div",
      { id: "suitors" },
      received.slice(0, maxRequestRows).map((ref) => createRow(ref, " asks to be friends.")),
      received.length > maxRequestRows &&
        el("p", { className: "faint" }, `${received.length - maxRequestRows} more requests are waiting.`),
    ),
    el(
      "div",
      { id: "friend-list" },
      friends.map((ref) => createRow(ref, client.entities.has(ref) && " in view")),
    ),
    el(
      "div",
      { id: "sent-requests" },
      sent.map((ref) => createRow(ref, " has not answered yet.")),
    ),
    received.length + sent.length + friends.length === 0 &&
      el("p", { className: "faint" }, "Click a player to ask them to be friends."),
  );
}
