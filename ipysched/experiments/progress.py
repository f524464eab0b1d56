"""A progress bar that appears only once a job has turned out to be long."""

from __future__ import annotations

import sys
from time import monotonic
from typing import Any

from ..views.notebook import kernel, view_of

DELAY = 1.5  # seconds


class Progress:
    """Counts runs. It shows in a notebook or on a terminal, and leaves nothing behind."""

    def __init__(self, total: int, title: str) -> None:
        self.total, self.title = total, title
        self.done = 0
        self.due = monotonic() + DELAY
        self.stream = sys.stdout  # now, because a run on another thread may silence it
        self.bar: Any = None

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.bar is not None:
            self.bar.total = self.bar.n  # or the notebook's bar would stay, in red
            self.bar.close()

    def step(self) -> None:
        self.done += 1
        if self.bar is not None:
            self.bar.update()
        elif monotonic() > self.due:
            self.bar = self._open()

    def _open(self) -> Any:
        options: dict[str, Any] = {"total": self.total, "initial": self.done, "desc": self.title}
        options |= {"unit": "run", "leave": False, "file": self.stream}
        if kernel() is None:
            from tqdm import tqdm

            return tqdm(disable=None, **options)
        from tqdm import notebook

        bar: Any = notebook.tqdm(display=False, **options)
        # The view alone: with its text, strict nbval would pass or fail by the machine's speed.
        kernel().shell.display_pub.publish(view_of(bar.container))
        bar.displayed = True
        return bar
