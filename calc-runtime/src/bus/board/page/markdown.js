// Markdown, from the server's tree. Only the elements named here are made, and HTML in it stays text.

import { h } from "./dom.js";

/** @import { Child, MarkdownNode } from "./types.js" */

const TAGS = new Map([
  ["paragraph", "p"], ["quote", "blockquote"], ["item", "li"], ["row", "tr"], ["cell", "td"], ["emphasis", "em"],
  ["strong", "strong"], ["struck", "del"], ["code", "code"], ["rule", "hr"],
]);

/**
 * @param {MarkdownNode} node
 * @returns {Child}
 */
function element(node) {
  if (typeof node === "string") return node;
  const [kind, detail, ...content] = node;
  const children = content.map(element);
  switch (kind) {
    // A text's headings are no part of the page's own outline.
    case "heading": return h("p.subheading", { "data-level": detail }, children);
    case "list": return detail === null ? h("ul", {}, children) : h("ol", { start: detail }, children);
    case "block": return h("pre", {}, children);
    case "table": return h("table", {}, children);
    case "head": return h("tr.head", {}, children);
    case "checkbox": return detail ? "☑ " : "☐ ";
    case "link": return link(String(detail), children);
    default: return h(TAGS.get(kind) ?? "span", {}, children);
  }
}

/**
 * An image is a link too, so that a text cannot make the page load anything.
 * @param {string} address
 * @param {Child[]} children
 */
function link(address, children) {
  if (!/^https?:\/\//i.test(address)) return [children, address && h("span.quiet", {}, ` (${address})`)];
  return h("a", { href: address, title: address, target: "_blank", rel: "noopener noreferrer" }, children.length ? children : address);
}

/**
 * One of a record's texts. It is plain if the server sent no tree, as for a very long one.
 * @template {string} Field
 * @param {Record<Field, string | null> & { markdown?: Record<string, MarkdownNode[]> }} record
 * @param {Field} field
 */
export function markdown(record, field) {
  const [text, tree] = [record[field], record.markdown?.[field]];
  return text && (tree ? h("div.prose.markdown", { dir: "auto" }, tree.map(element)) : h("p.prose", { dir: "auto" }, text));
}
