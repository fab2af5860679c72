// One task in full, with what a person can do about it.

import { h } from "./dom.js";
import { assigneeChoices, formOf } from "./forms.js";
import { STATUS_NAMES, chip, icon, iconButton, problem, prose, taskLink, taskRow, who } from "./parts.js";
import { href, state } from "./state.js";
import { when } from "./time.js";

/** @import { Child, Detail, Evidence, Finding, Task } from "./types.js" */

/**
 * @param {string} title
 * @param {Element[]} rows
 * @param {number} [omitted]
 */
function section(title, rows, omitted = 0) {
  return rows.length > 0 && h("section", { "data-key": title },
    h("h3", {}, title, " ", h("span.count", {}, rows.length + omitted)),
    h("ul", {}, rows),
    omitted > 0 && h("p.quiet", {}, `${omitted.toLocaleString()} more are not shown.`),
  );
}

/** @param {[string, Child][]} pairs Those with nothing to say are left out. */
function facts(pairs) {
  const known = pairs.filter(([, value]) => (Array.isArray(value) ? value.length : value));
  return h("dl", {}, known.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

/** @param {Finding} found */
export function finding(found) {
  return h("li.finding", {},
    h("div.line", {}, chip(found.severity, found.severity), h("code.grow", { title: found.location }, found.location),
      who(found.by), taskLink(found.review)),
    facts([["Evidence", prose(found.evidence)], ["Fix", prose(found.fix)]]),
    found.unverified && chip(`unverified: ${found.unverified}`, "waiting"),
  );
}

/** @param {Evidence} evidence */
function backing({ verified, commit, files, approved_by, reason, problems }) {
  return [
    chip(verified ? "verified" : "unverified", verified ? "approved" : "waiting"),
    commit && h("code", {}, commit.slice(0, 10)),
    files.map(({ path }) => h("code", {}, path)),
    approved_by.length > 0 && h("span", {}, `approved by ${approved_by.join(", ")}`),
    [reason, ...problems].map(prose),
  ];
}

/** @param {Task} task */
function history({ notes, log }) {
  const rows = [
    ...notes.map(({ at, by, kind, text, observed }) => ({ at, by, kind, text, observed })),
    ...log.map(({ at, by, kind, summary, observed }) => ({ at, by, kind, text: summary, observed })),
  ];
  return rows.toSorted((one, other) => Date.parse(one.at) - Date.parse(other.at)).map(({ at, by, kind, text, observed }) =>
    h("li.note", {}, h("div.line", {}, who(by), h("span.quiet", {}, kind), h("span.end.quiet", {}, when("ago", at))), prose(text),
      observed && prose(`CALC saw: ${observed.text}`)));
}

/** @param {Task} task */
function answer(task) {
  const form = formOf("answer", task.id);
  const isAsking = task.status === "needs_human" || task.status === "blocked";
  // If somebody else answers first, half an answer is still there to copy.
  if (!isAsking && !form.draft("text")) return prose(task.reason);
  return h("div.asking", {},
    isAsking ? prose(task.reason) : h("p", {}, "It no longer waits for an answer. Your text is kept below."),
    form.whole("Send answer", form.text("textarea", "text", "Your answer", { required: true, rows: 3 })),
  );
}

/** @param {Task} task */
function reassignment(task) {
  if (!["todo", "doing", "blocked", "needs_human"].includes(task.status)) return null;
  const form = formOf("reassign", task.id);
  return form.whole("Reassign", form.choice("to", "Give it to", assigneeChoices(), task.owner ?? task.assignee ?? "anyone"));
}

/** @param {Detail} detail */
function body({ task, related, dependents }) {
  /** @type {(ids: string[]) => Element[]} */
  const rows = (ids) => related.filter(({ id }) => ids.includes(id)).map(taskRow);
  const comment = formOf("comment", task.id);
  return h("div.detail", { "data-key": task.id },
    answer(task),
    prose(task.body),
    facts([
      ["Owner", task.owner && who(task.owner)],
      ["Meant for", task.assignee && who(task.assignee)],
      ["Priority", `P${task.priority}`],
      ["Tags", task.tags.map((tag) => h("a.chip", { href: href({ view: "board", tag, task: undefined }) }, `#${tag}`))],
      ["Files", task.files.map((path) => h("code", {}, path))],
      ["Worktree", task.worktree && h("code", {}, task.worktree)],
      ["Part of", task.parent && taskLink(task.parent)],
      ["Review of", task.review_of && taskLink(task.review_of)],
      ["Commit", task.commit && h("code", {}, task.commit.slice(0, 10))],
      ["Evidence", task.evidence && backing(task.evidence)],
      ["Added", [who(task.created_by), when("ago", task.created_at)]],
    ]),
    reassignment(task),
    section("Comes after", rows(task.after)),
    section("Comes before", dependents.tasks.map(taskRow), dependents.omitted),
    section("Reviews", rows(task.stages)),
    section("Findings", task.findings.map(finding)),
    section("History", history(task)),
    comment.whole("Comment", comment.text("textarea", "text", "Add a comment", { required: true, rows: 2 })),
  );
}

export function drawer() {
  const { detail, route, failures } = state;
  const task = detail?.task;
  return h("div.sheet", {},
    h("div.heading", {},
      h("div.line", {},
        h("span.id", {}, task?.id ?? route.task),
        task && h("span.status", {}, icon(task.status), STATUS_NAMES[task.status]),
        task?.verdict && chip(task.verdict, task.verdict),
        h("span.end", {}, iconButton("close", "Close", "close")),
      ),
      h("h2", { id: "drawer-title", dir: "auto" }, task?.title ?? route.task),
    ),
    problem(failures.detail),
    detail && body(detail),
  );
}
