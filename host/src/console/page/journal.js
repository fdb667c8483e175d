// The journal.

/** @param {HTMLElement} root */
export function showJournal(root) {
  root.replaceChildren();
}
