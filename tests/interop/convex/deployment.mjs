// An app on Convex's own `convex-test` engine. The validation, the values and the database are Convex's;
// the HTTP envelope and the check of the key are ours. Usage: deployment.mjs PORT DEPLOY_KEY

import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { convexTest } from "convex-test";
import * as convex from "convex/server";
import { ConvexError, convexToJson, jsonToConvex, v } from "convex/values";

const [port, deployKey] = process.argv.slice(2);

const score = {
  points: v.int64(),
  pace: v.number(),
  replay: v.optional(v.bytes()),
  level: v.optional(v.union(v.literal("easy"), v.int64(), v.null())),
  laps: v.optional(v.record(v.string(), v.array(v.object({ best: v.boolean(), ticks: v.int64() })))),
  extra: v.optional(v.any()),
};

/** @type {Record<string, any>} */
const scores = {
  record: convex.mutationGeneric({
    args: score,
    returns: v.id("scores"),
    handler: ({ db }, args) => {
      if (args.points < 0n) throw new ConvexError({ least: 0n });
      return db.insert("scores", args);
    },
  }),
  get: convex.queryGeneric({ args: { id: v.id("scores") }, handler: ({ db }, { id }) => db.get(id) }),
  double: convex.actionGeneric({ args: { n: v.int64() }, returns: v.int64(), handler: (_, { n }) => n * 2n }),
  wipe: convex.internalMutationGeneric({ args: {}, handler: () => null }),
};

const engine = convexTest(convex.defineSchema({ scores: convex.defineTable(score) }), {
  "./_generated/api.js": async () => ({}),
  "./scores.js": async () => scores,
});

/** @type {Record<string, unknown>} */
const system = {
  "_system/cli/tables": { page: [{ name: "scores" }], isDone: true, continueCursor: "end" },
  "_system/cli/modules:apiSpec": Object.entries(scores).map(([name, it]) => ({
    identifier: `scores.js:${name}`,
    functionType: it.isQuery ? "Query" : it.isMutation ? "Mutation" : "Action",
    visibility: { kind: it.isPublic ? "public" : "internal" },
    args: JSON.parse(it.exportArgs()),
    returns: JSON.parse(it.exportReturns()),
  })),
};

/**
 * @param {string} kind
 * @param {{path: string, args: any}} call
 * @param {boolean} isAdmin
 */
async function run(kind, { path, args }, isAdmin) {
  if (isAdmin && path in system) return { status: "success", value: system[path] };
  try {
    const value = await engine[kind](convex.makeFunctionReference(path.replace(".js", "")), jsonToConvex(args));
    return { status: "success", value: convexToJson(value) };
  } catch (error) {
    const errorData = error instanceof ConvexError ? convexToJson(error.data) : undefined;
    return { status: "error", errorMessage: `[Request ID: 1] Server Error\n${error}`, errorData };
  }
}

createServer(async (request, response) => {
  const kind = request.url?.match(/^\/api\/(query|mutation|action)$/)?.[1];
  if (!kind) return response.writeHead(404).end();
  const reply = await run(kind, await json(request), request.headers.authorization === `Convex ${deployKey}`);
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(reply));
}).listen(Number(port), "127.0.0.1");
