// @ts-check
// The schedules, each with its last results and a way to run it now.

import { get, post } from "./api.js";
import { chatAddress } from "./chats.js";
import { badge, button, element, fill, link, list, page } from "./dom.js";
import { dotted, moment, time } from "./format.js";
import { drawReply } from "./reply.js";

/** @import { Schedule, View } from "./types.js" */

/** @type {Record<string, string>} */
const TONES = { failed: "bad", refused: "bad", undeliverable: "bad", queued: "busy", running: "busy", sending: "busy" };

/** @type {(outcome: string) => string} */
const toneOf = (outcome) => TONES[outcome] ?? "good";

/** A run that sent no report may well have had something to say, and that is shown here.
 * @type {(outcome: string) => HTMLElement} */
export const drawOutcome = (outcome) => badge(toneOf(outcome), outcome === "silent" ? "done" : outcome);

/** @returns {View} */
export function schedulesView() {
  const cards = list("stack", "There are no schedules. Add a [[schedule]] section to the config.");
  /** @returns {Promise<void>} */
  async function refresh() {
    fill(cards, (await get("schedules")).schedules, drawSchedule);
  }
  return { node: page("Schedules", null, cards), refresh };
}

/** @type {(schedule: Schedule) => HTMLElement} */
function drawSchedule({ name, when, reports_to, next, conversation, last, runs }) {
  const isUnderWay = last?.outcome === "queued" || last?.outcome === "running";
  const run = button("Run now", "small", () => post("console/run", { name }));
  run.disabled = isUnderWay;
  const facts = dotted(when, next ? `next ${moment(next)}` : "no next run", reports_to && `reports to ${reports_to}`);
  const marks = runs.map(({ time, outcome }) => {
    const label = `${moment(time)}: ${outcome}`;
    return Object.assign(element("span", `mark ${toneOf(outcome)}`), { title: label, ariaLabel: label, role: "img" });
  });
  return element("section", "card",
    element("header", "", element("div", "", element("h3", "", name), element("p", "dim", facts)), run),
    last
      ? element("p", "facts", drawOutcome(last.outcome), time(last.time))
      : element("p", "dim", "It has not run yet."),
    last && !isUnderWay && drawReply(last.reply),
    runs.length > 0 && element("p", "facts", element("span", "marks", ...marks), link(chatAddress(conversation), "", "All runs")));
}
