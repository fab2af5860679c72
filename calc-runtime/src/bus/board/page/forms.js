// What a person can write. Whatever is typed is kept as a draft until the store has accepted it.

import { failureOf, post } from "./api.js";
import { announce, h } from "./dom.js";
import { refresh } from "./live.js";
import { handles, problem } from "./parts.js";
import { redraw, state } from "./state.js";
import { drafts } from "./storage.js";
import { WRITES } from "./writes.js";

/** @import { Child } from "./types.js" */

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
    choice(name, label, choices, usual = choices[0]?.[0]) {
      const chosen = draft(name) || usual;
      // A choice that was made stays on offer, or the text could go to somebody else unnoticed.
      const all = chosen && !choices.some(([value]) => value === chosen) ? [...choices, [chosen, chosen]] : choices;
      const options = all.map(([value, words]) => h("option", { value, "data-key": value, selected: value === chosen }, words));
      return labelled(label, h("select", { id: `${id}-${name}`, name, required: true }, options));
    },
    /**
     * Boxes to tick. What is typed for them is the ticked values, one to a line.
     * @param {string} name
     * @param {string} legend
     * @param {string[]} values
     */
    ticks(name, legend, values) {
      const ticked = draft(name).split("\n");
      return values.length > 0 && h("fieldset", {}, h("legend", {}, legend), values.map((value) =>
        h("label.criterion", { "data-key": value }, h("input", { type: "checkbox", name, value, checked: ticked.includes(value) }), value)));
    },
    /**
     * @param {string | Child[]} buttons The verb of its one button, or all of them.
     * @param {Child[]} fields
     */
    whole(buttons, ...fields) {
      const attributes = { id, "data-kind": kind, "data-subject": subject, "aria-busy": state.sending.has(id) && "true" };
      return h(`form.${kind}-form`, attributes, fields, problem(state.failures[id]),
        h("div.buttons", {}, typeof buttons === "string" ? h("button.primary", {}, buttons) : buttons));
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

/** @type {[string, string][]} */
export const PRIORITIES = [["0", "P0, most urgent"], ["1", "P1"], ["2", "P2, usual"], ["3", "P3"], ["4", "P4, least urgent"]];

/** What each field holds, by its name. @param {HTMLFormElement} form */
function valuesOf(form) {
  const data = new FormData(form);
  const names = [...form.querySelectorAll("[name]")].map((control) => control.getAttribute("name") ?? "");
  return Object.fromEntries(names.map((name) => [name, data.getAll(name).join("\n").replaceAll("\r\n", "\n")]));
}

/** @param {HTMLFormElement} form */
export function keepDraft(form) {
  for (const [name, value] of Object.entries(valuesOf(form))) drafts.set(`${form.id}-${name}`, value);
}

/**
 * A form that was sent, and whose answer has not come.
 * @typedef {{ key: string, kind: string, values: Record<string, string> }} Unanswered
 */

/** By the form's id. It outlasts a reload, as the drafts do. @type {Record<string, Unanswered>} */
const unanswered = JSON.parse(drafts.get("unanswered") || "{}");

/**
 * @param {string} id
 * @param {Unanswered} [request]
 */
function setUnanswered(id, request) {
  if (request) unanswered[id] = request;
  else delete unanswered[id];
  drafts.set("unanswered", JSON.stringify(unanswered));
}

/**
 * Empties and closes a form whose request was stored, unless it has been given other words since.
 * @param {string} id
 * @param {Unanswered} request
 * @returns {boolean} Whether it did.
 */
function finish(id, { kind, values }) {
  setUnanswered(id);
  const shown = /** @type {HTMLFormElement | null} */ (document.getElementById(id));
  if (Object.entries(values).some(([name, value]) => drafts.get(`${id}-${name}`).trim() !== value.trim())) return false;
  for (const name of [...Object.keys(values), "base"]) drafts.set(`${id}-${name}`, "");
  shown?.reset();
  if (shown && state.prompt === kind) state.prompt = undefined;
  if (shown && kind === "finding") state.findingAt = undefined;
  return true;
}

/**
 * Asks whether a form's unanswered request was stored, and says so if it was. Sending it again
 * would get the old result, which may no longer be true.
 * @param {string} id
 * @returns {Promise<boolean>} Whether it was.
 */
async function settle(id) {
  const request = unanswered[id];
  const { result } = request ? await post("receipt", { key: request.key }) : {};
  if (!request || !result) return false;
  if (unanswered[id] !== request) return true;
  const arrived = `What you sent before did arrive${result.id ? ` (${result.id})` : ""}`;
  const isEmptied = finish(id, request);
  state.failures[id] = isEmptied ? undefined : { code: "", message: arrived, hint: "What is here now has not been sent." };
  redraw();
  if (isEmptied) announce(`${arrived}, and was not sent twice.`);
  return true;
}

/** Finds out what became of every request whose answer was lost. */
export function settleAll() {
  return Promise.allSettled(Object.keys(unanswered).filter((id) => !state.sending.has(id)).map(settle));
}

/**
 * @param {HTMLFormElement} form
 * @param {string} button The value of the button that was pressed.
 */
export async function submit(form, button) {
  const { id, dataset: { kind = "", subject = "" } } = form;
  if (state.sending.has(id)) return;
  keepDraft(form);
  const values = valuesOf(form);
  state.sending.add(id);
  state.failures[id] = undefined;
  redraw();
  let outcome = "";
  try {
    if (!(await settle(id))) {
      // The key stays the same until an answer comes, since the first request may still be on its way.
      const key = unanswered[id]?.key ?? `board-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
      const request = { key, kind, values };
      setUnanswered(id, request);
      const write = WRITES[/** @type {keyof typeof WRITES} */ (kind)];
      outcome = await write((name) => (name === "button" ? button : (values[name] ?? "")), subject, key);
      finish(id, request);
    }
  } catch (error) {
    state.failures[id] = failureOf(error);
    if (state.failures[id].code !== "unreachable") setUnanswered(id);
  }
  state.sending.delete(id);
  redraw();
  await refresh();
  if (outcome) announce(outcome);
}
