"""An MCP server of the official Python SDK, over HTTP. Usage: weather.py PORT"""

import sys

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("weather", version="3")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def forecast(city: str) -> dict[str, str]:
    """Tells whether it will rain in a city."""
    return {"city": city, "sky": "clear"}


@server.resource("weather://{city}/sky")
def sky(city: str) -> str:
    return f"Clear over {city}."


@server.prompt()
def packing(city: str) -> str:
    """Asks what to pack."""
    return f"What do I pack for {city}?"


if __name__ == "__main__":
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
