import type { Client, Game } from "../client/index.ts";
import type { View } from "./view.ts";

/** Sends a `look` command whenever the corners of `view` change, so that the server's camera matches it. */
export function watch(client: Client<Game>, view: View): void {
  let sentCorners = "";
  const sendCorners = () => {
    const corners = view.corners().map(({ x, y }) => [Math.round(x), Math.round(y)] as const);
    if (String(corners) !== sentCorners) client.post("look", { corners });
    sentCorners = String(corners);
  };
  sendCorners();
  setInterval(sendCorners, 150);
}
