"""`time.sleep`, and the clocks of `time`."""

import time
from collections.abc import Callable
from functools import partial
from operator import index
from typing import Any

from ..host import patches
from ..host.cpython import twin, watch_code
from ..host.patches import for_real
from ..kernel.checks import TICKS
from ..kernel.engine import Engine
from ..kernel.sites import callers_frame
from ..trace.places import PLUMBING
from . import stalls, waiting
from .main_thread import can_join, joins_late
from .readings import NANOSECONDS
from .waiting import simulate
from .world import World, world_of

# A loop that reads a clock this often with no wait is taken to be waiting for that to move.
# From then on, each `READINGS` take `SECONDS`.
LONG_LOOP, READINGS, SECONDS = 10_000, 100, 0.001
# The clocks of `clock_gettime` that follow the run's, and the function that each reads as.
_SAME_AS = {"CLOCK_REALTIME": "time", "CLOCK_MONOTONIC": "monotonic"}
_SYSTEM_CLOCKS = {
    getattr(time, name): _SAME_AS.get(name, name)
    for name in dir(time)
    if name.startswith("CLOCK_") and "CPUTIME" not in name and name != "CLOCK_PROF"
}


@patches.simulate(time, "sleep")  # among real threads too, where it shows who blocks a loop
def sleep(engine: Engine, real: Any, seconds: Any, /) -> None:
    world = world_of(engine)
    if not isinstance(seconds, float) and hasattr(seconds, "__index__"):
        seconds = index(seconds)
    is_valid = isinstance(seconds, int | float) and 0 <= seconds < 2**33
    if not is_valid or not (engine.current.id or can_join(engine)):
        for_real(real, seconds)  # for its error, or because nothing can run here
    elif engine.host.real_threads and not engine.current.id:
        for_real(real, seconds)
    elif joins_late(engine):
        world.clocks.let_pass(seconds)
    elif (seconds := world.clocks.duration(seconds)) < 1 / TICKS:
        waiting.give_way(world)
    else:
        waiting.sleep(world, seconds)


def is_virtual(engine: Engine) -> bool:
    """Once a run has stopped, the code around it has the real clocks, and so can time it."""
    return not engine.wall and (engine.running or engine.stop is None)


def count_reading(world: World) -> None:
    """The program is about to read a clock. In a long loop of that, let time pass."""
    engine, clocks = world.engine, world.clocks
    # A queue or a pool reads the clock while it holds its locks, so it must not be stopped there.
    is_long_loop = clocks.count >= LONG_LOOP and world.operation is None
    if is_long_loop and (engine.current.can_wait or can_join(engine)):
        waiting.sleep(world, SECONDS)
        clocks.count = LONG_LOOP - READINGS
    clocks.count += 1


def _read(engine: Engine, name: str, real: Callable[[], float]) -> float:
    world = world_of(engine)
    if world.lookout is None:
        stalls.watch(world)  # a real wait must show on the clocks
    count_reading(world)
    if engine.choices is not None and not callers_frame().f_code.co_filename.startswith(PLUMBING):
        engine.choices.note_clock_read()
    # Before the run, `perf_counter` can time the making of a model. The run goes on from there.
    return world.clocks.read(name, real, rebase=name == "perf_counter" and not engine.steps)


def _in_nanoseconds(seconds: float) -> int:
    numerator, denominator = seconds.as_integer_ratio()
    return numerator * NANOSECONDS // denominator


def _follow(name: str) -> None:
    read = twin(getattr(time, name))
    is_taken_over = watch_code(getattr(time, name))  # by a tool that has its own idea of the time

    @simulate(time, name)
    def seconds(engine: Engine, real: Any) -> Any:
        return _read(engine, name, read) if is_virtual(engine) and not is_taken_over() else real()

    @simulate(time, f"{name}_ns")
    def nanoseconds(engine: Engine, real: Any) -> Any:
        if is_virtual(engine) and not is_taken_over():
            return _in_nanoseconds(_read(engine, name, read))
        return real()


@simulate(time, "clock_gettime")
def system_seconds(engine: Engine, real: Any, clock: int, /) -> Any:
    if not is_virtual(engine) or (name := _SYSTEM_CLOCKS.get(clock)) is None:
        return real(clock)
    if name in _SAME_AS.values():
        return getattr(time, name)()
    return _read(engine, name, partial(real, clock))


@simulate(time, "clock_gettime_ns")
def system_nanoseconds(engine: Engine, real: Any, clock: int, /) -> Any:
    if is_virtual(engine) and clock in _SYSTEM_CLOCKS:
        return _in_nanoseconds(time.clock_gettime(clock))
    return real(clock)


@simulate(time, "localtime", "gmtime", "ctime")
def convert(engine: Engine, real: Any, seconds: Any = None, /) -> Any:
    return real(time.time() if seconds is None else seconds)


@simulate(time, "asctime")
def describe(engine: Engine, real: Any, *moment: Any) -> Any:
    return real(*moment or [time.localtime()])


@simulate(time, "strftime")
def format_time(engine: Engine, real: Any, form: str, /, *moment: Any) -> Any:
    return real(form, *moment or [time.localtime()])


for _name in "time", "monotonic", "perf_counter":
    _follow(_name)
