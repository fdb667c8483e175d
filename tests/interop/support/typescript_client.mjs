// Lets clients.py drive an official TypeScript client: one `[operation, params]` a line comes in,
// and one `{result}` or `{thrown}` goes out.

import { createInterface } from "node:readline";

/** @typedef {{command: string, args: string[], env: Record<string, string>}} Command */
/** @typedef {Command | {url: string, headers: Record<string, string>}} Server */

const identity = { name: "interop", version: "1" };

/**
 * @param {Server} server
 * @param {any} Stdio
 * @param {any} Http
 */
function transportTo(server, Stdio, Http) {
  return "url" in server ? new Http(new URL(server.url), { requestInit: { headers: server.headers } }) : new Stdio(server);
}

/** @param {Server} server */
async function connectV1(server) {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
  const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
  const client = new Client(identity);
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
  const client = new Client(identity, modern ? { versionNegotiation: { mode: "auto" } } : {});
  await client.connect(transportTo(server, StdioClientTransport, StreamableHTTPClientTransport));
  return { client, version: client.getNegotiatedProtocolVersion() };
}

const [name, serverJson] = process.argv.slice(2);
const server = JSON.parse(serverJson);
const { client, version } = await (name === "typescript-v1"
  ? connectV1(server)
  : connectV2(server, name.endsWith("modern")));

/** @type {Record<string, (params: any) => unknown>} */
const operations = {
  version: () => version,
  list: (params) => client.listTools(params),
  call: (params) => client.callTool(params),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [operation, params] = JSON.parse(line);
  try {
    console.log(JSON.stringify({ result: await operations[operation](params) }));
  } catch (error) {
    console.log(JSON.stringify({ thrown: String(error) }));
  }
}
await client.close();
