"""Where Stackless programs meet the rest: the import, the notebook's run, and the trace."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import Any

from ..host import driver
from ..host.interrupts import give_back
from ..kernel.engine import here
from ..kernel.errors import TaskletExit
from ..run import Run
from ..trace.stops import Stop
from .inner import move
from .programs import Program, channels_in, end
from .ring import Ring, thread_ring


class _Cells:
    """Keeps the time between cells off the clock, and gives each program a trace of its own."""

    def __init__(self) -> None:
        self.shell: Any = None
        self.idle_since: float | None = None
        self.last: Run | None = None  # of the last ring that was replaced
        self.programs: list[Program] = []
        self.reviewed = 0  # the length of the trace when they were last looked at

    @property
    def namespace(self) -> dict[str, Any]:
        return {} if self.shell is None else self.shell.user_global_ns

    def before(self, info: object) -> None:
        ring = thread_ring()
        if self.idle_since is not None:
            ring.leave_out(perf_counter() - self.idle_since)
        self.idle_since, ring.new_cell = None, True
        ring.on_first_switch = self._replace_old_programs

    def _replace_old_programs(self) -> None:
        old = [each for each in self.programs if each.is_superseded(self.namespace)]
        theirs = {task for each in old for task in each.tasks}
        tasks = thread_ring().engine.roster.tasks
        if old and any(task.call is not None and task not in theirs for task in tasks):
            self.end(old)

    def end(self, programs: list[Program]) -> None:
        """End some programs. If no other tasklet has started, forget what has run."""
        ring = thread_ring()
        end(ring, [task for each in programs for task in each.tasks if not task.ended])
        self.programs = [each for each in self.programs if each not in programs]
        if all(task.call is not None or task is ring.main for task in ring.engine.roster.tasks):
            ring.begin_again()
            self.reviewed = 0

    def review(self) -> None:
        ring = thread_ring()
        if self.reviewed == len(ring.recent):
            return
        self.reviewed = len(ring.recent)
        known = {ring.main, *(task for each in self.programs for task in each.tasks)}
        self.programs.append(Program([t for t in ring.engine.roster.tasks if t not in known]))
        for program in self.programs:
            program.review(self.namespace)
        self.programs = [each for each in self.programs if each.tasks]

    def after(self, result: object) -> None:
        ring = thread_ring()
        self.review()
        if ring.is_spent():
            self.last = _snapshot(ring) if ring.engine.steps > 1 else None
            ring.begin_again()
            self.reviewed = 0
        self.idle_since = perf_counter()
        ring.engine.withdraw_request()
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
    ready: list[Any] = [*ring.main.band]
    for core in dict.fromkeys([*ready, *ring.engine.roster.tasks]):
        face = core.stackless_tasklet
        if face is not None and core.call is not None:
            move(face, here.engine, ready=face.scheduled)
    ring.drain()


def mark() -> Callable[[], None]:
    """Return a function that ends the tasklets that this thread has now, and forgets their run."""
    _cells.review()
    programs, last = [*_cells.programs], _cells.last

    def end_earlier() -> None:
        if programs:
            _cells.end(programs)
        if _cells.last is last:
            _cells.last = None

    return end_earlier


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
        is_stuck = len(ring.engine.roster.tasks) > 1 or "deadlock" in ring.recent.remarks
        ending = Stop("blocked" if is_stuck else "finished")
    trace = driver.snapshot(ring.engine, ending)
    resources = [*trace.resources]
    for _, name, face in channels_in(_cells.namespace):
        inner = face._inner_
        if inner._engine is ring.engine and inner._name == inner._role:
            resources[inner._id] = resources[inner._id]._replace(name=name)
    return Run(replace(trace, resources=resources))
