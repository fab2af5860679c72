// A task's diff, file by file, with its findings, the verdict and the landing.

import { lines } from "./diff.js";
import { h } from "./dom.js";
import { formOf } from "./forms.js";
import { landing } from "./landing.js";
import { markdown } from "./markdown.js";
import {
  HUMAN, STATUS_NAMES, button, chip, counted, criteria, diffHref, finding, isClosed, problem, section, statusIcon, taskLink, who,
} from "./parts.js";
import { patchOf } from "./patch.js";
import { href, redraw, state } from "./state.js";
import { drafts } from "./storage.js";
import { remark } from "./task.js";

/** @import { Child, Detail, Diff, DiffFile, Task } from "./types.js" */

/** @type {[string, string][]} */
const SEVERITIES = [["blocker", "Blocker"], ["major", "Major"], ["minor", "Minor"], ["nit", "Nit"]];
const FILES_LISTED = 1000;

/**
 * The file of the diff that a location names, and the line. Reviewers often give only the end of a path.
 * @param {string} location
 * @param {Detail} detail
 * @param {Diff} diff
 * @returns {[DiffFile | undefined, number | null]}
 */
function placeOf(location, { places }, { files }) {
  const exact = files.find(({ path }) => location === path || location.startsWith(`${path}:`));
  if (exact) return [exact, Number.parseInt(location.slice(exact.path.length + 1)) || null];
  const [named, line] = (Object.hasOwn(places, location) && places[location]) || ["", null];
  const ending = `/${named.replace(/^[ab.]\//, "")}`;
  const meant = files.filter(({ path }) => `/${path}`.endsWith(ending) || named.endsWith(`/${path}`));
  return [meant.length === 1 ? meant[0] : undefined, line];
}

/**
 * What the view is about, worked out once for each drawing.
 * @param {Detail} detail
 * @param {Diff} diff
 */
function sceneOf(detail, diff) {
  const work = detail.subject ?? detail.task;
  const last = detail.reviews.findIndex(({ id }) => id === diff.review);
  const isLatest = work.stages.includes(diff.review ?? "");
  const round = detail.reviews.filter(({ id }, place) => (isLatest ? work.stages.includes(id) : place === last));
  const open = round.filter((stage) => !isClosed(stage) && (!detail.subject || stage.id === detail.task.id));
  const findings = work.findings.filter(({ review: id }) => round.some((stage) => stage.id === id)).map((found) => {
    const [file, line] = placeOf(found.location, detail, diff);
    return { found, file, line };
  });
  const { file: path, at } = state.route;
  const file = diff.files.find((each) => each.path === path) ?? (at ? placeOf(at, detail, diff)[0] : undefined) ?? diff.files[0];
  return { detail, diff, work, round, findings, file, stage: open.find(({ id }) => id === diff.review) ?? open[0] };
}

/** @typedef {ReturnType<typeof sceneOf>} Scene */

/** Opens the form for a finding under a line of the file on screen, or above the file. @param {number} index */
export function startFinding(index) {
  const { file, stage } = (state.work && state.diff && sceneOf(state.work, state.diff)) ?? {};
  if (!stage) return;
  state.findingAt = file ? patchOf(file).locationOf(file.path, index) : "";
  drafts.set(`finding-${stage.id}-location`, state.findingAt);
  redraw();
  const [location, evidence] = ["location", "evidence"].map((name) => document.getElementById(`finding-${stage.id}-${name}`));
  if (location instanceof HTMLInputElement) location.value = state.findingAt;
  (index < 0 ? location : evidence)?.focus();
}

/** @param {Task} stage */
function findingForm(stage) {
  const form = formOf("finding", stage.id);
  return h("li.finding", { "data-key": "new" }, form.whole([button("Cancel", "unfind"), h("button.primary", {}, "Add finding")],
    h("div.pair", {}, form.text("input", "location", "Where", { required: true }), form.choice("severity", "Severity", SEVERITIES, "major")),
    form.text("textarea", "evidence", "What is wrong", { required: true, rows: 2 }),
    form.text("textarea", "fix", "How to fix it", { required: true, rows: 2 }),
  ));
}

/** @param {{ added: number, removed: number }} file */
function tally({ added, removed }) {
  return h("span.tally", {}, added > 0 && h("span.plus", {}, `+${added.toLocaleString()}`), removed > 0 && h("span.minus", {}, `−${removed.toLocaleString()}`));
}

/** @param {DiffFile} file */
const fileHref = ({ path }) => href({ file: path, at: undefined });

/** @param {Scene} scene */
function fileList({ diff, findings, file: shown }) {
  const rows = diff.files.slice(0, FILES_LISTED).map((file) => {
    const [cut, count] = [file.path.lastIndexOf("/") + 1, findings.filter((each) => each.file === file).length];
    return h("li", { "data-key": file.path }, h("a.line", { href: fileHref(file), title: file.path, "aria-current": file === shown && "true" },
      h("span.grow", {}, h("bdi", {}, file.path.slice(cut)), " ", h("bdi.quiet", {}, file.path.slice(0, cut))),
      count > 0 && h("span.badge", {}, count, h("span.unseen", {}, " findings")),
      tally(file),
    ));
  });
  const leftOut = diff.left_out.map(({ path, reason }) => h("li.marks", {}, h("code", {}, path), chip(reason.replaceAll("_", " "), "waiting")));
  return h("nav.files", { "aria-label": "Files" }, section("Files", rows, diff.files.length - rows.length), section("Left out", leftOut));
}

/** @param {Scene} scene */
function fileView({ detail, diff, findings, file, stage }) {
  /** By the index of the line. What is on no line that is shown goes above the file, at -1. @type {Map<number, Child[]>} */
  const under = new Map();
  /** @type {(location: string, line: number | null, content: Child) => void} */
  const put = (location, line, content) => {
    const index = file ? patchOf(file).indexOf(location, line) : -1;
    under.set(index, [...(under.get(index) ?? []), content]);
  };
  for (const { found, line } of findings.filter((each) => file && each.file === file)) {
    const element = finding(found);
    element.toggleAttribute("data-target", found.location === state.route.at);
    put(found.location, line, element);
  }
  if (stage && state.findingAt !== undefined) {
    const [named, line] = placeOf(state.findingAt, detail, diff);
    if (named === file) put(state.findingAt, line, findingForm(stage));
  }
  const above = under.has(-1) && h("ul.under", {}, under.get(-1));
  if (!file) return h("section.file", {}, above, h("p.nothing", {}, diff.commit ? "No file differs." : "There is no git repository, so there is no diff."));
  const place = diff.files.indexOf(file);
  /** @type {(id: string, label: string, other: DiffFile | undefined) => Child} */
  const step = (id, label, other) => other && h("a.button.plain", { id, href: fileHref(other) }, label);
  return h("section.file", { "data-key": file.path, "aria-label": file.path, tabindex: 0 },
    h("div.file-heading", {},
      h("code.path", {}, file.path),
      patchOf(file).notes.map((note) => chip(note.replace(/^rename/, "renamed").replace("Binary", "binary"))),
      h("span.end.controls", {},
        stage && button("Add a finding", "line", "-1"),
        step("previous-file", "Previous", diff.files[place - 1]),
        step("next-file", "Next", diff.files[place + 1]),
      ),
    ),
    above,
    file.patch === null
      ? h("div.nothing", {}, h("p", {}, "The diff is too large to show this file."), h("code", {}, `calc task diff ${state.route.review}`))
      : lines(file, Boolean(stage), under),
  );
}

/** @param {Scene} scene */
function verdict({ stage, work, diff }) {
  if (!stage) {
    const isFinal = work.status === "done" && diff.commit === (work.evidence?.commit ?? diff.commit);
    return isFinal && h("div.controls", {}, button("Request changes", "prompt", "reopen"), h("span.quiet", {}, "reopens the task"));
  }
  const form = formOf("verdict", stage.id);
  const buttons = [h("button.plain", { value: "reject" }, "Request changes"), h("button.primary", { value: "approve" }, "Approve")];
  return form.whole(buttons,
    h("h3", {}, "Your verdict on ", stage.id),
    h("p.quiet", {}, "Press a line's number to add a finding. ",
      stage.owner && stage.owner !== HUMAN && `${stage.owner} is reviewing this, and your finding or verdict takes that over.`),
    form.ticks("unmet", "Tick any criterion that is not met", work.criteria),
    form.text("textarea", "summary", "Summary", { rows: 2 }),
  );
}

/** The author's summary of this round, and the verdicts on it. @param {Scene} scene */
function accounts({ work, round }) {
  const entries = round.length
    ? work.log.filter(({ tasks }) => round.some(({ id }) => tasks.includes(id)))
    : [work.log.findLast(({ kind }) => kind === "done") ?? work.notes.findLast(({ kind }) => kind === "checkpoint")];
  const isBlind = work.status === "review" && !entries.some((entry) => entry?.kind === "submit");
  return [
    isBlind && h("p.quiet", {}, "The review is blind: the author's summary, and what CALC saw of the work, show after the first finding or verdict."),
    section("Summaries", entries.flatMap((entry) => (entry ? remark(entry) : []))),
  ];
}

/** @param {Scene} scene */
function aside(scene) {
  const { detail, work, round, findings, stage } = scene;
  const rounds = detail.reviews.map((each) => h("li", { "data-key": each.id },
    h("a.row", { href: diffHref(each.id), "aria-current": round.includes(each) && "true" },
      statusIcon(each), h("span.id.grow", {}, each.id), each.owner && who(each.owner),
      h("span.quiet", {}, each.verdict ?? (isClosed(each) ? "withdrawn" : "open")))));
  const isEarlier = round.length > 0 && !work.stages.includes(round[0]?.id ?? "");
  return h("section.aside", { "aria-label": "The review", tabindex: 0 },
    isEarlier && h("p.warning", {}, "This is an earlier round. ", h("a.link", { href: diffHref(work.id) }, "Show the latest work")),
    !isEarlier && landing(detail),
    verdict(scene),
    !stage && criteria(work),
    accounts(scene),
    section("Findings", findings.map(({ found, file }) => (file
      ? h("li", {}, h("a.row", { href: href({ file: file.path, at: found.location }) }, chip(found.severity, found.severity), h("code.grow", {}, found.location)))
      : finding(found)))),
    section("Rounds", rounds),
    work.body && h("section.listed", {}, h("h3", {}, "Details"), markdown(work, "body")),
  );
}

export function review() {
  const { work: detail, diff, failures } = state;
  if (!detail) return problem(failures.work);
  const work = detail.subject ?? detail.task;
  const scene = diff && sceneOf(detail, diff);
  const sum = (/** @type {"added" | "removed"} */ side) => diff?.files.reduce((total, file) => total + file[side], 0) ?? 0;
  return [
    h("div.review-heading", {},
      taskLink(work.id),
      h("h2", { dir: "auto" }, work.title),
      h("span.status", {}, statusIcon(work), STATUS_NAMES[work.status]),
      work.owner && who(work.owner),
      diff && h("span.end.marks.quiet", {},
        counted(diff.files.length, "file"), tally({ added: sum("added"), removed: sum("removed") }),
        diff.commit && h("code", {}, diff.commit.slice(0, 10)),
        !diff.review && !isClosed(work) && [chip("not submitted", "waiting"), button("Read again", "reread")],
      ),
    ),
    problem(failures.diff),
    scene && h("div.review.reading", {}, fileList(scene), fileView(scene), aside(scene)),
  ];
}
