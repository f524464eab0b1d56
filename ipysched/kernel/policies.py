"""The rules by which a dispatcher picks what runs next."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from copy import copy
from math import inf
from typing import Any, ClassVar

from .actor import Job
from .checks import BANDS, count_of, span_of
from .current import here


class Band:
    """What a policy sees of one priority's queue, oldest first.

    An entry is a tasklet or a demand. It has a `name`, a `priority`, a `ready_since`, a `deadline`
    (or None), and `remaining`: its estimate less the work done, or infinity.
    """

    __slots__ = ("entries", "priority")

    def __init__(self, priority: int, entries: deque[Job]) -> None:
        self.priority = priority
        self.entries = entries

    @property
    def front(self) -> Job:
        return self.entries[0]

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Job]:
        return iter(self.entries)

    def __getitem__(self, index: int) -> Job:
        return self.entries[index]

    def __repr__(self) -> str:
        return f"<band p{self.priority} of {len(self)}>"


class Policy:
    """Subclass this and write `pick`.

    Set `quantum` to end a slice after that much work. Set `preemptive` to be asked again in the
    middle of work, with the working tasklet at the front of its band.
    """

    preemptive = False
    quantum: float | None = None
    rule: ClassVar[str] = "custom"
    grounds: int | None = None  # of the last pick, for the trace

    def pick(self, bands: Sequence[Band]) -> Band | Job:
        """Return the band whose front runs next, or an entry. Bands come highest first."""
        raise NotImplementedError(f"{type(self).__name__} needs a method pick(self, bands)")

    def displaces(self, running: Job, bands: Sequence[Band]) -> bool:
        """Say whether a running tasklet must give way. Only a built-in policy is asked."""
        return False

    def fresh(self) -> Policy:
        """Return the policy that one dispatcher uses for one run."""
        return self

    def __init_subclass__(cls) -> None:
        # A built-in's shortcuts no longer hold once a subclass picks in its own way.
        if "pick" in vars(cls) and "rule" not in vars(cls):
            cls.rule = "custom"

    def _options(self) -> dict[str, Any]:
        return {}

    def __repr__(self) -> str:
        shown = [f"{key}={value:g}" if type(value) is float else f"{key}={value}"
                 for key, value in self._options().items() if value]  # fmt: skip
        return f"{type(self).__name__}({', '.join(shown)})"


def _optional_span(value: float | None, what: str) -> float | None:
    return None if value is None else span_of(value, what)


class Strict(Policy):
    """Serve the highest band that is not empty.

    With `aging`, an entry counts as one band higher, up to p7, for each such time that it has been
    ready. Among equals, the one that has waited longest goes first.
    """

    rule = "strict"

    def __init__(
        self, preemptive: bool = False, quantum: float | None = None, aging: float | None = None
    ) -> None:
        self.preemptive = bool(preemptive)
        self.quantum = _optional_span(quantum, "a quantum")
        self.aging = _optional_span(aging, "aging")

    def _options(self) -> dict[str, Any]:
        return {"preemptive": self.preemptive, "quantum": self.quantum, "aging": self.aging}

    def _standing(self, band: Band) -> tuple[int, float]:
        if self.aging is None:
            return band.priority, 0.0
        waited = round(here.engine.clock.now - band.front.ready_since, 9)
        return min(BANDS - 1, band.priority + int(waited / self.aging + 1e-9)), waited

    def pick(self, bands: Sequence[Band]) -> Band | Job:
        if self.aging is None:
            return bands[0]
        band = max(bands, key=self._standing)
        self.grounds = self._standing(band)[0] - band.priority or None
        return band

    def displaces(self, running: Job, bands: Sequence[Band]) -> bool:
        standing = running.priority + running.actor.boost
        rivals = [band for band in bands if band.priority != running.priority]
        return any(self._standing(band)[0] > standing for band in rivals)


class Quota(Policy):
    """Serve each band in turn, from p7 down, for its quota of slices: `Quota(1, p7=5)`."""

    rule = "quota"

    def __init__(self, default: int, **bands: int) -> None:
        self.default = count_of(default, "a quota", 1)
        quotas = {f"p{priority}": self.default for priority in range(BANDS)}
        for name, quota in bands.items():
            if name.lower() not in quotas:
                raise ValueError(f"Quota has no band {name!r}: the bands are p0 to p7")
            quotas[name.lower()] = count_of(quota, f"the quota of {name}", 1)
        self.quotas = tuple(quotas.values())
        self.cursor, self.used = BANDS - 1, 0

    def __repr__(self) -> str:
        own = [f", p{p}={quota}" for p, quota in enumerate(self.quotas) if quota != self.default]
        return f"{type(self).__name__}({self.default}{''.join(reversed(own))})"

    def fresh(self) -> Policy:
        return copy(self)

    def _distance(self, band: Band | Job) -> int:
        return (self.cursor - band.priority) % BANDS

    def pick(self, bands: Sequence[Band]) -> Band | Job:
        band = min(bands, key=self._distance)
        if band.priority != self.cursor:
            self.cursor, self.used = band.priority, 0
        self.used += 1
        self.grounds = self.quotas[self.cursor] - self.used
        if not self.grounds:
            self.cursor, self.used = (self.cursor - 1) % BANDS, 0
        return band

    def displaces(self, running: Job, bands: Sequence[Band]) -> bool:
        return min(map(self._distance, bands)) < self._distance(running)


class Fifo(Policy):
    """Serve by arrival, ignoring priority. With a quantum, this is round robin."""

    rule = "fifo"

    def __init__(self, quantum: float | None = None) -> None:
        self.quantum = _optional_span(quantum, "a quantum")

    def _options(self) -> dict[str, Any]:
        return {"quantum": self.quantum}

    def pick(self, bands: Sequence[Band]) -> Band | Job:
        return min(bands, key=lambda band: band.front.ready_since)


class Ranking(Policy):
    """Serve the entry with the smallest rank, ignoring priority. Equals go by arrival."""

    def rank(self, entry: Job) -> float:
        raise NotImplementedError

    def pick(self, bands: Sequence[Band]) -> Band | Job:
        return min((entry for band in bands for entry in band), key=self.rank)

    def displaces(self, running: Job, bands: Sequence[Band]) -> bool:
        return self.rank(bands[0].front) < self.rank(running)


class ShortestFirst(Ranking):
    """Serve the smallest `estimate` still to do. Entries with no estimate go last."""

    rule = "shortest"

    def __init__(self, preemptive: bool = False) -> None:
        self.preemptive = bool(preemptive)

    def _options(self) -> dict[str, Any]:
        return {"preemptive": self.preemptive}

    def rank(self, entry: Job) -> float:
        return entry.remaining


class EarliestDeadline(Ranking):
    """Serve the earliest absolute `deadline`, preempting. Entries with none go last."""

    rule = "deadline"
    preemptive = True

    def rank(self, entry: Job) -> float:
        return inf if entry.deadline is None else entry.deadline


class Shuffle(Strict):
    """Serve the highest band in random order, drawn from the run's seed."""

    rule = "shuffle"

    def __init__(self) -> None:
        super().__init__()

    def pick(self, bands: Sequence[Band]) -> Band | Job:
        if here.engine.chooser is not None:
            return bands[0]  # the chooser tries every order
        entries = bands[0].entries
        index = here.engine.stream(None).randrange(len(entries))
        entry = entries[index]
        if entry.actor is entry:
            # At the front, it is found again without a search. A demand must keep its place.
            del entries[index]
            entries.appendleft(entry)
        return entry


BY_NAME: dict[str, type[Policy]] = {
    "strict": Strict,
    "fifo": Fifo,
    "shortest_first": ShortestFirst,
    "earliest_deadline": EarliestDeadline,
    "shuffle": Shuffle,
}
_SOBJECTIZER = {"strictly_ordered": "strict", "one_thread": "fifo", "thread_pool": "fifo"}


def policy_of(value: object) -> Policy:
    """Return a policy, from itself, its class or its name."""
    if isinstance(value, Policy):
        return value
    if isinstance(value, str):
        name = value.strip().lower().replace("-", "_")
        if name in ("quota", "quoted_round_robin"):
            return Quota(1)
        for known, policy in BY_NAME.items():
            if _SOBJECTIZER.get(name, name) in (known, policy.__name__.lower()):
                return policy()
    if isinstance(value, type) and issubclass(value, Policy):
        return value()
    raise ValueError(
        f"there is no policy {value!r}: use {', '.join(BY_NAME)}, "
        "a call such as Quota(1, p7=5) or, for round robin, Fifo(quantum=1), or a Policy"
    )
