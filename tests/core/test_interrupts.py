import os
import random
import signal
import sys
import threading

import pytest

from ipysched import Channel, Lock, Scheduler, now, schedule, sleep, spawn, work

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
                    armed.release()
                    status, _ = scheduler.advance()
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
