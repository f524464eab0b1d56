import asyncio
import importlib
import os
import queue
import random
import signal
import sys
import threading
import time
from contextlib import suppress

import pytest

from ipysched import Agent, Channel, Lock, Scheduler, now, schedule, sleep, spawn, unsimulated, work

INTERRUPTS = int(os.environ.get("IPYSCHED_INTERRUPTS", "200"))


def test_interrupt_pauses_a_loop_that_never_yields():
    stop = []

    def spin():
        signal.raise_signal(signal.SIGINT)
        while not stop:
            pass
        return "went on"

    before = signal.getsignal(signal.SIGINT)
    with Scheduler() as scheduler:
        tasklet = spawn(spin)
        run = scheduler.run()
        assert (run.status, run.reason) == ("paused", "interrupted")
        stop.append(True)
        assert (scheduler.run().order, tasklet.result) == (["spin"], "went on")
    assert signal.getsignal(signal.SIGINT) is before


def test_second_interrupt_raises_where_the_first_cannot_pause():
    class Stuck:
        def __repr__(self):
            signal.raise_signal(signal.SIGINT)
            signal.raise_signal(signal.SIGINT)

    with Scheduler() as scheduler, pytest.raises(KeyboardInterrupt):
        spawn(lambda: Channel(capacity=1).send(Stuck()))
        scheduler.run()


def test_slice_of_real_time_ends_even_a_spinning_tasklet_and_close_ends_it_too():
    def spin():
        while True:
            pass

    with Scheduler() as scheduler:
        tasklet = spawn(spin)
        assert scheduler.advance(seconds=0.001)[0] == "paused"
    assert not tasklet.alive


def busy_model():
    ch, lock = Channel(capacity=1), Lock()

    def produce():
        for i in range(1500):
            with lock:
                sum(random.random() for _ in range(i % 7))
                work(random.random())
            ch.send(i)

    def consume():
        for _ in range(1500):
            if ch.receive() % 100 == 0:
                print(now())
            with lock:
                (schedule if random.random() < 0.5 else lambda: sleep(1))()

    for priority in 0, 1:
        spawn(produce, priority=priority)
        spawn(consume)


def test_interrupts_at_random_moments_leave_the_trace_as_it_was():
    with Scheduler(seed=1) as scheduler:
        busy_model()
        expected = scheduler.run().events
    dice, paused, armed, over = random.Random(0), 0, threading.Semaphore(0), threading.Event()

    def interrupter():
        while armed.acquire() and not over.wait(dice.random() * 0.002):
            os.kill(os.getpid(), signal.SIGINT)
            sent.release()

    sent = threading.Semaphore(0)
    thread = threading.Thread(target=interrupter)
    previous = signal.signal(signal.SIGINT, lambda *_: None)  # for those that land between runs
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    thread.start()
    try:
        while paused < INTERRUPTS:
            with Scheduler(seed=1) as scheduler:
                busy_model()
                status = "paused"
                while status == "paused":
                    with unsimulated():
                        armed.release()
                    status, _ = scheduler.advance()
                    with unsimulated():
                        sent.acquire()
                    paused += status == "paused"
                assert scheduler.snapshot().events.equals(expected)
    finally:
        over.set()
        armed.release()
        thread.join()
        sys.setswitchinterval(interval)
        signal.signal(signal.SIGINT, previous)


def test_interrupt_too_late_to_pause_the_run_is_passed_on():
    heard = []

    class Last:
        def __repr__(self):
            signal.raise_signal(signal.SIGINT)  # under the scheduler's frames, so it cannot pause
            return "last"

    previous = signal.signal(signal.SIGINT, lambda *_: heard.append(True))
    try:
        with Scheduler() as scheduler:
            spawn(Channel(capacity=1).send, Last())
            assert (scheduler.run().status, heard) == ("finished", [True])
    finally:
        signal.signal(signal.SIGINT, previous)


def press(*delays, then=lambda: None):
    """Interrupt the main thread after each delay, from another thread."""

    def presses():
        for delay in delays:
            threading.Event().wait(delay)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        then()

    with unsimulated():
        threading.Thread(target=presses).start()


@pytest.mark.parametrize("nap", [lambda: time.sleep(0.03), lambda: threading.Event().wait(0.03)])
def test_one_interrupt_pauses_a_loop_that_is_nearly_always_inside_a_call(nap):
    def doze():
        press(0.01)
        while True:
            with unsimulated():
                nap()

    with Scheduler() as scheduler:
        spawn(doze)
        assert scheduler.run().reason == "interrupted"


@pytest.mark.parametrize("seconds", [None, 0.001])
def test_second_interrupt_ends_a_call_that_never_returns(seconds):
    def stuck():
        press(0.1, 0.1)
        with unsimulated():
            queue.Queue().get()

    with Scheduler() as scheduler, pytest.raises(KeyboardInterrupt):
        spawn(stuck)
        scheduler.advance(seconds=seconds)


def test_two_interrupts_stop_a_tasklet_that_swallows_them():
    def stubborn():
        press(0.05, 0.05)
        while True:
            with suppress(KeyboardInterrupt), unsimulated():
                queue.Queue().get()

    with Scheduler() as scheduler:
        spawn(stubborn)
        assert scheduler.run().reason == "interrupted"


def test_run_never_pauses_inside_a_write():
    source, sink = os.pipe()
    with open(source, "rb") as reader, open(sink, "wb") as writer, Scheduler() as scheduler:

        def flood():
            press(0.05, then=lambda: (threading.Event().wait(0.05), reader.read(1 << 20)))
            writer.write(bytes(1 << 20))
            while True:
                pass

        spawn(flood)
        assert scheduler.run().reason == "interrupted"
        assert writer.write(b"a locked file would refuse this") == 31


LIBRARY = """
import signal, threading
lock = threading.Lock()
def call(back=int):
    with lock:
        signal.raise_signal(signal.SIGINT)
        for _ in range(3):
            back()
"""


@pytest.mark.parametrize("layout", ["user", "symlink", "target"])
@pytest.mark.parametrize("spawned_itself", [False, True])
def test_run_never_pauses_inside_a_library(layout, spawned_itself, tmp_path, monkeypatch):
    folder = tmp_path / ("vendor" if layout == "target" else ".local/site-packages")
    (folder / "locking-1.dist-info").mkdir(parents=True)
    (folder / "locking.py").write_text(LIBRARY)
    if layout == "target":
        (folder / "locking-1.dist-info" / "RECORD").write_text("locking.py,,\n")
    if layout == "symlink":
        (tmp_path / "link").symlink_to(folder)
        folder = tmp_path / "link"
    monkeypatch.syspath_prepend(folder)
    library = importlib.import_module("locking")
    del sys.modules["locking"]

    def back():
        str(1)

    def spin(first=int):
        first()
        while True:
            pass

    with Scheduler() as scheduler:
        if spawned_itself:
            spawn(library.call, back)
            spawn(spin)
        else:
            spawn(spin, lambda: library.call(back))
        assert scheduler.run().reason == "interrupted"
        assert not library.lock.locked()


def test_pause_gives_a_debugger_its_trace_function_back():
    def spin():
        signal.raise_signal(signal.SIGINT)
        while True:
            pass

    before, debugger = sys.gettrace(), lambda *event: None
    with Scheduler() as scheduler:
        spawn(spin)
        sys.settrace(debugger)
        try:
            assert (scheduler.run().reason, sys.gettrace()) == ("interrupted", debugger)
        finally:
            sys.settrace(before)


def test_program_keeps_its_own_handler_over_a_pause_and_only_in_its_run():
    heard, before = [], signal.getsignal(signal.SIGINT)

    def program():
        signal.signal(signal.SIGINT, lambda *_: heard.append(now()))
        sleep(2)
        signal.raise_signal(signal.SIGINT)
        sleep(1)

    with Scheduler() as scheduler:
        spawn(program)
        scheduler.run(until=1)
        assert signal.getsignal(signal.SIGINT) is before
        assert (scheduler.run().status, heard) == ("finished", [2])
    assert signal.getsignal(signal.SIGINT) is before


def interrupt_and_spin():
    signal.raise_signal(signal.SIGINT)
    while going:
        pass


class Spinner(Agent):
    def on_start(self):
        interrupt_and_spin()


async def spin_in_a_task():
    async def task():
        interrupt_and_spin()

    await asyncio.gather(task())


going = []


@pytest.mark.parametrize("model", [Spinner, lambda: spawn(spin_in_a_task)])
def test_one_interrupt_pauses_an_endless_on_start_or_asyncio_task(model):
    going.append(True)
    with Scheduler() as scheduler:
        model()
        assert scheduler.run().reason == "interrupted"
        going.clear()
        assert scheduler.run().status == "finished"
