"""Each deadline, and whether it was met."""

from dataclasses import dataclass

import numpy as np

from ...kernel.checks import TICKS
from .arrays import Array, Columns, grouped
from .history import History, derived
from .queues import deadlines


@dataclass(frozen=True)
class Dues(Columns):
    """Sorted by actor. A deadline holds until its tasklet ends or gets another."""

    actor: Array
    due: Array  # the time; infinity for none
    enter: Array  # the event that set it
    leave: Array  # the event that ended it, or `history.end`
    missed: Array


@derived
def dues(history: History) -> Dues:
    trace = history.trace
    enter, actor, due = (column[grouped(deadlines(history)[1])] for column in deadlines(history))
    last = np.diff(actor, append=-1) != 0
    leave = np.where(last, history.ended[actor], np.roll(enter, -1))
    missed = history.time[leave] > due + 1.5 / TICKS  # rounding may have cost it one tick
    # `until` includes its time, so whatever is due then and unfinished is late.
    missed |= (leave == history.end) & (due <= trace.now) & (trace.cause == "until")
    return Dues(actor, due, enter, leave, missed)
