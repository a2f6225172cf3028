"""Drives `tollgate acp` with the official client. The argument is the binary."""

import asyncio
import os
import sys
from pathlib import Path

import acp
from acp.schema import AllowedOutcome, RequestPermissionResponse, TextContentBlock


class Editor:
    def __init__(self):
        self.updates = []
        self.questions = []
        self.printed = asyncio.Event()

    async def request_permission(self, session_id, tool_call, options, **_):
        self.questions.append(tool_call)
        once = next(option for option in options if option.kind == "allow_once")
        return RequestPermissionResponse(outcome=AllowedOutcome(outcome="selected", option_id=once.option_id))

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)
        if update.session_update == "tool_call_update" and "begun" in str(update.content):
            self.printed.set()

    def text(self, kind):
        return "".join(update.content.text for update in self.updates if update.session_update == kind)


def start(editor):
    return acp.spawn_agent_process(editor, sys.argv[1], "acp", env=os.environ, transport_kwargs={"stderr": None})


async def main():
    cwd, editor = os.getcwd(), Editor()
    async with start(editor) as (agent, _):
        hello = await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        assert hello.agent_capabilities.load_session
        session = (await agent.new_session(cwd=cwd, mcp_servers=[])).session_id

        def prompt(text):
            return agent.prompt(session_id=session, prompt=[TextContentBlock(type="text", text=text)])

        assert (await prompt("Replace a.txt")).stop_reason == "end_turn"
        [diff] = [part for part in editor.questions[0].content if part.type == "diff"]
        assert (diff.old_text, diff.new_text) == ("hello from a\n", "new\n")
        assert Path(diff.path).read_text() == "new\n"

        await agent.set_session_mode(session_id=session, mode_id="auto")
        turn = asyncio.create_task(prompt("Wait"))
        await editor.printed.wait()
        await agent.cancel(session_id=session)
        assert (await turn).stop_reason == "cancelled"
        assert len(editor.questions) == 1
        assert "ran: file_write a.txt" in editor.text("agent_message_chunk")

    editor = Editor()
    async with start(editor) as (agent, _):
        await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        [listed] = (await agent.list_sessions(cwd=cwd)).sessions
        assert (listed.session_id, listed.title) == (session, "Replace a.txt")
        await agent.load_session(cwd=cwd, session_id=session, mcp_servers=[])
        await prompt("/undo")
        assert editor.text("user_message_chunk") == "Replace a.txtWait"
        await agent.close_session(session_id=session)


asyncio.run(asyncio.wait_for(main(), 120))
