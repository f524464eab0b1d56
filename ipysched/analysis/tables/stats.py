"""How each tasklet and agent spent its time."""

import numpy as np

from ..facts.arrays import Array, among, where
from ..facts.history import History, derived
from ..facts.spans import ASLEEP, BLOCKED, PARKED, READY, RUNNING


@derived
def actor_figures(history: History) -> dict[str, Array]:
    """Return the columns of `run.stats`, with a row for each of `history.actors`.

    "dispatcher" and "state" hold numbers.
    """
    spans, actors, time, size = history.spans, history.actors, history.time, len(history.names)

    def total(*states: int) -> Array:
        return spans.totals(time, where(among(spans.state, *states)))[actors]

    def first(*states: int) -> Array:
        return history.time_at(spans.firsts(history.end, *states)[actors])

    arrival = first(READY, BLOCKED)  # a pool's call may begin in its queue
    return {
        "priority": history.priority_at(actors, history.end).astype(int),
        "slices": np.bincount(spans.actor[spans.state == RUNNING], minlength=size)[actors],
        "busy": total(RUNNING),
        "waiting": total(READY),
        "blocked": total(BLOCKED, PARKED),
        "asleep": total(ASLEEP),
        "response": (first(RUNNING) - arrival).round(9),
        "turnaround": (history.time_at(history.ended[actors]) - arrival).round(9),
        "arrival": arrival,
        "dispatcher": history.dispatcher[actors],
        "state": spans.state[history.last_span[actors]],
    }
