"""One thing that looks wrong in a run."""

from collections.abc import Iterable
from dataclasses import dataclass

from .history import History
from .wording import location

MOST = 10  # findings of one kind


@dataclass(frozen=True)
class Finding:
    """`step` is where to look in the dashboard. A deadlock's `cycle` is who waits on what."""

    kind: str
    text: str
    names: tuple[str, ...]
    time: float
    step: int
    place: str = ""
    cycle: tuple[tuple[str, str], ...] = ()

    @property
    def blocks(self) -> bool:
        """True if it is about tasklets that can never go on."""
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
    text: str,
    actors: Iterable[int],
    event: int,
    span: int = -1,
    cycle: tuple[tuple[str, str], ...] = (),
) -> Finding:
    """Make a finding that shows from just after an event. Its place is that of a span."""
    names = tuple(dict.fromkeys(history.names[actor] for actor in actors if actor))
    step = history.step_after(event)
    place = location(history, span) if span >= 0 else ""
    return Finding(kind, text, names, float(history.time[event]), step, place, cycle)
