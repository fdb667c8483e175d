// The work.

/** @param {HTMLElement} root */
export function showWork(root) {
  root.replaceChildren();
}
