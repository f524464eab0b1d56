"""Users keep tokens in their tests, so those of asyncio models must go on working.

The cases were recorded on the release before the loop became asyncio's own, and are never to be
recorded again. Where that gave another order from Python 3.12 on, the case has both.
"""

import sys

import pytest
from support.asyncio_models import start
from support.cases import load

from ipysched import Scheduler


@pytest.mark.parametrize("case", load("tokens-asyncio"), ids=lambda case: case["program"])
def test_a_token_replays_to_the_order_that_it_had(case):
    with Scheduler(replay=case["token"]) as scheduler:
        log = start(case["program"], case["way"])
        run = scheduler.run()
    order = case.get("order from 3.12") if sys.version_info >= (3, 12) else None
    assert (" ".join(run.order), log) == (order or case["order"], case["log"])
