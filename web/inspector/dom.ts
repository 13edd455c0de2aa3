import { type Child, el, patch } from "../viewer/dom.ts";

export function find<T extends HTMLElement = HTMLElement>(selector: string): T {
  const element = document.querySelector<T>(selector);
  if (!element) throw new Error(`the page has no ${selector}`);
  return element;
}

export function createElement(tag: keyof HTMLElementTagNameMap, className: string, ...children: Child[]): HTMLElement {
  return el(tag, { className }, children);
}

export function setChildren(selector: string, children: Child): void {
  patch(find(selector), children);
}

/** Creates a button that selects `ref` for the entity panel ("show"), or as A or B of the visibility query. */
export function createRefButton(role: "show" | "a" | "b", ref: number, ...children: Child[]): HTMLElement {
  const button = createElement("button", role, ...children);
  button.dataset.role = role;
  button.dataset.ref = String(ref);
  return button;
}

export const formatInteger = (n: number): string => Math.round(n).toLocaleString("en");

export function formatByteRate(bytes: number): string {
  if (bytes < 1e3) return `${formatInteger(bytes)} B/s`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} KB/s` : `${(bytes / 1e6).toFixed(2)} MB/s`;
}
