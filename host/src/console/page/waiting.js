// The approvals and questions that wait for a person.

import { api, explain, find, fromTemplate, part, pause } from "./common.js";

/**
 * @typedef {object} Approval
 * @property {string} id
 * @property {string} tool
 * @property {string} effect
 * @property {string} caller
 * @property {string} expires_at
 * @property {string} preview
 * @property {number} size
 * @property {string | null} arguments_text Absent from a list when it is large.
 *
 * @typedef {{call_id: string, question: string, caller: string, objective: string}} Question
 */

/** How long a decided card stays where it was. */
const LINGER_MS = 3000;
/** How long clicks are ignored after cards have moved, since they were aimed at another. */
const STEADY_MS = 700;

const list = find("#cards");
/** @type {Map<string, HTMLElement>} */
const cards = new Map();
let movedAt = 0;

/**
 * Adds what is new at the end, and leaves alone the cards that the person may be typing in.
 * @param {{approvals: Approval[], questions: Question[]}} pending
 */
export function showWaiting({ approvals, questions }) {
  const makers = new Map();
  for (const approval of approvals) makers.set(approval.id, () => approvalCard(approval));
  for (const question of questions) makers.set(question.call_id, () => questionCard(question));
  for (const [id, card] of cards) {
    if (!makers.has(id)) settle(card, "Decided elsewhere, or expired", "");
  }
  for (const [id, make] of makers) {
    if (!cards.has(id)) cards.set(id, list.appendChild(make()));
  }
  find("#count").textContent = String(makers.size);
  find("#count").hidden = makers.size === 0;
  find("#nothing").hidden = cards.size > 0;
  document.title = makers.size ? `(${makers.size}) Approvals` : "Approvals";
}

/** @param {Approval} approval */
function approvalCard(approval) {
  const { id, tool, effect, caller } = approval;
  const expires = new Date(approval.expires_at);
  const isSoon = expires.getTime() - Date.now() < 12 * 3600_000;
  const card = fromTemplate("approval", {
    id,
    tool,
    effect,
    caller,
    expires: `expires ${expires.toLocaleString([], { dateStyle: isSoon ? undefined : "medium", timeStyle: "short" })}`,
    arguments: approval.arguments_text ?? approval.preview,
  });
  part(card, "effect").dataset.tone = { destructive: "bad", write: "warn" }[effect] ?? "";
  if (approval.arguments_text === null) offerWholeArguments(card, approval);

  /** @param {"allow" | "deny"} decision */
  const verdict = (decision) => ({ decision, reason: part(card, "reason").value, by: "the page" });
  part(card, "allow").onclick = () => submit(card, `approvals/${id}`, verdict("allow"), "Allowed", "good");
  part(card, "deny").onclick = () => submit(card, `approvals/${id}`, verdict("deny"), "Denied", "bad");
  return card;
}

/**
 * Nobody should allow what they have not been shown.
 * @param {HTMLElement} card
 * @param {Approval} approval
 */
function offerWholeArguments(card, { id, size }) {
  const reveal = part(card, "reveal");
  reveal.textContent = `Show all ${Math.ceil(size / 1000).toLocaleString()} kB to allow`;
  reveal.hidden = false;
  part(card, "allow").disabled = true;
  reveal.onclick = async () => {
    try {
      part(card, "arguments").textContent = (await api(`approvals/${id}`)).arguments_text;
      reveal.hidden = true;
      part(card, "allow").disabled = false;
    } catch (error) {
      tell(card, explain(error), "bad");
    }
  };
}

/** @param {Question} question */
function questionCard({ call_id, question, caller, objective }) {
  const card = fromTemplate("question", { question, caller, objective });
  part(card, "send").onclick = () =>
    submit(card, `questions/${call_id}`, { answer: part(card, "answer").value }, "Answered", "good");
  return card;
}

/**
 * @param {HTMLElement} card
 * @param {string} path
 * @param {object} body
 * @param {string} done
 * @param {string} tone
 */
async function submit(card, path, body, done, tone) {
  if (performance.now() - movedAt < STEADY_MS) return;
  const controls = find("fieldset", card);
  controls.disabled = true;
  try {
    await api(path, body);
    settle(card, done, tone);
    // The poll may have settled it first, without knowing how.
    tell(card, done, tone);
  } catch (error) {
    tell(card, explain(error), "bad");
    controls.disabled = false;
  }
}

/**
 * @param {HTMLElement} card
 * @param {string} text
 * @param {string} tone
 */
async function settle(card, text, tone) {
  if (card.classList.contains("settled")) return;
  card.style.setProperty("--controls", `${find("fieldset", card).offsetHeight}px`);
  card.classList.add("settled");
  tell(card, text, tone);
  await pause(LINGER_MS);
  card.remove();
  movedAt = performance.now();
  cards.forEach((other, id) => other === card && cards.delete(id));
  find("#nothing").hidden = cards.size > 0;
}

/**
 * @param {HTMLElement} card
 * @param {string} text
 * @param {string} tone
 */
function tell(card, text, tone) {
  part(card, "status").textContent = text;
  part(card, "status").dataset.tone = tone;
}
