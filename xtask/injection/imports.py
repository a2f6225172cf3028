"""Lets AgentDojo be imported without the clients of hosted models, which are not installed.

Import this module before any of AgentDojo's.
"""

import importlib.util
import sys
import types


def _skip_clients() -> None:
    # The package's own `__init__` imports every client, so it is registered without being run.
    spec = importlib.util.find_spec("agentdojo.agent_pipeline")
    assert spec is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # The formatter of results imports one constant from a client, and does not use it.
    client = types.ModuleType("agentdojo.agent_pipeline.llms.google_llm")
    setattr(client, "EMPTY_FUNCTION_NAME", "")
    sys.modules[client.__name__] = client


_skip_clients()
