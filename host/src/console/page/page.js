// Signing in, the two views, and the long poll that keeps the first up to date.

import { Refusal, api, explain, find, pause, token } from "./common.js";
import { showJournal } from "./journal.js";
import { showWaiting } from "./waiting.js";

const RETRY_MS = 2000;

find("#sign-in").onsubmit = (event) => {
  event.preventDefault();
  const given = find("#token").value.trim();
  // No token has other characters, and a browser would refuse to send them.
  if (!/^[!-~]+$/.test(given)) return askForToken("That is not the approvals token.");
  token.set(given, find("#remember").checked);
  watch();
};
find("#sign-out").onclick = () => {
  token.clear();
  location.reload();
};
addEventListener("hashchange", showView);

if (token.get()) watch();
else askForToken("");

/** @param {string} problem */
function askForToken(problem) {
  token.clear();
  find("#app").hidden = true;
  find("#sign-in").hidden = false;
  find("#sign-in-error").textContent = problem;
  find("#token").select();
}

/** @param {string} trouble */
function showApp(trouble) {
  find("#trouble").textContent = trouble;
  find("#trouble").hidden = !trouble;
  if (!find("#app").hidden) return;
  find("#token").value = "";
  find("#sign-in").hidden = true;
  find("#app").hidden = false;
  showView();
}

function showView() {
  const chosen = location.hash === "#journal" ? "journal" : "waiting";
  for (const view of ["waiting", "journal"]) {
    find(`#${view}-view`).hidden = view !== chosen;
    find(`nav [href="#${view}"]`).ariaCurrent = view === chosen ? "page" : null;
  }
  if (chosen === "journal") showJournal();
}

async function watch() {
  let cursor = "";
  for (;;) {
    try {
      const pending = await api(`pending?cursor=${cursor}`);
      cursor = pending.cursor;
      find("#server").textContent = pending.server;
      showApp("");
      showWaiting(pending);
    } catch (error) {
      if (error instanceof Refusal && error.status === 401) return askForToken("That is not the approvals token.");
      cursor = "";
      showApp(`${explain(error)} Trying again…`);
      await pause(RETRY_MS);
    }
  }
}
