// What a person can write. Whatever is typed is kept as a draft until the store has accepted it.

import { failureOf, run } from "./api.js";
import { announce, h } from "./dom.js";
import { refresh } from "./live.js";
import { handles, problem } from "./parts.js";
import { redraw, state } from "./state.js";
import { drafts } from "./storage.js";

/** @import { Child } from "./types.js" */
/** @typedef {(name: string) => string} Typed */
/** @typedef {(typed: Typed, subject: string, key: string) => Promise<string>} Write */

/** @param {string} text */
const items = (text) => text.split(/[\s,]+/).filter(Boolean);

/** Each kind of form: what it runs, and what is then said. @satisfies {Record<string, Write>} */
const WRITES = {
  async add(typed, _, key) {
    const [title, body, to] = [typed("title"), typed("body"), typed("to")];
    const lists = { tags: items(typed("tags")), after: items(typed("after")) };
    const task = await run("add_task", { title, body, to, priority: Number(typed("priority")), ...lists }, key);
    return `Added ${task.id}.`;
  },
  async answer(typed, id, key) {
    const task = await run("answer_task", { id, text: typed("text") }, key);
    return `Answered ${task.id}. It is back ${task.owner ? `with ${task.owner}` : "in the queue"}.`;
  },
  async comment(typed, id, key) {
    return `Commented on ${(await run("comment_on_task", { id, text: typed("text") }, key)).id}.`;
  },
  async reassign(typed, id, key) {
    const task = await run("edit_task", { id, to: typed("to") }, key);
    return `${task.id} is now for ${task.assignee ?? "anyone"}.`;
  },
  async send(typed, _, key) {
    const task = typed("task").trim() || undefined;
    const message = await run("send", { to: typed("to"), text: typed("text"), task }, key);
    return `${message.id} is queued for ${message.to}.`;
  },
  async follow(typed, thread, key) {
    // The choice is a message to reply to, or an agent to write to within the thread.
    const [, kind, target] = /^(\w+) (.*)$/.exec(typed("to")) ?? [];
    const message = await (kind === "reply"
      ? run("reply", { id: target, text: typed("text") }, key)
      : run("send", { to: target, text: typed("text"), in_reply_to: thread }, key));
    return `${message.id} is queued for ${message.to}.`;
  },
};

/**
 * @param {keyof typeof WRITES} kind
 * @param {string} subject The id of what it is about.
 */
export function formOf(kind, subject = "") {
  const id = `${kind}-${subject}`;
  /** @type {(name: string) => string} */
  const draft = (name) => drafts.get(`${id}-${name}`);
  /** @type {(label: string, control: Element) => Element} */
  const labelled = (label, control) => h("div.field", { "data-key": control.id }, h("label", { for: control.id }, label), control);
  return {
    draft,
    /**
     * @param {"input" | "textarea"} tag
     * @param {string} name
     * @param {string} label
     * @param {Record<string, string | number | boolean>} [attributes]
     */
    text(tag, name, label, attributes) {
      const control = h(tag, { id: `${id}-${name}`, name, dir: "auto", autocomplete: "off", ...attributes });
      return labelled(label, Object.assign(control, { value: draft(name) }));
    },
    /**
     * @param {string} name
     * @param {string} label
     * @param {[string, string][]} choices Each value with its wording.
     * @param {string} [usual]
     */
    choice(name, label, choices, usual) {
      const chosen = draft(name) || usual;
      // A choice that was made stays on offer, or the text could go to somebody else unnoticed.
      const all = chosen && !choices.some(([value]) => value === chosen) ? [...choices, [chosen, chosen]] : choices;
      const options = all.map(([value, words]) => h("option", { value, "data-key": value, selected: value === chosen }, words));
      return labelled(label, h("select", { id: `${id}-${name}`, name }, options));
    },
    /**
     * @param {string} verb
     * @param {Child[]} fields
     */
    whole(verb, ...fields) {
      const button = h("button.primary", { "aria-disabled": state.sending.has(id) && "true" }, verb);
      return h(`form.${kind}`, { id, "data-kind": kind, "data-subject": subject }, fields, problem(state.failures[id]), button);
    },
  };
}

/** @returns {[string, string][]} */
export function agentChoices() {
  return handles().map((handle) => [handle, handle]);
}

/** @returns {[string, string][]} */
export function assigneeChoices() {
  return [["anyone", "Anyone"], ["auto", "Let routing choose"], ...agentChoices()];
}

/** @param {HTMLFormElement} form */
function controlsOf(form) {
  return /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("[name]")]);
}

/** @param {HTMLFormElement} form */
export function keepDraft(form) {
  for (const control of controlsOf(form)) drafts.set(control.id, control.value);
  drafts.set(`${form.id}.key`, "");
}

/**
 * The same text gets the same key, so sending it again after a lost answer adds nothing twice.
 * @param {HTMLFormElement} form
 */
function idempotencyKey(form) {
  const key = drafts.get(`${form.id}.key`) || `board-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
  drafts.set(`${form.id}.key`, key);
  return key;
}

/** @param {HTMLFormElement} form */
export async function submit(form) {
  const { id, dataset } = form;
  if (state.sending.has(id)) return;
  const write = WRITES[/** @type {keyof typeof WRITES} */ (dataset.kind)];
  const sent = new Map(controlsOf(form).map((control) => [control.name, control.value]));
  state.sending.add(id);
  state.failures[id] = undefined;
  redraw();
  let outcome = "";
  try {
    outcome = await write((name) => sent.get(name) ?? "", dataset.subject ?? "", idempotencyKey(form));
    drafts.set(`${id}.key`, "");
    // What was typed while the request was under way has not been sent.
    const shown = /** @type {HTMLFormElement} */ (document.getElementById(id) ?? form);
    if (controlsOf(shown).every((control) => control.value === sent.get(control.name))) {
      for (const control of controlsOf(shown)) drafts.set(control.id, "");
      shown.reset();
      if (state.prompt === dataset.kind) state.prompt = undefined;
    }
  } catch (error) {
    state.failures[id] = failureOf(error);
  }
  state.sending.delete(id);
  redraw();
  await refresh();
  if (outcome) announce(outcome);
}
