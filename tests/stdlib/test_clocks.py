"""The module `time` inside a run."""

import queue
import random
import threading
import time
from contextlib import suppress
from threading import Thread
from time import monotonic
from time import sleep as nap

import numpy as np
import pytest
from support.threads import run_of, together

from ipysched import Scheduler, spawn


def test_clocks_follow_the_run_however_they_were_imported():
    seen = []

    def main(clock=time.time):
        before = clock(), monotonic(), time.perf_counter(), time.monotonic_ns()
        nap(3600)
        after = clock(), monotonic(), time.perf_counter(), time.monotonic_ns()
        seen.extend(np.subtract(after, before))

    assert run_of(main).now == 3600
    assert seen == pytest.approx([3600, 3600, 3600, 3600e9], rel=1e-9)


def test_sleep_holds_the_worker_of_a_tasklet_but_each_thread_has_its_own():
    assert run_of(lambda: [spawn(nap, 2), spawn(nap, 3)]).now == 5
    assert run_of(together, lambda: nap(2), lambda: nap(3)).now == 3


def test_loop_that_sleeps_for_what_is_left_ends():
    def main():
        for step in (0.1, 0.7, 1 / 3):
            deadline = monotonic() + step
            while (left := deadline - monotonic()) > 0:
                nap(left)

    assert run_of(main).now == pytest.approx(0.8 + 1 / 3, abs=1e-7)


def test_loop_that_only_watches_the_clock_moves_it_on():
    def main():
        deadline = monotonic() + 0.05
        while monotonic() < deadline:
            pass

    assert run_of(main).now == 0.05


@pytest.mark.parametrize("clock", [time.time, monotonic, time.perf_counter, time.monotonic_ns])
@pytest.mark.parametrize("seed", range(5))
def test_readings_differ_and_no_wait_ends_early_while_the_runs_time_stays_exact(clock, seed):
    dice, unit = random.Random(seed), 1e9 if clock is time.monotonic_ns else 1
    lengths = [dice.choice([dice.random(), 0.3, 1 / 3, 2]) for _ in range(200)]

    def main():
        for length in lengths:
            first, second = clock(), clock()
            dice.choice([nap, threading.Event().wait])(length)
            assert first < second and clock() - second >= length * unit

    assert run_of(main).now == pytest.approx(sum(lengths), abs=2e-9)


@pytest.mark.parametrize("clock", [time.time, monotonic])
def test_timeout_that_is_worked_out_from_a_deadline_ends_exactly_on_time(clock):
    def main():
        deadline = clock() + 30
        nap(1 / 7)
        threading.Event().wait(deadline - clock())
        with suppress(queue.Empty):
            queue.Queue().get(timeout=0.1)

    assert run_of(main).now == 30.1


def test_readings_that_a_queue_makes_for_itself_take_no_time():
    def main():
        jobs = queue.Queue(2)
        for job in range(10_100):
            jobs.put(job, timeout=1)
            jobs.get()

    assert run_of(main).now == 0


def test_each_sleep_of_a_thread_is_a_step():
    def beat():
        while True:
            nap(1)

    with Scheduler() as scheduler:
        spawn(Thread(target=beat, name="beat").start, name="main")
        assert scheduler.run(steps=4).order == ["main", "beat", "beat", "beat"]
        assert scheduler.run(steps=2).now == 5


def test_module_of_the_users_is_simulated_whatever_its_name():
    scope = {"__name__": "comm"}
    exec(compile("import time\ndef rest(): time.sleep(3600)", "comm.py", "exec"), scope)
    assert run_of(scope["rest"]).now == 3600


def test_code_around_a_run_can_time_it():
    with Scheduler() as scheduler:
        spawn(nap, 3600)
        began = time.perf_counter()
        scheduler.run()
        assert 0 < time.perf_counter() - began < 60


def test_perf_counter_times_the_making_of_a_model():
    with Scheduler() as scheduler:
        began = time.perf_counter()
        sum(range(10_000))
        made = time.perf_counter()
        later = spawn(lambda: nap(5) or time.perf_counter())
        scheduler.run()
    assert began < made == later.result - 5


def test_async_tasklet_can_call_what_blocks():
    async def main():
        nap(2)
        together(lambda: nap(3))

    assert run_of(main).now == 5
