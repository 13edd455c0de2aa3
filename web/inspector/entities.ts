import { type Entity, type Explanation, type Match, Refusal } from "./api.ts";
import { createElement, createRefButton, find, formatInteger, setChildren } from "./dom.ts";

/** Wraps the player's text in <bdi>, so that it cannot reverse the direction of the text beside it. */
const renderLabel = ({ ref, label }: Match) => [
  createElement("span", "note", `#${ref} `),
  createElement("bdi", "", label),
];

/** scope ends the sentence that gives the total. */
export function showMatches(found: { total: number; first: Match[] } | Refusal, scope: string): void {
  if (found instanceof Refusal) throw found;
  const renderMatch = (m: Match) =>
    createElement(
      "li",
      "",
      createRefButton("show", m.ref, ...renderLabel(m)),
      createRefButton("a", m.ref, "A"),
      createRefButton("b", m.ref, "B"),
    );
  setChildren("#matches", found.first.map(renderMatch));
  const rest = found.total > found.first.length ? `, of which ${found.first.length} are listed` : "";
  find("#total").textContent = `${formatInteger(found.total)} found${scope}${rest}`;
}

export function showEntity(entity: Entity | Refusal): void {
  if (entity instanceof Refusal) {
    find("#facts").textContent = entity.message;
    setChildren("#title", [createElement("span", "", "Entity")]);
    setChildren("#entity table", []);
    return;
  }
  setChildren("#title", [
    ...renderLabel(entity),
    createRefButton("a", entity.ref, "A"),
    createRefButton("b", entity.ref, "B"),
  ]);
  find("#facts").textContent = entity.facts.join(" · ");
  const rows = entity.rows.map(({ depth, name, value, tags = [], ref, unavailable }) => {
    const heading = createElement("th", "", name);
    heading.style.paddingLeft = `${depth}em`;
    const valueCell = createElement(
      "td",
      unavailable ? "note unavailable" : "value",
      createElement("bdi", "", ref ? createRefButton("show", ref, `#${ref}`) : value),
    );
    if (ref && value !== String(ref)) valueCell.append(" ", value);
    const labels = createElement("td", "tags", ...tags.map((tag) => createElement("span", "tag", tag)));
    return createElement("tr", depth === 0 ? "group" : "", heading, valueCell, labels);
  });
  if (entity.cut) rows.push(createElement("tr", "note", createElement("td", "", "The rest is not shown.")));
  setChildren("#entity table", rows);
}

export function showExplanation(explanation: Explanation | Refusal): void {
  if (explanation instanceof Refusal) {
    setChildren("#answer", [createElement("p", "note", explanation.message)]);
    return;
  }
  const verdict = explanation.sees ? "A sees B." : "A does not see B.";
  setChildren("#answer", [
    createElement("p", `verdict ${explanation.sees ? "good" : "warn"}`, explanation.unknown ? "Unavailable." : verdict),
    createElement("p", "", explanation.reason),
    createElement("ul", "note", ...explanation.facts.map((fact) => createElement("li", "", fact))),
  ]);
}
