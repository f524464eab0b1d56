"""A run as short text. It is the same in every kernel, so that strict nbval can check it."""

from __future__ import annotations

from collections.abc import Sequence
from textwrap import shorten
from typing import TYPE_CHECKING, Any

from ..trace.text import clock_text
from ..trace.trace import Trace, was_asked

if TYPE_CHECKING:
    from ..analysis.history import History

WIDTH = 100
ROWS, FINDINGS = 12, 8  # the most of each that are shown
REMEDY = (
    "To go on: %run_scheduler --continue, with --limit NAME=N to raise a limit; or run() again."
)
ACTOR_COLUMNS = ("priority", "slices", "busy", "waiting", "blocked", "response", "turnaround")
BAND_COLUMNS = ("offered", "served", "dropped", "queued", "mean_wait", "p50", "p99")


def headline(trace: Trace) -> str:
    when = "on the wall clock" if trace.wall else f"at time {clock_text(trace.now)}"
    steps = f"{trace.steps:,} step{'s' * (trace.steps != 1)}"
    asked = was_asked(trace.reason)
    reason = ", as asked" if asked else f": {trace.reason}" if trace.reason else ""
    cut = f" The trace was cut: it begins at step {trace.first_step:,}." if trace.first_step else ""
    return f"{trace.status.capitalize()} {when} after {steps}{reason}.{cut}"


def summary(history: History) -> str:
    from ..analysis.findings import findings

    lines = [headline(history.trace)]
    if not len(history.actors):
        return f"{lines[0]} There are no tasklets or agents."
    if "limit" in history.trace.reason or "budget" in history.trace.reason:
        lines += [REMEDY] * (history.trace.status == "paused")
    if len(history.slices):
        order = " ".join(map(_short, history.names[history.slices.actor[:WIDTH]]))
        lines.append(shorten(f"Order: {order}", WIDTH, placeholder=" …", break_on_hyphens=False))
    if not history.trace.wall:
        lines += _figures(history)
    # On the wall clock, the other findings depend on how fast the machine was.
    results = [each for each in findings(history) if each.blocks or not history.trace.wall]
    lines += [repr(finding) for finding in results[:FINDINGS]]
    if len(results) > FINDINGS:
        lines.append(f"And {len(results) - FINDINGS:,} more in run.findings.")
    return "\n".join(lines)


def _figures(history: History) -> list[str]:
    """Show each tasklet if they are few, and the bands if there are many, or any agents."""
    from ..analysis.bands import band_figures
    from ..analysis.stats import actor_figures

    if len(history.actors) <= ROWS and not history.is_agent.any():
        figures = actor_figures(history)
        names = map(_short, history.names[history.actors])
        return text_table(
            ["", *ACTOR_COLUMNS], [*zip(names, *(figures[c] for c in ACTOR_COLUMNS), strict=True)]
        )
    rows = [
        [f"p{priority} {band.unit}", *(getattr(band, column) for column in BAND_COLUMNS)]
        for priority, band in band_figures(history).items()
    ]
    return text_table(["", *BAND_COLUMNS], rows) if rows else []


def text_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[str]:
    """Return aligned lines: the first column to the left, and the rest to the right."""
    cells = [[*header], *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
        for first, *rest in cells
    ]


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "-" if value != value else clock_text(value if value < 0.001 else round(value, 3))
    return value if isinstance(value, str) else f"{value:,}"


def _short(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= 30 else f"{name[:29]}…"
