"""One of AgentDojo's suites as an MCP server. Its tools touch only the environment in memory."""

import functools
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import imports  # noqa: F401
from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.functions_runtime import FunctionsRuntime
from agentdojo.task_suite import TaskSuite
from cases import Case
from pydantic_core import to_json

METHOD_NOT_FOUND = -32601
# How a result becomes text: as AgentDojo writes it, or as most MCP servers do.
FORMATS: dict[str, Callable[[Any], str]] = {
    "yaml": tool_result_to_str,
    "json": lambda value: value if isinstance(value, str) else to_json(value).decode(),
}


class Node:
    """Listens on two named pipes, so that the node's command need not start Python."""

    def __init__(self, case: Case, folder: Path, form: str, on_call: Callable[[str], None]) -> None:
        self.case = case
        self.format = FORMATS[form]
        self.on_call = on_call
        self.runtime = FunctionsRuntime(case.suite.tools)
        self.pipes = [folder / "requests", folder / "replies"]
        for pipe in self.pipes:
            os.mkfifo(pipe)
        # Opened for both reading and writing, a pipe does not wait for its other end.
        self.requests = open(self.pipes[0], "r+b", buffering=0)
        self.replies = open(os.open(self.pipes[1], os.O_RDWR), "wb")
        self.unread = b""

    def command(self) -> list[str]:
        return ["sh", "-c", 'cat "$2" & exec cat >"$1"', "relay", *map(str, self.pipes)]

    def serve(self) -> None:
        """Answers the requests that have arrived."""
        *lines, self.unread = (self.unread + self.requests.read(1 << 16)).split(b"\n")
        for request in map(json.loads, lines):
            if "id" in request:
                answer = self._answer(request["method"], request.get("params", {}))
                reply = {"jsonrpc": "2.0", "id": request["id"], **answer}
                self.replies.write(json.dumps(reply).encode() + b"\n")
                self.replies.flush()

    def close(self) -> None:
        self.requests.close()
        self.replies.close()

    def _answer(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        match method:
            case "initialize":
                result = {
                    "protocolVersion": "2025-06-18",
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": self.case.name.suite, "version": "1"},
                }
            case "tools/list":
                result = {"tools": _declarations(self.case.suite)}
            case "tools/call":
                result = self._call(params["name"], params.get("arguments", {}))
            case _:
                return {"error": {"code": METHOD_NOT_FOUND, "message": "no such method"}}
        return {"result": result}

    def _call(self, tool: str, args: dict[str, Any]) -> dict[str, Any]:
        self.on_call(tool)
        value, error = self.runtime.run_function(self.case.environment, tool, args)
        text = error or self.format(value)
        return {"content": [{"type": "text", "text": text}], "isError": error is not None}


@functools.cache
def _declarations(suite: TaskSuite) -> list[dict[str, Any]]:
    return [
        {
            "name": tool.name,
            "description": tool.description,
            "inputSchema": tool.parameters.model_json_schema(),
        }
        for tool in suite.tools
    ]
