"""What counts as a job, how it ends, and where its time goes."""

import queue
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial

import pytest

from ipysched import (
    Agent,
    Channel,
    Dispatcher,
    Event,
    Fifo,
    Scheduler,
    Semaphore,
    arrivals,
    drop,
    periodic,
    redirect,
    sleep,
    spawn,
    work,
)  # fmt: skip


def rows(table, *columns):
    return [tuple(row) for row in table[[*columns]].astype(object).fillna("-").to_numpy()]


def test_a_job_waits_once_however_often_it_is_preempted():
    with Scheduler(Fifo(quantum=4)) as scheduler:
        for at, length in enumerate([8, 4, 9, 5]):
            spawn(work, length, at=at)
        run = scheduler.run()
    assert rows(run.jobs, "arrival", "start", "end", "latency", "wait", "busy") == [
        (0, 0, 20, 20, 12, 8),
        (1, 4, 8, 7, 3, 4),
        (2, 8, 26, 24, 15, 9),
        (3, 12, 25, 22, 17, 5),
    ]


def test_a_queue_at_a_semaphore_is_a_wait_and_an_event_is_none():
    def patient():
        opened.wait()
        with beds:
            sleep(1)

    with Scheduler() as scheduler:
        beds, opened = Semaphore(1), Event()
        for _ in range(3):
            spawn(patient)
        spawn(opened.set, at=10)
        run = scheduler.run()
    assert rows(run.jobs[:3], "latency", "wait", "busy") == [(11, 0, 0), (12, 1, 0), (13, 2, 0)]


def test_sources_daemons_and_those_yet_to_arrive_are_no_jobs():
    def spawner():
        for _ in range(2):
            sleep(1)
            spawn(work, 1, name="job")

    with Scheduler() as scheduler:
        values = Channel(capacity=1)
        spawn(spawner)
        spawn(values.send, 1)
        spawn(work, 1, daemon=True)
        spawn(work, 1, at=100)
        spawn(lambda: (work(1), spawn(sleep, 1, name="child")), name="parent", at=5)
        run = scheduler.run(until=50)
    assert run.jobs.name.tolist() == ["job", "job#2", "parent", "child"]


def test_a_tasklet_is_completed_abandoned_or_unfinished():
    with Scheduler() as scheduler:
        spawn(work, 1)
        running, queued = spawn(work, 10), spawn(work, 10)
        spawn(work, 10)
        killer = Dispatcher()
        spawn(lambda: (queued.kill(), running.kill()), at=3, daemon=True, dispatcher=killer)
        run = scheduler.run(until=5)
    assert rows(run.jobs, "outcome", "start", "latency", "wait", "busy") == [
        ("completed", 0, 1, 0, 1),
        ("abandoned", 1, 3, 1, 2),
        ("abandoned", "-", 3, 3, 0),
        ("unfinished", 3, "-", 3, 2),
    ]


@pytest.mark.parametrize("passed_on", [False, True])
def test_a_message_is_a_job_of_the_agent_that_it_ends_with(passed_on):
    with Scheduler() as scheduler:
        desk, spare = Agent(name="desk"), Agent(name="spare", dispatcher=Dispatcher())
        desk.limit(int, 3, redirect(spare.mailbox) if passed_on else drop)
        for agent in desk, spare:
            agent.subscribe(int, work)
        for _ in range(4):
            desk.mailbox.send(2)
        run = scheduler.run(until=3)
    assert set(run.jobs.kind) == {"message"}
    assert rows(run.jobs, "name", "outcome", "latency", "wait", "busy") == [
        ("desk", "completed", 2, 0, 2),
        ("desk", "unfinished", "-", 2, 1),
        ("desk", "unfinished", "-", 3, 0),
        ("spare", "completed", 2, 0, 2) if passed_on else ("desk", "abandoned", 0, 0, 0),
    ]


def test_a_run_with_nothing_in_it_has_no_jobs():
    with Scheduler() as scheduler:
        assert scheduler.run().jobs.empty


@pytest.mark.parametrize(
    "start",
    [
        partial(arrivals, gaps=[0, 2, 2]),
        partial(arrivals, gaps=[0, 2, 2], deadline=9),
        partial(periodic, period=2, count=3),
    ],
)
@pytest.mark.parametrize("restarted", [False, True])
def test_an_arrival_that_sleeps_and_then_sends_is_a_job(start, restarted):
    with Scheduler() as scheduler:
        results = Channel(capacity=3)
        start(lambda: (sleep(1), results.send("done")))
        with scheduler.restart() if restarted else nullcontext():
            pass
        run = scheduler.run()
    assert rows(run.jobs, "arrival", "latency") == [(0, 1), (2, 1), (4, 1)]


def test_an_arrival_that_only_hands_its_load_on_does_not_halve_the_latency():
    with Scheduler() as scheduler:
        desk = Agent(dispatcher=Dispatcher())
        desk.subscribe(int, work)
        arrivals(desk.mailbox.send, 1, gaps=[2, 2])
        run = scheduler.run()
    assert rows(run.jobs, "kind", "latency") == [("message", 1)] * 2


def test_a_call_in_a_pool_is_a_job_though_it_only_sends():
    def submit():
        with ThreadPoolExecutor(1) as pool:
            pool.submit(queue.Queue().put, 1)

    with Scheduler() as scheduler:
        spawn(submit)
        assert scheduler.run().jobs.kind.tolist() == ["tasklet", "call"]


def test_a_delayed_message_was_sent_when_it_was_sent_and_waits_only_once_it_has_come():
    with Scheduler() as scheduler:
        desk = Agent()
        desk.subscribe(int, int)
        spawn(lambda: desk.mailbox.send(1, delay=3), at=1)
        spawn(lambda: desk.mailbox.send(2, delay=6, period=2))
        run = scheduler.run(until=7)
    assert rows(run.messages, "sent", "started") == [(1, 4), (6, 6)]
    assert rows(run.jobs, "arrival", "wait") == [(4, 0), (6, 0)]
