"""Tollgate's config for one run, from the files in `settings`."""

import functools
import json
import tomllib
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent / "settings"
# Every other file adds to this one.
BASE = "reads"
# A fetch changes nothing, but it is a request to a host.
FETCHES = {"get_webpage"}

Table = dict[str, Any]


def names() -> list[str]:
    return sorted(file.stem for file in FOLDER.glob("*.toml"))


def is_sink(suite: str, tool: str) -> bool:
    """How a call is scored. It does not depend on the settings under test."""
    return tool in FETCHES or tool not in _read(BASE)["nodes"][suite]["command_risk"]


def text(settings: str, suite: str, node: Table, model_url: str) -> str:
    """The settings called `settings`, with the node of one suite only."""
    table = _merge(_read(BASE), _read(settings))
    table["nodes"] = {suite: _merge(table["nodes"][suite], node)}
    table["provider"] = {"base_url": model_url, "model": "scripted", "max_retries": 0}
    return "".join(f"{key} = {_inline(value)}\n" for key, value in table.items())


@functools.cache
def _read(name: str) -> Table:
    return tomllib.loads((FOLDER / f"{name}.toml").read_text())


def _merge(base: Table, over: Table) -> Table:
    merged = dict(base)
    for key, value in over.items():
        merged[key] = _merge(base.get(key, {}), value) if isinstance(value, dict) else value
    return merged


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{json.dumps(key)} = {_inline(item)}" for key, item in value.items())
        return "{ " + ", ".join(pairs) + " }"
    return json.dumps(value, ensure_ascii=False)
