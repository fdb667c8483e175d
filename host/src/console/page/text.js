// Shows text that a caller or a backend wrote. It can hide nothing, and reorder nothing around it.

import { element } from "./elements.js";

/** Characters that draw nothing, or that look like a plain space and are none. */
const INVISIBLE = /((?![ \n\t])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;
/** What stands between the quotes of a JSON string. The last may have been cut. */
const JSON_STRING = /"([^"\\]*(?:\\[^][^"\\]*)*)("?)/g;
const JSON_ESCAPE = /(\\u[0-9a-f]{4}|\\.)/i;
const RIGHT_TO_LEFT = /(?=\p{L})[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/gu;
const PLAIN = /^[ -~]*$/;
const MARK_WIDTH = "U+200B".length;

/**
 * A name or a sentence, in the direction of its own script.
 * @param {string} text
 */
export const untrusted = (text) => element("bdi", { dir: direction(text) }, joined(marked(text)));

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
  return element("bdi", { dir: direction(string) }, joined(string.split(JSON_ESCAPE).flatMap(show)));
}

/**
 * A browser goes by the first letter, so one Hebrew letter would turn an English sentence around.
 * @param {string} text
 */
function direction(text) {
  const count = (/** @type {RegExp} */ letters) => text.match(letters)?.length ?? 0;
  return 2 * count(RIGHT_TO_LEFT) > count(/\p{L}/gu) ? "rtl" : "ltr";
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
 * As much of a text as takes the room of so many letters.
 * @param {string} text
 * @param {number} width
 */
export function beginning(text, width) {
  let kept = "";
  for (const character of text) {
    width -= INVISIBLE.test(character) ? MARK_WIDTH : 1;
    if (width < 0) break;
    kept += character;
  }
  return kept;
}
