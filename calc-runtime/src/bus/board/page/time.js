// Times in words, by the store's clock and not the browser's.

import { h } from "./dom.js";

const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const FULL = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

let skewMs = 0;

/** @param {string} now */
export function setClock(now) {
  const skew = Date.parse(now) - Date.now();
  // Following each request's delay would make a countdown stutter.
  if (Math.abs(skew - skewMs) > 1500) skewMs = skew;
}

/** @param {string} time */
function secondsUntil(time) {
  return Math.round((Date.parse(time) - Date.now() - skewMs) / 1000);
}

/** @param {number} seconds */
function rounded(seconds) {
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 48 * 3600 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

const WORDINGS = {
  /** @param {string} time */
  ago(time) {
    const seconds = -secondsUntil(time);
    return seconds < 60 ? "just now" : `${rounded(seconds)} ago`;
  },
  /** @param {string} time */
  left(time) {
    const seconds = secondsUntil(time);
    if (seconds <= 0) return "expired";
    if (seconds >= 2 * 3600) return `${rounded(seconds)} left`;
    return `${Math.floor(seconds / 60)}m ${String(seconds % 60).padStart(2, "0")}s left`;
  },
  /** @param {string} time */
  clock: (time) => CLOCK.format(new Date(time)),
};

/**
 * @param {keyof typeof WORDINGS} wording
 * @param {string} time
 */
export function when(wording, time) {
  const attributes = { datetime: time, title: FULL.format(new Date(time)), "data-wording": wording };
  return h("time", attributes, WORDINGS[wording](time));
}

/** @param {string} time */
export function dayOf(time) {
  return DATE.format(new Date(time));
}

/** Moves the countdowns on between redraws. */
export function tick() {
  for (const time of document.querySelectorAll("time[data-wording=left]")) {
    time.textContent = WORDINGS.left(time.getAttribute("datetime") ?? "");
  }
}

/**
 * @param {string} start
 * @param {string | null} end Null for now.
 */
export function lasted(start, end) {
  const seconds = Math.max(0, end ? Math.round((Date.parse(end) - Date.parse(start)) / 1000) : -secondsUntil(start));
  if (seconds < 60) return `${seconds}s`;
  return seconds < 3600 ? `${rounded(seconds)} ${seconds % 60}s` : `${Math.floor(seconds / 3600)}h ${rounded(seconds % 3600)}`;
}
