// Lets the person in, and shows the view that the address names. A link to another view loads the page anew.

import { address } from "./address.js";
import { showCalls } from "./calls.js";
import { byId, fill } from "./elements.js";
import { enter, leave } from "./entry.js";
import { showJournal } from "./journal.js";
import { untrusted } from "./text.js";
import { showWork } from "./work.js";

/** @type {Map<string, (root: HTMLElement, me: import("./entry.js").Me) => void>} */
const VIEWS = new Map([
  ["journal", showJournal],
  ["work", showWork],
]);

const me = await enter(byId("entry"));
const view = address().view ?? (location.hash === "#journal" || !me.may_decide ? "journal" : "");

fill(byId("server"), untrusted(me.server));
fill(byId("name"), me.name && untrusted(me.name), me.name && !me.verified && " (unverified)");
byId("sign-out").onclick = leave;
byId("to-calls").hidden = !me.may_decide;
byId("to-journal").hidden = !me.may_read_journal;
byId(VIEWS.has(view) ? "to-journal" : "to-calls").ariaCurrent = "page";
byId("entry").remove();
byId("app").hidden = false;
(VIEWS.get(view) ?? showCalls)(byId("view"), me);
