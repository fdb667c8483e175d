// Requests to the API, whose addresses are relative because a proxy may serve all this under a path.

const KEY = `mcpgen-approvals-token:${location.pathname}`;
/** Longer than a long poll. Without a limit, a connection that has died would be awaited for minutes. */
const PATIENCE_MS = 40_000;

/** The token, which stays in this tab unless the person asks otherwise. */
export const token = {
  get: () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY),
  /**
   * @param {string} value
   * @param {boolean} remember
   */
  set: (value, remember) => (remember ? localStorage : sessionStorage).setItem(KEY, value),
  isRemembered: () => localStorage.getItem(KEY) !== null,
  clear: () => [sessionStorage, localStorage].forEach((storage) => storage.removeItem(KEY)),
};

/** An answer with a status other than success. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {any} answer The JSON of the body, or null.
   */
  constructor(status, answer) {
    super(answer?.error?.message ?? `The server answered ${status}.`);
    this.status = status;
    this.answer = answer;
  }
}

/**
 * @param {string} path
 * @param {Record<string, string | number | null | undefined>} [query] Empty values are left out.
 * @param {AbortSignal} [signal]
 */
export function get(path, query = {}, signal) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return request(given.length ? `${path}?${search}` : path, { method: "GET", signal });
}

/**
 * @param {string} path
 * @param {object} body
 * @param {AbortSignal} [signal]
 */
export const post = (path, body, signal) => request(path, { method: "POST", body: JSON.stringify(body), signal });

/**
 * @param {string} path
 * @param {RequestInit} options
 * @returns {Promise<any>}
 */
async function request(path, options) {
  const headers = new Headers({ "content-type": "application/json" });
  if (token.get()) headers.set("authorization", `Bearer ${token.get()}`);
  const signal = AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), ...(options.signal ? [options.signal] : [])]);
  const response = await fetch(`api/${path}`, { ...options, headers, signal });
  if (response.ok) return response.json();
  throw new Refusal(response.status, await response.json().catch(() => null));
}

/** @param {unknown} error */
export function explain(error) {
  if (!(error instanceof Refusal)) return "The server cannot be reached.";
  return error.status === 401 ? "You are signed out. Reload the page to sign in." : error.message;
}

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
