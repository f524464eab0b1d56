"""`time.sleep`, and the clocks of `time`."""

import _signal  # type: ignore[import-not-found]
import time
from collections.abc import Callable
from math import ceil
from operator import index
from typing import Any

from ..host import patches
from ..host.cpython import twin
from ..kernel.engine import Engine
from ..tasklets import work
from .names import where
from .waiting import give_way, is_instant, remark, simulate, stacked, world_of

ROUND = 1 << 20
MOST_READINGS = 500_000  # in one turn


@patches.simulate(time, "sleep")  # among real threads too, where it shows who blocks a loop
def sleep(engine: Engine, real: Any, seconds: Any, /) -> None:
    me = engine.current
    if not me.id:  # the model is being built, and the run's clock has not started
        real(seconds)
        world_of(engine).drift += seconds
    elif not 0 <= (seconds if isinstance(seconds, float) else index(seconds)) < 2**33:
        real(seconds)  # for its error
    elif not is_instant(engine, seconds):
        stacked(me, work, seconds)
    elif me.thread is not None:
        give_way(me)


def _follow(name: str) -> None:
    read = twin(getattr(time, name))

    @simulate(time, name)
    def seconds(engine: Engine, real: Any) -> Any:
        return _reading(engine, name, read) if _is_virtual(engine) else real()

    @simulate(time, f"{name}_ns")
    def nanoseconds(engine: Engine, real: Any) -> Any:
        if not _is_virtual(engine):
            return real()
        _reading(engine, name, read)
        world = world_of(engine)
        return round(world.origins[name] * ROUND) * 10**9 // ROUND + round(
            (engine.clock.now + world.drift) * 1e9
        )


@simulate(time, "localtime", "gmtime", "ctime")
def convert(engine: Engine, real: Any, seconds: Any = None, /) -> Any:
    return real(time.time() if seconds is None else seconds)


@simulate(time, "asctime")
def describe(engine: Engine, real: Any, *moment: Any) -> Any:
    return real(*moment or [time.localtime()])


@simulate(time, "strftime")
def format_time(engine: Engine, real: Any, form: str, /, *moment: Any) -> Any:
    return real(form, *moment or [time.localtime()])


@simulate(_signal, "alarm", "setitimer")
def set_alarm(engine: Engine, real: Any, *args: Any) -> Any:
    if _is_virtual(engine):
        remark(
            engine,
            "used the system's alarm ({}), which the virtual clock does not wait for. "
            "Use a threading.Timer or a timeout, or else the wall clock.",
        )
    return real(*args)


def _is_virtual(engine: Engine) -> bool:
    """Once a run has stopped, the code around it has the real clocks, and so can time it."""
    return not engine.wall and (engine.running or engine.stop is None)


def _reading(engine: Engine, name: str, read: Callable[[], float]) -> float:
    world, turn = world_of(engine), (engine.steps, engine.clock.tick, world_of(engine).drift)
    # Before the run, `perf_counter` can time the model's making. The run goes on from there.
    if name not in world.origins or (name == "perf_counter" and not engine.running and not turn[0]):
        # It is round in binary, so that differences of round times are exact.
        world.origins[name] = ceil((read() - world.drift) * ROUND) / ROUND
        world.read_at = None
    world.readings, world.read_at = world.readings + 1 if world.read_at == turn else 0, turn
    if world.readings > MOST_READINGS:
        world.readings = 0
        raise RuntimeError(
            f"time.{name}() was read {MOST_READINGS:,} times with no wait in between "
            f"({where()}). The virtual clock stands still while code computes: put a "
            "time.sleep() in the loop, or use the wall clock."
        )
    return world.origins[name] + (engine.clock.now + world.drift)


for _name in "time", "monotonic", "perf_counter":
    _follow(_name)
