// Keeping the state current: read what is on screen, wait for the journal to change, and again.

import { failureOf, post, run } from "./api.js";
import { announce } from "./dom.js";
import { limitOf, redraw, state } from "./state.js";
import { setClock } from "./time.js";

/** @import { Column, Overview, TaskStatus } from "./types.js" */

/** @type {TaskStatus[]} */
const COLUMNS = ["needs_human", "todo", "doing", "review", "blocked", "done"];
/** A burst of writes is drawn in steps at least this far apart. */
const LEAST_PAUSE_MS = 150;
const HIDDEN_PAUSE_MS = 10_000;
const LONGEST_RETRY_MS = 4000;

let latestRefresh = 0;
let endPause = () => {};

/** The journal's revision when the server last told it. @type {number | undefined} */
let revision;
/** The revision and the queries that each set of columns answers. @type {WeakMap<Column[], string>} */
const answered = new WeakMap();

/** @returns {Promise<Overview>} */
async function readOverview() {
  const { view, agent, tag, dropped } = state.route;
  const statuses = dropped ? [...COLUMNS, "dropped"] : COLUMNS;
  const queries = statuses.map((status) => ({ status, limit: limitOf(status), owner: agent, tags: tag ? [tag] : [] }));
  const known = state.overview?.columns ?? [];
  const question = JSON.stringify([revision, queries]);
  // A filter reads every task, which is not worth doing again for the same answer.
  const isNeeded = view === "board" && (revision === undefined || answered.get(known) !== question);
  const overview = await post("overview", { columns: isNeeded ? queries : [] });
  setClock(overview.now);
  answered.set(overview.columns, question);
  return isNeeded ? overview : { ...overview, columns: known };
}

/** The reads that the present place needs, by the field of the state that each fills. */
function reads() {
  const { view, task, thread } = state.route;
  return Object.entries({
    overview: readOverview(),
    detail: task && post("task", { id: task }),
    log: view === "timeline" && run("log", { limit: limitOf("log") }),
    messages: view === "messages" && run("list_messages", { limit: limitOf("messages") }),
    thread: view === "messages" && thread && run("show_thread", { id: thread }),
    decisions: view === "decisions" && run("list_decisions", { limit: limitOf("decisions"), superseded: true }),
  }).filter(([, read]) => read);
}

/** @param {typeof state.connection} connection */
function setConnection(connection) {
  const before = state.connection;
  state.connection = connection;
  redraw();
  if (before === "lost" && connection === "live") announce("Connected again.");
}

/** Reads what is on screen, and draws it. A later call overtakes an earlier one. */
export async function refresh() {
  const number = ++latestRefresh;
  const outcomes = await Promise.all(
    reads().map(async ([name, read]) => {
      try {
        return { name, value: await read };
      } catch (error) {
        return { name, failure: failureOf(error) };
      }
    }),
  );
  if (number !== latestRefresh) return;
  const codes = new Set(outcomes.map(({ failure }) => failure?.code));
  if (codes.has("locked_out")) return setConnection("locked");
  if (codes.has("unreachable")) return setConnection("lost");
  for (const { name, value, failure } of outcomes) {
    state.failures[name] = failure;
    if (value) Object.assign(state, { [name]: value });
  }
  setConnection("live");
}

/** @param {number} ms */
function pause(ms) {
  return new Promise((resolve) => {
    endPause = () => resolve(undefined);
    setTimeout(endPause, ms);
  });
}

/** Runs for as long as the page does. */
export async function follow() {
  document.addEventListener("visibilitychange", () => endPause());
  let retryMs = LEAST_PAUSE_MS;
  for (;;) {
    try {
      // A browser has six connections to a host, so a hidden tab must not hold one open.
      ({ revision } = await post("changes", document.hidden ? {} : { after: revision }));
    } catch (error) {
      // A new server counts from the start again.
      revision = undefined;
      answered.delete(state.overview?.columns ?? []);
      if (failureOf(error).code === "unreachable") setConnection("lost");
    }
    const started = performance.now();
    await refresh();
    const isWell = revision !== undefined && state.connection === "live";
    retryMs = isWell ? LEAST_PAUSE_MS : Math.min(2 * retryMs, LONGEST_RETRY_MS);
    // Resting as long as the reading took leaves a busy store to its writers half of the time.
    const restMs = Math.min(performance.now() - started, LONGEST_RETRY_MS);
    await pause(document.hidden ? HIDDEN_PAUSE_MS : Math.max(retryMs, restMs));
  }
}
