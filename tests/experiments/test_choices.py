"""What a chooser may vary, and what holds whatever it answers."""

import random
from itertools import permutations
from math import factorial

import pytest
from oracles import schedules
from oracles.player import play

from ipysched import (
    Agent,
    Channel,
    Dispatcher,
    Lock,
    Policy,
    Strict,
    schedule,
    select,
    sleep,
    spawn,
    work,
)
from ipysched.exploring.choosing import choose
from ipysched.exploring.explore import explore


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


def test_option_zero_is_the_default_order():
    for seed in range(300):
        program = schedules.program(seed)
        if "shuffle" not in repr(program.dispatchers):  # it leaves its order to the chooser
            assert play(program, chooser=lambda what, options: 0).slices == play(program).slices, (
                seed
            )


def test_any_answers_leave_a_run_that_can_be_analysed():
    asked = set()
    for seed in range(300):
        draw = random.Random(seed)

        def chooser(what, options, draw=draw):
            asked.add(what)
            return draw.randrange(len(options))

        run = play(schedules.program(seed), chooser=chooser).run
        assert run.stats["slices"].sum() == run.steps, seed
        assert repr(run)
    assert asked == {
        "band",
        "worker",
        "switch",
        "timer",
        "timeout",
        "expiry",
        "late",
        "due",
        "select",
        "spin",
    }


def test_two_pairs_of_sends_come_in_all_six_orders():
    seen = set()

    def model():
        buffer = Channel(capacity=4)
        for letter in "AB":
            spawn(lambda letter=letter: (buffer.send(letter), buffer.send(letter)))
        reader = spawn(lambda: "".join(buffer.receive() for _ in range(4)), at=1)
        return lambda: seen.add(reader.result)

    assert explore(model).exhausted
    assert len(seen) == 6


def test_a_cancel_can_win_against_a_timer_that_is_due_with_it():
    def model():
        got, agent = [], Agent()
        agent.subscribe(str, got.append)
        timer = agent.mailbox.send("tick", delay=1)
        spawn(lambda: (sleep(1), timer.cancel()), dispatcher=Dispatcher())
        return lambda: got == ["tick"]

    assert explore(model).failure is not None


def test_work_can_be_preempted_at_the_moment_that_it_ends():
    def model():
        spawn(work, 1, name="low")
        spawn(lambda: None, name="high", priority=1, at=1)

    assert set(orders(model, policy=Strict(preemptive=True))) == {"low high", "low high low"}
    assert orders(model) == ["low high"]


@pytest.mark.parametrize("policy", ["strict", "fifo", "earliest_deadline"])
@pytest.mark.parametrize("preference", ["receiver", "sender"])
def test_preference_holds(policy, preference):
    def model():
        channel, went = Channel(preference=preference), []
        spawn(lambda: (channel.send(), went.append("sender")))
        spawn(lambda: (channel.receive(), went.append("receiver")))
        return lambda: went[0] == preference

    assert explore(model, policy=policy).exhausted


def test_a_handler_never_yields_to_its_own_worker():
    def model():
        buffer, log = Channel(capacity=2), []
        for name in "ab":
            agent = Agent(name=name)
            agent.subscribe(str, lambda text: (log.append(text), buffer.send(), log.append(text)))
            agent.mailbox.send(name)
        return lambda: "".join(log) in ("aabb", "bbaa")

    assert explore(model).exhausted


@pytest.mark.parametrize("awaits", [False, True])
def test_a_kill_at_a_switch_leaves_no_lock_held(awaits):
    def plain(lock):
        with lock:
            pass

    async def awaiting(lock):
        async with lock:
            pass

    def model():
        lock = Lock()
        spawn(spawn(awaiting if awaits else plain, lock).kill)
        return lambda: not lock.locked

    assert explore(model).exhausted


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


def test_choose_gives_the_first_in_an_ordinary_run_and_each_under_explore():
    seen = []
    assert choose("kept", "lost") == "kept"
    assert explore(lambda: spawn(lambda: seen.append(choose(1, 2, 3))) and None).exhausted
    assert {*seen} == {1, 2, 3}
    found = explore(lambda: spawn(lambda: 1 / choose(1, 0), name="A") and None)
    assert found.departures[0].endswith("choose gives A 0, not 1")
    with pytest.raises(TypeError, match="something to choose from"):
        choose()
