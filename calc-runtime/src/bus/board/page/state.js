// All that the page is drawn from, and the part of it that is kept in the address.

import { drafts, settings } from "./storage.js";

/** @import { Route, State } from "./types.js" */

/** Those that have a tab. A task's diff is the view `review`. */
export const VIEWS = /** @type {const} */ (["board", "timeline", "messages", "decisions", "sessions", "runs", "usage"]);
const ROUTE_FIELDS = /** @type {const} */ (
  ["task", "thread", "agent", "tag", "dropped", "session", "turn", "run", "days", "review", "file", "at"]);
/** The parts of the state that were read for one value of a field of the address. */
const READ_FOR = /** @type {const} */ ([
  ["task", "detail"], ["thread", "thread"], ["session", "session"], ["session", "turns"], ["turn", "turns"],
  ["run", "transcript"], ["review", "work"], ["review", "diff"],
]);
const NOWHERE = Object.fromEntries(ROUTE_FIELDS.map((name) => [name, undefined]));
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
  const { agent, tag, dropped } = state.route;
  // Another view keeps only the board's filters.
  const route = { ...state.route, ...(changes.view && { ...NOWHERE, agent, tag, dropped }), ...changes };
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
  state.route = { view: VIEWS.find((view) => view === fields.get("view")) ?? (fields.get("review") ? "review" : "board") };
  for (const name of ROUTE_FIELDS) state.route[name] = fields.get(name) ?? undefined;
  for (const [field, part] of READ_FOR) {
    if (state.route[field] !== before[field]) state[part] = state.failures[part] = undefined;
  }
  // An owner that was chosen and never sent would later read as the task's owner.
  if (state.route.task !== before.task) drafts.clear("reassign-");
  state.prompt = state.found = state.failures.found = undefined;
  if (state.route.review !== before.review) state.findingAt = undefined;
  const token = fields.get("token");
  if (token) {
    settings.set("token", token);
    history.replaceState(null, "", href({}));
  }
}
