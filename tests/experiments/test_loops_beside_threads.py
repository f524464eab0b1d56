"""Programs in which an event loop and threads share data. Each ends well in every order."""

import asyncio
import threading
import time
from functools import partial
from random import Random

import pytest

from ipysched import explore


class Program:
    """Each way to run `add` has it run once, and leaves in `ends` something to await."""

    def __init__(self):
        self.loop, self.lock = asyncio.get_running_loop(), threading.Lock()
        self.items, self.ends = [], []

    def add(self, deed):
        self.items.append(1)
        deed(self)
        self.items.append(2)

    def add_and_tell(self, deed):
        """Return a function for any thread, which tells the loop when it has run."""
        self.ends.append(done := self.loop.create_future())

        def call():
            self.add(deed)
            self.loop.call_soon_threadsafe(done.set_result, None)

        return call

    async def task(self, deed):
        await asyncio.sleep(0)
        self.add(deed)


def take_lock(program):
    with program.lock:
        len(program.items)


def in_thread(function, *args):
    threading.Thread(target=function, args=args).start()


DEEDS = [lambda program: None, take_lock, lambda program: time.sleep(0.01)]
WAYS = [
    lambda p, deed: p.add(deed),
    lambda p, deed: p.loop.call_soon(p.add_and_tell(deed)),
    lambda p, deed: p.loop.call_later(0.01, p.add_and_tell(deed)),
    lambda p, deed: p.ends.append(asyncio.create_task(p.task(deed))),
    lambda p, deed: p.ends.append(p.loop.run_in_executor(None, p.add, deed)),
    lambda p, deed: p.ends.append(p.loop.run_in_executor(None, asyncio.run, p.task(deed))),
    lambda p, deed: in_thread(p.add_and_tell(deed)),
    lambda p, deed: in_thread(p.loop.call_soon_threadsafe, p.add_and_tell(deed)),
]


async def main(seed):
    random, program = Random(seed), Program()
    count = random.randint(2, 4)
    for _ in range(count):
        random.choice(WAYS)(program, random.choice(DEEDS))
        if random.random() < 0.3:
            await asyncio.sleep(0)
    await asyncio.gather(*program.ends)
    assert len(program.items) == 2 * count


@pytest.mark.parametrize("seed", range(8))
def test_no_order_fails(seed):
    found = explore(lambda: asyncio.run(main(seed)), runs=30)
    assert found.passed, found


@pytest.mark.parametrize("way", WAYS[4:7:2])
def test_a_thread_goes_on_in_the_middle_of_a_callback(way):
    async def both():
        program = Program()
        WAYS[1](program, DEEDS[0])
        way(program, DEEDS[0])
        await asyncio.gather(*program.ends)
        orders.add(tuple(program.items))

    orders = set()
    assert explore(lambda: asyncio.run(both()), runs=60).passed
    assert orders == {(1, 2, 1, 2), (1, 1, 2, 2)}


def test_the_search_calls_no_method_of_the_loop_that_asyncio_would_not():
    async def count_calls():
        loop = asyncio.get_running_loop()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(loop, "is_closed", partial(pytest.fail, "it was called"))
            await loop.create_task(asyncio.sleep(0))

    assert explore(lambda: asyncio.run(count_calls())).passed


def run_callback_beside_thread(callback, target):
    loop, thread = asyncio.new_event_loop(), threading.Thread(target=target)
    thread.start()
    loop.call_soon(callback)
    loop.call_soon(loop.stop)
    loop.run_forever()
    thread.join()
    loop.close()


def test_a_callback_that_spins_lets_a_thread_go_on():
    def model():
        flag = []

        def spin():
            while not flag:
                pass

        run_callback_beside_thread(spin, lambda: flag.append(True))

    assert explore(model).passed


def test_a_callback_is_not_switched_at_its_locks_so_there_is_no_proof():
    def model():
        lock, values = threading.Lock(), [0]

        def add_in_two_steps():
            with lock:
                seen = values[0]
            with lock:
                values[0] = seen + 1

        def add():
            with lock:
                values[0] += 1

        run_callback_beside_thread(add_in_two_steps, add)
        assert values == [2]

    assert not explore(model).exhausted
