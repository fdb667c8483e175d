"""An MCP server of the official Python SDK that takes only an issuer's tokens. Usage: guarded.py PORT ISSUER"""

import sys

import jwt
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations


class Verifier:
    def __init__(self, issuer: str, resource: str) -> None:
        self.issuer, self.resource, self.keys = issuer, resource, jwt.PyJWKClient(f"{issuer}/jwks")

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            key = self.keys.get_signing_key_from_jwt(token)
            claims = jwt.decode(token, key, issuer=self.issuer, audience=self.resource)
        except jwt.PyJWTError:
            return None
        scopes = claims.get("scope", "").split()
        return AccessToken(
            token=token, client_id=claims["client_id"], scopes=scopes, subject=claims["sub"], resource=claims["aud"]
        )


def whoami() -> dict[str, str | None]:
    """Tells whose token this is."""
    token = get_access_token()
    return {"name": token.subject if token else None}


if __name__ == "__main__":
    port, issuer = sys.argv[1:]
    resource = f"http://127.0.0.1:{port}/mcp"
    settings = {"issuer_url": issuer, "resource_server_url": resource, "validate_token_resource": True}
    auth = AuthSettings.model_validate({**settings, "required_scopes": ["read"]})
    server = MCPServer("guarded", auth=auth, token_verifier=Verifier(issuer, resource))
    server.tool(annotations=ToolAnnotations(read_only_hint=True))(whoami)
    server.run("streamable-http", host="127.0.0.1", port=int(port))
