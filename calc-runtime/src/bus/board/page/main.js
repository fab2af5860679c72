// Draws the page from the state, and turns what a person does into changes of it.

import { failureOf, run } from "./api.js";
import { columns } from "./columns.js";
import { decisions } from "./decisions.js";
import { announce, byId, h, morph } from "./dom.js";
import { keepDraft, submit } from "./forms.js";
import { onKey } from "./keys.js";
import { follow, refresh } from "./live.js";
import { threads } from "./messages.js";
import { problem } from "./parts.js";
import { prompt, search, tokenForm } from "./prompts.js";
import { header, notices, team } from "./shell.js";
import { href, lengthen, readAddress, redraw, state } from "./state.js";
import { settings } from "./storage.js";
import { drawer } from "./task.js";
import { tick } from "./time.js";
import { timeline } from "./timeline.js";

/** @import { Child, Overview, Prompt } from "./types.js" */

const THEMES = ["", "light", "dark"];
const drawerDialog = /** @type {HTMLDialogElement} */ (byId("drawer"));
const promptDialog = /** @type {HTMLDialogElement} */ (byId("prompt"));
const toast = byId("toast");

/** @param {Overview} overview */
function view(overview) {
  const { failures, log, messages } = state;
  switch (state.route.view) {
    case "board": return columns(overview);
    case "timeline": return [problem(failures.log), log && timeline(log)];
    case "messages": return [problem(failures.messages), messages && threads(messages)];
    case "decisions": return [problem(failures.decisions), state.decisions && decisions(state.decisions)];
  }
}

/**
 * @param {HTMLDialogElement} dialog
 * @param {Child} content Nothing, to close it.
 */
function show(dialog, content) {
  if (!content && dialog.open) {
    dialog.close();
    document.body.append(toast);
  }
  morph(dialog, [content, dialog.contains(toast) && toast]);
  if (content && !dialog.open) dialog.showModal();
}

function title() {
  const { overview, connection } = state;
  if (!overview) return "CALC";
  const waiting = overview.status.counts.needs_human + overview.status.concerns.length + overview.unread.messages.length;
  return `${connection === "lost" ? "Offline · " : ""}${waiting ? `(${waiting}) ` : ""}${overview.project} · CALC`;
}

/** The task whose card gets the focus back when the drawer closes. */
let lastOpened = "";

function draw() {
  const isLocked = state.connection === "locked";
  const overview = isLocked ? undefined : state.overview;
  const focused = document.activeElement?.id;
  const wasOpen = drawerDialog.open;
  document.title = title();
  document.documentElement.dataset.theme = settings.get("theme");
  morph(byId("app"), [
    header(),
    notices(),
    overview && team(overview),
    h("main", { id: `view-${state.route.view}`, tabindex: 0 }, isLocked ? tokenForm() : overview && view(overview)),
  ]);
  show(drawerDialog, overview && state.route.task && drawer());
  show(promptDialog, overview && state.prompt && prompt(state.prompt));
  lastOpened = state.route.task ?? lastOpened;
  // A card that moves to another column is a new element, and the focus follows it.
  const refocused = wasOpen && !drawerDialog.open ? `card-${lastOpened}` : focused;
  if (refocused && document.activeElement === document.body) document.getElementById(refocused)?.focus();
  if (drawerDialog.open && document.activeElement === document.body) drawerDialog.querySelector("button")?.focus();
}

/** @param {Promise<unknown>} write */
async function perform(write) {
  await write.catch((error) => announce(`That failed: ${failureOf(error).message}.`));
  await refresh();
}

/** @param {Element | null} dialog */
function close(dialog) {
  if (dialog === drawerDialog) location.hash = href({ task: undefined });
  else state.prompt = state.found = state.failures.found = undefined;
  redraw();
}

/** What each `data-action` does. @type {Record<string, (value: string, source: Element) => unknown>} */
const ACTIONS = {
  prompt: (name) => (state.prompt = /** @type {Prompt} */ (name)),
  close: (_, button) => close(button.closest("dialog")),
  clear: () => (state.warnings = []),
  skip: () => document.querySelector("main")?.focus(),
  theme: () => settings.set("theme", THEMES[THEMES.indexOf(settings.get("theme")) + 1] ?? ""),
  shortcuts: () => settings.set("no-shortcuts", settings.get("no-shortcuts") ? "" : "yes"),
  dismiss: (id) => perform(run("dismiss_concern", { id })),
  read: (id) => perform(run("mark_delivered", { ids: [id] })),
  more(list) {
    lengthen(list);
    return refresh();
  },
};

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  if (target.closest("#prompt a")) close(promptDialog);
  const source = target.closest("[data-action]");
  if (!source) return;
  ACTIONS[source.getAttribute("data-action") ?? ""]?.(source.getAttribute("data-value") ?? "", source);
  redraw();
});

document.addEventListener("input", ({ target }) => {
  const form = target instanceof Element && target.closest("form");
  if (form && form.dataset.kind) keepDraft(form);
  if (target instanceof HTMLInputElement && target.id === "query") search(target);
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.dataset.kind) return void submit(form);
  const pasted = /** @type {HTMLInputElement} */ (byId("token")).value.trim();
  settings.set("token", new URLSearchParams(/#(token=.*)/.exec(pasted)?.[1]).get("token") ?? pasted);
  void refresh();
});

for (const dialog of [drawerDialog, promptDialog]) {
  dialog.addEventListener("cancel", (event) => {
    event.preventDefault();
    close(dialog);
  });
  // The sheet fills the dialog, so a press on the dialog itself is one on its backdrop.
  dialog.addEventListener("pointerdown", ({ target }) => target === dialog && close(dialog));
}

document.addEventListener("keydown", onKey);
addEventListener("redraw", draw);
addEventListener("hashchange", () => {
  readAddress();
  redraw();
  void refresh();
});
setInterval(tick, 1000);
readAddress();
draw();
void follow();
