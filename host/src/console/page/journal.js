// The journal, filtered as the address says.

import { address, filters } from "./address.js";
import { element, fill } from "./elements.js";
import { entryList } from "./journal-list.js";
import { OUTCOMES, outcomeName } from "./journal-row.js";

/** @param {HTMLElement} root */
export function showJournal(root) {
  // An address may name any error's code, and the form must show what is in force.
  const outcomes = [...Object.keys(OUTCOMES), address().outcome].filter(Boolean);
  /** @type {import("./address.js").Field[]} */
  const fields = [
    { name: "caller", label: "Caller" },
    { name: "tool", label: "Tool" },
    { name: "approval", label: "Approval" },
    { name: "work", label: "Work" },
    {
      name: "only",
      label: "Show",
      options: { "": "Everything", calls: "Calls", approvals: "Calls with approval", events: "Other events" },
    },
    {
      name: "outcome",
      label: "Outcome",
      options: { "": "Any", ...Object.fromEntries(outcomes.map((outcome) => [outcome, outcomeName(outcome)])) },
    },
    { name: "since", label: "From", type: "datetime-local" },
    { name: "until", label: "Before", type: "datetime-local" },
  ];

  const results = element("div");
  let shown = new AbortController();
  const show = () => {
    shown.abort();
    shown = new AbortController();
    fill(results, entryList(Object.fromEntries(fields.map(({ name }) => [name, address()[name]])), shown.signal));
  };
  document.title = "Journal";
  fill(root, element("div", { className: "journal" }, filters(fields, show), results));
  show();
}
