// Builds the page. Strings only ever become text nodes, never markup.

/** @typedef {Node | string | null | undefined | false} Child Those that are absent are left out. */
/** @typedef {"good" | "warn" | "bad" | ""} Tone */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

/**
 * Replaces what an element holds.
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => child || []));
  return parent;
}

/**
 * @param {string} text
 * @param {Tone} [tone]
 */
export const badge = (text, tone = "") => element("span", { className: `badge ${tone}` }, text);

/**
 * An element of index.html.
 * @param {string} id
 */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Says what is wrong with the page as a whole, over the header, so that nothing moves.
 * @param {string} trouble Empty once all is well.
 */
export function showTrouble(trouble) {
  if (byId("trouble").textContent !== trouble) byId("trouble").textContent = trouble;
}

/**
 * Tells a screen reader.
 * @param {string} news
 */
export function announce(news) {
  const line = byId("news").appendChild(element("p", {}, news));
  setTimeout(() => line.remove(), 10_000);
}
