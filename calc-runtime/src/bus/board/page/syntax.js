// Syntax colours for a diff: comments, strings, numbers, keywords and names, a line at a time.
// A hunk starts anywhere, so this goes by a few marks for each language and parses nothing.

/** @import { Token } from "./types.js" */

/**
 * @typedef {object} Language
 * @property {string} names Its files' endings.
 * @property {string} [comment] A pattern for what starts a comment to the end of the line.
 * @property {[string, string, string][]} [spans] What may run over lines: its start, its end and its kind.
 * @property {string} [strings] A pattern for a string within a line.
 * @property {string} [keywords]
 */

const DOUBLE = String.raw`"(?:\\.|[^"\\])*"`;
const QUOTED = String.raw`${DOUBLE}|'(?:\\.|[^'\\])*'`;
/** @type {[string, string, string]} */
const BLOCK = ["/*", "*/", "comment"];
/** @type {[string, string, string]} */
const TRIPLE = ['"""', '"""', "string"];
/** @type {[string, string, string]} */
const BACKTICKS = ["`", "`", "string"];
const HASH = String.raw`(?<!\S)#`;
const FLOW = "if else for while break continue return true false";
const CLASSES = `${FLOW} do switch case default try catch finally throw new this super null class interface enum extends
  implements import public private protected static const void async await`;

/** @type {Language[]} */
const LANGUAGES = [
  { names: "js jsx mjs cjs ts tsx mts cts vue svelte", comment: "//", spans: [BLOCK, BACKTICKS],
    keywords: `${CLASSES} function let var export from of in as type typeof instanceof delete yield undefined readonly` },
  { names: "rs", comment: "//", spans: [BLOCK], strings: String.raw`${DOUBLE}|'(?:\\.[^']*|[^'\\])'`,
    keywords: `${FLOW} fn let mut const static pub use mod crate self super struct enum trait impl type where match loop in as
      ref move dyn async await unsafe` },
  { names: "go", comment: "//", spans: [BLOCK, BACKTICKS],
    keywords: `${FLOW} func var const type struct interface map chan package import go defer select switch case default range nil` },
  { names: "c h cc cpp cxx hpp m mm cs java kt kts scala swift dart php proto", comment: "//", spans: [BLOCK, TRIPLE],
    keywords: `${CLASSES} struct union typedef namespace using template package final override virtual int long char bool float
      double auto fun func function val var let guard protocol extension self nil nullptr include define in is as` },
  { names: "py pyi", comment: "#", spans: [TRIPLE, ["'''", "'''", "string"]],
    keywords: `if elif else for while break continue return def class import from as try except finally raise with yield lambda
      pass in is not and or async await assert del global match case None True False` },
  { names: "rb ex exs", comment: HASH,
    keywords: `${FLOW} def defp defmodule end do class module elsif unless case when begin rescue ensure yield require self nil` },
  { names: "sh bash zsh dockerfile makefile", comment: HASH,
    keywords: `${FLOW} then elif fi do done case esac in function local export FROM RUN COPY CMD ENV WORKDIR` },
  { names: "sql", comment: "--", spans: [BLOCK],
    keywords: `select from where insert into values update set delete create alter drop table index view on join left inner group
      order by having limit and or not null as primary key references default unique`.replace(/\w+/g, (word) => `${word} ${word.toUpperCase()}`) },
  { names: "yaml yml toml ini cfg tf", comment: HASH, keywords: "true false null" },
  { names: "json jsonc jsonl", comment: "//", strings: DOUBLE, keywords: "true false null" },
  { names: "css scss less", spans: [BLOCK], keywords: "important media import keyframes" },
  { names: "html htm xml svg", spans: [["<!--", "-->", "comment"]], strings: DOUBLE },
  { names: "md markdown", comment: "^#+ ", strings: "`[^`]+`" },
];

const NEVER = "(?!)";

/**
 * A function that colours one line of this file. It is given the span that the line starts in,
 * and returns the one that it ends in.
 * @param {string} path
 * @returns {(text: string, open: number) => [Token[], number]}
 */
export function colouring(path) {
  const ending = path.toLowerCase().split(/[./]/).at(-1) ?? "";
  const language = LANGUAGES.find(({ names }) => names.split(" ").includes(ending));
  if (!language) return (text) => [[[text]], -1];
  const { comment = NEVER, spans = [], strings = QUOTED } = language;
  const keywords = new Set(language.keywords?.split(/\s+/));
  const starts = spans.map(([start]) => start.replaceAll("*", "\\*")).join("|") || NEVER;
  const words = language.keywords ? String.raw`(?<number>\b\d[\w.]*)|[\p{L}_$][\p{L}\d_$]*` : NEVER;
  const pattern = new RegExp(`(?<span>${starts})|(?<comment>(?:${comment}).*)|(?<string>${strings})|${words}`, "gu");
  /** @type {(word: string, next: string | undefined) => string | undefined} */
  const kindOf = (word, next) => (keywords.has(word) ? "keyword" : /^[A-Z]\w*[a-z]/.test(word) ? "type" : next === "(" ? "call" : undefined);

  return (text, open) => {
    /** @type {Token[]} */
    const tokens = [];
    let done = 0;
    /** @type {(end: number, kind?: string) => void} */
    const take = (end, kind) => {
      if (end > done) tokens.push(kind ? [text.slice(done, end), kind] : [text.slice(done, end)]);
      done = end;
    };
    for (let from = 0; ; ) {
      const [, closer, kind] = spans[open] ?? [];
      if (closer) {
        const end = text.indexOf(closer, from);
        take((from = end < 0 ? text.length : end + closer.length), kind);
        if (end < 0) return [tokens, open];
      }
      pattern.lastIndex = from;
      const match = pattern.exec(text);
      if (!match) break;
      from = pattern.lastIndex;
      const group = Object.entries(match.groups ?? {}).find(([, found]) => found)?.[0] ?? kindOf(match[0], text[from]);
      open = group === "span" ? spans.findIndex(([start]) => start === match[0]) : -1;
      if (group) take(match.index);
      if (group && open < 0) take(from, group);
    }
    take(text.length);
    return [tokens, -1];
  };
}
