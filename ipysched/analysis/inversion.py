"""The finding of priority inversion."""

from collections.abc import Iterator

import numpy as np

from ..trace import kinds as k
from ..trace.text import clock_text
from .arrays import where
from .finding import Finding, found
from .history import History
from .spans import BLOCKED, READY
from .waits import awaited, holder_of, holds, waits
from .wording import aside, location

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
    seen = set()
    for row, steps in suspects:
        if wait.resource[row] not in seen and (finding := _examine(history, row, steps.tolist())):
            seen.add(wait.resource[row])
            yield finding


def _examine(history: History, row: int, steps: list[int]) -> Finding | None:
    wait, turns, spans, names = waits(history), history.slices, history.spans, history.names
    for step in steps:
        event, middle = int(max(turns.begin[step], wait.enter[row])), turns.actor[step]
        if turns.finish[step] < event:
            continue
        span, holders = int(wait.span[row]), []
        while spans.state[span] == BLOCKED and (cases := awaited(history, span)):
            holder = holder_of(history, cases[0][0], event)
            if not holder or holder in holders:
                break
            holders.append(holder)
            span = spans.at(holder, event)
        if not holders or spans.state[span] != READY:
            continue
        low, high = holders[-1], wait.actor[row]
        lowly = history.priority_at(low, event)
        if history.dispatcher[low] != history.dispatcher[middle] or lowly >= turns.priority[step]:
            continue
        through = (
            f"held by {names[holders[0]]}, which waited in turn for"
            if len(holders) > 1
            else "held by"
        )
        start, stop = map(clock_text, history.time[[wait.enter[row], wait.leave[row]]])
        text = (
            f"{names[high]} (p{history.priority_at(high, event)}) waited from {start} to {stop} "
            f"for {history.resource_names[wait.resource[row]]}"
            f"{aside(location(history, wait.span[row]))}, {through} {names[low]} (p{lowly}), "
            f"while {names[middle]} (p{turns.priority[step]}) ran instead. "
            "With Lock(inherit=True), a holder runs at its waiter's priority."
        )
        return found(
            history, "priority inversion", text, [high, *holders, middle], event - 1, wait.span[row]
        )
    return None
