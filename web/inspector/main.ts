import {
  type Area,
  createLatestOnlyGuard,
  type Entity,
  type Explanation,
  fetchApi,
  Refusal,
  Unauthorized,
} from "./api.ts";
import { showStats, showSystems, showTraffic } from "./costs.ts";
import { find } from "./dom.ts";
import { showEntity, showExplanation, showMatches } from "./entities.ts";
import { HeatMap } from "./heatmap.ts";
import { showReload, showSettings } from "./settings.ts";

const name = find<HTMLInputElement>("#name");
const layer = find<HTMLSelectElement>("#layer");
const zoomResetButton = find<HTMLButtonElement>("#whole");
const pair = { a: find<HTMLInputElement>("#a"), b: find<HTMLInputElement>("#b") };
const latest = {
  overview: createLatestOnlyGuard(),
  find: createLatestOnlyGuard(),
  entities: createLatestOnlyGuard(),
  why: createLatestOnlyGuard(),
  config: createLatestOnlyGuard(),
};

let zoom: Area | undefined;
let shownRef = "";
/** The cell that the Find list is limited to while no name is typed. */
let listedCell: Area | undefined;

/** How long an answer may take before the page is marked as stale, in milliseconds. */
const staleAfter = 3000;

const map = new HeatMap(
  (cell) => {
    name.value = "";
    listedCell = cell;
    runTasks(refreshMatches().then(() => revealPanel("#search")));
  },
  (area) => zoomTo(area),
);

/** On a narrow screen the panel with a click's result may be out of sight. */
function revealPanel(selector: string): void {
  find(selector).scrollIntoView({ block: "nearest" });
}

function clearListedCell(): void {
  listedCell = undefined;
  map.clearSelectedCell();
}

function zoomTo(area: Area | undefined): void {
  zoom = area;
  zoomResetButton.disabled = !area;
  clearListedCell();
  runTasks(refreshOverview(), refreshMatches());
}

function buildScopeQuery(area: Area | undefined): Record<string, string> {
  return { ...(area && { area: area.join() }), ...(layer.value === "all" && { all: "" }) };
}

function refreshMatches(): Promise<void> {
  const area = name.value.trim() ? undefined : (listedCell ?? zoom);
  const scopeText = area ? ` in the ${listedCell ? "chosen cell" : "area shown"}` : "";
  return latest.find(fetchApi("find", { name: name.value, ...buildScopeQuery(area) }), (found) =>
    showMatches(found, scopeText),
  );
}

function refreshOverview(): Promise<void> {
  return latest.overview(fetchApi("overview", buildScopeQuery(zoom)), (overview) => {
    if (overview instanceof Refusal) throw overview;
    const { game, vitals, reload } = overview.status;
    find("#game").textContent = game;
    showStats(vitals);
    showSystems(vitals);
    showTraffic(overview.traffic, vitals, overview.crowd.gateway_views);
    map.show(overview.crowd, layer.value !== "all");
    showReload(reload);
  });
}

function refreshSettings(): Promise<void> {
  return latest.config(fetchApi("config"), (settings) => {
    if (settings instanceof Refusal) throw settings;
    showSettings(settings);
  });
}

async function refreshEntities(): Promise<void> {
  const [a, b] = [pair.a, pair.b].map((input) => input.value.trim().replace("#", "")) as [string, string];
  const fetchEntity = async (ref: string): Promise<[string, Entity | Refusal]> => [
    ref,
    await fetchApi("entity", { ref }).catch((error: Error) => new Refusal(error.message)),
  ];
  const entities = Promise.all([...new Set([shownRef, a, b])].filter(Boolean).map(fetchEntity));
  const explanation: Promise<Explanation | Refusal> =
    a && b ? fetchApi("why", { a, b }) : Promise.resolve(new Refusal("Choose A and B from the list, or by ref."));
  await latest.entities(entities, (responses) => {
    const byRef = new Map(responses instanceof Refusal ? [] : responses);
    const createMarker = (ref: string, colour: string, text: string) => {
      const entity = byRef.get(ref);
      return entity && !(entity instanceof Refusal) ? [{ entity, colour, text }] : [];
    };
    map.setMarkers([
      ...createMarker(shownRef, "white", ""),
      ...createMarker(a, "#5fd4f4", "A"),
      ...createMarker(b, "#8be08b", "B"),
    ]);
    const entity = byRef.get(shownRef);
    if (entity) showEntity(entity);
  });
  await latest.why<Explanation | Refusal>(explanation, showExplanation);
}

/** Shows `text` as the reason that the panels are stale. An empty `text` marks them as current. */
function showError(text = ""): void {
  Object.assign(find("#trouble"), { hidden: !text, textContent: text });
  find("main").classList.toggle("stale", text !== "");
}

/** Awaits all `tasks`, shows the first failure on the page, and returns whether all succeeded. */
async function runTasks(...tasks: Promise<unknown>[]): Promise<boolean> {
  const failed = (await Promise.allSettled(tasks)).find((result) => result.status === "rejected");
  if (failed?.reason instanceof Unauthorized) showError(failed.reason.message);
  else if (failed) showError(`The server does not answer, so these figures are old. ${failed.reason}`);
  return !failed;
}

async function poll(): Promise<void> {
  if (!document.hidden) {
    const timer = setTimeout(showError, staleAfter, "The server is slow to answer, so these figures are old.");
    if (await runTasks(refreshOverview(), refreshEntities(), refreshMatches(), refreshSettings())) showError();
    clearTimeout(timer);
  }
  setTimeout(poll, 1000);
}

document.addEventListener("click", ({ target }) => {
  const { role, ref } = (target as Element).closest<HTMLElement>("[data-ref]")?.dataset ?? {};
  if (!ref) return;
  if (role === "a" || role === "b") pair[role].value = ref;
  else shownRef = ref;
  if (role === "show") revealPanel("#entity");
  else if (pair.a.value && pair.b.value) revealPanel("#why");
  runTasks(refreshEntities());
});
name.oninput = () => {
  clearListedCell();
  runTasks(refreshMatches());
};
pair.a.oninput = pair.b.oninput = () => runTasks(refreshEntities());
layer.onchange = () => zoomTo(zoom);
zoomResetButton.onclick = () => zoomTo(undefined);
find("#swap").onclick = () => {
  [pair.a.value, pair.b.value] = [pair.b.value, pair.a.value];
  runTasks(refreshEntities());
};
// A reload error is reported in the overview, like one that follows saving the file.
const reloading = createLatestOnlyGuard();
find("#reload").onclick = async () => {
  if (!(await runTasks(reloading(fetchApi("reload"), () => {})))) return;
  await runTasks(refreshOverview(), refreshSettings());
  revealPanel("#outcome");
};
poll();
