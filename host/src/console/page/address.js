// The address says what is shown, so that it can be reloaded, bookmarked and handed on.

import { element } from "./elements.js";

/**
 * @typedef {object} Field
 * @property {string} name Its name in the address.
 * @property {string} label
 * @property {string} [type] That of an `input`. The default is `search`.
 * @property {Record<string, string>} [options] Makes it a choice: a label for each value.
 */

const TYPING_MS = 200;

/** @returns {Record<string, string>} */
export const address = () => Object.fromEntries(new URLSearchParams(location.search));

/**
 * Changes the address without loading it.
 * @param {Record<string, string>} changes An empty value removes its name.
 * @param {boolean} [isStep] Whether Back undoes it.
 */
export function changeAddress(changes, isStep = false) {
  history[isStep ? "pushState" : "replaceState"](null, "", href({ ...address(), ...changes }));
}

/**
 * @param {Record<string, string>} query
 * @param {import("./elements.js").Child[]} children
 */
export const link = (query, ...children) => element("a", { href: href(query) }, ...children);

/** @param {Record<string, string>} query */
function href(query) {
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return search ? `?${search}` : "./";
}

/**
 * A form whose values live in the address. Back undoes a choice, or all that was typed into one field.
 * @param {Field[]} fields
 * @param {() => void} onChange Called once the address has the new values.
 */
export function filters(fields, onChange) {
  const controls = fields.map(control);
  const labelled = controls.map((one, index) => element("label", {}, element("span", {}, fields[index].label), one));
  let typing = 0;
  /** @type {EventTarget | null} */
  let typedInto = null;
  /** @param {EventTarget | null} changed */
  const apply = (changed) => {
    const values = Object.fromEntries(controls.map((one) => [one.name, valueOf(one)]));
    // What now matches is shown from its first page.
    changeAddress({ ...values, after: "" }, changed !== typedInto);
    typedInto = changed instanceof HTMLInputElement ? changed : null;
    onChange();
  };
  /** @param {Event} event */
  const oninput = ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(() => apply(target), TYPING_MS);
  };
  addEventListener("popstate", () => {
    clearTimeout(typing);
    typedInto = null;
    controls.forEach(restore);
    onChange();
  });
  return element("form", { className: "filters", role: "search", oninput, onsubmit: () => false }, ...labelled);
}

/** @param {Field} field */
function control({ name, label, type = "search", options }) {
  const choices = Object.entries(options ?? {}).map(([value, text]) => element("option", { value }, text));
  const made = options
    ? element("select", { name, ariaLabel: label }, ...choices)
    : element("input", { name, type, autocapitalize: "off", autocomplete: "off", spellcheck: false });
  restore(made);
  return made;
}

/**
 * A time is typed in the reader's zone and kept in UTC, so that an address means the same to everyone.
 * @param {HTMLInputElement | HTMLSelectElement} control
 */
function valueOf({ type, value }) {
  return type === "datetime-local" ? (new Date(value).toJSON() ?? "") : value.trim();
}

/** @param {HTMLInputElement | HTMLSelectElement} control */
function restore(control) {
  const value = address()[control.name] ?? "";
  const date = new Date(value);
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  control.value = control.type === "datetime-local" ? (local.toJSON()?.slice(0, -1) ?? "") : value;
}
