// @ts-check
// All that the browser keeps: the credential, unsent text, and the time of the last visit.

const SIGNED_OUT = "signed-out";

/** It changes at each sign-out in this browser. @type {() => string} */
const lastSignOut = () => localStorage.getItem(SIGNED_OUT) ?? "";

/** This tab's storage. A tab that was asleep or closed hears nothing of a sign-out in another, so each use looks.
 * @returns {Storage} */
function tab() {
  if ((sessionStorage.getItem(SIGNED_OUT) ?? "") !== lastSignOut()) {
    sessionStorage.clear();
    sessionStorage.setItem(SIGNED_OUT, lastSignOut());
  }
  return sessionStorage;
}

/** @type {() => string} */
export const credential = () => tab().getItem("credential") ?? localStorage.getItem("credential") ?? "";

/** Only for one that the gateway has accepted. @type {(accepted: string, remember: boolean) => void} */
export function keepCredential(accepted, remember) {
  tab().removeItem("credential");
  (remember ? localStorage : tab()).setItem("credential", accepted);
}

/** @returns {void} */
export function forgetCredential() {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem("credential");
}

/** Forgets everything, in every tab. @returns {void} */
export function signOut() {
  forgetCredential();
  localStorage.removeItem("visit");
  localStorage.setItem(SIGNED_OUT, `${Date.now()}-${Math.random()}`);
  tab();
}

/** @type {(act: () => void) => void} */
export const onSignOutElsewhere = (act) => addEventListener("storage", (event) => event.key === SIGNED_OUT && act());

/** @type {(name: string) => string} */
export const draft = (name) => tab().getItem(`draft:${name}`) ?? "";

/** @type {(name: string, text: string) => void} */
export function keepDraft(name, text) {
  tab().removeItem(`draft:${name}`);
  try {
    if (text) tab().setItem(`draft:${name}`, text);
  } catch {
    // It is over the browser's quota, and so far more than a message may hold.
  }
}

/** When the console was last in view before this tab was opened, or 0. @returns {number} */
export function lastVisit() {
  if (tab().getItem("visit") === null) tab().setItem("visit", localStorage.getItem("visit") ?? "0");
  return Number(tab().getItem("visit"));
}

/** A tab that comes back into view after half an hour begins a new visit. @returns {void} */
export function noteVisit() {
  if (document.hidden) return;
  const before = Number(localStorage.getItem("visit"));
  if (Date.now() - before > 1_800_000) tab().removeItem("visit");
  lastVisit();
  localStorage.setItem("visit", String(Date.now()));
}
