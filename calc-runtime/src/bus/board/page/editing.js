// The dialogs that define a task or end it, and the one that breaks a lock.

import { h } from "./dom.js";
import { PRIORITIES, assigneeChoices, formOf } from "./forms.js";
import { button, counted, who } from "./parts.js";
import { state } from "./state.js";
import { drafts } from "./storage.js";
import { when } from "./time.js";
import { fieldsOf } from "./writes.js";

/** @import { Child, Task } from "./types.js" */

/**
 * @param {ReturnType<typeof formOf>} form
 * @param {Child} [assignee]
 */
function definition(form, assignee) {
  return [
    form.text("input", "title", "Title", { required: true, autofocus: true }),
    form.text("textarea", "body", "Details", { rows: 5, placeholder: "Markdown" }),
    form.text("textarea", "criteria", "Criteria, one to a line", { rows: 2 }),
    h("div.pair", {}, assignee, form.choice("priority", "Priority", PRIORITIES, "2"), form.text("input", "tags", "Tags", { placeholder: "api, review" })),
    h("div.pair", {},
      form.text("input", "after", "Comes after", { placeholder: "Tasks' ids" }),
      form.text("input", "parent", "Part of", { placeholder: "A task's id" }),
    ),
  ];
}

export function addition() {
  const form = formOf("add");
  return form.whole("Add task", definition(form, form.choice("to", "For", assigneeChoices(), "anyone")));
}

/** Fills the form from the task, but for the fields in which an earlier edit was left unsent. @param {Task} task */
export function startEditing(task) {
  const [form, fields] = [`edit-${task.id}`, fieldsOf(task)];
  /** @type {Record<string, string>} */
  const base = JSON.parse(drafts.get(`${form}-base`) || "{}");
  for (const [name, value] of Object.entries(fields)) {
    if (name in base && drafts.get(`${form}-${name}`) !== base[name]) continue;
    drafts.set(`${form}-${name}`, value);
    base[name] = value;
  }
  drafts.set(`${form}-base`, JSON.stringify(base));
}

/** @param {Task} task */
export function edit(task) {
  const form = formOf("edit", task.id);
  return form.whole([button("Discard", "discard", task.id), h("button.primary", {}, "Save")], definition(form));
}

/** @param {Task} task */
export function drop(task) {
  const [form, open] = [formOf("drop", task.id), task.progress?.open ?? 0];
  return form.whole([h("button.danger", {}, "Drop task")],
    h("p", {}, open > 0 && `This also drops its ${counted(open, "open sub-task")}. `, "It can be reopened. Tasks that come after it stop waiting."),
    form.text("textarea", "reason", "Why", { rows: 2, autofocus: true }),
  );
}

/** @param {Task} task */
export function reopen(task) {
  const form = formOf("reopen", task.id);
  return form.whole("Reopen task", form.text("textarea", "reason", "What should change", { rows: 3, autofocus: true }));
}

/** @param {string} path */
export function unlock(path) {
  const lease = state.overview?.status.locks.find((held) => held.path === path);
  if (!lease) return h("p", {}, h("code", {}, path), " is no longer locked.");
  return formOf("unlock", path).whole([h("button.danger", { autofocus: true }, "Break lock")],
    h("p.marks", {}, h("code", {}, path), "is held by", who(lease.holder), h("span.quiet", {}, when("left", lease.expires_at))),
    h("p", {}, `Others can then edit it, and ${lease.holder} is told.`),
  );
}
