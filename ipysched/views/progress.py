"""Progress of a long run. A thread watches it, so the run goes exactly as it would unseen."""

import sys
from contextvars import copy_context
from importlib import import_module
from threading import Event, Thread
from typing import Any

from ..trace.text import clock_text
from .notebook import kernel, view_of
from .protocols import SchedulerLike

DELAY, INTERVAL = 2.0, 0.25  # seconds


def advance_with_progress(
    scheduler: SchedulerLike, until: float | None = None, steps: int | None = None
) -> tuple[str, str]:
    """Do as `scheduler.advance` does. Show how far it has got, if it takes over two seconds."""
    # Imported now: beside a busy run, a thread takes many seconds over an import.
    tqdm = import_module("tqdm" if kernel() is None else "tqdm.notebook").tqdm
    over = Event()
    arguments = _watch, tqdm, scheduler, until, steps, over
    watcher = Thread(target=copy_context().run, args=arguments, daemon=True)
    watcher.start()
    try:
        return scheduler.advance(until, steps)
    finally:
        over.set()
        watcher.join()


def _watch(
    tqdm: Any, scheduler: SchedulerLike, until: float | None, steps: int | None, over: Event
) -> None:
    engine = scheduler.engine
    first, began = engine.steps, engine.clock.now
    if over.wait(DELAY):
        return
    bounded = bool(steps) or (until is not None and began < until < float("inf"))
    options = {"total": 1.0 if bounded else None, "leave": False, "bar_format": "{bar}{desc}"}
    output: Any = None
    if kernel() is None:
        bar = tqdm(file=sys.stderr, disable=None, **options)
    else:
        display = import_module("IPython.display").display
        bar = tqdm(display=False, **options)
        output = display(view_of(bar.container), raw=True, display_id=True)
        bar.displayed = True
    try:
        while True:
            now, done = round(engine.clock.now, 3), engine.steps - first
            by_time = (now - began) / (until - began) if until and until > began else 0.0
            bar.n = min(1.0, max(0.0, by_time, done / steps if steps else 0.0))
            text = f" Running: time {clock_text(now)}, {engine.steps:,} steps. Interrupt to pause."
            bar.set_description_str(text)
            if over.wait(INTERVAL):
                break
    finally:
        bar.total = bar.n  # or the notebook's bar would stay, in red
        bar.close()
        if output is not None:
            # Or a reloaded page would complain that the bar is missing.
            output.update({}, raw=True)
