"""A run as short text. It is the same in every kernel, so that strict nbval can check it."""

from __future__ import annotations

from textwrap import shorten, wrap
from typing import TYPE_CHECKING

from ..analysis.wording import NO_TIME, counted
from ..trace.stops import ASKED, LIMITS
from ..trace.text import clock_text
from ..trace.trace import Trace
from .table import WIDTH, short, text_table

if TYPE_CHECKING:
    from ..analysis.facts.history import History
    from ..analysis.tables.sheets import Sheet

ROWS, BUSIEST, FINDINGS = 12, 3, 8  # the most of each that are shown
TITLE = 20  # characters that fit beside the names of a table's columns
REMEDY = (
    "To go on: %run_scheduler --continue, with --limit NAME=N to raise a limit; or run() again."
)


def headline(trace: Trace) -> str:
    when = "on the wall clock" if trace.wall else f"at time {clock_text(trace.now)}"
    steps = counted(trace.steps, "step")
    asked = trace.cause in ASKED
    reason = ", as asked" if asked else f": {trace.reason}" if trace.reason else ""
    cut = f" The trace was cut: it begins at step {trace.first_step:,}." if trace.first_step else ""
    return f"{trace.status.capitalize()} {when} after {steps}{reason}.{cut}"


def _made_of(trace: Trace) -> list[str]:
    """Return the definitions that a notebook's run used, in a few lines at most."""
    # Each is kept in one piece.
    text = "; ".join(line.replace(" ", "\0") for line in trace.definitions)
    more = " and more: see run.definitions"
    lines = wrap(
        text,
        WIDTH,
        initial_indent="Definitions: ",
        subsequent_indent="  ",
        break_on_hyphens=False,
        max_lines=3,
        placeholder=more,
    )
    return [line.replace("\0", " ") for line in lines]


def untraced(trace: Trace) -> str:
    """Return all that can be said of a run that kept no trace."""
    return "\n".join([headline(trace), *_made_of(trace)])


def summary(history: History) -> str:
    from ..analysis.findings.detect import findings
    from ..analysis.tables.service import takes_no_time

    lines = [headline(history.trace)]
    if not len(history.actors):
        return "\n".join([f"{lines[0]} There are no tasklets or agents.", *_made_of(history.trace)])
    if history.trace.cause in LIMITS:
        lines.append(REMEDY)
    lines += _made_of(history.trace)
    first, last = ([], []) if history.trace.wall else _figures(history)
    lines += first
    if not history.trace.wall and takes_no_time(history):
        lines += wrap(NO_TIME, WIDTH)
    if len(history.slices):
        order = " ".join(map(short, history.names[history.slices.actor[:WIDTH]]))
        lines.append(shorten(f"Order: {order}", WIDTH, placeholder=" …", break_on_hyphens=False))
    lines += last
    # On the wall clock, the other findings depend on how fast the machine was.
    results = [each for each in findings(history) if each.blocks or not history.trace.wall]
    lines += [repr(finding) for finding in results[:FINDINGS]]
    if len(results) > FINDINGS:
        lines.append(f"And {len(results) - FINDINGS:,} more in run.findings.")
    return "\n".join(lines)


def _figures(history: History) -> tuple[list[str], list[str]]:
    """Return the tables that lead, and those that follow the order.

    These are of each tasklet if they are few, and else of the bands unless jobs have told more.
    """
    from ..analysis.tables.sheets import actor_sheet, band_sheet, leading, record_sheet

    first, last = leading(history, BUSIEST), []
    recorded = record_sheet(history)
    is_real = history.is_real[history.actors].all()  # so it has no priorities
    if len(history.actors) <= ROWS and not history.is_agent.any():
        last = [actor_sheet(history)]
        del last[0].columns["asleep"]
        if is_real:
            del last[0].columns["priority"]
    elif not is_real and (not first or "throughput" not in first[0].columns):
        last = [band_sheet(history)]
    first += [recorded._replace(names=recorded.names[:ROWS])] * bool(recorded.names)
    spaced = [line for sheet in first for line in ["", *_lines(sheet)]] + [""] * bool(first)
    if len(recorded.names) > ROWS:
        spaced.insert(-1, f"And {len(recorded.names) - ROWS:,} more in run.records.")
    return spaced, [line for sheet in last if len(sheet.names) for line in _lines(sheet)]


def _lines(sheet: Sheet) -> list[str]:
    rows = zip((short(name, 45) for name in sheet.names), *sheet.columns.values(), strict=False)
    is_long = len(sheet.title) > TITLE  # so it has a line of its own
    lines = text_table(["" if is_long else sheet.title, *sheet.columns], rows)
    if any(sheet.places):
        places = ["place", *sheet.places]
        lines[: len(places)] = (f"{a}  {b}".rstrip() for a, b in zip(lines, places, strict=False))
    return [short(sheet.title, WIDTH)] * is_long + lines
