// @ts-check
// What runs without a question because someone said so, and the way to end that.

import { get, post } from "./api.js";
import { button, element, fill, list, page, settle } from "./dom.js";
import { dotted, moment } from "./format.js";

/** @import { Lease, StandingApproval, View } from "./types.js" */

/** @returns {View} */
export function approvalsView() {
  const standing = list("card rows", "There is no standing approval. A question offers one where it can.");
  const leases = list("card rows", "No conversation holds one.");
  const node = page("Approvals", null,
    element("h3", "", "Standing approvals"),
    element("p", "dim", "Calls that these cover run without a question. A revoked one ends at once, in every process."),
    standing,
    element("h3", "", "Approvals for the session"),
    element("p", "dim", "Ending them ends all of that conversation's, before its next turn."),
    leases);

  /** @returns {Promise<void>} */
  async function refresh() {
    /** @type {{standing: StandingApproval[], leases: Lease[]}} */
    const found = await get("approvals");
    if (fill(standing, found.standing, drawStanding)) settle(standing);
    if (fill(leases, found.leases, drawLease)) settle(leases);
  }
  return { node, refresh };
}

/** @type {(title: string, facts: string, action: HTMLElement) => HTMLElement} */
const drawRow = (title, facts, action) =>
  element("div", "row with-action", element("div", "", element("p", "", title), element("p", "dim", facts)), action);

/** @type {(approval: StandingApproval) => HTMLElement} */
function drawStanding({ id, covers, workspace, sender, channel, by, time, expires }) {
  const term = expires ? `for one session, until ${moment(expires)} at most` : "always";
  const facts = dotted(`For ${sender} on ${channel}`, `in ${workspace}`, `given by ${by}, ${moment(time)}`);
  return drawRow(`Allows ${covers}, ${term}`, facts, button("Revoke", "small danger", () => post("console/revoke", { standing: id })));
}

/** @type {(lease: Lease) => HTMLElement} */
function drawLease({ session, people, began, expires }) {
  const facts = dotted(`Asked for or given by ${people.join(", ")}`, `session ${session.slice(0, 8)}`);
  const end = button("End", "small danger", () => post("console/revoke", { lease: session }));
  return drawRow(`Since ${moment(began)}, until ${moment(expires)} at most`, facts, end);
}
