"""The race that a failure is blamed on, and when none is."""

import asyncio
import contextlib
import io
import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import zip_longest
from operator import attrgetter
from types import SimpleNamespace

import numpy as np
import pytest
from support.searches import book, replayed, start

from ipysched import (
    choose,
    explore,
)


def add_to_counter(shared):
    shared.counter["a"] += 1


def add_to_array(shared):
    shared.array[0] += 1


def add_by_name(shared):
    setattr(shared, "n", getattr(shared, "n") + 1)  # noqa: B009, B010


@pytest.mark.parametrize(
    ("add", "variable"),
    [
        (add_to_counter, "shared.counter['a']"),
        (add_to_array, "shared.array[0]"),
        (add_by_name, "shared.n"),
    ],
)
def test_a_race_through_compiled_code_is_named(add, variable):
    def model():
        shared = SimpleNamespace(counter=Counter(a=0), array=np.zeros(1), n=0, names=[1, 2])
        start(*[lambda: (shared.names[::-1], add(shared))] * 2)
        return lambda: shared.counter["a"] + shared.array[0] + shared.n == 2

    assert explore(model).race.variable == variable


def by_a_pattern(shared):
    match shared:
        case SimpleNamespace(a=1, b=0):
            return True


def by_a_key(shared):
    return min(shared.pair, key=attrgetter("n")) is shared.pair[1]


def by_a_sort(shared):
    pair = shared.pair.copy()
    pair.sort(key=attrgetter("n"))
    return pair[0] is shared.pair[1]


def by_a_map(shared):
    return [each for each in map(int, shared.items)] == [1, 0]  # noqa: C416


def by_zip_longest(shared):
    return [each for (each,) in zip_longest(shared.items)] == [1, 0]


@pytest.mark.parametrize(
    ("is_torn", "variable"),
    [
        (by_a_pattern, "shared.a"),
        (by_a_key, "first.n"),
        (by_a_sort, "first.n"),
        (by_a_map, "shared.items[0]"),
        (by_zip_longest, "shared.items[0]"),
    ],
)
def test_a_read_that_compiled_code_makes_can_come_between_two_writes(is_torn, variable):
    class Point:
        def __init__(self):
            self.n = 0

    def model():
        first, second, items = Point(), Point(), [0, 0]
        shared = SimpleNamespace(a=0, b=0, pair=[first, second], items=items)

        def read(given=shared):
            assert not is_torn(given)

        def write():
            if is_torn is by_a_pattern:
                shared.a, shared.b = 1, 1
            first.n, second.n = 1, 1
            items[0], items[1] = 1, 1

        start(read, write)

    race = explore(model).race
    assert race.variable == variable and (race.first.writes, race.second.writes) == (True, False)


def test_a_race_in_a_generator_expression_is_named_for_the_dict():
    def model():
        prices = {"tea": 1, "cake": 2}
        start(lambda: sum(each for each in prices.values()), lambda: prices.pop("tea"))

    race = explore(model).race
    assert (race.variable, race.first.writes, race.second.writes) == ("prices", True, False)


def test_a_race_with_a_library_is_named_in_the_users_words():
    def model():
        row = [0, 0]

        def read():
            assert json.dumps(row) != "[1, 0]"

        def write():
            row[0], row[1] = 1, 1

        start(read, write)

    assert explore(model).race.variable == "row[0]"


def test_a_print_races_with_another_threads_redirection():
    def capture(texts):
        with contextlib.redirect_stdout(io.StringIO()) as buffer:
            print("a line")
        texts.append(buffer.getvalue())

    def model():
        start(*[partial(capture, texts := [])] * 2)
        return lambda: all(texts)

    assert explore(model).failure is not None


@pytest.mark.parametrize("is_watched", [True, False])
def test_a_thread_may_still_be_alive_after_its_last_signal(is_watched):
    def model():
        done = threading.Event()
        thread = threading.Thread(target=(lambda: done.set()) if is_watched else done.set)
        thread.start()
        done.wait()
        assert not thread.is_alive()

    found = explore(model)
    assert type(found.error) is AssertionError
    with pytest.raises(AssertionError):
        replayed(model, found)


def test_no_race_is_named_between_main_and_a_pool_that_it_has_shut_down():
    def model():
        threads = []
        with ThreadPoolExecutor(2) as pool:
            for _ in range(2):
                pool.submit(lambda: threads.append(threading.get_ident()))
        assert len({*threads}) == 2

    found = explore(model)
    assert found.failure is not None and found.race is None


def test_no_race_is_named_between_tasks_that_only_share_their_loop():
    async def fetch(number):
        await asyncio.sleep(choose(1, 2))
        return number

    async def main():
        tasks = [asyncio.create_task(fetch(number)) for number in range(2)]
        assert [await each for each in asyncio.as_completed(tasks)] == [0, 1]

    found = explore(lambda: asyncio.run(main()))
    assert found.failure is not None and found.race is None


def test_a_model_with_async_generators_repeats():
    async def numbers():
        for number in range(2):
            await asyncio.sleep(choose(0, 1))
            yield number

    async def take(name, order):
        async for _ in numbers():
            order.append(name)

    async def main():
        await asyncio.gather(take("a", order := []), take("b", order))
        assert order != [*"baab"]

    assert type(explore(lambda: asyncio.run(main())).error) is AssertionError


def test_a_runner_that_is_used_again_repeats():
    def model():
        with asyncio.Runner() as runner:  # as `IsolatedAsyncioTestCase` does
            runner.run(asyncio.sleep(0))
            runner.run(asyncio.wait_for(asyncio.sleep(0.01), 0.02))
            runner.run(asyncio.sleep(0))

    assert type(explore(model).error) is TimeoutError


def test_no_race_is_named_between_main_and_a_thread_that_it_has_joined():
    def model():
        items, seen = [1, 2, 3], []
        book.run_all(lambda: [seen.append(each) for each in items], lambda: items.remove(1))
        assert 2 in seen

    race = explore(model).race
    assert race.variable == "items" and "MainThread" not in (race.first.thread, race.second.thread)


def test_no_race_is_named_that_only_shows_a_faulty_barrier():
    assert explore(book.MODELS["barrier, one turnstile"][0]).race is None
