// Selling at the player's own stall, and buying at another's.

import { attempt, button, type Child, type Entity, el, form, type Ref } from "../viewer/throng.ts";
import type { Game, Stall } from "./game.gen.ts";
import { formatGoods, type Plaza } from "./plaza.ts";

export function renderStallPanel(plaza: Plaza, self: Entity<Game>): HTMLElement {
  const { client } = plaza;
  const { Stall, Bag } = self.components;
  const renderPanel = (...children: Child[]) =>
    el("section", { id: "stall", className: "panel", ariaLabel: "Stall" }, children);
  if (!Stall) {
    const open = ({ sign }: Record<string, string>) =>
      attempt(client.send("open_stall", { sign: sign?.trim() || "Fine wares" }));
    const input = el("input", { name: "sign", maxLength: 40, placeholder: "Fine wares", ariaLabel: "Sign" });
    return renderPanel(
      el("h2", {}, "Stall"),
      form("open-stall", open, el("div", { className: "row" }, input, el("button", {}, "Open"))),
    );
  }
  const listings = [...(Stall.goods ?? [])].map(([item, { count, price }]) =>
    el(
      "div",
      { id: `listing-${item}`, className: "row" },
      el("span", { className: "grow" }, `${formatGoods(count, item)} at ${price} coins`),
      button("Take back", () => attempt(client.send("unstock", { item })), { className: "unstock" }),
    ),
  );
  // The form is above the listings, so that it stays where it is as they change.
  return renderPanel(
    el(
      "div",
      { className: "row" },
      el("b", { className: "grow" }, el("bdi", {}, Stall.sign)),
      button("Close", () => attempt(client.send("close_stall")), { id: "close-stall" }),
    ),
    renderSellForm(plaza, [...(Bag?.items?.keys() ?? [])].sort()),
    listings.length > 0 ? listings : el("p", { className: "faint" }, "Nothing for sale yet."),
  );
}

function renderSellForm({ client }: Plaza, items: string[]): HTMLElement {
  const sell = ({ item, price }: Record<string, string>) =>
    attempt(client.send("stock", { item, count: 1, price: Number(price) }));
  const disabled = items.length === 0;
  return form(
    "stock",
    sell,
    el(
      "select",
      { name: "item", ariaLabel: "Item", disabled },
      disabled ? el("option", {}, "nothing") : items.map((item) => el("option", { value: item }, item)),
    ),
    "for",
    el("input", {
      name: "price",
      type: "number",
      inputMode: "numeric",
      required: true,
      min: "1",
      max: "1000000",
      defaultValue: "5",
      ariaLabel: "Price",
    }),
    el("button", { disabled }, "Sell"),
  );
}

/** The goods of the selected stall. A row stays when it sells out, so that no other moves under the pointer. */
export function renderGoodsRows({ client, shownItems }: Plaza, vendor: Ref, stall: Stall): Child {
  for (const item of stall.goods?.keys() ?? []) shownItems.add(item);
  const rows = [...shownItems].map((item) => {
    const good = stall.goods?.get(item);
    const buy = () =>
      attempt(client.send("buy", { stall: vendor, deal: { item, count: 1, price: Number(good?.price) } }));
    return el(
      "div",
      { id: `good-${item}`, className: "row" },
      el("span", { className: "grow" }, formatGoods(good?.count ?? 0, item)),
      good
        ? button(`Buy 1 for ${good.price}`, buy, { className: "buy" })
        : el("button", { disabled: true }, "Sold out"),
    );
  });
  return [
    el("b", {}, el("bdi", {}, stall.sign ?? "A stall")),
    rows,
    stall.goods && rows.length === 0 && el("p", { className: "faint" }, "Nothing for sale."),
    el("p", { className: "faint" }, `You have ${client.self?.components.Bag?.coins} coins.`),
  ];
}
