"""Policies that ignore priority, and serve the entry with the least of something."""

from math import inf
from typing import Any

from ..kernel.policy import Entry, Policy, Reason


class ShortestFirst(Policy):
    """Serve the least `estimate` still to do, and equals in the order of arrival.

    If it is `preemptive`, a shorter job takes the worker in the middle of `work`. Tasklets with no
    estimate go last, and so do all messages.
    """

    banded = False
    grounds = "nobody who is ready has an estimate, and it is first in the queue"

    def __init__(self, preemptive: bool = False) -> None:
        self.preemptive = bool(preemptive)

    def options(self) -> dict[str, Any]:
        return {"preemptive": self.preemptive}

    def rank(self, entry: Entry) -> float:
        return entry.remaining

    def reason(self, entry: Entry) -> Reason | None:
        return None if entry.rank == inf else ("it has the least work left, {}", entry.rank)


class EarliestDeadline(Policy):
    """Serve the earliest `deadline`, and equals in the order of arrival. It preempts.

    Tasklets with no deadline go last, and so do all messages.
    """

    banded = False
    preemptive = True
    grounds = "nobody who is ready has a deadline, and it is first in the queue"

    def rank(self, entry: Entry) -> float:
        return inf if entry.deadline is None else entry.deadline

    def reason(self, entry: Entry) -> Reason | None:
        return None if entry.rank == inf else ("its deadline, {}, is the earliest", entry.rank)


class RateMonotonic(Policy):
    """Serve the shortest `period`, and equals in the order of arrival. It preempts.

    Tasklets that `periodic` did not start go last, and so do all messages.
    """

    banded = False
    preemptive = True
    grounds = "nobody who is ready is periodic, and it is first in the queue"

    def rank(self, entry: Entry) -> float:
        return inf if entry.period is None else entry.period

    def reason(self, entry: Entry) -> Reason | None:
        return None if entry.rank == inf else ("its period, {}, is the shortest", entry.rank)

    def note_for(self, entry: Entry) -> Reason | None:
        return None if entry.period is None else ("period {}", entry.period)
