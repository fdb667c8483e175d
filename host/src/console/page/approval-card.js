// A call that needs approval. Each button keeps its place and its meaning in every state, so a click that comes late,
// or twice, never lands on another decision. None is ever `disabled`, which would lose both the click and the focus.

import { link } from "./address.js";
import { get } from "./api.js";
import { StatusLine, by, origin, send, signature, whyNot } from "./card.js";
import { badge, element } from "./elements.js";
import { Fold } from "./fold.js";
import { untrusted } from "./text.js";
import { time } from "./time.js";

/**
 * @typedef {"pending" | "allowed" | "denied" | "spent" | "expired"} Status
 * @typedef {"allow" | "deny" | "undo"} Decision
 *
 * @typedef {object} Denial
 * @property {string} id
 * @property {string | null} by
 * @property {boolean | null} verified
 * @property {string | null} at
 * @property {string | null} reason
 *
 * @typedef {object} Approval
 * @property {string} id
 * @property {Status} status
 * @property {number} version Grows with each change.
 * @property {boolean} changeable Whether a decision is still possible.
 * @property {string} tool
 * @property {string} effect
 * @property {string | null} title
 * @property {string | null} description
 * @property {string | null} method
 * @property {string | null} path
 * @property {string} caller
 * @property {string | null} work_id
 * @property {string | null} objective
 * @property {string} requested_at
 * @property {string} expires_at
 * @property {string} preview
 * @property {number} size
 * @property {string | null} arguments_text Absent from a list when it is large, and once the call is over.
 * @property {string | null} reason
 * @property {string | null} decided_by
 * @property {boolean | null} decided_verified
 * @property {string | null} decided_at
 * @property {Denial | null} denied_before
 * @property {string | null} refusal Why this person may not decide it.
 */

/** @type {Record<Decision, Status[]>} The states in which a decision has had its effect. */
const RESULTS = { allow: ["allowed", "spent"], deny: ["denied"], undo: ["pending"] };
/** @type {Record<string, import("./elements.js").Tone>} */
const TONES = { destructive: "bad", write: "warn", allowed: "good", spent: "good", denied: "bad" };

export class ApprovalCard {
  #approval;
  #me;
  #status;
  #arguments;
  #hasPreviewOnly;
  /** The version that this person's last decision gave. Any other decision is someone else's. */
  #ownVersion = -1;
  /** Clicks are carried out in the order in which they came. */
  #clicks = Promise.resolve();
  /** @type {Decision | undefined} */
  #lastClick;

  #reason = element("input", { placeholder: "Reason", ariaLabel: "Reason", maxLength: 1000 });
  #buttons = {
    undo: element("button", { className: "link undo", onclick: () => this.#click("undo") }, "Undo"),
    deny: element("button", { className: "danger deny", onclick: () => this.#click("deny") }, "Deny"),
    allow: element("button", { className: "primary allow", onclick: () => this.#click("allow") }, "Allow"),
  };

  /**
   * @param {Approval} approval
   * @param {import("./entry.js").Me} me
   */
  constructor(approval, me) {
    const { id, tool, arguments_text, preview, size, changeable } = approval;
    this.id = id;
    this.#approval = approval;
    this.#me = me;
    this.#status = new StatusLine(`${tool} ${id}`);
    const load = async () => (await get(`approvals/${id}`)).arguments_text;
    const rest = arguments_text === null && changeable ? { size, load } : undefined;
    this.#hasPreviewOnly = arguments_text === null && !changeable;
    this.#arguments = new Fold(arguments_text ?? preview, rest, () => this.#showButtons());

    const { undo, deny, allow } = this.#buttons;
    this.element = element(
      "article",
      { className: "card", ariaLabel: `${tool} ${id}` },
      ...describe(approval),
      this.#arguments.element,
      element("div", { className: "controls" }, this.#status.element, undo, this.#reason, deny, allow),
    );
    this.#show();
  }

  get isWaiting() {
    return this.#approval.status === "pending";
  }

  /** A spent call is allowed again if it turns out that nothing was sent. */
  get isOver() {
    return !this.#approval.changeable && this.#approval.status !== "spent";
  }

  /** @param {Approval} approval Ignored if it has been overtaken by a newer one. */
  update(approval) {
    const { version, changeable } = this.#approval;
    // Time alone ends the chance to decide, with no new version.
    const hasLapsed = approval.version === version && changeable && !approval.changeable;
    if (approval.version <= version && !hasLapsed) return;
    this.#approval = approval;
    this.#show();
  }

  /** @param {Decision} decision */
  #click(decision) {
    const reason = decision === "undo" ? undefined : this.#reason.value.trim();
    this.#lastClick = decision;
    this.#clicks = this.#clicks.then(async () => {
      // It was taken back while it waited its turn. Were it sent, the call could be made before the next click counts.
      if (decision === "allow" && this.#lastClick !== "allow") return;
      if (this.#has(decision)) return this.#status.showNote(this.#remarkOnRepeat(reason));
      this.#status.showNote(this.#obstacle(decision) ?? (await this.#decide(decision, reason)));
    });
  }

  /**
   * @param {Decision} decision
   * @param {string} [reason]
   * @returns {Promise<string>} Why it had no effect, or nothing.
   */
  async #decide(decision, reason) {
    const path = `approvals/${this.id}`;
    const { version } = this.#approval;
    const lookUp = async () => this.update(await get(path));
    const body = { decision, reason, version, ...signature(this.#me) };
    const { reply, refusal } = await send(path, body, this.#status, lookUp);
    const present = reply ?? refusal?.answer?.approval;
    if (present) this.update(present);
    if (reply || (!refusal && this.#has(decision))) {
      this.#ownVersion = (reply ?? this.#approval).version;
      this.#showButtons();
      return "";
    }
    if (!this.#approval.changeable) return "Too late.";
    return this.#approval.version === version ? whyNot(refusal) : "Someone else was first.";
  }

  /**
   * Why a decision cannot be made now, if so.
   * @param {Decision} decision
   */
  #obstacle(decision) {
    if (!this.#approval.changeable) return "Too late.";
    if (this.#approval.refusal) return "You may not decide this.";
    // Their decision may have appeared an instant before the click.
    if (decision !== "undo" && this.#isOthers()) return "Decided already; undo that first.";
    if (decision !== "allow") return null;
    if (this.#hasPreviewOnly) return "Reload the page to see the arguments.";
    return this.#arguments.wasShown ? null : "Part of the arguments is folded. Show all to allow.";
  }

  /**
   * The second half of a double click needs no remark.
   * @param {string} [reason]
   */
  #remarkOnRepeat(reason) {
    if (this.#isOthers()) return "Decided already.";
    return reason && reason !== this.#approval.reason ? "The reason was not changed; undo first." : "";
  }

  /** @param {Decision} decision */
  #has(decision) {
    return RESULTS[decision].includes(this.#approval.status);
  }

  #isOthers() {
    return !this.isWaiting && this.#approval.changeable && this.#approval.version !== this.#ownVersion;
  }

  #show() {
    const { status } = this.#approval;
    this.element.dataset.status = status;
    this.#status.showState(TONES[status] ?? "", ...standing(this.#approval));
    this.#showButtons();
  }

  #showButtons() {
    for (const decision of /** @type {Decision[]} */ (["undo", "deny", "allow"])) {
      this.#buttons[decision].ariaDisabled = String(this.#has(decision) || Boolean(this.#obstacle(decision)));
    }
  }
}

/**
 * What is asked for. It is drawn once, so that the card keeps its height.
 * @param {Approval} approval
 */
function describe(approval) {
  const { id, tool, effect, title, description, method, path, denied_before: denial } = approval;
  const purpose = description || title;
  return [
    element(
      "div",
      { className: "heading" },
      element("h2", {}, untrusted(tool)),
      badge(effect, TONES[effect]),
      link({ id }, element("code", {}, id)),
    ),
    (purpose || path) &&
      element(
        "p",
        { className: "purpose brief", title: purpose ?? "" },
        path && element("code", {}, `${method} `, untrusted(path), " "),
        purpose && untrusted(purpose),
      ),
    origin(approval, approval.requested_at),
    denial &&
      element(
        "p",
        { className: "denial brief bad" },
        link({ id: denial.id }, "Denied before"),
        ...by(denial.by, denial.verified),
        ...at(denial.at),
        ...because(denial.reason),
      ),
  ];
}

/**
 * @param {Approval} approval
 * @returns {import("./elements.js").Child[]}
 */
function standing({ status, expires_at, refusal, reason, decided_by, decided_verified, decided_at }) {
  const decider = [...by(decided_by, decided_verified), ...at(decided_at)];
  switch (status) {
    case "pending":
      return refusal ? [untrusted(refusal)] : ["Waits until ", time(expires_at)];
    case "allowed":
      return ["Allowed", ...decider, ...because(reason)];
    case "denied":
      return ["Denied", ...decider, ...because(reason)];
    case "spent":
      return ["The call was made. Allowed", ...decider];
    case "expired":
      return ["Expired. The call was not made."];
  }
}

/** @param {string | null} timestamp */
const at = (timestamp) => (timestamp ? [", ", time(timestamp)] : []);

/** @param {string | null} reason */
const because = (reason) => (reason ? [": ", untrusted(reason)] : []);
