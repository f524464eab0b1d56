"""Each request that was made of a resource, and each stretch of time for which it was in use.

Here a dispatcher is a resource too: the dispatchers are numbered first, and then the trace's own.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...trace import kinds as k
from .arrays import Array, Changes, Columns, among, keyed, pick, stacked, where
from .history import History
from .jobs import ABANDONED, contended, doers, jobs, latecomers, sources
from .messages import transfers
from .spans import READY, RUNNING
from .waits import holds, waits

FATES = ("served", "abandoned", "queued")
SERVED, GAVE_UP, QUEUED = range(len(FATES))

# After any of these, a tasklet's next `work` is a new request for a worker.
_BREAKS = (k.SLEEP, k.WAIT, k.WAIT_SEND, k.WAIT_RECEIVE, k.RECEIVE, k.SELECT, k.JOIN, k.PARK)


@dataclass(frozen=True)
class Visits(Columns):
    """A row for each request. `enter` is its first event, and `leave` the end of its last wait."""

    resource: Array
    enter: Array
    leave: Array
    wait: Array
    fate: Array  # an index into FATES


@dataclass(frozen=True)
class Stretches(Columns):
    """A row for each time that someone was in a resource, or in its queue, between two events."""

    resource: Array
    enter: Array
    leave: Array


def _fates(gave_up: Array, queued: Array) -> Array:
    return np.where(gave_up, np.int8(GAVE_UP), np.where(queued, np.int8(QUEUED), np.int8(SERVED)))


def _plain(history: History, queue: Stretches, gave_up: Array) -> tuple[Visits, Stretches]:
    """Return the visits that each wait once."""
    waited = history.time[queue.leave] - history.time[queue.enter]
    fate = _fates(gave_up, queue.leave == history.end)
    return Visits(queue.resource, queue.enter, queue.leave, waited, fate), queue


def _of_tasklets(history: History) -> tuple[Visits, Stretches]:
    """A visit lasts, through any preemption, until its work is followed by one of `_BREAKS`.

    The wait for a turn that does no work counts in the next visit, or else in the last.
    """
    events, spans, end = history.events, history.spans, history.end
    counted = ~(history.is_agent | sources(history) | latecomers(history))
    counted[0] = False
    marks = events.of(k.WORK, *_BREAKS)
    marks = marks[(counted & doers(history, k.WORK))[events.actor[marks]]]
    ready = where((spans.state == READY) & counted[spans.actor])
    queue = Stretches(
        history.dispatcher[spans.actor[ready]], spans.begin[ready], spans.finish[ready]
    )

    # Each tasklet's waits and marks, in order.
    actor = np.concatenate([spans.actor[ready], events.actor[marks]])
    enter = np.concatenate([queue.enter, marks])
    order = np.argsort(keyed(actor, enter), kind="stable")
    actor, enter = actor[order], enter[order]
    leave = np.concatenate([queue.leave, marks])[order]
    is_mark = order >= len(ready)
    del order, ready, marks
    works = is_mark & (events.kind[enter] == k.WORK)
    first = np.diff(actor, prepend=np.int32(-1)) != 0
    # Within a tasklet, a break closes a visit if the mark before it was work.
    marked = where(is_mark)
    closes = ~works[marked[1:]] & works[marked[:-1]] & (np.diff(actor[marked]) == 0)
    opens = np.zeros(len(actor) + 1, bool)
    opens[marked[1:][closes] + 1] = True
    starts = where(opens[:-1] | first)
    if len(starts):
        starts = starts[np.logical_or.reduceat(first | works | (leave == end), starts)]
    del marked, closes, first
    if not len(starts):
        return _plain(history, queue, np.zeros(0, bool))

    waited = history.time[leave]
    waited -= history.time[enter]
    waited = np.add.reduceat(waited, starts)
    left = np.maximum.reduceat(np.where(is_mark & ~works, 0, leave), starts)
    owner = actor[starts]
    # A kill abandons a visit unless that had been closed.
    closed = np.logical_or.reduceat(opens[1:], starts)
    cut = among(events.kind_at(history.ended[owner]), k.KILLED, k.FAILED, k.RETIRE) & ~closed
    fate = _fates(cut, left == end)
    return Visits(history.dispatcher[owner], enter[starts], left, waited, fate), queue


def _of_messages(history: History) -> tuple[Visits, Stretches]:
    job = jobs(history)
    rows = where(job.demand >= 0)
    leave = np.minimum(job.started[rows], job.ended[rows])
    queue = Stretches(history.dispatcher[job.actor[rows]], job.arrived[rows], leave)
    return _plain(history, queue, job.outcome[rows] == ABANDONED)


def _of_locks(history: History) -> tuple[Visits, Stretches]:
    events, wait = history.events, waits(history)
    rows, at_once = where(contended(history)[wait.resource]), events.of(k.ACQUIRE, k.PUT, k.GET)
    blows = events.of(k.TIMEOUT, k.KILL, k.THROW, k.INTERRUPT)
    last = Changes(events.arg[blows], blows).latest(wait.actor[rows], wait.leave[rows])
    queue = Stretches(
        np.concatenate([wait.resource[rows], events.arg[at_once]]) + len(history.trace.dispatchers),
        np.concatenate([wait.enter[rows], at_once]),
        np.concatenate([wait.leave[rows], at_once]),
    )
    gave_up = (pick(blows, last, -1) > wait.enter[rows]) & ~np.isin(wait.leave[rows], events.grants)
    gave_up = np.concatenate([gave_up, np.zeros(len(at_once), bool)])
    if len(events.marks[k.AGAIN].event):
        queue, gave_up = _as_requests(history, queue, gave_up)
    return _plain(history, queue, gave_up)


def _as_requests(history: History, queue: Stretches, gave_up: Array) -> tuple[Stretches, Array]:
    """A thread that is woken at a semaphore must try again. All its tries are one request."""
    order = np.argsort(keyed(history.events.actor[queue.enter], queue.enter), kind="stable")
    firsts = where(~np.isin(queue.enter[order], history.events.marks[k.AGAIN].event))
    first, last = order[firsts], order[np.append(firsts[1:], len(order)) - 1]
    return Stretches(queue.resource[first], queue.enter[first], queue.leave[last]), gave_up[last]


def _of_channels(history: History) -> tuple[Visits, Stretches]:
    """A value waits from its `send` until a receiver takes it."""
    values, wait = transfers(history), waits(history)
    withdrawn = values.ended_as("timed out", "withdrawn")
    leave = values.started.copy()
    leave[withdrawn] = wait.leave[np.searchsorted(wait.enter, values.sent[withdrawn])]
    queue = Stretches(values.via + len(history.trace.dispatchers), values.sent, leave)
    return _plain(history, queue, withdrawn | values.ended_as("lost"))


def _of_balks(history: History) -> tuple[Visits, Stretches]:
    """A try that would not wait is abandoned at once. One at an event is no request."""
    events, rows = history.events, history.events.of(k.BALK)
    rows = rows[(contended(history) | history.is_channel)[events.arg[rows]]]
    queue = Stretches(events.arg[rows] + len(history.trace.dispatchers), rows, rows)
    return _plain(history, queue, np.ones(len(rows), bool))


def visits(history: History) -> Iterator[tuple[Visits, Stretches]]:
    """Yield every request, and every stretch of time that one spent in a queue.

    They come a kind of resource at a time, so that they need not all be in memory at once.
    """
    (visit, queue), (posted, mailed) = _of_tasklets(history), _of_messages(history)
    yield (stacked(visit, posted), stacked(queue, mailed)) if len(posted.fate) else (visit, queue)
    del visit, queue, posted, mailed
    yield _of_locks(history)
    yield _of_channels(history)
    yield _of_balks(history)


def uses(history: History) -> Iterator[Stretches]:
    """Yield each time that a worker ran, a lock was held, or a value lay in a buffer."""
    spans, held, values = history.spans, holds(history), transfers(history)
    offset, buffered = len(history.trace.dispatchers), where(values.queued < history.end)
    turns = where(spans.state == RUNNING)
    yield Stretches(history.dispatcher[spans.actor[turns]], spans.begin[turns], spans.finish[turns])
    yield Stretches(held.resource + offset, held.enter, held.leave)
    yield Stretches(
        values.via[buffered] + offset, values.queued[buffered], values.started[buffered]
    )
