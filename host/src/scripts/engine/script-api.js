// What a script can use: `tools`, `pages` and `console`. messages.rs has the other side.

/**
 * @typedef {object} Host
 * @property {number} parallelCalls
 * @property {number} maxLogChars
 * @property {(message: string) => void} send
 * @property {(code: string) => () => Promise<unknown>} compile
 * @property {typeof import("./exact-json.js")} json
 *
 * @typedef {{next?: {tool: string, arguments: object}, more?: string}} Notes
 * @typedef {{call: number, value: unknown, notes: Notes, error?: {code: string}}} Reply
 */

/**
 * Starts a script. The engine then hands over each reply, for as long as `isWaiting`.
 * @param {Host} host
 * @param {string} code
 */
export function start({ parallelCalls, maxLogChars, send, compile, json }, code) {
  /** @type {{message: string, settle: (reply: Reply) => void}[]} */
  const queued = [];
  /** @type {Map<number, (reply: Reply) => void>} */
  const running = new Map();
  /** @type {WeakMap<object, number>} */
  const callOfError = new WeakMap();
  /** @type {Map<unknown, unknown>} */
  const unhandled = new Map();
  let [sent, logged] = [0, 0];
  /** @type {{returned: string} | {threw: unknown} | undefined} */
  let end;

  /**
   * @param {string} tool
   * @param {unknown} args
   * @param {Error} origin Made where the script called, since by the reply its stack is gone.
   */
  async function call(tool, args, origin) {
    const message = json.stringify({ call: { tool, arguments: args ?? {}, line: lineOf(origin) } });
    /** @type {Reply} */
    const reply = await new Promise((settle) => queued.push({ message, settle }));
    if (reply.error) {
      callOfError.set(origin, reply.call);
      throw Object.assign(origin, reply.error);
    }
    if (reply.value instanceof Object && !Object.hasOwn(reply.value, "_mcpgen")) {
      // Not enumerable, so the value is still the backend's own when it is passed on.
      Object.defineProperty(reply.value, "_mcpgen", { value: reply.notes });
    }
    return reply;
  }

  /**
   * @param {string} tool
   * @param {unknown} args
   * @param {Error} origin
   */
  async function* pagesFrom(tool, args, origin) {
    for (let next = /** @type {Notes["next"]} */ ({ tool, arguments: args }); next; ) {
      const { value, notes } = await call(next.tool, next.arguments, origin);
      yield value;
      if (notes.more && !notes.next) {
        throw Object.assign(origin, { message: `the pages of ${tool} cannot be followed. ${notes.more}` });
      }
      next = notes.next;
    }
  }

  /** @param {string} tool */
  const caller = (tool) => async (/** @type {unknown} */ args) => (await call(tool, args, new Error())).value;

  /** @param {unknown[]} values */
  function log(...values) {
    if (logged > maxLogChars) return;
    const text = values.map(shown).join(" ").slice(0, maxLogChars + 1);
    logged += text.length + 1;
    send(json.stringify({ log: text }));
  }

  /** @param {unknown} value */
  function shown(value) {
    if (typeof value !== "object" || value instanceof Error) return String(value);
    try {
      return json.stringify(value);
    } catch (error) {
      return `[${error}]`;
    }
  }

  /** @param {unknown} error */
  function failure(error) {
    // QuickJS throws null when it has no memory left even for an error.
    if (error === null || (error instanceof Error && error.message === "out of memory")) return "out_of_memory";
    const line = lineOf(error);
    const call = error instanceof Object ? callOfError.get(error) : undefined;
    return { threw: { message: shown(error), line: line && Math.min(line, code.split("\n").length), call } };
  }

  async function run() {
    const value = await compiled(compile, code)();
    const result = ["function", "symbol"].includes(typeof value) ? null : (value ?? null);
    return json.stringify({ returned: result });
  }

  Object.assign(globalThis, {
    // Any name is a tool, so that the server can say why one is refused, or which one was meant.
    tools: new Proxy({}, { get: (_, name) => (isToolName(name) ? caller(name) : undefined) }),
    pages: (/** @type {string} */ tool, /** @type {unknown} */ args) => {
      if (typeof tool !== "string") throw new TypeError("pages takes a tool's name, as in pages('list_pets', {})");
      return pagesFrom(tool, args, new Error());
    },
    console: { log, info: log, warn: log, error: log, debug: log, table: log, dir: log },
  });
  // The engine calls this when a promise fails with no handler, and again if it gets one later.
  Object.defineProperty(globalThis, "trackRejection", {
    value: (/** @type {unknown} */ promise, /** @type {unknown} */ error, /** @type {boolean} */ isHandled) =>
      isHandled ? unhandled.delete(promise) : unhandled.set(promise, error),
  });
  Reflect.deleteProperty(globalThis, "Proxy");
  run().then(
    (returned) => (end = { returned }),
    (threw) => (end = { threw }),
  );

  return {
    /** @param {string} line */
    receive(line) {
      /** @type {Reply} */
      const reply = json.parse(line);
      running.get(reply.call)?.(reply);
      running.delete(reply.call);
    },

    /** Sends the calls that may start. If there are none to wait for, it sends how the script ended. */
    isWaiting() {
      if (end && "threw" in end) {
        send(json.stringify(failure(end.threw)));
        return false;
      }
      for (const { message, settle } of queued.splice(0, parallelCalls - running.size)) {
        running.set(sent++, settle);
        send(message);
      }
      if (running.size > 0) return true;
      // As in `ids.forEach(async ...)`, whose errors would otherwise be lost.
      for (const error of unhandled.values()) {
        send(json.stringify(failure(error)));
        return false;
      }
      const stuck = { threw: { message: "it waits for a promise that nothing will settle" } };
      send(end?.returned ?? json.stringify(stuck));
      return false;
    },
  };
}

/**
 * @param {Host["compile"]} compile
 * @param {string} code
 */
function compiled(compile, code) {
  if (code.trimStart().startsWith("```")) throw new SyntaxError("send the code without a Markdown fence");
  try {
    return compile(code);
  } catch (error) {
    if (error instanceof SyntaxError) error.message += ". Write plain JavaScript, with no types or imports";
    throw error;
  }
}

/**
 * `await` and `JSON.stringify` look for these two names on any object.
 * @param {string | symbol} name
 * @returns {name is string}
 */
function isToolName(name) {
  return typeof name === "string" && name !== "then" && name !== "toJSON";
}

/** @param {unknown} error */
function lineOf(error) {
  const found = error instanceof Error ? /your-script:(\d+)/.exec(String(error.stack)) : null;
  return found ? Number(found[1]) : undefined;
}
