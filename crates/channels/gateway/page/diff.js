// @ts-check
// A unified diff in colour. Long lines wrap, so that no part of one is out of sight.

import { element } from "./dom.js";

/** @type {Record<string, string>} */
const KINDS = { "+": "added", "-": "removed", "@": "hunk" };

/** @type {(text: string) => boolean} */
export const isDiff = (text) => /^@@ -\d/m.test(text);

/** @type {(text: string) => HTMLElement} */
export function drawDiff(text) {
  const lines = text.replace(/\n$/, "").split("\n");
  /** @type {(index: number) => boolean} */
  const opensFile = (index) =>
    Boolean(lines[index]?.startsWith("--- ") && lines[index + 1]?.startsWith("+++ ") && lines[index + 2]?.startsWith("@@"));
  const diff = element("pre", "code diff");
  lines.forEach((line, index) => {
    const kind = opensFile(index) || opensFile(index - 1) ? "file" : KINDS[line.charAt(0)];
    diff.append(element("span", kind ?? "", `${line}\n`));
  });
  return diff;
}
