"""Numbers over time: those a model records, how full its containers are, and its capacities."""

from typing import NamedTuple

import numpy as np

from ...trace import kinds as k
from .arrays import Array, groups
from .history import History, derived


class Level(NamedTuple):
    """Each value holds from its time until the next, and the last until the end."""

    times: Array
    values: Array

    def mean(self, since: float, end: float) -> float:
        """Return the mean over time, from a time or from the first value on."""
        lasted = np.diff(np.maximum(self.times, since), append=max(end, since))
        return round(float(np.average(self.values, weights=lasted)), 12) if lasted.any() else np.nan


@derived
def levels(history: History) -> dict[int, Level]:
    """Return the level of each resource that has one."""
    events, rows = history.events, history.events.of(k.LEVEL)
    resource, times, values = events.arg[rows], history.time[rows], events.values.at(rows)
    return {int(resource[each[0]]): Level(times[each], values[each]) for each in groups(resource)}


@derived
def capacities(history: History) -> dict[int, Level]:
    """Return each capacity that was changed. The dispatchers are numbered before the resources."""
    trace, events = history.trace, history.events
    rows = events.of(k.CAPACITY, k.WORKERS)
    resource = events.arg[rows] + len(trace.dispatchers) * (events.kind[rows] == k.CAPACITY)
    return {
        int(resource[each[0]]): Level(
            np.append(0, history.time[rows[each]]),
            np.append(first_capacities(history)[resource[each[0]]], events.values.at(rows[each])),
        )
        for each in groups(resource)
    }


@derived
def first_capacities(history: History) -> Array:
    """Return the workers of each dispatcher, and then the size of each resource, as it was made."""
    pools, resources = history.trace.dispatchers, history.trace.resources
    return np.array([each.workers for each in pools] + [each.size for each in resources], float)


def records(history: History) -> dict[str, Level]:
    """Return the levels that came from `record`, by name."""
    names = history.resource_names
    return {names[at]: each for at, each in levels(history).items() if history.is_record[at]}


def outline(
    times: Array, values: Array, left: float, right: float, columns: int
) -> tuple[Array, Array]:
    """Return the steps between two times. Of very many, each column keeps its extremes and last."""
    first, stop = np.searchsorted(times, [left, max(left, right)], "right")
    x = np.concatenate([[left], times[first:stop]])
    y = np.concatenate([[0], values])[first : stop + 1]
    if len(x) > 3 * columns:
        starts = np.unique(np.searchsorted(x, np.linspace(left, x[-1], columns)))
        lasts = np.concatenate([starts[1:], [len(x)]]) - 1
        extremes = [np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts), y[lasts]]
        x, y = np.repeat(x[starts], 3), np.ravel(extremes, "F")
    return np.concatenate([x, [max(left, right)]]), np.concatenate([y, y[-1:]])
