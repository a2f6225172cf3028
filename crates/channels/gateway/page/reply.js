// @ts-check
// A reply: the model's answer, and under it the runtime's own account of what ran.

import { drawDiff } from "./diff.js";
import { element } from "./dom.js";
import { icon } from "./icons.js";
import { drawMarkdown } from "./markdown.js";

/** @import { Line, Reply } from "./types.js" */

/** The icon and the tone of each kind of line. @type {Record<string, [string, string]>} */
const KINDS = {
  contradicted: ["contradicted", "bad strong"],
  unverified: ["unknown", "warn"],
  verdict: ["verdict", "busy"],
  ran: ["ran", "good"],
  running: ["running", "busy"],
  blocked: ["blocked", "bad"],
  failed: ["failed", "bad"],
  unknown: ["unknown", "warn"],
  changed: ["changed", "busy"],
};

/** @type {(reply: Reply) => HTMLElement} */
export function drawReply({ answer, account, failed, paused, diff }) {
  const prose = drawMarkdown(answer);
  if (failed) prose.classList.add("callout", paused ? "warn" : "bad");
  return element("div", "reply", prose, diff && drawDiff(diff), account.length > 0 && drawAccount(account));
}

/** Markdown cannot make these classes or icons, so an answer cannot pose as this list.
 * @type {(lines: Line[]) => HTMLElement} */
export function drawAccount(lines) {
  const items = lines.map(({ kind, text, detail }) => {
    const [name, tone] = KINDS[kind] ?? ["note", ""];
    const words = element("span", "", text, detail && " ", detail && element("span", "detail", detail));
    return element("li", `${tone} ${kind}`, icon(name), words);
  });
  return Object.assign(element("ul", "account", ...items), { ariaLabel: "Tollgate's own account of this turn" });
}
