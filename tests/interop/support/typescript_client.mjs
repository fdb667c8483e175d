// Lets clients.py drive an official TypeScript client: one `[operation, params]` a line comes in,
// and one `{result}` or `{thrown}` goes out. A `{question}` for the user may come first, and is
// met with `["answer", result]`. So may an `{open}` for the browser, which needs no answer.

import { createInterface } from "node:readline";
import { signingIn } from "./typescript_sign_in.mjs";

/** @typedef {{command: string, args: string[], env: Record<string, string>}} Command */
/** @typedef {Command | {url: string, headers: Record<string, string>}} Server */

const identity = { name: "interop", version: "1" };
const [name, serverJson, hasUser] = process.argv.slice(2);
const server = JSON.parse(serverJson);
const signIn = server.application && (await signingIn(server.application));
const capabilities = hasUser ? { elicitation: { form: {} } } : {};
const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
let lastTransport;

/** @param {any} request */
async function askUser(request) {
  console.log(JSON.stringify({ question: request.params.message }));
  return JSON.parse((await lines.next()).value)[1];
}

/**
 * @param {Server} server
 * @param {any} Stdio
 * @param {any} Http
 */
function transportTo(server, Stdio, Http) {
  const options = { requestInit: { headers: server.headers }, authProvider: signIn?.provider };
  return (lastTransport = "url" in server ? new Http(new URL(server.url), options) : new Stdio(server));
}

/** @param {() => Promise<any>} action */
function signedIn(action) {
  /** @param {URLSearchParams} callback */
  const finish = (callback) => lastTransport.finishAuth(name === "typescript-v1" ? callback.get("code") : callback);
  return signIn ? signIn.attempt(action, finish) : action();
}

/** @param {Server} server */
async function connectV1(server) {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
  const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
  const { ElicitRequestSchema } = await import("@modelcontextprotocol/sdk/types.js");
  const client = new Client(identity, { capabilities });
  if (hasUser) client.setRequestHandler(ElicitRequestSchema, askUser);
  const transport = transportTo(server, StdioClientTransport, StreamableHTTPClientTransport);
  // This release tells the version to its transport alone.
  transport.setProtocolVersion ??= (/** @type {string} */ version) => (transport.protocolVersion = version);
  await client.connect(transport);
  return { client, version: transport.protocolVersion };
}

/**
 * @param {Server} server
 * @param {boolean} modern
 */
async function connectV2(server, modern) {
  const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const client = new Client(identity, modern ? { capabilities, versionNegotiation: { mode: "auto" } } : { capabilities });
  if (hasUser) client.setRequestHandler("elicitation/create", askUser);
  await client.connect(transportTo(server, StdioClientTransport, StreamableHTTPClientTransport));
  return { client, version: client.getNegotiatedProtocolVersion() };
}

const { client, version } = await signedIn(() =>
  name === "typescript-v1" ? connectV1(server) : connectV2(server, name.endsWith("modern")),
);

/** @type {Record<string, (params: any) => unknown>} */
const operations = {
  version: () => version,
  tokens: () => signIn.provider.tokens(),
  list: (params) => client.listTools(params),
  call: (params) => client.callTool(params),
  call_at_once: ({ count, ...params }) => Promise.all(Array.from({ length: count }, () => client.callTool(params))),
  list_prompts: (params) => client.listPrompts(params),
  get_prompt: (params) => client.getPrompt(params),
  list_resources: (params) => client.listResources(params),
  list_resource_templates: (params) => client.listResourceTemplates(params),
  read_resource: (params) => client.readResource(params),
};

for await (const line of lines) {
  const [operation, params] = JSON.parse(line);
  try {
    console.log(JSON.stringify({ result: await signedIn(() => operations[operation](params)) }));
  } catch (error) {
    console.log(JSON.stringify({ thrown: String(error) }));
  }
}
await client.close();
