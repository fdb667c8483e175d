// A question that an agent asks in the course of a work.

import { get } from "./api.js";
import { StatusLine, by, origin, send, signature, whyNot } from "./card.js";
import { element } from "./elements.js";
import { untrusted } from "./text.js";

/**
 * @typedef {object} Question
 * @property {string} call_id
 * @property {string} question
 * @property {string} asked_at
 * @property {string} caller
 * @property {string} work_id
 * @property {string} objective
 * @property {string | null} [answer]
 * @property {string | null} [answered_by]
 * @property {boolean | null} [answered_verified]
 */

export class QuestionCard {
  #me;
  #status = new StatusLine("Question");
  /** @type {Partial<Question> | undefined} How it ended. Without an answer, its work ended first. */
  #end;
  #clicks = Promise.resolve();

  #answer = element("textarea", { rows: 2, placeholder: "Your answer", ariaLabel: "Answer", maxLength: 10_000 });
  #send = element("button", { className: "primary", onclick: () => this.#click() }, "Send");

  /**
   * @param {Question} question
   * @param {import("./entry.js").Me} me
   */
  constructor(question, me) {
    this.id = question.call_id;
    this.#me = me;
    this.element = element(
      "article",
      { className: "card question", ariaLabel: "Question" },
      element("div", { className: "heading" }, element("h2", {}, "Question")),
      origin(question, question.asked_at),
      element("p", { className: "asked", dir: "auto" }, untrusted(question.question)),
      element("div", { className: "controls" }, this.#status.element, this.#answer, this.#send),
    );
    this.#status.showState("", "Waits for an answer");
  }

  get isWaiting() {
    return !this.#end;
  }

  get isOver() {
    return !this.isWaiting;
  }

  /** @param {Question} question */
  update(question) {
    if (question.answer) this.close(question);
  }

  /** @param {Partial<Question>} [end] */
  close(end = {}) {
    if (this.#end?.answer) return;
    this.#end = end;
    this.#send.ariaDisabled = "true";
    this.element.dataset.status = end.answer ? "answered" : "expired";
    const { answer, answered_by, answered_verified } = end;
    if (!answer) return this.#status.showState("", "Closed with its work.");
    this.#status.showState("good", "Answered", ...by(answered_by, answered_verified), ": ", untrusted(answer));
  }

  #click() {
    const answer = this.#answer.value.trim();
    this.#clicks = this.#clicks.then(async () => this.#status.showNote(await this.#submit(answer)));
  }

  /**
   * @param {string} answer
   * @returns {Promise<string>} Why it had no effect, or nothing.
   */
  async #submit(answer) {
    if (this.#end) return this.#end.answer === answer ? "" : "Too late.";
    if (!answer) return "Type an answer first.";
    const lookUp = async () => {
      const [present] = (await get("approvals", { ids: this.id })).questions;
      if (present) this.update(present);
      else this.close();
    };
    const body = { answer, ...signature(this.#me) };
    const { reply, refusal } = await send(`questions/${this.id}`, body, this.#status, lookUp);
    if (refusal?.answer?.question) this.update(refusal.answer.question);
    if (!reply) return this.#end ? this.#submit(answer) : whyNot(refusal);
    this.close({ answer, answered_by: this.#me.name, answered_verified: this.#me.verified });
    return "";
  }
}
