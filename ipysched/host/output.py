"""What tasklets print: it goes to the cell that runs the scheduler, and into the trace."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import Context, copy_context
from threading import RLock, get_ident
from typing import Any, ClassVar

from ..kernel.engine import Engine, here
from ..trace.stops import Stop

# By these private variables ipykernel knows which cell an output belongs to.
CELL_VARIABLES = ("parent_header", "shell_parent", "shell_parent_ident")
_SWAP = RLock()
_KEPT: list[Tee] = []  # replaced by the user's own stream, which may yet pass text on to them


class Tee:
    """Stands in for `sys.stdout` during a run.

    None is ever freed. `print` does not own its reference to the stream, and a tasklet can pause
    in the middle of one.
    """

    spare: ClassVar[list[Tee]] = []
    stream: Any = None
    engine: Engine | None = None
    printed = 0

    def write(self, text: str) -> Any:
        written = self.stream.write(text)
        engine = self.engine
        if engine and engine.running and (engine is here.engine or engine.thread == get_ident()):
            engine.recorder.print(text)
            self.printed += len(text)
            if self.printed > engine.budget.limits.printed:
                engine.request = Stop("paused", "printed", (engine.budget.limits.printed,))
                engine.tend()
        return written

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextmanager
def overheard(engine: Engine) -> Iterator[None]:
    """Record what this thread prints, as well as printing it."""
    with _SWAP:
        tee = Tee.spare.pop() if Tee.spare else Tee()
        tee.engine, tee.stream, tee.printed = engine, sys.stdout, 0
        if sys.stdout is not None:
            sys.stdout = tee
    try:
        yield
    finally:
        with _SWAP:
            tee.engine = None
            # Runs on other threads may have put their own on top.
            holder: Any = sys
            name = "stdout"
            while isinstance(above := getattr(holder, name), Tee) and above is not tee:
                holder, name = above, "stream"
            if above is tee:
                setattr(holder, name, tee.stream)
                Tee.spare.append(tee)
            else:
                _KEPT.append(tee)


def follow_cell(engine: Engine) -> None:
    """Point every tasklet's output at the running cell, and leave its other variables."""
    context, host, roster = copy_context(), engine.host, engine.roster
    if host.context is None:
        host.context, before = context, Context()
    else:
        before = host.context
    for variable, value in context.items():
        if variable.name in CELL_VARIABLES:
            moved = before.get(variable) is not value
            host.context.run(variable.set, value)
            for task in roster.tasks if moved else roster.newcomers:
                if task not in roster.tasks or task is engine.frozen:
                    continue
                if not task.borrows and task.external is None:
                    task.context.run(variable.set, value)
            for each in host.asyncio.contexts() if moved and host.asyncio else ():
                with suppress(RuntimeError):  # it is in the middle of a step, and will rejoin
                    each.run(variable.set, value)


def rejoin_cell(context: Context | None) -> None:
    """Do the same for code that was paused, whose context nobody else may enter."""
    for variable, value in (context or {}).items():
        if variable.name in CELL_VARIABLES:
            variable.set(value)
