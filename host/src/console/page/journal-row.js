// One entry: a line that says who asked and who decided, which opens to the whole story.

import { link } from "./address.js";
import { badge, element, fill } from "./elements.js";
import { Fold } from "./fold.js";
import { untrusted } from "./text.js";
import { time } from "./time.js";

/**
 * @typedef {import("./elements.js").Child} Child
 *
 * @typedef {object} Decision
 * @property {number} id
 * @property {"allowed" | "denied" | "undone" | "expired"} decision
 * @property {string} at
 * @property {string | null} by
 * @property {boolean} verified
 * @property {string | null} reason
 *
 * @typedef {object} Attempt
 * @property {number} id
 * @property {string} at
 * @property {boolean} began
 * @property {boolean} ended
 * @property {number} times
 * @property {string} outcome
 * @property {string | null} reason
 * @property {number | null} duration_ms
 * @property {number | null} requests
 * @property {string | null} price
 * @property {string | null} content
 *
 * @typedef {object} Entry
 * @property {number} id
 * @property {string} type
 * @property {string} occurred_at
 * @property {string} caller
 * @property {string | null} tool
 * @property {string | null} work_id
 * @property {string | null} approval
 * @property {string | null} outcome
 * @property {any} details
 * @property {string | null} details_text
 * @property {Decision[]} decisions
 * @property {Attempt[]} attempts
 */

/** @type {Record<string, import("./elements.js").Tone>} The common ones. Any other is an error's code. */
export const OUTCOMES = {
  ok: "good",
  unknown: "warn",
  needs_approval: "warn",
  allowed: "warn",
  denied: "bad",
  expired: "",
  cancelled: "",
  blocked: "bad",
  invalid_arguments: "bad",
  not_found: "bad",
  rate_limited: "bad",
  timeout: "bad",
  unavailable: "bad",
};

const DECISIONS = { allowed: "Allowed", denied: "Denied", undone: "Decision taken back", expired: "Expired" };
/** The keys of a payload that say most, the best first. */
const GISTS = ["to", "objective", "question", "answer", "summary", "name", "reason"];
const MAX_GIST = 200;

/** @param {string} outcome */
export const outcomeName = (outcome) => (outcome === "allowed" ? "allowed, not made" : outcome.replaceAll("_", " "));

/** @param {string} outcome */
const outcomeBadge = (outcome) => badge(outcomeName(outcome), OUTCOMES[outcome] ?? "bad");

/**
 * The name stands last, so that it cannot pass for the word on whether it is verified.
 * @param {{ by: string | null, verified: boolean }} deed
 * @returns {Child[]}
 */
export const byWhom = ({ by, verified }) =>
  by ? [" by ", badge(verified ? "verified" : "unverified", verified ? "good" : ""), " ", untrusted(by)] : [];

/**
 * Draws a part of the page, and again only if its data has changed, so that a selection in it lasts.
 * @template Data
 * @param {HTMLElement} parent
 * @param {Data} data
 * @param {(data: Data) => Child[]} draw
 */
export function drawIfChanged(parent, data, draw) {
  const text = JSON.stringify(data);
  if (drawn.get(parent) !== text) fill(parent, ...draw(data));
  drawn.set(parent, text);
}

/** @type {WeakMap<HTMLElement, string>} */
const drawn = new WeakMap();

/**
 * As `drawIfChanged`, for each item of a list.
 * @template Item
 * @param {HTMLElement} list
 * @param {Item[]} items
 * @param {(item: Item) => Child[]} draw
 */
export function drawItems(list, items, draw) {
  while (list.children.length > items.length) list.lastChild?.remove();
  items.forEach((item, index) => {
    drawIfChanged(/** @type {HTMLElement} */ (list.children[index] ?? list.appendChild(element("li"))), item, draw);
  });
}

/** @param {Entry} entry */
export function entryRow(entry) {
  const isCall = entry.type === "call";
  const [verdict, outcome] = ["verdict", "outcome"].map((className) => element("span", { className }));
  const steps = element("ol", { className: "steps" });
  const heading = element(
    "summary",
    {},
    time(entry.occurred_at),
    element("b", {}, ...(isCall ? [untrusted(entry.tool ?? "")] : headline(entry))),
    element("span", { className: "caller" }, isCall ? "Requested by " : "For ", untrusted(entry.caller)),
    verdict,
    outcome,
  );
  const links = element(
    "p",
    { className: "links" },
    entry.approval && link({ view: "journal", approval: entry.approval }, "Approval ", untrusted(entry.approval)),
    entry.work_id && link({ view: "work", work: entry.work_id }, untrusted(entry.work_id)),
  );
  const details = entry.details_text && new Fold(entry.details_text).element;
  const story = element("div", { className: "story" }, links, details, steps);

  /** @param {Entry} now */
  const update = ({ decisions, attempts, outcome: name }) => {
    drawIfChanged(outcome, name, () => [name && outcomeBadge(name)]);
    // An approval that expired unused was still allowed by somebody.
    const last = decisions.filter(({ by }) => by).at(-1);
    drawIfChanged(verdict, last ?? null, () => (last ? [DECISIONS[last.decision], ...byWhom(last)] : []));
    const inOrder = [...attempts, ...decisions].sort((one, other) => one.id - other.id);
    drawItems(steps, inOrder, (step) => [
      time(step.at),
      element("div", {}, ...("decision" in step ? decided(step) : attempted(step))),
    ]);
  };
  update(entry);
  return { element: element("details", { className: isCall ? "call" : "event" }, heading, story), heading, update };
}

/**
 * What an event that is no call was, and the start of what it was about.
 * @param {Entry} event
 */
function headline({ type, details }) {
  const about = GISTS.map((key) => details?.[key]).find((value) => typeof value === "string");
  return [type.replaceAll(/[._]/g, " "), about && ": ", about && untrusted(about.slice(0, MAX_GIST))];
}

/** @param {string | null} text */
const remark = (text) => text && element("p", { className: "remark" }, untrusted(text));

/** @param {Decision} decision */
function decided({ decision, by, verified, reason }) {
  return [element("b", {}, DECISIONS[decision]), ...byWhom({ by, verified }), remark(reason)];
}

/** @param {Attempt} attempt */
function attempted({ began, ended, times, outcome, reason, duration_ms, requests, price, content }) {
  const isHeld = outcome === "needs_approval" && !began;
  const facts = [
    times > 1 && `the last of ${times} times`,
    !ended && "it still runs, or its server has stopped",
    duration_ms !== null && `${Math.ceil(duration_ms).toLocaleString()} ms`,
    (requests ?? 1) > 1 && `${requests} requests`,
    price && `price ${price}`,
  ];
  return [
    element("b", {}, began ? "Called " : isHeld ? "Held for approval " : "Refused "),
    !isHeld && outcomeBadge(outcome),
    element("span", { className: "quiet" }, " ", facts.filter(Boolean).join(" · ")),
    // What a held call is told is only how to go on.
    !isHeld && remark(reason ?? content),
  ];
}
