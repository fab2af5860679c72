// What is around every view: the header, the connection's state, the team and the locks.

import { h } from "./dom.js";
import { isMail } from "./needs.js";
import { avatar, icon, iconButton, problem, prose, taskLink, who } from "./parts.js";
import { VIEWS, href, state } from "./state.js";
import { settings } from "./storage.js";
import { when } from "./time.js";

/** @import { Agent, Child, Lease, Overview } from "./types.js" */

const CONNECTION_NAMES = { connecting: "Connecting", live: "Live", lost: "Offline", locked: "No access" };

export function header() {
  const { overview, route, connection } = state;
  const unread = overview?.status.needs.filter(isMail).length ?? 0;
  const tabs = VIEWS.map((view) =>
    h("a.tab", { href: href({ view }), "aria-current": view === route.view && "page" },
      view.replace(/^./, (letter) => letter.toUpperCase()),
      view === "messages" && unread > 0 && h("span.badge", {}, unread, h("span.unseen", {}, " for you")),
    ),
  );
  /** @type {(kind: string, prompt: string, key: string, ...content: Child[]) => Element} */
  const opener = (kind, prompt, key, ...content) =>
    h(`button.${kind}`, { "data-action": "prompt", "data-value": prompt, "aria-keyshortcuts": key }, content);
  return h("header.top", {},
    h("button.skip", { "data-action": "skip" }, "Skip to the content"),
    h("h1", {}, h("img", { src: "board/icon.svg", alt: "", width: 24, height: 24 }), "CALC",
      h("bdi.project", {}, overview?.project)),
    h("nav", { "aria-label": "Views" }, tabs),
    h("div.tools", {},
      h("span.connection", { "data-state": connection }, CONNECTION_NAMES[connection]),
      opener("finder", "search", "/", icon("search"), "Search", h("kbd", { "aria-hidden": "true" }, "/")),
      opener("plain", "send", "m", icon("message"), "Message"),
      opener("primary", "add", "n", icon("plus"), "New task"),
      iconButton("theme", `Theme: ${settings.get("theme") || "as the system"}`, "theme"),
      iconButton("help", "Keyboard shortcuts", "prompt", "help"),
    ),
  );
}

export function notices() {
  const lost = { code: "", message: "The connection is lost", hint: "This is the board as it last was. Trying again…" };
  return h("div.notices", {},
    problem(state.connection === "lost" ? lost : state.failures.overview),
    state.warnings.length > 0 && h("div.warning.line", { role: "alert" },
      prose(state.warnings.join("\n")), h("span.end", {}, iconButton("close", "Clear the warnings", "clear"))),
  );
}

/**
 * The store knows who is checked in; this machine's hooks know who is in a turn.
 * @param {Agent} agent
 * @param {Overview} overview
 * @returns {[string, Child]} A tone, and the words.
 */
function conditionOf(agent, { activity, status }) {
  if (agent.unavailable_until) return ["waiting", [agent.limit ? "at its limit, " : "unavailable, ", when("left", agent.unavailable_until)]];
  if (status.needs.some(({ kind, id }) => kind === "approval" && id === agent.handle)) return ["waiting", "waiting for approval"];
  const reported = Object.hasOwn(activity, agent.handle) ? activity[agent.handle] : undefined;
  // No hook fires when a dialog is answered, so the list of needs has the last word on that.
  if (reported) return reported === "idle" ? ["idle", "idle"] : ["working", "working"];
  if (!agent.active) return ["away", agent.last_seen ? ["seen ", when("ago", agent.last_seen)] : "not seen yet"];
  const words = agent.status ?? (agent.tasks.length ? "working" : "idle");
  return [words === "idle" ? "idle" : "working", words];
}

/**
 * @param {Agent} agent
 * @param {Overview} overview
 */
function member(agent, overview) {
  const [tone, condition] = conditionOf(agent, overview);
  const [id, ...others] = agent.tasks;
  const title = overview.status.doing.find((task) => task.id === id)?.title;
  const isChosen = state.route.agent === agent.handle;
  const filter = href({ view: "board", agent: isChosen ? undefined : agent.handle });
  return h("li.member", { "data-key": agent.handle, "data-chosen": isChosen },
    avatar(agent.handle),
    h("div.grow", {},
      h("div.line", {},
        h("a.name", { href: filter, title: isChosen ? "Show everyone's tasks" : "Show only its tasks" }, agent.handle),
        h("span.condition", { "data-state": tone, title: agent.limit }, h("span.grow", {}, condition)),
        agent.quota && h("span.end.quiet", {}, `${Math.round(agent.quota.used_percent)}% of quota`),
      ),
      h("div.line.quiet", {},
        id ? [taskLink(id), h("bdi.grow", { title }, title), others.length > 0 && `+${others.length}`] : "No task"),
    ),
  );
}

/** @param {Lease} lease */
function lock(lease) {
  const title = [lease.path, lease.task, lease.reason].filter(Boolean).join("\n");
  return h("li.line", { "data-key": `${lease.holder} ${lease.path}` },
    icon("lock"), h("code.grow", { title }, lease.path), who(lease.holder), when("left", lease.expires_at),
    iconButton("close", `Break the lock on ${lease.path}`, "unlock", lease.path));
}

/** @param {Overview} overview */
export function team(overview) {
  const { objective, agents, locks, work: counts } = overview.status;
  const total = counts.todo + counts.doing + counts.review + counts.blocked + counts.needs_human + counts.done;
  return h("section.team", { "aria-label": "The team" },
    h("div.objective", {},
      h("p.grow", { dir: "auto", title: objective }, objective || h("span.quiet", {}, "No objective yet")),
      h("span.quiet", { id: "progress" }, `${counts.done.toLocaleString()} of ${total.toLocaleString()} done`),
      h("progress", { value: counts.done, max: total || 1, "aria-labelledby": "progress" }),
    ),
    h("ul.members", { "aria-label": "Agents" }, agents.map((agent) => member(agent, overview))),
    h("div.locks", { role: "group", "aria-label": "Locks", tabindex: 0 },
      locks.length ? h("ul", {}, locks.map(lock)) : h("p.line.quiet", {}, icon("lock"), "No file is locked")),
  );
}
