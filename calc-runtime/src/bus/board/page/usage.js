// Tokens by agent, by task and by day, with money only where a CLI reported it.

import { h } from "./dom.js";
import { nothing, taskLink, who } from "./parts.js";
import { href, state } from "./state.js";

/** @import { Child, UsageReport, UsageRow } from "./types.js" */

const DOLLARS = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const PERIODS = [["1", "Today"], ["7", "7 days"], ["30", "30 days"], [undefined, "All"]];

/** @param {number | null} dollars */
export function money(dollars) {
  return dollars !== null && (dollars > 0 && dollars < 0.005 ? "under $0.01" : DOLLARS.format(dollars));
}

/**
 * @param {string} subject
 * @param {UsageRow[]} rows
 * @param {(name: string) => Child} named
 */
function table(subject, rows, named) {
  const most = rows.reduce((largest, { tokens }) => Math.max(largest, tokens), 1);
  const hasCost = rows.some(({ cost_usd }) => cost_usd !== null);
  return h("section.panel", { "data-key": subject },
    h("h2", {}, `By ${subject.toLowerCase()}`),
    h("table", {},
      h("thead", {}, h("tr", {}, h("th", {}, subject), h("th", { colspan: 2 }, "Tokens"), hasCost && h("th", {}, "Cost"))),
      h("tbody", {}, rows.map(({ name, tokens, cost_usd }) => h("tr", { "data-key": name },
        h("td", {}, name === null ? h("span.quiet", {}, `No ${subject.toLowerCase()}`) : named(name)),
        h("td.bar", {}, h("progress", { value: tokens, max: most, "aria-hidden": "true" })),
        h("td", {}, tokens.toLocaleString()),
        hasCost && h("td", {}, money(cost_usd) || "–"),
      ))),
    ),
  );
}

/** @param {UsageReport} report */
export function usage({ total, by_agent, by_task, by_day }) {
  return [
    h("div.usage-heading", {},
      h("p", {}, h("strong", {}, `${total.tokens.toLocaleString()} tokens`),
        total.cost_usd !== null && h("span.quiet", {}, ` and ${money(total.cost_usd)}, from the CLIs that report a cost`)),
      h("nav.end.line", { "aria-label": "Period" }, PERIODS.map(([days, label]) =>
        h("a.tab", { href: href({ days }), "aria-current": days === state.route.days && "true" }, label))),
    ),
    by_agent.length
      ? h("div.usage", {}, table("Agent", by_agent, who), table("Task", by_task, taskLink), table("Day", by_day, (day) => day))
      : nothing("No tokens were recorded in this time.", "calc usage"),
  ];
}
