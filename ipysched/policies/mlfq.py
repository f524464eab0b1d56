"""The multi-level feedback queue, by the rules of Operating Systems: Three Easy Pieces."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from typing import Any

from ..kernel.checks import BANDS, TICKS, count_of, optional_span, span_of
from ..kernel.policy import Entry, Policy, Reason
from ..trace.text import brief, clock_text

# Each level is first in, first out. Of those who join at one time, one whose quantum has ended is
# first. Then come the boosted, lowest level first, and then those who arrive or wake.
_EXPIRED, _BOOSTED, _ARRIVED = 0, 1, 1 + BANDS


@dataclass(slots=True, eq=False)
class _Standing:
    entry: Entry  # for an agent, its latest demand
    level: int = 0
    quanta: int = 0  # that its allotment has left, with the present one
    until: float = 0.0  # the total of work at which the present one ends
    place: int = 0  # its rank
    ready: bool = False
    running: bool = False
    started: bool = False
    late: bool = False  # it woke at the time of a boost, and so after it
    expired_in: int | None = None  # the level at which a quantum has just ended


def _listed(values: Any, what: str, example: str) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(
            f"the {what} are a list, from the top level down, such as {example}; "
            f"not {brief(values)}"
        )
    return [*values]


class Mlfq(Policy):
    """The multi-level feedback queue: a job starts at the top level, and sinks as it works.

    A higher level preempts a lower one. A preempted job keeps its place, and the rest of its
    quantum. An agent has one level for all its messages.

    - `quanta` has each level's quantum, from the top down. There can be 1 to 8 levels. A quantum of
      None has no limit, so that level is first come, first served.
    - `allotments` has how many quanta a job gets at each level before it moves down. The default is
      1 each.
    - `boost` is a time. At each multiple of it, every job goes back to the top and starts afresh.
    - `stay_after_io` gives a job that sleeps or waits its quantum and allotment anew. Otherwise it
      keeps what it had left.
    - `io_bump` puts a job that wakes at the front of its level, where it preempts.

    When several things happen at one time, a job whose quantum has ended joins its level first.
    Then comes the boost, which moves the lowest level first. Last come those who arrive or wake.
    """

    preemptive = agents_take_turns = True
    hands_over = False

    def __init__(
        self,
        quanta: Iterable[float | None],
        allotments: Iterable[int] | None = None,
        boost: float | None = None,
        stay_after_io: bool = False,
        io_bump: bool = False,
    ) -> None:
        listed = _listed(quanta, "quanta", "[2, 4, 8]")
        self.quanta = [inf if each is None else span_of(each, "a quantum") for each in listed]
        levels = len(self.quanta)
        if not 1 <= levels <= BANDS:
            raise ValueError(f"there cannot be {levels} levels: use 1 to {BANDS} quanta")
        given = _listed([1] * levels if allotments is None else allotments, "allotments", "[2, 1]")
        self.allotments = [count_of(each, "an allotment", 1) for each in given]
        if len(given) != levels:
            raise ValueError(
                f"there are {levels} quanta and {len(given)} allotments: use one for each level"
            )
        self.boost = optional_span(None if boost == 0 else boost, "the time between boosts")
        self.stay_after_io, self.io_bump = bool(stay_after_io), bool(io_bump)
        self.first_band = self.top = levels - 1

    def options(self) -> dict[str, Any]:
        return {
            "quanta": [None if q == inf else int(q) if q.is_integer() else q for q in self.quanta],
            "allotments": self.allotments if max(self.allotments) > 1 else None,
            "boost": self.boost,
            "stay_after_io": self.stay_after_io,
            "io_bump": self.io_bump,
        }

    def on_begin(self) -> None:
        self._time, self._first_place, self._last_place = -1.0, 0, 0
        self._next_boost: float | None = None
        self._served: dict[_Standing, None] = {}  # since the last boost, so all that it changes
        self._boosting, self._bumps = False, 0

    def _place(self, turn: int, alone: bool = False) -> int:
        """Return the rank of one that joins now. Equals are served in the order that they join."""
        if self._time != self.dispatcher.now:
            self._time, self._first_place = self.dispatcher.now, self._last_place + 1
            self._last_place = self._first_place + _ARRIVED
        self._last_place += 2 * alone
        return self._last_place - alone if turn == _ARRIVED else self._first_place + turn

    def _renew(self, standing: _Standing, level: int, quanta: int | None = None) -> None:
        standing.level = level
        standing.quanta = quanta or self.allotments[self.top - level]
        standing.until = round(standing.entry.worked + self.quanta[self.top - level], 9)

    def _end_quantum(self, standing: _Standing) -> None:
        standing.quanta -= 1
        self._renew(standing, max(0, standing.level - (not standing.quanta)), standing.quanta)

    def rank(self, entry: Entry) -> float:
        return float(entry.account.place)

    def on_ready(self, entry: Entry, front: bool) -> None:
        if entry.account is None:
            entry.account = _Standing(entry)
            self._renew(entry.account, self.top)
        standing: _Standing = entry.account
        woke = not (standing.running or standing.ready)
        standing.entry, standing.ready = entry, True
        if self._boosting or (not woke and (front or standing.expired_in is not None)):
            return
        standing.late = self._next_boost is not None and self._next_boost <= self.dispatcher.now
        bumped = woke and standing.started and self.io_bump
        self._bumps += bumped
        standing.place = -self._bumps if bumped else self._place(_ARRIVED, standing.late)

    def on_start(self, entry: Entry) -> None:
        standing: _Standing = entry.account
        standing.entry, standing.expired_in, standing.late = entry, None, False
        standing.ready, standing.running, standing.started = False, True, True
        self._await_boost(standing)

    def quantum_for(self, entry: Entry) -> float | None:
        standing: _Standing = entry.account
        left = 0.0 if standing.expired_in is not None else self._left(entry)
        return None if left == inf else left

    def _left(self, entry: Entry) -> float:
        return max(0.0, round(float(entry.account.until) - entry.worked, 9))

    def on_work(self, entry: Entry, duration: float) -> None:
        standing: _Standing = entry.account
        if not self._left(entry):
            standing.expired_in, standing.place = standing.level, self._place(_EXPIRED)
            self._end_quantum(standing)
            self.dispatcher.move(entry, standing.level)

    def on_stop(self, entry: Entry) -> None:
        standing: _Standing = entry.account
        expired_in, standing.expired_in, standing.running = standing.expired_in, None, False
        if self.stay_after_io and not standing.ready:
            self._renew(standing, standing.level if expired_in is None else expired_in)
            if expired_in is not None:
                self._end_quantum(standing)
            self.dispatcher.move(entry, standing.level)

    def _await_boost(self, standing: _Standing) -> None:
        if self.boost is None:
            return
        self._served[standing] = None
        if self._next_boost is None:
            period = round(self.boost * TICKS)
            self._next_boost = (round(self.dispatcher.now * TICKS) // period + 1) * period / TICKS
            self.dispatcher.set_timer(self._next_boost)

    def on_timer(self) -> None:
        served, self._served, self._next_boost = self._served, {}, None
        self._boosting = True
        ready = [entry.account for band in self.dispatcher.bands[::-1] if band.priority < self.top
                 for entry in band]  # fmt: skip
        for standing in {**dict.fromkeys(ready), **served}:
            if standing.level < self.top and not (standing.late and standing.ready):
                standing.place = self._place(_BOOSTED + standing.level)
            standing.late = False
            self._renew(standing, self.top)
            self.dispatcher.move(standing.entry, self.top)
            self.dispatcher.update(standing.entry)
            if standing.running:
                self._await_boost(standing)
        self._boosting = False

    def reason(self, entry: Entry) -> Reason:
        text, left = "it is first in {band}, the highest level that is not empty", self._left(entry)
        return (text,) if left == inf else (text + "; its quantum has {} left", left)

    def note_for(self, entry: Entry) -> Reason:
        if self._left(entry) == inf:
            return ("no quantum",)
        if self.allotments[self.top - entry.account.level] == 1:
            return "quantum left {}", self._left(entry)
        return "quantum left {}, and {} more", self._left(entry), entry.account.quanta - 1

    def caption(self, priority: int) -> str:
        if priority > self.top:
            return ""
        quantum, allotment = self.quanta[self.top - priority], self.allotments[self.top - priority]
        if quantum == inf:
            return "no quantum"
        return f"quantum {clock_text(quantum)}" + f" × {allotment}" * (allotment > 1)
