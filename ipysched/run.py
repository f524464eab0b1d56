"""The public record of a run."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from .showing import showing
from .trace.trace import Trace, length_of
from .views.notebook import kernel
from .views.outputs import Outputs
from .views.source import MOST_WORDS, Recording, Source

if TYPE_CHECKING:
    from pandas import DataFrame

    from .analysis.facts.state import Snapshot
    from .analysis.findings.finding import Finding
    from .analysis.why.explain import Explanation
    from .views.dashboard.widget import Dashboard


def _table(name: str, doc: str) -> cached_property[DataFrame]:
    """Return an attribute that holds what the function of this name in `frames.py` gives."""

    def make(run: Run) -> Any:
        from .analysis.tables import frames

        return getattr(frames, name)(run.history)

    make.__doc__ = doc
    return cached_property(make)


class Run(Recording):
    """What happened, up to the moment that the scheduler stopped. It never changes afterwards.

    Everything is worked out from the trace on first use; numpy and pandas are imported then too.
    """

    __dir__ = showing(
        "bands dashboard definitions events findings groups interleaving jobs messages now order "
        "plot reason records resources save slices state_at stats status steps token waits why"
    )

    #: For a run that `explore` found, the text that replays it. Otherwise None.
    token: str | None = None
    _dashboard: Dashboard | None = None
    _source: ClassVar[Callable[[Run], Source]] = Source  # `magics.live` puts its player here

    def __init__(self, trace: Trace, scheduler: Any = None) -> None:
        self.trace = trace
        self._engine = None if scheduler is None else weakref.ref(scheduler.engine)

    def __getstate__(self) -> dict[str, Any]:
        return {"trace": self.trace, "token": self.token, "_engine": None}

    def _amended(self, **changes: Any) -> Run:
        """Return this run with other facts in its trace, as a verdict on it gives them."""
        run = Run(replace(self.trace, **changes))
        run.token = self.token
        return run

    @property
    def scheduler(self) -> Any:
        """The `Scheduler` that can go on with this run; None once it is closed or restarted."""
        engine = None if self._engine is None else self._engine()
        return None if engine is None or engine.closed else engine.host.facade

    @property
    def status(self) -> str:
        """One of "finished", "paused", "blocked" and "failed"."""
        return self.trace.status

    @property
    def reason(self) -> str:
        """Why it paused or failed, or who waits for what if it is blocked."""
        if self.status == "blocked" and self.trace.recorded:
            texts = [finding.text for finding in self.findings if finding.blocks]
            return "; ".join(filter(None, [self.trace.reason, " ".join(texts)]))
        return self.trace.reason

    @property
    def now(self) -> float:
        """The clock at the end."""
        return self.trace.now

    @property
    def steps(self) -> int:
        """How many slices began."""
        return self.trace.steps

    @property
    def definitions(self) -> list[str]:
        """The line of each magic that the model was built from, in order."""
        return [*self.trace.definitions]

    @cached_property
    def order(self) -> list[str]:
        """Who ran: a name for each slice."""
        names: list[str] = self.history.names[self.history.slices.actor].tolist()
        return names

    events = _table("events", "A row for each event.")
    slices = _table("slices", "A row for each turn on a worker.")
    messages = _table("messages", "A row for each message to one receiver, or value on a channel.")
    jobs = _table("jobs", "A row for each message, and each tasklet that is no daemon or source.")
    groups = _table("groups", "A row for each group of jobs, with its latency and throughput.")
    waits = _table("waits", "A row for each line at which requests waited, and each cause.")
    resources = _table("resources", "A row for each dispatcher, channel, lock and the like.")
    records = _table("records", "A row for each call of `record`.")
    stats = _table("stats", "A row for each tasklet or agent, by name.")
    bands = _table("bands", "A row for each priority, with its waits and its unfinished work.")

    @cached_property
    def interleaving(self) -> DataFrame:
        """A row for each line that ran. It is drawn with a column for each thread."""
        from .views.line_table import line_table

        return line_table(self.history)

    @property
    def findings(self) -> list[Finding]:
        """What looks wrong. A healthy run has none."""
        from .analysis.findings.detect import findings

        return findings(self.history)

    def state_at(self, step: int) -> Snapshot:
        """Return every queue as it was just before a step began: as `run(steps=step)` leaves it."""
        from .analysis.facts.state import state_at

        return state_at(self.history, step)

    def why(self, name: Any, at: float | None = None) -> Explanation:
        """Explain what a tasklet or agent waited for at a time; by default, its longest wait."""
        from .analysis.why.explain import why

        return why(self.history, getattr(name, "name", name), at)

    @property
    def dashboard(self) -> Dashboard:
        """The dashboard as an ipywidget. Its panels, such as `.timeline`, are widgets too."""
        from .views.dashboard.widget import Dashboard

        if self._dashboard is None or self._dashboard.comm is None:
            self._dashboard = Dashboard(Run._source(self))
        return self._dashboard

    def plot(self, *args: Any, **options: Any) -> Any:
        """Return a matplotlib figure of the run.

        The first argument is its kind: "timeline" (the default), "sequence", "waits", "levels",
        "depth", "latency" or "records". Each kind takes `theme`, `title`, `size` and `ax`.
        `between=(start, end)` and `names=[…]` narrow a large run, and `step` is for "waits".
        """
        from .views.plots import plot

        return plot(self.history, *args, **options)

    def save(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Write the dashboard (.html), a figure (.svg, .png, .pdf) or a Perfetto trace (.json)."""
        from .views.save import save

        save(self.history, path, **options)

    def _ipython_display_(self) -> None:
        if kernel() is None or not self.trace.recorded:
            raise NotImplementedError  # IPython then shows the text
        from .views.dashboard.widget import Dashboard

        if length_of(self.trace) > MOST_WORDS:
            Outputs(self, {})
        else:
            Dashboard(Run._source(self), output=True).show()

    def __repr__(self) -> str:
        from .views.summary import summary, untraced

        return summary(self.history) if self.trace.recorded else untraced(self.trace)
