"""When a multi-level feedback queue demoted a job, or boosted it."""

import numpy as np

from ...trace import kinds as k
from .arrays import Array
from .history import History, derived


@derived
def level_moves(history: History) -> tuple[Array, Array]:
    """Return the events of the demotions, and those of the boosts."""
    events, rows = history.events, history.events.of(k.PRIORITY)
    actors = history.subjects(rows)
    has_levels = np.array([each.policy.startswith("Mlfq") for each in history.trace.dispatchers])
    inherited = events.arg[rows] & 8 > 0
    own = has_levels[history.dispatcher[actors]] & ~inherited
    rise = history.priority_at(actors, rows) - history.priority_at(actors, rows - 1)
    ends_quantum = events.kind_at(rows + 1) == k.QUANTUM
    return rows[own & (rise < 0) & ends_quantum], rows[own & (rise > 0) & (events.actor[rows] == 0)]


def move_before(history: History, span: int) -> str:
    """Return the move with which a span begins, in words, or ""."""
    actor, event = history.spans.actor[span], int(history.spans.begin[span]) - 1
    for word, moves in zip(("its demotion", "a boost"), level_moves(history), strict=True):
        if event in moves and history.subjects(np.array([event]))[0] == actor:
            return f"{word} from p{history.priority_at(actor, event - 1)}"
    return ""
