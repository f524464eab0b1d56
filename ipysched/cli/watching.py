"""Traces the event loops of a program that runs for real: `ipysched run` on the wall clock."""

import atexit
import queue  # noqa: F401 - it is patched now, since a program may hide `_queue` while it imports it
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..host import patches
from ..kernel.engine import Engine
from ..kernel.limits import Limits
from ..run import Run
from ..scheduler import Scheduler
from ..trace.stops import Stop

SECONDS_TO_PAUSE = 2.0


class Watcher:
    """Each real thread that runs a loop gets a scheduler, in which threads stay real."""

    def __init__(self) -> None:
        self.schedulers: dict[threading.Thread, Scheduler] = {}

    def _engine(self) -> Engine:
        thread = threading.current_thread()
        if thread not in self.schedulers:
            scheduler = Scheduler(clock="wall", limits=Limits(None, printed=sys.maxsize))
            scheduler.engine.host.real_threads = True
            self.schedulers[thread] = scheduler
        return self.schedulers[thread].engine

    @contextmanager
    def watching(self) -> Iterator[None]:
        atexit.register(self._park)  # first, so that it comes after the program's own
        patches.Inside.witness = self._engine
        if "asyncio" in sys.modules:
            patches.load_wanted()
        with patches.held():
            yield
        patches.Inside.witness = None

    def _park(self) -> None:
        """Python ends a daemon thread by unwinding its stack, which crashes on a greenlet's."""
        for scheduler in [*self.schedulers.values()]:
            scheduler.engine.host.exiting = True
            _pause(scheduler.engine, lambda: False)

    def runs(self) -> dict[str, Run]:
        """Return each thread's run by its name, the busiest first."""
        runs = {thread.name: _so_far(each) for thread, each in [*self.schedulers.items()]}
        found = [(name, run) for name, run in runs.items() if run is not None]
        return dict(sorted(found, key=lambda each: -each[1].steps))


def _pause(engine: Engine, has_paused: Callable[[], bool]) -> None:
    """Ask another thread's run to pause, and give it some time to."""
    deadline = time.monotonic() + SECONDS_TO_PAUSE
    while engine.running and not has_paused() and time.monotonic() < deadline:
        engine.request_pause(Stop("paused", "program"))
        time.sleep(0.005)


def _so_far(scheduler: Scheduler) -> Run | None:
    """A loop that is still running takes the snapshot itself, and goes on unrecorded."""
    engine = scheduler.engine
    _pause(engine, lambda: not engine.recorder.recording)
    if engine.running or not engine.recorder.recording:
        return scheduler.last_run
    return scheduler.snapshot()
