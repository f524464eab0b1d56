"""What pictures and exports mark: messages, losses, releases and deadlines."""

import numpy as np

from ..analysis.facts.arrays import Array, where
from ..analysis.facts.dues import dues
from ..analysis.facts.history import History
from ..analysis.facts.messages import demands, left_queue, messages
from ..analysis.facts.spans import READY, RUNNING
from .lanes import releases


def deliveries(history: History) -> tuple[Array, Array]:
    """Return the rows of `messages` that get an arrow, and where each receiver ran with its own."""
    sent = messages(history)
    arrived = np.where(sent.route >= 0, sent.started, sent.finished)
    reached = (arrived < history.end) & ~sent.ended_as("dropped", "discarded")
    rows = where(reached & (sent.sender > 0) & (sent.receiver > 0))
    return rows, arrived[rows]


def losses(history: History) -> tuple[Array, Array]:
    """Return the rows of `demands` that were dropped or discarded, and where that happened."""
    rows = where(demands(history).ended_as("dropped", "discarded"))
    return rows, left_queue(history, rows)


def deadline_marks(history: History) -> dict[str, tuple[Array, Array]]:
    """Return whose and when the releases, deadlines and misses are that the run has reached."""
    due, released = dues(history), where(releases(history))
    arrived = history.spans.firsts(history.end, READY, RUNNING)[released]
    came, met = arrived < history.end, (due.due <= history.time[-1]) & ~due.missed
    return {
        "release": (released[came], history.time[arrived[came]]),
        "deadline": (due.actor[met], due.due[met]),
        "missed": (due.actor[due.missed], due.due[due.missed]),
    }
