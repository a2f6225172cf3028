// @ts-check
// Opens the page that the address names, and keeps it fresh.

import { approvalsView } from "./approvals.js";
import { changesView } from "./changes.js";
import { chatsView } from "./chats.js";
import { devicesView } from "./devices.js";
import { byId, element, fill, link } from "./dom.js";
import { icon } from "./icons.js";
import { logView } from "./log.js";
import { overviewView } from "./overview.js";
import { clear, describe, report } from "./problems.js";
import { schedulesView } from "./schedules.js";

/** @import { State, View } from "./types.js" */
/** @typedef {(fields: URLSearchParams, refreshNow: () => void) => View} Open */

/** @type {{name: string, label: string, open: Open}[]} */
const PAGES = [
  { name: "overview", label: "Overview", open: overviewView },
  { name: "chats", label: "Chats", open: chatsView },
  { name: "log", label: "Audit log", open: logView },
  { name: "changes", label: "Changes", open: changesView },
  { name: "schedules", label: "Schedules", open: schedulesView },
  { name: "devices", label: "Devices", open: devicesView },
  { name: "approvals", label: "Approvals", open: approvalsView },
];

/** @type {?State} */
let state = null;
/** Refreshes the open page. @type {?(() => void)} */
let refresh = null;

/** @type {(latest: State) => void} */
export function showPage(latest) {
  const isSameViewer = state?.you === latest.you && String(state.parts) === String(latest.parts);
  state = latest;
  if (!isSameViewer) open();
  else if (!document.hidden) refresh?.();
}

/** Takes all that was shown off the page. @returns {void} */
export function closePage() {
  state = refresh = null;
  byId("main").replaceChildren();
}

/** @returns {void} */
function open() {
  if (!state) return;
  const { parts } = state;
  const [name, fields] = location.hash.slice(1).split("?");
  const pages = PAGES.filter((page) => parts.includes(page.name));
  const page = pages.find((page) => page.name === name) ?? pages[0];
  const nav = byId("nav");
  fill(nav, pages, ({ name, label }) => Object.assign(link(`#${name}`, "", icon(name), element("span", "", label)), { title: label }));
  pages.forEach((each, index) => (nav.children[index].ariaCurrent = each === page ? "page" : null));
  nav.hidden = pages.length < 2;
  clear("page", "action");

  const view = page.open(new URLSearchParams(fields), () => run(true));
  const run = refresher(view);
  refresh = () => run(false);
  byId("main").replaceChildren(view.node);
  run(true);
}

/** Runs one refresh at a time, so that a late answer never replaces a newer one, and drops no wish for another.
 * @type {(view: View) => (atOnce: boolean) => Promise<void>} */
function refresher(view) {
  let isRunning = false;
  let isWanted = false;
  let isUrgent = false;
  let notBefore = 0;
  let timer = 0;
  /** @type {(atOnce: boolean) => Promise<void>} */
  const run = async (atOnce) => {
    isUrgent ||= atOnce;
    isWanted = true;
    if (isRunning || !state || !view.node.isConnected) return;
    clearTimeout(timer);
    if (!isUrgent && performance.now() < notBefore) {
      timer = setTimeout(() => run(false), notBefore - performance.now());
      return;
    }
    isRunning = true;
    isWanted = false;
    isUrgent = false;
    const began = performance.now();
    const problem = await view.refresh(state).then(() => "", describe);
    // A slow machine with a long log spends at most a tenth of its time on an open page.
    notBefore = view.pauseMs ? began + Math.max(view.pauseMs, 10 * (performance.now() - began)) : 0;
    if (view.node.isConnected) report("page", problem);
    isRunning = false;
    if (isWanted) run(false);
  };
  return run;
}

addEventListener("hashchange", () => {
  open();
  if (document.activeElement === document.body) byId("main").focus();
});
document.addEventListener("visibilitychange", () => document.hidden || refresh?.());
