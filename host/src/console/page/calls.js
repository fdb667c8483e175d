// The calls and questions that wait for a person. So that nothing moves under the pointer, what is new is added at the
// end, and a card only leaves when the person filters, turns the page or clears the list.

import { address, changeAddress, filters } from "./address.js";
import { explain, get, pause } from "./api.js";
import { ApprovalCard } from "./approval-card.js";
import { element, fill, showTrouble } from "./elements.js";
import { QuestionCard } from "./question-card.js";

/**
 * @typedef {import("./entry.js").Me} Me
 * @typedef {import("./approval-card.js").Approval} Approval
 * @typedef {import("./question-card.js").Question} Question
 * @typedef {{id: string, element: HTMLElement, isWaiting: boolean, isOver: boolean}} Card
 *
 * @typedef {object} Listing
 * @property {Approval[]} approvals
 * @property {Question[]} questions
 * @property {number} total How many match, on all pages.
 * @property {number} waiting
 * @property {string | null} next Where the next page starts.
 * @property {string} cursor
 */

const PER_PAGE = 100;
const RETRY_MS = 2000;

/** @type {import("./address.js").Field[]} */
const FILTERS = [
  { name: "id", label: "Id" },
  { name: "caller", label: "Caller" },
  { name: "tool", label: "Tool" },
  { name: "show", label: "Show", options: { "": "Waiting", all: "All" } },
];

/**
 * @param {HTMLElement} root
 * @param {Me} me
 */
export function showCalls(root, me) {
  const list = new CallList(me);
  const form = filters(FILTERS, () => list.restart());
  fill(root, form, list.bar, list.element, list.empty);
  list.restart();
}

class CallList {
  /** @type {Map<string, Card>} Also those that are filtered out, with what was typed in them. */
  #cards = new Map();
  /** @type {Set<string>} A list of all calls would bring these back with its next change. */
  #cleared = new Set();
  #watching = new AbortController();
  /** @type {Listing | undefined} */
  #listing;
  #me;

  #count = element("p", { role: "status" });
  #clear = element("button", { onclick: () => this.#clearDecided() }, "Clear decided");
  #first = element("button", { onclick: () => this.#turnTo(""), ariaLabel: "First page" }, "First");
  #next = element("button", { onclick: () => this.#turnTo(this.#listing?.next), ariaLabel: "Next page" }, "Next");

  bar = element("div", { className: "bar" }, this.#count, this.#clear, this.#first, this.#next);
  element = element("div", { className: "cards" });
  empty = element("div", { className: "empty" });

  /** @param {Me} me */
  constructor(me) {
    this.#me = me;
  }

  /** Shows what the address asks for. The list empties at once, so that it cannot change under a later click. */
  restart() {
    this.#watching.abort();
    this.#watching = new AbortController();
    this.#listing = undefined;
    this.#cleared.clear();
    fill(this.element);
    this.#summarize();
    this.#watch(this.#watching.signal);
  }

  /** @param {string | null | undefined} after */
  #turnTo(after) {
    if (typeof after !== "string" || after === (address().after ?? "")) return;
    changeAddress({ after }, true);
    this.restart();
  }

  #clearDecided() {
    for (const [id, card] of this.#cards) {
      if (card.isWaiting) continue;
      card.element.remove();
      this.#cards.delete(id);
      this.#cleared.add(id);
    }
    this.#summarize();
  }

  /** @param {AbortSignal} signal */
  async #watch(signal) {
    const { id, caller, tool, show, after } = address();
    // The link to a call shows it whatever has become of it.
    const query = { id, caller, tool, after, status: id || show ? "" : "pending", limit: PER_PAGE };
    let cursor = "";
    while (!signal.aborted) {
      try {
        /** @type {Listing} */
        const listing = await get("approvals", { ...query, cursor }, signal);
        this.#listing = listing;
        await this.#refreshAllBut(this.#add(listing), signal);
        cursor = listing.cursor;
        showTrouble("");
      } catch (error) {
        if (signal.aborted) return;
        cursor = "";
        showTrouble(`${explain(error)} What you see may be out of date.`);
        await pause(RETRY_MS);
      }
    }
  }

  /**
   * @param {Listing} listing
   * @returns {Set<string>} The ids in it.
   */
  #add(listing) {
    const cards = this.#update(listing).filter((card) => card.isWaiting || !this.#cleared.has(card.id));
    this.element.append(...cards.map((card) => card.element).filter((card) => !card.isConnected));
    this.#summarize();
    return new Set(cards.map((card) => card.id));
  }

  /**
   * A card stays when the listing no longer has it, so its state is asked for.
   * @param {Set<string>} fresh
   * @param {AbortSignal} signal
   */
  async #refreshAllBut(fresh, signal) {
    const shown = [...this.#cards.values()].filter((card) => card.element.isConnected);
    const stale = shown.filter((card) => !card.isOver && !fresh.has(card.id));
    while (stale.length) {
      const asked = stale.splice(0, PER_PAGE);
      const found = this.#update(await get("approvals", { ids: asked.map(({ id }) => id).join() }, signal));
      for (const card of asked) if (card instanceof QuestionCard && !found.includes(card)) card.close();
    }
  }

  /**
   * Brings the card of each question and call up to date, or makes it.
   * @param {Listing} listing
   */
  #update({ questions, approvals }) {
    return [
      ...questions.map((question) => this.#card(QuestionCard, question.call_id, question)),
      ...approvals.map((approval) => this.#card(ApprovalCard, approval.id, approval)),
    ];
  }

  /**
   * @template State
   * @param {new (state: State, me: Me) => Card & {update(state: State): void}} Kind
   * @param {string} id
   * @param {State} state
   * @returns {Card}
   */
  #card(Kind, id, state) {
    const known = this.#cards.get(id);
    const card = known instanceof Kind ? known : new Kind(state, this.#me);
    card.update(state);
    this.#cards.set(id, card);
    return card;
  }

  #summarize() {
    const { id, caller, tool, after } = address();
    const { waiting = 0, total = 0, next = null } = this.#listing ?? {};
    const isFiltered = id || caller || tool;
    const shown = this.element.childElementCount;
    const counts = [
      `${waiting.toLocaleString()} waiting`,
      isFiltered && `${total.toLocaleString()} found`,
      (after || next) && `${shown} on this page`,
    ];
    const said = this.#listing ? counts.filter(Boolean).join(", ") : "Loading…";
    // A screen reader repeats whatever is written here.
    if (this.#count.textContent !== said) this.#count.textContent = said;
    document.title = waiting ? `(${waiting}) Approvals` : "Approvals";
    this.#first.ariaDisabled = String(!after);
    this.#next.ariaDisabled = String(!next);

    const [heading, advice] =
      isFiltered || after
        ? ["Nothing matches", "The journal has the calls that ended long ago."]
        : ["Nothing is waiting", "Calls that need your approval appear here as they come."];
    fill(this.empty, element("h2", {}, heading), element("p", {}, advice)).hidden = !this.#listing || shown > 0;
  }
}
