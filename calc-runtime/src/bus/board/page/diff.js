// One file's lines, with what belongs under some of them. A long file is drawn in steps, from the top.

import { cached, h } from "./dom.js";
import { patchOf } from "./patch.js";
import { redraw, state } from "./state.js";

/** @import { Child, DiffFile, Line } from "./types.js" */

/** More than a screen holds. */
const FIRST_LINES = 60;
const BLOCK_LINES = 120;
const STEP_LINES = 2 * BLOCK_LINES;
/** Past this many, the lines are drawn on request. */
const UNASKED_LINES = 10_000;
const KINDS = { "+": "added", "-": "removed", " ": "same", "@": "hunk", "\\": "hunk" };
/** These would hide or reorder the code around them. */
const UNSEEN = /([\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]|[^\P{Cc}\t])/u;

let drawn = { version: "", count: 0, most: 0 };
let isGrowing = false;

/** @param {string} text */
function visible(text) {
  if (!UNSEEN.test(text)) return text;
  const name = (/** @type {string} */ character) => `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  return text.split(UNSEEN).map((part, place) => (place % 2 ? h("span.control", {}, name(part)) : part));
}

/**
 * @param {Line} line
 * @param {number} index
 * @param {boolean} takesFindings
 */
function row({ sign, text, before, after, tokens = [[text]] }, index, takesFindings) {
  const code = h("code", {}, tokens.map(([part, kind]) => (kind ? h(`span.${kind}`, {}, visible(part)) : visible(part))));
  if (KINDS[sign] === "hunk") return h("div.code.hunk", {}, code);
  // The numbers and the sign are drawn by CSS, so that copying takes only the code.
  const numbers = { "data-before": sign !== "+" && before, "data-after": sign !== "-" && after };
  const label = `Add a finding on ${sign === "-" ? `removed line ${before}` : `line ${after}`}`;
  return h(`div.code.${KINDS[sign]}`, {},
    takesFindings
      ? h("button.numbers", { ...numbers, tabindex: -1, title: label, "aria-label": label, "data-action": "line", "data-value": index })
      : h("span.numbers", numbers),
    code,
  );
}

/** Draws more lines once the present ones are on screen. */
function grow() {
  if (isGrowing) return;
  isGrowing = true;
  const { version } = drawn;
  requestAnimationFrame(() => setTimeout(() => {
    isGrowing = false;
    if (drawn.version === version) drawn.count += STEP_LINES;
    redraw();
  }, 20));
}

/**
 * @param {DiffFile} file
 * @param {boolean} takesFindings
 * @param {Map<number, Child[]>} under What goes under a line, by its index.
 */
export function lines(file, takesFindings, under) {
  const [patch, version] = [patchOf(file), `${state.diff?.commit} ${file.path}`];
  if (drawn.version !== version) drawn = { version, count: FIRST_LINES, most: UNASKED_LINES };
  const wanted = Math.min(patch.lines.length, drawn.most);
  const count = Math.min(drawn.count, wanted);
  if (count < wanted) grow();
  const ends = new Set([...under.keys()].map((index) => index + 1).filter((end) => end > 0 && end < count));
  for (let end = FIRST_LINES; end < count; end += BLOCK_LINES) ends.add(end);
  const blocks = [...ends.add(count)].toSorted((one, other) => one - other).map((end, place, all) => {
    const start = all[place - 1] ?? 0;
    const build = () => patch.coloured(start, end).map((line, offset) => row(line, start + offset, takesFindings));
    return [
      cached(`lines-${start}-${end}`, `${version} ${takesFindings}`, build),
      end > 0 && under.has(end - 1) && h("ul.under", { "data-key": end }, under.get(end - 1)),
    ];
  });
  const left = patch.lines.length - wanted;
  return [
    h("div.lines", {}, blocks),
    left > 0 && h("button.more", { "data-action": "lines" }, `Show more (${left.toLocaleString()} lines left)`),
  ];
}

export function showMoreLines() {
  drawn.most += UNASKED_LINES;
}
