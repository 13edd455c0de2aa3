// All that a game's page script can import from ./throng.js.

export * from "../client/index.ts";
export { button, type Child, el, form, meter, patch } from "./dom.ts";
export { Labels, outline, sprite } from "./paint.ts";
export { attempt, join, notify } from "./session.ts";
export { type Sight, Stage } from "./stage.ts";
export { type Spot, View } from "./view.ts";
export { watch } from "./watch.ts";
