// @ts-check
// The shapes of what the gateway sends. Times are milliseconds since 1970.

/**
 * @typedef {object} State
 * @property {string} version
 * @property {string} you
 * @property {boolean} signed_in
 * @property {boolean} approver
 * @property {boolean} stopped
 * @property {boolean} may_diff
 * @property {boolean} may_undo
 * @property {string[]} parts The parts of the console that this viewer may open.
 * @property {Question[]} approvals
 * @property {{time: number, sender: string, title: string}[]} running
 */

/**
 * @typedef {object} Question
 * @property {string} id
 * @property {string} asker Who the call is for.
 * @property {string} tool
 * @property {string} preview
 * @property {{layer: number, reason: string}[]} reasons
 * @property {string[]} offers
 * @property {string} covers What a yes for the session covers.
 * @property {?string} host Set if a running command waits to reach it.
 * @property {?string} request The start of the message that led to the call.
 * @property {number} expires
 */

/** @typedef {string | MarkupElement} Markup */
/** @typedef {{tag: string, children: Markup[], href?: string, start?: number, align?: string, language?: string}} MarkupElement */
/** @typedef {{kind: string, text: string, detail?: string}} Line */
/** @typedef {{answer: Markup[], account: Line[], failed: boolean, paused: boolean, diff: ?string, tokens: number}} Reply */
/** @typedef {{number: number, id: string, time: ?number, sender: string, text: string, state: string,
 *             progress: Line[], reply: ?Reply}} Turn */
/** @typedef {{turns: Turn[], earlier: boolean, channel: string, writable: boolean}} Turns */
/** @typedef {{id: string, channel: string, sender: string, title: string, time: ?number, turns: ?number,
 *             unfinished: number, failed: number, doubted: number, contradicted: number}} Conversation */
/** @typedef {{conversations: Conversation[], more: boolean, kept_days: number}} Conversations */

/** @typedef {{line: number, time: number, sender: string, channel: string, session: string, tool: string, target: string,
 *             args: string, status: string, layer: ?number, approved_by: ?string, error: ?string, receipt: ?string,
 *             sandbox: ?string}} Call */
/** @typedef {{calls: Call[], more: boolean, counts: Record<string, number>, senders: string[], tools: string[]}} Calls */
/** @typedef {{records: number, head: ?string, fault: ?string}} Verification */

/** @typedef {{path: string, change: string, added?: number, removed?: number}} FileChange */
/** @typedef {{id: string, time: number, title: string, undoes: ?string, undone: boolean, files: FileChange[],
 *             more_files: number}} Checkpoint */
/** @typedef {{name: string, when: string, reports_to: ?string, next: ?number, conversation: string,
 *             last: ?{time: number, outcome: string, reply: Reply}, runs: {time: number, outcome: string}[]}} Schedule */
/** @typedef {{time: number, heading: ?string, reply: Reply}} Report */
/** @typedef {{name: string, family: string, summary: string, simulated: boolean, state: string, value?: string,
 *             left: string, last_cut?: string, error?: string}} Device */
/** @typedef {{time: number, low: number, mean: number, high: number}} Point */
/** @typedef {{sensor: string, quantity: string, unit: string, last: [number, number], points: Point[]}} Series */
/** @typedef {{id: number, covers: string, workspace: string, sender: string, channel: string, by: string, time: number,
 *             expires: ?number}} StandingApproval */
/** @typedef {{session: string, people: string[], began: number, expires: number}} Lease */
/** @typedef {{days: {day: string, tokens: number}[], daily_limit: ?number}} Tokens */

/**
 * One page of the console.
 * @typedef {object} View
 * @property {HTMLElement} node
 * @property {(state: State) => Promise<void>} refresh Called when it opens, and when anything has changed.
 * @property {number} [pauseMs] The least time between two refreshes, if they are costly.
 */

export {};
