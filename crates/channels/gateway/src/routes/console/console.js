// @ts-check
// Text reaches the page only through `element`, as text nodes. The page's policy forbids every way to parse markup.

/** @typedef {{answer: string, footer: string[], failed: boolean, paused?: boolean, diff?: string}} Reply */
/** @typedef {{id: string, text: string, state: string, reply: ?Reply}} Turn */
/** @typedef {{id: string, sender: string, tool: string, preview: string, expires: number,
 *             reasons: {layer: number, reason: string}[], offers: string[]}} Question */
/** @typedef {{time: number, sender: string, title: string, status: string, layer: ?number, error: ?string,
 *             approved_by: ?string, receipt: ?string}} Call */
/** @typedef {{version: string, you: string, signed_in: boolean, approver: boolean, stopped: boolean,
 *             may_diff: boolean, may_undo: boolean, turns: Turn[], approvals: Question[], calls: Call[]}} State */

const LAYERS = ["access", "autonomy", "workspace", "shell policy", "sandbox", "receipts"];
/** A button that has only just appeared, or moved, was not what the finger was aiming at. */
const SETTLE_MS = 600;

/** It goes up when the sign-in form is shown, which ends the run of `follow` that is under way. */
let following = 0;
/** The message being sent keeps its id, so that sending it again after a lost reply is no second task. */
let draft = { id: 0, text: "" };
/** The id of the newest turn on the page. A command names it, so that it acts only on what was seen. */
let newest = "";

/** @type {(id: string) => HTMLInputElement} */
const $ = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
/** @type {(ms: number) => Promise<void>} */
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
/** @type {(ms: number) => string} */
const clock = (ms) => new Date(ms).toLocaleTimeString();

/** @type {(tag: string, classes: string, ...children: (Node | string | null)[]) => HTMLElement} */
function element(tag, classes, ...children) {
  const node = document.createElement(tag);
  node.className = classes;
  node.append(...children.filter((child) => child !== null));
  return node;
}

/** @type {(text: string) => void} */
function complain(text) {
  $("problem").textContent = text;
  $("problem").hidden = !text;
}

/** It changes at each sign-out in this browser. @type {() => string} */
const lastSignOut = () => localStorage.getItem("signed-out") ?? "";

/** It is looked up for each request, since a tab that was asleep or closed hears nothing of a sign-out in another.
 * @returns {string} */
function credential() {
  if ((sessionStorage.getItem("signed-out") ?? "") !== lastSignOut()) sessionStorage.removeItem("credential");
  return sessionStorage.getItem("credential") ?? localStorage.getItem("credential") ?? "";
}

/** @returns {void} */
function forgetCredential() {
  [sessionStorage, localStorage].forEach((storage) => storage.removeItem("credential"));
}

/** @type {(path: string, body?: object) => Promise<Response>} */
function request(path, body) {
  // A header is bytes, so a password goes as UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(credential()));
  const headers = new Headers(bytes ? { authorization: `Bearer ${bytes}` } : {});
  return fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
}

/** @type {(path: string, body?: object) => Promise<boolean>} */
async function post(path, body = {}) {
  try {
    const response = await request(path, body);
    complain(response.ok ? "" : (await response.json()).error.message);
    return response.ok;
  } catch {
    complain("The server did not answer.");
    return false;
  }
}

/** Keeps the nodes of unchanged items, and so a selection in them. Returns whether anything changed.
 * @type {<T>(list: HTMLElement, items: T[], draw: (item: T) => HTMLElement) => boolean} */
function fill(list, items, draw) {
  const before = /** @type {HTMLElement[]} */ ([...list.children]);
  const after = items.map((item) => {
    const key = JSON.stringify(item);
    const node = before.find((old) => old.dataset.key === key) ?? draw(item);
    node.dataset.key = key;
    return node;
  });
  before.filter((node) => !after.includes(node)).forEach((node) => node.remove());
  after.forEach((node, place) => list.children[place] === node || list.insertBefore(node, list.children[place] ?? null));
  return before.length !== after.length || before.some((node, place) => node !== after[place]);
}

/** @type {(turn: Turn) => HTMLElement} */
function drawTurn({ text, state, reply }) {
  const said = element("p", "said", text);
  if (!reply) return element("div", "turn", said, element("p", "dim", state === "queued" ? "Waiting…" : "Working…"));
  const lines = reply.footer.map((line) => element("p", /^(CONTRADICTED|UNVERIFIED|failed|blocked|outcome)/.test(line) ? "bad" : "", line));
  const answer = element("p", reply.paused ? "answer warn" : reply.failed ? "answer bad" : "answer", reply.answer);
  return element("div", "turn", said, answer, reply.diff ? drawDiff(reply.diff) : null, element("div", "footer", ...lines));
}

/** @type {(text: string) => HTMLElement} */
function drawDiff(text) {
  const colours = { "+": "good", "-": "bad", "@": "hunk" };
  return element("pre", "diff", ...text.split(/(?<=\n)/).map((line) => element("span", colours[line[0]] ?? "", line)));
}

/** @type {(label: string, style: string, act: () => unknown) => HTMLElement} */
function button(label, style, act) {
  const node = element("button", style, label);
  node.onclick = act;
  return node;
}

/** @type {(question: Question) => HTMLElement} */
function drawQuestion({ id, sender, tool, preview, reasons, offers, expires }) {
  /** @type {(body: object) => Promise<boolean>} */
  const send = (body) => post(`v1/approvals/${id}`, body);
  const words = /** @type {HTMLInputElement} */ (element("input", ""));
  words.placeholder = words.ariaLabel = "If you deny it: what to do instead";
  const deny = button("Deny", "danger", () => send({ answer: "deny", text: words.value }));
  words.onkeydown = (event) => {
    if (event.key === "Enter" && !event.isComposing && words.value.trim()) deny.click();
  };
  return element("div", "question",
    element("h2", "", `${tool} needs approval`),
    drawDiff(preview),
    ...reasons.map(({ layer, reason }) => element("p", "dim", `Layer ${layer}: ${reason}`)),
    element("p", "dim", `For ${sender}. Denied at ${clock(expires)} unless answered.`),
    element("div", "row",
      button("Allow once", "primary", () => send({ answer: "once" })),
      button("For session", "", () => send({ answer: "session" })),
      deny),
    words,
    ...offers.map((covers, offer) => button(covers, "offer", () => send({ answer: "offer", offer }))));
}

/** @type {(call: Call) => HTMLElement} */
function drawCall({ time, sender, title, status, layer, error, approved_by, receipt }) {
  const gates = LAYERS.map((name, index) => {
    const passed = layer ? index + 1 < layer : status !== "failed";
    const gate = element("span", index + 1 === layer ? "stopped" : passed ? "passed" : "", `${index + 1}`);
    gate.title = name;
    return gate;
  });
  const verdict = layer ? `blocked at layer ${layer}, ${LAYERS[layer - 1]}` : status === "ok" ? "ran" : status;
  const colour = { ok: "good", running: "warn" }[status] ?? "bad";
  return element("div", "call",
    element("code", "", title),
    element("div", "row", element("span", "layers", ...gates), element("span", colour, verdict)),
    error && element("p", "dim", error),
    receipt && element("code", "dim", receipt),
    element("p", "dim", `${clock(time)} · ${sender}${approved_by ? ` · approved by ${approved_by}` : ""}`));
}

/** The timer of each part of the page whose buttons are off for a moment. @type {Map<HTMLElement, number>} */
const settling = new Map();

/** @type {(part: HTMLElement) => void} */
function settle(part) {
  /** @type {(off: boolean) => void} */
  const disable = (off) => part.querySelectorAll("button").forEach((button) => (button.disabled = off));
  disable(true);
  clearTimeout(settling.get(part));
  settling.set(part, setTimeout(() => disable(false), SETTLE_MS));
}

/** @type {(state: State) => void} */
function drawSwitch({ stopped, approver }) {
  $("stop").hidden = false;
  $("stop").disabled = stopped;
  $("resume").hidden = !approver;
  if (stopped && $("stopped").hidden) settle($("stopped"));
  $("stopped").hidden = !stopped;
}

/** @type {(state: State) => void} */
function drawCommands({ turns, stopped, may_diff, may_undo }) {
  const last = turns.at(-1);
  const lastOfModel = turns.findLast(({ reply }) => reply?.footer.length);
  const isOffered = Boolean(last?.reply) && !stopped;
  if (isOffered && ($("commands").disabled || last?.id !== newest)) settle($("commands"));
  newest = last?.id ?? "";
  $("commands").hidden = !last;
  $("commands").disabled = !isOffered;
  $("continue").hidden = !lastOfModel?.reply?.paused;
  $("diff").hidden = !may_diff;
  $("undo").hidden = !may_undo;
}

/** @type {(state: State) => void} */
function draw(state) {
  $("main").hidden = false;
  $("leave").hidden = !state.signed_in;
  $("enter").hidden = state.signed_in;
  drawSwitch(state);
  $("status").textContent = state.stopped ? "Stopped: every call is blocked" : state.you;
  $("status").className = state.stopped ? "bad" : "dim";
  document.title = state.approvals.length ? `(${state.approvals.length}) Tollgate` : "Tollgate";
  const turns = $("turns");
  const atEnd = turns.scrollHeight - turns.scrollTop - turns.clientHeight < 80;
  drawCommands(state);
  fill($("calls"), state.calls, drawCall);
  fill(turns, state.turns, drawTurn);
  if (fill($("approvals"), state.approvals, drawQuestion)) settle($("approvals"));
  if (atEnd) turns.scrollTop = turns.scrollHeight;
}

/** @type {(why: string) => void} */
function askToSignIn(why) {
  following += 1;
  complain(why);
  $("status").textContent = "";
  for (const id of ["main", "stop", "stopped", "leave", "enter"]) $(id).hidden = true;
  $("login").hidden = false;
  $("credential").focus();
}

/** Shows the server's state for as long as the credential holds. @returns {Promise<void>} */
async function follow() {
  const run = following;
  for (let seen = ""; run === following; await sleep(seen ? 150 : 2000)) {
    try {
      const response = await request(`console/state?seen=${seen}`);
      const body = await response.json();
      if (run !== following) return;
      if (response.status === 401) return askToSignIn(credential() && body.error.message);
      if (!response.ok && $("main").hidden) return askToSignIn(body.error.message);
      if (!response.ok) throw new Error(body.error.message);
      // With no auth, the server takes a wrong token for none.
      if (credential() && !body.signed_in) {
        forgetCredential();
        return askToSignIn("the token is wrong");
      }
      draw(body);
      seen = body.version;
    } catch {
      $("status").textContent = "No connection; trying again…";
      $("status").className = "warn";
      seen = "";
    }
  }
}

$("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.removeItem("credential");
  sessionStorage.setItem("signed-out", lastSignOut());
  ($("remember").checked ? localStorage : sessionStorage).setItem("credential", $("credential").value.trim());
  $("credential").value = "";
  $("login").hidden = true;
  complain("");
  follow();
};
$("compose").onsubmit = async (event) => {
  event.preventDefault();
  const text = $("text").value;
  if (!text.trim()) return;
  if (draft.text !== text) draft = { id: Math.floor(Math.random() * Number.MAX_SAFE_INTEGER), text };
  if (!(await post("console/say", draft))) return;
  draft.text = "";
  if ($("text").value === text) $("text").value = "";
  $("turns").scrollTop = $("turns").scrollHeight;
};
$("text").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("send").click();
};
$("leave").onclick = () => {
  forgetCredential();
  localStorage.setItem("signed-out", `${Date.now()}-${Math.random()}`);
  location.reload();
};
// The reload also takes the chat off the screen of every other tab.
addEventListener("storage", (event) => event.key === "signed-out" && location.reload());
$("enter").onclick = () => askToSignIn("");
$("new").onclick = () => post("console/new");
for (const command of ["continue", "diff", "undo", "compact"]) {
  $(command).onclick = () => post("console/command", { command, after: newest });
}
$("stop").onclick = () => post("v1/stop");
$("resume").onclick = () => post("v1/resume");
$("show-chat").onclick = () => ($("main").dataset.tab = "chat");
$("show-calls").onclick = () => ($("main").dataset.tab = "calls");
follow();
