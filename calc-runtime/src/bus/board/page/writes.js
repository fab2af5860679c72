// What each kind of form runs, and what is then said.

import { ApiError, run } from "./api.js";
import { state } from "./state.js";
import { drafts } from "./storage.js";

/** @import { Task } from "./types.js" */
/** @typedef {(name: string) => string} Typed */
/** @typedef {(typed: Typed, subject: string, key: string) => Promise<string>} Write */

/** @param {string} text */
const items = (text) => text.split(/[\s,]+/).filter(Boolean);

/** @param {string} text */
const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

/**
 * @param {string} message
 * @param {string} hint
 */
const refusal = (message, hint) => new ApiError({ code: "refused", message, hint });

/** A task as its form for editing has it. @param {Task} task */
export function fieldsOf({ title, body, priority, tags, after, parent, criteria }) {
  return {
    title: title.replace(/[\r\n]+/g, " "),
    body: body.replace(/\r\n?/g, "\n"),
    priority: String(priority),
    tags: tags.join(", "),
    after: after.join(", "),
    parent: parent ?? "",
    criteria: criteria.join("\n"),
  };
}

/** @typedef {ReturnType<typeof fieldsOf>} Fields */

/**
 * Only what the person changed is sent, so that an agent's change to another field stays.
 * @param {Typed} typed
 * @param {string} id
 */
async function changesTo(typed, id) {
  /** @type {Fields} */
  const base = JSON.parse(drafts.get(`edit-${id}-base`));
  const now = fieldsOf(await run("show_task", { id }));
  const changed = /** @type {(keyof Fields)[]} */ (Object.keys(base)).filter((name) => typed(name) !== base[name]);
  const contested = changed.filter((name) => ![base[name], typed(name)].includes(now[name]));
  if (contested.length) {
    drafts.set(`edit-${id}-base`, JSON.stringify({ ...base, ...Object.fromEntries(contested.map((name) => [name, now[name]])) }));
    const theirs = contested.map((name) => (name === "body" ? "details" : name)).join(" and ");
    throw refusal(`somebody changed the ${theirs} while you were editing`, "Close this to read it; your text is kept. Saving again replaces theirs.");
  }
  /** @type {(name: keyof Fields) => string | undefined} */
  const text = (name) => (changed.includes(name) ? typed(name) : undefined);
  /** @type {(name: keyof Fields, split: (text: string) => string[]) => object} */
  const list = (name, split) => {
    const [before, after] = [split(base[name]), split(typed(name))];
    const isSameUpTo = (/** @type {number} */ last) => before.slice(0, last + 1).every((item, place) => item === after[place]);
    // A criterion that was reworded keeps its place only if those after it are added again.
    const kept = before.filter((item, place) => (name === "criteria" ? isSameUpTo(place) : after.includes(item)));
    return { [`add_${name}`]: after.filter((item) => !kept.includes(item)), [`remove_${name}`]: before.filter((item) => !kept.includes(item)) };
  };
  return changed.length > 0 && {
    title: text("title"),
    body: text("body"),
    parent: text("parent") === "" ? "none" : text("parent"),
    priority: text("priority") && Number(text("priority")),
    ...list("tags", items),
    ...list("after", items),
    ...list("criteria", lines),
  };
}

/** @satisfies {Record<string, Write>} */
export const WRITES = {
  async add(typed, _, key) {
    const [title, body, to, parent] = ["title", "body", "to", "parent"].map(typed);
    const lists = { tags: items(typed("tags")), after: items(typed("after")), criteria: lines(typed("criteria")) };
    const task = await run("add_task", { title, body, to, parent, priority: Number(typed("priority")), ...lists }, key);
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
    if (task.owner) return `${task.id} stays with ${task.owner}.`;
    return `${task.id} is now for ${task.assignee ?? "anyone"}.${task.reason ? " It still waits for an answer." : ""}`;
  },
  async edit(typed, id, key) {
    const changes = await changesTo(typed, id);
    return changes ? `Saved ${(await run("edit_task", { id, ...changes }, key)).id}.` : "Nothing was changed.";
  },
  async drop(typed, id, key) {
    return `Dropped ${(await run("drop_task", { id, reason: typed("reason") }, key)).id}.`;
  },
  async reopen(typed, id, key) {
    return `Reopened ${(await run("reopen_task", { id, reason: typed("reason") }, key)).id}.`;
  },
  async unlock(_, path, key) {
    const { locks } = await run("unlock", { paths: [`${state.overview?.root}/${path}`], force: true }, key);
    return locks.length ? `Broke ${locks.map((lease) => `${lease.holder}'s lock on ${lease.path}`).join(", ")}.` : "It was no longer locked.";
  },
  async finding(typed, id, key) {
    const [severity, location, evidence, fix] = ["severity", "location", "evidence", "fix"].map(typed);
    return `Added a finding at ${(await run("add_finding", { id, severity, location, evidence, fix }, key)).location}.`;
  },
  async verdict(typed, id, key) {
    const [summary, unmet] = [typed("summary"), lines(typed("unmet"))];
    if (typed("button") === "reject") {
      const hasFinding = (state.work?.subject ?? state.work?.task)?.findings.some(({ review }) => review === id);
      if (!summary.trim() && !unmet.length && !hasFinding) throw refusal("the author would not know what to change", "Say so here, or add a finding.");
      return `Sent ${(await run("reject_review", { id, summary, unmet }, key)).review_of} back to its author.`;
    }
    if (typed("button") !== "approve") throw refusal("no verdict was chosen", "Press Approve or Request changes.");
    if (unmet.length) throw refusal("a criterion is marked as not met", "Untick it, or request changes.");
    return `Approved ${(await run("approve_review", { id, summary }, key)).review_of}.`;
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
