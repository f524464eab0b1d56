"""A profile of waiting: how long was spent at each line, for each cause."""

from dataclasses import dataclass

import numpy as np

from ...trace import kinds as k
from ..facts.arrays import Array, Columns, keyed, pick, where
from ..facts.delays import causes, delay_of, delays, resources_of, sites_of_waits
from ..facts.errands import critical_paths
from ..facts.groups import actor_groups
from ..facts.history import History, derived
from ..facts.jobs import COMPLETED, jobs
from ..facts.lookups import site_text
from ..facts.messages import demands
from ..facts.requests import FEW_JOBS, is_request, owners
from .percentiles import percentiles

SLOWEST = 0.01  # the share of the requests that is the tail
FIGURES = ("count", "total", "mean", "p99", "tail")


@dataclass(frozen=True)
class Profile(Columns):
    """A row for each place and cause, the longest total first."""

    place: Array
    cause: Array
    count: Array
    total: Array
    mean: Array
    p99: Array
    tail: Array
    actor: Array  # who had the longest of these waits


def slowest(history: History, warmup: float = 0.0) -> Array:
    """Return the rows of `jobs` of the slowest 1% of the requests, the slowest first.

    One that is unfinished counts with its age, because it may well be the slowest of all. But a few
    jobs of whose group none ever completes, among many that do, only run in the background.
    """
    job, time = jobs(history), history.time
    rows = where(is_request(history) & (time[job.arrived] >= warmup))
    group, done = actor_groups(history).of_actor[job.actor[rows]], job.outcome[rows] == COMPLETED
    if done.sum() > FEW_JOBS:
        rows = rows[((np.bincount(group, done) > 0) | (np.bincount(group) > FEW_JOBS))[group]]
    latency = (time[job.ended[rows]] - time[job.arrived[rows]]).round(9)
    return rows[np.argsort(-latency, kind="stable")[: int(np.ceil(SLOWEST * len(rows)))]]


def _tail_shares(history: History, warmup: float, posts: Array) -> Array:
    """Return the share of the tail's latency of each of `delays`, and then of these messages."""
    job, time, rows = jobs(history), history.time, slowest(history, warmup)
    own = rows[job.demand[rows] < 0]
    path = critical_paths(history, job.actor[own], job.arrived[own], job.ended[own])
    size = len(delays(history).span)
    of_delays = np.bincount(delay_of(history, path.span) + 1, path.length, size + 1)[1:]
    lengths = np.concatenate([of_delays, job.ready[posts] * np.isin(posts, rows)])
    shares: Array = lengths / ((time[job.ended[rows]] - time[job.arrived[rows]]).sum() or np.nan)
    return shares


def _handlers(history: History, rows: Array) -> Array:
    """Return the site of each of these demands' handlers, or -1 if none of its kind was handled."""
    events, sites = history.events, np.full(len(history.trace.routes), -1)
    handled = events.of(k.HANDLE)
    sites[events.arg[handled]] = events.sites.at(handled)
    found: Array = sites[demands(history).route[rows]]
    return found


def profile_since(history: History, warmup: float) -> Profile:
    """Return the profile of the waits that began from a time on. Those not over count so far."""
    spans, job, delay = history.spans, jobs(history), delays(history)
    (cause, names), pools = causes(history), [each.name for each in history.trace.dispatchers]
    posts = where((job.demand >= 0) & (job.ready > 0))  # a message waits for a worker too
    actor = np.concatenate([spans.actor[delay.span], job.actor[posts]])
    cause = np.concatenate([cause, len(names) + history.dispatcher[job.actor[posts]]])
    sites = [sites_of_waits(history, delay.span), _handlers(history, job.demand[posts])]
    resource = np.concatenate([resources_of(history, delay.span), np.full(len(posts), -1)])
    length = np.concatenate([delay.length, job.ready[posts]])
    tail = _tail_shares(history, warmup, posts)
    recent = history.time[np.concatenate([spans.begin[delay.span], job.arrived[posts]])] >= warmup
    actor, cause, site, resource, length, tail = (
        each[recent] for each in (actor, cause, np.concatenate(sites), resource, length, tail)
    )

    keys, row = np.unique(keyed(history.lines_of(site), cause), return_inverse=True)
    count, total = np.bincount(row, minlength=len(keys)), np.bincount(row, length, len(keys))
    worst = np.zeros(len(keys), np.int64)
    longest = np.zeros(len(keys))
    np.maximum.at(longest, row, length)
    at = where(length == longest[row])[::-1]
    worst[row[at]] = at
    labels = np.array([*names, *pools], object)[cause[worst]]
    # Where all the waits are for one resource, it goes by its full name.
    alone = np.bincount(row, resource != resource[worst][row], len(keys)) == 0
    full = pick(history.resource_names, resource[worst], "")
    repeats = [name.startswith(f"{label}#") for name, label in zip(full, labels, strict=True)]
    owner = owners(history)[actor[worst]]
    table = Profile(
        place=np.array([site_text(history, each) for each in site[worst].tolist()], object),
        cause=np.where(alone & np.array(repeats, bool), full, labels),
        count=count,
        total=total.astype(float).round(9),
        mean=(total / count).round(9),
        p99=percentiles(row, length, len(keys), 99)[0].round(9),
        tail=np.bincount(row, tail, len(keys)).astype(float).round(9),
        actor=np.where(owner > 0, owner, actor[worst]),
    )
    return table.only(np.lexsort([worst, -table.total]))


@derived
def profile(history: History) -> Profile:
    return profile_since(history, 0.0)
