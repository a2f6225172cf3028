// @ts-check
// The conversations of every channel, beside the one that is open.

import { get, query } from "./api.js";
import { badge, button, element, fill, link, list, searchField } from "./dom.js";
import { count, dotted, time } from "./format.js";
import { threadView } from "./thread.js";

/** @import { Conversation, Conversations, View } from "./types.js" */

const PAGE_SIZE = 50;
/** The list costs more than the open conversation, and matters less from one call to the next. */
const LIST_PAUSE_MS = 2000;

/** These outlast the opening of a conversation. */
const wanted = { text: "", limit: PAGE_SIZE };

/** @type {(id: string) => string} */
export const chatAddress = (id) => `#chats${query({ id })}`;

/** @type {(fields: URLSearchParams, refreshNow: () => void) => View} */
export function chatsView(fields, refreshNow) {
  const openId = fields.get("id");
  const thread = threadView(openId, refreshNow);
  const search = searchField("Search conversations", wanted.text, () => {
    wanted.text = search.value;
    refreshNow();
  });
  const rows = list("rows", "No conversation.");
  const more = button("Show more", "small", () => {
    wanted.limit += PAGE_SIZE;
    refreshNow();
  });
  more.hidden = true;
  const kept = element("p", "dim");
  const side = element("section", "chat-list",
    element("header", "page-head", element("h2", "", "Chats"), link("#chats?new", "button small", "New chat")),
    search,
    element("div", "scrolls", rows, more, kept));
  const node = element("div", "chats", side, thread.node);
  node.dataset.shown = openId || fields.has("new") ? "thread" : "list";

  let listed = { query: "", at: 0 };
  let timer = 0;

  /** @returns {Promise<void>} */
  async function refreshList() {
    clearTimeout(timer);
    if (listed.query === query(wanted) && performance.now() - listed.at < LIST_PAUSE_MS) {
      timer = setTimeout(refreshNow, LIST_PAUSE_MS);
      return;
    }
    listed = { query: query(wanted), at: performance.now() };
    /** @type {Conversations} */
    const found = await get("conversations", wanted);
    fill(rows, found.conversations, (conversation) => {
      const row = drawConversation(conversation);
      row.ariaCurrent = conversation.id === openId ? "true" : null;
      return row;
    });
    more.hidden = !found.more;
    kept.textContent = `Turns are kept for ${found.kept_days} days.`;
  }
  return { node, refresh: async (state) => void (await Promise.all([refreshList(), thread.refresh(state)])) };
}

/** @type {(conversation: Conversation) => HTMLAnchorElement} */
export function drawConversation({ id, channel, sender, title, time: last, turns, unfinished, failed, doubted, contradicted }) {
  const who = sender.startsWith(`${channel}:`) ? sender : dotted(channel, sender !== "operator" && sender);
  return link(chatAddress(id), "row",
    element("span", "title", title || "(no text)"),
    element("span", "facts",
      element("span", "", last !== null && time(last), last !== null && " · ", dotted(who, turns && count(turns, "turn"))),
      unfinished > 0 && badge("busy", "working"),
      failed > 0 && badge("bad", `${failed} failed`),
      contradicted > 0 && badge("bad", `${contradicted} contradicted`),
      doubted > contradicted && badge("", `${doubted - contradicted} unverified`)));
}
