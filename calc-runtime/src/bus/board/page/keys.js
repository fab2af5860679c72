// The keyboard.

import { withResults } from "./search.js";
import { VIEWS, href, redraw, state } from "./state.js";
import { settings } from "./storage.js";

/** @import { Prompt } from "./types.js" */

/** @type {Record<string, Prompt>} */
const PROMPT_KEYS = { n: "add", m: "send", "/": "search", "?": "help" };

/** Columns across and cards down. @type {Record<string, [number, number]>} */
const STEPS = {
  ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1],
  h: [-1, 0], l: [1, 0], k: [0, -1], j: [0, 1],
};

/**
 * @param {Element} scope
 * @param {[number, number]} step
 * @returns {boolean} Whether there was a card to go to.
 */
function move(scope, [across, down]) {
  const lists = [...scope.querySelectorAll(".cards")]
    .map((list) => /** @type {HTMLElement[]} */ ([...list.querySelectorAll("a.card, a.cover, .card button, .more")]))
    .filter((cards) => cards.length);
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const column = lists.findIndex((cards) => cards.includes(focused));
  const row = lists[column]?.indexOf(focused) ?? 0;
  const cards = column < 0 ? lists[0] : lists[column + across];
  const target = cards?.[column < 0 ? 0 : Math.min(row + down, cards.length - 1)];
  (target ?? /** @type {HTMLElement | null} */ (scope.querySelector("#query")))?.focus();
  return Boolean(target);
}

/**
 * @param {KeyboardEvent} event
 * @param {Element} field
 */
function whileTyping({ key, ctrlKey, metaKey }, field) {
  if (key === "Enter" && (ctrlKey || metaKey)) {
    field.closest("form")?.requestSubmit();
    return true;
  }
  const dialog = field.id === "query" && field.closest("dialog");
  if (!dialog || !["Enter", "ArrowDown"].includes(key)) return false;
  void withResults(() => (key === "Enter" ? dialog.querySelector("a")?.click() : move(dialog, [0, 1])));
  return true;
}

/** @param {KeyboardEvent} event */
function whileBrowsing({ key, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey || (key.length === 1 && settings.get("no-shortcuts"))) return false;
  const dialog = [...document.querySelectorAll("dialog[open]")].at(-1);
  const [step, prompt, view] = [STEPS[key], PROMPT_KEYS[key], VIEWS[Number(key) - 1]];
  // Where there is text to scroll, the arrows do that.
  if (step) return !document.activeElement?.closest(".conversation, .locks, .reading") && move(dialog ?? document.body, step);
  if (state.prompt) return false;
  if (view) location.hash = href({ view });
  if (!dialog && "[]".includes(key)) document.getElementById(key === "[" ? "previous-file" : "next-file")?.click();
  if (prompt) {
    state.prompt = prompt;
    redraw();
  }
  return Boolean(view ?? prompt);
}

/** @param {KeyboardEvent} event */
export function onKey(event) {
  if (event.isComposing) return;
  const field = event.target instanceof Element && event.target.closest("input, textarea, select");
  if (field ? whileTyping(event, field) : whileBrowsing(event)) event.preventDefault();
}
