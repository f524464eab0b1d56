"""Where Stackless programs meet the rest: the import, the notebook's run, and the trace."""

from __future__ import annotations

import builtins
import sys
from time import perf_counter
from typing import Any

from ..host import driver
from ..host.interrupts import give_back
from ..kernel.engine import here
from ..kernel.errors import TaskletExit
from ..run import Run
from ..trace.stops import Stop
from .inner import move
from .ring import Ring, thread_ring


class _Cells:
    """Keeps the time between cells off the clock, and gives each program a trace of its own."""

    def __init__(self) -> None:
        self.shell: Any = None
        self.idle_since: float | None = None
        self.last: Run | None = None  # of the last ring that was replaced

    def before(self, info: object) -> None:
        ring = thread_ring()
        if self.idle_since is not None:
            ring.leave_out(perf_counter() - self.idle_since)
        self.idle_since, ring.new_cell = None, True

    def after(self, result: object) -> None:
        ring = thread_ring()
        if ring.is_spent():
            self.last = _snapshot(ring) if ring.engine.steps > 1 else None
            ring.begin_again()
        self.idle_since, ring.engine.request = perf_counter(), None
        give_back()


_cells = _Cells()


def install() -> None:
    """Make `import stackless` and the builtin `TaskletExit` work."""
    sys.modules["stackless"] = sys.modules["ipysched.stackless"]
    vars(builtins)["TaskletExit"] = TaskletExit
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is not None and shell is not _cells.shell:
        _cells.shell = shell
        shell.events.register("pre_run_cell", _cells.before)
        shell.events.register("post_run_cell", _cells.after)


def uninstall() -> None:
    """Undo `install`."""
    give_back()
    sys.modules.pop("stackless", None)
    vars(builtins).pop("TaskletExit", None)
    if _cells.shell is not None:
        _cells.shell.events.unregister("pre_run_cell", _cells.before)
        _cells.shell.events.unregister("post_run_cell", _cells.after)
        _cells.shell = None


def join_run() -> None:
    """Move this thread's tasklets that have not started into the current scheduler."""
    ring = thread_ring()
    ready = [job.actor for job in ring.main.band]
    for core in dict.fromkeys([*ready, *ring.engine.roster.tasks]):
        face = getattr(core, "guise", None)
        if face is not None and core.call is not None:
            move(face, here.engine, ready=face.scheduled)
    ring.drain()


def recent_run() -> Run | None:
    """Return the recent trace of the Stackless code that this thread has run, if there is any."""
    ring = thread_ring()
    return _snapshot(ring) if ring.engine.steps > 1 else _cells.last


def _snapshot(ring: Ring) -> Run:
    ring.drain()
    ring.engine.read_wall()
    if ring.main.band:
        ending = Stop("paused", "between cells")
    else:
        ending = Stop("blocked" if len(ring.engine.roster.tasks) > 1 else "finished")
    return Run(driver.snapshot(ring.engine, ending))
