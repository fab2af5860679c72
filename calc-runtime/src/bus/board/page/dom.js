// Building elements, and bringing the page into line with them. No text is ever parsed as markup.

/** @import { Child } from "./types.js" */

const SVG = "http://www.w3.org/2000/svg";
const SVG_TAGS = new Set(["svg", "path", "line", "circle"]);

/**
 * @param {string} selector A tag and its classes, such as `p.quiet.small`.
 * @param {Record<string, string | number | boolean | null | undefined>} [attributes]
 * @param {Child[]} children Strings become text nodes.
 */
export function h(selector, attributes = {}, ...children) {
  const [tag = "div", ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag) ? document.createElementNS(SVG, tag) : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === null || value === undefined) continue;
    element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const node of nodes(children)) element.append(node);
  return element;
}

/**
 * @param {Child} child
 * @returns {Node[]}
 */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child === false || child === null || child === undefined || child === "") return [];
  return [child instanceof Node ? child : document.createTextNode(String(child))];
}

/** What makes two nodes the same one at different times. @param {Node} node */
function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return `${node.nodeName} ${node.id || (node.getAttribute("data-key") ?? node.getAttribute("class"))}`;
}

/**
 * Changes only what differs. A node that stays keeps its focus, selection, scroll position and
 * whatever was typed into it.
 * @param {Element} parent
 * @param {Child} content
 */
export function morph(parent, content) {
  const unused = Map.groupBy([...parent.childNodes].toReversed(), identity);
  const wanted = nodes(content).map((fresh) => {
    const kept = unused.get(identity(fresh))?.pop();
    if (kept) update(kept, fresh);
    return kept ?? fresh;
  });
  for (const stale of unused.values()) stale.forEach((node) => node.remove());
  let place = parent.firstChild;
  for (const node of wanted) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

/**
 * @param {Node} kept
 * @param {Node} fresh
 */
function update(kept, fresh) {
  if (standIns.has(fresh) || kept.isEqualNode(fresh)) return;
  if (!(kept instanceof Element && fresh instanceof Element)) {
    kept.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of kept.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) kept.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (kept.getAttribute(name) !== value) kept.setAttribute(name, value);
  }
  const chosen = fresh instanceof HTMLSelectElement && fresh.querySelector("option[selected]")?.getAttribute("value");
  morph(kept, [...fresh.childNodes]);
  // Once a person has chosen, the browser no longer goes by the attribute.
  if (chosen && kept instanceof HTMLSelectElement && kept.value !== chosen) kept.value = chosen;
}

/** @type {WeakSet<Node>} */
const standIns = new WeakSet();

/**
 * A `div` whose children are built only if the page does not have this version of it already.
 * Its parent must stay the same node for as long as the version does.
 * @param {string} id
 * @param {string} version
 * @param {() => Child} build
 */
export function cached(id, version, build) {
  const isCurrent = document.getElementById(id)?.dataset.version === version;
  const element = h("div", { id, "data-version": version }, !isCurrent && build());
  if (isCurrent) standIns.add(element);
  return element;
}

/** One of the elements in index.html. @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

let toastTimer = 0;

/** Shows a line for a moment, and has a screen reader say it. @param {string} text */
export function announce(text) {
  const toast = byId("toast");
  // Everything outside an open dialog is hidden from screen readers.
  const host = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
  if (toast.parentElement !== host) host.append(toast);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => {
    toast.textContent = text;
    toastTimer = setTimeout(() => toast.replaceChildren(), 6000);
  }, 50);
}
