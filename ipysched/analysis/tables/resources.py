"""How busy each dispatcher, lock, semaphore and channel was, and how long its queue."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...trace.recorder import Numbering
from ...trace.trace import numbered
from ..facts.arrays import Array, keyed, sum_within, where
from ..facts.delays import lends
from ..facts.history import History, derived
from ..facts.jobs import contended, first_arrival
from ..facts.levels import capacities, first_capacities, levels
from ..facts.visits import FATES, SERVED, Stretches, uses, visits
from ..facts.waits import holds
from .percentiles import percentiles

COLUMNS = ("capacity", "utilisation", *FATES, "throughput", "mean_queue", "mean_wait", "p99")


@dataclass(frozen=True)
class Resources:
    """`figures` holds each of `COLUMNS`, with NaN where it does not apply."""

    names: Array
    kinds: Array
    figures: dict[str, Array]

    def busiest(self) -> Array:
        """Return the rows of those that were used: the fullest first, then the longest queue."""
        figures = self.figures
        used = sum(figures[name] for name in FATES) > 0
        keys = [-np.nan_to_num(figures[name]).round(6) for name in ("mean_queue", "utilisation")]
        order = np.lexsort(keys)
        rows: Array = order[(used | (figures["utilisation"] > 0))[order]]
        return rows


def _area(history: History, stretches: Stretches, since: float, size: int, depth: Any = 1) -> Array:
    """Return, for each resource, the total length of its stretches from a time on."""
    lasted = history.time[stretches.leave].clip(since)
    lasted -= history.time[stretches.enter].clip(since)
    return np.bincount(stretches.resource, lasted * depth, size).astype(float)


def _excess(history: History, since: float, capacity: Array) -> Array:
    """Return the area by which holders outnumbered the capacity, as readers that share do."""
    held = holds(history)
    resource = np.tile(held.resource, 2) + len(history.trace.dispatchers)
    event = np.concatenate([held.enter, held.leave])
    order = np.argsort(keyed(resource, event), kind="stable")
    resource = resource[order]
    inside = sum_within(resource, np.where(order < len(held.enter), np.int8(1), np.int8(-1)))
    rows = where(inside > capacity[resource])
    event = event[order]
    excess = Stretches(resource[rows], event[rows], event[rows + 1])
    return _area(history, excess, since, len(capacity), (inside[rows] - capacity[resource[rows]]))


def _capacities(history: History, since: float) -> tuple[Array, Array]:
    """Return each capacity's mean over time, from a time on, and the most that it ever was."""
    mean, peak = first_capacities(history).copy(), first_capacities(history).copy()
    for at, level in capacities(history).items():
        average = level.mean(since, history.time[-1])
        mean[at], peak[at] = level.values[-1] if np.isnan(average) else average, level.values.max()
    return mean, peak


def resources_since(history: History, warmup: float) -> Resources:
    """Return the figures from a time on, or from the first arrival if that is later."""
    trace, since = history.trace, max(warmup, first_arrival(history))
    pools, infos = trace.dispatchers, trace.resources
    roles = ["thread" if each.thread else "dispatcher" for each in pools]
    kinds = np.array(roles + [each.role for each in infos], object)
    capacity, peak = _capacities(history, since)
    size, lasted = len(kinds), history.time[-1] - since or np.nan

    used = -_excess(history, since, peak)
    for stretches in uses(history):
        used += _area(history, stretches, since, size)
    sums = {name: np.zeros(size, int) for name in (*FATES, "passed", "got in")}
    queued, waited, p99 = np.zeros(size), np.zeros(size), np.full(size, np.nan)
    for visit, queues in visits(history):
        recent, served = history.time[visit.enter] >= since, visit.fate == SERVED
        masks = {name: recent & (visit.fate == fate) for fate, name in enumerate(FATES)}
        masks["passed"] = served & (history.time[visit.leave] >= since)
        masks["got in"] = recent & visit.got_in
        for name, mask in masks.items():
            sums[name] += np.bincount(visit.resource[mask], minlength=size)
        keys, waits = visit.resource[masks["got in"]], visit.wait[masks["got in"]]
        queued += _area(history, queues, since, size)
        waited += np.bincount(keys, waits, size)
        p99 = np.fmax(p99, *percentiles(keys, waits, size, 99))
        del visit, queues, keys, waits
    passed, got_in = sums.pop("passed"), sums.pop("got in")

    # A semaphore that others release is a signal, which nobody can be said to hold.
    taken = np.concatenate([np.zeros(len(pools), bool), contended(history)])
    signal = taken.copy()
    signal[holds(history).resource + len(pools)] = False
    signal[len(pools) :] |= lends(history)  # nor is it known how many values a pool has in all
    for at, level in levels(history).items():  # a container is as full as its level
        used[at + len(pools)] = level.mean(since, history.time[-1]) * lasted
        signal[at + len(pools)] = False
    with np.errstate(invalid="ignore", divide="ignore"):
        rates = {
            "utilisation": np.where(
                signal | (capacity == 0) | np.isinf(capacity), np.nan, used / capacity / lasted
            ),
            "throughput": np.where(passed > 0, passed / lasted, np.nan),
            "mean_queue": queued / lasted,
            "mean_wait": waited / got_in,
            "p99": p99,
        }
    figures = {
        **sums,
        "capacity": np.where(np.isinf(capacity), np.nan, capacity),
        **{name: each.round(12) for name, each in rates.items()},
    }

    listed = (peak > 0) | taken | (kinds == "channel")
    listed[: len(pools)] = [not each.calls for each in pools]  # a thread pool has a row of its own
    rows = where(listed)
    pool_names = dict.fromkeys(each.name for each in pools)
    numbering = Numbering()  # threads may share a name
    names = [numbered(each.name, numbering.next(each.name)) for each in pools]
    names += [f"{e.name} ({e.role})" if e.name in pool_names else e.name for e in infos]
    return Resources(
        np.array(names, object)[rows], kinds[rows], {name: figures[name][rows] for name in COLUMNS}
    )


@derived
def resources(history: History) -> Resources:
    return resources_since(history, 0.0)
