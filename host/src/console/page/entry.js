// Getting in.

import { Refusal, explain, get, token } from "./api.js";
import { element, fill } from "./elements.js";

/**
 * @typedef {object} Me
 * @property {string} server
 * @property {string | null} name
 * @property {boolean} verified
 * @property {boolean} may_read_journal
 */

/**
 * Asks until the person is in. The address stays as it is.
 * @param {HTMLElement} root
 * @returns {Promise<Me>}
 */
export async function enter(root) {
  for (;;) {
    try {
      const { server } = await get("pending", { wait: 0 });
      return { server, name: null, verified: false, may_read_journal: true };
    } catch (error) {
      const isWrong = error instanceof Refusal && error.status === 401;
      await askForToken(root, isWrong ? token.get() && "That is not the approvals token." : explain(error));
    }
  }
}

export function leave() {
  token.clear();
  location.reload();
}

/**
 * @param {HTMLElement} root
 * @param {string | null} problem
 */
async function askForToken(root, problem) {
  const given = element("input", { type: "password", required: true, pattern: "[!-~]+" });
  const form = element(
    "form",
    { className: "card", onsubmit: () => false },
    element("h1", {}, "Approvals"),
    element("label", {}, "Approvals token", given),
    element("p", { className: "error", role: "alert" }, problem),
    element("button", { className: "primary" }, "Sign in"),
  );
  fill(root, form);
  await new Promise((resume) => form.addEventListener("submit", resume));
  token.set(given.value, false);
}
