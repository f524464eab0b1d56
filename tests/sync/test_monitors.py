"""Conditions, re-entrant locks, ceilings, barriers, and readers and writers."""

import asyncio
from random import Random

import pytest
from support.models import kinds_found, run_model

from ipysched import (
    Barrier,
    BrokenBarrierError,
    Condition,
    Lock,
    RLock,
    RWLock,
    Scheduler,
    Strict,
    explore,
    now,
    sleep,
    spawn,
    work,
)


def inside(lock, action, *args):
    with lock:
        action(*args)


def buffer_model(kind, looks_again):
    async def consumer(ready, items):
        async with kind.inside(ready):
            if looks_again:
                await kind(ready.wait_for(lambda: items))
            elif not items:
                await kind(ready.wait())
            items.pop()

    async def producer(ready, items):
        for item in range(2):
            async with kind.inside(ready):
                items.append(item)
                ready.notify()

    def model():
        ready, items = Condition(), []
        for function in consumer, producer, consumer:
            kind.spawn(function, ready, items)

    return model


def test_explore_finds_a_wait_that_does_not_look_again_and_replays_it(kind):
    assert explore(buffer_model(kind, True), 150).failure is None
    model = buffer_model(kind, False)
    token = explore(model).failure.token
    with pytest.raises(IndexError), Scheduler(replay=token) as scheduler:
        model()
        scheduler.run()


def test_a_wait_gives_up_every_level_of_its_lock_and_takes_all_back(kind):
    log = []

    async def waiter(ready, lock):
        async with kind.inside(lock), kind.inside(ready):
            with pytest.raises(TimeoutError):
                await kind(ready.wait_for(lambda: False, timeout=2))
            log.append(now())
        log.append(lock.locked)

    def model():
        lock = RLock()
        ready = Condition(lock)
        kind.spawn(waiter, ready, lock)
        spawn(inside, ready, ready.notify_all, at=1)
        spawn(inside, lock, sleep, 3, at=1.5)

    assert run_model(model).status == "finished"
    assert log == [4.5, False]


def test_a_killed_waiter_passes_its_notification_on():
    def signal(ready, first):
        with ready:
            ready.notify()
            first.kill()

    def model():
        ready = Condition()
        first = spawn(inside, ready, ready.wait)
        spawn(inside, ready, ready.wait)
        spawn(signal, ready, first)

    assert run_model(model).status == "finished"


def test_a_lost_notification_is_a_deadlock_and_why_names_a_notifier(recwarn):
    def model():
        ready = Condition("ready")
        spawn(inside, ready, ready.wait, name="early")
        spawn(inside, ready, ready.notify, name="cook", at=1)
        spawn(inside, ready, ready.wait, name="late", at=2)

    run = run_model(model)
    assert "early became ready at 1, when cook notified ready." in run.why("early")
    assert "late waits for condition ready" in run.findings[0].text
    assert "ready's lock" in run.resources.index
    assert not recwarn.list


def test_an_asyncio_task_that_is_cancelled_in_a_wait_gets_its_lock_back():
    async def waiter(ready):
        async with ready:
            await ready.wait()

    async def main():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(waiter(Condition()), 2)

    assert run_model(lambda: spawn(main)).now == 2


def blockings(seed, ceilings):
    """Return, for each job, the critical sections of lower priority that ran during its life."""
    random, sections = Random(seed), []
    plans = {p: [random.sample(range(3), random.randint(1, 2)) for _ in range(2)] for p in range(6)}
    top = [max((p for p in plans if any(n in s for s in plans[p])), default=0) for n in range(3)]

    def nested(locks):
        work(1)
        if locks:
            inside(locks[0], nested, locks[1:])

    def job(priority, locks):
        for plan in plans[priority]:
            with locks[plan[0]]:
                start = now()
                nested([locks[n] for n in plan[1:]])
                sections.append((priority, start, now()))

    def model():
        locks = [Lock(ceiling=p) if ceilings else Lock(inherit=True) for p in top]
        for p in plans:
            spawn(job, p, locks, priority=p, name=str(p), at=p * 0.7 + random.random())

    run = run_model(model, Strict(preemptive=True))
    if run.status != "finished":
        return [99]
    ran = run.slices[run.slices.end > run.slices.start]
    return [
        sum(
            (
                (ran.name == str(p))
                & (ran.start < min(end, job.end))
                & (ran.end > max(start, job.arrival))
            ).any()
            for p, start, end in sections
            if p < job.priority and start < job.end and end > job.arrival
        )
        for job in run.jobs.itertuples()
    ]


def test_under_ceilings_no_job_is_blocked_twice_and_none_deadlocks():
    assert max(count for seed in range(25) for count in blockings(seed, True)) == 1
    assert any(max(blockings(seed, False)) > 1 for seed in range(25))


def test_one_above_the_ceiling_is_refused_and_leaves_the_lock_free():
    lock = Lock(ceiling="p1")
    with pytest.raises(
        RuntimeError, match=r"high \(p2\) cannot acquire 'lock', whose ceiling is p1"
    ):
        run_model(lambda: spawn(lock.acquire, name="high", priority=2))
    assert not lock.locked


def test_a_barrier_lets_rounds_through_and_breaks_when_one_gives_up(kind):
    log = []

    async def party(barrier, pace):
        for _ in range(2):
            await kind(sleep(pace))
            log.append((await kind(barrier.wait()), now()))
        if pace < 3:
            with pytest.raises(TimeoutError if pace == 1 else BrokenBarrierError, match="party"):
                await kind(barrier.wait(pace))

    barrier = Barrier(3)
    run = run_model(lambda: [kind.spawn(party, barrier, pace) for pace in (1, 2, 3)])
    assert sorted(log) == [(0, 3), (0, 6), (1, 3), (1, 6), (2, 3), (2, 6)]
    assert (run.status, run.now, barrier.broken) == ("finished", 7, True)


@pytest.mark.parametrize(
    ("prefer", "order"),
    [("fair", "r0 w1 r2 r3 w4"), (" Readers", "r0 r2 r3 w1 w4"), ("writers", "r0 w1 w4 r2 r3")],
)
def test_an_rwlock_lets_in_by_its_preference(kind, prefer, order):
    entered = []

    async def user(side, name):
        async with kind.inside(side):
            entered.append(name)
            await kind(sleep(10))

    def model():
        lock = RWLock(prefer)
        for at, how in enumerate("rwrrw"):
            kind.spawn(user, lock.read if how == "r" else lock.write, f"{how}{at}", at=at)

    run = run_model(model)
    assert " ".join(entered) == order
    assert run.resources.loc["rwlock", ["utilisation", "served"]].tolist() == [1, 5]


@pytest.mark.parametrize(("prefer", "found"), [("readers", ["starvation"]), ("fair", [])])
def test_a_stream_of_readers_starves_a_writer_only_if_they_are_preferred(prefer, found):
    def model():
        lock = RWLock(prefer, "db")
        for at in range(40):
            spawn(inside, lock.read, sleep, 1.5, at=at, name="reader")
        spawn(inside, lock.write, sleep, 1, at=0.5, name="writer")

    run = run_model(model)
    assert kinds_found(run) == found
    assert "writer waited to write db from 0.5" in run.why("writer")


def test_to_read_again_behind_a_writer_is_a_proven_deadlock():
    def reader(lock):
        with lock.read:
            sleep(2)
            lock.read.acquire()

    def model():
        lock = RWLock(name="db")
        spawn(reader, lock)
        spawn(lock.write.acquire, name="writer", at=1)
        spawn(sleep, 100)

    (finding,) = run_model(model, until=5).findings
    assert finding.kind == "deadlock"
    assert "reader waits to read db" in finding.text and "writer waits to write db" in finding.text


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda: Barrier(0), "parties cannot be 0"),
        (lambda: Lock(ceiling=8), "priority 8 does not exist"),
        (lambda: RWLock("db"), "cannot prefer 'db'"),
        (lambda: inside(RWLock(), print), "with lock.read"),
        (lambda: RWLock().write.release(), "does not hold it to write"),
        (lambda: Condition(3), "Lock or RLock, not 3"),
        (lambda: Condition().notify(), "without holding"),
        (lambda: Condition().wait_for(True), "add `lambda:`"),
    ],
)
def test_misuse_is_named(misuse, error):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=error):
        run_model(lambda: spawn(misuse))
