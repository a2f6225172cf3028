// @ts-check
// The waiting approvals, one at a time. Only the details scroll, so the buttons are always in view.

import { post } from "./api.js";
import { drawDiff, isDiff } from "./diff.js";
import { button, byId, element, fill, scrollable, settle } from "./dom.js";
import { clock, count, dotted } from "./format.js";
import { draft, keepDraft } from "./storage.js";

/** @import { Question } from "./types.js" */

const LONG_PREVIEW_LINES = 8;
const hasRoom = matchMedia("(min-width: 900px) and (min-height: 700px)");

const panel = byId("question");
const place = element("span", "dim");
const pager = element("div", "pager", place, button("Previous", "small", () => turnTo(-1)), button("Next", "small", () => turnTo(1)));
const current = element("div", "current");
panel.append(pager, current);

/** @type {Question[]} */
let waiting = [];
/** A new question never takes the place of the one that is being read. */
let shownId = "";

/** @type {(questions: Question[]) => void} */
export function showQuestions(questions) {
  waiting = questions;
  const shown = waiting.find(({ id }) => id === shownId) ?? waiting.at(0);
  shownId = shown?.id ?? "";
  if (!shown && panel.contains(document.activeElement)) byId("main").focus();
  const hasMoved = pager.hidden !== waiting.length < 2;
  panel.hidden = !shown;
  pager.hidden = waiting.length < 2;
  place.textContent = shown ? `${waiting.indexOf(shown) + 1} of ${waiting.length} waiting` : "";
  const isNew = fill(current, shown ? [shown] : [], draw);
  if (isNew || hasMoved) settle(current);
  if (isNew) byId("announcer").textContent = shown ? title(shown) : "";
}

/** @type {(step: number) => void} */
function turnTo(step) {
  const index = waiting.findIndex(({ id }) => id === shownId);
  shownId = waiting.at((index + step) % waiting.length)?.id ?? "";
  showQuestions(waiting);
}

/** @type {(question: Question) => string} */
const title = ({ tool, host }) => (host ? `A command wants to reach ${host}` : `${tool} needs approval`);

/** @type {(question: Question) => HTMLElement} */
function draw(question) {
  const { asker, request, preview, reasons, expires } = question;
  const lines = preview.trimEnd().split("\n").length;
  const facts = dotted(`For ${asker}`, `denied at ${clock(expires)} unless answered`, lines > LONG_PREVIEW_LINES && count(lines, "line"));
  const details = element("div", "details",
    request && element("blockquote", "dim", request),
    ...reasons.map(({ layer, reason }) => element("p", "dim", `Layer ${layer}: ${reason}`)),
    isDiff(preview) ? drawDiff(preview) : element("pre", "code", preview));
  const noteRest = () => details.classList.toggle("has-more", details.scrollHeight - details.scrollTop - details.clientHeight > 12);
  details.onscroll = noteRest;
  new ResizeObserver(noteRest).observe(details);
  return element("section", "question",
    element("header", "", element("h2", "", title(question)), element("p", "dim", facts)),
    scrollable(details, "What the call would do"),
    drawAnswers(question));
}

/** @type {(question: Question) => HTMLElement} */
function drawAnswers({ id, offers, covers }) {
  /** @type {(body: object) => Promise<void>} */
  const answer = async (body) => {
    if (await post(`v1/approvals/${id}`, body)) keepDraft(id, "");
  };
  const label = "If you deny it: what to do instead";
  const words = Object.assign(element("input", ""), { placeholder: label, ariaLabel: label, value: draft(id) });
  const deny = button("Deny", "danger", () => answer({ answer: "deny", text: words.value }));
  words.oninput = () => keepDraft(id, words.value);
  words.onkeydown = (event) => {
    if (event.key === "Enter" && !event.isComposing && words.value.trim()) deny.click();
  };
  const wider = offers.map((text, offer) => button(text, "offer", () => answer({ answer: "offer", offer })));
  const summary = element("summary", "", offers.length ? "Allow more, or deny with a note" : "Deny with a note");
  const more = element("details", "", summary, element("div", "more", words, ...wider));
  more.open = hasRoom.matches || Boolean(words.value);
  return element("footer", "",
    element("div", "answers",
      button("Allow once", "primary", () => answer({ answer: "once" })),
      button("For the session", "", () => answer({ answer: "session" })),
      deny),
    element("p", "dim covers", `“For the session” covers ${covers}, in this conversation; under serve, for 8 hours at most.`),
    more);
}
