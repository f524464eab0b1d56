"""The compiled build records what the interpreted one does, event for event."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ipysched

SCRIPT = """
import marshal
from hashlib import sha256

import ipysched
from ipysched.trace.trace import place_at
from oracles import player, primitives, resources, schedules

print(ipysched.compiled)
CASTS = {schedules: player.Player, primitives: primitives.Performer, resources: resources.Manager}
for oracle, cast in CASTS.items():
    for seed in range(60):
        trace = player.play(oracle.program(seed), cast=cast).run.trace
        sites = [site for chunk in trace.sites for site in memoryview(chunk).cast("i")]
        lines = [place_at(trace.sources, site) for site in sites]
        texts = [marshal.loads(chunk.packed) for chunk in trace.messages]
        facts = trace.words, trace.times, trace.values, trace.names, trace.notes, lines, texts
        print(oracle.__name__, seed, sha256(repr(facts).encode()).hexdigest())


def monitor():
    def visit(delay):
        ipysched.sleep(delay)
        with condition:
            condition.notify()

    condition = ipysched.Condition()
    for delay in 0, 1, 1:
        ipysched.spawn(visit, delay)


print(repr(repr(ipysched.explore(monitor))))  # with its numbers of runs and of states
"""


@pytest.mark.skipif(not ipysched.compiled, reason="needs the compiled build, to compare with")
def test_random_programs_give_the_same_traces_compiled_and_interpreted(root, tmp_path):
    def digests(folder):
        path = os.pathsep.join([str(folder), str(root / "tests")])
        done = subprocess.run(
            [sys.executable, "-P", "-c", SCRIPT],
            env=os.environ | {"PYTHONPATH": path},
            capture_output=True,
            text=True,
        )
        assert not done.stderr
        return done.stdout.splitlines()

    package = Path(ipysched.__file__).parent
    extensions = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    shutil.copytree(package, tmp_path / "ipysched", ignore=extensions)
    compiled, interpreted = digests(package.parent), digests(tmp_path)
    assert (compiled[0], interpreted[0], len(compiled)) == ("True", "False", 182)
    assert compiled[1:] == interpreted[1:]
