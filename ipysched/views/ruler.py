"""Where each event lies along a timeline."""

from dataclasses import dataclass, field

import numpy as np
from matplotlib.ticker import MaxNLocator

from ..analysis.facts.arrays import Array, where
from ..analysis.facts.history import History
from ..analysis.facts.interleaving import interleaving, lines_begun
from ..trace import kinds as k
from ..trace.text import clock_text
from .figure import one_of

AXES = ("auto", "time", "steps", "lines")
LINES = "lines that have run"
CHUNK = 100_000  # rows that are worked on at once, so that a huge run needs little more memory
MOST_STEPS, MOST_INSTANTS = 60, 12  # that get room; with more, time itself would be hard to read

Window = tuple[float, float] | None  # the part of an axis that is shown, or None for all of it


@dataclass(frozen=True)
class Ruler:
    """`x` has an entry for each event, and one for the end."""

    x: Array
    title: str
    left: float
    right: float
    ticks: dict[float, str] = field(default_factory=dict)  # none: positions are their own labels
    instants: list[tuple[float, float]] = field(default_factory=list)  # where time stands still


def ruler_of(history: History, axis: str, between: Window) -> Ruler:
    """Lay out a run. "auto" is time, with room made for the steps that take none."""
    axis, turns, time = one_of(axis, AXES, "axis"), history.slices, history.time
    is_split = history.trace.lines and len(history.events.of(k.STAND))
    if axis == "lines" or (axis == "auto" and is_split and not between):
        if not (rows := interleaving(history).rows):
            raise ValueError("only a failure from explore, or its replay, has its lines recorded")
        x = lines_begun(history).astype(float)
        x[-1] += 0.5 * (history.trace.status == "blocked")
        return Ruler(x, LINES, *window(between, 0, max(len(rows), x[-1])))
    if axis == "steps" or (axis == "auto" and time[0] == time[-1] and not between):
        first = history.trace.first_step
        x = _passed(history, np.arange(len(turns), dtype=np.int32))
        x += first
        x[-1] += 0.5 * (history.trace.status == "blocked")
        return Ruler(x, "step", *window(between, first, x[-1]))
    if axis == "auto" and not between:
        # One that a pause has cut off has only just begun, and would have taken time.
        over = (turns.finish < history.end) | (history.trace.status != "paused")
        instant = where((time[turns.begin] == time[turns.finish]) & over)
        if 0 < len(instant) <= MOST_STEPS and len({*time[turns.begin[instant]]}) <= MOST_INSTANTS:
            return _stretched(history, instant)
    return Ruler(time, time_title(history), *time_window(history, between))


def time_title(history: History) -> str:
    return "seconds" if history.trace.wall else "time"


def time_window(history: History, between: Window) -> tuple[float, float]:
    return window(between, history.time[0], history.time[-1])


def window(between: Window, first: float, last: float) -> tuple[float, float]:
    """Return the range that was asked for, or else the whole, which is never empty."""
    if between is None:
        return float(first), float(last if last > first else first + 1)
    if np.shape(between) != (2,) or not -np.inf < between[0] < between[1] < np.inf:
        raise ValueError(f"between is a start and a later end, such as (0, 10), not {between!r}")
    return float(between[0]), float(between[1])


def _passed(history: History, steps: Array) -> Array:
    """Return how many of these slices have passed by each event, with a part for one under way."""
    passed = np.zeros(history.end + 1)
    bounds = np.append(history.slices.begin[steps], np.int32(history.end))
    for first in range(0, len(steps), CHUNK):
        begin = bounds[first : first + CHUNK + 1]
        finish = np.minimum(history.slices.finish[steps[first : first + CHUNK]], begin[1:])
        counts = first + np.arange(1, 2 * len(finish) + 1) // 2
        events = np.arange(begin[0], begin[-1] + 1)
        passed[events] = np.interp(events, np.ravel([begin[:-1], finish], "F"), counts)
    return passed


def _stretched(history: History, instant: Array) -> Ruler:
    time = history.time
    width = (time[-1] - time[0]) * min(0.03, 0.6 / len(instant))
    x = time + width * _passed(history, instant)
    when = time[history.slices.begin[instant]]
    if history.trace.status == "blocked":  # or the last to block would not be seen to
        x[-1] += width
        when = np.append(when, time[-1])

    def edges(times: Array) -> Array:
        return np.array([times + width * when.searchsorted(times, s) for s in ("left", "right")])

    marks = np.round(MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(time[0], time[-1]), 9)
    marks = marks[(marks >= time[0]) & (marks <= time[-1])]
    return Ruler(
        x,
        f"{time_title(history)} (it stands still in the shaded strips)",
        x[0],
        x[-1],
        dict(zip(edges(marks).mean(0).tolist(), map(clock_text, marks), strict=True)),
        [*zip(*edges(np.unique(when)).tolist(), strict=True)],
    )
