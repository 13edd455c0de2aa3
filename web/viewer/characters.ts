// The guests that this browser has played as, and which of them each tab plays.

export interface Character {
  /** The same at every login, unlike the token. */
  id: string;
  name: string;
  token: string;
  /** In milliseconds since the epoch. */
  lastLogin: number;
}

const tabTokenKey = "throng token";

/** Returns undefined if the browser blocks storage or it is full, so that the game is still playable. */
function tryStorage<T>(access: () => T): T | undefined {
  try {
    return access();
  } catch (error) {
    console.warn("cannot use the browser's storage:", error);
    return undefined;
  }
}

/** The token with which a reload of this tab resumes. */
export function loadTabToken(): string | undefined {
  return tryStorage(() => sessionStorage.getItem(tabTokenKey)) || undefined;
}

export function saveTabToken(token: string): void {
  tryStorage(() => sessionStorage.setItem(tabTokenKey, token));
}

/** Returns the subject of a guest's JWT, or the token itself if it has none. */
export function getCharacterId(token: string): string {
  try {
    return JSON.parse(atob((token.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/"))).sub ?? token;
  } catch {
    return token;
  }
}

/** One game's characters in localStorage. Each has its own key, so tabs never overwrite each other's. */
export class CharacterStore {
  readonly #keyPrefix: string;

  constructor(title: string) {
    this.#keyPrefix = `throng character ${JSON.stringify(title)} `;
  }

  /** The most recently played come first. */
  list(): Character[] {
    const keys = tryStorage(() => Object.keys(localStorage))?.filter((key) => key.startsWith(this.#keyPrefix)) ?? [];
    return keys.flatMap((key) => this.#load(key) ?? []).sort((a, b) => b.lastLogin - a.lastLogin);
  }

  find(token: string): Character | undefined {
    return this.#load(this.#keyPrefix + getCharacterId(token));
  }

  save(token: string, name: string): void {
    const character: Character = { id: getCharacterId(token), name, token, lastLogin: Date.now() };
    tryStorage(() => localStorage.setItem(this.#keyPrefix + character.id, JSON.stringify(character)));
  }

  delete({ id }: Character): void {
    tryStorage(() => localStorage.removeItem(this.#keyPrefix + id));
  }

  #load(key: string): Character | undefined {
    const stored = tryStorage(() => JSON.parse(localStorage.getItem(key) ?? "null"));
    return typeof stored?.token === "string" && typeof stored.name === "string" ? stored : undefined;
  }
}

// Web Locks would be simpler, but pages served over plain HTTP to another machine do not have them.
const channelName = "throng characters in use";

/** Answers other tabs' queries with getId(), which is undefined while this tab plays no character. */
export function announceCharacter(getId: () => string | undefined): void {
  const channel = new BroadcastChannel(channelName);
  channel.onmessage = ({ data }) => {
    const id = getId();
    if (data === null && id) channel.postMessage(id);
  };
}

/** Calls onReply with the id of each character that another tab plays. Returns a function that cancels the query. */
export function queryCharactersInUse(onReply: (id: string) => void): () => void {
  const channel = new BroadcastChannel(channelName);
  channel.onmessage = ({ data }) => typeof data === "string" && onReply(data);
  channel.postMessage(null);
  return () => channel.close();
}
