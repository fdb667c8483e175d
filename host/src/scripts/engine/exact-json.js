// JSON in which no number changes on its way through a script.

const { parse: nativeParse, stringify: nativeStringify } = JSON;

/** @type {(text: string) => object} */
const rawJSON = Reflect.get(JSON, "rawJSON");

/**
 * How numbers such as `1.50` were spelt, by the object or array that holds them and their key.
 * @type {WeakMap<object, Map<string, string>>}
 */
const spellings = new WeakMap();

/** A number whose digits a double would change. It computes as that double, and is written as it came. */
class LongNumber extends Number {
  #source;

  /** @param {string} source */
  constructor(source) {
    super(source);
    this.#source = source;
  }

  toString() {
    return this.#source;
  }

  toJSON() {
    return rawJSON(this.#source);
  }
}

/** @param {string} number */
const significant = (number) => number.replace(/[eE].*|\D/g, "").replace(/^0+|0+$/g, "");

/** @param {number} value */
const mayHaveLostDigits = (value) => Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < 1e21;

/**
 * @this {object}
 * @param {string} key
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function revive(key, value, context) {
  if (typeof value !== "number") return value;
  const source = context?.source ?? "";
  if (/^-?\d+$/.test(source)) return Number.isSafeInteger(value) ? value : BigInt(source);
  const shortest = String(value);
  if (mayHaveLostDigits(value)) return new LongNumber(source);
  if (shortest === source) return value;
  if (significant(shortest) !== significant(source)) return new LongNumber(source);
  spellings.set(this, (spellings.get(this) ?? new Map()).set(key, source));
  return value;
}

/**
 * Integers past 2^53 become BigInts.
 * @param {string} text
 * @returns {any}
 */
export function parse(text) {
  return nativeParse(text, revive);
}

/**
 * @param {object} holder
 * @param {string} key
 * @param {number} value
 */
function exactly(holder, key, value) {
  const spelling = spellings.get(holder)?.get(key);
  if (spelling !== undefined && Number(spelling) === value) return rawJSON(spelling);
  if (!Number.isFinite(value)) throw new RangeError(`\`${key}\` is ${value}, which JSON cannot hold`);
  if (mayHaveLostDigits(value)) {
    throw new RangeError(`\`${key}\` is past 2^53 and may have lost digits; use a BigInt, such as ${value}n`);
  }
  return value;
}

/**
 * Refuses what `JSON.stringify` would turn into another value without a word.
 * @this {object}
 * @param {string} key
 * @param {unknown} value
 */
function replace(key, value) {
  if (typeof value === "number") return exactly(this, key, value);
  if (typeof value === "bigint") return rawJSON(String(value));
  if (typeof value !== "object") return value;
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  if (value instanceof Error) return { ...value, message: value.message };
  if (value instanceof Promise) throw new TypeError(`\`${key}\` is a promise; await it, or use Promise.all`);
  return value;
}

/**
 * @param {unknown} value
 * @param {string | number} [space]
 */
export function stringify(value, space) {
  return nativeStringify(value, replace, space);
}

// A script that copies a value through JSON, or reads JSON inside a string, keeps its numbers too.
JSON.parse = (text, reviver) => (reviver ? nativeParse(text, reviver) : parse(text));
JSON.stringify = (value, /** @type {any} */ replacer, space) =>
  replacer ? nativeStringify(value, replacer, space) : stringify(value, space);
