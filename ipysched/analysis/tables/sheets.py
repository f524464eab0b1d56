"""The tables of figures that the summary and the dashboard both show."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..facts.arrays import Array
from ..facts.history import History, derived
from ..facts.jobs import first_arrival, jobs
from ..facts.levels import records
from .bands import band_figures
from .resources import COLUMNS, resources
from .service import by_priority, job_figures, population, values_are_requests
from .stats import actor_figures

JOB_COLUMNS = (
    "latency", "latency_p99", "throughput", "mean_wait", "completed", "abandoned", "unfinished",
)  # fmt: skip
ACTOR_COLUMNS = (
    "priority", "slices", "busy", "waiting", "blocked", "asleep", "response", "turnaround",
)  # fmt: skip
BAND_COLUMNS = ("offered", "served", "dropped", "queued", "mean_wait", "p50", "p99")
_ONLY_IF_ANY = ("abandoned", "unfinished", "queued")


class Sheet(NamedTuple):
    """`title` says what one population the rows count."""

    title: str
    names: Sequence[str] | Array
    columns: dict[str, Array]
    actors: Sequence[int] = ()  # for each row, whose lane shows it best, or 0
    places: Sequence[str] = ()  # for each row, its line of code


def _telling(title: str, names: Sequence[str] | Array, columns: dict[str, Array]) -> Sheet:
    """Leave out the columns that apply to no row, and the counts of trouble where there is none."""
    kept = {
        name: values
        for name, values in columns.items()
        if (values > 0 if name in _ONLY_IF_ANY else ~np.isnan(values)).any()
    }
    return Sheet(title, names, kept)


@derived
def _job_sheet(history: History) -> Sheet:
    bands = by_priority(history)
    rows = {f"p{priority}": figures for priority, figures in bands.items()}
    if len(rows) > 1:
        rows = {"all": job_figures(history, np.ones(len(jobs(history)), bool)), **rows}
    columns = {name: np.array([row[name] for row in rows.values()]) for name in JOB_COLUMNS}
    return _telling(f"jobs: {' and '.join(population(history))}", [*rows], columns)


def _resource_sheet(history: History, title: str, rows: Array) -> Sheet:
    table = resources(history)
    return _telling(title, table.names[rows], {name: table.figures[name][rows] for name in COLUMNS})


def leading(history: History, most: int) -> list[Sheet]:
    """Return the figures of the requests, then of the busiest resources; none if no time passed."""
    if history.time[-1] == history.time[0] or history.time[-1] <= first_arrival(history):
        return []
    rows = resources(history).busiest()
    if values_are_requests(history):
        passes = resources(history).kinds[rows] == "channel"
        first = _resource_sheet(history, "channels: values", rows[passes][:most])
        rows = rows[~passes]
    else:
        first = _job_sheet(history)
    # One that nobody held or queued for has nothing to tell.
    figures = resources(history).figures
    rows = rows[(figures["utilisation"][rows] > 0) | (figures["mean_queue"][rows] > 0)]
    sheets = first, _resource_sheet(history, "busiest", rows[:most])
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
