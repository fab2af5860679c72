// The dialogs: a new task, a new message, search, the shortcuts, and the page that asks for the token.

import { failureOf, run } from "./api.js";
import { h } from "./dom.js";
import { agentChoices, assigneeChoices, formOf } from "./forms.js";
import { chip, iconButton, problem } from "./parts.js";
import { href, redraw, state } from "./state.js";
import { settings } from "./storage.js";

/** @import { Child, Prompt, SearchHit } from "./types.js" */

const SEARCH_PAUSE_MS = 200;
const SHORTCUTS = [
  ["n", "New task"],
  ["m", "New message"],
  ["/", "Search, or go to a task by its id"],
  ["1 2 3 4", "Board, timeline, messages, decisions"],
  ["← ↓ ↑ →", "From card to card; so do h, j, k and l"],
  ["Enter", "Open the card"],
  ["Ctrl Enter", "Send the form"],
  ["Esc", "Close; what you typed is kept"],
];

function addition() {
  const form = formOf("add");
  /** @type {[string, string][]} */
  const priorities = [["0", "P0, most urgent"], ["1", "P1"], ["2", "P2, usual"], ["3", "P3"], ["4", "P4, least urgent"]];
  return form.whole("Add task",
    form.text("input", "title", "Title", { required: true, autofocus: true }),
    form.text("textarea", "body", "Details", { rows: 4 }),
    h("div.pair", {}, form.choice("to", "For", assigneeChoices(), "anyone"), form.choice("priority", "Priority", priorities, "2")),
    h("div.pair", {},
      form.text("input", "tags", "Tags", { placeholder: "api, review" }),
      form.text("input", "after", "Comes after", { placeholder: "T-001, T-002" }),
    ),
  );
}

function message() {
  const form = formOf("send");
  return form.whole("Send",
    h("div.pair", {},
      form.choice("to", "To", [...agentChoices(), ["all", "Everyone"]]),
      form.text("input", "task", "About a task", { placeholder: "T-001" }),
    ),
    form.text("textarea", "text", "Message", { required: true, autofocus: true, rows: 5 }),
  );
}

/** @param {SearchHit} hit */
function placeOf({ kind, id }) {
  if (["task", "note", "finding"].includes(kind)) return href({ task: id });
  if (kind === "message") return href({ view: "messages", thread: id, task: undefined });
  if (kind === "decision") return href({ view: "decisions", task: undefined });
  return kind === "log" && href({ view: "timeline", task: undefined });
}

function finder() {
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
    h("div.cards", {}, h("ul", {}, hits)),
  ];
}

let searchTimer = 0;

/** @param {string} text */
async function lookUp(text) {
  const [found, task] = await Promise.all([
    run("search", { text, limit: 20 }),
    /\s/.test(text) ? undefined : run("show_task", { id: text }).catch(() => undefined),
  ]);
  if (task) found.results.unshift({ kind: "task", id: task.id, title: task.title, snippet: "", at: task.created_at });
  return found;
}

/** Searches once the typing has paused. @param {HTMLInputElement} field */
export function search(field) {
  const text = field.value.trim();
  clearTimeout(searchTimer);
  searchTimer = setTimeout(async () => {
    const [outcome] = await Promise.allSettled([text ? lookUp(text) : undefined]);
    if (!field.isConnected || field.value.trim() !== text) return;
    state.found = outcome.status === "fulfilled" ? outcome.value : undefined;
    state.failures.found = outcome.status === "rejected" ? failureOf(outcome.reason) : undefined;
    redraw();
  }, SEARCH_PAUSE_MS);
}

function help() {
  const attributes = { type: "checkbox", "data-action": "shortcuts", checked: !settings.get("no-shortcuts") };
  return [
    h("dl", {}, SHORTCUTS.map(([keys = "", meaning]) => [h("dt", {}, keys.split(" ").map((key) => h("kbd", {}, key))), h("dd", {}, meaning)])),
    h("label.line", {}, h("input", attributes), "Letters and digits are shortcuts"),
  ];
}

/** @type {Record<Prompt, [string, () => Child]>} */
const PROMPTS = {
  add: ["New task", addition],
  send: ["New message", message],
  search: ["Search", finder],
  help: ["Keyboard shortcuts", help],
};

/** @param {Prompt} name */
export function prompt(name) {
  const [title, content] = PROMPTS[name];
  return h("div.sheet", { "data-key": name },
    h("div.line", {}, h("h2.grow", { id: "prompt-title" }, title), iconButton("close", "Close", "close")),
    content(),
  );
}

export function tokenForm() {
  return h("form.gate", { id: "gate" },
    h("h2", {}, "This board needs its token"),
    h("p.quiet", {}, "Open the link that ", h("code", {}, "calc serve"), " printed, or paste it here."),
    settings.get("token") && h("p.problem", { role: "alert" }, "The server did not accept the last token."),
    h("div.field", {}, h("label", { for: "token" }, "Link or token"), h("input", { id: "token", type: "password", required: true })),
    h("button.primary", {}, "Open the board"),
  );
}
