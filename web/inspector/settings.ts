import type { Reload, Setting } from "./api.ts";
import { createElement, setChildren } from "./dom.ts";

export function showSettings(settings: Setting[]): void {
  setChildren("#config table", settings.map(renderRow));
}

function renderRow({ key, value, origin, doc, live, confirmed, note }: Setting): HTMLElement {
  const tag = live ? !confirmed && "may need a restart" : "restart";
  return createElement(
    "tr",
    origin ? "given" : "",
    createElement("th", "", key, tag && createElement("span", "tag", tag)),
    createElement("td", "value", value),
    createElement("td", "note", origin),
    createElement("td", "note", note && createElement("p", "warn", note), doc),
  );
}

export function showReload({ at, error, applied, need_restart, unconfirmed, ignored }: Reload): void {
  const time = at && new Date(at).toLocaleTimeString();
  const lines = (applied ?? []).map(({ key, from, to }) => {
    const text = `${time}: ${key} = ${to} (was ${from})`;
    const reason = unconfirmed?.find((note) => note.key === key)?.reason;
    return reason
      ? createElement("p", "warn", `${text} may have no effect: ${reason}`)
      : createElement("p", "good", text);
  });
  const warnings = [
    ...(ignored ?? []).map(({ key, reason }) => `${key} has no effect: ${reason}`),
    ...(need_restart ?? []).map(({ key, from, to }) => `${key} = ${to} needs a restart, and is still ${from}`),
  ];
  if (error)
    lines.push(createElement("p", "bad", `${time}: ${applied ? "" : "nothing has changed, because:\n"}${error}`));
  if (!at) lines.push(createElement("p", "note", "The config is as it was at the start. Saving a file reloads it."));
  if (lines.length === 0)
    lines.push(createElement("p", "note", `${time}: reloaded${warnings.length > 0 ? "" : ", with nothing to apply"}.`));
  setChildren("#outcome", [lines, warnings.map((text) => createElement("p", "warn", text))]);
}
