// The cards of what needs the person, other than tasks in Needs Human.

import { h } from "./dom.js";
import { button, chip, diffHref, who } from "./parts.js";
import { href } from "./state.js";
import { when } from "./time.js";

/** @import { Need } from "./types.js" */

/** @type {Record<string, string>} */
const LABELS = {
  approval: "waits for approval",
  escalation: "asks",
  request: "wants a reply",
  silent_owner: "silent",
  runaway: "going in circles",
  not_applied: "not applied",
  message: "unread",
  ready_to_land: "ready to land",
  plan_to_accept: "plan to accept",
};

/** @param {Need} need */
export const isMail = ({ kind }) => kind === "request" || kind === "message";

/** @param {Need} need */
function placeOf(need) {
  if (isMail(need)) return href({ view: "messages", thread: need.id });
  if (need.kind === "ready_to_land") return diffHref(need.id);
  return need.task && href({ task: need.task });
}

/** @param {Need} need */
export function needCard(need) {
  const { id, text, title, since, command } = need;
  const kind = String(need.kind);
  const place = placeOf(need);
  const isDismissed = command?.startsWith("calc dismiss ");
  // A task that is silent or ready to land has its own card too.
  return h(place ? "a.card" : "div.card", { id: isMail(need) || isDismissed ? `card-${id}` : `need-${kind}-${id}`, href: place },
    h("span.line", {}, h("span.id", {}, kind === "approval" ? need.task : id), h("span.end.quiet", {}, when("ago", since))),
    !isMail(need) && title && h("span.title", { dir: "auto" }, title),
    text && h("span.reason", { dir: "auto", title: text }, text),
    h("span.marks", {}, need.who && who(need.who), chip(LABELS[kind] ?? kind, kind === "ready_to_land" ? "approved" : "waiting")),
    kind === "plan_to_accept" && h("code", {}, command),
    isDismissed && button(`Dismiss ${id}`, "dismiss", id),
  );
}
