// Shows text that a caller or a backend wrote. It can hide nothing, and reorder nothing around it.

import { element, fill } from "./elements.js";

/** Characters that draw nothing, or that look like a plain space and are none. */
const INVISIBLE = /((?![ \n\t])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;
/** What stands between the quotes of a JSON string. The last may have been cut. */
const JSON_STRING = /"([^"\\]*(?:\\[^][^"\\]*)*)("?)/g;
const JSON_ESCAPE = /(\\u[0-9a-f]{4}|\\.)/i;
const PLAIN = /^[ -~]*$/;

const FOLD_LINES = 8;
const FOLD_CHARACTERS = 500;

/**
 * A name or a sentence, in the direction of its own script.
 * @param {string} text
 */
export const untrusted = (text) => element("bdi", {}, joined(marked(text)));

/**
 * JSON from left to right, with each string in the direction of its own script.
 * @param {string} text
 */
export function untrustedJson(text) {
  /** @type {(Node | string)[][]} */
  const pieces = [];
  let done = 0;
  for (const { 1: string, index } of text.matchAll(JSON_STRING)) {
    if (PLAIN.test(string)) continue;
    pieces.push(marked(text.slice(done, index + 1)), [jsonString(string)]);
    done = index + 1 + string.length;
  }
  return joined([...pieces.flat(), ...marked(text.slice(done))]);
}

/**
 * Escapes are set apart, or `\n` would read `n\` among Hebrew.
 * @param {string} string
 */
function jsonString(string) {
  /** @type {(piece: string, index: number) => (Node | string)[]} */
  const show = (piece, index) => (index % 2 ? [element("bdi", { dir: "ltr" }, piece)] : marked(piece));
  return element("bdi", {}, joined(string.split(JSON_ESCAPE).flatMap(show)));
}

/**
 * Puts its code point in the place of each invisible character.
 * @param {string} text
 */
function marked(text) {
  return text.split(INVISIBLE).map((piece, index) => {
    if (index % 2 === 0) return piece;
    const code = piece.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
    return element("bdi", { className: "invisible", dir: "ltr", title: "An invisible character" }, `U+${code}`);
  });
}

/**
 * One by one, since there may be more pieces than a function takes arguments.
 * @param {(Node | string)[]} pieces
 */
function joined(pieces) {
  const fragment = new DocumentFragment();
  for (const piece of pieces) if (piece) fragment.append(piece);
  return fragment;
}

/**
 * The lines and characters of a text that show while it is folded.
 * @param {string} text
 */
export function beginning(text) {
  const characters = [...text.slice(0, 2 * FOLD_CHARACTERS)].slice(0, FOLD_CHARACTERS);
  return characters.join("").split("\n", FOLD_LINES).join("\n");
}

/**
 * JSON of which only the beginning shows until the person asks for the rest.
 * @param {string} text
 */
export function folded(text) {
  const start = beginning(text);
  const block = element("pre", {}, untrustedJson(start));
  if (start === text) return block;
  const toggle = element("button", { className: "link", type: "button" });
  /** @param {boolean} isOpen */
  const show = (isOpen) => {
    toggle.textContent = isOpen ? "Fold" : `Show all ${text.length.toLocaleString()} characters`;
    toggle.ariaExpanded = String(isOpen);
    fill(block, untrustedJson(isOpen ? text : start), !isOpen && " …");
  };
  toggle.onclick = () => show(toggle.ariaExpanded === "false");
  show(false);
  // The button is above the text, so that it stays where it is.
  return element("div", { className: "fold" }, toggle, block);
}
