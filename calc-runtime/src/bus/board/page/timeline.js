// The log, newest first, with a lane for each agent and an arrow wherever work changed hands.

import { h } from "./dom.js";
import { markdown } from "./markdown.js";
import { avatar, chip, clip, finding, hueOf, more, nothing, observed, prose, taskLink } from "./parts.js";
import { state } from "./state.js";
import { dayOf, when } from "./time.js";

/** @import { Log, LogEntry } from "./types.js" */

const LANE_WIDTH = 76;
const DOT_Y = 21;
const TASKS_LINKED = 3;
const SUMMARY_LENGTH = 4000;

/**
 * Who got the work. A submit names no reviewer and a verdict no author, so each is found from the other.
 * @param {LogEntry} entry
 * @param {LogEntry[]} entries
 */
function receivers(entry, entries) {
  const isVerdict = (/** @type {LogEntry} */ { kind }) => kind === "approval" || kind === "rejection";
  const reviews = entry.tasks.slice(1);
  const sharing = () => entries.filter(({ tasks }) => tasks.some((id) => reviews.includes(id)));
  let handles = entry.to ? [entry.to] : [];
  if (entry.kind === "submit") handles = sharing().filter(isVerdict).map(({ by }) => by);
  if (isVerdict(entry)) handles = sharing().filter(({ kind }) => kind === "submit").map(({ by }) => by);
  return [...new Set(handles)].filter((handle) => handle !== entry.by);
}

/**
 * @param {string[]} lanes
 * @param {LogEntry} [entry]
 * @param {string[]} [to]
 */
function graph(lanes, entry, to = []) {
  const xOf = (/** @type {string} */ handle) => (lanes.indexOf(handle) + 0.5) * LANE_WIDTH;
  const arrow = (/** @type {string} */ from, /** @type {string} */ handle) => {
    const way = Math.sign(xOf(handle) - xOf(from));
    const [tip, back] = [xOf(handle) - 8 * way, -6 * way];
    return [
      h("path.arrow", { "data-hue": hueOf(from), d: `M${xOf(from)} ${DOT_Y}H${tip}m${back} -5l${-back} 5l${back} 5` }),
      h("circle.receiver", { "data-hue": hueOf(handle), "data-lane": handle, cx: xOf(handle), cy: DOT_Y, r: 4 }),
    ];
  };
  return h("div.graph", { "aria-hidden": "true" },
    h("svg", { width: lanes.length * LANE_WIDTH },
      lanes.map((lane) => h("line", { "data-hue": hueOf(lane), x1: xOf(lane), x2: xOf(lane), y1: 0, y2: "100%" })),
      entry && [
        to.map((handle) => arrow(entry.by, handle)),
        h("circle.actor", { "data-hue": hueOf(entry.by), "data-lane": entry.by, cx: xOf(entry.by), cy: DOT_Y, r: 6 }),
      ],
    ),
  );
}

/** @param {LogEntry} entry */
function account(entry) {
  return h("div.account", {},
    h("div.line", {},
      h("bdi.headline", {}, entry.headline),
      h("span.end.line", {}, entry.tasks.slice(0, TASKS_LINKED).map(taskLink)),
    ),
    entry.summary.length > SUMMARY_LENGTH ? prose(clip(entry.summary, SUMMARY_LENGTH)) : markdown(entry, "summary"),
    observed(entry.observed),
    entry.next && prose(`Next: ${entry.next}`),
    entry.findings.length > 0 && h("ul", {}, entry.findings.map(finding)),
    h("div.marks", {},
      entry.commit && h("code", {}, entry.commit.slice(0, 10)),
      entry.files.map(({ path }) => h("code", {}, path)),
      entry.unverified && chip(`unverified: ${entry.unverified}`, "waiting"),
    ),
  );
}

/** @param {Log} log */
export function timeline({ entries, omitted }) {
  if (!entries.length) return nothing("No handoff yet. Claims, reviews and check-outs appear here.", "calc checkout --summary TEXT");
  const lanes = [...new Set(entries.flatMap(({ by, to }) => (to ? [by, to] : [by])))].toSorted();
  const newestFirst = entries.toReversed();
  const rows = newestFirst.map((entry, place) => {
    const later = newestFirst[place - 1];
    return [
      (!later || dayOf(later.at) !== dayOf(entry.at)) && h("li.day", {}, graph(lanes), h("h2", {}, dayOf(entry.at))),
      h("li.entry", { "data-key": entry.id, "data-hue": hueOf(entry.by), "data-target": entry.id === state.route.at },
        graph(lanes, entry, receivers(entry, entries)),
        h("div.stamp.quiet", {}, when("clock", entry.at), chip(entry.kind, entry.kind)),
        account(entry),
      ),
    ];
  });
  return h("div.timeline", {},
    h("div.lanes", { "aria-hidden": "true" }, lanes.map((lane) => h("div.lane", { title: lane }, avatar(lane), h("bdi", {}, lane)))),
    h("ol", { "aria-label": "Handoffs, newest first" }, rows),
    more("log", omitted),
  );
}
