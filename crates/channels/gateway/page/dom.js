// @ts-check
// Builds nodes. Text reaches the page only through here, as text nodes, and the page's policy forbids every way to
// parse markup.

/** @typedef {Node | string | null | undefined | false} Child */

/** A button that has only just appeared, or moved, was not what the finger was aiming at. */
const SETTLE_MS = 600;

/** @type {(id: string) => HTMLInputElement} */
export const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {(children: Child[]) => (Node | string)[]} */
const present = (children) => /** @type {(Node | string)[]} */ (children.filter(Boolean));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, classes, ...children) {
  const node = document.createElement(tag);
  if (classes) node.className = classes;
  node.append(...present(children));
  return node;
}

/** @type {(tag: string, attributes: Record<string, string | number>, ...children: Child[]) => SVGElement} */
export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...present(children));
  return node;
}

/** While `act` is under way, another press does nothing.
 * @type {(label: string, classes: string, act: () => unknown) => HTMLButtonElement} */
export function button(label, classes, act) {
  const node = element("button", classes, label);
  node.type = "button";
  node.onclick = async () => {
    if (node.ariaBusy) return;
    node.ariaBusy = "true";
    try {
      await act();
    } finally {
      node.ariaBusy = null;
    }
  };
  return node;
}

/** A link to a page of the console. @type {(address: string, classes: string, ...children: Child[]) => HTMLAnchorElement} */
export function link(address, classes, ...children) {
  return Object.assign(element("a", classes, ...children), { href: address });
}

/** @type {(label: string, options: [value: string, text: string][], value: string) => HTMLSelectElement} */
export function select(label, options, value) {
  const node = element("select", "", ...options.map(([value, text]) => new Option(text, value)));
  return Object.assign(node, { ariaLabel: label, value });
}

/** @type {(label: string, value: string, search: () => void) => HTMLInputElement} */
export function searchField(label, value, search) {
  const node = Object.assign(element("input", ""), { type: "search", placeholder: label, ariaLabel: label, value });
  let timer = 0;
  node.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(search, 250);
  };
  return node;
}

/** Lets the keyboard scroll it. @type {<T extends HTMLElement>(node: T, label: string) => T} */
export const scrollable = (node, label) => Object.assign(node, { tabIndex: 0, role: "group", ariaLabel: label });

/** @type {(tone: string, text: string) => HTMLElement} */
export const badge = (tone, text) => element("span", `badge ${tone}`, text);

/** A page under its title. @type {(title: string, beside: Child, ...children: Child[]) => HTMLElement} */
export function page(title, beside, ...children) {
  const head = element("header", "page-head", element("h2", "", title), beside);
  return element("div", "page", element("div", "page-body", head, ...children));
}

/** A list that says `empty` when it has been filled with nothing. @type {(classes: string, empty: string) => HTMLElement} */
export function list(classes, empty) {
  const node = element("div", classes);
  node.dataset.empty = empty;
  return node;
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/** Shows a node for each item. Those of unchanged items are kept, and with them focus, selection and what is unfolded.
 * @type {<T>(parent: HTMLElement, items: T[], draw: (item: T) => HTMLElement) => boolean} Whether anything changed. */
export function fill(parent, items, draw) {
  const before = [...parent.children];
  const hadFocus = parent.contains(document.activeElement);
  const unused = new Map(before.map((node) => [drawnFrom.get(node), node]));
  const after = items.map((item) => {
    const key = JSON.stringify(item);
    const node = unused.get(key) ?? draw(item);
    unused.delete(key);
    drawnFrom.set(node, key);
    return node;
  });
  const kept = new Set(after);
  before.filter((node) => !kept.has(node)).forEach((node) => node.remove());
  after.forEach((node, place) => {
    if (parent.children[place] !== node) parent.insertBefore(node, parent.children[place] ?? null);
  });
  parent.classList.add("filled");
  // The keyboard goes on from here, and not from the top of the page.
  if (hadFocus && !parent.contains(document.activeElement)) {
    parent.tabIndex = -1;
    parent.focus({ preventScroll: true });
  }
  return before.length !== after.length || before.some((node, place) => node !== after[place]);
}

/** @type {WeakMap<HTMLElement, number>} */
const settling = new WeakMap();

/** Switches the buttons of `part` off for a moment. @type {(part: HTMLElement) => void} */
export function settle(part) {
  /** @type {(off: boolean) => void} */
  const disable = (off) => part.querySelectorAll("button").forEach((button) => (button.disabled = off));
  disable(true);
  clearTimeout(settling.get(part));
  settling.set(part, setTimeout(() => disable(false), SETTLE_MS));
}
