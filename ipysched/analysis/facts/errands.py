"""When a request waits for somebody who is working for it, and so where its time really goes.

The *helper* is one of the request's parts, or a server to which it has handed a value, as a web
framework hands a call to one of its threads.
"""

from dataclasses import dataclass

import numpy as np

from ...trace import kinds as k
from .arrays import Array, Changes, Columns, among, keyed, pick, stacked, where
from .groups import parents
from .history import History, derived
from .jobs import contended
from .messages import transfers
from .requests import owners
from .spans import BLOCKED, READY, RUNNING
from .waits import waits

DEPTH = 100  # helpers of helpers that are followed; in a deadlock they go round


@dataclass(frozen=True)
class Errands(Columns):
    """A row for each span that waits for a helper, between two events. Sorted by span."""

    span: Array
    helper: Array
    since: Array
    until: Array
    value: Array  # the row of `transfers` that it handed to a server, or -1 for a relative


@dataclass(frozen=True)
class Pieces(Columns):
    """So much of an actor's time went to a span, of its own or of a helper's."""

    actor: Array
    span: Array
    length: Array


def _by_relatives(history: History, rows: Array, waker: Array) -> Errands:
    """A sibling is no helper: to wait for one is to compete with it."""
    spans, events, owner = history.spans, history.events, owners(history)
    actor, begin, parent = spans.actor[rows], spans.begin[rows], parents(history)
    joins = events.kind[begin] == k.JOIN
    helper = np.where(joins, events.arg[begin], waker)
    related = (
        joins | (owner[actor] == actor) | (parent[helper] == actor) | (parent[actor] == helper)
    )
    since = np.maximum(begin, spans.firsts(history.end, READY, RUNNING, BLOCKED)[helper])
    until = np.minimum(spans.finish[rows], history.ended[helper])
    found = Errands(rows, helper, since, until, np.full(len(rows), -1, np.int32))
    return found.only(related & (owner[helper] == owner[actor]) & (helper != actor))


def _by_servers(history: History, rows: Array, waker: Array) -> Errands:
    """A server works for the sender of its last value, until it asks that channel for another."""
    spans, events, time, values = history.spans, history.events, history.time, transfers(history)
    last = Changes(values.sender, values.sent).latest(spans.actor[rows], spans.begin[rows])
    taken = pick(values.started, last, history.end)
    kept = (taken < spans.finish[rows]) & (pick(values.receiver, last, 0) != spans.actor[rows])
    rows, waker, last, taken = rows[kept], waker[kept], last[kept], taken[kept]
    server, finish = values.receiver[last], spans.finish[rows]

    asks = events.of(k.RECEIVE, k.WAIT_RECEIVE, k.CASE_RECEIVE)
    pairs = np.concatenate(
        [keyed(events.actor[asks], events.arg[asks]), keyed(server, values.via[last])]
    )
    pair = np.unique(pairs, return_inverse=True)[1]
    asking, serving = np.sort(keyed(pair[: len(asks)], asks)), pair[len(asks) :]
    following = pick(asking, np.searchsorted(asking, keyed(serving, taken), "right"), -1)
    done = np.where(following >> 32 == serving, following & 0xFFFFFFFF, history.end)
    # A thread's answer reaches a task by way of a callback on its loop.
    relayed = (history.is_daemon & history.on_dispatcher("loop"))[waker]
    answered = (waker == server) | relayed | (finish == history.end)
    found = Errands(rows, server, np.maximum(spans.begin[rows], taken), finish, last)
    return found.only(answered & (time[np.minimum(done, history.ended[server])] >= time[finish]))


@derived
def errands(history: History) -> Errands:
    spans, time, wait = history.spans, history.time, waits(history)
    may_wait = spans.state == BLOCKED
    may_wait[wait.span[contended(history)[wait.resource] | (wait.side == k.WAIT_SEND)]] = False
    rows = where(may_wait)
    lasts = time[spans.finish[rows]] > time[spans.begin[rows]]
    rows = rows[lasts & (owners(history)[spans.actor[rows]] > 0)]
    if not len(rows):
        return Errands(rows, rows, rows, rows, rows)
    waker = pick(history.events.actor, spans.finish[rows], 0)
    near = _by_relatives(history, rows, waker)
    rest = ~np.isin(rows, near.span) & ~among(history.events.kind[spans.begin[rows]], k.JOIN)
    found = stacked(near, _by_servers(history, rows[rest], waker[rest]), by="span")
    return found.only(found.since < found.until)


def errand_of(history: History, rows: Array) -> Array:
    """Return each span's row of `errands`, or -1."""
    helped = errands(history).span
    at = np.searchsorted(helped, rows)
    return np.where(pick(helped, at, -1) == rows, at, -1)


def server_queues(history: History, rows: Array) -> Array:
    """Return the channel at which each span queues for a server that will answer it, or -1.

    Either it waits to send, or it has sent, and its value lies in the buffer.
    """
    values, handed = transfers(history), errands(history).value
    buffered = pick(values.via, pick(handed, errand_of(history, rows), -1), -1)
    begin = history.spans.begin[rows]
    sending = np.isin(begin, values.sent[handed[handed >= 0]])
    return np.where(sending, history.events.arg[begin], buffered)


def _overlap(history: History, enter: Array, leave: Array, first: Array, stop: Array) -> Array:
    time = history.time
    length: Array = time[np.minimum(leave, stop)] - time[np.maximum(enter, first)]
    return length.clip(0)


def own_time(history: History, rows: Array, first: Array, stop: Array) -> Array:
    """Return how long each span lasted between two events, but for its wait for a helper."""
    spans, errand = history.spans, errands(history)
    length = _overlap(history, spans.begin[rows], spans.finish[rows], first, stop)
    row = errand_of(history, rows)
    at, row = where(row >= 0), row[row >= 0]
    length[at] -= _overlap(history, errand.since[row], errand.until[row], first[at], stop[at])
    return length.round(9)


def critical_paths(history: History, actors: Array, first: Array, stop: Array) -> Pieces:
    """Divide these actors' time between two events. A wait for a helper is what that one did."""
    spans, errand = history.spans, errands(history)
    keys, root = keyed(spans.actor, spans.begin), actors
    found = [Pieces(actors[:0], actors[:0], np.zeros(0))]
    while len(actors) and len(found) <= DEPTH:
        low = np.searchsorted(keys, keyed(actors, first), "right") - 1
        counts = np.searchsorted(keys, keyed(actors, stop)) - low
        rows = np.arange(counts.sum()) + np.repeat(low - np.cumsum(counts) + counts, counts)
        root, first, stop = (np.repeat(each, counts) for each in (root, first, stop))
        pieces = Pieces(root, rows, own_time(history, rows, first, stop))
        found.append(pieces.only(pieces.length > 0))

        row = errand_of(history, rows)
        at, row = where(row >= 0), row[row >= 0]
        first, stop = first[at].clip(errand.since[row]), stop[at].clip(max=errand.until[row])
        within = first < stop
        root, actors = root[at][within], errand.helper[row][within]
        first, stop = first[within], stop[within]
    return stacked(*found)
