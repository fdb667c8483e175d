// One work: what it is for, where it stands, what it asked and which calls it made.

import { address, link } from "./address.js";
import { Refusal, explain, get, pause } from "./api.js";
import { badge, element, fill, showTrouble } from "./elements.js";
import { REFRESH_MS, entryList } from "./journal-list.js";
import { byWhom, drawIfChanged, drawItems } from "./journal-row.js";
import { untrusted } from "./text.js";
import { time } from "./time.js";

/**
 * @typedef {object} Exchange
 * @property {string} question
 * @property {string} asked_at
 * @property {{ text: string, at: string, via: string, by: string | null, verified: boolean } | null} answer
 *
 * @typedef {object} Work
 * @property {string} id
 * @property {string} status
 * @property {string} objective
 * @property {string} caller
 * @property {string | null} parent
 * @property {string} created_at
 * @property {string | null} result
 * @property {Exchange[]} questions
 * @property {boolean} has_more_questions
 */

/** @type {Record<string, import("./elements.js").Tone>} */
const TONES = { completed: "good", failed: "bad", waiting_input: "warn", waiting_approval: "warn" };

/** @param {HTMLElement} root */
export async function showWork(root) {
  document.title = "Work";
  /** @type {((work: Work) => void) | undefined} */
  let update;
  for (;;) {
    try {
      const work = await get(`works/${encodeURIComponent(address().work || "none")}`);
      (update ??= layOut(root, work))(work);
      showTrouble("");
    } catch (error) {
      const isFinal = error instanceof Refusal && [403, 404].includes(error.status);
      if (isFinal) return void fill(root, element("p", { className: "empty" }, explain(error)));
      showTrouble(explain(error));
    }
    do await pause(REFRESH_MS);
    while (document.hidden);
  }
}

/**
 * Shows what never changes, and gives a function that shows the rest.
 * @param {HTMLElement} root
 * @param {Work} work
 */
function layOut(root, { id, objective, caller, parent, created_at }) {
  const state = element("span", { className: "state" });
  const ending = element("p", { className: "remark" });
  const exchanges = element("ol", { className: "card steps exchanges" });
  const note = element("p", { className: "quiet" });
  const origin = [element("code", {}, id), " · begun by ", untrusted(caller), " · ", time(created_at)];
  const head = element(
    "div",
    { className: "card" },
    element("div", { className: "objective" }, element("h2", {}, untrusted(objective)), state),
    element("p", { className: "quiet" }, ...origin),
    ending,
    element(
      "p",
      { className: "links" },
      link({ view: "journal", work: id }, "All its entries"),
      parent && link({ view: "work", work: parent }, "The work that it is part of"),
    ),
  );
  const calls = entryList({ work: id, only: "calls" }, new AbortController().signal);
  const sections = [element("h2", {}, "Questions"), note, exchanges, element("h2", {}, "Calls"), calls];
  fill(root, element("div", { className: "work" }, head, ...sections));

  return (/** @type {Work} */ { status, result, questions, has_more_questions }) => {
    drawIfChanged(state, status, () => [badge(status.replaceAll("_", " "), TONES[status])]);
    drawIfChanged(ending, result, () => [result && untrusted(result)]);
    const lack = has_more_questions ? "Earlier ones are among its entries." : !questions[0] && "It has asked none.";
    drawIfChanged(note, lack, () => [lack]);
    const isOver = ["completed", "failed"].includes(status);
    drawItems(exchanges, questions.map((asked) => ({ ...asked, isOver })), exchange);
  };
}

/** @param {Exchange & { isOver: boolean }} exchange */
function exchange({ question, asked_at, answer, isOver }) {
  const asked = [time(asked_at), element("b", {}, untrusted(question))];
  const lack = isOver ? "Never answered" : "Not answered yet";
  if (!answer) return [...asked, element("span"), element("p", { className: "warn" }, lack)];
  const source = answer.via === "agent" ? ["Passed on by the agent"] : ["Answered", ...byWhom(answer)];
  const said = element("p", { className: "remark" }, untrusted(answer.text));
  return [...asked, time(answer.at), element("div", {}, element("span", { className: "quiet" }, ...source), said)];
}
