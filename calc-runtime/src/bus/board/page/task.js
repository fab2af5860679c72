// One task in full, with what a person can do about it.

import { h } from "./dom.js";
import { assigneeChoices, formOf } from "./forms.js";
import { landing } from "./landing.js";
import { markdown } from "./markdown.js";
import {
  STATUS_NAMES, button, chip, criteria, diffHref, facts, finding, icon, iconButton, isClosed, observed, problem, progressOf,
  prose, section, statusIcon, taskLink, taskRow, who,
} from "./parts.js";
import { runRow } from "./runs.js";
import { href, state } from "./state.js";
import { when } from "./time.js";

/** @import { Detail, Evidence, LogEntry, Note, Task } from "./types.js" */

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

/** A note or a log entry, with what CALC saw at that moment. @param {Note | LogEntry} entry */
export function remark(entry) {
  const isLogged = "summary" in entry;
  const what = isLogged && entry.kind === "handover" ? `handover to ${entry.to ?? "anyone"}` : entry.kind;
  return h("li.note", { "data-kind": entry.kind },
    h("div.line", {}, who(entry.by), h("span.quiet", {}, what), h("span.end.quiet", {}, when("ago", entry.at))),
    isLogged ? markdown(entry, "summary") : markdown(entry, "text"),
    observed(entry.observed),
  );
}

/** @param {Task} task */
function history({ notes, log }) {
  return [...notes, ...log].toSorted((one, other) => Date.parse(one.at) - Date.parse(other.at)).map(remark);
}

/** @param {Task} task */
function answer(task) {
  const form = formOf("answer", task.id);
  const isAsking = task.status === "needs_human" || task.status === "blocked";
  // If somebody else answers first, half an answer is still there to copy.
  if (!isAsking && !form.draft("text")) return markdown(task, "reason");
  const need = state.overview?.status.needs.find(({ kind, id }) => kind === "escalation" && id === task.id);
  return h("div.asking", {},
    need?.who && h("div.line.quiet", {}, who(need.who), "asks", h("span.end", {}, when("ago", need.since))),
    isAsking ? markdown(task, "reason") : h("p", {}, "It no longer waits for an answer. Your text is kept below."),
    form.whole("Send answer", form.text("textarea", "text", "Your answer", { required: true, rows: 3 })),
  );
}

/** @param {Task} task */
function reassignment(task) {
  if (!["todo", "doing", "blocked", "needs_human"].includes(task.status)) return null;
  const form = formOf("reassign", task.id);
  return form.whole([h("button.plain", {}, "Reassign")], form.choice("to", "Give it to", [["", "Choose…"], ...assigneeChoices()]));
}

/** @param {Task} task */
function controls(task) {
  const hasWork = task.commit ?? task.evidence?.commit ?? task.work_branch ?? (task.owner && task.base && !isClosed(task));
  const wantsVerdict = task.review_of ? !isClosed(task) : task.status === "review";
  return h("div.controls", {},
    hasWork && h(wantsVerdict ? "a.button.primary" : "a.button.plain", { href: diffHref(task.id) },
      icon("diff"), wantsVerdict ? "Review the changes" : "Show the changes"),
    button("Edit", "edit"),
    !task.review_of && !isClosed(task) && task.status !== "review" && button("Add a sub-task", "subtask", task.id),
    isClosed(task) ? !task.review_of && button("Reopen", "prompt", "reopen") : button("Drop", "prompt", "drop"),
  );
}

/** @param {Task} task */
function summary(task, subjectTitle = "") {
  return facts([
    ["Owner", task.owner && who(task.owner)],
    ["Meant for", task.assignee && who(task.assignee)],
    ["Priority", `P${task.priority}`],
    ["Tags", task.tags.map((tag) => h("a.chip", { href: href({ view: "board", tag }) }, `#${tag}`))],
    ["Files", task.files.map((path) => h("code", {}, path))],
    ["Worktree", task.worktree && h("code", {}, task.worktree)],
    ["Part of", task.parent && [taskLink(task.parent), h("bdi", {}, task.related.find(({ id }) => id === task.parent)?.title)]],
    ["Progress", task.progress && progressOf(task.progress)],
    ["Review of", task.review_of && [taskLink(task.review_of), h("bdi", {}, subjectTitle)]],
    ["Commit", task.commit && h("code", {}, task.commit.slice(0, 10))],
    ["Evidence", task.evidence && backing(task.evidence)],
    ["Added", [who(task.created_by), when("ago", task.created_at)]],
  ]);
}

/** @param {Detail} detail */
function body(detail) {
  const { task, subject, after, reviews, children, dependents, runs } = detail;
  const comment = formOf("comment", task.id);
  return h("div.detail", { "data-key": task.id },
    answer(task),
    controls(task),
    !subject && landing(detail),
    summary(task, subject?.title),
    reassignment(task),
    comment.whole([h("button.plain", {}, "Comment")], comment.text("textarea", "text", "Add a comment", { required: true, rows: 1 })),
    criteria(task),
    section("Sub-tasks", children.tasks.map(taskRow), children.omitted),
    task.body && h("section.listed.details", {}, h("h3", {}, "Details"), markdown(task, "body")),
    section("Comes after", after.map(taskRow)),
    section("Comes before", dependents.tasks.map(taskRow), dependents.omitted),
    section("Reviews", reviews.map(taskRow)),
    section("Findings", task.findings.map(finding)),
    section("Runs", runs.runs.map(runRow), runs.omitted),
    section("History", history(task)),
  );
}

export function drawer() {
  const { detail, route, failures, overview, connection } = state;
  const card = overview?.columns.flatMap(({ tasks }) => tasks).find(({ id }) => id === route.task);
  const task = detail?.task ?? card;
  const rest = detail ? "This is the task as it last was." : `The ${card ? "rest of the " : ""}task will load once \`calc serve\` is back.`;
  return h("div.sheet", {},
    h("div.heading", {},
      h("div.line", {},
        h("span.id", {}, task?.id ?? route.task),
        task && h("span.status", {}, statusIcon(task), task.verdict?.replace(/^./, (first) => first.toUpperCase()) ?? STATUS_NAMES[task.status]),
        h("span.end", {}, iconButton("close", "Close", "close")),
      ),
      h("h2", { id: "drawer-title", dir: "auto" }, task?.title ?? route.task),
    ),
    problem(connection === "lost" ? { code: "", message: "The connection is lost", hint: rest } : failures.detail),
    detail ? body(detail) : connection === "lost" && card && [prose(card.reason), summary(card)],
  );
}
