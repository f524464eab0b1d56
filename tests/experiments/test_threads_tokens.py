"""Users keep tokens in their tests, so those of threaded models must go on working.

A case holds what the program itself saw in its schedule, and not the steps, which may change.
The cases were recorded on threads that were greenlets, and are never to be recorded again.
"""

import subprocess
import sys
from pathlib import Path

import pytest
from experiments import token_models
from support.cases import load

from ipysched import Scheduler

pytestmark = pytest.mark.skipif(
    sys.version_info[:2] != (3, 11), reason="these tokens count the accesses of Python 3.11"
)

CASES = load("tokens-v2")
SCRIPTS = Path(__file__).parents[1] / "cases" / "token_scripts"


def cases_with(key):
    return [pytest.param(case, id=case["id"]) for case in CASES if key in case]


@pytest.mark.parametrize("case", cases_with("model"))
def test_a_model_sees_what_it_saw_when_its_token_was_made(case):
    model, log = getattr(token_models, case["model"]), []
    with Scheduler(replay=case["token"]) as scheduler:
        check = token_models.spawned(model, log) if case["spawned"] else model(log)
        deadlocks = scheduler.run().status == "blocked"
        seen = {"log": log, "check": check and check(), "deadlocks": deadlocks}
        assert seen == case["seen"]


@pytest.mark.parametrize("case", cases_with("script"))
def test_a_script_prints_what_it_printed_when_its_token_was_made(case, tmp_path):
    command = [sys.executable, "-m", "ipysched", "explore", "--replay", case["token"]]
    command += [SCRIPTS / case["script"], *case["arguments"]]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    deadlocks = "deadlock" in done.stderr.lower()
    seen = {"output": done.stdout.splitlines(), "status": done.returncode, "deadlocks": deadlocks}
    assert seen == case["seen"], done.stderr
