// The dialogs, and the page that asks for the token.

import { h } from "./dom.js";
import { addition, drop, edit, reopen, unlock } from "./editing.js";
import { agentChoices, formOf } from "./forms.js";
import { iconButton } from "./parts.js";
import { finder } from "./search.js";
import { state } from "./state.js";
import { settings } from "./storage.js";

/** @import { Child, Prompt, Task } from "./types.js" */

const SHORTCUTS = [
  ["n", "New task"],
  ["m", "New message"],
  ["/", "Search, or go to a task by its id"],
  ["1 … 7", "The views, in the order of their tabs"],
  ["[ ]", "In a diff, the file before and the next"],
  ["← ↓ ↑ →", "From card to card; so do h, j, k and l"],
  ["Enter", "Open the card"],
  ["Ctrl Enter", "Send the form"],
  ["Esc", "Close; what you typed is kept"],
];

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

function help() {
  const attributes = { type: "checkbox", "data-action": "shortcuts", checked: !settings.get("no-shortcuts") };
  return [
    h("dl", {}, SHORTCUTS.map(([keys = "", meaning]) => [h("dt", {}, keys.split(" ").map((key) => h("kbd", {}, key))), h("dd", {}, meaning)])),
    h("label.line", {}, h("input", attributes), "Letters and digits are shortcuts"),
  ];
}

/** @param {(task: Task) => Child} content */
const onTask = (content) => () => {
  const task = state.route.task ? state.detail?.task : (state.work?.subject ?? state.work?.task);
  return task && [h("p.line.quiet", {}, h("span.id", {}, task.id), h("bdi.grow", {}, task.title)), content(task)];
};

/** @type {Record<Prompt, [string, () => Child]>} */
const PROMPTS = {
  add: ["New task", addition],
  send: ["New message", message],
  edit: ["Edit task", onTask(edit)],
  drop: ["Drop task", onTask(drop)],
  reopen: ["Reopen task", onTask(reopen)],
  unlock: ["Break a lock", () => unlock(state.subject ?? "")],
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
