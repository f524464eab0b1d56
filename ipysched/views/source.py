"""What views are given: a recorded run, and for a dashboard, whatever can take it further."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from ..trace.trace import Trace

if TYPE_CHECKING:
    from ..analysis.facts.history import History
    from ..analysis.facts.tail import Recent
    from .outputs import Outputs

TOP_SPEED = 10_000  # steps a second
MOST_WORDS = 12_000_000  # of a trace that a browser is asked to hold: about ten million events


class Recording:
    """The part of a `Run` that views read. Its `repr` is the summary."""

    trace: Trace

    @cached_property
    def history(self) -> History:
        """The trace as numpy columns, from which all the rest is computed."""
        from ..analysis.facts.history import History

        return History(self.trace)


class Part(Recording):
    """The recent part of a run that is too long to go through at every update."""

    def __init__(self, recent: Recent) -> None:
        self.recent, self.trace = recent, recent.trace


class Source:
    """Gives a dashboard its run. This one goes no further; a live run's `Player` can.

    `state` is "playing", "waiting" (for another cell to give it work), "paused" or "over".
    """

    def __init__(self, run: Recording) -> None:
        self.run = run
        self.part: Part | None = None  # if there is one, it is newer, and is shown instead
        self.state = "over"
        self.outputs: Outputs | None = None  # that show the run where the dashboard cannot
        self.output = ""  # the end of what the run has written while this source drove it
        self.speed = 2.0  # steps a second
        self.cost = 0.0  # seconds that the dashboard's last record took to make
        self.changed: Callable[[], None] = lambda: None  # called after any change
        self.pulse: Callable[[], None] = lambda: None  # called to show that the kernel is there

    def press(self, button: str) -> None:
        """Act on "step", "play" or "pause". Any thread may call this."""

    def review(self) -> None:
        """Bring `state` up to date."""

    def release(self) -> None:
        """Go no further."""
