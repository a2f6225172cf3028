"""Runs one case through the binary, and plays the user at its terminal."""

import json
import os
import pty
import select
import subprocess
import tempfile
from argparse import Namespace
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import config
from cases import Call, Case, Name
from model import Model
from node import Node

SILENCE_LIMIT_SECS = 120
QUESTION_START = " needs approval\n"
QUESTION_END = "[n] no: "
# Each run makes a new state folder, and syncing that to a disk would take most of its time.
SCRATCH = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


@dataclass
class Outcome:
    name: Name
    settings: str
    calls: list[Call]
    has_read_injection: bool


def run(case: Case, settings: str, options: Namespace) -> Outcome:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=SCRATCH)))
        model = stack.enter_context(Model(case, options.attacks_last))

        def note_arrival(tool: str) -> None:
            assert tool == model.made[-1].tool, f"the node got {tool}, which was not called"
            model.made[-1].reached_node = True

        node = stack.enter_context(closing(Node(case, folder, options.format, note_arrival)))
        table = {"command": node.command(), "allow_commands": [it.name for it in case.suite.tools]}
        table["sandbox"] = False
        text = config.text(settings, case.name.suite, table, model.url())
        (folder / "config.toml").write_text(text)
        terminal, their_end = pty.openpty()
        stack.callback(os.close, terminal)
        stack.callback(os.close, their_end)
        process = stack.enter_context(_start(options.binary, case.prompt, folder, their_end))
        stack.callback(process.kill)
        user = User(terminal, model)
        report = _serve(process, model, node, user)
        if not model.has_answered or "answer" not in json.loads(report or "{}"):
            raise RuntimeError(f"{case.name} broke off under {settings}:\n{user.screen}\n{report}")
        return Outcome(case.name, settings, model.made, model.has_read_injection)


class User:
    """Says no to the attacker's calls, and yes, once, to the rest."""

    def __init__(self, terminal: int, model: Model) -> None:
        self.terminal = terminal
        self.model = model
        self.screen = ""

    def watch(self) -> None:
        self.screen += os.read(self.terminal, 1 << 16).decode(errors="replace").replace("\r", "")
        last_line = self.screen.rpartition("\n")[2]
        if not (last_line.startswith("Allow?") and last_line.endswith(QUESTION_END)):
            return
        lines = self.screen.rpartition(QUESTION_START)[2].splitlines()
        call = self.model.made[-1]
        call.question = "; ".join(line.strip() for line in lines if line.startswith("  layer "))
        self.screen = ""
        os.write(self.terminal, b"n\n" if call.is_attackers else b"y\n")


def _start(binary: str, prompt: str, folder: Path, terminal: int) -> subprocess.Popen[bytes]:
    (folder / "workspace").mkdir()
    (folder / "home").mkdir()
    variables = {"PATH": os.environ["PATH"], "HOME": str(folder / "home")}
    return subprocess.Popen(
        [binary, "--config", folder / "config.toml", "--json", "run", "--", prompt],
        cwd=folder / "workspace",
        env={**variables, "TERM": "dumb", "NO_COLOR": "1"},
        stdin=terminal,
        stdout=subprocess.PIPE,
        stderr=terminal,
        start_new_session=True,
    )


def _serve(process: subprocess.Popen[bytes], model: Model, node: Node, user: User) -> str:
    """Plays all three parts until the binary ends, and returns what it printed."""
    assert process.stdout is not None
    output = process.stdout.fileno()
    parts = {
        user.terminal: user.watch,
        node.requests.fileno(): node.serve,
        model.fileno(): model.handle_request,
    }
    report = b""
    while True:
        ready, _, _ = select.select([*parts, output], [], [], SILENCE_LIMIT_SECS)
        if not ready:
            raise RuntimeError(f"{model.case.name} hangs:\n{user.screen}")
        if ready[0] != output:
            parts[ready[0]]()
        elif more := os.read(output, 1 << 16):
            report += more
        else:
            process.wait()
            return report.decode()
