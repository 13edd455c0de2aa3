// Logs in from a page, and displays the connection status.

import { type AnyGame, Client, CloseCode, Closed, type FieldTypes, type Game, Refusal } from "../client/index.ts";
import { announceCharacter, CharacterStore, getCharacterId, loadTabToken, saveTabToken } from "./characters.ts";
import { button, el, patch } from "./dom.ts";
import { type Credentials, promptForLogin } from "./login.ts";

export interface JoinOptions<G extends Game = AnyGame> {
  /** The page's title. Characters are remembered under it. */
  title: string;
  /** If set, the prompt with which a new player is asked for a name. */
  askName?: string;
  /** Labels the player in the list of remembered characters. The default is the name typed, or the ref. */
  getCharacterName?: (client: Client<G>) => string | undefined;
  /** Passed on as Options.fieldTypes. */
  fieldTypes?: FieldTypes;
}

const describeUnknownCharacter = (name: string) =>
  `This server does not know ${name}: it has other data now, or the character has expired. This browser still remembers the character.`;

/** Connects to the server that served the page, prompting for a character, name or token as needed. */
export async function join<G extends Game = AnyGame>(options: JoinOptions<G>): Promise<Client<G>> {
  const { title, askName, fieldTypes } = options;
  document.title = title;
  const url = new URL("ws", location.href.replace(/^http/, "ws"));
  const status = document.body.appendChild(el("div", { id: "status", role: "status" }));
  const store = new CharacterStore(title);
  const chooseCharacter = async (): Promise<Credentials> =>
    askName !== undefined || store.list().length > 0 ? promptForLogin(store, { title, askName }) : {};

  const tabToken = loadTabToken();
  let credentials = tabToken ? { token: tabToken } : await chooseCharacter();
  for (let resumingTab = tabToken !== undefined; ; resumingTab = false) {
    const client = new Client<G>(url, { ...credentials, fieldTypes, retryFor: Number.POSITIVE_INFINITY });
    showStatus(client, status, store);
    rememberLogins(client, credentials, store, options);
    try {
      await client.ready;
      announceCharacter(() => (client.status === "closed" ? undefined : getCharacterId(client.token)));
      return client;
    } catch (thrown) {
      patch(status);
      const { code, reason } = thrown as Closed;
      const askToken = code === CloseCode.badToken;
      const character = credentials.token ? store.find(credentials.token) : undefined;
      if (character) {
        const error = askToken ? describeUnknownCharacter(character.name) : formatSentence(reason);
        credentials = await promptForLogin(store, { title, askName, error });
      } else if (askToken && resumingTab) {
        credentials = await chooseCharacter(); // the token is another game's, or an account's that has expired
      } else {
        const error = formatSentence(reason);
        credentials = await promptForLogin(store, { title, askName, askToken, error, previous: credentials });
      }
    }
  }
}

/** Saves the token of each login, since a guest gets a new one every time. */
function rememberLogins<G extends Game>(
  client: Client<G>,
  credentials: Credentials,
  store: CharacterStore,
  { getCharacterName }: JoinOptions<G>,
): void {
  const save = () => {
    const { token } = client;
    const known = store.find(token);
    // An account's token comes back unchanged. The login service can issue another, so it is not stored.
    if (!known && token === credentials.token) return;
    store.save(token, getCharacterName?.(client) || known?.name || credentials.name || `Player ${client.ref}`);
  };
  client.on("status", (status) => {
    if (status !== "online") return;
    saveTabToken(client.token);
    save();
  });
  // The name may have changed since the login.
  addEventListener("pagehide", () => client.status === "online" && store.find(client.token) && save());
}

function showStatus<G extends Game>(client: Client<G>, element: HTMLElement, store: CharacterStore): void {
  const switchCharacter = () => {
    saveTabToken("");
    location.reload();
  };
  patch(element, "Connecting…");
  client.on("status", (status, cause) => {
    document.body.dataset.status = status;
    const character = cause?.code === CloseCode.badToken ? store.find(loadTabToken() ?? "") : undefined;
    const buttons = [button("Play again", () => location.reload()), button("Switch character", switchCharacter)];
    patch(
      element,
      cause && [
        character ? describeUnknownCharacter(character.name) : formatSentence(cause.reason),
        status === "closed" ? buttons : " Reconnecting…",
      ],
    );
  });
  client.on("refusal", ({ reason }) => notify(formatSentence(reason)));
}

function formatSentence(text: string): string {
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}

/** Shows `text` as a toast for a few seconds. */
export function notify(text: string): void {
  document.getElementById("notice")?.remove();
  const notice = document.body.appendChild(el("div", { id: "notice", role: "alert" }, text));
  notice.onanimationend = () => notice.remove();
}

/** Awaits `command` and returns whether it succeeded. The reason of a Refusal or Closed is shown to the player. */
export async function attempt(command: Promise<unknown>): Promise<boolean> {
  try {
    await command;
    return true;
  } catch (error) {
    if (!(error instanceof Refusal || error instanceof Closed)) throw error;
    notify(formatSentence(error.reason));
    return false;
  }
}
