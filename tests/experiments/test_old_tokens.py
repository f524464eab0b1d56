"""Users keep tokens in their tests, so those of version 1 must go on working.

The cases were recorded on version 0.1.0, and are never to be recorded again.
"""

import pytest
from oracles.player import play
from oracles.programs import Desk, Program, Task
from support.cases import load

from ipysched import (
    Agent,
    Fair,
    Lock,
    ReplayDiverged,
    Scheduler,
    explore,
    schedule,
    sleep,
    spawn,
    work,
)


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
    order = "".join(play(program, replay=case["token"]).run.order)
    if any(task.daemon for task in program.tasks):  # they may now end sooner, or later
        assert order.startswith(case["order"]) or case["order"].startswith(order)
    else:
        assert order == case["order"]


def plain_work():
    for name, length in ("long", 9), ("middle", 5), ("short", 1):
        spawn(work, length, name=name)


def inversion():
    lock = Lock("lock", inherit=True)

    def hold():
        with lock:
            work(3)

    spawn(hold, name="slack", deadline=30)
    spawn(hold, name="urgent", deadline=6, at=1)
    for name in "ab":
        spawn(lambda: (work(1), schedule()), name=name, deadline=20, at=2)


def daemons_timers():
    agents = [Agent(name=name) for name in "ab"]
    for agent in agents:
        agent.subscribe(int, work)
    spawn(lambda: [each.mailbox.send(1, delay=1) for each in agents], name="source", daemon=True)


@pytest.mark.parametrize(
    ("model", "token", "order"),
    [
        (
            plain_work,
            "s1-aaabiwzcknug64tumvzxirtjojzxiirmpn6v2aabj6nemaianc4esr7e",
            "middle long short",
        ),
        (
            inversion,
            "s1-aaabowzcivqxe3djmvzxirdfmfsgy2lomurcy635luaac6n2iibaa6odletc4",
            "slack urgent slack b a b a slack urgent slack",
        ),
    ],
)
def test_a_token_of_version_1_replays_under_the_ranks_of_its_day(model, token, order):
    with Scheduler(replay=token) as scheduler:
        model()
        assert scheduler.run().order == order.split()


def test_a_token_that_a_changed_rule_defeats_is_told_the_rule():
    with Scheduler(replay="s1-aaaaaaabckutwaiapgketsib") as scheduler:
        daemons_timers()
        with pytest.raises(ReplayDiverged, match="since then daemons and their timers"):
            scheduler.run()


def test_a_token_keeps_the_margin_by_which_a_waker_preempted_in_its_day():
    def model():
        spawn(lambda: (sleep(3), work(1)), name="waker", tickets=1000)
        spawn(work, 10, name="hog")
        spawn(work, 10, name="other", at=20)
        spawn(work, 10, name="last", at=20)
        return lambda: False

    def end_of_waker(token):
        with Scheduler(replay=token) as scheduler:
            model()
            return scheduler.run().slices.query("name == 'waker'").end.max()

    released = (
        "s2-aaacwwzcizqws4rcfr5se3dborsw4y3zei5diobogawcez3smfxhk3dbojuxi6jchi3c4md5luajatqaazwgc3"
        "lcmrqqcaba5mtg4ei"
    )
    assert end_of_waker(released) == 7
    assert end_of_waker(explore(model, policy=Fair()).failure.token) == 4
