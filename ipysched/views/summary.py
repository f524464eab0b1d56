"""A run as short text. It is the same in every kernel, so that strict nbval can check it."""

from __future__ import annotations

from textwrap import shorten, wrap
from typing import TYPE_CHECKING

from ..analysis.wording import NO_TIME, counted
from ..trace.stops import ASKED, LIMITS
from ..trace.text import clock_text, listing
from ..trace.trace import Trace
from .table import WIDTH, cell, short, text_table

if TYPE_CHECKING:
    from ..analysis.facts.history import History
    from ..analysis.tables.sheets import Sheet

ROWS, BUSIEST, FINDINGS = 12, 3, 8  # the most of each that are shown
TITLE = 20  # characters that fit beside the names of a table's columns
NOTES = {
    "latency_p99": "(latency: the mean time from arrival to end. latency_p99: 99% took no longer.)",
    "tail": "(tail: how much of the slowest 1% of requests' time went on this wait, from 0 to 1.)",
}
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

    lines = [headline(history.trace)]
    if not len(history.actors):
        return "\n".join([f"{lines[0]} There are no tasklets or agents.", *_made_of(history.trace)])
    if history.trace.cause in LIMITS:
        lines.append(REMEDY)
    lines += _made_of(history.trace)
    first, last = ([], []) if history.trace.wall else _figures(history)
    lines += first
    lines += no_time_note(history)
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


def no_time_note(history: History) -> list[str]:
    """Return a warning if the latencies are all 0, only because the requests never sleep."""
    from ..analysis.tables.service import takes_no_time

    return wrap(NO_TIME, WIDTH) if not history.trace.wall and takes_no_time(history) else []


def _figures(history: History) -> tuple[list[str], list[str]]:
    """Return the lines that lead, and the table that follows the order.

    That table is of each tasklet if they are few, and else of the bands if no table leads.
    """
    from ..analysis.tables.service import has_few_requests
    from ..analysis.tables.sheets import band_sheet, leading, record_sheet, request_sheet

    first, lines, last = leading(history, BUSIEST), [], []
    if len(history.actors) <= ROWS and not history.is_agent.any():
        last = _each_tasklet(history)
        if first and first[0] is request_sheet(history) and has_few_requests(history):
            lines = _in_words(history)
            # The table of each tasklet has the waits for a worker, and the time on one.
            dispatchers = {each.name for each in history.trace.dispatchers}
            first = [sheet for sheet in first[1:] if not dispatchers.issuperset(sheet.names)]
    elif not first and not history.is_real[history.actors].all():
        last = sheet_lines(bands) if len((bands := band_sheet(history)).names) else []
    recorded = record_sheet(history)
    first += [recorded._replace(names=recorded.names[:ROWS])] * bool(recorded.names)
    lines += [line for sheet in first for line in ["", *sheet_lines(sheet)]]
    if len(recorded.names) > ROWS:
        lines.append(f"And {len(recorded.names) - ROWS:,} more in run.records.")
    return lines + [""] * bool(first), last


def _each_tasklet(history: History) -> list[str]:
    """Return a row for each tasklet, with no column of zeros. If no time passed, return nothing."""
    from ..analysis.tables.sheets import actor_sheet

    sheet = actor_sheet(history)
    columns = {name: values for name, values in sheet.columns.items() if (values > 0).any()}
    is_timed = columns.keys() - {"priority", "slices"}
    return sheet_lines(sheet._replace(columns=columns)) if is_timed else []


def _in_words(history: History) -> list[str]:
    """Return the figures of a few requests as sentences."""
    from ..analysis.facts.jobs import OUTCOMES, jobs
    from ..analysis.facts.requests import is_request
    from ..analysis.tables.service import request_figures

    job, figures, counts = jobs(history), request_figures(history), []
    for number, outcome in enumerate(OUTCOMES):
        if len(names := history.names[job.actor[is_request(history) & (job.outcome == number)]]):
            counts.append(f"{len(names)} {outcome} ({listing([*map(short, names)], 3)})")
    lines = wrap(f"Jobs: {', '.join(counts)}.", WIDTH)
    if figures["completed"]:
        who = "On average, each" if figures["completed"] > 1 else "The one"
        who += " that completed" * (len(counts) > 1 or figures["completed"] == 1)
        queued = f", and spent {cell(figures['mean_wait'])} of that in queues"
        took = f"{who} took {cell(figures['latency'])} from arrival to end"
        lines += wrap(f"{took}{queued * bool(figures['mean_wait'])}.", WIDTH)
    return lines


def sheet_lines(sheet: Sheet, is_explained: bool = True) -> list[str]:
    rows = zip((short(name, 45) for name in sheet.names), *sheet.columns.values(), strict=False)
    is_long = len(sheet.title) > TITLE  # so it has a line of its own
    lines = text_table(["" if is_long else sheet.title, *sheet.columns], rows)
    if any(sheet.places):
        places = ["place", *sheet.places]
        lines[: len(places)] = (f"{a}  {b}".rstrip() for a, b in zip(lines, places, strict=False))
    notes = [note for column, note in NOTES.items() if column in sheet.columns and is_explained]
    return [short(sheet.title, WIDTH)] * is_long + lines + notes
