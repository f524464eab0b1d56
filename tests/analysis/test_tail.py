"""The recent part of a growing trace has the queues of the whole, and stays small."""

from dataclasses import replace

from dashboard.models import overload
from support.programs import POLICIES, Program

from ipysched import (
    Agent,
    Channel,
    Dispatcher,
    Event,
    Mlfq,
    Scheduler,
    Semaphore,
    Stride,
    sleep,
    spawn,
    work,
)
from ipysched.analysis.facts.history import History
from ipysched.analysis.facts.messages import OUTCOMES, demands
from ipysched.analysis.facts.state import state_at
from ipysched.analysis.facts.tail import Tail
from ipysched.host import driver
from ipysched.trace.recorder import Mark

ALL = [*POLICIES, Stride(), Mlfq([1, 2])]


def follow(scheduler, most, stride, steps):
    """Run so many steps at a time, and yield each recent part."""
    tail, mark, engine = Tail(most), Mark(), scheduler.engine
    while engine.steps < steps and scheduler.advance(steps=stride)[0] == "paused":
        piece, mark = driver.snapshot(engine, since=mark), engine.recorder.mark()
        if recent := tail.add(piece):
            yield recent


def check(recent, whole):
    history = History(recent.trace)
    first = recent.trace.first_step + int((history.slices.begin < recent.begin).sum())
    for step in {first, whole.steps}:
        part, state = state_at(history, step), whole.state_at(step)
        # It may leave out those that have ended, and what is not in use.
        states = {
            name: now for name, now in state.states.items() if name in part.states or now != "ended"
        }
        channels = {
            name: each
            for name, each in state.channels.items()
            if name in part.channels or each.balance or each.buffer
        }
        locks = {
            name: each
            for name, each in state.locks.items()
            if name in part.locks or each.holders or each.waiters
        }
        assert repr(part) == repr(replace(state, states=states, channels=channels, locks=locks))


def checked_parts(seed):
    """Check each recent part of a random program, with a cut as often as can be."""
    policy, count = ALL[seed % len(ALL)], 0
    with Scheduler(policy, seed=seed) as scheduler:
        Program(seed, policy)
        for recent in follow(scheduler, most=0, stride=1 + seed % 3, steps=60):
            check(recent, scheduler.snapshot())
            count += 1
    return count


def test_the_recent_part_of_a_random_program_has_the_queues_of_the_whole():
    assert sum(map(checked_parts, range(45))) > 200


def test_messages_that_were_lost_before_the_recent_part_are_counted():
    with Scheduler(seed=0) as scheduler:
        overload()
        *_, recent = follow(scheduler, most=200, stride=10, steps=500)
        whole = scheduler.snapshot()
    check(recent, whole)
    earlier = [n for (_, how), n in recent.settled.items() if OUTCOMES[how] == "dropped"]
    later = demands(History(recent.trace)).ended_as("dropped").sum()
    assert sum(earlier) + later == (whole.messages.outcome == "dropped").sum() > 10 * later


def test_a_semaphore_that_was_a_signal_before_the_recent_part_has_no_holders_in_it():
    def taker(signal):
        while signal.acquire():
            for _ in range(5):
                sleep(1)

    with Scheduler() as scheduler:
        spawn((signal := Semaphore(9)).release)
        spawn(taker, signal)
        *_, recent = follow(scheduler, most=0, stride=1, steps=13)
        check(recent, scheduler.snapshot())


def test_a_run_whose_demands_are_held_back_is_kept_whole():
    with Scheduler() as scheduler:
        pool = Dispatcher("pool", workers=2, fifo="cooperation")
        agent = Agent(name="desk", dispatcher=pool)
        agent.subscribe(int, work)
        for _ in range(9):
            agent.mailbox.send(1)
        assert [*follow(scheduler, most=0, stride=1, steps=5)] == []
        assert scheduler.snapshot().steps == 5


def test_the_recent_part_does_not_grow_with_the_tasklets_and_channels_that_have_gone():
    def customer(reply, done):
        reply.receive()
        done.set()

    def door():
        while True:
            spawn(customer, reply := Channel(), done := Event())
            sleep(1)
            reply.send(None)
            done.wait()
            reply.close()

    with Scheduler() as scheduler:
        spawn(door)
        traces = [recent.trace for recent in follow(scheduler, most=500, stride=40, steps=4000)]
        assert len(scheduler.snapshot().stats) > 900
    assert max(len(trace.words[0]) // 8 for trace in traces) < 600
    assert max(len(trace.names) + len(trace.resources) for trace in traces) < 150
