// The small pieces that every view is made of.

import { h } from "./dom.js";
import { markdown } from "./markdown.js";
import { href, state } from "./state.js";

/** @import { Child, Failure, Finding, Observation, Task, TaskProgress, TaskStatus } from "./types.js" */

export const HUMAN = "human";

/** @type {Record<TaskStatus, string>} */
export const STATUS_NAMES = {
  needs_human: "Needs Human",
  todo: "Queue",
  doing: "Doing",
  review: "In Review",
  blocked: "Blocked",
  done: "Done",
  dropped: "Dropped",
};

const RING = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2z";
const ICONS = {
  needs_human: `${RING}M8 5v3.5M8 11v.01`,
  todo: RING,
  doing: `${RING}M8 5v6a3 3 0 0 0 0-6zM9.3 6v4`,
  review: "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8zM8 6.3a1.7 1.7 0 1 0 0 3.4 1.7 1.7 0 0 0 0-3.4z",
  blocked: `${RING}M3.8 12.2l8.4-8.4`,
  done: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  dropped: `${RING}M6 6l4 4M10 6l-4 4`,
  rejected: `${RING}M6 6l4 4M10 6l-4 4`,
  diff: "M8 2.5v7M4.5 6h7M4.5 13h7",
  lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  plus: "M8 3v10M3 8h10",
  close: "M4 4l8 8M12 4l-8 8",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5l3 3",
  message: "M2.5 3h11v8h-6l-3 2.5V11h-2z",
  theme: `${RING}M8 2v12M8 4.5h4.5M8 8h6M8 11.5h4.5`,
  help: `${RING}M6.3 6.4a1.7 1.7 0 1 1 2.5 1.5c-.5.3-.8.6-.8 1.1M8 11.2v.01`,
  arrow: "M3 8h10M9.5 4.5 13 8l-3.5 3.5",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true", "data-icon": name }, h("path", { d: ICONS[name] }));
}

const KNOWN_HUES = ["claude", "codex", "gemini", HUMAN];
const OTHER_HUES = 4;

/** An agent has one colour everywhere, which its sessions share. @param {string} handle */
export function hueOf(handle) {
  const agent = handle.replace(/-\d+$/, "");
  if (KNOWN_HUES.includes(agent)) return agent;
  return String([...agent].reduce((sum, letter) => sum + (letter.codePointAt(0) ?? 0), 0) % OTHER_HUES);
}

/** @param {string} handle */
export function avatar(handle) {
  const letters = Array.from(handle).slice(0, 2).join("");
  return h("span.avatar", { "data-hue": hueOf(handle), "data-letters": letters, "aria-hidden": "true" });
}

/** @param {string} handle */
export function who(handle) {
  return h("span.who", { "data-hue": hueOf(handle), title: handle }, h("bdi", {}, handle));
}

/**
 * @param {Child} text
 * @param {string} [tone]
 */
export function chip(text, tone) {
  return h("span.chip", { "data-tone": tone }, text);
}

/** Stored text, with its line breaks. @param {string | null} text */
export function prose(text) {
  return text && h("p.prose", { dir: "auto" }, text);
}

/**
 * @param {string} text
 * @param {number} length
 */
export function clip(text, length) {
  return text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;
}

/** @param {string} id */
export function taskLink(id) {
  return h("a.id", { href: href({ task: id }) }, id);
}

/** A review that rejected the work is done, but is no success. @param {Task} task */
export function statusIcon(task) {
  return icon(task.verdict === "rejected" ? "rejected" : task.status);
}

/** @param {Task} task */
export function isClosed({ status }) {
  return status === "done" || status === "dropped";
}

/** The address of a task's diff, or of the one that a review pinned. @param {string} id */
export function diffHref(id) {
  return href({ view: "review", review: id });
}

/** What CALC saw, to go with an agent's summary. @param {Observation | null} seen */
export function observed(seen) {
  const isDoubtful = seen && (seen.missing.length > 0 || seen.check_passed === false || seen.changed_after_check);
  return seen && h("p.observed", { "data-doubtful": isDoubtful }, h("strong", {}, "CALC saw: "), seen.text);
}

/** What a program printed, without its terminal's colours. @param {string} text */
export function plain(text) {
  // oxlint-disable-next-line no-control-regex
  return text.replace(/\x1b\[[0-9;?]*[a-zA-Z]/g, "");
}

/** @param {TaskProgress} progress */
export function progressOf({ done, total }) {
  return h("span.line.quiet.share", {}, h("progress", { value: done, max: total || 1, "aria-label": "Sub-tasks done" }), `${done} of ${total}`);
}

/**
 * @param {number} count
 * @param {string} thing
 */
export function counted(count, thing) {
  return `${count.toLocaleString()} ${thing}${count === 1 ? "" : "s"}`;
}

/**
 * @param {string} title
 * @param {Element[]} rows
 * @param {number} [omitted]
 */
export function section(title, rows, omitted = 0) {
  return rows.length > 0 && h("section.listed", { "data-key": title },
    h("h3", {}, title, " ", h("span.count", {}, rows.length + omitted)),
    h("ul", {}, rows),
    omitted > 0 && h("p.quiet", {}, `${omitted.toLocaleString()} more are not shown.`),
  );
}

/** @param {[string, Child][]} pairs Those with nothing to say are left out. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => (Array.isArray(value) ? value.length : value));
  return h("dl", {}, known.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

/** @param {Finding} found */
export function finding(found) {
  const place = href({ view: "review", review: found.review, at: found.location });
  return h("li.finding", {},
    h("div.line", {}, chip(found.severity, found.severity),
      h("a.id.grow", { href: place, title: found.location }, found.location), who(found.by), taskLink(found.review)),
    facts([["Evidence", markdown(found, "evidence")], ["Fix", markdown(found, "fix")]]),
    found.unverified && chip(`unverified: ${found.unverified}`, "waiting"),
  );
}

/** A task's criteria. @param {Task} task */
export function criteria(task) {
  return section("Criteria", task.criteria.map((text, place) =>
    h("li.criterion", {}, h("span.id", {}, place + 1), prose(text), task.unmet.includes(text) && chip("not met", "rejected"))));
}

/**
 * @param {string} label
 * @param {string} action
 * @param {string} [value]
 * @param {string} [look]
 */
export function button(label, action, value, look = "plain") {
  return h(`button.${look}`, { type: "button", "data-action": action, "data-value": value }, label);
}

/** A task as one line of a list. @param {Task} task */
export function taskRow(task) {
  return h("li", { "data-key": task.id },
    h("a.row", { href: href({ task: task.id }) },
      statusIcon(task),
      h("span.id", {}, task.id),
      h("bdi.grow", {}, task.title),
      h("span.quiet", {}, task.verdict ?? STATUS_NAMES[task.status]),
    ),
  );
}

/**
 * @param {string} list
 * @param {number} omitted
 */
export function more(list, omitted) {
  const attributes = { id: `more-${list}`, "data-action": "more", "data-value": list };
  return omitted > 0 && h("button.more", attributes, `Show more (${omitted.toLocaleString()} left)`);
}

/**
 * @param {string} title
 * @param {string} command One that would put something here.
 */
export function nothing(title, command) {
  return h("div.nothing", {}, h("p", {}, title), h("code", {}, command));
}

/** @param {Failure | undefined} failure */
export function problem(failure) {
  if (!failure) return null;
  return h("p.problem", { role: "alert" }, h("strong", {}, `${failure.message}. `), hint(failure.hint));
}

/** A hint has its commands in backticks. @param {string} text */
export function hint(text) {
  return text.split("`").map((part, place) => (place % 2 ? h("code", {}, part) : part));
}

/**
 * @param {"close" | "theme" | "help"} name
 * @param {string} label
 * @param {string} action
 * @param {string} [value]
 */
export function iconButton(name, label, action, value) {
  const attributes = { type: "button", "aria-label": label, title: label, "data-action": action, "data-value": value };
  return h("button.bare", attributes, icon(name));
}

/** The handles that a task or a message can go to. */
export function handles() {
  return (state.overview?.status.agents ?? []).map(({ handle }) => handle).filter((handle) => handle !== HUMAN);
}
