// The official facilitator behind HTTP, on a local chain where it puts Token.sol in the place of USDC.
// `GET /balance/ADDRESS` reads the token. Usage: facilitator.mjs PORT CHAIN_URL TOKEN_SOURCE PAYER_KEY

import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { x402Facilitator } from "@x402/core/facilitator";
import { toFacilitatorEvmSigner } from "@x402/evm";
import { ExactEvmScheme } from "@x402/evm/exact/facilitator";
import solc from "solc";
import { createTestClient, http, publicActions, walletActions } from "viem";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { anvil } from "viem/chains";

const [port, chainUrl, source, payerKey] = process.argv.slice(2);
const address = "0x036CbD53842c5426634e7929541eC2318f3dCF7e";

const input = {
  language: "Solidity",
  sources: { token: { content: readFileSync(source, "utf8") } },
  settings: { viaIR: true, optimizer: { enabled: true }, outputSelection: { "*": { "*": ["abi", "evm.deployedBytecode"] } } },
};
const { abi, evm } = JSON.parse(solc.compile(JSON.stringify(input))).contracts.token.Token;

const account = privateKeyToAccount(generatePrivateKey());
const settings = { account, chain: { ...anvil, id: 84532 }, transport: http(chainUrl), pollingInterval: 50 };
const chain = createTestClient({ mode: "anvil", ...settings }).extend(publicActions).extend(walletActions);
await chain.setCode({ address, bytecode: `0x${evm.deployedBytecode.object}` });
await chain.setBalance({ address: account.address, value: 10n ** 20n });
const args = [privateKeyToAccount(payerKey).address, 10n ** 9n];
await chain.waitForTransactionReceipt({ hash: await chain.writeContract({ address, abi, functionName: "mint", args }) });

const signer = toFacilitatorEvmSigner({ ...chain, address: account.address });
const facilitator = new x402Facilitator().register("eip155:84532", new ExactEvmScheme(signer));

/** @param {import("node:http").IncomingMessage} request */
async function answer(request) {
  const [, route, owner] = (request.url ?? "").split("/");
  if (route === "supported") return facilitator.getSupported();
  if (route === "balance") return Number(await chain.readContract({ address, abi, functionName: "balanceOf", args: [owner] }));
  const { paymentPayload, paymentRequirements } = await json(request);
  return facilitator[route === "settle" ? "settle" : "verify"](paymentPayload, paymentRequirements);
}

createServer(async (request, response) => {
  response.setHeader("content-type", "application/json").end(JSON.stringify(await answer(request)));
}).listen(Number(port), "127.0.0.1");
