// Ensures that one click or double-click runs one action, even if the page changes under the pointer.

/** The default double-click interval of desktop systems, in milliseconds. */
const doubleClickInterval = 500;

/** The attributes that mark a control whose action is pending. */
export const pendingAttributes = ["aria-busy", "aria-disabled"];

const pendingControls = new WeakSet<Element>();
let lastClick: { event: MouseEvent; startedAction: boolean } | undefined;

addEventListener(
  "click",
  (event) => {
    // The system's interval may be longer than doubleClickInterval.
    if (event.detail === 2 && lastClick?.startedAction) {
      event.preventDefault();
      event.stopPropagation();
    }
    lastClick = { event, startedAction: false };
  },
  { capture: true },
);

export function isPending(control: Element): boolean {
  return pendingControls.has(control);
}

/**
 * Calls handler unless control is pending. If handler returns a promise, control is pending
 * until that settles, and for at least doubleClickInterval.
 */
export async function runAction(control: HTMLElement, handler: () => unknown): Promise<void> {
  if (isPending(control)) return;
  const result = handler();
  if (!(result instanceof Promise)) return;
  const intervalEnd = new Promise((resolve) => setTimeout(resolve, doubleClickInterval));
  if (lastClick?.event.detail && control.contains(lastClick.event.target as Node)) {
    lastClick.startedAction = true;
    void blockPointer(lastClick.event, intervalEnd);
  }
  pendingControls.add(control);
  for (const name of pendingAttributes) control.setAttribute(name, "true");
  try {
    await result;
  } finally {
    await intervalEnd;
    pendingControls.delete(control);
    for (const name of pendingAttributes) control.removeAttribute(name);
  }
}

/** Covers the clicked point until a promise resolves, since another control or the canvas may be there by then. */
async function blockPointer({ clientX, clientY }: MouseEvent, until: Promise<unknown>): Promise<void> {
  const overlay = document.createElement("div");
  overlay.className = "pointer-block";
  overlay.onclick = () => {}; // touch screens move a tap to a nearby element that has a listener
  Object.assign(overlay.style, { left: `${clientX}px`, top: `${clientY}px` });
  document.body.append(overlay);
  await until;
  overlay.remove();
}
