"""How each tasklet and agent spent its time."""

import numpy as np

from .arrays import Array, where
from .history import History, derived
from .spans import ASLEEP, BLOCKED, PARKED, READY, RUNNING


@derived
def actor_figures(history: History) -> dict[str, Array]:
    """Return the columns of `run.stats`, with a row for each of `history.actors`.

    "dispatcher" and "state" hold numbers.
    """
    spans, actors, time, size = history.spans, history.actors, history.time, len(history.names)

    def total(*states: int) -> Array:
        rows = where(np.isin(spans.state, states))
        lasted = time[spans.finish[rows]] - time[spans.begin[rows]]
        sums: Array = np.bincount(spans.actor[rows], lasted, size)[actors].astype(float).round(9)
        return sums

    def first(state: int) -> Array:
        rows = where(spans.state == state)
        rows = rows[np.diff(spans.actor[rows], prepend=-1) != 0]
        times = np.full(size, np.nan)
        times[spans.actor[rows]] = time[spans.begin[rows]]
        return times[actors]

    arrival = np.fmin(first(READY), first(BLOCKED))  # a pool's call may begin in its queue
    ended = history.ended[actors]
    return {
        "priority": history.priority_at(actors, history.end).astype(int),
        "slices": np.bincount(spans.actor[spans.state == RUNNING], minlength=size)[actors],
        "busy": total(RUNNING),
        "waiting": total(READY),
        "blocked": total(BLOCKED, PARKED),
        "asleep": total(ASLEEP),
        "response": (first(RUNNING) - arrival).round(9),
        "turnaround": np.where(ended < history.end, time[ended] - arrival, np.nan).round(9),
        "arrival": arrival,
        "dispatcher": history.dispatcher[actors],
        "state": spans.state[history.last_span[actors]],
    }
