"""The progress bar. It appears only once a job has turned out to be long, and leaves nothing."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from importlib import import_module
from threading import Event, Thread
from time import monotonic
from typing import Any

from .notebook import Output, kernel, view_of

DELAY, INTERVAL = 2.0, 0.25  # seconds


class Progress:
    """Shows, in a notebook or on a terminal, how much of `total` is done. None is an open end."""

    def __init__(self, total: float | None, title: str) -> None:
        self.total, self.title = total, title
        self.done = 0
        self.due = monotonic() + DELAY
        self.stream = sys.stderr  # now, because a run on another thread may silence it
        self.bar: Any = None
        self.output = Output()

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.bar is not None:
            self.bar.total = self.bar.n  # or the notebook's bar would stay, in red
            self.bar.close()
        if self.output.shown:
            self.output.show({})  # or a reopened notebook would miss the bar's widget

    def step(self) -> None:
        """Count one more run."""
        self.done += 1
        if monotonic() >= self.due:
            self._draw(self.done, f"run {self.done:,} of {self.total:,}")

    @contextmanager
    def watching(self, read: Callable[[], tuple[float, str]]) -> Iterator[None]:
        """Ask `read` how much is done, from a thread, so that the job goes as it would unseen."""
        _bar_class()  # now: beside a busy run, a thread takes many seconds over an import
        over = Event()

        def watch() -> None:
            while not over.wait(max(0.0, self.due - monotonic())):
                self._draw(*read())

        watcher = Thread(target=copy_context().run, args=[watch], daemon=True)
        watcher.start()
        try:
            yield
        finally:
            over.set()
            watcher.join()

    def _draw(self, done: float, text: str) -> None:
        if self.bar is None:
            self._open()
        self.bar.n = done
        self.bar.set_description_str(f" {self.title}: {text}. Interrupt to stop.")
        self.due = monotonic() + INTERVAL

    def _open(self) -> None:
        options = {"total": self.total, "leave": False, "bar_format": "{bar}{desc}"}
        if kernel() is None:
            self.bar = _bar_class()(file=self.stream, disable=None, **options)
        else:
            self.bar = _bar_class()(file=self.stream, display=False, **options)
            # The view alone: with its text, strict nbval would pass or fail by the machine's speed.
            self.output.show(view_of(self.bar.container))
            self.bar.displayed = True


def _bar_class() -> Any:
    """Return tqdm's class without its monitor, a thread that would outlive the bar."""
    tqdm = import_module("tqdm" if kernel() is None else "tqdm.notebook").tqdm
    return type("Bar", (tqdm,), {"monitor_interval": 0})
