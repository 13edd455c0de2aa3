// The form in which a player picks a remembered character, or starts a new one.

import { type Character, type CharacterStore, queryCharactersInUse } from "./characters.ts";
import { button, el, form, patch } from "./dom.ts";

export interface Credentials {
  name?: string;
  token?: string;
}

export interface LoginPrompt {
  title: string;
  askName?: string;
  askToken?: boolean;
  /** Why the last attempt failed. */
  error?: string;
  /** What the player typed for the last attempt. */
  previous?: Credentials;
}

export function promptForLogin(store: CharacterStore, prompt: LoginPrompt): Promise<Credentials> {
  const { title, askName, askToken, error, previous = {} } = prompt;
  const { promise, resolve } = Promise.withResolvers<Credentials>();
  const [list, submitButton] = [el("div", { id: "characters" }), el("button", { id: "enter" })];
  const idsInUse = new Set<string>();
  let idToConfirm: string | undefined;

  // The handlers are async so that the second click of a double-click does not reach the game.
  const finish = async (credentials: Credentials) => {
    stopQuery();
    loginForm.remove();
    resolve(credentials);
  };
  const forget = async (character: Character) => {
    if (idToConfirm === character.id) store.delete(character);
    idToConfirm = character.id;
    render();
  };
  const renderRow = (character: Character) => {
    const { id, name, token, lastLogin } = character;
    const date = new Date(lastLogin).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const confirming = id === idToConfirm;
    const detail = confirming ? "This cannot be undone." : idsInUse.has(id) ? "Open in another tab" : date;
    return el(
      "div",
      { className: "row" },
      button([el("bdi", {}, name), el("small", {}, detail)], () => finish({ name, token }), {
        className: idsInUse.has(id) ? "resume grow" : "resume grow primary",
      }),
      button(confirming ? "Forget for good" : "Forget", () => forget(character), { className: "forget" }),
    );
  };
  const render = () => {
    const rows = store.list().map(renderRow);
    patch(list, rows.length > 0 && [el("h2", {}, "Continue as"), rows]);
    patch(
      submitButton,
      askToken ? "Log in" : rows.length > 0 ? "Start a new character" : error ? "Try again" : "Enter",
    );
    submitButton.classList.toggle("primary", rows.length === 0);
  };
  const stopQuery = queryCharactersInUse((id) => {
    idsInUse.add(id);
    render();
  });
  const loginForm = form(
    "door",
    ({ name, token = previous.token }) => finish({ name: name?.trim(), token: token?.trim() || undefined }),
    el("h1", {}, title),
    error && el("p", { className: "problem", role: "alert" }, error),
    list,
    askName !== undefined &&
      el("label", {}, askName, el("input", { name: "name", maxLength: 32, value: previous.name ?? "" })),
    askToken &&
      el("label", {}, "A token from the game's login service", el("input", { name: "token", type: "password" })),
    submitButton,
  );
  render();
  document.body.appendChild(loginForm).querySelector<HTMLElement>("input, button")?.focus({ preventScroll: true });
  return promise;
}
