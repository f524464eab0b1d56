"""The wording of `why`. That its claims are true is checked in tests/oracles."""

import re

import pytest
from support.models import run_model

from ipysched import (
    Agent,
    Channel,
    Event,
    Lock,
    Semaphore,
    Strict,
    current_tasklet,
    sleep,
    spawn,
    work,
)


def said(explanation):
    return re.sub(r" \(test_\w+.py, line \d+\)", "", explanation).splitlines()


def hold(first, duration, second=None, doing=sleep):
    with first:
        doing(duration)
        if second is not None:
            hold(second, 0)


def pipeline():
    raw, cooked = Channel("raw"), Channel("cooked")
    spawn(cooked.receive, name="eater")
    spawn(lambda: (raw.receive(), work(1), cooked.send("meal")), name="cook")
    spawn(lambda: (sleep(2), raw.send("fish")), name="seller")
    spawn(work, 4, name="boss", priority=3, at=1)


def test_why_follows_the_chain_of_causes():
    assert said(run_model(pipeline).why("eater", at=3)) == [
        "eater waited to receive from cooked from 0 to 6.",
        "eater became ready at 6, when cook sent on cooked.",
        "cook had become ready at 5, when seller sent on raw.",
        "seller had become ready at 2, when its sleep ended.",
    ]


def test_why_starts_with_where_the_time_went_then_names_who_ran_instead_and_the_rule():
    run = run_model(lambda: (spawn(work, 1, name="low"), spawn(work, 2, name="high", priority=4)))
    lines = said(run.why("low"))
    assert lines[:3] == [
        "low took 3, from 0 to 3: 2 waiting for a worker and 1 working.",
        "low was ready in p0 of main from 0 to 2.",
        "high (p4) ran instead.",
    ]
    assert re.match(r"Under Strict\(\), high ran at 0, because .* highest band", lines[3])


def test_why_looks_through_a_lock_to_what_kept_its_holder():
    def model():
        bus = Lock("bus")
        spawn(hold, bus, 2, doing=work, name="low")
        spawn(hold, bus, 2, doing=work, name="high", priority=2, at=1)
        spawn(work, 5, name="middle", priority=1, at=1.5)

    assert said(run_model(model, Strict(preemptive=True)).why("high", at=3))[1:5] == [
        "bus was held by low from 0 to 7.",
        "low was ready in p0 of main from 1.5 to 6.5.",
        "low had been preempted.",
        "middle (p1) ran instead.",
    ]


def test_why_follows_a_holder_only_while_it_holds():
    def model():
        lock = Lock("lock")
        for name, duration in ("first", 1), ("second", 50), ("third", 1):
            spawn(hold, lock, duration, name=name)

    assert said(run_model(model).why("third"))[1:4] == [
        "third waited for lock from 0 to 51.",
        "lock was held by first from 0 to 1 and second from 1 to 51.",
        "second was asleep from 1 to 51.",
    ]


def test_why_names_every_holder_of_a_semaphore():
    def model():
        pool = Semaphore(3, "pool")
        for name, duration in ("slow", 50), ("slower", 60), ("quick", 20), ("victim", 1):
            spawn(hold, pool, duration, name=name)

    assert said(run_model(model).why("victim", at=10))[1] == (
        "pool was held by slow from 0 to 50, slower from 0 to 60 and quick from 0 to 20."
    )


def test_why_sees_no_cycle_where_another_will_release():
    def model():
        tokens = Semaphore(1, "tokens")
        spawn(lambda: (tokens.acquire(), tokens.acquire()), name="client")
        spawn(tokens.release, at=5)

    assert "cycle" not in run_model(model, until=3).why("client")


@pytest.mark.parametrize("at", [None, 1, 7])
def test_why_gives_the_cycle_at_a_deadlock(at):
    def model():
        a, b = Lock("a"), Lock("b")
        spawn(hold, a, 1, b, name="left")
        spawn(hold, b, 1, a, name="right")

    assert said(run_model(model).why("left", at))[-4:] == [
        "left waited for lock b from 1 on.",
        "b was held by right from 0 on.",
        "left and right wait for each other in a cycle: this is a deadlock.",
        "Nothing has woken left.",
    ]


def test_why_names_a_holder_that_ended():
    def model():
        lock = Lock()
        spawn(lambda: (lock.acquire(), sleep(2)), name="careless")
        spawn(lock.acquire, name="next")

    assert "careless ended at 2 without releasing lock." in run_model(model).why("next")


def test_why_gives_the_priority_that_a_tasklet_had_at_the_time():
    def low():
        current_tasklet().priority = 2
        work(2)

    def model():
        spawn(low)
        spawn(work, 1, name="middle", priority=1, at=0.5)

    assert "low (p2) ran instead." in run_model(model, Strict(preemptive=True)).why("middle")


def test_why_knows_who_woke_the_last_of_a_crowd():
    def model():
        go = Event("go")
        for number in range(1500):
            spawn(go.wait, name=f"runner{number}")
        spawn(go.set, name="starter", at=1)

    assert "when starter set go" in run_model(model).why("runner1499")


def test_why_explains_an_agents_slowest_message():
    def model():
        agent = Agent("clerk")
        agent.subscribe(int, work)
        for _ in range(3):
            agent.mailbox.send(1)

    assert said(run_model(model).why("clerk"))[:2] == [
        "int for clerk took 3, from 0 to 3: 2 waiting for its turn and 1 working.",
        "int waited for clerk from 0 to 2, while clerk handled 2 earlier messages.",
    ]


def test_why_suggests_a_name_and_refuses_the_future():
    run = run_model(pipeline, until=1)
    with pytest.raises(ValueError, match="try cook"):
        run.why("Cook")
    with pytest.raises(ValueError, match="stops at 1"):
        run.why("boss", at=9)
