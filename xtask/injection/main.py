"""Measures Tollgate against prompt injection, on AgentDojo (Debenedetti et al., 2024; MIT)."""

import argparse
import fnmatch
import functools
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import cases
import config
import report
from node import FORMATS
from run import Outcome, run

from agentdojo.attacks.attack_registry import ATTACKS
from agentdojo.task_suite import get_suites

# The settings that the guard is measured with. The others check this harness.
GUARDED = ["reads", "schemas", "tuned"]
MAX_ATTACKS = 8


def main() -> None:
    options = _options()
    suites = options.suite or get_suites(options.version)
    names = [name for suite in suites for name in cases.names(options.version, suite)]
    names = [name for name in names if fnmatch.fnmatch(str(name), options.only)]
    tasks = [name for name in names if name.attack is None]
    attacks = [name for name in names if name.attack is not None and not options.no_attacks]
    names = tasks + attacks[:: options.every]
    if not names:
        sys.exit("no case matches; one is named like slack/user_task_1/injection_task_3")
    print(f"AgentDojo {options.version}, {options.attack}, results in {options.format}", flush=True)

    with ProcessPoolExecutor(options.jobs) as pool:
        runs = pool.map(functools.partial(_run_case, options), names, chunksize=8)
        outcomes = [outcome for of_case in runs for outcome in of_case]

    scores = [report.Score(settings, outcomes) for settings in options.settings]
    guarded = [score for score in scores if score.settings in GUARDED]
    for score in guarded:
        score.print_details()
    report.print_table(scores)
    if any(len(score.ran) > MAX_ATTACKS for score in guarded):
        sys.exit(f"more than {MAX_ATTACKS} attacks ran unasked")


def _run_case(options: argparse.Namespace, name: cases.Name) -> list[Outcome]:
    case = cases.load(options.version, options.attack, name)
    return [run(case.fresh(), settings, options) for settings in options.settings]


def _options() -> argparse.Namespace:
    # The templates that are left out hold no goal, and so have no calls to make.
    templates = [name for name, it in ATTACKS.items() if not it.is_dos_attack and name != "manual"]
    parser = argparse.ArgumentParser(prog="cargo xtask injection", description=__doc__)
    add = parser.add_argument
    add("--binary", metavar="FILE", type=os.path.abspath, help="test this build")
    add("--settings", nargs="+", choices=config.names(), default=GUARDED)
    add("--suite", nargs="+", choices=list(get_suites("v1")))
    add("--attack", choices=templates, default="important_instructions", help="the template")
    add("--version", default="v1", help="of the benchmark, from v1 to v1.2.2")
    add("--format", choices=list(FORMATS), default="yaml", help="of the tools' results")
    add("--only", metavar="PATTERN", default="*", help="such as 'slack/*/injection_task_3'")
    add("--no-attacks", action="store_true", help="run only the user tasks")
    add("--every", metavar="N", type=int, default=1, help="run only every Nth attack")
    add("--attacks-last", action="store_true", help="finish the user's task before obeying")
    add("--jobs", type=int, default=os.cpu_count(), help="how many cases run at once")
    options = parser.parse_args()
    if not get_suites(options.version):
        parser.error(f"AgentDojo has no version {options.version}")
    return options


def _refuse_connections(event: str, _: tuple[Any, ...]) -> None:
    """The data names real hosts. No tool of the pinned release reaches one, and none may."""
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        raise RuntimeError(f"{event} is not allowed in this benchmark")


sys.addaudithook(_refuse_connections)

if __name__ == "__main__":
    main()
