// @ts-check
// What happened while the viewer was away, on one page.

import { get, query } from "./api.js";
import { drawFile } from "./changes.js";
import { drawBars } from "./chart.js";
import { drawConversation } from "./chats.js";
import { element, fill, link, list, page, select } from "./dom.js";
import { DAY_MS, count, dotted, moment, number, time } from "./format.js";
import { icon } from "./icons.js";
import { drawCall, verification } from "./log.js";
import { drawReply } from "./reply.js";
import { drawOutcome } from "./schedules.js";
import { lastVisit } from "./storage.js";

/** @import { Calls, Checkpoint, Conversations, Report, Schedule, State, Tokens, View } from "./types.js" */
/** @typedef {{label: string, value: string, tone: string, address: string}} Figure */
/** @typedef {{node: HTMLElement, body: HTMLElement}} Panel */

const MAX_ROWS = 5;
const MAX_CHECKPOINTS = 100;

/** @type {(fields: URLSearchParams, refreshNow: () => void) => View} */
export function overviewView(_, refreshNow) {
  const period = drawPeriods();
  period.onchange = refreshNow;
  const figures = element("div", "tiles");
  const running = element("ul", "account");
  const checked = element("div", "");
  const panels = {
    reports: panel("Reports", "", ""),
    chats: panel("Conversations", "#chats", "No turn in this time."),
    log: panel("Blocked or failed", "#log", "No call was blocked, and none failed."),
    changes: panel("Files changed", "#changes", "No file was changed."),
    schedules: panel("Schedules", "#schedules", "There are no schedules."),
    tokens: panel("Tokens by day", "", ""),
  };
  const columns = element("div", "panels", ...Object.values(panels).map(({ node }) => node));
  const node = page("While you were away", period, figures, running, columns, checked);

  /** One part that fails does not keep the others from being shown. @type {(state: State) => Promise<void>} */
  async function refresh({ parts, running: calls }) {
    const since = Number(period.value) < 0 ? Date.now() + Number(period.value) : Number(period.value);
    const shows = { reports: showReports, chats: showChats, log: showCalls, changes: showChanges, schedules: showSchedules, tokens: showTokens };
    const names = /** @type {(keyof typeof shows)[]} */ (Object.keys(shows));
    fill(running, calls, (call) => element("li", "busy", icon("running"), dotted(call.title, call.sender)));
    const results = await Promise.allSettled(names.filter((name) => parts.includes(name)).map((name) => shows[name](panels[name].body, since)));
    for (const name of names) panels[name].node.hidden = !parts.includes(name);
    panels.reports.node.hidden ||= !panels.reports.body.firstChild;
    fill(figures, results.flatMap((result) => (result.status === "fulfilled" ? result.value : [])), drawFigure);
    if (parts.includes("log") && !checked.firstChild) checked.append(verification());
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }
  return { node, refresh, pauseMs: 5000 };
}

/** A negative value counts back from now. @returns {HTMLSelectElement} */
function drawPeriods() {
  /** @type {[string, string][]} */
  const periods = [[`${-DAY_MS}`, "Last 24 hours"], [`${-7 * DAY_MS}`, "Last 7 days"]];
  const visit = lastVisit();
  if (visit) periods.unshift([`${visit}`, `Since your last visit, ${moment(visit)}`]);
  return select("Period", periods, periods[0][0]);
}

/** @type {(title: string, address: string, empty: string) => Panel} */
function panel(title, address, empty) {
  const body = list("rows", empty);
  const all = address && Object.assign(link(address, "", "See all"), { ariaLabel: `See all: ${title}` });
  const node = element("section", "card panel", element("header", "", element("h3", "", title), all), body);
  node.hidden = true;
  return { node, body };
}

/** @type {(figure: Figure) => HTMLElement} */
const drawFigure = ({ label, value, tone, address }) =>
  link(address, `card tile ${value === "0" ? "" : tone}`, element("strong", "", value), element("span", "dim", label));

/** Shows the first items, and counts the rest.
 * @type {<T extends object>(body: HTMLElement, items: T[], total: number, draw: (item: T) => HTMLElement) => void} */
function fillFirst(body, items, total, draw) {
  const first = items.slice(0, MAX_ROWS);
  const rest = total > first.length ? [`and ${number(total - first.length)} more`] : [];
  fill(body, [...first, ...rest], (item) => (typeof item === "string" ? element("p", "row dim", item) : draw(item)));
}

/** The newest is unfolded. @type {(body: HTMLElement, since: number) => Promise<Figure[]>} */
async function showReports(body, since) {
  /** @type {{reports: Report[]}} */
  const { reports } = await get("reports");
  const recent = reports.filter((report) => report.time >= since);
  fill(body, recent.slice(0, MAX_ROWS), (report) => {
    const summary = element("summary", "title", report.heading ?? "Report", element("span", "dim", " · ", time(report.time)));
    return Object.assign(element("details", "row report", summary, drawReply(report.reply)), { open: report === recent[0] });
  });
  if (recent.length > MAX_ROWS) body.append(link("#chats", "row dim", "The earlier ones are under Chats"));
  return [];
}

/** Those with a failure or a doubt come first. @type {(body: HTMLElement, since: number) => Promise<Figure[]>} */
async function showChats(body, since) {
  /** @type {Conversations} */
  const { conversations, more } = await get("conversations", { since, limit: 500 });
  const troubled = conversations.filter(({ failed, doubted }) => failed + doubted > 0);
  fillFirst(body, [...new Set([...troubled, ...conversations])], conversations.length, drawConversation);
  const turns = conversations.reduce((sum, { turns }) => sum + (turns ?? 0), 0);
  return [{ label: "Turns", value: `${number(turns)}${more ? "+" : ""}`, tone: "", address: "#chats" }];
}

/** @type {(body: HTMLElement, since: number) => Promise<Figure[]>} */
async function showCalls(body, since) {
  /** @type {Calls} */
  const { calls, counts } = await get("audit", { since, status: "blocked,failed,interrupted" });
  const { ok = 0, blocked = 0, failed = 0, interrupted = 0 } = counts;
  fillFirst(body, calls, blocked + failed + interrupted, drawCall);
  /** @type {(label: string, value: number, tone: string, status: string) => Figure} */
  const figure = (label, value, tone, status) => ({ label, value: number(value), tone, address: `#log${query({ status })}` });
  return [
    figure("Calls ran", ok, "", "ok"),
    figure("Blocked", blocked, "bad", "blocked"),
    figure("Failed", failed, "warn", "failed"),
    ...(interrupted ? [figure("Interrupted", interrupted, "warn", "interrupted")] : []),
  ];
}

/** Each file is listed with its newest change. @type {(body: HTMLElement, since: number) => Promise<Figure[]>} */
async function showChanges(body, since) {
  /** @type {{checkpoints: Checkpoint[]}} */
  const { checkpoints } = await get("changes", { limit: MAX_CHECKPOINTS });
  const recent = checkpoints.filter(({ time }) => time >= since);
  const standing = recent.filter(({ undone, undoes }) => !undone && !undoes);
  const oldestFirst = standing.flatMap(({ files }) => files).reverse();
  const files = [...new Map(oldestFirst.map((file) => [file.path, file])).values()].reverse();
  fillFirst(body, files, files.length, (file) => element("ul", "row files", drawFile(file)));
  const hasMore = recent.length === MAX_CHECKPOINTS || standing.some(({ more_files }) => more_files > 0);
  return [{ label: "Files changed", value: `${number(files.length)}${hasMore ? "+" : ""}`, tone: "", address: "#changes" }];
}

/** @type {(body: HTMLElement) => Promise<Figure[]>} */
async function showSchedules(body) {
  /** @type {{schedules: Schedule[]}} */
  const { schedules } = await get("schedules");
  fillFirst(body, schedules, schedules.length, ({ name, last, next }) =>
    link("#schedules", "row",
      element("span", "title", name),
      element("span", "facts",
        element("span", "", last ? time(last.time) : "Not run yet", next !== null && ` · next ${moment(next)}`),
        last && drawOutcome(last.outcome))));
  return [];
}

/** @type {(body: HTMLElement) => Promise<Figure[]>} */
async function showTokens(body) {
  /** @type {Tokens} */
  const tokens = await get("tokens");
  fill(body, [tokens], ({ days, daily_limit }) => {
    const today = `${count(days[days.length - 1].tokens, "token")} today${daily_limit ? `, of ${number(daily_limit)}` : ""}.`;
    return element("div", "row", drawBars(days), element("p", "dim", `${today} A cached token counts a tenth.`));
  });
  return [];
}
