"""The tables of figures that the summary and the dashboard both show."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...trace.text import listing
from ..facts.arrays import Array
from ..facts.history import History, derived
from ..facts.jobs import first_arrival, jobs
from ..facts.levels import records
from ..facts.requests import FEW_JOBS, group_names, is_request
from .bands import band_figures
from .profile import FIGURES, profile, slowest
from .resources import COLUMNS, resources
from .service import (
    JOB_COLUMNS,
    by_group,
    by_priority,
    has_few_requests,
    request_figures,
    values_are_requests,
)
from .stats import actor_figures

ACTOR_COLUMNS = (
    "priority", "slices", "busy", "waiting", "blocked", "asleep", "response", "turnaround",
)  # fmt: skip
BAND_COLUMNS = ("offered", "served", "dropped", "queued", "mean_wait", "p50", "p99")
_ONLY_IF_ANY = ("abandoned", "unfinished", "queued")
_PERCENTILES, _SAMPLES = ("latency_p99", "p99"), ("completed", "served", "count")


class Sheet(NamedTuple):
    """`title` says what one population the rows count."""

    title: str
    names: Sequence[str] | Array
    columns: dict[str, Array]
    actors: Sequence[int] = ()  # for each row, whose lane shows it best, or 0
    places: Sequence[str] = ()  # for each row, its line of code


def _telling(title: str, names: Sequence[str] | Array, columns: dict[str, Array]) -> Sheet:
    """Leave out the columns that tell nothing.

    Those apply to no row, or count trouble where there is none, or are percentiles of a few values.
    """
    is_few = all((columns[name] <= FEW_JOBS).all() for name in _SAMPLES if name in columns)
    kept = {
        name: values
        for name, values in columns.items()
        if (values > 0 if name in _ONLY_IF_ANY else ~np.isnan(values)).any()
        and not (is_few and name in _PERCENTILES)
    }
    return Sheet(title, names, kept)


@derived
def request_sheet(history: History) -> Sheet:
    """A row's name links to its slowest request."""
    job, time, bands = jobs(history), history.time, by_priority(history)
    if not bands:
        return Sheet("", [], {})
    rows = {"all": request_figures(history)}
    actors = job.actor[slowest(history)[:1]].tolist()
    if len(bands) > 1:
        rows |= {f"p{priority}": figures for priority, figures in bands.items()}
        latency = np.where(is_request(history), time[job.ended] - time[job.arrived], -1)
        actors += [int(job.actor[np.where(job.priority == p, latency, -1).argmax()]) for p in bands]
    columns = {name: np.array([row[name] for row in rows.values()]) for name in JOB_COLUMNS}
    groups = listing(group_names(history, is_request(history)), 3)
    return _telling(f"requests: {groups}", [*rows], columns)._replace(actors=actors)


def group_sheet(history: History, most: int) -> Sheet:
    """The groups with most jobs come first."""
    names, figures = by_group(history)
    rows = np.argsort(-figures["offered"], kind="stable")[:most]
    return _telling("groups", names[rows], {name: figures[name][rows] for name in JOB_COLUMNS})


def wait_sheet(history: History, most: int) -> Sheet:
    """A row's name links to whoever waited longest."""
    table = profile(history).only(np.arange(min(most, len(profile(history)))))
    sheet = _telling("waits", table.cause, {name: getattr(table, name) for name in FIGURES})
    if has_few_requests(history):
        sheet.columns.pop("tail", None)
    return sheet._replace(actors=table.actor.tolist(), places=table.place.tolist())


def _resource_sheet(history: History, title: str, rows: Array) -> Sheet:
    table = resources(history)
    return _telling(title, table.names[rows], {name: table.figures[name][rows] for name in COLUMNS})


def leading(history: History, most: int) -> list[Sheet]:
    """Return the figures of the requests, their longest waits, and the busiest resources.

    There are none if no time passed.
    """
    if history.time[-1] == history.time[0] or history.time[-1] <= first_arrival(history):
        return []
    table = resources(history)
    rows = table.busiest()
    if values_are_requests(history):
        passes = table.kinds[rows] == "channel"
        sheets = [_resource_sheet(history, "channels: values", rows[passes][:most])]
        rows = rows[~passes]
    else:
        sheets = [request_sheet(history), wait_sheet(history, most)]
        rows = rows[table.kinds[rows] != "thread"]  # nobody ever queues for one
    # One that nobody held or queued for has nothing to tell.
    rows = rows[(table.figures["utilisation"][rows] > 0) | (table.figures["mean_queue"][rows] > 0)]
    sheets.append(_resource_sheet(history, "busiest", rows[:most]))
    return [sheet for sheet in sheets if len(sheet.names)]


def record_sheet(history: History) -> Sheet:
    """`mean` is over time."""
    found = records(history)
    rows = [
        (each.mean(0, history.time[-1]), each.values.min(), each.values.max(), each.values[-1])
        for each in found.values()
    ]
    columns = zip(("mean", "least", "most", "last"), np.reshape(rows, (-1, 4)).T, strict=True)
    return Sheet("recorded", [*found], dict(columns))


def actor_sheet(history: History) -> Sheet:
    figures = actor_figures(history)
    return Sheet("", history.names[history.actors], {name: figures[name] for name in ACTOR_COLUMNS})


def band_sheet(history: History) -> Sheet:
    bands = band_figures(history)
    columns = {n: np.array([getattr(band, n) for band in bands.values()]) for n in BAND_COLUMNS}
    return Sheet("", [f"p{priority} {band.unit}" for priority, band in bands.items()], columns)
