// Message threads. Reading one here delivers nothing.

import { h } from "./dom.js";
import { agentChoices, formOf } from "./forms.js";
import { markdown } from "./markdown.js";
import { HUMAN, avatar, button, chip, clip, icon, more, nothing, problem, taskLink, who } from "./parts.js";
import { href, state } from "./state.js";
import { when } from "./time.js";

/** @import { Message, MessageList } from "./types.js" */

/** @param {Message} message */
const isUnread = (message) => message.waiting_for.includes(HUMAN) && message.state !== "expired";

/** @param {Message} message */
const isOwed = ({ kind, to, answer, state: progress }) => kind === "request" && to === HUMAN && !answer && progress !== "expired";

/**
 * Each thread by its earliest known message, the most recently active first.
 * @param {Message[]} messages Oldest first.
 */
function threadsOf(messages) {
  /** @type {Map<string, string>} */
  const roots = new Map();
  for (const { id, reply_to } of messages) roots.set(id, reply_to ? (roots.get(reply_to) ?? reply_to) : id);
  return [...Map.groupBy(messages.toReversed(), ({ id }) => roots.get(id) ?? id)];
}

/** @param {[string, Message[]]} thread Newest first. */
function summary([root, messages]) {
  const [first, last] = [messages.at(-1), messages[0]];
  if (!first || !last) return null;
  const isOpen = state.thread?.messages.some(({ id }) => id === root);
  return h("li", { "data-key": root },
    h("a.card", { id: `thread-${root}`, href: href({ thread: root }), "aria-current": isOpen && "true" },
      h("span.line", {}, who(first.from), icon("arrow"), h("span.unseen", {}, " to "), who(first.to),
        h("span.end.quiet", {}, when("ago", last.at))),
      h("span.title", { dir: "auto" }, clip(first.text, 200)),
      h("span.marks", {},
        h("span.id", {}, first.id),
        first.kind !== "message" && chip(first.kind),
        messages.length > 1 && chip(`${messages.length} messages`),
        messages.some(isUnread) && chip("unread", "urgent"),
        messages.some(isOwed) && chip("wants a reply", "waiting"),
      ),
    ),
  );
}

/** @param {Message} message */
function receipt({ state: progress, waiting_for, delivered_to }) {
  if (progress === "queued") return `queued for ${waiting_for.join(", ")}`;
  return progress === "delivered" && delivered_to.length ? `delivered to ${delivered_to.join(", ")}` : progress;
}

/** @param {Message} message */
function bubble(message) {
  return h("li.message", { "data-key": message.id, "data-target": message.id === state.route.at },
    avatar(message.from),
    h("div.bubble", {},
      h("div.line", {}, h("strong", {}, h("bdi", {}, message.from)), h("span.quiet", {}, "to ", h("bdi", {}, message.to)),
        h("span.end.quiet", {}, when("ago", message.at))),
      markdown(message, "text"),
      message.payload !== null && h("code.prose", {}, JSON.stringify(message.payload, null, 2)),
      h("div.marks", {},
        h("span.id", {}, message.id),
        message.task && taskLink(message.task),
        message.kind === "request" && chip(message.request_kind ?? "request"),
        message.kind === "reply" && message.outcome !== "answered" && chip(message.outcome),
        chip(receipt(message), message.state),
        message.state === "queued" && message.deadline && when("left", message.deadline),
        isOwed(message) && button("Reply", "reply", message.id, "link"),
        isUnread(message) && button("Mark as read", "read", message.id, "link"),
      ),
    ),
  );
}

/** @param {Message[]} messages */
function conversation(messages) {
  const root = messages[0]?.id;
  const form = formOf("follow", root);
  const open = messages.filter(({ kind, to, from, state: progress, outcome }) =>
    [HUMAN, "all"].includes(to) && from !== HUMAN && progress !== "expired" && !(kind === "reply" && outcome === "acknowledged"));
  /** @type {[string, string][]} */
  const replies = open.toReversed().map(({ id, from }) => [`reply ${id}`, `${from}, in reply to ${id}`]);
  /** @type {[string, string][]} */
  const others = agentChoices().map(([handle]) => [`send ${handle}`, handle]);
  const partner = messages.flatMap(({ to, from }) => [to, from]).findLast((name) => ![HUMAN, "all"].includes(name));
  // The request whose card was opened comes first, and then the oldest that has no answer.
  const owed = messages.filter(isOwed);
  const next = owed.find(({ id }) => id === state.route.thread) ?? owed[0] ?? open.findLast(({ answer }) => !answer);
  const usual = next ? `reply ${next.id}` : `send ${partner ?? "all"}`;
  return h("section.conversation", { "data-key": root, "aria-label": `Thread ${root}` },
    h("ol", {}, messages.map(bubble)),
    form.whole("Send",
      form.text("textarea", "text", "Add to the thread", { required: true, rows: 3 }),
      form.choice("to", "To", [...replies, ...others, ["send all", "Everyone"]], usual),
    ),
  );
}

/** @param {MessageList} list */
export function threads({ messages, omitted }) {
  if (!messages.length) return nothing("No message yet.", "calc send AGENT TEXT");
  return h("div.threads", {},
    h("section.cards", { "aria-label": "Threads" }, h("ul", {}, threadsOf(messages).map(summary)), more("messages", omitted)),
    problem(state.failures.thread),
    state.thread && conversation(state.thread.messages),
    !state.route.thread && h("p.nothing", {}, "Choose a thread. Reading it here marks nothing as delivered."),
  );
}
