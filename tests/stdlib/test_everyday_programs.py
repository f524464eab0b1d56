"""Programs as people first write them: they hang, never end, catch everything or recurse."""

import asyncio
import gc
import multiprocessing
import queue
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress

import pytest

from ipysched import Limits, Scheduler, WouldBlock, compare, explore, now, spawn


def hangs():
    asyncio.run(asyncio.Event().wait())


def never_ends():
    async def beat():
        while True:
            await asyncio.sleep(1)

    asyncio.run(beat())


def test_a_model_whose_loop_hangs_is_blocked():
    assert explore(hangs).failure.status == "blocked"
    assert [*compare(lambda size: hangs(), size=[1], seeds=1).table["status"]] == ["blocked"]


def test_a_model_whose_loop_never_ends_stops_at_until():
    assert explore(never_ends, until=5).exhausted


def test_a_block_whose_loop_hangs_is_told_so_as_for_any_wait():
    with Scheduler(), pytest.raises(WouldBlock, match="waits for event"):
        hangs()


def test_a_tasklets_exception_reaches_a_block_that_runs_a_loop():
    with Scheduler(), pytest.raises(ZeroDivisionError):
        spawn(lambda: time.sleep(3) or 1 / 0)
        never_ends()


def test_a_block_whose_loop_never_ends_meets_the_limit():
    with Scheduler(limits=Limits(steps=50)), pytest.raises(WouldBlock, match="paused"):
        never_ends()


def test_a_block_that_runs_a_loop_leaves_ctrl_c_as_it_was():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with Scheduler():
        asyncio.run(asyncio.sleep(1))
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


def test_explore_can_watch_a_tasks_methods():
    async def main():
        task = asyncio.create_task(asyncio.to_thread(abs, 1))
        assert not task.done()
        await task

    assert explore(lambda: asyncio.run(main()), runs=5).error is None


def test_explore_logs_nothing_about_the_runs_that_it_cuts_short(caplog):
    async def main():
        task = asyncio.create_task(asyncio.to_thread(abs, 1))
        await asyncio.wait([task])

    async def waits_for_its_own_loop():
        asyncio.run_coroutine_threadsafe(asyncio.sleep(1), asyncio.get_running_loop()).result()

    explore(lambda: asyncio.run(main()), runs=5)
    explore(lambda: asyncio.run(waits_for_its_own_loop()))
    gc.collect()
    assert caplog.messages == []


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_search_with_a_child_process_is_no_proof():
    def model():
        child = multiprocessing.Process(target=int)
        child.start()
        child.join()

    found = explore(lambda: spawn(model), runs=2)
    assert not found.exhausted and "something real" in found.gap


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_task_can_await_a_pool_of_processes():
    async def main():
        with ProcessPoolExecutor(1) as pool:
            return await asyncio.get_running_loop().run_in_executor(pool, abs, -1)

    with Scheduler():
        assert asyncio.run(main()) == 1


@pytest.mark.parametrize(
    "start",
    [lambda: threading.Thread(target=int).start(), lambda: ThreadPoolExecutor().submit(int)],
    ids=["thread", "pool"],
)
def test_tidying_up_after_a_run_leaves_no_new_thread(start):
    def serve():
        try:
            time.sleep(10)
        finally:
            start()

    before = threading.enumerate()
    with Scheduler() as scheduler:
        threading.Thread(target=serve).start()
        scheduler.run(until=1)
    assert threading.enumerate() == before


@pytest.mark.filterwarnings("error", "ignore:coroutine .* was never awaited")
@pytest.mark.parametrize("steps", range(1, 12))
def test_a_loop_with_a_pool_can_be_closed_at_any_step(steps):
    async def main():
        while True:
            await asyncio.to_thread(time.sleep, 1)

    before = threading.enumerate()
    with Scheduler() as scheduler:
        threading.Thread(target=lambda: asyncio.run(main())).start()
        scheduler.run(steps=steps)
    assert threading.enumerate() == before


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "wait", [lambda: time.sleep(1), lambda: queue.Queue().get(timeout=1)], ids=["sleep", "get"]
)
def test_a_thread_that_catches_everything_ends_with_its_run(wait):
    def serve():
        while True:
            try:  # noqa: SIM105
                wait()
            except:  # noqa: E722
                pass

    def serve_quietly():
        while True:
            with suppress(BaseException):
                wait()

    before = threading.enumerate()
    with Scheduler():
        for target in serve, serve_quietly:
            threading.Thread(target=target, daemon=True).start()
        time.sleep(3)
    assert threading.enumerate() == before


def test_recursion_through_a_wait_fails_in_the_program_alone():
    def poll():
        time.sleep(1)
        poll()

    def main():
        with pytest.raises(RecursionError):
            poll()
        began = now()
        time.sleep(1)
        return now() - began

    with Scheduler() as scheduler:
        tasklet = spawn(main)
        run = scheduler.run()
    assert (run.status, tasklet.result, [*run.findings]) == ("finished", 1, [])


def test_readings_between_awaits_are_no_busy_loop():
    async def main():
        for _ in range(200):
            for _ in range(100):
                time.monotonic()
            await asyncio.sleep(1)

    with Scheduler() as scheduler:
        spawn(main)
        run = scheduler.run()
    assert (run.now, [*run.findings]) == (200, [])


def test_a_task_that_spins_on_the_loops_clock_moves_it():
    async def main():
        loop = asyncio.get_running_loop()
        return any(loop.time() > 0.01 for _ in range(20_000))

    with Scheduler():
        assert asyncio.run(main())
