// The admin token arrives in the link's fragment, which no request or Referer carries.
// It is kept in localStorage and not in a cookie, which every port of the host would get.

const storageKey = "throng.admin.token";

/** The token of this tab, for a browser that denies storage. */
let fallbackToken: string | null = null;

function loadToken(): string | null {
  try {
    return localStorage.getItem(storageKey) ?? fallbackToken;
  } catch {
    return fallbackToken;
  }
}

function storeToken(token: string | null): void {
  fallbackToken = token;
  try {
    if (token === null) localStorage.removeItem(storageKey);
    else localStorage.setItem(storageKey, token);
  } catch {
    // fallbackToken lasts until the page is reloaded.
  }
}

/** Moves the token from the address bar to storage. */
function importToken(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return;
  if (/^[ -~]+$/.test(token)) storeToken(token); // fetch throws for other characters in a header
  history.replaceState(null, "", location.href.split("#")[0]);
}

/** Returns the headers of an API request. Another origin cannot send X-Requested-With. */
export function getAuthHeaders(): Record<string, string> {
  const token = loadToken();
  return { "X-Requested-With": "inspector", ...(token && { Authorization: `Bearer ${token}` }) };
}

/** Discards the token in rejectedHeaders, so that it cannot mask a password that the browser holds. */
export function forgetToken(rejectedHeaders: Record<string, string>): void {
  if (rejectedHeaders.Authorization === `Bearer ${loadToken()}`) storeToken(null);
}

importToken();
addEventListener("hashchange", importToken);
