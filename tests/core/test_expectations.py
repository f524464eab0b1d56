"""What a Python programmer expects of names, rounding, polls, results and public objects."""

import dataclasses
import functools
import itertools
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from support.models import kinds_found, run_model

from ipysched import (
    Agent,
    Channel,
    Dispatcher,
    EarliestDeadline,
    Event,
    Limits,
    Lock,
    Scheduler,
    ShortestFirst,
    now,
    schedule,
    sleep,
    spawn,
    work,
)


@pytest.mark.parametrize("names", sorted({*itertools.permutations(["w", "w", "w#2", "w#2#2"])}))
def test_no_two_go_by_the_same_name(names):
    with Scheduler():
        assert len({spawn(print, name=name).name for name in names}) == len(names)
        assert len({Channel(name).name for name in names}) == len(names)


def test_rounding_does_not_add_up():
    frames = []

    def animate():
        while True:
            sleep(1 / 60)
            frames.append(now())

    run_model(lambda: spawn(animate), until=1)
    assert (len(frames), frames[-1]) == (60, 1)
    assert run_model(lambda: [spawn(work, 2 / 3) for _ in range(3)]).now == 2
    assert run_model(lambda: [spawn(work, 1 / 3) for _ in range(18)], ShortestFirst()).now == 6
    assert (
        run_model(lambda: spawn(lambda: [sleep(1000.1) for _ in range(10_000)])).now == 10_001_000
    )


def test_a_periodic_message_does_not_drift():
    ticks = []

    def model():
        agent = Agent()
        agent.subscribe(str, lambda message: ticks.append(now()))
        agent.mailbox.send("tick", delay=1 / 60, period=1 / 60)

    run_model(model, until=10)
    assert (len(ticks), ticks[-1]) == (600, 10)


def test_huge_times_stay_exact():
    assert run_model(lambda: spawn(lambda: (sleep(1e12), sleep(0.5), work(1)))).now == 1e12 + 1.5


def test_shortest_first_knows_the_length_of_plain_work():
    def model():
        spawn(work, 9, name="long")
        spawn(work, 1, name="short")

    assert run_model(model, ShortestFirst()).order == ["short", "long"]


def test_a_holder_inherits_its_waiters_deadline():
    def use(lock):
        with lock:
            work(2)

    def model(inherit):
        lock = Lock(inherit=inherit)
        spawn(use, lock, name="holder", deadline=100)
        spawn(use, lock, name="urgent", at=1, deadline=6)
        spawn(work, 10, name="middle", at=1, deadline=50)

    runs = [run_model(functools.partial(model, flag), EarliestDeadline()) for flag in (False, True)]
    assert [run.stats.turnaround["urgent"] for run in runs] == [13, 3]


def timed_out(wait):
    try:
        wait(timeout=0)
    except TimeoutError:
        return True


@pytest.mark.parametrize(
    "poll",
    [
        lambda event, other: timed_out(event.wait),
        lambda event, other: timed_out(other.join),
        lambda event, other: event.is_set(),
    ],
)
def test_a_loop_that_polls_meets_the_limits(poll):
    def model():
        event, other = Event(), spawn(sleep, 1)
        spawn(lambda: [poll(event, other) for _ in range(1_000_000)])

    run = run_model(model, limits=Limits(steps=1000))
    assert run.status == "paused" and "spinning" in kinds_found(run)


def test_a_wrapped_generator_is_not_skipped_in_silence():
    def body():
        yield sleep(5)

    with pytest.raises(TypeError, match="generator body"):
        run_model(lambda: spawn(functools.wraps(body)(lambda: body())))


def test_a_timed_wait_that_succeeds_is_true():
    got, lock, event = [], Lock(), Event()

    def take():
        got.append(lock.acquire(timeout=5))
        sleep(1)
        lock.release()
        event.set()

    run_model(lambda: [spawn(take), spawn(take), spawn(lambda: got.append(event.wait(timeout=5)))])
    assert got == [True] * 3 and all(each is True for each in got)


def test_after_the_block_things_read_as_the_run_left_them():
    with Scheduler() as scheduler:
        buffer, meeting, event, lock = Channel(capacity=2), Channel(), Event(), Lock()

        def body():
            buffer.send(1)
            event.set()
            with lock:
                meeting.receive()

        spawn(body)
        scheduler.run()
    assert (buffer.buffered, meeting.balance, event.is_set(), lock.locked) == (1, -1, True, True)
    with Scheduler():
        assert (buffer.buffered, event.is_set(), lock.locked) == (0, False, False)


def test_objects_show_only_their_documented_names():
    def shown(thing):
        return {name for name in dir(thing) if not name.startswith("_")}

    with Scheduler():
        tasklet = spawn(print)
        assert shown(tasklet) - {"interrupt"} == {
            *("name", "alive", "result", "priority", "deadline", "kill", "join")
        }
        assert shown(Channel()) == {
            *("name", "send", "receive", "close", "closed", "balance", "buffered", "capacity"),
            *("preference", "schedule_all"),
        }
        assert shown(Event()) == {"name", "wait", "set", "clear", "is_set"}
        assert shown(Agent().mailbox.send("later", delay=1)) == {"active", "cancel"}
        assert {"name", "policy", "workers"} <= shown(Dispatcher())
        with pytest.raises(AttributeError):
            tasklet.weight = 5


@dataclasses.dataclass
class Order:
    item: str
    count: object


def test_a_message_of_a_class_named_text_shows_no_address():
    message = type("Text", (), {})()
    run = run_model(lambda: spawn(Channel(capacity=1).send, [message]))
    assert run.messages.text.tolist() == ["[Text]"]


def test_a_message_shows_as_it_was_when_it_was_sent():
    def send_and_change(channel):
        for count in 1, [1]:
            order = Order("tea", count)
            channel.send(order)
            order.item = "changed"
        count.append(2)
        for value in True, None, 1.5, "x" * 500, (1, "a"), 10**30:
            channel.send(value)

    run = run_model(lambda: spawn(send_and_change, Channel(capacity=10)))
    texts = run.messages.text.tolist()
    assert texts[:2] == ["Order(item='tea', count=1)", "Order(item='tea', count=[1])"]
    assert texts[2:5] == ["True", "None", "1.5"] and len(texts[5]) == 60
    assert texts[6:] == ["(1, 'a')", str(10**30)]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"id": 1, "tags": ["a"]}, "{'id': 1, 'tags': ['a']}"),
        ([[1, [2]], (3,)], "[[1, [...]], (3,)]"),
        ((..., "x"), "(Ellipsis, 'x')"),
        ({2, 1}, "{1, 2}"),
        ([Order("{}", Order("tea", 1))], "[Order(item='{}', count=Order(...))]"),
        (np.arange(10**6), "ndarray([0, 1, 2, 3, 4, 5, ...])"),
        ({"v": np.ones(2)}, "{'v': ndarray([1.0, 1.0])}"),
        (np.zeros((3, 2)), "ndarray(shape=(3, 2))"),
        (pd.DataFrame({"a": [1]}), "DataFrame(shape=(1, 1))"),
    ],
    ids=lambda each: type(each).__name__,
)  # fmt: skip
def test_the_text_of_a_container_shows_its_start(value, text):
    run = run_model(lambda: spawn(Channel(capacity=1).send, value))
    assert run.messages.text.tolist() == [text]


def test_a_change_inside_a_dict_that_was_sent_does_not_show():
    def send_and_change(channel):
        channel.send(message := {"id": 1, "tags": ["a"]})
        message["id"] = message["tags"][0] = "changed"

    run = run_model(lambda: spawn(send_and_change, Channel(capacity=1)))
    assert run.messages.text.tolist() == ["{'id': 1, 'tags': ['a']}"]


@pytest.mark.parametrize("detail", [100, None])
def test_lines_and_texts_are_kept_as_far_as_the_limit_and_are_never_stale(detail):
    def model():
        channel = Channel(capacity=130_000)

        def body():
            for number in range(120_000):
                channel.send(number)
                schedule()
            spawn(sleep, 1).join()

        spawn(body)

    run = run_model(model, limits=Limits(detail=detail))
    assert run.messages.text.dropna().tolist() == [*map(str, range(detail or 120_000))]
    assert ("test_expectations.py, line" in run.why("body")) == (detail is None)


def test_an_argument_that_spawn_would_keep_for_itself_is_explained():
    def greet(name):
        return name

    with Scheduler() as scheduler:
        with pytest.raises(TypeError, match="spawn keeps name= for itself"):
            spawn(greet, name="Ann")
        greeter = spawn(greet, "Ann", name="greeter", priority=1)
        assert (scheduler.run().order, greeter.result) == (["greeter"], "Ann")


class Host:
    def greet(self, name="world"):
        return name


@pytest.mark.parametrize(
    "greet",
    [
        lambda name="world": name,
        lambda *, name="world": name,
        Host().greet,
        partial(lambda _, name="world": name, 0),
    ],
)
def test_a_default_that_a_kept_keyword_does_not_replace_is_warned_of(greet):
    with Scheduler() as scheduler:
        with pytest.warns(UserWarning, match="gets its default for 'name'") as told:
            greeter = spawn(greet, name="Ann")
        with warnings.catch_warnings(action="error"):
            spawn(greet), spawn(partial(greet, name="Bob"), name="other")
        scheduler.run()
    assert (told[0].filename, greeter.name, greeter.result) == (__file__, "Ann", "world")


@pytest.mark.parametrize(("kind", "argument"), [(Scheduler, "limits"), (Agent, "cooperation")])
def test_an_argument_of_the_wrong_class_is_named(kind, argument):
    with pytest.raises(TypeError, match=f"`{argument}` must be a"):
        kind(**{argument: 5})


def test_true_as_a_locks_first_argument_means_inherit():
    def events(lock):
        def hold():
            with lock:
                sleep(2)

        return [*run_model(lambda: (spawn(hold), spawn(hold, priority=3, at=1))).events.kind]

    assert events(Lock(True)) == events(Lock(inherit=True)) != events(Lock())
