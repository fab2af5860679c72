// What the team has settled, and what it has since overturned.

import { h } from "./dom.js";
import { markdown } from "./markdown.js";
import { chip, more, nothing, who } from "./parts.js";
import { state } from "./state.js";
import { when } from "./time.js";

/** @import { Decision, DecisionList } from "./types.js" */

/** @param {Decision} decision */
function entry(decision) {
  const { id, title, files, supersedes, superseded_by, by, at } = decision;
  return h("li.decision", { "data-key": id, "data-target": id === state.route.at, "data-superseded": Boolean(superseded_by) },
    h("div.line", {},
      h("span.id", {}, id),
      superseded_by ? chip(`superseded by ${superseded_by}`) : chip("in force", "approved"),
      h("span.end.quiet", {}, when("ago", at)),
    ),
    h("h2", { dir: "auto" }, title),
    markdown(decision, "why"),
    h("div.marks", {}, who(by), supersedes && chip(`supersedes ${supersedes}`), files.map((path) => h("code", {}, path))),
  );
}

/** @param {DecisionList} list */
export function decisions(list) {
  if (!list.decisions.length) return nothing("No decision yet.", "calc decide TITLE --why TEXT");
  return h("div.decisions", {}, h("ol", {}, list.decisions.map(entry)), more("decisions", list.omitted));
}
