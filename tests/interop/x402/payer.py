"""The official Python client, which pays for a call in the MCP form. Usage: payer.py KEY CALL COMMAND..."""

import asyncio
import json
import sys

from eth_account import Account
from mcp import ClientSession, StdioServerParameters, stdio_client
from x402 import x402Client
from x402.mcp.client import x402MCPSession
from x402.mechanisms.evm import EthAccountSigner
from x402.mechanisms.evm.exact import ExactEvmClientScheme


async def main(key: str, call: str, program: str, *arguments: str) -> None:
    payer = x402Client().register("eip155:84532", ExactEvmClientScheme(EthAccountSigner(Account.from_key(key))))
    server = StdioServerParameters(command=program, args=list(arguments))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        client = x402MCPSession(session, payer)
        await client.initialize()
        result = await client.call_tool(**json.loads(call))
        print(result.raw_result.model_dump_json(by_alias=True))


asyncio.run(main(*sys.argv[1:]))
