"""An MCP server from the official Python SDK, version 1 or 2. It prints its origin.

Usage: server.py MODE PORT, where MODE is events, json or oauth. Port 0 is any that is free.
"""

import asyncio
import base64
import secrets
import socket
import sys
import time
from pathlib import Path
from typing import Any

import mcp
import uvicorn
from mcp.server.auth import provider as auth
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthToken

IS_VERSION_2 = hasattr(mcp, "Client")
if IS_VERSION_2:
    from mcp.server.mcpserver import Context, Image, MCPServer
else:
    from mcp.server.fastmcp import Context, Image
    from mcp.server.fastmcp import FastMCP as MCPServer

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

mode, port = sys.argv[1], int(sys.argv[2])
listener = socket.create_server(("127.0.0.1", port))
origin = f"http://127.0.0.1:{listener.getsockname()[1]}"


class Storage:
    """What the SDK's authorization server keeps. The SDK checks PKCE, the client and the redirect."""

    def __init__(self) -> None:
        self.clients: dict[str, Any] = {}
        self.codes: dict[str, Any] = {}
        self.access: dict[str, Any] = {}
        self.refresh: dict[str, Any] = {}

    async def get_client(self, client_id: str) -> Any:
        return self.clients.get(client_id)

    async def register_client(self, client_info: Any) -> None:
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client: Any, params: Any) -> str:
        assert params.resource == f"{origin}/mcp"
        code = secrets.token_hex()
        self.codes[code] = auth.AuthorizationCode(
            code=code, client_id=client.client_id, expires_at=time.time() + 300, **params.model_dump(exclude={"state"})
        )
        return auth.construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client: Any, authorization_code: str) -> Any:
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client: Any, authorization_code: Any) -> OAuthToken:
        return self.issue(client, authorization_code.scopes)

    async def load_refresh_token(self, client: Any, refresh_token: str) -> Any:
        return self.refresh.get(refresh_token)

    async def exchange_refresh_token(self, client: Any, refresh_token: Any, scopes: list[str]) -> OAuthToken:
        del self.refresh[refresh_token.token]
        return self.issue(client, scopes)

    async def load_access_token(self, token: str) -> Any:
        return self.access.get(token)

    async def revoke_token(self, token: Any) -> None:
        self.access.pop(token.token, None)
        self.refresh.pop(token.token, None)

    def issue(self, client: Any, scopes: list[str]) -> OAuthToken:
        access, refresh = secrets.token_hex(), secrets.token_hex()
        grant = {"client_id": client.client_id, "scopes": scopes}
        self.access[access] = auth.AccessToken(token=access, resource=f"{origin}/mcp", **grant)
        self.refresh[refresh] = auth.RefreshToken(token=refresh, **grant)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


storage = Storage()
options: dict[str, Any] = {"log_level": "ERROR"}
if mode == "oauth":
    options["auth_server_provider"] = storage
    options["auth"] = AuthSettings(
        issuer_url=origin,
        resource_server_url=f"{origin}/mcp",
        validate_token_resource=True,
        required_scopes=["tools"],
        client_registration_options=ClientRegistrationOptions(enabled=True, valid_scopes=["tools"]),
        revocation_options=RevocationOptions(enabled=True),
    )
transport = {"json_response": mode == "json"}
server = MCPServer("sdk", **options, **({} if IS_VERSION_2 else transport))


@server.tool()
def echo() -> str:
    return "ran"


@server.tool()
def spare() -> str:
    """Ends every access token, so that the next request needs a refresh."""
    storage.access.clear()
    return "expired"


@server.tool()
def picture() -> Image:
    return Image(data=base64.b64decode(PIXEL), format="png")


@server.tool()
async def count(until: str, context: Context) -> str:
    """Reports progress, and ends once the file `until` exists."""
    await context.report_progress(1, 2, "half")
    while not Path(until).exists():
        await asyncio.sleep(0.02)
    return "counted"


@server.tool()
async def shrink(context: Context) -> str:
    server.remove_tool("spare")
    await context.session.send_tool_list_changed()
    return "shrunk"


app = server.streamable_http_app(**(transport if IS_VERSION_2 else {}))
print(origin, flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="error")).run(sockets=[listener])
