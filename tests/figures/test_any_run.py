import io
import json

import pytest
from support.programs import POLICIES, Program

from ipysched import Scheduler
from ipysched.views.perfetto import write
from ipysched.views.plots import still


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(len(POLICIES)))
def test_a_random_program_can_be_drawn_and_its_arrows_lie_in_slices(seed):
    policy = POLICIES[seed % len(POLICIES)]
    with Scheduler(policy, seed) as scheduler:
        Program(seed, policy)
        run = scheduler.run(steps=[0, 7, 500, 500][seed % 4])

    assert still(run.history).startswith(b"\x89PNG")
    write(run.history, file := io.StringIO())
    events = json.loads(file.getvalue())["traceEvents"]
    slices = [(e["tid"], e["ts"], e["ts"] + e["dur"]) for e in events if e["ph"] == "X"]
    assert len(slices) == run.steps
    for end in (event for event in events if event["ph"] in "sf"):
        assert sum(tid == end["tid"] and a < end["ts"] < b for tid, a, b in slices) == 1
