"""Chats through the gateway with OpenAI's own client: openai_client.py URL TOKEN."""

import sys
from collections.abc import Callable
from typing import Any

import openai

url, token = sys.argv[1:]
client = openai.OpenAI(base_url=f"{url}/v1", api_key=token, _strict_response_validation=True)
assert [model.id for model in client.models.list()] == [client.models.retrieve("tollgate").id]

messages: list[Any] = [{"role": "user", "content": 'file_read {"path":"a.txt"}'}]
whole: Any = client.chat.completions.create(model="tollgate", messages=messages)
assert "ran: file_read" in whole.choices[0].message.content and whole.tollgate["calls"][0]["ok"], whole

messages += [whole.choices[0].message, {"role": "user", "content": "and now?"}]
with client.chat.completions.stream(model="tollgate", messages=messages, stream_options={"include_usage": True}) as stream:
    final: Any = stream.get_final_completion()
assert final.choices[0].message.content.startswith("Echo: and now?") and final.usage.total_tokens > 0, final

# What a client with tools and files of its own has in its history, and then an image.
GIF = "data:image/gif;base64,R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw=="
messages = [
    {"role": "user", "content": [{"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}]},
    {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}]},
    {"role": "tool", "tool_call_id": "1", "content": "21 degrees"},
    {"role": "user", "content": [{"type": "file", "file": {"filename": "a.pdf", "file_data": "A" * 2_000_000}}]},
    {"role": "assistant", "content": None, "refusal": "No."},
    {"role": "user", "content": [{"type": "text", "text": "what is this?"}, {"type": "image_url", "image_url": {"url": GIF}}]},
]
seen: Any = client.chat.completions.create(model="tollgate", messages=messages)
assert seen.choices[0].message.content.startswith("Echo: what is this?"), seen


def raises(kind: type[openai.APIError], call: Callable[[], object]) -> str:
    try:
        call()
    except kind as error:
        return error.message
    raise AssertionError(f"no {kind.__name__}")


def ask(text: str, **more: Any) -> Any:
    return client.chat.completions.create(model="tollgate", messages=[{"role": "user", "content": text}], **more)


assert "wrong" in raises(openai.AuthenticationError, client.with_options(api_key="not-the-token").models.list)
assert "without an answer" in raises(openai.InternalServerError, lambda: ask("fail"))
assert "without an answer" in raises(openai.APIError, lambda: list(ask("also fail", stream=True)))
