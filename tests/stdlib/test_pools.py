"""`ThreadPoolExecutor` inside a run."""

import _thread
import heapq
import random
import threading
from concurrent.futures import (
    BrokenExecutor,
    ThreadPoolExecutor,
    as_completed,
    wait,
)
from contextlib import suppress
from time import sleep as nap

import pytest
from support.threads import run_of, together

from ipysched import Scheduler, compare, explore, now, spawn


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


def test_thread_that_polls_a_hung_pool_meets_the_limit_on_steps():
    def main():
        pool = ThreadPoolExecutor(1)
        page = pool.submit(lambda: pool.submit(int).result())
        while not page.done():
            nap(1)

    with Scheduler() as scheduler:
        spawn(main)
        run = scheduler.run(steps=100, until=10_000)
    assert run.steps == 100 and run.now <= 100
    assert "deadlock" in [finding.kind for finding in run.findings]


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


def test_calls_that_a_shutdown_has_cancelled_never_complete_as_in_python():
    def main():
        pool = ThreadPoolExecutor(1)
        calls = [pool.submit(nap, 1) for _ in range(3)]
        pool.shutdown(cancel_futures=True)
        list(as_completed(calls))

    run = run_of(main)
    assert run.status == "blocked" and "main waits for futures" in run.findings[0].text


def test_idle_pool_works_on_real_threads_once_its_run_has_ended_though_that_is_open():
    scheduler, pool = Scheduler(), ThreadPoolExecutor(1)
    scheduler.spawn(pool.submit, nap, 3600)
    assert scheduler.run().now == 3600
    with pool:
        assert pool.submit(int, "7").result(60) == 7
