import { notify } from "../viewer/throng.ts";
import type { Siege } from "./siege.ts";

const maxAnnouncements = 3;

/** Announces fallen armies and ended rounds. Both are read from state, since a client that is behind misses events. */
export function watchForAnnouncements({ client, stage, landmarks, announcements }: Siege): void {
  const announce = (text: string) => {
    notify(text);
    announcements.unshift(`${new Date().toLocaleTimeString()} · ${text}`);
    announcements.splice(maxAnnouncements);
  };

  const getLosses = () => client.self?.components.Lord?.reports?.map(({ losses }) => losses) ?? [];
  let knownLosses = getLosses();
  client.on("frame", () => {
    const losses = getLosses();
    const fallen = losses.flatMap((count, number) => (count > (knownLosses[number] ?? count) ? number + 1 : []));
    knownLosses = losses;
    if (fallen.length === 1) announce(`Army ${fallen[0]} has fallen. A new one replaces it.`);
    if (fallen.length > 1)
      announce(`Armies ${new Intl.ListFormat("en").format(fallen.map(String))} have fallen. New ones replace them.`);
  });

  landmarks.onRoundEnd = (front) => {
    const text = `The round in battlefield ${front.number} has ended.`;
    if (front.number === client.self?.components.Lord?.battlefield)
      announce(`${text} Your armies start the next in new positions.`);
    else if (front === landmarks.findFrontAt(stage.view)) announce(text);
  };
}
