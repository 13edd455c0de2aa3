// Builds DOM trees from elements and text. No string is ever parsed as HTML.

import { isPending, pendingAttributes, runAction } from "./actions.ts";

export type Child = Node | string | number | bigint | false | null | undefined | readonly Child[];

type Tags = HTMLElementTagNameMap;
type Properties<T> = Partial<Omit<T, "style" | "innerHTML" | "outerHTML">> & { style?: Record<string, string> };

function toNodes(children: readonly Child[]): Node[] {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return toNodes(child);
    if (child === false || child === null || child === undefined) return [];
    return child instanceof Node ? child : new Text(String(child));
  });
}

/** Creates an element with `properties` and `children`. Strings become text nodes. */
export function el<Tag extends keyof Tags>(
  tag: Tag,
  properties: Properties<Tags[Tag]> = {},
  ...children: Child[]
): Tags[Tag] {
  const { style = {}, ...rest } = properties;
  const element = Object.assign(document.createElement(tag), rest);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  element.append(...toNodes(children));
  return element;
}

/** If action returns a promise, the button is pending until that settles, and a double-click counts once. */
export function button(label: Child, action: () => unknown, properties: Properties<HTMLButtonElement> = {}) {
  const onclick = (event: Event) => void runAction(event.currentTarget as HTMLElement, action);
  return el("button", { type: "button", onclick, ...properties }, label);
}

/** A form whose inputs are read by name when it is submitted. A promise from submit acts as for a button. */
export function form(
  id: string,
  submit: (values: Record<string, string>, form: HTMLFormElement) => unknown,
  ...children: Child[]
) {
  const onsubmit = (event: SubmitEvent) => {
    event.preventDefault();
    const formElement = event.currentTarget as HTMLFormElement;
    const values = Object.fromEntries(new FormData(formElement)) as Record<string, string>;
    void runAction(event.submitter ?? formElement, () => submit(values, formElement));
  };
  return el("form", { id, onsubmit, autocomplete: "off" }, children);
}

/** Creates a progress bar that is filled to `fraction`, from 0 to 1. */
export function meter(fraction: number, colour: string): HTMLElement {
  const percent = `${Math.round(100 * Math.min(Math.max(fraction, 0), 1))}%`;
  return el("span", { className: "meter", style: { "--share": percent, "--colour": colour } });
}

const handlerNames = ["onclick", "onsubmit", "onchange", "onpointerenter", "onpointerleave"] as const;

/**
 * Updates the children of `parent`, reusing matching nodes so that focus, typed text and clicks in progress
 * survive.
 */
export function patch(parent: Element, ...children: Child[]): void {
  const newNodes = toNodes(children);
  newNodes.forEach((node, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(node);
    else if (
      old instanceof HTMLElement &&
      node instanceof HTMLElement &&
      old.tagName === node.tagName &&
      old.id === node.id
    )
      updateElement(old, node);
    else if (!old.isEqualNode(node)) old.replaceWith(node);
  });
  while (parent.childNodes.length > newNodes.length) parent.lastChild?.remove();
}

function updateElement(old: HTMLElement, template: HTMLElement): void {
  for (const name of new Set([...old.getAttributeNames(), ...template.getAttributeNames()])) {
    const value = template.getAttribute(name);
    if (value === old.getAttribute(name) || (isPending(old) && pendingAttributes.includes(name))) continue;
    if (name === "style")
      old.style.cssText = template.style.cssText; // the Content-Security-Policy forbids setting the attribute
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const handler of handlerNames) Object.assign(old, { [handler]: template[handler] });
  if (old instanceof HTMLSelectElement) patchOptions(old, [...template.childNodes]);
  else patch(old, [...template.childNodes]);
}

/** Keeps the selected value, wherever its option moves, or else selects the first. */
function patchOptions(select: HTMLSelectElement, options: Node[]): void {
  const { value } = select;
  patch(select, options);
  if (select.value === value) return;
  select.value = value;
  select.selectedIndex = Math.max(select.selectedIndex, 0);
}
