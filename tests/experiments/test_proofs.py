"""What `explore` proves, and what real Python may do that it must therefore find."""

import asyncio
import contextlib
import json
import math
import os
import queue
import random
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from functools import partial
from types import SimpleNamespace

import cachetools
import numpy as np
import pytest
from support.models import kinds_found
from support.searches import ROOT, book, replayed, start

from ipysched import (
    Agent,
    Channel,
    Semaphore,
    choose,
    explore,
    sleep,
    spawn,
)

# Proofs.


@pytest.mark.parametrize(
    "name", ["Peterson", "Peterson, swapped", "Hyman", "raise then look", "barrier, one turnstile"]
)
def test_the_textbooks_verdict(name):
    model, fault = book.MODELS[name]
    found = explore(model)
    assert (found.exhausted, found.incomparable) == (fault is None, {})
    assert isinstance(found.error, AssertionError) == (fault == "assertion")
    assert len(found.departures) <= 4


def test_an_endless_model_is_proved_and_only_a_spinning_deadlock_fails_it():
    assert explore(partial(book.exclusion, book.peterson, None), endless=True).exhausted
    found = explore(partial(book.exclusion, book.raise_then_look, None), endless=True)
    assert "livelock" in kinds_found(found.failure)


def test_twenty_locked_increments():
    def model():
        lock, count = threading.Lock(), 0

        def add():
            nonlocal count
            for _ in range(10):
                with lock:
                    count += 1

        start(add, add)
        return lambda: count == 20

    assert explore(model, runs=200).exhausted


def test_a_handshake_of_tasklets():
    def model():
        a, b, c, d = (Semaphore(0) for _ in range(4))
        spawn(lambda: (a.release(), b.acquire(), c.release(), d.acquire()))
        spawn(lambda: (a.acquire(), b.release(), c.acquire(), d.release()))

    found = explore(model, runs=60)
    assert found.exhausted and found.states > found.runs


def test_threads_that_share_nothing_need_one_run():
    def add():
        total = 0
        for x in range(3):
            total += getattr(math, "sqrt")(x)  # noqa: B009

    assert explore(lambda: start(add, add), runs=1).exhausted


def test_a_pool_whose_results_are_taken_as_they_come():
    def model():
        with ThreadPoolExecutor(2) as pool:
            futures = [pool.submit(abs, -number) for number in range(2)]
            assert {each.result() for each in as_completed(futures)} == {0, 1}

    assert explore(model).exhausted


def test_any_number_of_lost_messages():
    def model():
        wire = Channel(capacity=1)

        def send():
            while choose("lost", "sent") == "lost":
                sleep(1)
            wire.send(1)

        spawn(send)
        spawn(wire.receive)

    assert explore(model).exhausted
    assert "livelock" in kinds_found(explore(model, starvation=True).failure)


# What real Python may do.


def test_a_lost_message():
    def model():
        got, receiver = [], Agent(name="receiver")
        receiver.subscribe(int, got.append)
        spawn(lambda: choose(True, False) and receiver.mailbox.send(1))
        return lambda: got == [1]

    assert explore(model).failure.token.startswith("s4-")


def test_a_thread_that_starts_too_soon():
    class Worker:
        def __init__(self):
            start(self.run)
            self.items = []

        def run(self):
            self.items.append(1)

    assert explore(lambda: Worker() and None).race.variable == "Worker.items"


def test_a_thread_can_take_a_lock_again_ahead_of_a_waiter():
    def model():
        lock, order = threading.Lock(), []

        def twice():
            for _ in range(2):
                with lock:
                    order.append("twice")
                    time.sleep(2)

        def once():
            time.sleep(1)
            with lock:
                order.append("once")

        start(twice, once)
        return lambda: order[1] == "once"

    found = explore(model)
    assert "left free" in found.departures[0] and kinds_found(replayed(model, found)) == []


def test_a_daemon_may_be_cut_off_between_any_two_writes():
    def model():
        pair = SimpleNamespace(a=0, b=0)

        def write():
            pair.a = 1
            pair.b = 1

        start(write, daemon=True)
        return lambda: pair.a == pair.b

    assert "cut off" in explore(model).departures[-1]


def test_an_exception_that_nobody_sees_fails_unless_map_has_abandoned_it():
    def mapped():
        with ThreadPoolExecutor(1) as pool, contextlib.suppress(ZeroDivisionError):
            list(pool.map(lambda number: 1 / number, [0, 0]))

    async def main():
        asyncio.get_running_loop().create_task(asyncio.wait([]))
        await asyncio.sleep(1)

    found = explore(lambda: ThreadPoolExecutor(1).submit(lambda: 1 / 0) and None)
    assert "nobody saw ZeroDivisionError" in found.explanation
    assert isinstance(explore(lambda: asyncio.run(main())).error, ValueError)
    assert explore(mapped, runs=40).passed


@pytest.mark.parametrize(
    ("patience", "options", "fails"),
    [(0.001, {}, True), (5, {}, False), (5, {"slack": 10}, True), (0.001, {"slack": 0}, False)],
)
def test_a_timeout_may_come_before_code_that_is_ready(patience, options, fails):
    def threads():
        q = queue.Queue()
        start(lambda: q.get(timeout=patience), lambda: q.put(1))

    async def reply():
        for _ in range(3):
            await asyncio.sleep(0)

    for model in threads, lambda: asyncio.run(asyncio.wait_for(reply(), patience)):
        found = explore(model, **options)
        assert "loses" in found.explanation if fails else found.exhausted


def slow_replies():
    async def main():
        account = {"balance": 100}

        async def withdraw(delay):
            await asyncio.sleep(delay + random.uniform(1, 10))
            if account["balance"] >= 100:
                await asyncio.sleep(random.uniform(1, 10))
                account["balance"] -= 100

        await asyncio.gather(withdraw(0), withdraw(15))
        assert account["balance"] == 0

    asyncio.run(main())


def test_random_numbers_vary_the_seed_which_the_token_holds():
    found = explore(slow_replies)
    with pytest.raises(AssertionError):
        replayed(slow_replies, found)
    result = explore(lambda: spawn(random.random), runs=5)
    assert (result.runs, result.passed, result.exhausted) == (5, True, False)


def test_an_executor_makes_the_random_runs():
    def model():
        spawn(lambda: 1 / (random.random() > 0.01))

    with ProcessPoolExecutor(1) as pool:
        found = explore(model, executor=pool)
    with pytest.raises(ZeroDivisionError):
        replayed(model, found)


def test_a_library_is_split_with_no_hint():
    def model():
        cache = cachetools.LRUCache(1)
        start(lambda: cache.__setitem__("a", 1), lambda: cache.__setitem__("b", 1))
        return lambda: len(cache) == 1

    assert len(explore(model).departures) == 1


def test_a_shared_file_or_array_is_no_proof(tmp_path):
    def files(lock):
        path = tmp_path / "settings.json"
        path.write_text("{}")

        def use(action):
            with lock():
                action()

        start(
            partial(use, lambda: path.write_text("{}")),
            partial(use, lambda: json.loads(path.read_text())),
        )

    def arrays():
        array = np.zeros(3)
        start(lambda: array.fill(1), lambda: array.sum())

    assert isinstance(explore(partial(files, contextlib.nullcontext)).error, json.JSONDecodeError)
    assert explore(lambda: files(lambda lock=threading.Lock(): lock)).exhausted  # noqa: B008
    found = explore(arrays)
    assert "cannot be split" in found.gap and not found.exhausted


# What varies from run to run by itself.


def test_tasks_are_cancelled_in_the_order_of_a_set():
    async def main():
        tasks = [asyncio.create_task(asyncio.sleep(delay)) for delay in range(1, 9)]
        _, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in pending:
            task.cancel()

    assert all(explore(lambda: asyncio.run(main())).exhausted for _ in range(3))


def test_a_join_in_a_finaliser_repeats():
    class Service:
        def __init__(self):
            self.thread = threading.Thread(target=time.sleep, args=[1])
            self.thread.start()

        def __del__(self):
            self.thread.join()

    def model():
        services = [Service()]
        services.append(Service())
        services = None
        time.sleep(2)

    search = explore(model)
    assert search.failure is None and not search.exhausted
    assert "`__del__`" in search.gap


def test_a_thread_does_not_keep_the_variables_of_its_starter_alive():
    class Thing:
        pass

    def start_one():
        thing = Thing()
        start(lambda: time.sleep(1))
        return weakref.ref(thing)

    def model():
        assert start_one()() is None
        thing = Thing()
        start(lambda: time.sleep(1))
        reference = weakref.ref(thing)
        del thing
        assert reference() is None

    assert explore(model).failure is None


def test_threads_are_refused_on_a_python_that_cannot_be_watched(monkeypatch):
    monkeypatch.setattr("ipysched.exploring.attempts.KNOWN", False)
    with pytest.raises(RuntimeError, match="cannot watch threads"):
        explore(lambda: start(int))


SCRIPTS = {
    "logging": (
        0,
        "import logging, logging.handlers, queue\nq = queue.SimpleQueue()\n"
        "listener = logging.handlers.QueueListener(q, logging.NullHandler()); listener.start()\n"
        "log = logging.getLogger('app'); log.addHandler(logging.handlers.QueueHandler(q))\n"
        "log.warning('hi'); listener.stop()",
    ),
    "tidy": (
        0,
        "import atexit, os, threading\nos.mkdir('out'); atexit.register(os.rmdir, 'out')\n"
        "for _ in 'ab': threading.Thread(target=[].append, args=[1]).start()",
    ),
    "thread pool": (
        1,
        "from multiprocessing.pool import ThreadPool\nn = 0\ndef add(_):\n global n\n n += 1\n"
        "with ThreadPool(2) as pool: pool.map(add, range(2))\nassert n == 2",
    ),
    "never yields": (
        1,
        "import asyncio\nasync def main():\n e = asyncio.Event(); e.set()\n"
        " while True: await e.wait()\nasyncio.run(main())",
    ),
    "unread": (
        1,
        "import asyncio\nasync def fail(): 1 / 0\nasync def main():\n"
        " global task; task = asyncio.create_task(fail()); await asyncio.sleep(1)\n"
        "asyncio.run(main())",
    ),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script(name, tmp_path):
    status, text = SCRIPTS[name]
    (tmp_path / "program.py").write_text(text)
    done = subprocess.run(
        [sys.executable, "-m", "ipysched", "explore", "program.py"], cwd=tmp_path, timeout=300,
        env=os.environ | {"PYTHONPATH": str(ROOT)}, capture_output=True, text=True,
    )  # fmt: skip
    assert (done.returncode, done.stderr) == (status, ""), done.stdout
    assert done.stdout.splitlines()[-1].startswith("Replay token") == bool(status)


def test_the_verdict_stands_if_nobody_reads_it(tmp_path):
    (tmp_path / "program.py").write_text("import threading\nthreading.Thread().start()")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as broken:
        done = subprocess.run(
            [sys.executable, "-m", "ipysched", "explore", "program.py"], cwd=tmp_path, timeout=300,
            env=os.environ | {"PYTHONPATH": str(ROOT)}, stdout=broken, stderr=subprocess.PIPE,
        )  # fmt: skip
    assert (done.returncode, done.stderr) == (0, b"")


def test_reading_a_state_runs_no_getattr_of_the_programs():
    asked = []

    class Proxy:
        def __getattr__(self, name):
            asked.append(name)

    def model():
        proxy = Proxy()
        for _ in range(2):
            threading.Thread(target=lambda: setattr(proxy, "seen", True)).start()

    assert explore(model).exhausted and not asked
