"""Models that go round for ever: livelock, starvation, and proofs that there is neither."""

import asyncio
import queue
import re
import threading
import time
from contextlib import suppress
from functools import partial

import pytest
from support.models import kinds_found
from support.searches import book, replayed, start

from ipysched import (
    Event,
    RWLock,
    choose,
    explore,
    sleep,
    spawn,
)


def test_an_endless_producer_and_consumer_are_proved():
    def forever(function, *args):
        while True:
            function(*args)

    def threads():
        jobs = queue.Queue(1)
        start(partial(forever, jobs.put, 1), partial(forever, jobs.get))

    async def tasks():
        jobs = asyncio.Queue(1)
        while True:
            await jobs.put(1)
            await jobs.get()
            await asyncio.sleep(1)

    assert explore(threads, endless=True, runs=20).exhausted
    assert explore(lambda: asyncio.run(tasks()), endless=True, runs=20).exhausted


@pytest.mark.parametrize("is_bound_early", [False, True])
def test_unfinished_tasks_are_counted_where_task_done_is_used(is_bound_early):
    def work(jobs, done):
        time.sleep(1)
        for _ in range(choose(1, 2)):
            jobs.put(1)
            jobs.get()
        _ = None
        time.sleep(1)
        (done or jobs.task_done)()
        if choose(False, True):
            jobs.join()

    def model():
        jobs = queue.Queue()
        start(partial(work, jobs, is_bound_early and jobs.task_done))

    assert explore(model, endless=True).failure.status == "blocked"


def test_a_livelock_of_asyncio_names_the_tasks_line():
    async def poll():
        while True:
            await asyncio.sleep(1)

    assert (
        ": await asyncio.sleep(1)) goes round" in explore(lambda: asyncio.run(poll())).explanation
    )


def test_a_livelock_names_who_spins_and_replays():
    def model():
        wants = [False, False]

        def enter(me):
            wants[me] = True
            while wants[1 - me]:
                pass
            wants[me] = False

        start(partial(enter, 0), partial(enter, 1))

    found = explore(model, steps=200)
    assert all(word in found.explanation for word in ("Thread-1", "Thread-2", "while wants"))
    again = replayed(model, found)
    assert (again.status, again.order) == ("failed", found.failure.order)
    assert "livelock" in kinds_found(again) and found.failure.trace.loop


def test_starvation_fails_the_polite_and_not_peterson():
    polite = book.MODELS["back off"][0]
    assert explore(polite).exhausted
    assert "livelock" in kinds_found(explore(polite, starvation=True).failure)
    assert explore(book.MODELS["Peterson"][0], starvation=True).exhausted


def _keep_going():
    while True:
        time.sleep(1)


def _spin_for(event):
    while True:
        while not event.is_set():
            time.sleep(1)


def _wait_for(event):
    def enter():
        event.wait()

    while True:
        enter()


@pytest.mark.parametrize("victim", [_spin_for, _wait_for])
def test_a_thread_that_never_once_gets_round_starves(victim):
    def model():
        start(_keep_going, partial(victim, threading.Event()))

    found = explore(model, endless=True, starvation=True)
    assert re.match(r"Livelock: Thread-2 .* can starve, .* while Thread-1 ", found.explanation)
    assert replayed(model, found).reason == found.failure.reason


def _time_out_on(event):
    while not event.wait(1):
        pass


@pytest.mark.parametrize("poll", [_spin_for, _time_out_on])
def test_threads_that_only_poll_an_event_are_a_spinning_deadlock(poll):
    def model():
        start(*[partial(poll, threading.Event())] * 2)

    assert "livelock" in kinds_found(explore(model, endless=True).failure)


def test_a_task_starves_though_others_on_its_loop_go_round():
    async def take(lock):
        while True:
            async with lock:
                await asyncio.sleep(1)

    async def hog(lock):
        await lock.acquire()
        while True:
            await asyncio.sleep(1)

    def search(first):
        async def main():
            lock = asyncio.Lock()
            await asyncio.gather(first(lock), take(lock))

        return explore(lambda: asyncio.run(main()), endless=True, starvation=True, slack=0)

    assert re.match(r"Livelock: take .* can starve", search(hog).explanation)
    assert search(take).exhausted


def test_endless_peterson_starves_nobody_and_a_spin_lock_does():
    def spin_lock():
        lock = threading.Lock()

        def take():
            while True:
                while not lock.acquire(blocking=False):
                    pass
                lock.release()

        start(take, take)

    def peterson():
        wants, turn = [False, False], 0

        def take(me):
            nonlocal turn
            while True:
                wants[me], turn = True, 1 - me
                while wants[1 - me] and turn != me:
                    pass
                wants[me] = False

        threads = [threading.Thread(target=take, args=[me]) for me in (0, 1)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    assert explore(peterson, endless=True, starvation=True).exhausted
    assert "can starve" in explore(spin_lock, endless=True, starvation=True).explanation


def test_a_writer_who_never_gets_in():
    def model():
        table, done = RWLock("readers"), []

        def read():
            while not done:
                with table.read:
                    sleep(2)

        def write():
            with table.write:
                done.append(True)

        spawn(read)
        spawn(read, at=1)
        spawn(write, at=0.5, name="writer")

    assert "writer (" in explore(model, runs=20).explanation.partition(", and ")[2]


@pytest.mark.parametrize(
    "is_over",
    [
        lambda thread, done: done,
        lambda thread, done: not thread.is_alive(),
        lambda thread, done: thread not in threading.enumerate(),
    ],
)
def test_time_passes_while_a_thread_spins(is_over):
    def model():
        done = []
        thread = threading.Thread(target=lambda: (time.sleep(5), done.append(1)))
        thread.start()
        while not is_over(thread, done):
            pass
        assert done

    assert explore(model, runs=200).passed


def test_time_passes_while_a_task_spins_beside_a_thread():
    async def main():
        done = []
        start(lambda: (time.sleep(5), done.append(1)))
        while not done:
            pass

    assert explore(lambda: asyncio.run(main()), runs=10).passed


def test_the_budget_of_steps_is_the_one_that_was_given():
    def count():
        number = 0
        while True:
            number += 1
            sleep(1)

    assert "budget of 200 steps" in explore(lambda: spawn(count), steps=200, runs=1).cut_because


def test_a_timeout_that_was_put_off_ends_the_spin_of_a_tasklet():
    def model():
        never, flag = Event(), [False]

        def give_up():
            with suppress(TimeoutError):
                never.wait(timeout=1)
            flag[0] = True

        def spin():
            sleep(1)
            while not flag[0]:
                pass

        spawn(give_up)
        spawn(spin)

    assert explore(model, preempt=True).exhausted
