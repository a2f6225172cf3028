// @ts-check
// The audit log: every call of every process, with a search, and whether the log verifies.

import { attempt, get, query } from "./api.js";
import { badge, button, element, fill, list, page, searchField, select } from "./dom.js";
import { DAY_MS, clock, count, dotted, time } from "./format.js";
import { icon } from "./icons.js";
import { describe } from "./problems.js";

/** @import { Call, Calls, Verification, View } from "./types.js" */

const LAYERS = ["access", "autonomy", "workspace", "shell policy", "sandbox", "receipts"];

/** The word, the icon and the tone of each status. @type {Record<string, [string, string, string]>} */
const STATUSES = {
  ok: ["ran", "ran", "good"],
  blocked: ["blocked", "blocked", "bad"],
  failed: ["failed", "failed", "warn"],
  running: ["running", "running", "busy"],
  interrupted: ["interrupted", "unknown", "warn"],
};

/** @type {(fields: URLSearchParams, refreshNow: () => void) => View} */
export function logView(fields, refreshNow) {
  /** @type {Record<string, string>} */
  const filter = Object.fromEntries(fields);
  /** @type {Call[]} */
  let calls = [];
  /** Once earlier calls have been fetched, the list holds still. */
  let isPaged = false;
  const rows = list("card rows", "No call matches.");
  const total = element("p", "dim");
  const more = button("Show earlier calls", "", () => attempt(showEarlier()));
  more.hidden = true;
  const filters = drawFilters(filter, () => {
    history.replaceState(null, "", `#log${query(filter)}`);
    isPaged = false;
    refreshNow();
  });
  const node = page("Audit log", null, verification(), filters.node, total, rows, more);

  /** @returns {Promise<void>} */
  async function refresh() {
    if (isPaged) return;
    /** @type {Calls} */
    const found = await get("audit", filter);
    filters.offer(found);
    const counts = Object.entries(STATUSES).map(([status, [word]]) => found.counts[status] && `${found.counts[status].toLocaleString()} ${word}`);
    total.textContent = dotted(...counts);
    show(found.calls, found.more);
  }

  /** @returns {Promise<void>} */
  async function showEarlier() {
    isPaged = true;
    /** @type {Calls} */
    const found = await get("audit", { ...filter, before: calls.at(-1)?.line });
    if (isPaged) show([...calls, ...found.calls], found.more);
  }

  /** @type {(all: Call[], hasMore: boolean) => void} */
  function show(all, hasMore) {
    calls = all;
    more.hidden = !hasMore;
    fill(rows, calls, drawCall);
  }
  return { node, refresh, pauseMs: 3000 };
}

/** Its controls change `filter`.
 * @type {(filter: Record<string, string>, changed: () => void) => {node: HTMLElement, offer: (found: Calls) => void}} */
function drawFilters(filter, changed) {
  /** @type {(name: string, value: string) => void} */
  const set = (name, value) => {
    filter[name] = value;
    changed();
  };
  /** @type {(name: string, label: string, options: [string, string][]) => HTMLSelectElement} */
  const choice = (name, label, options) => {
    const node = select(label, [["", `Any ${label.toLowerCase()}`], ...options], filter[name] ?? "");
    node.onchange = () => set(name, node.value);
    return node;
  };
  /** @type {(name: string, label: string, offset: number) => HTMLElement} */
  const date = (name, label, offset) => {
    const node = Object.assign(element("input", ""), { type: "date" });
    // The Swedish locale writes a local date as the field wants it.
    if (filter[name]) node.value = new Date(Number(filter[name]) - offset).toLocaleDateString("sv");
    node.onchange = () => set(name, node.value && String(new Date(`${node.value}T00:00`).getTime() + offset));
    return element("label", "dim", label, node);
  };
  const search = searchField("Search the calls", filter.text ?? "", () => set("text", search.value));
  const status = choice("status", "Outcome", Object.entries(STATUSES).map(([status, [word]]) => [status, word]));
  const tool = choice("tool", "Tool", filter.tool ? [[filter.tool, filter.tool]] : []);
  const sender = choice("sender", "Sender", filter.sender ? [[filter.sender, filter.sender]] : []);
  /** @type {(node: HTMLSelectElement, names: string[]) => void} */
  const add = (node, names) => {
    const known = new Set([...node.options].map(({ value }) => value));
    node.append(...names.filter((name) => !known.has(name)).map((name) => new Option(name, name)));
  };
  return {
    node: element("div", "filters", search, status, tool, sender, date("since", "From", 0), date("until", "To", DAY_MS)),
    offer: ({ tools, senders }) => (add(tool, tools), add(sender, senders)),
  };
}

/** Checks the whole log once, and again when asked. @returns {HTMLElement} */
export function verification() {
  const words = element("p", "", "Checking the audit log…");
  const again = button("Check again", "small quiet", check);
  const node = element("div", "verification callout", words, again);

  /** @returns {Promise<void>} */
  async function check() {
    /** @type {(tone: string, ...children: (Node | string)[]) => void} */
    const say = (tone, ...children) => {
      node.className = `verification callout ${tone}`;
      words.replaceChildren(...children);
    };
    try {
      /** @type {Verification} */
      const { records, head, fault } = await get("audit/verify");
      if (fault) return say("bad", element("strong", "", "The audit log does not verify. "), describe(fault));
      say("good", element("strong", "", "The audit log verifies. "), `${count(records, "record")}, checked at ${clock(Date.now())}.`);
      words.title = `Head: ${head}`;
    } catch (error) {
      say("warn", element("strong", "", "The audit log was not checked. "), describe(error));
    }
  }
  check();
  return node;
}

/** @type {(call: Call) => HTMLElement} */
export function drawCall(call) {
  const { tool, target, status, layer, sender, approved_by, error } = call;
  const [word, name, tone] = STATUSES[status] ?? STATUSES.failed;
  const summary = element("summary", tone,
    icon(name),
    element("span", "title", element("strong", "", tool), " ", element("code", "", target)),
    element("span", "facts",
      element("span", "", time(call.time), " · ", dotted(sender, approved_by && `approved by ${approved_by}`)),
      badge(tone, layer ? `blocked at layer ${layer}, ${LAYERS[layer - 1]}` : word)));
  const unknown = status === "interrupted" ? "It began, and its outcome is unknown." : null;
  const fields = [
    ["Why", error ?? unknown],
    ["Receipt", call.receipt],
    ["Sandbox", call.sandbox],
    ["Record", `line ${call.line}, session ${call.session}, on ${call.channel}`],
  ];
  const terms = fields.flatMap(([term, value]) => (value ? [element("dt", "", term), element("dd", "", value)] : []));
  return element("details", "call", summary, element("div", "unfolded", element("dl", "", ...terms), element("pre", "code", call.args)));
}
