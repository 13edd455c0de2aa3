import type { Stats, Traffic } from "./api.ts";
import { createElement, find, formatByteRate, formatInteger, setChildren } from "./dom.ts";

export function showStats(v: Stats): void {
  const renderStat = (name: string, value: string, isBad = false) =>
    createElement("div", isBad ? "bad" : "", createElement("dt", "", name), createElement("dd", "", value));
  const tickTime = `${v.tick_mean_ms.toFixed(1)} of ${formatInteger(v.budget_ms)} ms`;
  const late = v.late_system ? `${formatInteger(v.late_ticks)}, last by ${v.late_system}` : "0";
  setChildren("#vitals", [
    renderStat("players", formatInteger(v.players)),
    renderStat("entities", formatInteger(v.entities)),
    renderStat("in a view", formatInteger(v.view_mean)),
    renderStat(`tick ${formatInteger(v.tick)}`, tickTime, v.tick_max_ms > v.budget_ms),
    renderStat("sent", formatByteRate(v.bytes_per_s)),
    renderStat("late ticks", late, v.late_ticks > 0),
    renderStat("panics", formatInteger(v.panics), v.panics > 0),
  ]);
}

function renderBar(className: string, share: number): HTMLElement {
  const filled = createElement("div", className);
  filled.style.width = `${Math.round(100 * share)}%`;
  return createElement("td", "bar", filled);
}

export function showSystems({ systems }: Stats): void {
  const maxMean = Math.max(...systems.map((s) => s.mean_ms), 0.01);
  const rows = systems.map((s) => {
    const name = createElement("th", "", s.name);
    if (!s.on) name.append(createElement("span", "tag", "off"));
    if (s.late > 0) name.append(createElement("span", "tag bad", `${formatInteger(s.late)} late`));
    const times = [
      createElement("td", "number", s.mean_ms.toFixed(2)),
      createElement("td", "number note", s.max_ms.toFixed(2)),
    ];
    return createElement("tr", s.on ? "" : "note", name, renderBar("time", s.mean_ms / maxMean), ...times);
  });
  setChildren("#systems table", rows);
}

export function showTraffic({ clients, shares }: Traffic, v: Stats, gatewayViews: number): void {
  find("#traffic-limits").textContent =
    gatewayViews > 0 ? `Excludes what gateways send to ${formatInteger(gatewayViews)} cameras.` : "";
  find("#sampled").textContent =
    clients > 0 ? `sampling ${clients} of ${formatInteger(v.players)}` : "nobody is connected";
  const rows = shares.map(({ kind, name, share }) =>
    createElement(
      "tr",
      "",
      createElement("th", "", name, kind === "protocol" ? "" : createElement("span", `tag ${kind}`, kind)),
      renderBar(kind, share / (shares[0]?.share ?? 1)),
      createElement("td", "number", formatByteRate(share * v.bytes_per_s)),
      createElement("td", "number note", `${(100 * share).toFixed(1)}%`),
    ),
  );
  setChildren("#traffic table", rows);
}
