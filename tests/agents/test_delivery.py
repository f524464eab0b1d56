import random
from collections.abc import Sized
from dataclasses import dataclass

import pytest
from support.models import run_model, segments

from ipysched import (
    Agent,
    Channel,
    Dispatcher,
    LimitExceeded,
    Mailbox,
    Scheduler,
    Strict,
    WouldBlock,
    abort,
    drop,
    drop_oldest,
    now,
    on,
    redirect,
    schedule,
    sleep,
    spawn,
    work,
)


@dataclass
class Job:
    size: float = 0


class Urgent(Job):
    pass


class Worker(Agent):
    def __init__(self, **options):
        super().__init__(**options)
        self.seen = []

    @on(Job)
    def serve(self, job):
        self.seen.append(job.size)
        work(job.size)


@pytest.fixture
def scheduler():
    with Scheduler() as scheduler:
        yield scheduler


@pytest.mark.parametrize(("then", "handled"), [(drop, [1, 2]), (drop_oldest, [4, 5])])
def test_limit_of_two_on_five_messages(scheduler, then, handled):
    agent = Worker()
    agent.limit(Job, 2, then=then)
    for size in range(1, 6):
        agent.mailbox.send(Job(size))
    run = scheduler.run()
    assert (agent.seen, run.bands.dropped[0]) == (handled, 3)
    assert run.messages.query("outcome == 'handled'").text.tolist() == [
        f"Job(size={n})" for n in handled
    ]


def test_limit_on_object_is_one_counter_that_a_kinds_own_overrides(scheduler):
    agent, seen = Agent(), []
    agent.subscribe(object, seen.append)
    agent.limit(object, 2)
    agent.limit(str, 1)
    for message in 1, "a", 2.0, "b", 3:
        agent.mailbox.send(message)
    scheduler.run()
    assert seen == [1, "a", 2.0]


def test_abort_ends_the_run_even_if_the_sender_catches_it(scheduler):
    agent = Worker()
    agent.limit(Job, 0, then=abort)

    def send():
        with pytest.raises(LimitExceeded):
            agent.mailbox.send(Job())

    spawn(send)
    with pytest.raises(LimitExceeded, match="Worker has its limit of 0"):
        scheduler.run()


def test_redirect_loop_is_recorded_or_refused(scheduler):
    shared, first = Mailbox(), Worker()
    first.subscribe(Job, first.serve, shared)
    first.limit(Job, 0, redirect(shared))
    shared.send(Job())
    assert scheduler.run().messages.outcome.tolist() == ["redirected"] * 31 + ["too deep"]
    second = Worker()
    second.subscribe(Job, second.serve, shared)
    second.limit(Job, 0, redirect(shared))
    with pytest.raises(LimitExceeded, match="redirected 100,000 times"):
        shared.send(Job())


def test_most_specific_class_matches(scheduler):
    agent, seen = Agent(), []
    for kind in object, Job, Sized:
        agent.subscribe(kind, lambda message, kind=kind: seen.append(kind))
    for message in Urgent(), [], 1:
        agent.mailbox.send(message)
    scheduler.run()
    assert seen == [Job, Sized, object]


def test_class_that_is_defined_again_keeps_its_handlers(scheduler, monkeypatch):
    agent = Worker()
    monkeypatch.setitem(globals(), "Job", type("Job", (), {"size": 7, "__module__": __name__}))
    agent.mailbox.send(Job())
    scheduler.run()
    assert agent.seen == [7]


def test_no_message_vanishes_unrecorded(scheduler):
    agent, shared = Worker(), Mailbox()
    agent.subscribe(int, print, shared, where=lambda n: n > 0)
    for message in "nobody", 0, 1:
        shared.send(message)
    agent.unsubscribe(int, shared)
    agent.stop()
    agent.mailbox.send(Job())
    outcomes = scheduler.run().messages.outcome.tolist()
    assert outcomes == ["no subscriber", "filtered", "unhandled", "stopped"]


def test_handler_is_not_preempted():
    def model():
        Worker().mailbox.send(Job(3))
        spawn(work, 1, priority=7, at=1)

    assert segments(run_model(model, Strict(True, 1))) == [["Worker", 0, 3], ["work", 3, 4]]


def test_agent_is_never_on_two_workers_and_keeps_its_order(scheduler):
    pool = Dispatcher("pool", "fifo", workers=3)
    a, b = Worker(name="a", dispatcher=pool), Worker(name="b", dispatcher="pool")
    for agent, size in (a, 2), (a, 1), (a, 3), (b, 1):
        agent.mailbox.send(Job(size))
    rows = scheduler.run().slices[["name", "start", "end"]].values.tolist()
    assert rows == [["a", 0, 2], ["b", 0, 1], ["a", 2, 3], ["a", 3, 6]]


@pytest.mark.parametrize("call", [schedule, lambda: sleep(1), lambda: Channel().receive()])
def test_handler_cannot_block(scheduler, call):
    agent = Agent("eager")
    agent.subscribe(int, lambda message: call())
    agent.mailbox.send(1)
    with pytest.raises(WouldBlock, match=r"eager cannot .*: a handler runs to its end"):
        scheduler.run()


def test_channel_operation_in_a_handler_only_makes_the_partner_ready(scheduler):
    ch, agent = Channel(), Agent("agent")
    agent.subscribe(int, lambda message: (ch.send(message), work(1)))
    reader = spawn(lambda: (ch.receive(), now()), priority=7)
    agent.mailbox.send(5)
    scheduler.run()
    assert reader.result == (5, 1)


def test_periodic_ticks_do_not_drift_and_cancel_spares_those_queued(scheduler):
    agent = Worker()
    timer = agent.mailbox.send(Job(2), delay=1, period=1)
    agent.mailbox.send(Job(99), delay=50).cancel()
    spawn(timer.cancel, at=3.5, dispatcher=Dispatcher())
    run = scheduler.run()
    assert run.messages[["sent", "started"]].values.tolist() == [[1, 1], [2, 3], [3, 5]]
    assert (run.now, timer.active) == (7, False)


def test_limit_applies_when_a_timer_fires(scheduler):
    agent = Worker()
    agent.limit(Job, 1)
    for delay in 1, 2, 2:
        agent.mailbox.send(Job(), delay=delay)
    assert scheduler.run().messages.outcome.tolist() == ["handled", "handled", "dropped"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda a: a.mailbox.send(Job(), delay=-1), "a delay cannot be -1"),
        (lambda a: a.mailbox.send(Job), r"send Ping\(\), not Ping"),
        (lambda a: Agent().subscribe(Job, print, a.mailbox), "Worker's own mailbox"),
        (lambda a: a.subscribe(Job, print), "already"),
        (lambda a: a.subscribe(Job(), print), "is a class"),
        (lambda a: a.limit(Job, 1, then="drop"), "use drop"),
    ],
)
def test_bad_call_names_the_cause(scheduler, call, words):
    with pytest.raises((ValueError, TypeError), match=words):
        call(Worker())


def test_filter_that_raises_in_a_timer_fails_the_run_and_loses_no_other_timer(scheduler):
    agent = Worker()
    agent.subscribe(int, print, where=lambda n: 1 / n)
    agent.mailbox.send(0, delay=1)
    agent.mailbox.send(Job(1), delay=1)
    with pytest.raises(ZeroDivisionError):
        scheduler.run()
    assert (scheduler.run().now, agent.seen) == (2, [1])


def test_mean_waits_agree_with_cobhams_formula():
    rate = 0.2

    def source(mailbox):
        while True:
            sleep(random.expovariate(rate))
            mailbox.send(Job(random.expovariate(1)))

    def model():
        clients = Dispatcher()
        for priority in range(3):
            spawn(source, Worker(priority=priority).mailbox, dispatcher=clients)

    run = run_model(model, until=200_000, seed=0)
    residual = 3 * rate  # half the second moment of service, times the rate of arrivals
    cobham = [residual / ((1 - above * rate) * (1 - (above + 1) * rate)) for above in range(3)]
    assert run.bands.mean_wait.tolist() == pytest.approx(cobham, rel=0.05)
    assert run.findings == []


def test_kill_does_not_reorder_an_agents_messages(scheduler):
    agent = Worker()

    def boss():
        agent.mailbox.send(Job(1))
        victim = spawn(now)
        agent.mailbox.send(Job(2))
        spawn(now)
        victim.kill()

    spawn(boss)
    scheduler.run()
    assert agent.seen == [1, 2]


def test_second_filter_for_one_kind_is_refused(scheduler):
    agent = Agent()
    agent.subscribe(int, print, where=bool)
    with pytest.raises(ValueError, match="in every state"):
        agent.subscribe(int, print, where=abs, state="busy")
