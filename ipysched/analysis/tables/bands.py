"""How well each priority was served."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...trace import kinds as k
from ..facts.arrays import Array, where
from ..facts.history import History, derived
from ..facts.jobs import sources
from ..facts.messages import demands, is_own, left_queue
from ..facts.spans import READY
from .service import spread


@dataclass(frozen=True)
class Offers:
    """A row for each piece of work that was offered to a band."""

    priority: Array
    is_message: Array
    wait: Array  # until it was served or dropped, or so far
    served: Array
    queued: Array


@derived
def offers(history: History) -> Offers:
    """Return agents' messages, and the turns of all tasklets but the sources of load."""
    events, spans, posts, end = history.events, history.spans, demands(history), history.end
    rows = where((posts.receiver > 0) & ~posts.ended_as("filtered") & ~is_own(history, posts.route))
    priority = history.priority_at(posts.receiver[rows], left_queue(history, rows))

    counted = ~(history.is_agent | sources(history))
    turns = where((spans.state == READY) & counted[spans.actor])
    # A ready tasklet that changes its place goes on with the same wait.
    firsts, lasts = np.diff(turns, prepend=-2) > 1, np.diff(turns, append=-2) != 1
    begin, finish = spans.begin[turns[firsts]], spans.finish[turns[lasts]]
    turn_priority = history.priority_at(spans.actor[turns[firsts]], begin)

    arrived = history.time[np.concatenate([posts.sent[rows], begin])]
    ran = events.kind_at(finish) == k.RUN
    return Offers(
        priority=np.concatenate([priority, turn_priority]),
        is_message=np.arange(len(arrived), dtype=np.int32) < len(rows),
        wait=(history.time[np.concatenate([posts.started[rows], finish])] - arrived).round(9),
        served=np.concatenate([posts.ended_as("handled", "failed", "in progress")[rows], ran]),
        queued=np.concatenate([posts.ended_as("queued")[rows], finish == end]),
    )


class BandFigures(NamedTuple):
    """One row of `run.bands`. Each offer was served, dropped, or is still queued."""

    offered: int
    served: int
    dropped: int
    queued: int
    mean_wait: float  # this and the percentiles are of the served alone
    p50: float
    p99: float
    oldest: float  # the longest wait among those still queued
    unit: str  # "messages", "turns" or "mixed"


@derived
def band_figures(history: History) -> dict[int, BandFigures]:
    """Return the figures of each priority, highest first."""
    offer = offers(history)
    figures = {}
    for priority in range(7, -1, -1):
        rows = where(offer.priority == priority)
        if not len(rows):
            continue
        waits, queued = offer.wait[rows[offer.served[rows]]], offer.wait[rows[offer.queued[rows]]]
        mean_wait, p50, p99 = spread(waits)
        figures[priority] = BandFigures(
            offered=len(rows),
            served=len(waits),
            dropped=len(rows) - len(waits) - len(queued),
            queued=len(queued),
            mean_wait=mean_wait,
            p50=p50,
            p99=p99,
            oldest=float(queued.max()) if len(queued) else np.nan,
            unit=("turns", "mixed", "messages")[int(offer.is_message[rows[[0, -1]]].sum())],
        )
    return figures
