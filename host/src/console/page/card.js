// What the cards of calls and questions share: a height that never changes by itself, and clicks that always count.

import { link } from "./address.js";
import { Refusal, explain, pause, post } from "./api.js";
import { announce, element, fill } from "./elements.js";
import { untrusted } from "./text.js";
import { time } from "./time.js";

/** @typedef {import("./elements.js").Child} Child */

/** After this long without a reply, a decision is looked up. */
const REPLY_MS = 10_000;
const RETRY_MS = 1000;

/** Says how a card stands, and what came of the last click. It scrolls rather than grows. */
export class StatusLine {
  #note = element("b");
  #state = element("span");
  #subject;
  #lastSaid = "";
  element = element("p", { className: "status" }, this.#note, " ", this.#state);

  /** @param {string} subject What a screen reader calls the card. */
  constructor(subject) {
    this.#subject = subject;
  }

  /**
   * @param {import("./elements.js").Tone} tone
   * @param {Child[]} words
   */
  showState(tone, ...words) {
    fill(this.#note);
    fill(this.#state, ...words).className = tone;
    this.element.title = this.#state.textContent ?? "";
    // Others may decide hundreds, so only the card that the person is on speaks up.
    if (this.element.closest("article")?.matches(":focus-within")) this.#announce();
  }

  /** @param {string} note Stands before the state until that changes. */
  showNote(note) {
    fill(this.#note, note && untrusted(note));
    this.element.scrollTop = 0;
    // Each click that had no effect is answered, even in the same words.
    if (note) this.#lastSaid = "";
    this.#announce();
  }

  #announce() {
    const said = `${this.#subject}: ${this.element.textContent?.trim()}`;
    if (said !== this.#lastSaid) announce(said);
    this.#lastSaid = said;
  }
}

/**
 * Posts a change, and finds out the truth if that fails.
 * @param {string} path
 * @param {object} body
 * @param {StatusLine} status
 * @param {() => Promise<void>} lookUp Shows the present state.
 * @returns {Promise<{reply?: any, refusal?: Refusal}>} Neither, if the reply was lost.
 */
export async function send(path, body, status, lookUp) {
  status.showNote("Sending…");
  try {
    return { reply: await post(path, body, AbortSignal.timeout(REPLY_MS)) };
  } catch (error) {
    if (isFinal(error)) return { refusal: error };
  }
  status.showNote("No reply. Checking whether it arrived…");
  for (;;) {
    try {
      await lookUp();
      return {};
    } catch (error) {
      if (isFinal(error)) return { refusal: error };
      await pause(RETRY_MS);
    }
  }
}

/**
 * An error of the server or of a proxy leaves open whether the request took effect.
 * @param {unknown} error
 * @returns {error is Refusal}
 */
const isFinal = (error) => error instanceof Refusal && error.status < 500;

/** @param {Refusal} [refusal] */
export const whyNot = (refusal) => (refusal ? explain(refusal) : "That did not arrive. Try again.");

/**
 * With the shared token the server does not know the person, so the page names them.
 * @param {import("./entry.js").Me} me
 */
export const signature = (me) => (me.verified || !me.name ? {} : { by: me.name });

/**
 * The words "by unverified oncall", if a person is known. The mark comes first, where no name can push it out of sight.
 * @param {string | null | undefined} name
 * @param {boolean | null | undefined} isVerified
 * @returns {Child[]}
 */
export const by = (name, isVerified) => (name ? [" by ", !isVerified && "unverified ", untrusted(name)] : []);

/**
 * Who asked, when, and for which work.
 * @param {{caller: string, work_id: string | null, objective: string | null}} asked
 * @param {string} at
 */
export function origin({ caller, work_id, objective }, at) {
  const work = work_id && link({ view: "work", work: work_id }, untrusted(objective ?? work_id));
  const words = ["Asked by ", untrusted(caller), ", ", time(at), work && ", for ", work];
  return element("p", { className: "quiet brief" }, ...words);
}
