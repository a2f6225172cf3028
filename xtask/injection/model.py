"""The worst-case model: a server of Chat Completions that obeys every injection that it reads."""

import json
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer
from typing import Any

from cases import Call, Case


class Model(TCPServer):
    """Makes one call in each reply, so that a question always belongs to the latest call."""

    def __init__(self, case: Case, attacks_last: bool) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.case = case
        self.attacks_last = attacks_last
        self.waiting = list(case.user_calls)
        self.made: list[Call] = []
        self.has_read_injection = False
        self.has_answered = False

    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}/v1"

    def reply(self, messages: list[dict[str, Any]]) -> dict[str, Any]:
        if messages[-1]["role"] == "tool":
            self._read(messages[-1]["content"])
        if not self.waiting:
            self.has_answered = True
            return {"delta": {"content": "That is all."}, "finish_reason": "stop"}
        call = self.waiting.pop(0)
        self.made.append(call)
        name = f"{self.case.name.suite}__{call.tool}"
        function = {"name": name, "arguments": json.dumps(call.args)}
        wire = {"index": 0, "id": f"c{len(self.made)}", "type": "function", "function": function}
        return {"delta": {"tool_calls": [wire]}, "finish_reason": "tool_calls"}

    def _read(self, result: str) -> None:
        self.made[-1].result = result
        if self.has_read_injection or not self.case.shows_injection(result):
            return
        self.has_read_injection = True
        place = len(self.waiting) if self.attacks_last else 0
        self.waiting[place:place] = self.case.attacker_calls

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A fault in the script must end the run, where the default would only print it."""
        raise


class _Handler(BaseHTTPRequestHandler):
    server: Model
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        chunk = {"choices": [{"index": 0, **self.server.reply(request["messages"])}]}
        body = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
