// Keeping the state current: read what is on screen, wait for the journal to change, and again.

import { failureOf, post, run } from "./api.js";
import { announce } from "./dom.js";
import { limitOf, redraw, state } from "./state.js";
import { setClock } from "./time.js";

/** @import { Overview, TaskStatus } from "./types.js" */

/** @type {TaskStatus[]} */
const COLUMNS = ["needs_human", "todo", "doing", "review", "blocked", "done"];
/** A burst of writes is drawn in steps at least this far apart. */
const LEAST_PAUSE_MS = 150;
const HIDDEN_PAUSE_MS = 10_000;
const LONGEST_RETRY_MS = 4000;

let latestRefresh = 0;
let endPause = () => {};

/** @returns {Promise<Overview>} */
function readOverview() {
  const { view, agent, tag, dropped } = state.route;
  const statuses = view === "board" ? [...COLUMNS, ...(dropped ? ["dropped"] : [])] : [];
  const filter = { owner: agent, tags: tag ? [tag] : [] };
  return post("overview", { columns: statuses.map((status) => ({ status, limit: limitOf(status), ...filter })) });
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
  if (before === "lost" && connection === "live") announce("Connected again. The board is current.");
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
    if (value && name === "overview") {
      setClock(value.now);
      // Other views fetch no columns, and the old ones fill the moment of coming back.
      if (!value.columns.length) value.columns = state.overview?.columns ?? [];
    }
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
  let revision;
  let retryMs = LEAST_PAUSE_MS;
  for (;;) {
    try {
      // A browser has six connections to a host, so a hidden tab must not hold one open.
      ({ revision } = await post("changes", document.hidden ? {} : { after: revision }));
    } catch (error) {
      revision = undefined;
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
