"""What `explore` proves, what it finds, and what it refuses to promise."""

import asyncio
import contextlib
import datetime
import decimal
import io
import json
import math
import os
import queue
import random
import re
import runpy
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from enum import Enum
from functools import partial
from itertools import zip_longest
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace

import cachetools
import numpy as np
import pytest

from ipysched import (
    Agent,
    Channel,
    RWLock,
    Scheduler,
    Semaphore,
    Store,
    choose,
    explore,
    now,
    sleep,
    spawn,
)

ROOT = Path(__file__).parents[2]
book = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks" / "textbook.py")))


def start(*functions, **options):
    for function in functions:
        threading.Thread(target=function, **options).start()


def kinds(run):
    return [finding.kind for finding in run.findings]


def replayed(model, found):
    with Scheduler(replay=found.failure.token) as scheduler:
        model()
        return scheduler.run()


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
    assert "livelock" in kinds(found.failure)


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
    assert "livelock" in kinds(explore(model, starvation=True).failure)


# States that differ.


def in_a_local(value):
    sleep(1)
    return value


def on_the_stack(value):
    return [value, (value := None), sleep(1)][0]


def in_a_generator(value):
    items = (each for each in [0, value])
    value = next(items)
    sleep(1)
    return next(items)


def in_compiled_code(value):
    values = [value, 0]
    value = None
    return sum(map(lambda _: values.pop(0) if len(values) > 1 else sleep(1) or 0, "ab"))  # noqa: C417


def in_a_library(value):
    os.environ["IPYSCHED_TEST"], value = str(value), None
    sleep(1)
    return int(os.environ.pop("IPYSCHED_TEST"))


def in_an_exception(value):
    with contextlib.suppress(KeyError):
        try:
            raise (KeyError, ValueError)[value](value := None)
        except Exception:
            sleep(1)
            raise
    return 0


def in_the_clock(value):
    sleep(1 + value)
    value = None
    sleep(1)
    return now() - 2


@pytest.mark.parametrize(
    "keep",
    [
        in_a_local, on_the_stack, in_a_generator, in_compiled_code, in_a_library, in_an_exception,
        in_the_clock,
    ],
)  # fmt: skip
def test_states_that_differ_only_in_one_place_are_both_searched(keep):
    seen = set()

    def note():
        try:
            result = keep(choose(0, 1))
        except ValueError:
            result = 1
        ends.append(result)

    def model():
        ends.clear()
        spawn(sleep, 0.5)
        spawn(note)
        return lambda: seen.add(ends[0]) or None

    ends = []
    assert explore(model).exhausted and seen == {0, 1}


def in_a_handler():
    def handled():
        return sys.exception()

    try:
        raise choose(KeyError, ValueError)
    except Exception:
        sleep(1)
        return type(handled()) is ValueError


def in_an_errors_context():
    try:
        try:
            raise choose(KeyError, ValueError)
        finally:
            raise RuntimeError
    except RuntimeError as error:
        kept = error
    sleep(1)
    return type(kept.__context__) is ValueError


def in_an_errors_field():
    error = FileNotFoundError(2, "no such file", choose("a", "b"))
    sleep(1)
    return error.filename == "b"


def in_a_channels_subclass():
    class Logged(Channel):
        pass

    channel = Logged()
    channel.log = [choose(False, True)]
    sleep(1)
    return channel.log[0]


def in_a_threads_subclass():
    thread = type("Worker", (threading.Thread,), {})()
    setattr(thread, name := "_handle" if sys.version_info < (3, 13) else "job", choose(0, 1))
    sleep(1)
    return getattr(thread, name)


def in_a_new_class():
    class Settings:
        is_on = choose(False, True)

    sleep(1)
    return Settings.is_on


def in_an_enums_member():
    light = Enum("Light", "RED").RED
    light.is_on = choose(False, True)
    sleep(1)
    return light.is_on


def in_a_dates_fold():
    moment = datetime.datetime(2020, 10, 25, 2, 30, fold=choose(0, 1))
    sleep(1)
    return moment.fold


def slow_items():
    yield choose(False, True)
    sleep(1)


def in_starred_arguments():
    return (lambda first: first)(*slow_items())


def in_a_slice():
    items = []
    items[:] = slow_items()
    return items[0]


def in_a_new_store():
    return Store(slow_items()).get()


def in_a_setter():
    tills = Semaphore(1)
    tills.capacity = choose(1, 2)
    sleep(1)
    return tills.capacity == 2


@pytest.mark.parametrize(
    "keep",
    [
        in_a_handler, in_an_errors_context, in_an_errors_field, in_a_channels_subclass,
        in_a_threads_subclass, in_a_new_class, in_an_enums_member, in_a_dates_fold,
        in_starred_arguments, in_a_slice, in_a_new_store, in_a_setter,
    ],
)  # fmt: skip
def test_a_failure_that_needs_a_choice_on_each_side_of_a_wait(keep):
    def body():
        sleep(1)
        assert not (keep() and choose(False, True))

    def model():
        spawn(body)
        spawn(sleep, 9)

    assert type(explore(model).error) is AssertionError


def test_a_threads_decimal_context_is_part_of_the_state():
    def body():
        time.sleep(1)
        decimal.getcontext().prec = choose(2, 3)
        time.sleep(1)
        assert choose(2, 1) >= decimal.getcontext().prec - 1

    assert type(explore(lambda: start(body)).error) is AssertionError


@pytest.mark.parametrize(
    ("make", "tell"),
    [
        (lambda: choose(1, True, 1.0), repr),
        (lambda: choose([[]] * 2, [[], []]), lambda pair: pair[0] is pair[1]),
        (lambda: choose({1: 0, 2: 0}, {2: 0, 1: 0}), repr),
    ],
)
def test_values_that_are_equal_and_not_the_same_are_told_apart(make, tell):
    def body(box):
        value = make()
        sleep(1)
        box.append(tell(value))
        sleep(1)

    def model():
        spawn(body, box := [])
        return lambda: box != [last]

    last = tell({2: 0, 1: 0} if type(make()) is dict else 1.0 if make() == 1 else [[], []])
    assert explore(model).failure is not None


# Going round for ever.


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
    assert "livelock" in kinds(again) and found.failure.trace.loop


def test_starvation_fails_the_polite_and_not_peterson():
    polite = book.MODELS["back off"][0]
    assert explore(polite).exhausted
    assert "livelock" in kinds(explore(polite, starvation=True).failure)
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

    assert "livelock" in kinds(explore(model, endless=True).failure)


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
    assert "left free" in found.departures[0] and kinds(replayed(model, found)) == []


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


# The race.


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
        (by_a_map, "items[0]"),
        (by_zip_longest, "items[0]"),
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

    assert explore(model).exhausted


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
