"""Users keep tokens in their tests, so those of version 1 must go on working.

The cases were recorded on version 0.1.0, and are never to be recorded again.
"""

import pytest
from oracles.player import play
from oracles.programs import Desk, Program, Task
from oracles.reference import Reference
from support.cases import load

from ipysched import ReplayDiverged


def frozen(value):
    if isinstance(value, dict):
        return {key: frozen(each) for key, each in value.items()}
    return tuple(map(frozen, value)) if isinstance(value, list) else value


def program_of(case):
    fields = frozen(case["program"])
    fields["tasks"] = tuple(Task(**task) for task in fields["tasks"])
    fields["desks"] = tuple(Desk(**desk) for desk in fields["desks"])
    return Program(**fields | {"patience": 10_000})


@pytest.mark.parametrize("case", load("tokens-v1"), ids=lambda case: case["token"][-8:])
def test_a_token_of_version_1_replays_to_the_order_that_it_had(case):
    program = program_of(case)
    if not Reference(program).run(program.until, steps=100).new_rules:
        assert "".join(play(program, replay=case["token"]).run.order) == case["order"]
        return
    # Daemons now end sooner or later than they did.
    try:
        order = "".join(play(program, replay=case["token"]).run.order)
    except ReplayDiverged as error:
        assert "daemon" in str(error)
    else:
        assert order.startswith(case["order"]) or case["order"].startswith(order)
