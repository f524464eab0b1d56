"""How busy each dispatcher, lock, semaphore and channel was, and how long its queue."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, grouped, sum_within, where
from .history import History, derived
from .jobs import contended, first_arrival
from .levels import levels
from .visits import FATES, SERVED, Stretches, uses, visits
from .waits import holds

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


def _area(history: History, stretches: Stretches, since: float, size: int) -> Array:
    """Return, for each resource, the total length of its stretches from a time on."""
    time = np.maximum(history.time, since)
    return np.bincount(stretches.resource, time[stretches.leave] - time[stretches.enter], size)


def _excess(history: History, since: float, capacity: Array) -> Array:
    """Return the area by which holders outnumbered the capacity, as readers that share do."""
    held = holds(history)
    resource = np.tile(held.resource, 2) + len(history.trace.dispatchers)
    event = np.concatenate([held.enter, held.leave])
    order = np.argsort(resource.astype(np.int64) << 32 | event, kind="stable")
    resource, time = resource[order], np.maximum(history.time[event[order]], since)
    inside = sum_within(resource, np.where(order < len(held.enter), 1, -1))
    over = (inside - capacity[resource]).clip(0)
    return np.bincount(resource[:-1], over[:-1] * np.diff(time), len(capacity))


def _sorted_within(keys: Array, values: Array) -> Array:
    order = np.argsort(values)
    ordered: Array = values[order][grouped(keys[order])]
    return ordered


def _p99(keys: Array, values: Array, counts: Array) -> Array:
    """Return each key's percentile, as `numpy.percentile` has it."""
    ordered = np.append(_sorted_within(keys, values), np.nan)
    within = 0.99 * (counts - 1)
    low = np.where(counts > 0, np.cumsum(counts) - counts + within.astype(int), -1)
    high = np.where(counts > 1, low + 1, low)
    percentile: Array = ordered[low] + (ordered[high] - ordered[low]) * (within % 1)
    return percentile


def resources_since(history: History, warmup: float) -> Resources:
    """Return the figures from a time on, or from the first arrival if that is later."""
    trace, since = history.trace, max(warmup, first_arrival(history))
    pools, infos = trace.dispatchers, trace.resources
    kinds = np.array(["dispatcher"] * len(pools) + [each.role for each in infos], object)
    capacity = np.array([each.workers for each in pools] + [each.size for each in infos], float)
    size, lasted = len(kinds), history.time[-1] - since or np.nan

    visit, queues = visits(history)
    recent = history.time[visit.enter] >= since
    figures = {
        name: np.bincount(visit.resource[recent & (visit.fate == fate)], minlength=size)
        for fate, name in enumerate(FATES)
    }
    served = visit.fate == SERVED
    passed = np.bincount(visit.resource[served & (history.time[visit.leave] >= since)], None, size)
    keys, waits = visit.resource[served & recent], visit.wait[served & recent]
    del visit
    used = _area(history, uses(history), since, size).astype(float)
    used -= _excess(history, since, capacity)

    # A semaphore that others release is a signal, which nobody can be said to hold.
    taken = np.concatenate([np.zeros(len(pools), bool), contended(history)])
    signal = taken.copy()
    signal[holds(history).resource + len(pools)] = False
    for at, level in levels(history).items():  # a container is as full as its level
        used[at + len(pools)] = level.mean(since, history.time[-1]) * lasted
        signal[at + len(pools)] = False
    with np.errstate(invalid="ignore", divide="ignore"):
        rates = {
            "utilisation": np.where(signal | (capacity == 0), np.nan, used / capacity / lasted),
            "throughput": np.where(passed > 0, passed / lasted, np.nan),
            "mean_queue": _area(history, queues, since, size) / lasted,
            "mean_wait": np.bincount(keys, waits, size) / figures["served"],
            "p99": _p99(keys, waits, figures["served"]),
        }
    figures |= {"capacity": capacity, **{name: each.round(12) for name, each in rates.items()}}

    rows = where((capacity > 0) | taken | (kinds == "channel"))
    pool_names = dict.fromkeys(each.name for each in pools)
    names = [each.name for each in pools]
    names += [f"{e.name} ({e.role})" if e.name in pool_names else e.name for e in infos]
    return Resources(
        np.array(names, object)[rows], kinds[rows], {name: figures[name][rows] for name in COLUMNS}
    )


@derived
def resources(history: History) -> Resources:
    return resources_since(history, 0.0)
