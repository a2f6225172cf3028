// @ts-check
// Signs in, follows the gateway's state, and draws the frame around the pages.

import { Refusal, get, post } from "./api.js";
import { byId, settle } from "./dom.js";
import { count, dotted } from "./format.js";
import { clear, describe, report } from "./problems.js";
import { showQuestions } from "./question.js";
import { closePage, showPage } from "./router.js";
import { credential, forgetCredential, keepCredential, noteVisit, onSignOutElsewhere, signOut } from "./storage.js";

/** @import { State } from "./types.js" */

const PAUSE_MS = 150;
const RETRY_MS = 2000;

/** It goes up when the sign-in form is shown, which ends the run of `follow` that is under way. */
let following = 0;

/** The state, once it may differ from the version `seen`. @type {(seen: string, secret: string) => Promise<State>} */
async function fetchState(seen, secret) {
  /** @type {State} */
  const state = await get("state", { seen }, secret);
  // With no auth, the gateway takes a wrong token for none.
  if (secret && !state.signed_in) throw new Refusal(401, "the token is wrong");
  return state;
}

/** Shows the gateway's state for as long as the credential holds. @returns {Promise<void>} */
async function follow() {
  const run = following;
  let seen = "";
  while (run === following) {
    const secret = credential();
    const result = await fetchState(seen, secret).catch((/** @type {Refusal} */ refusal) => refusal);
    if (run !== following) return;
    if (!(result instanceof Error)) {
      draw(result);
      seen = result.version;
    } else if (result.status === 401 || result.status === 403) {
      forgetCredential();
      return askToSignIn(secret || result.status === 403 ? describe(result) : "");
    } else {
      report("connection", `${describe(result)} Trying again; what is shown may be out of date.`);
      seen = "";
    }
    await new Promise((wake) => setTimeout(wake, seen ? PAUSE_MS : RETRY_MS));
  }
}

/** @type {(state: State) => void} */
function draw(state) {
  const { you, signed_in, stopped, approvals, running } = state;
  clear("connection");
  noteVisit();
  for (const id of ["app", "skip", "stop"]) byId(id).hidden = false;
  byId("leave").hidden = !signed_in;
  byId("enter").hidden = signed_in;
  const status = byId("status");
  const words = stopped ? "Stopped: every call is blocked" : dotted(you, running.length && `${count(running.length, "call")} running`);
  if (status.textContent !== words) status.textContent = words;
  status.className = stopped ? "bad" : "good";
  document.title = approvals.length ? `(${approvals.length}) Tollgate` : "Tollgate";
  drawSwitch(state);
  showQuestions(approvals);
  showPage(state);
}

/** @type {(state: State) => void} */
function drawSwitch({ stopped, approver }) {
  const banner = byId("stopped");
  if (banner.hidden === stopped) {
    // What was refused because of the stop would not be now.
    clear("action");
    settle(banner);
  }
  banner.hidden = !stopped;
  byId("stop").disabled = stopped;
  byId("resume").hidden = !approver;
}

/** @type {(why: string) => void} */
function askToSignIn(why) {
  following += 1;
  closePage();
  showQuestions([]);
  clear("connection", "page");
  report("action", why);
  byId("status").textContent = "";
  for (const id of ["app", "skip", "stop", "stopped", "leave", "enter"]) byId(id).hidden = true;
  byId("login").hidden = false;
  byId("credential").focus();
}

/** The credential is tried once, and kept only if the gateway accepts it. @returns {Promise<void>} */
async function signIn() {
  const field = byId("credential");
  const typed = field.value.trim();
  try {
    await fetchState("", typed);
  } catch (error) {
    report("action", describe(error));
    return field.select();
  }
  keepCredential(typed, byId("remember").checked);
  field.value = "";
  byId("login").hidden = true;
  clear("action");
  following += 1;
  follow();
}

byId("login").onsubmit = (event) => {
  event.preventDefault();
  signIn();
};
byId("credential").oninput = () => clear("action");
byId("enter").onclick = () => askToSignIn("");
byId("leave").onclick = () => {
  signOut();
  location.reload();
};
// The reload also takes the conversations off the screen of every other tab.
onSignOutElsewhere(() => location.reload());
byId("skip").onclick = () => byId("main").focus();
byId("stop").onclick = () => post("v1/stop");
byId("resume").onclick = () => post("v1/resume");
follow();
