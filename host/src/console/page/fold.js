// JSON of which only the beginning shows until the person asks for the rest.

import { explain } from "./api.js";
import { element, fill } from "./elements.js";
import { beginning, untrustedJson } from "./text.js";

const FOLDED_WIDTH = 320;

/**
 * @typedef {object} Rest Where to get a text of which only the beginning is at hand.
 * @property {number} size In bytes.
 * @property {() => Promise<string | null>} load
 */

export class Fold {
  /** Whether all of the text has been on the page. */
  wasShown = false;
  #text;
  #start;
  #rest;
  #size;
  #onShown;

  #block = element("pre");
  #toggle = element("button", { className: "link", type: "button", onclick: () => this.#turn() });
  /** The button is above the text, so that it stays where it is. */
  element = element("div", { className: "fold" }, this.#toggle, this.#block);

  /**
   * @param {string} text Indented.
   * @param {Rest} [rest]
   * @param {() => void} [onShown]
   */
  constructor(text, rest, onShown) {
    // A JSON string holds no line break, so this changes no value.
    const line = text.replaceAll(/\n */g, " ");
    this.#text = text;
    this.#start = beginning(line, FOLDED_WIDTH);
    this.#rest = rest;
    this.#size = rest
      ? `${Math.ceil(rest.size / 1000).toLocaleString()} kB`
      : `${text.length.toLocaleString()} characters`;
    this.#onShown = onShown;
    this.wasShown = this.#toggle.hidden = !rest && this.#start === line;
    this.#close();
  }

  #turn() {
    if (this.#toggle.ariaExpanded === "true") this.#close();
    else this.#open();
  }

  #close() {
    this.#toggle.ariaExpanded = "false";
    this.#toggle.textContent = `Folded. Show all ${this.#size}`;
    this.#block.removeAttribute("tabindex");
    fill(this.#block, untrustedJson(this.#start), !this.#toggle.hidden && " …");
  }

  async #open() {
    this.#toggle.ariaExpanded = "true";
    this.#toggle.textContent = `All ${this.#size} are shown. Fold`;
    this.#block.tabIndex = 0;
    const trouble = await this.#load();
    if (this.#toggle.ariaExpanded === "false") return;
    fill(this.#block, trouble ?? untrustedJson(this.#text));
    if (trouble) return;
    this.wasShown = true;
    this.#onShown?.();
  }

  /** @returns {Promise<string | undefined>} Why the rest cannot be shown, if so. */
  async #load() {
    const rest = this.#rest;
    if (!rest) return;
    // It takes its full height now, or the page would move when the text arrives.
    this.element.classList.add("tall");
    fill(this.#block, "Loading…");
    try {
      const whole = await rest.load();
      if (whole === null) return "They are no longer kept.";
      [this.#text, this.#rest] = [whole, undefined];
    } catch (error) {
      return explain(error);
    }
  }
}
