// @ts-check
// The box to write in, and the commands above it.

import { post, query } from "./api.js";
import { button, element, settle } from "./dom.js";
import { draft, keepDraft } from "./storage.js";

/** @import { State, Turn } from "./types.js" */

/** @type {() => number} */
const randomId = () => Math.floor(Math.random() * Number.MAX_SAFE_INTEGER);

/**
 * @param {?string} conversation With none, the first message starts one.
 * @param {() => void} onSent
 * @returns {{node: HTMLElement, update: (state: State, turns: Turn[]) => void, focus: () => void}}
 */
export function composer(conversation, onSent) {
  const name = conversation ?? "new";
  const text = Object.assign(element("textarea", ""), { rows: 1, ariaLabel: "Message", placeholder: "Give the agent a task" });
  text.value = draft(name);
  /** The id of the newest turn on the page. A command names it, so that it acts only on what was seen. */
  let newest = "";

  /** @returns {Promise<void>} */
  async function say() {
    const said = text.value;
    if (!said.trim()) return;
    // The message keeps its id until it is changed, so that sending it again after a lost reply is no second task.
    const id = Number(draft(`${name}:id`)) || randomId();
    keepDraft(`${name}:id`, String(id));
    const sent = await post("console/say", { id, text: said, conversation });
    if (!sent) return;
    if (text.value.startsWith(said)) text.value = text.value.slice(said.length);
    keepDraft(name, "");
    keepDraft(`${name}:id`, "");
    keepDraft(sent.conversation, text.value);
    if (conversation) onSent();
    else if (text.isConnected) location.replace(`#chats${query({ id: sent.conversation })}`);
  }
  const send = button("Send", "primary", say);
  text.oninput = () => {
    keepDraft(name, text.value);
    keepDraft(`${name}:id`, "");
  };
  text.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    send.click();
  };

  /** @type {(label: string, title: string) => HTMLButtonElement} */
  function command(label, title) {
    const body = () => ({ conversation, command: label.toLowerCase(), after: newest });
    return Object.assign(button(label, "small", async () => (await post("console/command", body())) && onSent()), { title });
  }
  const resume = command("Continue", "Go on with the paused turn");
  const diff = command("Diff", "Show what the last turn changed");
  const undo = command("Undo", "Take back the last turn that changed something");
  const commands = element("fieldset", "commands", resume, diff, undo, command("Compact", "Shorten what the model keeps of this chat"));
  resume.classList.add("primary");
  commands.hidden = true;

  /** @type {(state: State, turns: Turn[]) => void} */
  function update({ stopped, may_diff, may_undo }, turns) {
    const last = turns.at(-1);
    const isOffered = Boolean(last?.reply) && !stopped;
    if (isOffered && (commands.disabled || last?.id !== newest)) settle(commands);
    newest = last?.id ?? "";
    commands.hidden = !last;
    commands.disabled = !isOffered;
    resume.hidden = !turns.findLast(({ reply }) => reply?.account.length)?.reply?.paused;
    diff.hidden = !may_diff;
    undo.hidden = !may_undo;
  }

  /** Not if the person has moved on while the chat loaded, nor on a touch screen, whose keyboard would cover the chat.
   * @returns {void} */
  function focus() {
    const isBusy = document.activeElement?.closest("#question, input");
    if (!isBusy && matchMedia("(pointer: fine)").matches) text.focus();
  }
  return { node: element("div", "composer", commands, element("div", "write", text, send)), update, focus };
}
