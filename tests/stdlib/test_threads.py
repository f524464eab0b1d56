"""`threading`, `queue` and `time` inside a run."""

import _thread
import asyncio
import heapq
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
    BrokenExecutor,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    as_completed,
    wait,
)
from contextlib import suppress
from datetime import UTC, datetime
from threading import Thread
from time import monotonic
from time import sleep as nap

import numpy as np
import pytest

from ipysched import Channel, Scheduler, WouldBlock, compare, explore, now, spawn, unsimulated
from ipysched.host.patches import inside
from ipysched.stdlib import outsiders


def run_of(function, *args, **options):
    with Scheduler(**options) as scheduler:
        spawn(function, *args, name="main")
        return scheduler.run()


def together(*functions):
    threads = [Thread(target=each, name=f"T{n}") for n, each in enumerate(functions)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def library():
    """Return all that a patch could replace."""
    owners = [time, threading, queue, ThreadPoolExecutor, type(threading.Lock())]
    owners += [type(threading.RLock()), threading.local, sys.modules["importlib._bootstrap"]]
    owners += [each for m in (threading, queue) for each in vars(m).values() if type(each) is type]
    return [dict(vars(owner)) for owner in owners], time.sleep.__self__, time.time.__self__


# Time.


def test_clocks_follow_the_run_however_they_were_imported():
    seen = []

    def main(clock=time.time):
        before = clock(), monotonic(), time.perf_counter(), time.monotonic_ns()
        nap(3600)
        after = clock(), monotonic(), time.perf_counter(), time.monotonic_ns()
        seen.extend(np.subtract(after, before))

    assert run_of(main).now == 3600
    assert seen == [3600, 3600, 3600, 3600e9]


def test_sleep_holds_the_worker_of_a_tasklet_but_each_thread_has_its_own():
    assert run_of(lambda: [spawn(nap, 2), spawn(nap, 3)]).now == 5
    assert run_of(together, lambda: nap(2), lambda: nap(3)).now == 3


def test_loop_that_sleeps_for_what_is_left_ends():
    def main():
        for step in (0.1, 0.7, 1 / 3):
            deadline = monotonic() + step
            while (left := deadline - monotonic()) > 0:
                nap(left)

    assert run_of(main).now == pytest.approx(0.8 + 1 / 3, abs=1e-7)


def test_loop_that_only_watches_the_clock_is_refused_with_its_line():
    def main():
        deadline = monotonic() + 1
        while monotonic() < deadline:
            pass

    with pytest.raises(RuntimeError, match=r"test_threads.py, line \d+.*time.sleep"):
        run_of(main)


def test_code_around_a_run_can_time_it():
    with Scheduler() as scheduler:
        spawn(nap, 3600)
        began = time.perf_counter()
        scheduler.run()
        assert 0 < time.perf_counter() - began < 60


def test_perf_counter_times_the_making_of_a_model():
    with Scheduler() as scheduler:
        began = time.perf_counter()
        sum(range(10_000))
        made = time.perf_counter()
        later = spawn(lambda: nap(5) or time.perf_counter())
        scheduler.run()
    assert began < made == later.result - 5


def test_async_tasklet_can_call_what_blocks():
    async def main():
        nap(2)
        together(lambda: nap(3))

    assert run_of(main).now == 5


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


def test_model_that_no_real_thread_can_wake_ends_without_waiting_for_one(monkeypatch):
    waits = []
    monkeypatch.setattr("ipysched.stdlib.outsiders.give_time", waits.append)
    with Scheduler() as scheduler:
        spawn(lambda: (time.monotonic(), Channel().receive()))
        assert (scheduler.run().status, waits) == ("blocked", [])
        spawn(threading.Event().wait)
        assert (scheduler.run().status, len(waits)) == ("blocked", 1)


def test_real_threads_are_not_waited_for_at_each_beat_of_a_daemon(monkeypatch):
    def beat():
        while True:
            time.sleep(1)

    waits = []
    monkeypatch.setattr("ipysched.stdlib.outsiders.give_time", waits.append)
    with Scheduler() as scheduler:
        spawn(threading.Event().wait)
        Thread(target=beat, daemon=True).start()
        assert scheduler.run().status == "blocked"
    assert len(waits) == 2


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


def test_call_from_before_the_run_has_as_long_as_its_timeout_says():
    with ProcessPoolExecutor(1) as pool:
        call = pool.submit(nap, 0.3)
        run = run_of(call.result, 60)
    assert (run.status, run.now) == ("finished", 0)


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
            assert monotonic() - began == 85
        spawn(nap, 1)
        assert scheduler.run().now == 101


def test_wait_outside_the_tasklets_starts_no_tasklet_and_never_hangs():
    with Scheduler(), pytest.raises(WouldBlock, match="outside a tasklet"):
        spawn(int)
        together(int)
    with Scheduler(), pytest.raises(WouldBlock, match="blocked"):
        together(threading.Event().wait)


def test_explore_finds_the_race_of_a_model_that_joins_its_threads():
    def model():
        seen, lock = [], threading.Lock()

        def add(name):
            with lock:
                seen.append(name)

        together(lambda: add("a"), lambda: add("b"))
        assert seen == ["a", "b"]

    assert explore(model).failure is not None


def test_process_pool_has_as_long_as_its_timeout_says():
    with Scheduler() as scheduler, ProcessPoolExecutor(1) as pool:
        patient = spawn(lambda: pool.submit(nap, 0.05).result(timeout=60) or "done")
        assert pool.submit(abs, -1).result() == 1
        assert scheduler.run().now == 0 and patient.result == "done"
        spawn(lambda: pool.submit(nap, 0.5).result(timeout=0.01))
        with pytest.raises(TimeoutError):
            scheduler.run()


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
    def spin():
        signal.raise_signal(signal.SIGINT)
        while True:
            pass

    assert run_of(start, spin).reason == "interrupted"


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


# Pools.


@pytest.mark.parametrize("seed", range(5))
def test_pool_serves_calls_in_order_on_whichever_thread_is_free(seed):
    dice = random.Random(seed)
    size, calls = dice.randint(1, 4), [(dice.randint(0, 2), dice.randint(1, 9)) for _ in range(30)]

    def main():
        with ThreadPoolExecutor(size) as pool:
            for gap, length in calls:
                nap(gap)
                pool.submit(nap, length)

    free, arrival, expected = [0] * size, 0, []
    for gap, length in calls:
        arrival += gap
        start = max(arrival, heapq.heappop(free))
        heapq.heappush(free, start + length)
        expected.append([arrival, start, start + length, start - arrival])
    run = run_of(main)
    jobs = run.jobs[run.jobs.kind == "call"]
    assert jobs[["arrival", "start", "end", "wait"]].values.tolist() == expected
    assert run.resources.loc["pool", "mean_wait"] == pytest.approx(jobs.wait.mean())


def nested(size):
    pool = ThreadPoolExecutor(size)

    def page():
        nap(1)
        return pool.submit(nap, 1).result()

    for future in as_completed([pool.submit(page), pool.submit(page)]):
        future.result()


def test_pool_that_waits_for_itself_is_one_named_deadlock():
    (finding,) = run_of(nested, 2).findings
    assert (finding.kind, finding.cycle) == ("deadlock", (("page", "join"), ("sleep", "pool")))


def test_the_count_of_threads_follows_simulated_ones():
    counts = []

    def main():
        before = _thread._count()
        _thread.start_new_thread(nap, (2,))
        for _ in range(2):
            counts.append(_thread._count() - before)
            nap(3)

    run_of(main)
    assert counts == [1, 0]


def test_compare_shows_the_pool_size_that_works():
    table = compare(lambda size: spawn(nested, size), size=[1, 2, 3], seeds=1).table
    assert table["deadlocked"].tolist() == [1, 1, 0]


def test_call_that_fails_or_is_cancelled_is_abandoned():
    def main():
        with ThreadPoolExecutor(1) as pool:
            bad, unwanted, good = pool.submit(int, "x"), pool.submit(nap, 9), pool.submit(int, "7")
            assert unwanted.cancel()
        assert (type(bad.exception()), good.result()) == (ValueError, 7)

    run = run_of(main)
    assert (run.now, run.findings) == (0, [])
    assert run.jobs.outcome.tolist()[1:] == ["abandoned", "abandoned", "completed"]


@pytest.mark.parametrize(
    "start", [spawn, together, lambda f: f()], ids=["tasklet", "thread", "outside"]
)
def test_as_completed_gives_up_at_its_timeout(start):
    ends = []

    def collect():
        with pytest.raises(TimeoutError):
            next(as_completed([ThreadPoolExecutor(1).submit(nap, 9)], timeout=2))
        ends.append(now())

    with Scheduler() as scheduler:
        start(collect)
        assert (scheduler.run().findings, ends) == ([], [2])


def test_cancelled_call_leaves_the_queue_at_once_and_wait_hears_of_it_in_its_turn():
    heard = []

    def main():
        pool = ThreadPoolExecutor(1)
        calls = [pool.submit(nap, 5) for _ in range(5)]
        nap(1)
        assert calls[4].cancel() and calls[2].cancel()
        for call in calls[2], calls[4]:
            wait([call])
            heard.append(now())

    run = run_of(main)
    assert heard == [10, 15]
    assert run.jobs.end.tolist()[1:] == [5, 10, 1, 15, 1]
    assert run.resources.loc["pool", ["served", "abandoned", "mean_wait"]].tolist() == [3, 2, 5]


def test_explore_repeats_a_wait_for_several_calls():
    def main():
        pool, done = ThreadPoolExecutor(1), []
        wait([pool.submit(done.append, 0), *(pool.submit(lambda: done.append(1)) for _ in "ab")])

    assert explore(lambda: spawn(main), runs=300).failure is None


def test_initializer_runs_once_on_each_thread_and_can_break_the_pool():
    names = []

    def main():
        def note():
            names.append(threading.current_thread().name)

        with ThreadPoolExecutor(2, "db", note) as pool:
            list(pool.map(nap, [1] * 5))
        with pytest.raises(BrokenExecutor):
            ThreadPoolExecutor(1, initializer=lambda: 1 / 0).submit(int).result()

    assert (run_of(main).now, names) == (3, ["db_0", "db_1"])


def test_call_that_queues_for_a_pool_has_arrived_when_it_is_submitted():
    def main():
        with ThreadPoolExecutor(1) as pool:
            pool.map(nap, [2, 3])

    call = run_of(main).stats.loc["sleep#2"]
    assert (call.response, call.turnaround) == (2, 5)


@pytest.mark.parametrize("asked", [None, "result", "exception"])
def test_exception_of_a_call_is_a_finding_unless_somebody_asks_for_it(asked):
    def save():
        raise OSError("the disk is full")

    def main():
        with ThreadPoolExecutor() as pool, suppress(OSError):
            call = pool.submit(save)
            wait([call])
            asked and getattr(call, asked)()

    with Scheduler() as scheduler:
        spawn(main)
        findings = scheduler.run().findings
    assert [each.kind for each in findings] == ["unseen exception"] * (not asked)
    assert asked or "save raised OSError: the disk is full" in findings[0].text
