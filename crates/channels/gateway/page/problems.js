// @ts-check
// The error banner. Each problem is filed under its source, which takes it back when the cause has gone.

import { byId } from "./dom.js";

/** @typedef {"connection" | "page" | "action"} Source */

/** Nothing says when the cause of a refused action has passed, so it is shown for as long as it takes to read. */
const ACTION_MS = 15_000;

/** @type {Record<Source, string>} */
const problems = { connection: "", action: "", page: "" };
let timer = 0;

/** @type {(source: Source, text: string) => void} */
export function report(source, text) {
  problems[source] = text;
  if (source === "action") {
    clearTimeout(timer);
    if (text) timer = setTimeout(() => clear("action"), ACTION_MS);
  }
  const shown = Object.values(problems).find(Boolean) ?? "";
  const banner = byId("problem");
  if (banner.textContent !== shown) banner.textContent = shown;
  banner.hidden = !shown;
}

/** @type {(...sources: Source[]) => void} */
export const clear = (...sources) => sources.forEach((source) => report(source, ""));

/** @type {(error: unknown) => string} */
export function describe(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1);
}
