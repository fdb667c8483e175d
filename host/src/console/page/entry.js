// Getting in: by signing in, with a token of one's own, or with the shared token and a name.

import { Refusal, explain, get, post, token } from "./api.js";
import { element, fill, showTrouble } from "./elements.js";

const NAME_KEY = `mcpgen-approvals-name:${location.pathname}`;

/**
 * @typedef {object} Me
 * @property {string} server
 * @property {string | null} name With the shared token, the one that the person gave.
 * @property {boolean} verified
 * @property {boolean} may_decide
 * @property {boolean} may_read_journal
 */

/** @typedef {{token: boolean, sign_in: string | null}} Ways */

/**
 * Asks until the person is in. The address stays as it is, also through signing in.
 * @param {HTMLElement} root
 * @returns {Promise<Me>}
 */
export async function enter(root) {
  for (;;) {
    try {
      /** @type {Me} */
      const me = await get("me");
      return { ...me, name: me.name ?? storage().getItem(NAME_KEY) ?? (await askForName(root)) };
    } catch (error) {
      await (isBarred(error) ? offerWays(root, error) : offerRetry(root, error));
    }
  }
}

/** Until the server has ended the session, the person is still signed in, and is told so. */
export async function leave() {
  try {
    if (!token.get()) await post("sign-out", {});
  } catch (error) {
    return showTrouble(`You are still signed in. ${explain(error)}`);
  }
  forget();
  location.reload();
}

function forget() {
  token.clear();
  for (const place of [sessionStorage, localStorage]) place.removeItem(NAME_KEY);
}

/** A name is kept for as long as its token is. */
const storage = () => (token.isRemembered() ? localStorage : sessionStorage);

/**
 * @param {unknown} error
 * @returns {error is Refusal}
 */
const isBarred = (error) => error instanceof Refusal && error.status < 500 && Boolean(error.answer?.ways);

/**
 * @param {HTMLElement} root
 * @param {Refusal} refusal
 */
async function offerWays(root, refusal) {
  /** @type {Ways} */
  const ways = refusal.answer.ways;
  const lacksRole = refusal.status === 403;
  const problem = lacksRole || token.get() ? refusal.message : null;
  // A wrong token would also be sent in place of the cookie.
  forget();

  const given = element("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*" });
  const remember = element("input", { type: "checkbox" });
  const signIn = { type: /** @type {const} */ ("button"), className: "primary" };
  const goToSignIn = () => location.assign(`${ways.sign_in}${location.search}`);
  const [className, label] = ways.sign_in ? ["", "Use the token"] : ["primary", "Sign in"];
  await submitted(
    root,
    problem && element("p", { className: "error", role: "alert" }, problem),
    ways.sign_in && element("button", { ...signIn, onclick: goToSignIn }, "Sign in with your account"),
    ways.token && element("label", {}, "Approvals token", given),
    ways.token && element("label", { className: "check" }, remember, "Stay signed in on this device"),
    ways.token && element("button", { className }, label),
    lacksRole && element("button", { type: "button", className: "link", onclick: leave }, "Sign out"),
  );
  token.set(given.value.trim(), remember.checked);
}

/**
 * @param {HTMLElement} root
 * @param {unknown} error
 */
function offerRetry(root, error) {
  const problem = element("p", { className: "error", role: "alert" }, explain(error));
  return submitted(root, problem, element("button", { className: "primary" }, "Try again"));
}

/** @param {HTMLElement} root */
async function askForName(root) {
  const given = element("input", { required: true, pattern: ".*\\S.*", maxLength: 100, autocomplete: "name" });
  await submitted(
    root,
    element("label", {}, "Your name", given),
    element("p", { className: "quiet" }, "This token is shared, so your name is recorded as unverified."),
    element("button", { className: "primary" }, "Continue"),
  );
  storage().setItem(NAME_KEY, given.value.trim());
  return given.value.trim();
}

/**
 * Shows a form, and waits until it is sent.
 * @param {HTMLElement} root
 * @param {import("./elements.js").Child[]} fields
 */
function submitted(root, ...fields) {
  const form = element("form", { className: "card", onsubmit: () => false }, element("h1", {}, "Approvals"), ...fields);
  fill(root, form);
  /** @type {HTMLElement | null} */ (form.querySelector("input, button"))?.focus();
  return new Promise((resume) => form.addEventListener("submit", resume));
}
