// The calls.

/** @param {HTMLElement} root */
export function showCalls(root) {
  root.replaceChildren();
}
