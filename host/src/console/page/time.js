// Times, in the reader's zone. They are absolute, so they need no refreshing and keep their width.

import { element } from "./elements.js";

const TODAY = new Intl.DateTimeFormat([], { timeStyle: "medium" });
const OTHER_DAY = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "medium" });

/** @param {string} timestamp In the form of RFC 3339. */
export function time(timestamp) {
  const date = new Date(timestamp);
  const format = date.toDateString() === new Date().toDateString() ? TODAY : OTHER_DAY;
  return element("time", { dateTime: timestamp, title: timestamp }, format.format(date));
}
