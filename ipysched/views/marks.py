"""The messages that pictures and exports mark, and the events at which they do."""

import numpy as np

from ..analysis.facts.arrays import Array, where
from ..analysis.facts.history import History
from ..analysis.facts.messages import demands, left_queue, messages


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
