"""One thing that looks wrong in a run."""

from dataclasses import dataclass

from ..facts.arrays import Array
from ..facts.history import History
from ..facts.jobs import first_arrival
from ..facts.lookups import names_of
from .symptoms import Moment, Symptom

MOST = 10  # findings of one kind
SHARE = 0.25  # of the run: a wait that is long


@dataclass(frozen=True)
class Finding:
    """`claim` is the text as data. `step` is where to look in the dashboard.

    A deadlock's `cycle` is who waits on what, if the trace proves one.
    """

    kind: str
    claim: Symptom
    names: tuple[str, ...]
    time: float
    step: int
    place: str = ""
    cycle: tuple[tuple[str, str], ...] = ()

    @property
    def text(self) -> str:
        return str(self.claim)

    @property
    def blocks(self) -> bool:
        """True if it is about tasklets that the run has left waiting."""
        return self.kind in ("deadlock", "left waiting")

    def __repr__(self) -> str:
        return f"{self.kind.capitalize()}: {self.text}"


class Findings(list[Finding]):
    """A list that shows each on a line of its own."""

    def __repr__(self) -> str:
        return "\n".join(map(repr, self)) or "[]"


def found(
    history: History,
    kind: str,
    claim: Symptom,
    actors: Array | list[int],
    event: int,
    place: str = "",
    cycle: tuple[tuple[str, str], ...] = (),
) -> Finding:
    """Make a finding that shows from just after an event."""
    time, step = float(history.time[event]), history.step_after(event)
    place = place or getattr(claim, "place", "")
    return Finding(kind, claim, names_of(history, actors), time, step, place, cycle)


def moment(history: History, event: int) -> Moment:
    step = history.step_after(event) if history.trace.wall else None
    return Moment(float(history.time[event]), step)


def long_wait(history: History) -> float:
    """Return how long a wait must be to count as much of the run."""
    return SHARE * (history.trace.now - first_arrival(history))
