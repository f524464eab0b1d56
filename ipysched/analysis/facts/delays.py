"""The waits that hold requests up, and the cause of each: a resource, or a library's own call."""

import re
from typing import NamedTuple

import numpy as np

from ...trace import kinds as k
from ...trace.places import is_users
from .arrays import Array, among, keyed, pick, where
from .errands import Pieces, critical_paths, errands, own_time, server_queues
from .groups import actor_groups
from .history import History, derived
from .jobs import contended, jobs
from .messages import transfers
from .requests import is_request, owners
from .spans import ASLEEP, BLOCKED, PARKED, READY, RUNNING
from .waits import waits

_REPEAT = re.compile(r"#\d+$")


class Delays(NamedTuple):
    """A row for each span in which time passed. Sorted by span."""

    span: Array
    length: Array  # but for any of it that a helper was working
    queues: Array  # True unless it waits for a message, an event or the like, in the user's code


def without_repeat(name: str) -> str:
    """Return "reply" for "reply#12"."""
    return _REPEAT.sub("", name)


def _sources_of(history: History, sites: Array) -> Array:
    """Return each site's index in the trace's `sources`, or -1."""
    return np.searchsorted([source.base for source in history.trace.sources], sites, "right") - 1


@derived
def _named_queues(history: History) -> Array:
    """Return a mask, by resource, of the locks and channels that have names, and real calls."""
    mask: Array = contended(history) | history.is_channel
    for at in where(mask).tolist():
        role, name, *_ = history.trace.resources[at]
        mask[at] = without_repeat(name) != role
    mask |= np.array([each.role == "call" for each in history.trace.resources], bool)
    return mask


def resources_of(history: History, rows: Array) -> Array:
    """Return the resource that each of these spans waits for, or -1."""
    events, begin = history.events, history.spans.begin[rows]
    waiting = among(events.kind[begin], k.WAIT, k.WAIT_SEND, k.WAIT_RECEIVE)
    return np.where(waiting, events.arg[begin], -1)


def sites_of_waits(history: History, rows: Array) -> Array:
    """Return where each of these spans waits. A thread's sleep is the whole of a turn."""
    spans = history.spans
    event = np.where(spans.state[rows] == RUNNING, spans.finish[rows], spans.begin[rows])
    return history.site_at(spans.actor[rows], event)


@derived
def _calls(history: History) -> list[str]:
    """Return the library's call of each source. To ask a library for a sleep is no wait."""
    calls = (source.call for source in history.trace.sources)
    return ["" if call.rpartition(".")[2] == "sleep" else call for call in calls]


def in_library(history: History, rows: Array) -> Array:
    """Return a mask of the spans that wait or sleep in a call to a library."""
    spans, events = history.spans, history.events
    if not any(_calls(history)):
        return np.zeros(len(rows), bool)
    sleeps = spans.state[rows] == RUNNING
    event = np.where(sleeps, spans.finish[rows], spans.begin[rows])
    waiting = among(spans.state[rows], BLOCKED, ASLEEP) | sleeps & (
        events.kind_at(event) == k.AWOKE
    )
    source = _sources_of(history, events.sites.at(event))
    mask: Array = waiting & pick(np.array(_calls(history)) != "", source, False)
    return mask


def _calling(history: History, rows: Array) -> Array:
    """Return the source of each span whose cause is a library's call, and -1 for the others."""
    named = pick(_named_queues(history), resources_of(history, rows), False)
    sites = np.where(in_library(history, rows) & ~named, sites_of_waits(history, rows), -1)
    return _sources_of(history, sites)


@derived
def _calling_by_span(history: History) -> Array:
    return _calling(history, np.arange(len(history.spans.state), dtype=np.int32))


def call_of(history: History, span: int) -> str:
    """Return the library's call that is the cause of a span's wait, or "" if none is."""
    source = _calling_by_span(history)[span] if any(_calls(history)) else -1
    return _calls(history)[source] if source >= 0 else ""


@derived
def lends(history: History) -> Array:
    """Return a mask, by resource, of the channels that are pools: what is taken is put back."""
    values, owner, size = transfers(history), owners(history), len(history.trace.resources)
    party = np.where(owner > 0, owner, np.arange(len(owner), dtype=np.int32))
    taken = values.receiver > 0
    takers = np.unique(keyed(values.via[taken], party[values.receiver[taken]]))
    returned = np.isin(keyed(values.via, party[values.sender]), takers)
    returns, takings = (np.bincount(values.via[rows], minlength=size) for rows in (returned, taken))
    buffered = np.array([each.size > 0 for each in history.trace.resources], bool)
    shared = np.bincount(takers >> 32, minlength=size) > 1
    mask: Array = buffered & shared & (2 * returns >= takings)
    return mask


@derived
def helped_paths(history: History) -> Pieces:
    """Return the critical paths of the requests that ever waited for a helper."""
    job, spans = jobs(history), history.spans
    helped = np.bincount(spans.actor[errands(history).span], minlength=len(history.names)) > 0
    rows = where(is_request(history) & helped[job.actor])
    return critical_paths(history, job.actor[rows], job.arrived[rows], job.ended[rows])


@derived
def delays(history: History) -> Delays:
    """Return the waits of requests and of their helpers, and everybody's for locks and pools.

    So a daemon's idle time is left out, and so is the wait of `main` for the end.
    """
    spans, time, wait = history.spans, history.time, waits(history)
    queues = np.zeros(len(spans.state), bool)
    borrows = lends(history)[wait.resource] & (wait.side == k.WAIT_RECEIVE)
    queues[wait.span[contended(history)[wait.resource] | borrows]] = True
    serves = (owners(history) > 0)[spans.actor]
    serves[helped_paths(history).span] = True

    rows = where(queues | serves | history.is_daemon[spans.actor])
    rows = rows[time[spans.finish[rows]] > time[spans.begin[rows]]]
    state, library = spans.state[rows], in_library(history, rows)
    # A daemon that calls a library from the user's code is at work, though no request waits for it.
    daemons = where(library & ~serves[rows])
    users = np.array([is_users(source.file) for source in history.trace.sources], bool)
    library[daemons] = pick(users, _sources_of(history, sites_of_waits(history, rows[daemons])), 0)
    queueing = queues[rows] | library | (serves[rows] & (state == READY))
    queueing |= server_queues(history, rows) >= 0
    counted = queueing | (serves[rows] & among(state, BLOCKED, PARKED))
    counted &= ~history.is_agent[spans.actor[rows]]
    rows, queueing = rows[counted], queueing[counted]
    length = own_time(history, rows, spans.begin[rows], spans.finish[rows])
    return Delays(rows[length > 0], length[length > 0], queueing[length > 0])


def delay_of(history: History, rows: Array) -> Array:
    """Return each span's row of `delays`, or -1."""
    delayed = delays(history).span
    at = np.searchsorted(delayed, rows)
    return np.where(pick(delayed, at, -1) == rows, at, -1)


@derived
def job_waits(history: History) -> Array:
    """Return how long each job was queued. For a request, that counts the helpers it waited for."""
    job, delay, path, size = (
        jobs(history),
        delays(history),
        helped_paths(history),
        len(history.names),
    )
    own = np.bincount(history.spans.actor[delay.span], delay.length * delay.queues, size)
    queues = pick(delay.queues, delay_of(history, path.span), False)
    helped = np.bincount(path.actor, minlength=size) > 0
    waited = np.where(helped, np.bincount(path.actor, path.length * queues, size), own)
    at_least = job.ready + job.queued  # which is all, for a message or a driver
    total: Array = np.where(job.demand < 0, np.maximum(waited[job.actor], at_least), at_least)
    return total.round(9)


@derived
def causes(history: History) -> tuple[Array, list[str]]:
    """Return the cause of each of `delays`, as an index into some names.

    Resources whose names differ only in a repeat's number, such as each request's own, are one.
    """
    spans, events, rows = history.spans, history.events, delays(history).span
    numbers: dict[str, int] = {}
    cause = np.full(len(rows), -1, np.int32)

    def name(mask: Array, index: Array, names: Array | list[str]) -> None:
        at = where(mask & (cause < 0))
        used, which = np.unique(index[at], return_inverse=True)
        found = [numbers.setdefault(names[each], len(numbers)) for each in used.tolist()]
        cause[at] = np.array(found, np.int32)[which]

    resource, begin = resources_of(history, rows), spans.begin[rows]
    source, queue = _calling(history, rows), server_queues(history, rows)
    resource = np.where(queue >= 0, queue, resource)  # and not whatever brings the answer
    name(source >= 0, source, _calls(history))
    name(resource >= 0, resource, [*map(without_repeat, history.resource_names)])
    dispatchers = [each.name for each in history.trace.dispatchers]
    name(spans.state[rows] == READY, history.dispatcher[spans.actor[rows]], dispatchers)
    group, groups = actor_groups(history)
    joins = events.kind[begin] == k.JOIN
    name(joins, group[events.arg[begin] * joins], [f"{each}'s end" for each in groups])
    name(cause < 0, events.kind[begin], [each.name for each in k.TABLE])
    return cause, [*numbers]
