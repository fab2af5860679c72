// Keeping the state current: read what is on screen, wait for the journal to change, and again.

import { failureOf, post, run } from "./api.js";
import { announce } from "./dom.js";
import { settleAll } from "./forms.js";
import { limitOf, redraw, state } from "./state.js";
import { setClock } from "./time.js";

/** @import { Column, Detail, Diff, Overview, TaskStatus, Transcript } from "./types.js" */

/** @type {TaskStatus[]} */
const COLUMNS = ["needs_human", "todo", "doing", "review", "blocked", "done"];
/** A burst of writes is drawn in steps at least this far apart. */
const LEAST_PAUSE_MS = 150;
const OUTPUT_PAUSE_MS = 700;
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
  // The columns change only with the journal.
  const isNeeded = view === "board" && (revision === undefined || answered.get(known) !== question);
  const overview = await post("overview", { columns: isNeeded ? queries : [] });
  setClock(overview.now);
  answered.set(overview.columns, question);
  return isNeeded ? overview : { ...overview, columns: known };
}

/**
 * Whether a diff is still that of the task. Work in progress is read again only on request.
 * @param {Diff} diff
 * @param {Detail} detail
 */
function isCurrent(diff, { task }) {
  if (task.review_of) return true;
  // The same commit may be submitted again, for a new round.
  if (task.status === "review") return task.stages.includes(diff.review ?? "");
  return task.evidence?.commit ? diff.commit === task.evidence.commit : diff.review === null;
}

/**
 * @param {string} id
 * @param {Promise<Detail>} work
 */
async function readDiff(id, work) {
  const known = state.diff;
  return known && isCurrent(known, await work) ? known : post("diff", { id });
}

/**
 * Only what a run has printed since the last time is fetched.
 * @param {string} id
 * @returns {Promise<Transcript>}
 */
async function readTranscript(id) {
  const known = state.transcript;
  /** @type {Transcript} */
  const fresh = await post("transcript", { id, from: known?.next ?? 0 });
  return known?.steps && fresh.steps ? { ...fresh, steps: [...known.steps, ...fresh.steps] } : fresh;
}

/**
 * A list, made longer until it has the record that the address points at.
 * @template {{ omitted: number }} List
 * @param {string} name
 * @param {(limit: number) => Promise<List>} read
 * @param {(list: List) => { id: string | null }[]} rowsOf
 */
async function reaching(name, read, rowsOf) {
  for (const { at } = state.route; ; state.limits[name] = 2 * limitOf(name)) {
    const list = await read(limitOf(name));
    const rows = rowsOf(list);
    if (!/^[A-Z]-\d+$/.test(at ?? "") || !list.omitted || rows.length < limitOf(name) || rows.some(({ id }) => id === at)) return list;
  }
}

/** The reads that the present place needs, by the field of the state that each fills. */
function reads() {
  const { view, task, thread, session, turn, review, days } = state.route;
  const work = review && post("task", { id: review });
  const since = Number(days) > 0 ? new Date(new Date().setHours(-24 * (Number(days) - 1), 0, 0, 0)) : undefined;
  return Object.entries({
    overview: readOverview(),
    detail: task && post("task", { id: task }),
    log: view === "timeline" && reaching("log", (limit) => run("log", { limit }), (log) => log.entries),
    messages: view === "messages" && run("list_messages", { limit: limitOf("messages") }),
    thread: view === "messages" && thread && run("show_thread", { id: thread }),
    decisions: view === "decisions" &&
      reaching("decisions", (limit) => run("list_decisions", { limit, superseded: true }), (list) => list.decisions),
    sessions: view === "sessions" && run("list_sessions", { limit: limitOf("sessions") }),
    session: session && run("show_session", { id: session }),
    turns: session && turn && run("show_session", { id: session, turn: Number(turn) }),
    runs: view === "runs" && run("list_runs", { limit: limitOf("runs") }),
    transcript: state.route.run && readTranscript(state.route.run),
    usage: view === "usage" && run("usage", { since }),
    work,
    diff: work && readDiff(review, work),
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
    // What a blind review has come to hide must not stay on screen.
    if (value || failure?.code === "refused") Object.assign(state, { [name]: value });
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

/** A run's output and a check's change no journal, so there is nothing to wait for. */
function isWatchingOutput() {
  const attempts = [state.detail, state.work].map((detail) => detail?.landing.attempt);
  return state.transcript?.run.ended_at === null || attempts.some((attempt) => attempt && !attempt.report && !attempt.error);
}

/** Runs for as long as the page does. */
export async function follow() {
  document.addEventListener("visibilitychange", () => endPause());
  let retryMs = LEAST_PAUSE_MS;
  for (;;) {
    try {
      // A browser has six connections to a host, so a hidden tab must not hold one open.
      ({ revision } = await post("changes", document.hidden || isWatchingOutput() ? {} : { after: revision }));
      await settleAll();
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
    await pause(document.hidden ? HIDDEN_PAUSE_MS : Math.max(retryMs, restMs, isWatchingOutput() ? OUTPUT_PAUSE_MS : 0));
  }
}
