"""Traces the event loops of a program that runs for real: `ipysched run` on the wall clock."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from .host import patches
from .kernel.engine import Engine
from .kernel.limits import Limits
from .run import Run
from .scheduler import Scheduler
from .trace.stops import Stop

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
        patches.Inside.witness = self._engine
        if "asyncio" in sys.modules:
            patches.load_wanted()
        with patches.held():
            yield
        patches.Inside.witness = None

    def runs(self) -> dict[str, Run]:
        """Return each thread's run by its name, the busiest first."""
        runs = {thread.name: _so_far(each) for thread, each in [*self.schedulers.items()]}
        found = [(name, run) for name, run in runs.items() if run is not None]
        return dict(sorted(found, key=lambda each: -each[1].steps))


def _so_far(scheduler: Scheduler) -> Run | None:
    """A loop that is still running takes the snapshot itself, and goes on unrecorded."""
    engine, deadline = scheduler.engine, time.monotonic() + SECONDS_TO_PAUSE
    while engine.running and engine.recorder.recording and time.monotonic() < deadline:
        engine.request = Stop("paused", "program")
        time.sleep(0.005)
    if engine.running or not engine.recorder.recording:
        return scheduler.last_run
    return scheduler.snapshot()
