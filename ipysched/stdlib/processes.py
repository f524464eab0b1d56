"""Notes the real processes that a run starts, so that its clock does not run ahead of them."""

import os
from collections.abc import Callable
from functools import wraps
from types import ModuleType
from typing import Any
from weakref import ref

from ..host.patches import await_turn, for_real, inside, replace, unsimulated
from ..host.wall import perf_counter
from ..kernel.engine import Engine
from .names import where
from .pace import remark
from .thread_pools import simulate_thread_pool
from .waiting import simulate, watch_of
from .world import world_of


def _expect(engine: Engine, child: Any, has_ended: Callable[[Any], bool]) -> None:
    """The run counts on a child for as long as the program keeps it."""
    pid, kept = child.pid, ref(child)

    def is_running() -> bool:
        if (child := kept()) is None or not hasattr(os, "waitid"):
            return child is not None and not has_ended(child)
        try:  # this leaves the exit status for the program to collect
            return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None
        except ChildProcessError:
            return False

    world_of(engine).pace.expect(is_running, f"a child process ({where()})")


def observe_subprocess(module: ModuleType) -> None:
    def observing(real: Any) -> Any:
        @wraps(real)
        def execute_child(child: Any, *args: Any, **options: Any) -> None:
            real(child, *args, **options)
            if (engine := inside.engine) is not None and not engine.wall:
                _expect(engine, child, lambda child: child.poll() is not None)

        return execute_child

    def timing_out(real: Any) -> Any:
        """The child is polled in many short, real sleeps, which a lookout may miss."""

        @wraps(real)
        def wait(child: Any, *args: Any, **options: Any) -> Any:
            if (engine := inside.engine) is None or engine.wall:
                return for_real(real, child, *args, **options)
            clocks = world_of(engine).clocks
            clocks.catch_up()
            start = perf_counter(), clocks.moment
            try:
                return for_real(real, child, *args, **options)
            except module.TimeoutExpired:
                await_turn()
                clocks.real_wait = start
                raise

        return wait

    replace(module.Popen, "_execute_child", observing)
    replace(module.Popen, "wait", timing_out)
    replace(module.Popen, "communicate", timing_out)


def observe_process(module: ModuleType) -> None:
    @simulate(module.BaseProcess, "start")
    def start(engine: Engine, real: Any, child: Any) -> None:
        real(child)
        _expect(engine, child, lambda child: not child.is_alive())


def expect_result(engine: Engine, future: Any) -> Any:
    """Note a call that has been given to a real pool, and return its future."""
    pace = world_of(engine).pace
    pace.expect(lambda: not future.done(), f"a call in a real pool ({where()})")
    pace.share()  # the pool's thread is still to call back once the future is done
    return future


def observe_process_pool(module: ModuleType) -> None:
    @simulate(module.ProcessPoolExecutor, "submit")
    def submit(engine: Engine, real: Any, /, *args: Any, **kwargs: Any) -> Any:
        with unsimulated():
            future = real(*args, **kwargs)
        return expect_result(engine, future)


def observe_thread_pool(module: ModuleType) -> None:
    def observing(real: Any) -> Any:
        def set_up(pool: Any) -> None:
            if (engine := inside.engine) and not engine.host.real_threads:
                if watch := watch_of(engine):
                    watch.has_unwatched_threads = True
                remark(
                    engine,
                    f"The run made a ThreadPool of multiprocessing's ({where()}). Unlike those of "
                    "a ThreadPoolExecutor, its threads are real and not in the trace",
                )
            real(pool)

        return set_up

    replace(module.ThreadPool, "_setup_queues", observing)
    simulate_thread_pool(module)
