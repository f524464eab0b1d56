import _thread
import abc
import gc
import inspect
import os
import pickle
import queue
import signal
import sys
import threading
import time
import traceback
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from cases.play import play
from support.cases import load

from ipysched import Scheduler, sleep, spawn, stackless, unsimulated
from ipysched.stackless import channel, recent, tasklet


@pytest.mark.parametrize("group", ["basic", "channels", "control"])
def test_recorded_programs_give_the_log_of_stackless(group):
    cases = [case for case in load("stackless") if case["group"] == group]
    assert len(cases) == 200
    for case in cases:
        assert play(stackless, case) == case["log"], case["id"]
    run = stackless.recent_run()
    assert len(run.order) == run.steps
    assert set(run.messages.outcome) <= {"received", "withdrawn", "lost"}


def test_value_of_a_blocked_main_is_not_lost():
    c, got = channel(), []

    def last():
        with pytest.raises(RuntimeError, match="Deadlock"):
            channel().receive()
        got.append(c.receive())

    tasklet(last)()
    c.send("a")
    assert got == ["a"]


def test_only_the_receiver_sees_a_sent_exception():
    c, seen = channel(), []

    def receive():
        with pytest.raises(KeyError):
            c.receive()
        seen.append("receiver")

    tasklet(lambda: (c.send_exception(KeyError), channel().receive()))()
    tasklet(receive)()
    assert (stackless.run(), seen) == (None, ["receiver"])


def test_factorial_through_a_thousand_nested_tasklets():
    def depth(n):
        result = channel()
        tasklet(lambda: result.send(depth(n - 1) + 1 if n else 0))()
        return result.receive()

    assert depth(1000) == 1000


def test_subclasses_take_any_attribute_and_weak_references():
    class Named(channel):
        def __init__(self, name):
            self.name = self._name = self._id = name

    class Actor(tasklet):
        pass

    c, actor = Named("inbox"), Actor(lambda: c.receive())
    actor.name = "reader"
    actor()
    c.send(1)
    stackless.run()
    assert stackless.recent_run().messages[["via", "receiver"]].values.tolist() == [
        ["inbox", "reader"]
    ]
    references = weakref.ref(c), weakref.ref(actor)
    c = actor = None
    stackless.schedule()
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def test_finished_tasklet_is_freed_without_the_collector():
    reference = weakref.ref(tasklet(int)())
    gc.disable()
    try:
        stackless.run()
        assert reference() is None
    finally:
        gc.enable()


def test_loop_on_a_closed_channel_stays_blocked_and_the_report_says_so():
    c = channel()
    reader = tasklet(list)(c)
    tasklet(c.close)()
    stackless.run()
    assert reader.blocked
    assert "a closing channel" in repr(stackless.recent_run())


def test_tempval_is_what_schedule_returns():
    got = []
    paused = tasklet(lambda: got.append(stackless.schedule_remove("mine")))()
    stackless.run()
    assert (paused.tempval, paused.frame.f_code.co_name) == ("mine", "<lambda>")
    paused.tempval = "yours"
    paused.run()
    assert got == ["yours"]


def test_schedule_callback_hears_every_switch_from_the_old_tasklet():
    switches, main = [], stackless.main
    worker = tasklet(stackless.schedule)()
    stackless.set_schedule_callback(lambda *pair: switches.append((*pair, stackless.current)))
    try:
        stackless.schedule()
        stackless.run()
    finally:
        stackless.set_schedule_callback(None)
    assert switches == [(main, worker, main), (worker, main, worker)] * 2


def test_error_handler_takes_the_place_of_the_main_tasklet():
    errors = []
    tasklet(lambda: 1 / 0)()
    stackless.set_error_handler(lambda kind, value, traceback: errors.append(kind))
    try:
        stackless.run()
    finally:
        stackless.set_error_handler(None)
    assert errors == [ZeroDivisionError]


def test_switch_trap_refuses_only_what_would_switch():
    c = channel()
    tasklet(c.send)(1)
    stackless.run()
    stackless.switch_trap(1)
    try:
        assert c.receive() == 1
        for call in stackless.schedule, stackless.run, c.receive, stackless.main.next.run:
            with pytest.raises(RuntimeError, match="switch_trap"):
                call()
    finally:
        stackless.switch_trap(-1)
    assert (stackless.runcount, c.balance) == (2, 0)


def spin():
    while True: pass  # fmt: skip  # noqa: E701 - on one line it begins no new line


def test_watchdog_interrupts_each_spinner_again_and_again():
    before = sys.gettrace()
    spinners = [tasklet(spin)() for _ in range(2)]
    for expected in spinners * 2:
        victim = stackless.run(1000)
        assert (victim, victim.paused) == (expected, True)
        victim.insert()
    assert sys.gettrace() is before


def test_watchdog_spares_an_atomic_block_and_a_tasklet_that_yields():
    done = []

    def careful():
        for _ in range(1000):
            stackless.schedule()
        with stackless.atomic():
            for i in range(5000):
                done[:] = [i]
        spin()

    worker = tasklet(careful)()
    assert (stackless.run(1000), done) == (worker, [4999])


def test_started_tasklet_refuses_to_be_pickled():
    fresh = tasklet(sorted)([2, 1])
    assert pickle.loads(pickle.dumps(fresh)).paused
    started = tasklet(stackless.schedule_remove)()
    stackless.run()
    with pytest.raises(TypeError, match="it has started"):
        pickle.dumps(started)


def test_channel_between_threads_loses_nothing():
    jobs, got, interval = channel(), [], sys.getswitchinterval()

    def produce(first):
        for start in first, first + 500:
            tasklet(jobs.send_sequence)(range(start, start + 500))
        while jobs.balance or len(got) < 3000:
            stackless.run()

    threads = [threading.Thread(target=produce, args=[first]) for first in (1000, 2000)]
    tasklet(jobs.send_sequence)(range(1000))
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        got.extend(jobs.receive() for _ in range(3000))
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert sorted(got) == list(range(3000))
    assert stackless.recent_run().messages.outcome.tolist() == ["received"] * 3000


def test_main_waits_for_a_thread_of_the_low_level_kind():
    c, go = channel(), _thread.allocate_lock()
    go.acquire()
    _thread.start_new_thread(lambda: (go.release(), time.sleep(0.01), c.send("late")), ())
    go.acquire()
    assert c.receive() == "late"


def test_pool_can_help_only_while_it_has_a_job():
    c = channel()
    with ThreadPoolExecutor(1) as pool:
        for value in range(20):
            pool.submit(c.send, value)
            assert c.receive() == value
        with pytest.raises(RuntimeError, match="Deadlock"):
            c.receive()


def test_pool_can_help_while_its_thread_wakes_to_a_call():
    class SlowToWake(queue.Queue):
        def get(self, block=True, timeout=None):
            call = super().get(block, timeout)
            time.sleep(0.2)  # the call is in neither the queue nor the worker's hands
            return call

    c, pool = channel(), ThreadPoolExecutor(1)
    pool._work_queue = SlowToWake()
    pool.submit(c.send, "late")
    assert c.receive() == "late"
    pool.shutdown()


def test_pool_that_fell_idle_during_a_run_cannot_help():
    with ThreadPoolExecutor(1) as pool:
        with Scheduler(), unsimulated():
            pool.submit(int).result()
            time.sleep(0.05)  # for its thread to wait again, while the library is patched
        with pytest.raises(RuntimeError, match="Deadlock"):
            channel().receive()


def test_waiting_for_a_thread_that_ends_is_a_deadlock():
    threading.Thread(target=int).start()
    with pytest.raises(RuntimeError, match="Deadlock"):
        channel().receive()


def test_stackless_tasklets_join_a_native_run():
    c, got = channel(), []
    tasklet(lambda: got.append(c.receive()))()
    with Scheduler() as scheduler:
        stackless.join_run()
        spawn(lambda: (sleep(2), c.send("hello"), stackless.schedule()), name="native")
        run = scheduler.run()
    assert (got, run.now, run.order) == (
        ["hello"],
        2,
        ["lambda", *["native"] * 2, "lambda", *["native"] * 2],
    )


def test_long_program_keeps_a_bounded_trace_that_still_reads(monkeypatch):
    monkeypatch.setattr(recent, "STRETCH", 10_000)
    idle = channel()
    idle.name = "idle"
    tasklet(idle.receive)()

    def serve(requests):
        for request in range(requests):
            reply = channel()
            tasklet(reply.send)(request)
            assert reply.receive() == request
            if request % 2000 == 0:
                gc.collect()

    sizes = []
    for _ in range(4):
        tasklet(serve)(10_000)
        stackless.run()
        trace = stackless.recent_run().trace
        sizes.append(sum(map(len, trace.words)) / 8 + len(trace.names))
    run = stackless.recent_run()
    assert max(sizes) < 50_000
    assert len(run.trace.resources) < 20_000
    assert "The trace was cut" in repr(run)
    assert "The trace was cut" in run.why("receive")
    assert run.steps == run.trace.first_step + len(run.order)
    assert run.state_at(run.trace.first_step).channels["idle"].receivers == ["receive"]
    assert run.messages.outcome.unique().tolist() == ["received"]


@pytest.mark.parametrize("main_takes_part", [False, True])
def test_interrupt_at_any_moment_leaves_the_ring_usable(main_takes_part):
    def ping():
        while True:
            there.send(1), back.receive(), tasklet(int)()

    def pong():
        while True:
            back.send(there.receive()), stackless.schedule()

    def interrupt_soon(delay):
        _thread.start_new_thread(
            lambda: (time.sleep(delay), os.kill(os.getpid(), signal.SIGINT)), ()
        )

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for turn in range(50):
            there, back = channel(), channel()
            players = [tasklet(ping)(), *([] if main_takes_part else [tasklet(pong)()])]
            with pytest.raises(KeyboardInterrupt):
                tasklet(interrupt_soon)(turn / 20_000)
                pong() if main_takes_part else stackless.run()
            assert stackless.current is stackless.main
            for player in players:
                player.kill(pending=True)
            stackless.run()
            assert (stackless.runcount, there.balance, back.balance) == (1, 0, 0)
    finally:
        signal.signal(signal.SIGINT, before)


def test_exceptions_arrive_with_their_arguments_and_traceback():
    c, caught = channel(), []

    def catch():
        while True:
            try:
                c.receive()
            except KeyError as error:
                caught.append((error.args, traceback.extract_tb(error.__traceback__)[-1].name))

    def origin():
        raise KeyError("sent")

    catcher = tasklet(catch)()
    stackless.run()
    catcher.raise_exception(KeyError, 1, 2)
    try:
        origin()
    except KeyError:
        c.send_throw(*sys.exc_info())
    assert (caught[0][0], caught[1]) == ((1, 2), (("sent",), "origin"))


def test_bind_makes_a_paused_tasklet_and_the_ring_links_both_ways():
    first, second = tasklet().bind(int, ()), tasklet(int)()
    assert (first.paused, first.prev) == (True, None)
    with pytest.raises(RuntimeError, match="is scheduled"):
        second.bind(None)
    first.insert()
    assert (stackless.main.prev, first.prev, second.prev) == (first, second, stackless.main)


def test_soft_watchdog_returns_at_a_switch_and_pauses_nobody():
    def busy():
        while True:
            stackless.schedule()

    worker = tasklet(busy)()
    assert stackless.run(500, soft=True, totaltimeout=True) is None
    assert worker.scheduled


def test_tasklet_that_has_not_started_can_change_its_thread():
    ran = []
    moved = tasklet(lambda: ran.append(threading.get_ident()), ())
    thread = threading.Thread(target=lambda: (moved.bind_thread(), moved.run()))
    thread.start()
    thread.join()
    assert (ran, moved.thread_id) == ([thread.ident], -1)


@pytest.mark.parametrize("base", [tasklet, channel])
@pytest.mark.parametrize("slots", [("__dict__",), "__weakref__", ["__dict__", "extra"]])
def test_subclass_may_ask_for_a_dict_among_its_slots(base, slots):
    made = type(base)("Own", (base, abc.ABC), {"__slots__": slots})()
    made.extra = 1
    assert made.extra == 1 and isinstance(made, base)


def test_exception_in_the_schedule_callback_is_unraisable_and_the_switch_goes_on(monkeypatch):
    heard, ran = [], []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: heard.append(report.exc_type))
    tasklet(ran.append)("ran")
    stackless.set_schedule_callback(lambda old, new: 1 / 0)
    try:
        stackless.run()
    finally:
        stackless.set_schedule_callback(None)
    assert (ran, heard) == (["ran"], [ZeroDivisionError] * 2)


def test_frames_of_a_tasklet_end_at_its_function():
    def inner():
        channel().receive()

    def outer():
        inner()

    waiter = tasklet(outer)()
    stackless.run()
    assert [frame.name for frame in traceback.extract_stack(waiter.frame)] == ["outer", "inner"]
    assert inspect.isframe(waiter.frame)
