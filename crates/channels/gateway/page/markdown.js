// @ts-check
// Draws the tree that the gateway makes of Markdown. Only these elements can come of it, and none that loads anything.

import { drawDiff } from "./diff.js";
import { element, scrollable } from "./dom.js";

/** @import { Markup, MarkupElement } from "./types.js" */

/** @type {(keyof HTMLElementTagNameMap)[]} */
const TAGS = [
  "p", "h3", "h4", "h5", "blockquote", "ul", "ol", "li", "em", "strong", "del", "code", "br", "hr", "thead", "tr", "th", "td",
];

/** @type {(nodes: Markup[]) => HTMLElement} */
export const drawMarkdown = (nodes) => element("div", "prose", ...nodes.map(draw));

/** @type {(node: Markup) => Node | string} */
function draw(node) {
  if (typeof node === "string") return node;
  if (node.tag === "pre") return drawCode(node);
  const children = node.children.map(draw);
  if (node.tag === "a") return drawLink(node.href ?? "", children);
  if (node.tag === "table") return scrollable(element("div", "table", element("table", "", ...children)), "Table");
  const drawn = element(TAGS.find((tag) => tag === node.tag) ?? "span", "", ...children);
  if (node.align) drawn.dataset.align = node.align;
  if (drawn instanceof HTMLOListElement) drawn.start = node.start ?? 1;
  return drawn;
}

/** @type {(node: MarkupElement) => HTMLElement} */
function drawCode({ children, language }) {
  const text = children.join("");
  return language === "diff" || language === "patch" ? drawDiff(text) : element("pre", "code", text);
}

/** The words of a link can say anything, so where it leads stands beside them.
 * @type {(href: string, children: (Node | string)[]) => HTMLElement} */
function drawLink(href, children) {
  if (!/^https?:\/\//i.test(href) || !URL.canParse(href)) return element("span", "", ...children);
  const url = new URL(href);
  const anchor = element("a", "", ...children);
  Object.assign(anchor, { href: url.href, title: url.href, target: "_blank", rel: "noopener noreferrer" });
  const isPlain = anchor.textContent === href && !url.username;
  return element("span", "", anchor, !isPlain && element("span", "dim", ` (${url.host})`));
}
