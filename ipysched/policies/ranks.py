"""Policies that ignore priority, and serve the entry with the least of something."""

from math import inf
from typing import Any

from ..kernel.policy import Entry, Policy, Reason


class ShortestFirst(Policy):
    """Serve the smallest `estimate` still to do. Entries with no estimate go last."""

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
    """Serve the earliest absolute `deadline`, preempting. Entries with none go last."""

    banded = False
    preemptive = True
    grounds = "nobody who is ready has a deadline, and it is first in the queue"

    def rank(self, entry: Entry) -> float:
        return inf if entry.deadline is None else entry.deadline

    def reason(self, entry: Entry) -> Reason | None:
        return None if entry.rank == inf else ("its deadline, {}, is the earliest", entry.rank)


class RateMonotonic(Policy):
    """Serve the shortest `period`, preempting. Entries that are not periodic go last."""

    banded = False
    preemptive = True
    grounds = "nobody who is ready is periodic, and it is first in the queue"

    def rank(self, entry: Entry) -> float:
        return inf if entry.period is None else entry.period

    def reason(self, entry: Entry) -> Reason | None:
        return None if entry.rank == inf else ("its period, {}, is the shortest", entry.rank)

    def note_for(self, entry: Entry) -> Reason | None:
        return None if entry.period is None else ("period {}", entry.period)
