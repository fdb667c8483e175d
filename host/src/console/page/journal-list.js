// Entries, newest first. The list follows the journal, and never takes the reader's place away.

import { explain, get, pause } from "./api.js";
import { element } from "./elements.js";
import { entryRow } from "./journal-row.js";

/** @typedef {import("./journal-row.js").Entry} Entry */

export const REFRESH_MS = 1000;
/** A page that is left open on a busy server keeps no more new entries than this. */
const MAX_KEPT = 500;

/**
 * @param {Record<string, string>} filter
 * @param {AbortSignal} signal Ends its requests.
 */
export function entryList(filter, signal) {
  const list = element("div", { className: "card entries" });
  const status = element("p", { className: "quiet", role: "status" }, "Searching…");
  const newer = element("button", { className: "link", hidden: true, onclick: () => showHeld()?.focus() });
  const older = element("button", { className: "older", hidden: true, onclick: showOlder }, "Show older");

  /** @type {Map<number, ReturnType<typeof entryRow>>} */
  const rows = new Map();
  /** @type {Map<number, Entry>} New entries, which wait while the person reads. */
  const held = new Map();
  let hasDropped = false;
  /** @type {number | null} Entries from this id on have been read. Null once all have. */
  let next = null;
  /** @type {number | undefined} Changes up to here have been read. */
  let cursor;
  let turn = Promise.resolve();

  /**
   * One request at a time, so that a page of older entries cannot miss a change.
   * @param {() => Promise<void>} step
   */
  function inTurn(step) {
    turn = turn.then(step).then(describe, (error) => say(explain(error), "error"));
    return turn;
  }

  /** The server looks at a part of the journal at a time, and may find nothing in it. */
  async function readOlder() {
    const before = rows.size;
    do {
      const page = await get("entries", { ...filter, before: next }, signal);
      page.entries.forEach(add);
      next = page.next;
      cursor ??= page.cursor;
    } while (next !== null && rows.size === before);
  }

  async function readChanges() {
    const changes = await get("entries/changes", { ...filter, cursor }, signal);
    for (const entry of changes.unmatched) {
      rows.get(entry.id)?.update(entry);
      held.delete(entry.id);
    }
    for (const entry of changes.entries) {
      if (rows.has(entry.id)) rows.get(entry.id)?.update(entry);
      else if (entry.id >= (next ?? 0)) held.set(entry.id, entry);
    }
    cursor = changes.cursor;
    for (const id of newestFirst(held).slice(MAX_KEPT)) hasDropped = held.delete(id);
    if (held.size > 0 && !isBeingRead(list)) {
      showHeld();
      keepNewest(MAX_KEPT);
    }
    if (changes.has_more) await readChanges();
  }

  /** Gives the heading of the newest. */
  function showHeld() {
    const count = held.size;
    const added = newestFirst(held).map((id) => add(/** @type {Entry} */ (held.get(id))));
    // The rows below would follow after a gap.
    if (hasDropped) keepNewest(count);
    held.clear();
    hasDropped = false;
    describe();
    return added[0]?.heading;
  }

  /** @param {number} count The others can be read again as older ones. */
  function keepNewest(count) {
    const ids = newestFirst(rows);
    if (ids.length > count || hasDropped) next = ids[count - 1];
    for (const id of ids.slice(count)) {
      rows.get(id)?.element.remove();
      rows.delete(id);
    }
  }

  function showOlder() {
    say("Searching…");
    inTurn(async () => {
      const count = rows.size;
      if (next !== null) await readOlder();
      if (document.activeElement === older) rows.get(newestFirst(rows)[count])?.heading.focus({ preventScroll: true });
    });
  }

  /** @param {Entry} entry */
  function add(entry) {
    const below = newestFirst(rows).find((id) => id < entry.id);
    const row = entryRow(entry);
    list.insertBefore(row.element, rows.get(below ?? 0)?.element ?? null);
    rows.set(entry.id, row);
    return row;
  }

  function describe() {
    const count = `${rows.size.toLocaleString()} ${rows.size === 1 ? "entry" : "entries"}`;
    say(rows.size === 0 ? "No entries match." : `${count}${next === null ? "" : ", and maybe older ones"}`);
    newer.textContent = `Show ${held.size}${hasDropped ? "+" : ""} new`;
    newer.hidden = held.size === 0;
    older.hidden = next === null;
  }

  /** @param {string} text */
  function say(text, className = "quiet") {
    if (status.textContent !== text) Object.assign(status, { textContent: text, className });
  }

  async function follow() {
    while (!signal.aborted) {
      if (!document.hidden) await inTurn(cursor === undefined ? readOlder : readChanges);
      await pause(REFRESH_MS);
    }
  }

  follow();
  return element("section", {}, element("div", { className: "entries-bar" }, status, newer), list, older);
}

/** @param {Map<number, unknown>} byId */
const newestFirst = (byId) => [...byId.keys()].sort((one, other) => other - one);

/**
 * Whether a new row would move something that the person is looking at.
 * @param {HTMLElement} list
 */
function isBeingRead(list) {
  const isInUse = list.matches(":hover, :focus-within, :has([open])") || getSelection()?.type === "Range";
  return list.hasChildNodes() && (scrollY > 0 || isInUse);
}
