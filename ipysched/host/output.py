"""What tasklets print: it goes to the cell that runs the scheduler, and into the trace."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import Context, copy_context
from threading import RLock
from typing import Any, ClassVar, NamedTuple

from ..kernel import lifecycle
from ..kernel.engine import Engine
from ..trace.stops import Stop
from .patches import await_turn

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
        await_turn()
        if engine and engine.running and engine.host.has_turn():
            engine.recorder.print(text)
            self.printed += len(text)
            if self.printed > engine.budget.limits.printed:
                engine.request_pause(Stop("paused", "printed", (engine.budget.limits.printed,)))
                engine.check_limits()
        return written

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


class Redirected(NamedTuple):
    """The streams that a run's code had in force when the run stopped, and the run's own `Tee`."""

    stdout: Any
    stderr: Any
    tee: Tee


@contextmanager
def overheard(engine: Engine) -> Iterator[None]:
    """Record what the run prints, as well as printing it.

    A redirection that the run is in the middle of when it stops is set aside until it goes on.
    """
    host, stderr = engine.host, sys.stderr
    with _SWAP:
        aside, host.redirected = host.redirected, None
        tee = aside.tee if aside else Tee.spare.pop() if Tee.spare else Tee()
        tee.engine, tee.stream, tee.printed = engine, sys.stdout, 0
        if aside:
            sys.stdout, sys.stderr = aside.stdout, aside.stderr or stderr
        elif sys.stdout is not None:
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
            is_changed = above not in (tee, None) or sys.stderr is not stderr
            if is_changed and engine.roster.tasks and not (host.is_script or _has_left(engine)):
                own_stderr = None if sys.stderr is stderr else sys.stderr
                host.redirected, sys.stderr = Redirected(above, own_stderr, tee), stderr
                setattr(holder, name, tee.stream)
                _KEPT.append(tee)
            elif above is tee:
                setattr(holder, name, tee.stream)
                Tee.spare.append(tee)
            else:
                _KEPT.append(tee)


def _has_left(engine: Engine) -> bool:
    """Say whether the code round the run was its main thread, so that the streams are its own."""
    world = engine.host.world
    return bool(engine.host.standing or (world and world.main and world.main.is_driving))


@contextmanager
def unwinding_streams(engine: Engine) -> Iterator[None]:
    """Put the streams back after a run is closed, in whatever order its redirections ended."""
    streams, aside = (sys.stdout, sys.stderr), engine.host.redirected
    try:
        yield
    finally:
        if aside is not None:
            sys.stdout, sys.stderr = streams


def follow_cell(engine: Engine) -> None:
    """Point every tasklet's output at the running cell, and leave its other variables."""
    context, host, roster = copy_context(), engine.host, engine.roster
    if engine.context is None:
        lifecycle.use_context(engine, context)
        before = Context()
    else:
        before = engine.context
    for variable, value in context.items():
        if variable.name in CELL_VARIABLES:
            moved = before.get(variable) is not value
            host.cell += moved
            engine.context.run(variable.set, value)
            for task in roster.tasks if moved else roster.newcomers:
                if task in roster.tasks and task is not engine.frozen and task.context is not None:
                    with suppress(RuntimeError):  # it is in the middle of a step, and will rejoin
                        task.context.run(variable.set, value)
            for each in host.asyncio.contexts() if moved and host.asyncio else ():
                with suppress(RuntimeError):  # it is in the middle of a step, and will rejoin
                    each.run(variable.set, value)


def rejoin_cell(context: Context | None) -> None:
    """Do the same for code that was paused, whose context nobody else may enter."""
    for variable, value in (context or {}).items():
        if variable.name in CELL_VARIABLES:
            variable.set(value)
