// Draws the page from the state, and turns what a person does into changes of it.

import { failureOf, post, run } from "./api.js";
import { columns } from "./columns.js";
import { decisions } from "./decisions.js";
import { showMoreLines } from "./diff.js";
import { announce, byId, h, morph } from "./dom.js";
import { startEditing } from "./editing.js";
import { keepDraft, submit } from "./forms.js";
import { onKey } from "./keys.js";
import { land } from "./landing.js";
import { follow, refresh } from "./live.js";
import { threads } from "./messages.js";
import { problem } from "./parts.js";
import { prompt, tokenForm } from "./prompts.js";
import { review, startFinding } from "./review.js";
import { runs } from "./runs.js";
import { searchFurther, searchSoon } from "./search.js";
import { sessions } from "./sessions.js";
import { header, notices, team } from "./shell.js";
import { href, lengthen, readAddress, redraw, state } from "./state.js";
import { drafts, settings } from "./storage.js";
import { drawer } from "./task.js";
import { tick } from "./time.js";
import { timeline } from "./timeline.js";
import { usage } from "./usage.js";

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
    case "sessions": return [problem(failures.sessions), state.sessions && sessions(state.sessions)];
    case "runs": return [problem(failures.runs), state.runs && runs(state.runs)];
    case "usage": return [problem(failures.usage), state.usage && usage(state.usage)];
    case "review": return review();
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
  const waiting = overview.status.needs.length + overview.status.needs_omitted;
  return `${connection === "lost" ? "Offline · " : ""}${waiting ? `(${waiting}) ` : ""}${overview.project} · CALC`;
}

/** The task whose card gets the focus back when the drawer closes. */
let lastOpened = "";

/** The address whose target has been brought into view. */
let pointedAt = "";

/** Live output stays at its end, unless the person has scrolled up. @param {() => void} change */
function keepingEnds(change) {
  const following = () => [...document.querySelectorAll("[data-follow]")];
  const scrolledUp = following().filter((pane) => pane.scrollHeight - pane.scrollTop - pane.clientHeight > 30);
  change();
  for (const pane of following()) if (!scrolledUp.includes(pane)) pane.scrollTop = pane.scrollHeight;
}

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
    overview && state.route.view !== "review" && team(overview),
    h("main", { id: `view-${state.route.view}`, tabindex: 0 }, isLocked ? tokenForm() : overview && view(overview)),
  ]);
  show(drawerDialog, overview && state.route.task && drawer());
  show(promptDialog, overview && state.prompt && prompt(state.prompt));
  const target = pointedAt !== location.hash && document.querySelector("[data-target]");
  if (target) {
    target.scrollIntoView({ block: "center" });
    pointedAt = location.hash;
  }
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
  search: searchFurther,
  line: (index) => startFinding(Number(index)),
  unfind: () => (state.findingAt = undefined),
  lines: showMoreLines,
  land,
  stop: (id) => perform(post("stop-landing", { id })),
  reread() {
    state.diff = undefined;
    return refresh();
  },
  edit() {
    if (state.detail) startEditing(state.detail.task);
    state.prompt = "edit";
  },
  discard(id) {
    drafts.set(`edit-${id}-base`, "");
    state.prompt = state.failures[`edit-${id}`] = undefined;
  },
  subtask(parent) {
    drafts.set("add--parent", parent);
    state.prompt = "add";
  },
  unlock: (path) => Object.assign(state, { prompt: "unlock", subject: path }),
  reply(id, source) {
    const form = source.closest(".conversation")?.querySelector("form");
    drafts.set(`${form?.id}-to`, `reply ${id}`);
    form?.querySelector("textarea")?.focus();
  },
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
  if (target instanceof HTMLSelectElement) redraw();
  if (target instanceof HTMLInputElement && target.id === "query") searchSoon();
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.dataset.kind) return void submit(form, event.submitter?.getAttribute("value") ?? "");
  const pasted = /** @type {HTMLInputElement} */ (byId("token")).value.trim();
  settings.set("token", new URLSearchParams(/#(token=.*)/.exec(pasted)?.[1]).get("token") ?? pasted);
  void refresh();
});

for (const dialog of [drawerDialog, promptDialog]) {
  dialog.addEventListener("cancel", (event) => {
    event.preventDefault();
    close(dialog);
  });
  // A press on the backdrop and one on the scrollbar both have the dialog as their target.
  dialog.addEventListener("pointerdown", ({ target, clientX: x, clientY: y }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    if (target === dialog && (x < left || x > right || y < top || y > bottom)) close(dialog);
  });
}

function followAddress() {
  if (location.hash === addressRead) return;
  readAddress();
  addressRead = location.hash;
  pointedAt = "";
  redraw();
  void refresh();
}

document.addEventListener("keydown", (event) => {
  // A key can come before the `hashchange` of the one before it.
  followAddress();
  onKey(event);
});
addEventListener("redraw", () => keepingEnds(draw));
addEventListener("hashchange", followAddress);
setInterval(tick, 1000);
readAddress();
let addressRead = location.hash;
draw();
void follow();
