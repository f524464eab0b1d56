"""Policies that serve bands, each from its front."""

from collections.abc import Sequence
from typing import Any

from ..kernel.checks import BANDS, count_of, optional_span
from ..kernel.policy import Band, Entry, Policy, Reason

HIGHEST = "{band}, the highest band that is not empty"


def _rivals(running: Entry, bands: Sequence[Band]) -> list[Entry]:
    """Return the front of each band but a running tasklet's own."""
    own = running.priority
    return [band.front for band in bands if band.priority != own]


class Strict(Policy):
    """Serve the highest priority first, and equals in the order in which they became ready.

    If it is `preemptive`, a higher priority takes the worker in the middle of `work`. With a
    `quantum`, equals take turns of that much work.

    With `aging`, the front of a band counts as one priority higher for each such time that it has
    been ready, up to p7. In a tie, the one that has waited longest wins. It keeps the raised
    priority until its slice ends. If the policy is preemptive, it preempts as soon as it has aged
    enough.
    """

    aging: float | None = None

    def __init__(
        self, preemptive: bool = False, quantum: float | None = None, aging: float | None = None
    ) -> None:
        self.preemptive = bool(preemptive)
        self.quantum = optional_span(quantum, "a quantum")
        self.aging = optional_span(aging, "aging")

    def options(self) -> dict[str, Any]:
        return {"preemptive": self.preemptive, "quantum": self.quantum, "aging": self.aging}

    @property
    def picks_front(self) -> bool:
        return self.aging is None

    def _standing(self, entry: Entry) -> tuple[int, float]:
        if self.aging is None:
            return entry.priority, 0.0
        waited = entry.waited
        return min(BANDS - 1, entry.priority + int(waited / self.aging + 1e-9)), waited

    def pick(self, bands: Sequence[Band]) -> Band | Entry:
        return max(bands, key=lambda band: self._standing(band.front))

    def on_start(self, entry: Entry) -> None:
        """A tasklet keeps the bands that it has gained until its slice ends."""
        if self.aging is not None:
            entry.account = self._standing(entry)[0] - entry.priority

    def urgency(self, running: Entry) -> int:
        return running.priority + (running.account if self.aging else 0)

    def displaces(self, running: Entry, bands: Sequence[Band]) -> bool | None:
        if self.aging is None:
            return bands[0].priority > running.priority if self.picks_front else None
        own = self.urgency(running)
        return own < BANDS - 1 and any(
            self._standing(rival)[0] > own for rival in _rivals(running, bands)
        )

    def reconsiders(self, running: Entry, bands: Sequence[Band]) -> float | None:
        above = self.urgency(running) + 1
        if self.aging is None or above >= BANDS:
            return None
        rivals = _rivals(running, bands)
        times = (each.ready_since + (above - each.priority) * self.aging for each in rivals)
        return min(times, default=None)

    @property
    def grounds(self) -> str:
        if self.aging is None:
            return f"it is first in {HIGHEST}"
        return "it is first in {band}, and waiting has raised nobody higher"

    def reason(self, entry: Entry) -> Reason | None:
        if self.aging is None or not entry.account:
            return None
        return "waiting has raised it {} above {band}", entry.account


class Quota(Policy):
    """Serve each priority in turn, from p7 down, for its quota of slices.

    `Quota(1, p7=5)` gives p7 five slices in each round, and every other band one. A band that runs
    empty loses the rest of its turn. If the dispatcher is idle for a while, the round then goes on
    from where it was. At a scheduling point, a tasklet gives way to any band whose turn comes
    before its own.
    """

    def __init__(self, default: int, **bands: int) -> None:
        self.default = count_of(default, "a quota", 1)
        quotas = {f"p{priority}": self.default for priority in range(BANDS)}
        for name, quota in bands.items():
            if name.lower() not in quotas:
                raise ValueError(f"Quota has no band {name!r}: the bands are p0 to p7")
            quotas[name.lower()] = count_of(quota, f"the quota of {name}", 1)
        self.quotas = tuple(quotas.values())

    def options(self) -> dict[str, Any]:
        own = {f"p{p}": quota for p, quota in enumerate(self.quotas) if quota != self.default}
        return {"default": self.default, **own}

    def __repr__(self) -> str:
        own = [f", {band}={quota}" for band, quota in self.options().items()][:0:-1]
        return f"{type(self).__name__}({self.default}{''.join(own)})"

    def on_begin(self) -> None:
        self._cursor, self._used, self._left = BANDS - 1, 0, 0

    def _distance(self, band: Band | Entry) -> int:
        return (self._cursor - band.priority) % BANDS

    def pick(self, bands: Sequence[Band]) -> Band | Entry:
        return min(bands, key=self._distance)

    def on_start(self, entry: Entry) -> None:
        self._used = self._used * (entry.priority == self._cursor) + 1
        self._cursor, self._left = entry.priority, self.quotas[entry.priority] - self._used
        if not self._left:
            self._cursor, self._used = (self._cursor - 1) % BANDS, 0

    def displaces(self, running: Entry, bands: Sequence[Band]) -> bool:
        return min(map(self._distance, bands)) < self._distance(running)

    def reason(self, entry: Entry) -> Reason:
        return "it is the turn of {band}, with {} of its quota left after this", self._left

    def caption(self, priority: int) -> str:
        return f"quota {self.quotas[priority]}"


class Fifo(Policy):
    """Serve by arrival, ignoring priority. With a quantum, this is round robin."""

    banded = False
    picks_front = True
    grounds = "it is first in the queue"

    def __init__(self, quantum: float | None = None) -> None:
        self.quantum = optional_span(quantum, "a quantum")

    def options(self) -> dict[str, Any]:
        return {"quantum": self.quantum}

    def pick(self, bands: Sequence[Band]) -> Band | Entry:
        return bands[0]

    def displaces(self, running: Entry, bands: Sequence[Band]) -> bool:
        return False


class Shuffle(Policy):
    """Serve the highest band in random order, drawn from the run's seed."""

    grounds = f"it was drawn at random from {HIGHEST}"

    def on_begin(self) -> None:
        pass

    def weight_for(self, entry: Entry) -> int:
        return 1

    def pick(self, bands: Sequence[Band]) -> Band | Entry:
        winner: Band | Entry = self.dispatcher.draw(bands[0])
        return winner

    def displaces(self, running: Entry, bands: Sequence[Band]) -> bool:
        return bands[0].priority > running.priority
