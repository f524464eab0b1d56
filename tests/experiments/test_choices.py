"""What a chooser may vary, and what holds whatever it answers."""

import random
from itertools import permutations
from math import factorial

import pytest
from experiments.programs import build_rich, build_simple, every_log, simple_program

from ipysched import (
    Agent,
    Channel,
    Dispatcher,
    Policy,
    Scheduler,
    schedule,
    select,
    sleep,
    spawn,
    work,
)
from ipysched.experiments.explore import explore


def orders(model, **options):
    seen = []
    result = explore(model, check=lambda run: seen.append(" ".join(run.order)), **options)
    assert result.exhausted
    assert result.runs == len(seen)
    return sorted(seen)


@pytest.mark.parametrize("turns", [(1, 1), (2, 2), (3, 2, 1), (2, 2, 2), (1, 1, 1, 1, 1, 1)])
def test_count_of_schedules_is_the_count_of_interleavings(turns):
    def model():
        for count in turns:
            spawn(lambda count=count: [schedule() for _ in range(count - 1)])

    expected = factorial(sum(turns))
    for count in turns:
        expected //= factorial(count)
    seen = orders(model)
    assert len(seen) == len(set(seen)) == expected


def test_schedules_are_those_that_brute_force_finds():
    compared = 0
    for seed in range(150):
        program, log, logs = simple_program(seed), [], []
        expected = every_log(program)

        def model(program=program, log=log):
            log.clear()
            build_simple(program, log)

        if len(expected) <= 100:
            result = explore(model, check=lambda log=log, logs=logs: logs.append("".join(log)))
            assert result.exhausted
            assert sorted(logs) == sorted(expected), program
            compared += len(expected) > 1
    assert compared > 80


def test_option_zero_is_the_default_order():
    def slices(seed, **options):
        with Scheduler(**options) as scheduler:
            build_rich(seed)
            return scheduler.run().slices

    for seed in [*range(60), 74, 81, 122, 129, 232, 446, 469, 644]:
        assert slices(seed).equals(slices(seed, chooser=lambda what, options: 0)), seed


def test_any_answers_leave_a_run_that_ends_and_can_be_analysed():
    asked = set()
    for seed in range(100):
        draw = random.Random(seed)

        def chooser(what, options, draw=draw):
            asked.add(what)
            return draw.randrange(len(options))

        with Scheduler(chooser=chooser) as scheduler:
            build_rich(seed)
            run = scheduler.run()
        assert run.status == "finished"
        assert run.stats["slices"].sum() == run.steps
    assert asked == {"band", "worker", "timer", "timeout", "expiry", "select"}


def test_priorities_hold():
    def model():
        spawn(lambda: None, name="low")
        spawn(lambda: None, name="A", priority=1)
        spawn(lambda: None, name="B", priority=1)

    assert orders(model) == ["A B low", "B A low"]


def test_workers_of_a_pool_overlap_in_every_legal_way():
    log, seen = [], []

    def model():
        log.clear()
        pool = Dispatcher("pool", workers=2)
        for name in "abc":
            spawn(lambda n=name: (log.append(n), work(1), log.append(n.upper())), dispatcher=pool)

    assert explore(model, check=lambda: seen.append("".join(log))).exhausted
    # Two start at once. The third starts when either has ended, and is the last to end.
    expected = [
        x + y + middle + z.upper()
        for x, y, z in permutations("abc")
        for middle in map("".join, permutations([x.upper(), y.upper(), z]))
        if middle[0] != z
    ]
    assert sorted(seen) == sorted(expected)


def test_an_agents_messages_keep_their_order():
    got = []

    def model():
        got.clear()
        for name in "ab":
            agent = Agent(name=name)
            agent.subscribe(str, got.append)
            agent.mailbox.send(f"{name}1")
            agent.mailbox.send(f"{name}2")

    seen = set()
    assert explore(model, check=lambda: seen.add(tuple(got))).exhausted
    assert len(seen) == 6
    assert all(s.index("a1") < s.index("a2") and s.index("b1") < s.index("b2") for s in seen)


def test_times_that_differ_are_not_reordered():
    def model():
        spawn(lambda: None, name="early", at=1)
        spawn(lambda: None, name="late", at=1.000001)

    assert orders(model) == ["early late"]


def test_each_ready_case_of_select_is_tried():
    taken = set()

    def model():
        channels = [Channel(name, capacity=1) for name in ("a", "b", "empty")]
        channels[0].send()
        channels[1].send()
        spawn(lambda: taken.add(select(*channels)[0].name))

    assert explore(model).exhausted
    assert taken == {"a", "b"}


def test_one_timeout_can_save_another_that_is_due_with_it():
    outcomes = set()

    def model():
        never, help = Channel("never"), Channel("help", capacity=1)

        def rescuer():
            with pytest.raises(TimeoutError):
                never.receive(timeout=1)
            help.send("saved")

        def waiter():
            try:
                outcomes.add(help.receive(timeout=1))
            except TimeoutError:
                outcomes.add("timed out")

        spawn(rescuer)
        spawn(waiter)

    assert explore(model).exhausted
    assert outcomes == {"saved", "timed out"}


def test_a_timeout_is_never_put_off_to_a_later_time():
    def model():
        channel = Channel(capacity=1)

        def waiter():
            with pytest.raises(TimeoutError):
                channel.receive(timeout=1)

        spawn(waiter)
        spawn(lambda: (sleep(1), schedule(), sleep(0.001), channel.send()))

    assert explore(model).exhausted


def test_shuffle_leaves_the_order_to_the_search():
    def model():
        for name in "ABC":
            spawn(lambda: None, name=name)

    assert len(set(orders(model, policy="shuffle"))) == 6


def test_a_peer_never_displaces_under_a_users_policy():
    class Highest(Policy):
        def pick(self, bands):
            return bands[0]

    def model():
        spawn(Channel(capacity=1).send, name="sender", priority=1)
        spawn(lambda: None, name="peer", priority=1)
        spawn(lambda: None, name="low")

    assert orders(model, policy=Highest) == ["peer sender low", "sender peer low"]
