// Landing a finished task, and how its check went.

import { failureOf, post } from "./api.js";
import { h } from "./dom.js";
import { refresh } from "./live.js";
import { button, hint, icon, plain, problem, prose } from "./parts.js";
import { redraw, state } from "./state.js";
import { when } from "./time.js";

/** @import { Attempt, Detail, LandingReport } from "./types.js" */

/** @param {string} id */
export async function land(id) {
  const detail = [state.detail, state.work].find((each) => (each?.subject ?? each?.task)?.id === id);
  if (!detail || state.sending.has(`land-${id}`)) return;
  const asked = { id, commit: (detail.subject ?? detail.task).evidence?.commit, branch: detail.landing.branch };
  state.sending.add(`land-${id}`);
  state.failures[`land-${id}`] = await post("land", asked).then(() => undefined, failureOf);
  await refresh();
  state.sending.delete(`land-${id}`);
  redraw();
}

/**
 * @param {LandingReport} report
 * @param {Attempt} attempt
 */
function outcome({ tasks, not_landed, warnings }, { progress }) {
  const wasChecked = (/** @type {string} */ id) => progress.some((line) => line.startsWith(`${id}:`));
  return [
    tasks.map(({ id, branch, was_there, kept_worktree, kept_because }) => h("p.outcome", {}, icon("done"), h("span", {},
      was_there ? `${branch} already had ${id}.` : `${id} landed on ${branch}. ${wasChecked(id) ? "The check passed." : "No check is set."}`,
      kept_worktree && ` Its worktree ${kept_worktree} is kept: ${kept_because}.`))),
    not_landed.map(({ id, reason, hint: next }) =>
      h("div.problem", { role: "alert" }, h("strong", {}, `${id} did not land`), prose(plain(reason)), h("p", {}, hint(next)))),
    warnings.map((warning) => h("p.warning", {}, hint(warning))),
  ];
}

/** @param {Detail} detail */
export function landing({ task: shown, subject, landing: { branch, check, attempt, output } }) {
  const { id, landed, conflict, to_land, status } = subject ?? shown;
  const isRunning = attempt && !attempt.report && !attempt.error;
  const isLanded = landed && status === "done";
  if (!branch && !attempt && !isLanded && !conflict && !to_land) return null;
  return h("section.landing", { "aria-label": "Landing" },
    isRunning && h("div.line", { role: "status" },
      h("span.spinner"), h("span.grow", {}, attempt.stopping ? "Stopping…" : `${attempt.progress.at(-1) ?? "Merging"}…`), button("Stop", "stop", id)),
    attempt?.report && outcome(attempt.report, attempt),
    !attempt && conflict && h("div.problem", {}, h("strong", {}, "It did not land"), prose(plain(conflict.reason))),
    isLanded && h("p.quiet", {}, `On ${landed.branch} as `, h("code", {}, landed.commit.slice(0, 10)), ", ", when("ago", landed.at)),
    problem(state.failures[`land-${id}`] ?? attempt?.error ?? undefined),
    output && h("pre.output", { tabindex: 0, role: "group", "aria-label": "The check's output", "data-follow": true }, plain(output)),
    to_land && !branch && h("p.quiet", {}, "It is ready to land, once a branch of yours is checked out."),
    branch && !isRunning && h("div.controls", {},
      button(`Land on ${branch}`, "land", id, to_land ? "primary" : "plain"),
      h("span.quiet", {}, check ? ["The merge must pass ", h("code", {}, check)] : "No check is set."),
    ),
  );
}
