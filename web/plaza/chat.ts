import { attempt, type Child, el, form } from "../viewer/throng.ts";
import { isTouchScreen, type Plaza } from "./plaza.ts";

const [maxLines, bubbleMilliseconds] = [60, 6000];

/** Returns the chat's panel, which keeps itself up to date. */
export function createChatPanel({ client, stage, bubbles, speakerNames }: Plaza): HTMLElement {
  const log = el("div", { id: "log", role: "log" });
  const placeholder = isTouchScreen ? "Say something" : "Press Enter to chat";
  const input = el("input", { name: "text", maxLength: 200, placeholder, ariaLabel: "Chat" });
  const appendLine = (...line: Child[]) => {
    log.append(el("p", {}, line));
    if (log.childElementCount > maxLines) log.firstChild?.remove();
    log.scrollTop = log.scrollHeight;
  };
  client.onEvent("said", ({ from, name, text }) => {
    appendLine(el("b", {}, el("bdi", {}, name)), " ", el("bdi", {}, text));
    if (client.entities.has(from)) speakerNames.set(from, name);
    bubbles.set(from, { text, until: performance.now() + bubbleMilliseconds });
  });
  client.on("leave", ({ ref }) => speakerNames.delete(ref));
  stage.on("refresh", () => {
    for (const [ref, { until }] of bubbles) if (until < performance.now()) bubbles.delete(ref);
  });
  stage.on("key", (event) => {
    if (event.key !== "Enter" || event.target !== document.body) return;
    event.preventDefault();
    input.focus();
  });
  const sendMessage = async ({ text = "" }) => {
    input.value = "";
    input.blur(); // so that the keys walk again
    if (text.trim() && !(await attempt(client.send("say", { text })))) input.value ||= text;
  };
  // The input is emptied at once, so the form needs no pending state, and the next line need not wait.
  const sayForm = form("say", (values) => void sendMessage(values), input, el("button", {}, "Say"));
  return el("section", { id: "chat", className: "panel low", ariaLabel: "Chat" }, log, sayForm);
}
