// The journal, newest first.

import { api, explain, find, fromTemplate, part } from "./common.js";

/**
 * @typedef {object} Entry
 * @property {number} id
 * @property {string} type
 * @property {string} occurred_at
 * @property {string} caller
 * @property {string | null} tool
 * @property {string | null} work_id
 * @property {string | null} outcome
 * @property {string} payload_text
 */

const REFRESH_MS = 2000;
/** @type {Record<string, string>} */
const TONES = { ok: "good", unknown: "warn", needs_approval: "warn", cancelled: "" };

const [list, older, view] = [find("#records"), find("#older"), find("#journal-view")];
/** @type {Map<number, HTMLElement>} */
const rows = new Map();
/** Counts the changes of the filter, so that a late answer to an old one is dropped. */
let generation = 0;

find("#filter").onsubmit = (event) => event.preventDefault();
find("#filter").oninput = () => showJournal();
older.onclick = () => load(Math.min(...rows.keys()));
setInterval(() => view.offsetParent && !document.hidden && load(), REFRESH_MS);

/** Starts from the newest records again. */
export function showJournal() {
  generation += 1;
  clear();
  load();
}

function clear() {
  rows.clear();
  list.replaceChildren();
}

/** @param {number} [before] The id above the records that are wanted; without it, the newest. */
async function load(before) {
  const asked = generation;
  const query = new URLSearchParams(find("[name=show]").value);
  const [tool, caller] = [find("[name=tool]").value.trim(), find("[name=caller]").value.trim()];
  if (tool) query.set("tool", `*${tool}*`);
  if (caller) query.set("caller", caller);
  if (before) query.set("before", String(before));
  try {
    const { records, has_more } = await api(`journal?${query}`);
    if (asked === generation) merge(records, has_more, Boolean(before));
    find("#no-records").textContent = "No records match.";
    find("#no-records").hidden = rows.size > 0;
  } catch (error) {
    find("#no-records").textContent = explain(error);
    find("#no-records").hidden = false;
  }
}

/**
 * Keeps the rows that are there, and so those that the person has opened.
 * @param {Entry[]} entries
 * @param {boolean} hasMore
 * @param {boolean} areOlder
 */
function merge(entries, hasMore, areOlder) {
  // So much is new that there would be a gap between it and the rest.
  if (!areOlder && !entries.some(({ id }) => rows.has(id))) clear();
  if (areOlder || rows.size === 0) older.hidden = !hasMore;
  const added = entries.filter(({ id }) => !rows.has(id)).map(addRow);
  list[areOlder ? "append" : "prepend"](...added);
  for (const { id, outcome } of entries) {
    const badge = part(/** @type {HTMLElement} */ (rows.get(id)), "outcome");
    badge.textContent = outcome?.replaceAll("_", " ") ?? "";
    badge.dataset.tone = TONES[outcome ?? ""] ?? "bad";
  }
}

/** @param {Entry} entry */
function addRow(entry) {
  const row = fromTemplate("record", {
    time: new Date(entry.occurred_at).toLocaleString([], {
      month: "short",
      day: "numeric",
      hour: "2-digit",
      minute: "2-digit",
      second: "2-digit",
      hourCycle: "h23",
    }),
    subject: entry.tool ?? entry.work_id ?? "journal",
    what: `${entry.type.replace("tool.", "").replaceAll(/[._]/g, " ")} · ${entry.caller}`,
    payload: entry.payload_text,
  });
  rows.set(entry.id, row);
  return row;
}
