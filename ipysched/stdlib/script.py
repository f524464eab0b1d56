"""Runs a whole program on the virtual clock, and ends it as Python does."""

import atexit
import sys
import threading
from collections.abc import Callable
from typing import Any

from ..host import driver
from ..host.patches import await_turn
from ..kernel.checks import ticks_of
from ..kernel.engine import Engine
from ..kernel.errors import WouldBlock
from ..kernel.sites import BASES
from ..tasklets import spawn
from ..trace.places import describe_place
from . import stalls
from .main_thread import as_main_thread
from .pace import remark, tell
from .world import world_of


def start(engine: Engine, execute: Callable[[], Any]) -> Any:
    """Return the tasklet that is the program's main thread."""
    engine.host.is_script = True
    with driver.entered(engine):
        tasklet = spawn(_main, engine, execute, name="MainThread")
        as_main_thread(tasklet._task)
        stalls.watch(world_of(engine))
    return tasklet


def _main(engine: Engine, execute: Callable[[], Any]) -> Any:
    status = execute()
    await_turn()
    for hook in reversed(vars(threading)["_threading_atexits"]):  # these close the thread pools
        hook()
    return status


BASES.add(id(_main.__code__))


def let_time_pass(engine: Engine, idle_for: float, seconds: float) -> None:
    """A program that is never idle may be waiting for a timer, which really would come."""
    if place := engine.recorder.place_of(max(engine.recorder.sites[-8:], default=0)):
        remark(
            engine,
            f"For {idle_for:g} real seconds the program was never idle ({describe_place(place)}). "
            "If it waits in a loop, give that loop a sleep that is longer than 0. The clock "
            "followed a real one",
        )
    engine.move_to(engine.clock.tick + ticks_of(seconds, "a time"))
    engine.fire_due()


def run_exit_functions(engine: Engine) -> None:
    """Call those of `atexit` in the run, since they may stop and join its daemon threads.

    If one of them would hang, say who waits for what, and exit with status 1.
    """
    report, hangs = sys.unraisablehook, list[str]()

    def note_hang(failure: Any) -> None:  # `atexit` gives each exception to this hook, and goes on
        if isinstance(failure.exc_value, WouldBlock):
            hangs.append(str(failure.exc_value))
        else:
            report(failure)

    sys.unraisablehook = note_hang
    try:
        with driver.entered(engine):
            atexit._run_exitfuncs()
            driver.leave(engine)
    finally:
        sys.unraisablehook = report
    if hangs:
        tell(hangs[0])
        sys.exit(1)
