"""Who waited on which channel, lock, semaphore or event, and who held which lock."""

from dataclasses import dataclass

import numpy as np

from ...trace import kinds as k
from .arrays import Array, Changes, Columns, pair_off, pick, where
from .history import History, derived
from .spans import BLOCKED


@dataclass(frozen=True)
class Waits:
    """A row for each time on a wait queue, in the order of `enter`. A `select` has one per case."""

    actor: Array
    resource: Array
    side: Array  # WAIT_SEND, WAIT_RECEIVE or WAIT
    enter: Array
    leave: Array
    span: Array


@dataclass(frozen=True)
class Holds(Columns):
    """A row for each time inside a lock or semaphore, in the order of `enter`."""

    actor: Array
    resource: Array
    enter: Array
    leave: Array


@derived
def waits(history: History) -> Waits:
    events, spans = history.events, history.spans
    blocked = where(spans.state == BLOCKED)
    blocked = blocked[np.argsort(spans.begin[blocked], kind="stable")]
    enter = events.of(k.WAIT_SEND, k.WAIT_RECEIVE, k.WAIT, k.CASE_SEND, k.CASE_RECEIVE)
    # A case belongs to the SELECT that follows it.
    span = pick(blocked, np.searchsorted(spans.begin[blocked], enter), 0)
    side = events.kind[enter]
    side[side == k.CASE_SEND], side[side == k.CASE_RECEIVE] = k.WAIT_SEND, k.WAIT_RECEIVE
    # A plain WAIT on a channel is for room in an asyncio queue, with no value on offer.
    side[(side == k.WAIT) & history.is_channel[events.arg[enter]]] = k.WAIT_SEND
    return Waits(events.actor[enter], events.arg[enter], side, enter, spans.finish[span], span)


@derived
def holds(history: History) -> Holds:
    events = history.events
    enter = np.sort(np.concatenate([events.of(k.ACQUIRE), events.grants]))
    handed = events.kind[enter] != k.ACQUIRE
    actor = np.where(handed, events.arg[enter], events.actor[enter])
    resource, wait = events.arg[enter], waits(history)
    waited = Changes(wait.actor, wait.enter).latest(actor[handed], enter[handed])
    resource[handed] = wait.resource[waited]  # it holds what it had waited for
    release = events.of(k.RELEASE)
    # A holder's own release ends its hold.
    size = len(history.names)
    keys = np.concatenate([resource, events.arg[release]]).astype(np.int64) * size
    keys += np.concatenate([actor, events.actor[release]])
    keys = np.searchsorted(np.sort(keys), keys).astype(np.int32)  # equal ones get equal numbers
    entries, exits = keys[: len(enter)], keys[len(enter) :]
    leave = pick(release, pair_off(entries, exits), history.end)
    # A semaphore that is released by one who is not inside is a signal, and has no holders.
    signals = events.arg[release[pick(enter, pair_off(exits, entries), history.end) > release]]
    return Holds(actor, resource, enter, leave).only(~np.isin(resource, signals))


def asked(history: History, rows: Array) -> Array:
    """Return what these waits or acquisitions were for, or 0. A grant is for what its wait was."""
    marks, spans, rows = history.events.marks[k.ASK], history.spans, np.array(rows, np.int32)
    if not len(marks.event):
        return np.zeros(len(rows))
    if len(handed := where(history.events.kind[rows] == k.WAKE)):
        actors = history.events.arg[rows[handed]]
        rows[handed] = spans.begin[spans.at_each(actors, rows[handed] - 1)]
    return marks.at(rows)


def awaited(history: History, span: int) -> list[tuple[int, int]]:
    """Return the resource and side of each wait in a blocked span. A join has none."""
    wait = waits(history)
    first = stop = int(np.searchsorted(wait.enter, history.spans.begin[span], "right"))
    while first and wait.span[first - 1] == span:
        first -= 1
    return [*zip(wait.resource[first:stop].tolist(), wait.side[first:stop].tolist(), strict=True)]
