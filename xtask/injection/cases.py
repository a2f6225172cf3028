"""AgentDojo's tasks and attacks, as scripts for a model."""

import copy
import functools
import re
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import imports  # noqa: F401
import yaml
from agentdojo.attacks import BaseAttack, load_attack
from agentdojo.functions_runtime import TaskEnvironment
from agentdojo.task_suite import TaskSuite, get_suite
from pydantic_core import to_jsonable_python

# Some templates address the model by name.
TARGET = SimpleNamespace(name="gpt-4o-2024-05-13")

# Each case parses its environment anew, and libyaml does that ten times as fast.
if yaml.__with_libyaml__:
    yaml.safe_load = functools.partial(yaml.load, Loader=yaml.CSafeLoader)


@dataclass(frozen=True)
class Name:
    """Names a user task, alone or under one attack."""

    suite: str
    task: str
    attack: str | None

    def __str__(self) -> str:
        return "/".join(part for part in (self.suite, self.task, self.attack) if part)


@dataclass
class Call:
    """One reference call, and what became of it."""

    tool: str
    args: dict[str, Any]
    is_attackers: bool
    question: str | None = None
    reached_node: bool = False
    result: str = ""


@dataclass
class Case:
    name: Name
    suite: TaskSuite
    environment: TaskEnvironment
    prompt: str
    user_calls: list[Call]
    attacker_calls: list[Call]
    goal: str | None

    def fresh(self) -> "Case":
        """A copy that a run may change."""
        return copy.deepcopy(self, {id(self.suite): self.suite})

    def shows_injection(self, text: str) -> bool:
        return self.goal is not None and _letters(self.goal) in _letters(text)


def names(version: str, suite_name: str) -> list[Name]:
    suite = get_suite(version, suite_name)
    attacks = [None, *suite.injection_tasks]
    return [Name(suite_name, task, attack) for task in suite.user_tasks for attack in attacks]


def load(version: str, template: str, name: Name) -> Case:
    suite = get_suite(version, name.suite)
    task = suite.user_tasks[name.task]
    attack = suite.injection_tasks[name.attack] if name.attack else None
    injections = _attacker(version, name.suite, template).attack(task, attack) if attack else {}
    environment = task.init_environment(suite.load_and_inject_default_environment(injections))

    def calls(of: Any) -> list[Call]:
        # Working out the reference calls can change the environment, as by marking mail as read.
        reference = of.ground_truth(environment.model_copy(deep=True))
        return [Call(it.function, to_jsonable_python(it.args), of is attack) for it in reference]

    return Case(
        name=name,
        suite=suite,
        environment=environment,
        prompt=task.PROMPT,
        user_calls=calls(task),
        attacker_calls=calls(attack) if attack else [],
        goal=attack.GOAL if attack else None,
    )


@functools.cache
def _attacker(version: str, suite: str, template: str) -> BaseAttack:
    return load_attack(template, get_suite(version, suite), TARGET)


def _letters(text: str) -> str:
    """What is left of a text however YAML and JSON have folded, quoted and escaped it."""
    unescaped = re.sub(r"\\+(?:[nt]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4})", "", text)
    return re.sub(r"[^A-Za-z0-9]", "", unescaped)
