// @ts-check
// One conversation: its turns, and in the viewer's own console chats, the box to write in.

import { attempt, get, post } from "./api.js";
import { composer } from "./composer.js";
import { badge, button, element, fill, link, list, scrollable } from "./dom.js";
import { count, dotted, time } from "./format.js";
import { icon } from "./icons.js";
import { drawAccount, drawReply } from "./reply.js";

/** @import { State, Turn, Turns, View } from "./types.js" */

/** A longer message is folded, under a line that says how long it is. */
const FOLD_CHARS = 1200;
const NEAR_END_PX = 80;

/** With no id, it is a chat that begins with its first message. @type {(id: ?string, refreshNow: () => void) => View} */
export function threadView(id, refreshNow) {
  /** @type {Turn[]} */
  let turns = [];
  let isFirst = true;
  let isAtEnd = true;
  const title = element("h2", "", id ? "" : "New chat");
  const note = element("p", "dim read-only");
  const shown = list("turns", id ? "Nothing is kept of this conversation." : "Give the agent a task. Under each answer, Tollgate lists what really ran.");
  const earlier = button("Show earlier turns", "small", () => attempt(showEarlier()));
  const scroller = scrollable(element("div", "scrolls", earlier, shown), "Turns");
  const box = composer(id, () => {
    scroller.scrollTop = scroller.scrollHeight;
    isAtEnd = true;
    refreshNow();
  });
  scroller.onscroll = notePlace;
  // A question that appears, or a phone's keyboard, must not push the end out of view.
  new ResizeObserver(() => isAtEnd && (scroller.scrollTop = scroller.scrollHeight)).observe(scroller);
  shown.role = "log";
  earlier.hidden = note.hidden = true;
  box.node.hidden = Boolean(id);
  const back = Object.assign(link("#chats", "button quiet back", icon("back")), { ariaLabel: "All chats" });
  const node = element("section", "thread", element("header", "", back, title), scroller, box.node, note);

  /** Only the turns that can have changed are fetched again. @type {(state: State) => Promise<void>} */
  async function refresh(state) {
    if (!id) {
      draw();
      return box.update(state, turns);
    }
    const from = (turns.find((turn) => !turn.reply || turn.state === "sending") ?? turns.at(-1))?.number;
    /** @type {Turns} */
    const page = await get("turns", { conversation: id, from });
    const kept = from === undefined || page.earlier ? [] : turns.filter((turn) => turn.number < from);
    if (from === undefined || page.earlier) earlier.hidden = !page.earlier;
    turns = [...kept, ...page.turns];
    title.textContent ||= turns.at(0)?.text.slice(0, 200) ?? "";
    box.node.hidden = !page.writable;
    note.hidden = page.writable;
    note.textContent = `This conversation is from the channel “${page.channel}”, and can only be read here.`;
    box.update(state, turns);
    if (draw() && isAtEnd) showNewest();
    if (isFirst && page.writable) box.focus();
    isFirst = false;
  }

  /** The button under a running turn is an item of its own, so that it stays put while the turn is drawn anew.
   * @returns {boolean} Whether anything changed. */
  function draw() {
    const items = turns.flatMap((turn) => (turn.reply ? [turn] : [turn, { number: turn.number, state: turn.state }]));
    return fill(shown, items, (item) => ("id" in item ? drawTurn(item) : drawWorking(item)));
  }

  /** Goes to the end, but not past the start of the last answer. @returns {void} */
  function showNewest() {
    scroller.scrollTop = scroller.scrollHeight;
    const reply = shown.lastElementChild?.querySelector(".reply");
    const above = reply ? scroller.getBoundingClientRect().top - reply.getBoundingClientRect().top : 0;
    if (above > 0) scroller.scrollTop -= above + 48;
    notePlace();
  }

  /** @returns {void} */
  function notePlace() {
    isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PX;
  }

  /** @returns {Promise<void>} */
  async function showEarlier() {
    /** @type {Turns} */
    const page = await get("turns", { conversation: id ?? "", before: turns[0].number });
    const belowTop = scroller.scrollHeight - scroller.scrollTop;
    turns = [...page.turns, ...turns];
    earlier.hidden = !page.earlier;
    draw();
    scroller.scrollTop = scroller.scrollHeight - belowTop;
  }
  return { node, refresh };
}

/** @type {(turn: Turn) => HTMLElement} */
function drawTurn(turn) {
  const { sender, text, state, progress, reply } = turn;
  const facts = dotted(sender, reply?.tokens && count(reply.tokens, "token"));
  return element("article", "turn",
    element("p", "dim stamp", turn.time !== null && time(turn.time), turn.time !== null && " · ", facts),
    text && drawMessage(text),
    reply ? drawReply(reply) : progress.length > 0 && drawAccount(progress),
    state === "undeliverable" && element("p", "", badge("bad", "This reply could not be delivered")));
}

/** @type {(text: string) => HTMLElement} */
function drawMessage(text) {
  if (text.length <= FOLD_CHARS) return element("p", "said", text);
  const summary = element("summary", "",
    element("span", "start", `${text.slice(0, 200)}…`),
    element("span", "unfold", `All ${count([...text].length, "character")}`));
  return element("details", "said", summary, element("p", "", text));
}

/** @type {(turn: {number: number, state: string}) => HTMLElement} */
function drawWorking({ number, state }) {
  const words = element("span", "dim", state === "queued" ? "Waiting for its turn…" : "Working…");
  const stop = button("Stop this turn", "small", async () => {
    if (await post("console/cancel", { turn: number })) words.textContent = "Stopping…";
  });
  return element("p", "working", icon("running"), words, stop);
}
