"""Libraries from PyPI, unchanged, and imported before the run."""

import io
import os
import queue
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Lock

import backoff
import cachetools
import pytest
import ratelimit
import tenacity
import urllib3
from sqlalchemy import exc
from sqlalchemy.pool import QueuePool
from tqdm import tqdm
from tqdm.contrib.concurrent import thread_map

from ipysched import Scheduler, now, spawn


def on_threads(function, arguments):
    """Return what each call gives, with a thread for each."""

    def main():
        with ThreadPoolExecutor(len(arguments)) as pool:
            return list(pool.map(function, arguments))

    with Scheduler() as scheduler:
        tasklet = spawn(main)
        assert scheduler.run().status == "finished"
    return tasklet.result


@pytest.mark.parametrize(
    "retry",
    [
        tenacity.retry(wait=tenacity.wait_exponential(60), stop=tenacity.stop_after_delay(400)),
        backoff.on_exception(backoff.expo, OSError, max_tries=4, jitter=None, factor=60),
    ],
    ids=["tenacity", "backoff"],
)
def test_retries_take_no_real_time(retry):
    def attempts(_):
        times = []
        with pytest.raises((tenacity.RetryError, OSError)):
            retry(lambda: times.append(now()) or os.stat(""))()
        return times

    assert on_threads(attempts, range(2)) == [[0, 60, 180, 420]] * 2


def test_cachetools_entries_expire_on_the_runs_clock():
    @cachetools.cached(cachetools.TTLCache(8, ttl=600), lock=Lock())
    def load():
        return now()

    assert on_threads(lambda at: time.sleep(at) or load(), [0, 599, 601]) == [0, 0, 601]


def test_ratelimit_lets_two_through_a_minute():
    def calls(_):
        call = ratelimit.sleep_and_retry(ratelimit.limits(calls=2, period=60)(now))
        return [call() for _ in range(5)]

    assert on_threads(calls, [0]) == [[0, 0, 60, 60, 120]]


def test_sqlalchemy_pool_queues_and_times_out():
    pool = QueuePool(lambda: sqlite3.connect(":memory:"), pool_size=2, max_overflow=0, timeout=30)

    def query(_):
        try:
            connection = pool.connect()
        except exc.TimeoutError:
            return "timed out", now()
        time.sleep(20)
        connection.close()
        return "done", now()

    ends = [("done", 20)] * 2 + [("done", 40)] * 2 + [("timed out", 30)]
    assert on_threads(query, range(5)) == ends


def test_urllib3_backs_off():
    def waits(_):
        retry = urllib3.Retry(total=3, backoff_factor=10)
        for _ in range(3):
            retry = retry.increment("GET", "/", error=urllib3.exceptions.ProtocolError())
            retry.sleep()
        return now()

    assert on_threads(waits, range(2)) == [60, 60]


def test_wait_inside_a_library_is_at_the_line_that_called_it():
    def main():
        pool = QueuePool(lambda: sqlite3.connect(":memory:"), pool_size=1, max_overflow=0)
        with pytest.raises(exc.TimeoutError):
            return pool.connect(), pool.connect()

    with Scheduler() as scheduler:
        spawn(main)
        wait = scheduler.run().why("main").claims[1]
    assert wait.place == f"test_libraries.py, line {main.__code__.co_firstlineno + 3}"


@pytest.mark.parametrize("options", [{"file": io.StringIO()}, {"disable": True}], ids=["on", "off"])
def test_what_a_progress_bar_loops_over_is_the_programs(options):
    def main():
        with ThreadPoolExecutor(2) as pool:
            items, lengths = queue.Queue(), [0.25] * 4
            pool.submit(lambda: time.sleep(0.5) or items.put(None))
            for make in (
                lambda: iter(items.get, None),
                lambda: pool.map(time.sleep, lengths),
                lambda: as_completed([pool.submit(time.sleep, each) for each in lengths]),
            ):
                list(tqdm(make(), **options))
        thread_map(time.sleep, lengths, max_workers=2, **options)

    with Scheduler() as scheduler:
        spawn(main)
        run = scheduler.run()
    assert (run.now, run.findings) == (2, [])
