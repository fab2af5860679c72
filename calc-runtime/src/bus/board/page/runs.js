// The orchestrator's runs, and what one of them has printed so far.

import { cached, h } from "./dom.js";
import { markdown } from "./markdown.js";
import { chip, facts, more, nothing, observed, plain, problem, taskLink, who } from "./parts.js";
import { href, state } from "./state.js";
import { lasted, when } from "./time.js";
import { money } from "./usage.js";

/** @import { Run, RunList, Transcript } from "./types.js" */

const TONES = { finished: "approved", failed: "rejected", timed_out: "rejected", limited: "waiting", stopped: undefined };
const BLOCK_STEPS = 50;

/** @param {Run} run */
function outcomeOf({ outcome }) {
  return outcome ? chip(outcome.replace("_", " "), TONES[outcome]) : chip("running", "claim");
}

/** A run as one line of a task's list. @param {Run} run */
export function runRow(run) {
  return h("li", { "data-key": run.id }, h("a.row", { href: href({ view: "runs", run: run.id }) },
    h("span.id", {}, run.id), who(run.handle), h("span.grow.quiet", {}, lasted(run.started_at, run.ended_at)), outcomeOf(run)));
}

/** @param {Run} run */
function card(run) {
  return h("li", { "data-key": run.id },
    h("a.card", { id: `run-${run.id}`, href: href({ run: run.id }), "aria-current": run.id === state.route.run && "true" },
      h("span.line", {}, h("span.id", {}, run.id), who(run.handle), h("span.id", {}, `on ${run.task}`), h("span.end.quiet", {}, when("ago", run.started_at))),
      h("span.marks", {}, outcomeOf(run), chip(lasted(run.started_at, run.ended_at)), run.tokens > 0 && chip(`${run.tokens.toLocaleString()} tokens`)),
    ),
  );
}

/** @param {{ kind: string, text: string }} entry */
function step(entry) {
  return h("li.step", { "data-kind": entry.kind },
    h("span.quiet", {}, entry.kind),
    entry.kind === "said" ? markdown(entry, "text") : h("code.prose", {}, plain(entry.text)),
  );
}

/** @param {Transcript} transcript */
function output({ run, steps, observed: seen }) {
  // Steps are only ever added, so a full block is built once.
  const blocks = Array.from({ length: Math.ceil((steps?.length ?? 0) / BLOCK_STEPS) }, (_, block) => {
    const some = steps?.slice(block * BLOCK_STEPS, (block + 1) * BLOCK_STEPS) ?? [];
    return cached(`steps-${block}`, `${run.id} ${some.length}`, () => h("ol.steps", {}, some.map(step)));
  });
  return h("section.pane.reading", { "data-key": run.id, "aria-label": `Run ${run.id}`, tabindex: 0, "data-follow": !run.ended_at },
    h("h2.line", {}, run.id, outcomeOf(run)),
    facts([
      ["Agent", [who(run.handle), when("ago", run.started_at)]],
      ["Task", taskLink(run.task)],
      [run.ended_at ? "Took" : "Running for", lasted(run.started_at, run.ended_at)],
      ["Tokens", run.tokens > 0 && run.tokens.toLocaleString()],
      ["Cost", money(run.cost_usd)],
      ["Outcome", !run.blind && run.detail && h("span.prose", {}, plain(run.detail))],
    ]),
    h("div.transcript", {}, blocks),
    !steps && h("p.quiet", {}, run.blind ? "Its output is hidden while the review of its work is blind." : "Its output is not on this machine."),
    steps?.length === 0 && h("p.quiet", {}, run.ended_at ? "It printed nothing." : "It has printed nothing yet."),
    observed(seen),
  );
}

/** @param {RunList} list */
export function runs(list) {
  const { transcript, route, failures } = state;
  if (!list.runs.length) return nothing("No run yet. The orchestrator starts them.", "calc orchestrate");
  return h("div.threads", {},
    h("section.cards", { "aria-label": "Runs" }, h("ul", {}, list.runs.map(card)), more("runs", list.omitted)),
    transcript ? output(transcript) : problem(failures.transcript),
    !route.run && h("p.nothing", {}, "Choose a run."),
  );
}
