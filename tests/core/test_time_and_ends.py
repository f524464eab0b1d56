import gc
import math
import random
import sys
import threading
import time
import weakref
from dataclasses import make_dataclass
from decimal import Decimal
from fractions import Fraction

import greenlet
import numpy as np
import pytest
from support.models import run_model, segments

from ipysched import (
    Channel,
    Dispatcher,
    LimitExceeded,
    Limits,
    Mailbox,
    Scheduler,
    WouldBlock,
    now,
    schedule,
    sleep,
    spawn,
    stream,
    unsimulated,
    work,
)


def test_three_sleeps_of_a_tenth_are_due_with_one_of_three_tenths():
    def model():
        spawn(lambda: [sleep(0.1) for _ in range(3)], name="high", priority=1)
        spawn(sleep, 0.3, name="low")

    run = run_model(model)
    assert (run.order[-2:], run.now) == (["high", "low"], 0.3)


def test_timers_due_together_fire_in_the_order_set():
    def model():
        spawn(lambda: (sleep(1), sleep(1)), name="second")
        spawn(sleep, 2, name="first")

    assert run_model(model).order[-2:] == ["first", "second"]


def test_work_keeps_the_worker_while_other_timers_fire_on_time():
    def model():
        spawn(work, 1, name="high", priority=7, at=1)
        spawn(work, 3, name="low")

    run = run_model(model)
    assert segments(run) == [["low", 0, 3], ["high", 3, 4]]
    assert run.stats.loc["high", ["response", "waiting", "turnaround"]].tolist() == [2, 2, 3]


def test_until_includes_its_time_and_may_pause_inside_work():
    with Scheduler() as scheduler:
        spawn(work, 5, name="long")
        spawn(now, name="on time", at=2, dispatcher=Dispatcher())
        paused = scheduler.run(until=2)
        assert (paused.status, paused.now, paused.order) == ("paused", 2, ["long", "on time"])
        assert paused.slices.reason.tolist() == ["running", "finished"]
        assert (scheduler.run(until=50).now, paused.now) == (5, 2)


def test_pool_overlaps_in_virtual_time():
    def model():
        Dispatcher("pool", workers=2)
        for duration in 3, 1, 1:
            spawn(work, duration, dispatcher="pool")

    slices = run_model(model).slices
    assert slices[["worker", "start", "end"]].values.tolist() == [[0, 0, 3], [1, 0, 1], [1, 1, 2]]


def test_yielding_lets_another_dispatcher_go_on():
    flag = []

    def poll():
        while not flag:
            schedule()

    def model():
        spawn(poll)
        spawn(flag.append, True, dispatcher=Dispatcher())

    assert run_model(model, steps=100).status == "finished"


def heartbeat():
    while True:
        sleep(1)


def test_daemons_timers_do_not_keep_a_run_going():
    run = run_model(lambda: (spawn(heartbeat, daemon=True), spawn(sleep, 2.5)))
    assert (run.status, run.now) == ("finished", 2.5)


def test_daemons_work_goes_on_while_a_client_waits():
    def model():
        ch = Channel()
        spawn(lambda: (work(2), ch.send("reply")), daemon=True)
        spawn(ch.receive)

    run = run_model(model)
    assert (run.status, run.now) == ("finished", 2)


def test_blocked_end_names_each_waiter_its_channel_and_line():
    def model():
        a, b = Channel("a"), Channel("b")
        spawn(lambda: a.receive(), name="first")
        spawn(b.receive, name="second")

    line = model.__code__.co_firstlineno
    run = run_model(model)
    assert (run.status, run.reason) == (
        "blocked",
        "since 0:\n"
        f"  first waits to receive from a (test_time_and_ends.py, line {line + 2});\n"
        f"  second waits to receive from b (test_time_and_ends.py, line {line + 3}).",
    )


def test_exception_is_raised_with_the_name_and_only_the_users_frames():
    def divide():
        sleep(1)
        return 1 / 0

    with Scheduler() as scheduler:
        spawn(divide)
        spawn(sleep, 2)
        with pytest.raises(ZeroDivisionError, match="in tasklet 'divide', at time 1") as caught:
            scheduler.run()
        assert [entry.name for entry in caught.traceback][-2:] == ["advance", "divide"]
        assert (scheduler.last_run.status, scheduler.last_run.now) == ("failed", 1)
        assert scheduler.run().now == 2


def test_join_returns_the_result_and_kill_turns_the_ring():
    def boss():
        victim = spawn(sleep, 9, name="victim")
        helper = spawn(lambda: (schedule(), "done")[1], name="helper")
        schedule()
        victim.kill()
        return victim.alive, helper.join()

    with Scheduler() as scheduler:
        tasklet = spawn(boss)
        run = scheduler.run()
    assert (tasklet.result, run.now) == ((False, "done"), 0)
    assert run.order == ["boss", "victim", "helper", "boss", "victim", "boss", "helper", "boss"]


def test_killing_a_worker_frees_its_processor():
    def model():
        victim = spawn(work, 10, name="victim")
        spawn(work, 1, name="next")
        spawn(victim.kill, at=2, dispatcher=Dispatcher())

    assert segments(run_model(model)) == [["victim", 0, 2], ["next", 2, 3]]


def test_default_names_are_numbered_where_they_repeat():
    assert run_model(lambda: [spawn(now) for _ in range(3)]).order == ["now", "now#2", "now#3"]


def test_seed_holds_for_the_run_alone_and_streams_are_independent():
    def draws(seed, extra):
        def body():
            [stream("other").random() for _ in range(extra)]
            return random.random(), stream("arrivals").random()

        with Scheduler("shuffle", seed=seed) as scheduler:
            tasklet, *_ = [spawn(body), *(spawn(schedule) for _ in range(extra))]
            scheduler.run()
        return tasklet.result

    before = random.getstate()
    assert draws(1, 0) == draws(1, 5) != draws(2, 0)
    assert random.getstate() == before


def test_wall_clock_dates_a_real_sleep_inside_its_slice():
    run = run_model(lambda: spawn(lambda: (time.sleep(0.002), sleep(0.002))), clock="wall")
    assert run.stats.busy.iloc[0] >= 0.002
    assert (run.now >= 0.004, run.findings) == (True, [])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: spawn(now, priority=9), ValueError, "priority 9 does not exist: use 0"),
        (lambda: spawn(now, at=-1), ValueError, "arrival cannot be -1"),
        (lambda: spawn(now, dispatcher="pool"), ValueError, "no dispatcher 'pool'"),
        (lambda: spawn(now()), TypeError, "without calling it"),
        (lambda: spawn(lambda: (yield)), TypeError, "yield"),
        (lambda: sleep(math.nan), ValueError, "cannot be nan"),
        (lambda: sleep("1"), TypeError, "int or a float"),
        (lambda: work(-1e-12), ValueError, "0 or more"),
        (lambda: work(math.inf), ValueError, "finite"),
        (lambda: Channel(preference="both"), ValueError, "use receiver"),
        (lambda: Channel(capacity=-1), ValueError, "whole number"),
        (lambda: Scheduler("fastest"), ValueError, "use strict"),
        (lambda: Scheduler.current().run(), RuntimeError, "is running"),
        (lambda: sys.exit(3), SystemExit, "3"),
    ],
)
def test_bad_call_in_a_tasklet_names_the_cause(call, error, words):
    with Scheduler() as scheduler:
        spawn(call)
        bystander = spawn(lambda: work(1) or "unharmed")
        with pytest.raises(error, match=words):
            scheduler.run()
        assert (scheduler.run().status, bystander.result) == ("finished", "unharmed")


@pytest.mark.parametrize("call", [schedule, lambda: sleep(1), lambda: work(1)])
def test_blocking_call_outside_a_tasklet_says_what_to_do(call):
    with Scheduler(), pytest.raises(WouldBlock, match="%%tasklet"):
        call()


@pytest.mark.parametrize("usual", [700, 0])
def test_the_collector_is_eased_for_a_crowd_and_left_as_it_was_found(usual):
    found = gc.get_threshold()
    gc.set_threshold(usual)
    try:
        with Scheduler() as scheduler:
            for _ in range(1000):
                spawn(int)
            scheduler.run()
            eased = gc.get_threshold()[0]
        assert 1000 < eased < 100_000 if usual else eased == 0
        assert gc.get_threshold() == (usual, *found[1:])
    finally:
        gc.set_threshold(*found)


def test_a_lower_limit_on_tasklets_holds_from_the_moment_that_it_is_set():
    with Scheduler() as scheduler:
        for _ in range(5):
            spawn(int)
        scheduler.limits = Limits(tasklets=5)
        with pytest.raises(LimitExceeded, match="5 tasklets are alive"):
            spawn(int)


def test_hundred_thousand_tasklets_can_block_at_once():
    with Scheduler() as scheduler:
        ch = Channel()
        for _ in range(100_000):
            spawn(ch.receive)
        assert "99,995 more" in scheduler.run().reason
        assert ch.balance == -100_000


@pytest.mark.parametrize("pause", [schedule, lambda: sleep(1), lambda: work(1)])
@pytest.mark.parametrize("padding", range(4))
def test_endless_recursion_fails_alone(pause, padding):
    def descend(quiet):
        if quiet <= 0:
            pause()
        descend(quiet - 1)

    with Scheduler() as scheduler:
        spawn(descend, padding)
        bystander = spawn(lambda: [pause() for _ in range(4000)] and "unharmed")
        with pytest.raises(RecursionError):
            scheduler.run()
        run = scheduler.run()
    assert (run.status, bystander.result) == ("finished", "unharmed")
    assert "descend" in repr(run)


def test_tasklet_that_swallows_everything_is_abandoned_with_a_warning():
    def stubborn():
        while True:
            try:
                sleep(1)
            except BaseException:
                continue

    with pytest.warns(RuntimeWarning, match="stubborn would not end"):
        assert run_model(lambda: spawn(stubborn), until=3).status == "paused"


def test_call_from_another_thread_is_refused_and_harms_nothing():
    errors = []

    def intrude(*calls):
        for call in calls:
            try:
                call()
            except RuntimeError as error:
                errors.append("another thread" in str(error))

    with Scheduler() as scheduler:
        ch = Channel()
        reader = spawn(ch.receive)

        def host():
            calls = (lambda: ch.send("foreign"), reader.kill, scheduler.run)
            thread = threading.Thread(target=intrude, args=calls)
            with unsimulated():
                thread.start()
                thread.join()
            ch.send("own")

        spawn(host)
        scheduler.run()
    assert (errors, reader.result) == ([True] * 3, "own")


def forever(action):
    def endless():
        while True:
            action()

    return lambda: spawn(endless)


@pytest.mark.parametrize(
    ("model", "limits", "words"),
    [
        (forever(schedule), {"steps": 1000}, "budget of 1,000 steps"),
        (forever(lambda: work(1)), {"steps": 1000}, "budget"),
        (forever(lambda: Mailbox().send(1)), {"events": 9000}, "9,000 events"),
        (forever(lambda: print("chatter")), {"printed": 100}, "100 characters"),
        (forever(lambda: Mailbox().send(1, delay=1)), {"backlog": 100}, "backlog"),
        (lambda: Mailbox().send("tick", period=1), {"steps": 1000}, "budget"),
    ],
)
def test_endless_model_pauses_at_a_limit(model, limits, words, caplog):
    run = run_model(model, limits=Limits(**limits))
    assert run.status == "paused"
    assert words in run.reason
    assert words in caplog.text


def test_spawning_for_ever_is_refused():
    with pytest.raises(LimitExceeded, match="50 tasklets"):
        run_model(forever(lambda: spawn(now)), limits=Limits(tasklets=50))


def test_trace_shows_a_value_as_it_was_sent_and_keeps_nothing_alive():
    class Broken:
        def __repr__(self):
            raise ValueError

    value, broken = [1], Broken()
    with Scheduler() as scheduler:
        ch = Channel(capacity=9)
        for each in value, broken, "x" * 10**6, object():
            ch.send(each)
        value.append(2)
        spawn(now)
        run = scheduler.run()
    reference = weakref.ref(broken)
    del ch, broken, each
    gc.collect()
    assert reference() is None
    assert [text[:9] for text in run.messages.text] == ["[1]", "<Broken>", "'xxxxxxxx", "object"]
    assert run.messages.text.str.len().max() <= 60


def test_text_of_a_record_is_bounded_unless_it_has_a_repr_of_its_own():
    plain = make_dataclass("Plain", ["items"])
    own = make_dataclass("Own", ["items"], namespace={"__repr__": lambda self: "mine"})
    sends = [plain([*range(99)]), own(1)]
    run = run_model(lambda: [spawn(Channel(capacity=1).send, each) for each in sends])
    assert run.messages.text.tolist() == ["Plain(items=[0, 1, 2, 3, 4, 5, ...])", "mine"]


def test_restarts_leak_no_greenlets():
    def count():
        gc.collect()
        return sum(isinstance(each, greenlet.greenlet) for each in gc.get_objects())

    def model():
        for _ in range(5):
            spawn(Channel().receive)

    run_model(model)
    before = count()
    for _ in range(100):
        run_model(model)
    assert count() <= before


def test_run_without_a_trace_says_so():
    run = run_model(lambda: spawn(work, 2), trace=False)
    assert repr(run) == "Finished at time 2 after 1 step."
    with pytest.raises(RuntimeError, match="no trace"):
        _ = run.order


def test_daemon_that_only_works_does_not_hide_a_blocked_end():
    def toil():
        while True:
            work(1)

    run = run_model(lambda: (spawn(Channel().receive), spawn(toil, daemon=True)))
    assert run.status == "blocked"


@pytest.mark.parametrize("number", [np.float32, np.float16, np.int8, Fraction, Decimal])
def test_any_kind_of_number_is_an_exact_time(number):
    assert run_model(lambda: spawn(sleep, number(37), at=number(1))).now == 38
