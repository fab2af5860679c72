// The conversations that were recorded on this machine, each with its recap and its turns.

import { h } from "./dom.js";
import { markdown } from "./markdown.js";
import { chip, counted, facts, more, nothing, plain, problem, prose, who } from "./parts.js";
import { href, state } from "./state.js";
import { when } from "./time.js";

/** @import { Session, SessionDetail, SessionEntry, SessionList, SessionState } from "./types.js" */

/** The words for each, and their tone. @type {Record<SessionState, [string, string?]>} */
const STATES = {
  open: ["open", "approved"],
  quit: ["ended"],
  limit: ["hit its limit", "waiting"],
  error: ["ended in an error", "rejected"],
  crashed: ["crashed", "rejected"],
};

/** @param {Session} session */
function card({ id, handle, title, state: ending, turns, updated_at }) {
  return h("li", { "data-key": id },
    h("a.card", { id: `session-${id}`, href: href({ session: id, turn: undefined }), "aria-current": id === state.route.session && "true" },
      h("span.line", {}, who(handle), h("span.id", {}, id), h("span.end.quiet", {}, when("ago", updated_at))),
      h("span.title", { dir: "auto" }, title),
      h("span.marks", {}, chip(...STATES[ending]), chip(counted(turns, "turn"))),
    ),
  );
}

/** @param {SessionEntry} entry */
function step(entry) {
  const { kind, text, exit_code, output } = entry;
  return h("li.step", { "data-kind": kind },
    h("span.quiet", {}, kind),
    h("div", {},
      kind === "reply" || kind === "plan" ? markdown(entry, "text") : kind === "edit" || kind === "command" ? h("code.prose", {}, text) : prose(text),
      Boolean(exit_code) && chip(`exit status ${exit_code}`, "rejected"),
      output && h("pre", {}, plain(output)),
    ),
  );
}

/** @param {SessionDetail} detail */
function recorded(detail) {
  const { id, handle, title, turns, tokens, branch, worktree, started_at } = detail.session;
  const page = state.turns;
  /** @type {(turn: number, label: string) => Element} */
  const from = (turn, label) => h("a.button.plain", { href: href({ turn: String(turn) }) }, label);
  return h("section.pane.reading", { "data-key": id, "aria-label": `Session ${id}`, tabindex: 0 },
    h("h2", { dir: "auto" }, title || id),
    facts([
      ["Agent", [who(handle), when("ago", started_at)]],
      ["Branch", branch && h("code", {}, branch)],
      ["Worktree", worktree && h("code", {}, worktree)],
      ["Tokens", tokens > 0 && tokens.toLocaleString()],
    ]),
    h("section.listed.recap", {}, h("h3", {}, "What the next agent is told"), markdown(detail, "recap")),
    problem(state.failures.turns),
    page?.turns.map(({ number, entries }) => h("section.listed", { "data-key": number },
      h("h3", { "data-target": String(number) === state.route.turn }, `Turn ${number}`), h("ol.steps", {}, entries.map(step)))),
    h("div.controls", {},
      turns > 0 && state.route.turn !== "1" && from(1, page ? "From the start" : `Read its ${counted(turns, "turn")}`),
      page?.next_turn && from(page.next_turn, "Later turns"),
    ),
  );
}

/** @param {SessionList} list */
export function sessions(list) {
  const { session, route, failures } = state;
  if (!list.sessions.length && !route.session) return nothing("No session to show. Hooks record them, and a blind review hides its author's.", "calc install");
  return h("div.threads", {},
    h("section.cards", { "aria-label": "Sessions" }, h("ul", {}, list.sessions.map(card)), more("sessions", list.omitted)),
    session ? recorded(session) : problem(failures.session),
    !route.session && h("p.nothing", {}, "Choose a session."),
  );
}
