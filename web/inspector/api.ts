// The response types of the admin API. The Go side is internal/inspector and admin.go.

import { forgetToken, getAuthHeaders } from "./token.ts";

/** Left, top, right and bottom, all inside the area. */
export type Area = [number, number, number, number];
export type Point = [number, number];

export interface SystemTime {
  name: string;
  on: boolean;
  mean_ms: number;
  max_ms: number;
  late: number;
}

export interface Stats {
  tick: number;
  players: number;
  entities: number;
  view_mean: number;
  tick_mean_ms: number;
  tick_max_ms: number;
  budget_ms: number;
  bytes_per_s: number;
  late_ticks: number;
  late_system?: string;
  panics: number;
  systems: SystemTime[];
}

export interface Change {
  key: string;
  from: string;
  to: string;
}

export interface SettingNote {
  key: string;
  reason: string;
}

export interface Reload {
  at?: string;
  error: string;
  applied: Change[] | null;
  need_restart: Change[] | null;
  /** Those of applied that may have no effect. */
  unconfirmed: SettingNote[] | null;
  ignored: SettingNote[] | null;
}

export interface HeatGrid {
  bounds: Area;
  area: Area;
  cell: number;
  columns: number;
  counts: number[];
  gateway_views: number;
  age_ms: number;
}

export interface Traffic {
  clients: number;
  shares: { kind: string; name: string; share: number }[];
}

export interface Match {
  ref: number;
  label: string;
}

export interface Entity extends Match {
  point?: Point;
  shape?: Point[];
  radius?: number;
  facts: string[];
  rows: { depth: number; name: string; value: string; tags?: string[]; ref?: number; unavailable?: boolean }[];
  cut: boolean;
}

export interface Explanation {
  sees: boolean;
  unknown: boolean;
  reason: string;
  facts: string[];
}

export interface Setting {
  key: string;
  value: string;
  origin: string;
  doc: string;
  live: boolean;
  /** Whether a reload is known to take effect. */
  confirmed: boolean;
  /** Why the value has, or may have, no effect. */
  note: string;
}

interface Responses {
  overview: { status: { game: string; vitals: Stats; reload: Reload }; crowd: HeatGrid; traffic: Traffic };
  find: { total: number; first: Match[] };
  entity: Entity;
  why: Explanation;
  config: Setting[];
  reload: unknown;
}

/** A request that the server rejected with status 422. The message is the server's. */
export class Refusal extends Error {}

/** The token is missing or invalid. The message says where to get one. */
export class Unauthorized extends Error {}

export async function fetchApi<Path extends keyof Responses>(
  path: Path,
  query: Record<string, string> = {},
): Promise<Responses[Path]> {
  // fetch refuses a relative URL if the page's own has a password in it.
  const url = new URL(`api/${path}?${new URLSearchParams(query)}`, location.origin + location.pathname);
  const headers = getAuthHeaders();
  const response = await fetch(url, {
    headers,
    method: path === "reload" ? "POST" : "GET",
    signal: AbortSignal.timeout(10_000),
  });
  if (response.ok) return response.json();
  if (response.status === 401 || response.status === 403) {
    forgetToken(headers);
    throw new Unauthorized((await response.text()).trim());
  }
  throw new (response.status === 422 ? Refusal : Error)((await response.text()).trim());
}

/** Returns a function that calls `show` with the response to `request`, unless a later request has been made. */
export function createLatestOnlyGuard(): <T>(
  request: Promise<T>,
  show: (result: T | Refusal) => void,
) => Promise<void> {
  let latestSequence = 0;
  return async (request, show) => {
    const sequence = ++latestSequence;
    const result = await request.catch((error: unknown) => {
      if (error instanceof Refusal) return error;
      throw error;
    });
    if (sequence === latestSequence) show(result);
  };
}
