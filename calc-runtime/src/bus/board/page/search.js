// The search dialog.

import { failureOf, run } from "./api.js";
import { h } from "./dom.js";
import { chip, problem } from "./parts.js";
import { href, redraw, state } from "./state.js";

/** @import { SearchHit } from "./types.js" */

const PAUSE_MS = 200;
const FIRST_ROWS = 20;

let timer = 0;
let latest = 0;
/** The text that the results on screen are for. */
let searched = "";

/** @param {SearchHit} hit */
function placeOf({ kind, id, turn }) {
  if (["task", "note", "finding"].includes(kind)) return href({ task: id });
  if (kind === "message") return href({ view: "messages", thread: id, at: id });
  if (kind === "decision") return href({ view: "decisions", at: id });
  if (kind === "session") return href({ view: "sessions", session: id, turn: turn ? String(turn) : undefined });
  return kind === "log" && href({ view: "timeline", at: id });
}

export function finder() {
  const { found, failures } = state;
  const hits = found?.results.map((hit) =>
    h("li", {}, h(placeOf(hit) ? "a.card" : "div.card", { href: placeOf(hit) },
      h("span.line", {}, h("span.id", {}, hit.id), h("bdi.grow.headline", {}, hit.title), chip(hit.kind)),
      hit.snippet && h("span.quiet", { dir: "auto" }, hit.snippet),
    )));
  return [
    h("input", { id: "query", autofocus: true, autocomplete: "off", "aria-labelledby": "prompt-title", placeholder: "Words, or a task's id" }),
    problem(failures.found),
    h("p.quiet", { role: "status" }, found && `${(found.results.length + found.omitted).toLocaleString()} found`),
    h("div.cards", {}, h("ul", {}, hits),
      found && found.omitted > 0 && h("button.more", { "data-action": "search" }, `Show more (${found.omitted.toLocaleString()} left)`)),
  ];
}

/**
 * @param {string} text
 * @param {number} limit
 */
async function lookUp(text, limit) {
  const [found, task] = await Promise.all([
    run("search", { text, limit }),
    /\s/.test(text) ? undefined : run("show_task", { id: text }).catch(() => undefined),
  ]);
  if (!task) return found;
  const others = found.results.filter(({ kind, id }) => kind !== "task" || id !== task.id);
  return { ...found, results: [{ kind: "task", id: task.id, title: task.title, snippet: "", at: task.created_at }, ...others] };
}

function typed() {
  return /** @type {HTMLInputElement | null} */ (document.getElementById("query"))?.value.trim();
}

/** Shows the results for what is in the field, and returns whether it still holds that. */
async function search(limit = FIRST_ROWS) {
  clearTimeout(timer);
  const [text, number] = [typed(), ++latest];
  const [outcome] = await Promise.allSettled([text ? lookUp(text, limit) : undefined]);
  if (text === undefined || typed() !== text || number !== latest) return false;
  searched = text;
  state.found = outcome.status === "fulfilled" ? outcome.value : undefined;
  state.failures.found = outcome.status === "rejected" ? failureOf(outcome.reason) : undefined;
  redraw();
  return true;
}

export function searchSoon() {
  clearTimeout(timer);
  timer = setTimeout(search, PAUSE_MS);
}

export function searchFurther() {
  return search((state.found?.results.length ?? 0) + 100);
}

/** Calls `act` once the results on screen are those for what was typed. @param {() => void} act */
export async function withResults(act) {
  if ((state.found && searched === typed()) || (await search())) act();
}
