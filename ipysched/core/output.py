"""What tasklets print: it goes to the cell that runs the scheduler, and into the trace."""

from __future__ import annotations

from contextvars import Context, copy_context
from threading import get_ident
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .engine import Engine

# By these private variables ipykernel knows which cell an output belongs to.
CELL_VARIABLES = ("parent_header", "shell_parent", "shell_parent_ident")


class Tee:
    """Stands in for `sys.stdout` during a run."""

    def __init__(self, engine: Engine, stream: Any) -> None:
        self.engine = engine
        self.stream = stream
        self.printed = 0

    def write(self, text: str) -> Any:
        written = self.stream.write(text)
        engine = self.engine
        if engine.running and engine.thread == get_ident():
            self.record(text)
        return written

    def record(self, text: str) -> None:
        engine = self.engine
        engine.recorder.print(text)
        self.printed += len(text)
        if self.printed > engine.limits.printed:
            engine.request = f"it has printed its limit of {engine.limits.printed:,} characters"
            engine.tend()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


def follow_cell(engine: Engine) -> None:
    """Point every tasklet's output at the cell that is running now, and leave its other variables."""
    context = copy_context()
    if engine.context is None:
        engine.context, before = context, Context()
    else:
        before = engine.context
    for variable, value in context.items():
        if variable.name in CELL_VARIABLES:
            moved = before.get(variable) is not value
            tasklets = (
                engine.tasklets if moved else [t for t in engine.newcomers if t in engine.tasklets]
            )
            for each in engine.context, *(tasklet.context for tasklet in tasklets):
                each.run(variable.set, value)
