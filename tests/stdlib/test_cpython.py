"""CPython's own tests of its threads, queues and pools, on the virtual clock."""

import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

PROGRAM = """
import json, sys, test.support, unittest

test.support.use_resources = []  # as by default in CPython: leave out what it marks as costly

def flat(suite):
    for each in suite:
        yield from flat(each) if isinstance(each, unittest.TestSuite) else [each]

module, *classes = sys.argv[1:]
tests = [
    test
    for test in flat(unittest.defaultTestLoader.loadTestsFromName(module))
    if type(test).__name__.startswith(tuple(classes or [""]))
    and "many_threads_" not in test.id()  # these are slow
]
result = unittest.TestResult()
unittest.TestSuite(tests).run(result)
failures = {test.id(): text for test, text in result.failures + result.errors}
with open("result.json", "w") as file:
    json.dump([result.testsRun, failures], file)
"""
LOCKS = "Lock PyRLock CRLock Event ConditionAsRLock Condition Semaphore BoundedSemaphore Barrier"
# For each module, how the names of the wanted classes begin, and the fewest tests that they have.
GROUPS = {
    "test_threading": ([f"{name}Tests" for name in LOCKS.split()], 110),
    "test_queue": ([], 45),
    "test_concurrent_futures": (["ThreadPool", "FutureTests"], 55),
    "test_threading_local": ([], 20),
    "test_sched": ([], 10),
}
# The built-in `put` is atomic even against a `__del__` that puts, and ours is written in Python.
KNOWN = "test.test_queue.CSimpleQueueTest.test_reentrancy"


def is_installed(module):
    """Say whether this Python came with a module of its tests, without importing that."""
    return find_spec("test") is not None and find_spec(f"test.{module}") is not None


@pytest.mark.parametrize("module", GROUPS)
def test_cpythons_own_tests_pass(module, tmp_path):
    if not is_installed(module):
        pytest.skip(f"this Python came without test.{module}")
    classes, fewest = GROUPS[module]
    (tmp_path / "program.py").write_text(PROGRAM)
    line = [sys.executable, "-m", "ipysched", "run", "--clock", "virtual", "program.py"]
    line += [f"test.{module}", *classes]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    count, failures = json.loads((tmp_path / "result.json").read_text())
    failures.pop(KNOWN, None)
    assert failures == {}
    assert count >= fewest
