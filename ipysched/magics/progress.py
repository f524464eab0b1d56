"""How far a run in the foreground has got."""

from math import inf

from ..scheduler import Scheduler
from ..trace.stops import INTERRUPTED
from ..trace.text import clock_text
from ..views.progress import Progress


def advance_with_progress(
    scheduler: Scheduler, until: float | None = None, steps: int | None = None
) -> tuple[str, str]:
    """Do as `scheduler.advance` does, with a progress bar if it takes long."""
    engine = scheduler.engine
    first, began = engine.steps, engine.clock.now
    length = until - began if until is not None and until > began else inf

    def read() -> tuple[float, str]:
        now = round(engine.clock.now, 3)
        share = max(0.0, (now - began) / length, (engine.steps - first) / (steps or inf))
        text = f"time {clock_text(now)}, {engine.steps:,} steps"
        if engine.request is INTERRUPTED:
            text = f"{engine.current.name} is in a call, and will pause when that returns"
        return min(1.0, share), text

    with Progress(1.0 if steps or length < inf else None, "Running") as bar, bar.watching(read):
        return scheduler.advance(until, steps)
