// One file's patch as numbered lines, which get their colours only once they are to be drawn.

import { colouring } from "./syntax.js";

/** @import { DiffFile, Line } from "./types.js" */

/** A longer line is minified code or data. */
const LONGEST_COLOURED = 1000;

export class Patch {
  /** @type {Line[]} */
  lines = [];
  /** What git says of the file as a whole, such as `rename from a.rs`. @type {string[]} */
  notes;
  #colour;
  #coloured = 0;
  /** The span of syntax that is open before and after the change. */
  #open = { before: -1, after: -1 };

  /** @param {DiffFile} file */
  constructor({ path, patch }) {
    const rows = (patch ?? "").split("\n").slice(0, -1);
    const start = rows.findIndex((row) => row.startsWith("@@"));
    const header = rows.splice(0, start < 0 ? rows.length : start);
    this.notes = header.flatMap((row) => /^(new file|deleted file|rename from .*|new mode .*|Binary file)/.exec(row)?.[0] ?? []);
    this.#colour = colouring(path);
    let [before, after] = [0, 0];
    for (const row of rows) {
      const sign = /** @type {Line["sign"]} */ (row[0] ?? " ");
      if (sign === "@") [before = 0, after = 0] = /-(\d+)\S* \+(\d+)/.exec(row)?.slice(1).map(Number) ?? [];
      this.lines.push({ sign, text: sign === "@" ? row : row.slice(1).replace(/\r$/, ""), before, after });
      if (sign === " " || sign === "-") before++;
      if (sign === " " || sign === "+") after++;
    }
  }

  /**
   * @param {number} start
   * @param {number} end
   */
  coloured(start, end) {
    for (const line of this.lines.slice(this.#coloured, end)) {
      if (line.sign === "@") this.#open = { before: -1, after: -1 };
      if (!"+- ".includes(line.sign) || line.text.length > LONGEST_COLOURED) continue;
      const [tokens, open] = this.#colour(line.text, line.sign === "-" ? this.#open.before : this.#open.after);
      line.tokens = tokens;
      if (line.sign !== "+") this.#open.before = open;
      if (line.sign !== "-") this.#open.after = open;
    }
    this.#coloured = Math.max(this.#coloured, end);
    return this.lines.slice(start, end);
  }

  /**
   * The location that a finding on a line gets. Its number is always one that the work has.
   * @param {string} path
   * @param {number} index
   */
  locationOf(path, index) {
    const line = this.lines[index];
    if (!line) return path;
    if (line.sign !== "-") return `${path}:${line.after}`;
    const isKept = (/** @type {Line} */ { sign }) => sign === "+" || sign === " ";
    const last = this.lines.findLast(isKept)?.after ?? 1;
    return `${path}:${Math.max(1, Math.min(line.after, last))} (removed line ${line.before})`;
  }

  /**
   * Which of the lines a location means, or -1 if the patch does not show it.
   * @param {string} location
   * @param {number | null} number The line that it names.
   */
  indexOf(location, number) {
    const removed = Number(/\(removed line (\d+)\)$/.exec(location)?.[1]);
    const isDeleted = this.notes.includes("deleted file");
    if (removed || isDeleted) return this.lines.findIndex(({ sign, before }) => sign === "-" && before === (removed || number));
    return this.lines.findIndex(({ sign, after }) => (sign === "+" || sign === " ") && after === number);
  }
}

/** @type {WeakMap<DiffFile, Patch>} */
const parsed = new WeakMap();

/** @param {DiffFile} file */
export function patchOf(file) {
  const patch = parsed.get(file) ?? new Patch(file);
  parsed.set(file, patch);
  return patch;
}
