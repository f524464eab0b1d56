"""When a task kept its event loop to itself, so that the loop could attend to nothing else."""

from dataclasses import dataclass

import numpy as np

from ...trace import kinds as k
from .arrays import Array, Columns, stacked, where
from .claims import LoopHeld, Period
from .history import History, derived
from .lookups import lasted, site_text

SLOW_STEP = 0.1  # real seconds; asyncio's debug mode draws the line here too
# How a loop was held: in a call that is not awaited, in such a call that has yet to return, by a
# step that computed for long, or by a step with `work` in it.
CALL, UNDER_WAY, SLOW, WORK = range(4)


@dataclass(frozen=True)
class Stalls(Columns):
    how: Array
    actor: Array
    event: Array  # at which to look
    site: Array  # of the call, or else where the step began
    end: Array  # a time
    length: Array


@derived
def stalls(history: History) -> Stalls:
    events, turns, time = history.events, history.slices, history.time
    calls = events.of(k.STALL)
    waits = events.marks[k.STALLING].event
    if len(waits):
        last = np.zeros(len(history.names), np.int32)
        last[events.actor] = np.arange(history.end)
        waits = waits[last[events.actor[waits]] == waits]
    took = lasted(history, turns.begin, turns.finish)
    long = took >= SLOW_STEP if history.trace.wall else took > 0
    steps = where(long & history.on_dispatcher("loop")[turns.actor])
    begins = turns.begin[steps]
    worked = np.isin(steps, history.step_of(events.of(k.WORK)))

    def part(how: int | Array, rows: Array, site: Array, end: Array, length: Array) -> Stalls:
        return Stalls(np.full(len(rows), how), events.actor[rows], rows, site, end, length)

    ends = np.full(len(waits), history.end)
    return stacked(
        part(CALL, calls, events.sites.at(calls), time[calls], events.values.at(calls)),
        part(UNDER_WAY, waits, events.sites.at(waits), time[ends], lasted(history, waits, ends)),
        part(
            np.where(worked, WORK, SLOW),
            begins,
            history.site_at(turns.actor[steps], begins),
            time[turns.finish[steps]],
            took[steps],
        ),
    )


def frozen_out(history: History) -> Array:
    """Return a mask, by actor, of the tasks whose loop is held at the end, by a call that waits."""
    stall = stalls(history)
    return np.isin(history.dispatcher, history.dispatcher[stall.actor[stall.how == UNDER_WAY]])


def hold_up(history: History, span: int) -> LoopHeld | None:
    """Return the stall that came just before the end of a task's wait, if one did.

    In real time steps take time too, so that means with no rest of the loop's in between.
    """
    stall, rests = stalls(history), history.events.marks[k.RESTED]
    loop, wake = history.dispatcher[history.spans.actor[span]], history.spans.finish[span]
    rested = rests.event[(rests.value == loop) & (rests.event <= wake)].max(initial=0)
    gap = (history.time[wake] - stall.end).round(9)
    rows = where(
        (history.dispatcher[stall.actor] == loop)
        & (stall.how != UNDER_WAY)
        & (rested <= stall.event)
        & (stall.event < wake)
        & (gap >= 0)
        & (gap <= stall.length * history.trace.wall)
    )
    if not len(rows):
        return None
    row = int(rows[np.lexsort([gap[rows], stall.how[rows] != CALL])[0]])
    period = Period(round(float(stall.end[row] - stall.length[row]), 9), float(stall.end[row]))
    place = site_text(history, stall.site[row]) if stall.how[row] == CALL else ""
    return LoopHeld(history.names[stall.actor[row]], period, place)
