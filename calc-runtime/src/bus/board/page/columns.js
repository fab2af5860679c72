// The board: a column for each status.

import { h } from "./dom.js";
import { STATUS_NAMES, chip, clip, icon, more, who } from "./parts.js";
import { href, state } from "./state.js";
import { when } from "./time.js";

/** @import { Column, Concern, Message, Overview, Task, TaskStatus } from "./types.js" */

const USUAL_PRIORITY = 2;
const TAGS_SHOWN = 3;

/** @type {Record<TaskStatus, string>} */
const WHEN_EMPTY = {
  needs_human: "Nothing waits for you",
  todo: "The queue is empty",
  doing: "Nobody is on a task",
  review: "Nothing to review",
  blocked: "Nothing is blocked",
  done: "Nothing is done yet",
  dropped: "Nothing was dropped",
};

/** @param {Task} task */
function marks(task) {
  const isWaiting = task.status === "todo" && !task.ready;
  return [
    task.tags.slice(0, TAGS_SHOWN).map((tag) => chip(`#${tag}`)),
    task.tags.length > TAGS_SHOWN && chip(`+${task.tags.length - TAGS_SHOWN}`),
    isWaiting && chip(`after ${clip(task.after.join(", "), 24)}`, "waiting"),
    task.verdict && chip(task.verdict, task.verdict),
    task.status === "done" && !task.verdict && !task.evidence?.verified && chip("unverified", "waiting"),
  ];
}

/** @param {Task} task */
function taskCard(task) {
  const isUrgent = task.priority < USUAL_PRIORITY;
  return h("a.card", { id: `card-${task.id}`, href: href({ task: task.id }) },
    h("span.line", {},
      h("span.id", {}, task.id),
      task.priority !== USUAL_PRIORITY && chip(`P${task.priority}`, isUrgent ? "urgent" : undefined),
      h("span.end.quiet", {}, when("ago", task.updated_at)),
    ),
    h("span.title", { dir: "auto" }, task.title),
    task.reason && h("span.reason", { dir: "auto" }, task.reason),
    h("span.marks", {},
      task.owner ? who(task.owner) : task.assignee && h("span.meant", {}, "for ", who(task.assignee)),
      marks(task),
    ),
  );
}

/** @param {Message} message */
function messageCard(message) {
  return h("a.card", { id: `card-${message.id}`, href: href({ view: "messages", thread: message.id }) },
    h("span.line", {}, icon("message"), h("span.id", {}, message.id), h("span.end.quiet", {}, when("ago", message.at))),
    h("span.reason", { dir: "auto" }, message.text),
    h("span.marks", {}, who(message.from), message.kind === "request" && chip("wants a reply", "waiting")),
  );
}

/** @param {Concern} concern */
function concernCard(concern) {
  return h("div.card", { id: `card-${concern.id}` },
    h("span.line", {}, h("span.id", {}, concern.id), chip("not applied", "waiting")),
    h("p.prose", { dir: "auto" }, concern.text),
    h("p.prose.quiet", { dir: "auto" }, concern.reason),
    h("button.plain", { "data-action": "dismiss", "data-value": concern.id }, `Dismiss ${concern.id}`),
  );
}

/**
 * @param {Column} column
 * @param {Overview} overview
 */
function column({ status, tasks, omitted }, overview) {
  const { agent, tag, dropped } = state.route;
  const cards = tasks.map(taskCard);
  if (status === "needs_human" && !agent && !tag) {
    cards.push(...overview.unread.messages.map(messageCard), ...overview.status.concerns.map(concernCard));
  }
  // Tab goes from column to column, and the arrow keys from card to card.
  cards.forEach((card, place) => card.setAttribute("tabindex", place ? "-1" : "0"));
  const droppedCount = overview.status.counts.dropped;
  return h("section.column", { id: `column-${status}`, "aria-labelledby": `title-${status}`, "data-empty": !cards.length },
    h("h2", { id: `title-${status}` },
      icon(status), STATUS_NAMES[status], " ", h("span.count", {}, (cards.length + omitted).toLocaleString())),
    h("div.cards", {},
      cards.length
        ? h("ul", {}, cards.map((card) => h("li", { "data-key": card.id }, card)))
        : h("p.empty", {}, agent || tag ? "Nothing matches" : WHEN_EMPTY[status]),
      more(status, omitted),
      status === "done" && droppedCount > 0 &&
        h("a.more", { href: href({ dropped: dropped ? undefined : "shown" }) },
          `${dropped ? "Hide" : "Show"} ${droppedCount.toLocaleString()} dropped`),
    ),
  );
}

/** @param {Overview} overview */
export function columns(overview) {
  const { agent, tag } = state.route;
  return [
    (agent || tag) && h("p.filters", {}, "Only the tasks", agent && [" of ", who(agent)], tag && [" tagged ", chip(`#${tag}`)],
      h("a", { href: href({ agent: undefined, tag: undefined }) }, "Show all")),
    h("div.columns", {}, overview.columns.map((each) => column(each, overview))),
  ];
}
