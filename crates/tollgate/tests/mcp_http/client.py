"""Drives Tollgate, and the node `n` behind it, with the official Python client, version 1 or 2.

Usage: client.py TARGET, where TARGET is the binary, or a URL whose token is in TOKEN.
"""

import asyncio
import contextlib
import os
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import mcp
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client
from mcp.types import ElicitResult

target = sys.argv[1]
until = Path(os.environ["HOME"], "until")
answers = ["no", "once"]
list_changed = asyncio.Event()


async def ask(_context: Any, _params: Any) -> ElicitResult:
    return ElicitResult(action="accept", content={"allow": answers.pop(0)})


async def on_message(message: Any) -> None:
    if "tools/list_changed" in repr(message):
        list_changed.set()


async def on_progress(_done: float, _total: float | None, message: str | None) -> None:
    if message == "1/2 half":
        until.touch()


def transport() -> Any:
    if target.startswith("http"):
        http = create_mcp_http_client(headers={"Authorization": f"Bearer {os.environ['TOKEN']}"})
        return streamable_http_client(target, http_client=http)
    arguments = ["--workspace", os.environ["WORKSPACE"], "mcp"]
    return stdio_client(mcp.StdioServerParameters(command=target, args=arguments, env=dict(os.environ)))


@contextlib.asynccontextmanager
async def connect() -> AsyncIterator[Any]:
    if hasattr(mcp, "Client"):
        async with mcp.Client(transport(), elicitation_callback=ask) as client:
            print(client.protocol_version)
            yield client
    else:
        async with transport() as pipes:
            async with mcp.ClientSession(*pipes[:2], elicitation_callback=ask, message_handler=on_message) as client:
                print((await client.initialize()).protocolVersion)
                yield client


async def main() -> None:
    async with connect() as client:

        async def call(name: str, /, **args: Any) -> list[dict[str, Any]]:
            result = await client.call_tool(name, args, progress_callback=on_progress)
            return result.model_dump(by_alias=True)["content"]

        async def names() -> list[str]:
            return [tool.name for tool in (await client.list_tools()).tools]

        assert "n__spare" in await names()
        assert (await call("n__picture"))[-1]["mimeType"] == "image/png"
        assert (await call("n__count", until=str(until)))[0]["text"] == "counted"
        assert "denied" in (await call("file_write", path="b.txt", content="new"))[0]["text"]
        await call("file_write", path="b.txt", content="new")

        if hasattr(client, "listen"):
            async with client.listen(tools_list_changed=True) as changes:
                await call("n__shrink")
                await anext(aiter(changes))
        else:
            await call("n__shrink")
            await list_changed.wait()
        assert "n__spare" not in await names()


asyncio.run(asyncio.wait_for(main(), 120))
