"""`threading` and `queue` inside a run."""

import asyncio
import io
import multiprocessing
import os
import pickle
import queue
import random
import signal
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import (
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from contextlib import redirect_stdout, suppress
from datetime import UTC, datetime
from logging.handlers import QueueListener
from threading import Thread
from time import monotonic
from time import sleep as nap
from traceback import extract_stack

import numpy as np
import pytest
from greenlet import getcurrent, greenlet
from support.threads import run_of, together

from ipysched import Scheduler, WouldBlock, compare, explore, now, smallest, spawn, unsimulated
from ipysched.host import stacks
from ipysched.host.collector import frames_of_threads
from ipysched.host.patches import inside
from ipysched.stdlib import outsiders
from ipysched.trace.places import PACKAGE


def library():
    """Return all that a patch could replace."""
    owners = [time, threading, queue, ThreadPoolExecutor, type(threading.Lock())]
    owners += [type(threading.RLock()), threading.local, sys.modules["importlib._bootstrap"]]
    owners += [each for m in (threading, queue) for each in vars(m).values() if type(each) is type]
    return [dict(vars(owner)) for owner in owners], type(time.sleep), type(time.time)


# The scope.


@pytest.mark.parametrize("ending", [int, lambda: 1 / 0, lambda: signal.raise_signal(signal.SIGINT)])
def test_library_is_as_it_was_after_a_run_an_error_or_an_interrupt(ending):
    def main():
        Thread(target=queue.Queue().get).start()
        nap(1)
        ending()
        nap(1)

    run_of(together, int)
    before = library()
    with suppress(ZeroDivisionError):
        run_of(main)
    assert library() == before


def test_real_threads_have_the_real_library_during_a_run():
    go, seen = threading.Event(), []

    def real():
        go.wait()
        began = monotonic()
        together(lambda: seen.append(threading.get_native_id()))
        nap(0.01)
        seen.append(monotonic() - began)

    def main():
        go.set()
        nap(3600)
        thread.join()
        assert pickle.loads(pickle.dumps(time.sleep)) is time.sleep

    thread = Thread(target=real)
    thread.start()
    run = run_of(main)
    assert (run.now, list(run.stats.index)) == (3600, ["main"])
    assert seen[0] != threading.get_native_id() and 0.01 <= seen[1] < 60


def test_what_is_made_inside_works_on_real_threads_afterwards():
    made = []

    def main():
        made.extend([threading.Condition(), queue.Queue(), ThreadPoolExecutor(1)])
        made.append(threading.local())
        with made[0]:
            made[1].put(made[2].submit(int, "7").result())
        made[3].name = "main"

    run_of(main)
    condition, items, pool, local = made
    with pool, condition:
        assert pool.submit(items.get).result() == 7
        assert not pool.submit(condition.acquire, timeout=0.01).result()
        assert not pool.submit(hasattr, local, "name").result()


@pytest.mark.parametrize("make", [threading.Lock, threading.RLock, threading.Condition])
def test_lock_from_before_the_run_keeps_threads_apart(make):
    shared, ends = make(), []

    def hold():
        shared.acquire()
        nap(2)
        ends.append(now())
        shared.release()

    run_of(together, hold, hold, hold)
    assert ends == [2, 4, 6]


def test_lock_that_was_taken_before_the_run_is_a_deadlock_with_its_line():
    taken = threading.Lock()
    taken.acquire()
    (finding,) = run_of(lambda: taken.acquire()).findings
    assert finding.kind == "deadlock"
    assert "taken" in finding.text and "test_threads.py, line" in finding.text


def test_real_thread_can_wake_a_simulated_one():
    asked, answer, lock = queue.Queue(), queue.Queue(), threading.Lock()

    def real():
        answer.put(asked.get() + 1)
        nap(0.02)
        lock.release()

    def main():
        lock.acquire()
        asked.put(1)
        assert answer.get() == 2
        lock.acquire()

    Thread(target=real).start()
    assert run_of(main).status == "finished"


def test_real_pool_is_waited_for_only_while_it_has_a_call():
    go, before = threading.Event(), outsiders.helpers().keys()
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(go.wait)
        assert len(outsiders.helpers().keys() - before) == 1
        assert run_of(lambda: (go.set(), answer.result())).status == "finished"
        for _ in range(5000):  # until its thread has gone back to its queue
            if not (left := outsiders.helpers().keys() - before):
                break
            nap(0.002)
        assert not left


def test_real_timer_can_wake_a_simulated_thread():
    rung = threading.Event()
    threading.Timer(0.05, rung.set).start()
    assert run_of(rung.wait).status == "finished"


def _is_simulated():
    sys.exit(inside.engine is not None)


def test_forked_process_is_no_part_of_the_run():
    child = multiprocessing.get_context("fork").Process(target=_is_simulated)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        run_of(child.start)
    child.join()
    assert child.exitcode == 0


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("kind", ["Queue", "LifoQueue", "PriorityQueue"])
@pytest.mark.parametrize("module", [queue, asyncio])
def test_each_item_has_its_own_wait_in_any_kind_of_queue(module, kind, seed):
    dice, jobs, put_at, taken_at = random.Random(seed), getattr(module, kind)(), {}, {}

    def put():
        item = dice.randrange(5), len(put_at)
        put_at[item] = now()
        jobs.put_nowait(item)

    def main():
        for _ in range(40):
            nap(1)
            if jobs.empty() or dice.random() < 0.6:
                put()
            else:
                taken_at[jobs.get_nowait()] = now()

    with Scheduler() as scheduler:
        with unsimulated():
            put(), put()
        spawn(lambda: (put(), main()))
        run = scheduler.run()
    waits = [taken_at[item] - put_at[item] for item in taken_at]
    row = run.resources.loc["jobs"]
    assert (row.mean_wait, row.p99) == pytest.approx((np.mean(waits), np.percentile(waits, 99)))
    left = [repr(item) for item in put_at if item not in taken_at]
    if kind != "Queue":  # whose first two items the run did not see
        assert sorted(run.state_at(run.steps).channels["jobs"].buffer) == sorted(left)
    assert np.isnan(row.capacity)


def test_blocked_putter_joins_a_stack_after_the_item_that_made_room():
    stack = queue.LifoQueue(2)

    def take():
        for _ in range(3):
            nap(10)
            stack.get()

    run = run_of(together, lambda: [stack.put(each) for each in "abc"], take)
    assert run.resources.capacity["stack"] == 2
    assert [*run.messages.started] == [30, 10, 20]


def test_waits_outside_the_tasklets_are_all_one_main_threads():
    with Scheduler() as scheduler:
        together(lambda: nap(1), lambda: nap(2))
        together(lambda: nap(4))
        assert scheduler.run().status == "finished"
        together(lambda: nap(8))
        run = scheduler.run()
    assert [name for name in run.stats.index if name.startswith("Main")] == ["MainThread"]
    assert (run.status, run.now, run.findings) == ("finished", 14, [])
    assert "test_threads.py, line" in run.why("MainThread")


@pytest.mark.parametrize("zone", [None, UTC])
def test_datetime_follows_the_virtual_clock(zone):
    lasted = []

    def main():
        began = datetime.now(zone)
        nap(3600)
        lasted.append(datetime.now(zone).timestamp() - began.timestamp())
        with unsimulated():
            lasted.append(datetime.now(zone).timestamp() - began.timestamp())

    run_of(main)
    assert lasted[0] == pytest.approx(3600) and lasted[1] < 600


def test_the_date_and_time_of_day_follow_the_virtual_clock():
    seen = []

    def main():
        nap(400 * 86_400)
        seen.append([time.localtime(), time.gmtime(), time.ctime(), time.asctime()])
        seen.extend([time.strftime("%Y %j %X"), time.time()])

    run_of(main)
    readings, text, then = seen
    assert readings == [time.localtime(then), time.gmtime(then), *[time.ctime(then)] * 2]
    assert text == time.strftime("%Y %j %X", time.localtime(then))


def test_processes_stay_real():
    def main():
        subprocess.run([sys.executable, "-c", "import time; time.sleep(.1)"], timeout=60)
        with ProcessPoolExecutor(1) as pool:
            assert pool.submit(os.getpid).result() != os.getpid()

    run = run_of(main)
    assert (run.status, run.now) == ("finished", 0)


def test_unsimulated_block_really_sleeps():
    def main():
        with unsimulated():
            began = monotonic()
            nap(0.01)
            assert monotonic() - began >= 0.01

    assert run_of(main).now == 0


def test_locks_inside_numpy_leave_no_trace():
    assert len(run_of(lambda: np.random.rand()).events) == len(run_of(int).events)


def test_code_outside_the_tasklets_waits_for_its_threads_by_running_them():
    with Scheduler() as scheduler:
        began = monotonic()
        together(lambda: nap(60), lambda: nap(30))
        with ThreadPoolExecutor(2) as pool:
            assert list(pool.map(lambda x: nap(10) or x * x, range(4), timeout=25)) == [0, 1, 4, 9]
            with pytest.raises(TimeoutError):
                pool.submit(nap, 20).result(timeout=5)
            assert now() == 85 == pytest.approx(monotonic() - began)
        spawn(nap, 1)
        assert scheduler.run().now == 101


def test_tasklets_begin_only_when_the_code_that_starts_threads_waits():
    order = []
    with Scheduler() as scheduler:
        spawn(order.append, "tasklet")
        Thread(target=order.append, args=["thread"]).start()
        order.append("main")
        nap(1)
        order.append("main again")
        run = scheduler.run()
    assert order == ["main", "tasklet", "thread", "main again"]
    assert (run.status, run.now) == ("finished", 1) and "MainThread" not in {*run.jobs.name}


def test_wait_outside_the_tasklets_never_hangs_and_names_who_waits_for_what():
    never = threading.Event()
    with Scheduler() as scheduler, pytest.raises(WouldBlock, match="T0 waits for event never"):
        together(lambda: never.wait())
    assert scheduler.last_run.status == "blocked"


def test_model_that_waits_can_be_stopped_at_a_time_and_is_then_unwound():
    def model():
        try:
            while True:
                nap(1)
        finally:
            ends.append(now())

    ends = []
    assert compare(model, until=5, seeds=1).table["end"].tolist() == [5]
    assert {*ends} == {5}


def test_model_of_daemon_threads_goes_on_until_it_is_told():
    def beat():
        while True:
            nap(1)

    with Scheduler() as scheduler:
        Thread(target=beat, daemon=True).start()
        assert scheduler.run(until=7).now == 7


@pytest.mark.parametrize(("gap", "needed"), [(0.1, 3), (0.3, 1)])
def test_smallest_sizes_a_model_function_that_sleeps(gap, needed):
    def service(workers):
        with ThreadPoolExecutor(workers) as pool:
            for _ in range(6):
                pool.submit(nap, 0.25)
                nap(gap)

    found = smallest(service, workers=range(1, 9), where=lambda row: row.latency_p99 < 0.3, seeds=1)
    assert found.value == needed


def test_explore_finds_the_race_of_a_model_that_joins_its_threads():
    def model():
        seen, lock = [], threading.Lock()

        def add(name):
            with lock:
                seen.append(name)

        together(lambda: add("a"), lambda: add("b"))
        assert seen == ["a", "b"]

    assert explore(model).failure is not None


# Threads.


def test_waits_show_under_the_programs_names_and_lines():
    def main():
        forks = [threading.Lock(), threading.Lock()]

        def eat(left, right):
            with left:
                nap(1)
                with right:
                    pass

        for thread in Thread(target=eat, args=forks), Thread(target=eat, args=forks[::-1]):
            thread.start()

    for _ in range(2):
        (finding,) = run_of(main).findings
        assert finding.cycle == (("Thread-1 (eat)", "forks[1]"), ("Thread-2 (eat)", "forks[0]"))
        assert f"line {main.__code__.co_firstlineno + 6}" in finding.text


def test_why_does_not_say_that_nobody_ran_where_threads_take_real_time():
    with Scheduler(clock="wall") as scheduler:
        spawn(int, name="late")
        Thread(target=int, name="thread").start()
        run = scheduler.run()
    assert "instead" not in run.why("late") + run.why("thread")


def test_each_thread_has_its_own_identity_and_locals():
    class Counter(threading.local):
        def __init__(self, start):
            self.count = start

    earlier, counter, seen = threading.local(), Counter(start=10), []

    def main():
        later = threading.local()

        def body():
            assert not vars(earlier)
            earlier.name = later.name = threading.current_thread().name
            counter.count += 1
            nap(1)
            seen.append((earlier.name, later.name, counter.count, threading.get_ident()))

        together(body, body)

    earlier.name = "outside"
    run_of(main)
    assert [each[:3] for each in seen] == [("T0", "T0", 11), ("T1", "T1", 11)]
    assert len({threading.get_ident(), seen[0][3], seen[1][3]}) == 3
    assert (earlier.name, counter.count) == ("outside", 10)


def test_error_ends_only_its_thread_and_is_a_finding(monkeypatch):
    heard = []
    monkeypatch.setattr(threading, "excepthook", lambda args: heard.append(args.thread.name))
    run = run_of(together, lambda: 1 / 0, lambda: nap(2))
    assert (run.status, run.now, heard) == ("finished", 2, ["T0"])
    assert [finding.kind for finding in run.findings] == ["failure"]


def test_daemon_thread_does_not_hold_up_the_end():
    def main():
        jobs = queue.Queue()

        def serve():
            while True:
                nap(jobs.get())
                jobs.task_done()

        Thread(target=serve, daemon=True).start()
        for size in 1, 2, 3:
            jobs.put(size)
        jobs.join()

    run = run_of(main)
    assert (run.status, run.now, run.findings) == ("finished", 6, [])
    assert run.resources.loc["jobs", ["served", "mean_wait"]].tolist() == [3, pytest.approx(4 / 3)]


@pytest.mark.parametrize("start", [together, lambda f: ThreadPoolExecutor(1).submit(f)])
def test_one_interrupt_pauses_a_thread_that_never_waits(start):
    assert run_of(start, spin).reason == "interrupted"


def threads_of_runs():
    """Return the stack of each other thread that the package has started or is watching."""
    stacks = {ident: extract_stack(frame) for ident, frame in frames_of_threads().items()}
    del stacks[threading.get_ident()]
    return {
        ident: stack
        for ident, stack in stacks.items()
        if any(frame.filename.startswith(PACKAGE) for frame in stack)
    }


def threads_left(before):
    """A thread is listed until just after its last line, so this gives them time to go."""
    for _ in range(2500):
        if not (left := [each for at, each in threads_of_runs().items() if at not in before]):
            break
        time.sleep(0.002)
    return left


def spin():
    signal.raise_signal(signal.SIGINT)
    while True:
        pass


@pytest.mark.parametrize("ending", [int, lambda: 1 / 0, lambda: together(spin)])
def test_no_thread_is_left_after_a_run_an_error_or_an_interrupt(ending):
    def main():
        never, pool = threading.Event(), ThreadPoolExecutor(3)
        pools.append(pool)
        for daemon in False, True:
            Thread(target=never.wait, daemon=daemon).start()
        pool.submit(never.wait), pool.submit(int)
        nap(1)
        assert len(threads_of_runs().keys() - before.keys()) >= 4
        ending()
        Thread(target=int).start()

    before, pools = threads_of_runs(), []
    with warnings.catch_warnings(action="error"), suppress(ZeroDivisionError):
        run_of(main)
    assert threads_left(before) == []


def test_a_thousand_runs_leave_no_thread():
    def main():
        Thread(target=threading.Event().wait, daemon=True).start()
        together(lambda: nap(1))

    before = threads_of_runs()
    assert {run_of(main).now for _ in range(1000)} == {1}
    assert threads_left(before) == []


def test_two_thousand_threads():
    gate = threading.Barrier(2000)
    assert run_of(together, *[lambda: nap(gate.wait())] * 2000).now == 1999


@pytest.mark.parametrize("spares", [0, 256])
@pytest.mark.parametrize("next_at_home", ["the same tasklet", "a new one"])
def test_a_thread_may_drop_a_greenlet_of_the_main_threads(next_at_home, spares, monkeypatch):
    """The collector does so, on whichever thread it happens to run."""

    def drop(parked):
        parked.clear()
        if next_at_home == "a new one":
            spawn(ended.append, next_at_home)

    def main():
        parked = [greenlet(getcurrent().switch)]
        parked[0].switch()
        (thread := Thread(target=drop, args=[parked])).start()
        if next_at_home == "the same tasklet":
            thread.join()
            ended.append(next_at_home)

    ended = []
    monkeypatch.setattr(stacks, "MOST_SPARE", spares)
    monkeypatch.setattr(stacks.mine.carriers, "spare", [])
    assert (run_of(main).status, ended) == ("finished", [next_at_home])


def test_redirection_that_threads_are_in_the_middle_of_is_set_aside_during_a_pause():
    def report():
        with redirect_stdout(text):
            nap(2)
            print("late")
            nap(2)

    text, stdout = io.StringIO(), sys.stdout
    with Scheduler() as scheduler:
        spawn(together, report, report)
        for until in 1, 3:
            scheduler.run(until=until)
            assert sys.stdout is stdout
    assert (sys.stdout, text.getvalue()) == (stdout, "late\nlate\n")


def test_run_says_that_it_ends_a_daemon_thread_which_a_library_has_started():
    listener = QueueListener(queue.Queue())
    with pytest.warns(RuntimeWarning, match="logging.handlers started, is ended with its run"):
        (finding,) = run_of(listener.start).findings
    assert finding.kind == "ended thread"


def test_join_of_a_thread_whose_run_is_paused_is_refused():
    scheduler, thread = Scheduler(), Thread(target=nap, args=[9])
    scheduler.spawn(thread.start)
    scheduler.run(until=1)
    with pytest.raises(RuntimeError, match="its run is not going on"):
        thread.join()
    assert scheduler.run().now == 9 and thread.join() is None


def test_threads_draw_from_the_runs_seeded_generator():
    def draws():
        seen = []
        run_of(together, *[lambda: seen.append(random.random())] * 2, seed=5)
        return seen

    over = threading.Event()
    Thread(target=over.wait).start()  # beside a real thread, each has a generator of its own
    dice, first = random.Random(5), draws()
    over.set()
    assert first == draws() == [dice.random(), dice.random()]


@pytest.mark.parametrize(
    ("make", "give", "take"),
    [
        (queue.Queue, lambda q: q.put(1), lambda q: q.get_nowait()),
        (queue.SimpleQueue, lambda q: q.put(1), lambda q: q.get_nowait()),
        (lambda: threading.Semaphore(0), lambda s: s.release(), lambda s: s.acquire(False)),
    ],
)
def test_nothing_is_handed_to_a_waiter_so_explore_sees_both_get_it(make, give, take):
    def model():
        shared = make()
        Thread(target=getattr(shared, "get", None) or shared.acquire, daemon=True).start()
        nap(1)
        give(shared)
        with suppress(queue.Empty):
            return outcomes.add(bool(take(shared)))
        outcomes.add(False)

    outcomes = set()
    assert explore(model).exhausted and outcomes == {True, False}


def test_tries_of_one_who_is_passed_at_a_semaphore_are_one_request():
    def main():
        seat = threading.Semaphore()

        def sit(times):
            for _ in range(times):
                with seat:
                    nap(1)

        together(lambda: sit(3), lambda: sit(1))

    row = run_of(main).resources.loc["seat"]
    assert row[["served", "mean_wait"]].tolist() == [4, 0.75]


def test_semaphore_has_its_row():
    def main():
        seats = threading.Semaphore(2)

        def sit():
            with seats:
                nap(1)

        together(*[sit] * 4)

    row = run_of(main).resources.loc["seats"]
    assert row[["capacity", "utilisation", "served", "mean_wait"]].tolist() == [2, 1, 4, 0.5]


def test_explore_finds_a_deadlock_and_frees_the_locks_for_its_next_run():
    one, other = threading.Lock(), threading.Lock()

    def take(first, second):
        first.acquire()
        with second:
            first.release()

    search = explore(lambda: spawn(together, lambda: take(one, other), lambda: take(other, one)))
    assert [finding.kind for finding in search.failure.findings] == ["deadlock"]
    assert not one.locked() and not other.locked()
