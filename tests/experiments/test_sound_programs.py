"""Long programs that no order can fail. Brute force reaches only short ones.

Each is a row of hand-overs from a helper to the code that has started it. Every timeout is far
longer than any sleep, so it can fire only if the search lets time pass while code is ready.
"""

import asyncio
import queue
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from random import Random

import pytest

from ipysched import explore

LONG = 10

# Each of these returns a function that gives, and one that says whether it has been given.


def event():
    flag = threading.Event()
    return flag.set, lambda: flag.wait(LONG)


def semaphore():
    permits = threading.Semaphore(0)
    return permits.release, lambda: permits.acquire(timeout=LONG)


def barrier():
    both = threading.Barrier(2, timeout=LONG)
    return both.wait, lambda: both.wait() in (0, 1)


def plain_queue():
    items = queue.Queue(1)
    return lambda: items.put(True, timeout=LONG), lambda: items.get(timeout=LONG)


def simple_queue():
    items = queue.SimpleQueue()
    return lambda: items.put(True), lambda: items.get(timeout=LONG)


def future():
    result = Future()
    return lambda: result.set_result(True), lambda: result.result(LONG)


def condition():
    changed, items = threading.Condition(), []

    def give():
        with changed:
            items.append(True)
            changed.notify()

    def take():
        with changed:
            return changed.wait_for(lambda: items, LONG)

    return give, take


def polling():
    items = []

    def take():
        end = time.monotonic() + LONG
        while not items and time.monotonic() < end:
            time.sleep(0.5)
        return items

    return lambda: items.append(True), take


def spinning():
    items = []

    def take():
        while not items:
            pass
        return items

    return lambda: items.append(True), take


# Each of these runs `give` beside `take`.


def on_thread(give, take):
    thread = threading.Thread(target=give)
    thread.start()
    assert take()
    thread.join(LONG)
    assert not thread.is_alive()


def on_timer(give, take):
    threading.Timer(0.01, give).start()
    assert take()


def on_pool(give, take):
    with ThreadPoolExecutor(2) as pool:
        taken = pool.submit(take)
        pool.submit(give).result(LONG)
        assert taken.result(LONG)


def from_loop(give, take):
    async def both():
        calls = asyncio.gather(asyncio.to_thread(take), asyncio.to_thread(give))
        return (await asyncio.wait_for(calls, LONG))[0]

    assert asyncio.run(both())


HAND_OVERS = (
    event, semaphore, barrier, plain_queue, simple_queue, future, condition, polling, spinning
)  # fmt: skip


def hand_over(place, make, delay, lock):
    give, take = make()

    def give_later():
        with lock:
            time.sleep(delay)
        give()

    place(give_later, take)


def program(seed):
    random, lock = Random(seed), threading.Lock()
    places = random.sample([on_thread, on_timer, on_pool, from_loop], 2)
    for _ in range(random.randint(2, 6)):
        delay = random.choice([0, 0, 0.01, 1])
        hand_over(random.choice(places), random.choice(HAND_OVERS), delay, lock)


@pytest.mark.parametrize("seed", range(6))
def test_no_order_fails(seed):
    found = explore(lambda: program(seed), runs=20)
    assert found.passed, found


@pytest.mark.parametrize("count", [3, 4, 5])
def test_no_timeout_overtakes_a_ready_thread_after_a_state_that_is_known(count):
    def model():
        for _ in range(count):
            hand_over(on_thread, event, 0, threading.Lock())

    found = explore(model, runs=20)
    assert found.passed, found
