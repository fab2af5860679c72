// All that the page is drawn from, and the part of it that is kept in the address.

import { settings } from "./storage.js";

/** @import { Route, State } from "./types.js" */

export const VIEWS = /** @type {const} */ (["board", "timeline", "messages", "decisions"]);
const ROUTE_FIELDS = /** @type {const} */ (["task", "thread", "agent", "tag", "dropped"]);
const PAGE_ROWS = 50;

/** @type {State} */
export const state = {
  route: { view: "board" },
  connection: "connecting",
  limits: {},
  failures: {},
  sending: new Set(),
  warnings: [],
};

/** Asks for the page to be drawn again. It is, by the time this returns. */
export function redraw() {
  dispatchEvent(new Event("redraw"));
}

/** @param {string} list */
export function limitOf(list) {
  return state.limits[list] ?? PAGE_ROWS;
}

/** @param {string} list */
export function lengthen(list) {
  state.limits[list] = limitOf(list) + 2 * PAGE_ROWS;
}

/** The address of the present place, with some changes. @param {Partial<Route>} changes */
export function href(changes) {
  const route = { ...state.route, ...changes };
  const fields = new URLSearchParams({ view: route.view });
  for (const name of ROUTE_FIELDS) {
    if (route[name]) fields.set(name, route[name]);
  }
  return `#${fields}`;
}

/** Reads the address. A token in it is put away, so that it is not shown or bookmarked. */
export function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const before = state.route;
  state.route = { view: VIEWS.find((view) => view === fields.get("view")) ?? "board" };
  for (const name of ROUTE_FIELDS) state.route[name] = fields.get(name) ?? undefined;
  if (state.route.task !== before.task) state.detail = state.failures.detail = undefined;
  if (state.route.thread !== before.thread) state.thread = state.failures.thread = undefined;
  const token = fields.get("token");
  if (token) {
    settings.set("token", token);
    history.replaceState(null, "", href({}));
  }
}
