"""The finding of priority inversion."""

from collections.abc import Iterator

import numpy as np

from ..trace import kinds as k
from .arrays import where
from .facts import blockers, last_event, location, names_of, period
from .finding import MOST, Finding, found
from .history import History
from .queues import banded
from .spans import BLOCKED, READY
from .symptoms import Inversion
from .waits import holds, waits

SUSPECTS = 100  # the longest waits that are looked into, and the slices in each


def inversions(history: History) -> Iterator[Finding]:
    """A tasklet waited for a lock, while one of middle priority kept its holder from running."""
    wait, turns, time = waits(history), history.slices, history.time
    rows = where((wait.side == k.WAIT) & (time[wait.leave] > time[wait.enter]))
    if not len(rows) or not len(holds(history).actor):
        return
    lowest = history.priority_at(holds(history).actor, holds(history).enter).min()
    priority = history.priority_at(wait.actor[rows], wait.enter[rows])
    worked = (time[turns.finish] > time[turns.begin]) & (turns.priority > lowest)
    worked &= banded(history)[history.dispatcher[turns.actor]]
    suspects = []
    for level in np.unique(priority[priority > lowest + 1]):
        middle, theirs = where(worked & (turns.priority < level)), rows[priority == level]
        # From the first that had not ended yet: the waiter may be on another worker.
        first = np.searchsorted(np.maximum.accumulate(turns.finish[middle]), wait.enter[theirs])
        stop = np.searchsorted(turns.begin[middle], wait.leave[theirs])
        lasted = (time[wait.leave[theirs]] - time[wait.enter[theirs]]) * (stop > first)
        longest = np.argsort(-lasted, kind="stable")[:SUSPECTS]
        suspects += [
            (theirs[i], middle[first[i] : stop[i]][:SUSPECTS]) for i in longest if lasted[i]
        ]
    seen: set[int] = set()
    for row, steps in suspects:
        for step in steps if wait.resource[row] not in seen and len(seen) < MOST else ():
            if finding := _examine(history, row, step):
                seen.add(wait.resource[row])
                yield finding
                break


def _examine(history: History, row: int, step: int) -> Finding | None:
    """Look at the first time that a wait and a slice share, once all that is due then is done."""
    wait, turns, spans = waits(history), history.slices, history.spans
    time = float(history.time[max(turns.begin[step], wait.enter[row])])
    event, high, middle = last_event(history, time), wait.actor[row], turns.actor[step]
    if min(turns.finish[step], wait.leave[row]) <= event or time == history.trace.now:
        return None
    chains = [[holder] for holder in blockers(history, wait.span[row], event)[:MOST]]
    for holders in chains:  # which grows as it goes
        span = spans.at(holders[-1], event)
        if span >= 0 and spans.state[span] == BLOCKED and len(chains) < SUSPECTS:
            chains += [[*holders, b] for b in blockers(history, span, event) if b not in holders]
        elif span >= 0 and spans.state[span] == READY:
            top, between, bottom = history.priority_at(np.array([high, middle, holders[-1]]), event)
            if top > between > bottom and np.ptp(history.dispatcher[[middle, holders[-1]]]) == 0:
                lock = history.trace.resources[wait.resource[row]]
                claim = Inversion(
                    history.names[high],
                    lock.name,
                    period(history, wait.enter[row], wait.leave[row]),
                    names_of(history, holders),
                    history.names[middle],
                    (int(top), int(between), int(bottom)),
                    time,
                    inherits=bool(lock.setting) and len(holders) == 1,
                    place=location(history, wait.span[row]),
                )
                return found(
                    history, "priority inversion", claim, [high, *holders, middle], event - 1
                )
    return None
