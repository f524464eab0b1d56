import threading

import pytest
from support.models import kinds_found, run_model, segments

from ipysched import Event, Lock, Scheduler, Semaphore, Strict, now, sleep, spawn, work


def inside(lock, action, *args):
    with lock:
        action(*args)


def test_true_is_not_taken_for_a_timeout_except_by_threading():
    with Scheduler() as scheduler:
        waiter = spawn(threading.Event().wait, True)
        assert (scheduler.run().now, waiter.result) == (1, False)
        spawn(Semaphore(0).acquire, True)
        with pytest.raises(TypeError, match="not True"):
            scheduler.run()


def test_waiters_get_in_by_priority_then_by_arrival():
    entered = []

    def model():
        lock = Lock()
        spawn(inside, lock, sleep, 9)
        for at, (name, priority) in enumerate([("a", 0), ("b", 3), ("c", 0), ("d", 3)], 1):
            spawn(inside, lock, entered.append, name, priority=priority, at=at)

    run_model(model)
    assert entered == ["b", "d", "a", "c"]


def chain(inherit):
    outer, inner = Lock("outer", inherit=inherit), Lock("inner", inherit=inherit)
    spawn(inside, inner, work, 4, name="low")
    spawn(inside, outer, inside, inner, work, 1, name="link", priority=1, at=1)
    spawn(inside, outer, work, 1, name="high", priority=5, at=2)
    spawn(work, 10, name="middle", priority=3, at=3)


def test_inheritance_passes_down_a_chain_and_ends_at_release():
    cured = run_model(lambda: chain(True), Strict(preemptive=True))
    assert segments(cured) == [["low", 0, 4], ["link", 4, 5], ["high", 5, 6], ["middle", 6, 16]]
    assert (cured.stats.priority["low"], cured.findings) == (0, [])


def test_inversion_is_found_down_a_chain():
    run = run_model(lambda: chain(False), Strict(preemptive=True))
    assert kinds_found(run) == ["priority inversion"]
    assert run.findings[0].names == ("high", "link", "low", "middle")


def test_inherited_priority_ends_when_the_waiter_gives_up():
    def impatient(lock):
        with pytest.raises(TimeoutError):
            lock.acquire(timeout=2)

    def model():
        lock = Lock(inherit=True)
        spawn(inside, lock, work, 5, name="low")
        spawn(impatient, lock, priority=5, at=1)
        spawn(work, 1, name="middle", priority=3, at=2)

    run = run_model(model, Strict(preemptive=True))
    assert segments(run) == [["low", 0, 3], ["middle", 3, 4], ["low", 4, 6]]


def test_waiter_that_is_let_in_and_then_killed_passes_the_lock_on():
    with Scheduler() as scheduler:
        lock = Lock()
        spawn(lambda: (inside(lock, sleep, 1), second.kill()))
        second, third = spawn(inside, lock, now), spawn(inside, lock, now)
        assert (scheduler.run().status, third.alive, lock.locked) == ("finished", False, False)


def test_only_the_holder_releases_a_lock():
    with pytest.raises(RuntimeError, match="thief cannot release 'door': it is held by owner"):
        lock = Lock("door")
        run_model(lambda: (spawn(lock.acquire, name="owner"), spawn(lock.release, name="thief")))


def test_semaphore_lets_in_so_many():
    def model():
        seats = Semaphore(2)
        for _ in range(5):
            spawn(inside, seats, sleep, 1)

    assert run_model(model).stats.turnaround.tolist() == [1, 1, 2, 2, 3]


def test_event_wakes_everyone_and_stays_set():
    def model():
        go = Event()
        spawn(go.wait, name="a")
        spawn(go.wait, name="b")
        spawn(go.set, at=1)
        spawn(go.wait, name="late", at=2)

    assert run_model(model).order == ["a", "b", "set", "a", "b", "late"]


def test_cleared_event_makes_tasklets_wait_again():
    with Scheduler() as scheduler:
        go = Event()
        go.set()
        go.clear()
        spawn(go.wait)
        assert (go.is_set(), scheduler.run().status) == (False, "blocked")
