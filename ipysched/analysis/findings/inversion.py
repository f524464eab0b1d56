"""The finding of priority inversion."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from ...trace import kinds as k
from ..facts.arrays import Array, Changes, keyed, where
from ..facts.history import History, derived
from ..facts.lookups import (
    blockers,
    last_event,
    lasted,
    location,
    names_of,
    period,
    turns_by_dispatcher,
)
from ..facts.queues import stays
from ..facts.spans import BLOCKED, READY
from ..facts.waits import holds, waits
from .finding import MOST, Finding, found
from .symptoms import Inversion

MOMENTS, NEAR_MISSES = 100, 10_000  # that are looked into: of one wait, and in vain in all
CHAINS = 100  # of holders, that are followed from one moment


def inversions(history: History) -> Iterator[Finding]:
    """A tasklet waited for a lock, while one of middle priority kept its holder from running."""
    wait, seen, misses = waits(history), set[int](), 0
    for row, moments in chain(_suspects(history), _ranked_suspects(history)):
        for step, event in () if wait.resource[row] in seen else islice(moments, MOMENTS):
            if finding := _examine(history, row, step, float(history.time[event])):
                seen.add(wait.resource[row])
                yield finding
                break
            if (misses := misses + 1) == NEAR_MISSES:
                return
        if len(seen) == MOST:
            return


def _stalls(history: History) -> Array:
    """Return the spans in which time passed for one that was ready, and that others may need."""
    spans, held, events = history.spans, holds(history), history.events
    rows = where(spans.state == READY)
    rows = rows[lasted(history, spans.begin[rows], spans.finish[rows]) > 0]
    keys = keyed(spans.actor[rows], spans.begin[rows])
    taken, given_back = (
        np.searchsorted(np.sort(keyed(held.actor, event)), keys, "right")
        for event in (held.enter, held.leave)
    )
    rows = rows[(taken > given_back) | np.isin(spans.actor[rows], events.arg[events.of(k.JOIN)])]
    return rows[np.argsort(spans.begin[rows])]


def _overlaps(begin: Array, finish: Array, enter: Array, leave: Array) -> tuple[Array, Array]:
    """Return the range of intervals, in the order of `begin`, that each of some others may meet."""
    return np.searchsorted(np.maximum.accumulate(finish), enter), np.searchsorted(begin, leave)


def _suspects(history: History) -> Iterator[tuple[int, Iterator[tuple[int, int]]]]:
    """Yield each wait during which a middle priority ran while a low holder was ready.

    The longest of a priority come first. With each are the slices, and the events to look at.
    """
    wait, turns, spans = waits(history), history.slices, history.spans
    rows = where(wait.side == k.WAIT)
    lengths = lasted(history, wait.enter[rows], wait.leave[rows])
    priority = history.priority_at(wait.actor[rows], wait.enter[rows]) * (lengths > 0)
    if priority.max(initial=0) < 2:
        return
    stalls = _stalls(history)
    worked = lasted(history, turns.begin, turns.finish) > 0
    worked &= history.on_dispatcher("banded")[turns.actor] & (turns.priority > 0)
    begin, finish = spans.begin[stalls], spans.finish[stalls]
    low = history.priority_at(spans.actor[stalls], begin)

    def moments(row: int, steps: Array) -> Iterator[tuple[int, int]]:
        for step in steps:
            enter = max(turns.begin[step], wait.enter[row])
            later = np.searchsorted(begin, [enter, min(turns.finish[step], wait.leave[row])])
            yield from ((step, event) for event in [enter, *begin[slice(*later)]])

    for level in np.unique(priority[priority > 1]):
        steps, below = where(worked & (turns.priority < level)), low < level - 1
        first, stop = _overlaps(
            begin[below], finish[below], turns.begin[steps], turns.finish[steps]
        )
        steps, theirs = steps[stop > first], where(priority == level)
        theirs = rows[theirs[np.argsort(-lengths[theirs], kind="stable")]]
        enter, leave = wait.enter[theirs], wait.leave[theirs]
        first, stop = _overlaps(turns.begin[steps], turns.finish[steps], enter, leave)
        for each in where(stop > first):
            yield theirs[each], moments(theirs[each], steps[first[each] : stop[each]])


@derived
def _by_urgency(history: History) -> Array:
    """Return a mask, by actor, of those whose ranks are priorities, and not a matter of turns."""
    return np.isin(history.on_dispatcher("policy"), ["RateMonotonic()", "EarliestDeadline()"])


@derived
def _stays(history: History) -> tuple[Changes, Array]:
    stay = stays(history)
    order = np.argsort(stay.enter, kind="stable")
    return Changes(stay.actor[order], stay.enter[order]), stay.rank[order]


def _urgencies(history: History, actors: Array, event: int) -> Array:
    """Return a number for each actor that is higher if it is more urgent."""
    if not _by_urgency(history)[actors].all():
        return history.priority_at(actors, event)
    changes, ranks = _stays(history)
    return -ranks[changes.latest(actors, event)]


def _ranked_suspects(history: History) -> Iterator[tuple[int, Iterator[tuple[int, int]]]]:
    """Do as `_suspects` does, where tasklets go by their periods or deadlines."""
    wait, turns, spans = waits(history), history.slices, history.spans
    rows = where((wait.side == k.WAIT) & _by_urgency(history)[wait.actor])
    if not len(rows):
        return
    stalls = _stalls(history)
    begin, finish = spans.begin[stalls], spans.finish[stalls]
    rows = rows[np.argsort(-lasted(history, wait.enter[rows], wait.leave[rows]), kind="stable")]
    first, stop = _overlaps(begin, finish, wait.enter[rows], wait.leave[rows])
    for row in rows[stop > first]:
        enter, dispatcher = wait.enter[row], history.dispatcher[wait.actor[row]]
        steps = turns_by_dispatcher(history).during(dispatcher, enter, wait.leave[row])
        yield row, ((step, max(turns.begin[step], enter)) for step in steps)


def _examine(history: History, row: int, step: int, time: float) -> Finding | None:
    """Look at a time that a wait and a slice share, once all that is due then is done."""
    wait, turns, spans = waits(history), history.slices, history.spans
    event, high, middle = last_event(history, time), wait.actor[row], turns.actor[step]
    if min(turns.finish[step], wait.leave[row]) <= event or time == history.trace.now:
        return None
    chains = [[holder] for holder in blockers(history, wait.span[row], event)[:MOST]]
    for holders in chains:  # which grows as it goes
        span = spans.at(holders[-1], event)
        if span >= 0 and spans.state[span] == BLOCKED and len(chains) < CHAINS:
            chains += [[*holders, b] for b in blockers(history, span, event) if b not in holders]
        elif span >= 0 and spans.state[span] == READY:
            top, between, bottom = _urgencies(history, np.array([high, middle, holders[-1]]), event)
            if top > between > bottom and np.ptp(history.dispatcher[[middle, holders[-1]]]) == 0:
                lock = history.trace.resources[wait.resource[row]]
                claim = Inversion(
                    history.names[high],
                    lock.name,
                    period(history, wait.enter[row], wait.leave[row]),
                    names_of(history, holders),
                    history.names[middle],
                    () if _by_urgency(history)[high] else (int(top), int(between), int(bottom)),
                    time,
                    inherits=bool(lock.setting) and len(holders) == 1,
                    place=location(history, wait.span[row]),
                )
                return found(
                    history, "priority inversion", claim, [high, *holders, middle], event - 1
                )
    return None
