// @ts-check
// The workspace's checkpoints, each with its diff and a way to take it back.

import { attempt, get, post } from "./api.js";
import { drawDiff } from "./diff.js";
import { badge, button, element, fill, list, page, settle } from "./dom.js";
import { count, time } from "./format.js";

/** @import { Checkpoint, FileChange, View } from "./types.js" */

const PAGE_SIZE = 20;

/** @type {(fields: URLSearchParams, refreshNow: () => void) => View} */
export function changesView(_, refreshNow) {
  let limit = PAGE_SIZE;
  const cards = list("stack", "No change to the workspace is on record.");
  const outcome = Object.assign(element("p", ""), { role: "status", hidden: true });
  const more = button("Show earlier changes", "", () => {
    limit += PAGE_SIZE;
    refreshNow();
  });
  more.hidden = true;

  /** @type {(id: string) => Promise<void>} */
  async function undo(id) {
    const undone = await post("console/undo", { id });
    if (!undone) return;
    refreshNow();
    outcome.className = `callout lines ${undone.complete ? "good" : "warn"}`;
    outcome.textContent = undone.summary;
    outcome.hidden = false;
    outcome.scrollIntoView({ block: "nearest" });
  }

  /** @returns {Promise<void>} */
  async function refresh() {
    /** @type {{checkpoints: Checkpoint[], more: boolean}} */
    const found = await get("changes", { limit });
    fill(cards, found.checkpoints, (checkpoint) => drawCheckpoint(checkpoint, undo));
    more.hidden = !found.more;
  }
  return { node: page("Changes", null, outcome, cards, more), refresh, pauseMs: 1000 };
}

/** @type {(checkpoint: Checkpoint, undo: (id: string) => Promise<void>) => HTMLElement} */
function drawCheckpoint({ id, time: taken, title, undone, files, more_files }, undo) {
  const diff = element("details", "", element("summary", "", "Diff"));
  diff.ontoggle = async () => {
    const found = diff.open && diff.children.length === 1 && (await attempt(get("diff", { id })));
    if (found && diff.children.length === 1) diff.append(drawDiff(found.diff));
  };
  return element("section", "card",
    element("header", "",
      element("div", "", element("h3", "", title), element("p", "dim", time(taken), ` · ${id}`)),
      undone ? badge("", "undone") : confirmed(() => undo(id))),
    element("ul", "files", ...files.map(drawFile), more_files > 0 && element("li", "dim", `and ${count(more_files, "more file")}`)),
    diff);
}

/** @type {(act: () => Promise<void>) => HTMLElement} */
function confirmed(act) {
  const node = element("div", "actions");
  const ask = button("Undo", "small", () => {
    node.replaceChildren(button("Take these changes back", "small danger", act), button("Cancel", "small", () => node.replaceChildren(ask)));
    Object.assign(node, { tabIndex: -1 }).focus();
    settle(node);
  });
  node.append(ask);
  return node;
}

/** @type {(file: FileChange) => HTMLElement} */
export function drawFile({ path, change, added, removed }) {
  return element("li", "",
    element("span", "dim change", change),
    element("code", "", path),
    added ? element("span", "good figure", `+${added}`) : null,
    removed ? element("span", "bad figure", `−${removed}`) : null);
}
