// What both views need. Text from the server only ever goes into `textContent`.

const KEY = `mcpgen-approvals-token:${location.pathname}`;

/** The token, which stays in this tab unless the person asks otherwise. */
export const token = {
  get: () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY),
  /**
   * @param {string} value
   * @param {boolean} remember
   */
  set: (value, remember) => (remember ? localStorage : sessionStorage).setItem(KEY, value),
  clear: () => [sessionStorage, localStorage].forEach((storage) => storage.removeItem(KEY)),
};

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} path
 * @param {object} [body] Makes it a POST.
 * @returns {Promise<any>}
 */
export async function api(path, body) {
  const response = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${token.get()}`, "content-type": "application/json" },
    body: body && JSON.stringify(body),
  });
  if (response.ok) return response.json();
  const answer = await response.json().catch(() => null);
  throw new Refusal(response.status, answer?.error?.message ?? `The server answered ${response.status}.`);
}

/** @param {unknown} error */
export const explain = (error) => (error instanceof Refusal ? error.message : "The server cannot be reached.");

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

/**
 * Typed as an input, whose properties cover those that the page uses.
 * @param {string} selector
 * @param {ParentNode} [within]
 */
export const find = (selector, within = document) => /** @type {HTMLInputElement} */ (within.querySelector(selector));

/**
 * @param {ParentNode} within
 * @param {string} name
 */
export const part = (within, name) => find(`[data-part="${name}"]`, within);

/**
 * A copy of a template, with texts in its parts.
 * @param {string} id
 * @param {Record<string, string>} texts
 */
export function fromTemplate(id, texts) {
  const { content } = /** @type {HTMLTemplateElement} */ (document.getElementById(id));
  const element = /** @type {HTMLElement} */ (document.importNode(content, true).firstElementChild);
  for (const [name, text] of Object.entries(texts)) part(element, name).textContent = text;
  return element;
}
