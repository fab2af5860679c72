// The board: a column for each status.

import { h } from "./dom.js";
import { needCard } from "./needs.js";
import { STATUS_NAMES, chip, clip, icon, more, progressOf, who } from "./parts.js";
import { href, state } from "./state.js";
import { when } from "./time.js";

/** @import { Card, Column, Need, Overview, TaskStatus } from "./types.js" */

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

/** @param {Card} task */
function marks(task) {
  const isWaiting = task.status === "todo" && task.waits_for.length > 0;
  return [
    task.tags.slice(0, TAGS_SHOWN).map((tag) => h("a.chip", { href: href({ tag }), tabindex: -1 }, `#${tag}`)),
    task.tags.length > TAGS_SHOWN && chip(`+${task.tags.length - TAGS_SHOWN}`),
    isWaiting && chip(`after ${clip(task.waits_for.join(", "), 24)}`, "waiting"),
    task.verdict && chip(task.verdict, task.verdict),
    task.rejected_in && chip(`rejected in ${task.rejected_in}`, "rejected"),
    task.conflict && chip("did not land", "rejected"),
    task.landed && chip("landed", "approved"),
    task.status === "done" && !task.verdict && !task.evidence?.verified && chip("unverified", "waiting"),
  ];
}

/** @param {Card} task */
function taskCard(task) {
  const isUrgent = task.priority < USUAL_PRIORITY;
  return h("div.card.task", {},
    h("span.line", {},
      h("span.id", {}, task.id),
      task.priority !== USUAL_PRIORITY && chip(`P${task.priority}`, isUrgent ? "urgent" : undefined),
      h("span.end.quiet", {}, when("ago", task.updated_at)),
    ),
    // Its link covers the card, under those of the tags.
    h("a.title.cover", { id: `card-${task.id}`, href: href({ task: task.id }), dir: "auto" }, task.subject_title ?? task.title),
    task.review_of && h("span.quiet", {}, `${task.title.replace(/ (@ \w+|of \S+)$/, "")} of ${task.review_of}`),
    task.parent && h("span.quiet", {}, `Part of ${task.parent}`),
    task.progress && progressOf(task.progress),
    task.reason && h("span.reason", { dir: "auto" }, task.reason),
    h("span.marks", {},
      task.owner ? who(task.owner) : task.assignee && h("span.meant", {}, "for ", who(task.assignee)),
      marks(task),
    ),
  );
}

/**
 * The list of what needs the person, with its own card for each task that is in Needs Human.
 * @param {Card[]} tasks
 * @param {Need[]} needs
 */
function needCards(tasks, needs) {
  const taskOf = (/** @type {Need} */ need) => tasks.find(({ id }) => id === need.id);
  const listed = needs.map((need) => {
    const task = taskOf(need);
    return task ? taskCard(task) : needCard(need);
  });
  return [...listed, ...tasks.filter((task) => !needs.some(({ id }) => id === task.id)).map(taskCard)];
}

/**
 * @param {Column} column
 * @param {Overview} overview
 */
function column({ status, tasks, omitted }, overview) {
  const { agent, tag, dropped } = state.route;
  const { needs, needs_omitted } = overview.status;
  const hasNeeds = status === "needs_human" && !agent && !tag;
  const cards = hasNeeds ? needCards(tasks, needs) : tasks.map(taskCard);
  const count = hasNeeds ? needs.length + needs_omitted : cards.length + omitted;
  const unlisted = count - cards.length - omitted;
  const rows = cards.map((card, place) => {
    const link = card.querySelector(".cover") ?? card;
    // Tab goes from column to column, and the arrow keys from card to card.
    if (link.matches("a")) link.setAttribute("tabindex", place ? "-1" : "0");
    return h("li", { "data-key": link.id }, card);
  });
  const droppedCount = overview.status.work.dropped;
  return h("section.column", { id: `column-${status}`, "aria-labelledby": `title-${status}`, "data-empty": !cards.length },
    h("h2", { id: `title-${status}` },
      icon(status), STATUS_NAMES[status], " ", h("span.count", {}, count.toLocaleString())),
    h("div.cards", {},
      cards.length
        ? h("ul", {}, rows)
        : h("p.empty", {}, agent || tag ? "Nothing matches" : WHEN_EMPTY[status]),
      more(status, omitted),
      unlisted > 0 && h("p.empty", {}, `${unlisted.toLocaleString()} more appear as you deal with these`),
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
