"""Two states that differ anywhere are both searched."""

import contextlib
import datetime
import decimal
import os
import sys
import threading
import time
from enum import Enum

import pytest
from support.searches import start

from ipysched import (
    Channel,
    Semaphore,
    Store,
    choose,
    explore,
    now,
    sleep,
    spawn,
)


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
