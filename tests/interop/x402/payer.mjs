// The official TypeScript client. It pays for a call in the HTTP form, or only signs a payment for a demand.
// Usage: payer.mjs KEY call URL CALL | payer.mjs KEY sign DEMAND

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { ExactEvmScheme } from "@x402/evm/exact/client";
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { privateKeyToAccount } from "viem/accounts";

const [key, action, first, second] = process.argv.slice(2);
const payer = new x402Client().register("eip155:84532", new ExactEvmScheme(privateKeyToAccount(key)));

if (action === "sign") {
  console.log(JSON.stringify(await payer.createPaymentPayload(JSON.parse(first))));
} else {
  const client = new Client({ name: "payer", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(first), { fetch: wrapFetchWithPayment(fetch, payer) }));
  console.log(JSON.stringify(await client.callTool(JSON.parse(second))));
  await client.close();
}
