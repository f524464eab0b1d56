"""Names two accesses that a failing schedule has in the opposite order to the default one."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from types import FrameType
from typing import Any, NamedTuple

from ...run import Run
from ...stdlib.names import name_for
from ...trace.places import Place, describe_place, source_line
from ...trace.text import brief
from ..watch.bytecode import operands
from ..watch.footprints import VALUES, WORLD, Touches, is_primitive
from ..watch.watch import At, Observer
from .places import Key, Numbers

NEAR = 50  # earlier accesses to one place that are looked at


class Access(NamedTuple):
    """One thread's reading or writing of a variable."""

    thread: str
    writes: bool
    place: Place
    variable: str
    actor: int
    word: int  # the length of the trace at the time
    lines: int  # and that of its `lines`

    def __str__(self) -> str:
        return f"{self.thread} {'writes' if self.writes else 'reads'} it ({self.where})"

    @property
    def where(self) -> str:
        return f"{describe_place(self.place)}: {source_line(self.place)}"


@dataclass(frozen=True)
class Race:
    """In the failing schedule, `second` has not happened by the time of `first`."""

    variable: str
    first: Access
    second: Access

    def __str__(self) -> str:
        return f"The race is on `{self.variable}`: {self.first} before {self.second}."


class Ledger(Observer):
    """Keeps a run's accesses, each under a label that it has in other runs too."""

    def __init__(self) -> None:
        self.numbers = Numbers()
        self.accesses: dict[Any, tuple[Access, dict[Key, bool]]] = {}
        self.counts: Counter[Any] = Counter()
        self.names: dict[int, str] = {}

    def touch(self, actor: Any, touches: Touches, at: At | None = None) -> None:
        touches = [each for each in touches if each[0] is not WORLD]
        if at is None or not touches or is_primitive(type(touches[0][0])):
            return
        frame = at[0]
        keys: dict[Key, bool] = {}
        for thing, part, write in touches:
            key = self.numbers.of(thing), part
            keys[key] = write or keys.get(key, False)
        site = actor.name, frame.f_code.co_filename, frame.f_lineno, frame.f_lasti
        self.counts[site] += 1
        variable, word = self._variable(actor, *at, touches), len(actor.engine.recorder)
        lines = len(actor.engine.recorder.lines)
        access = Access(actor.name, any(keys.values()), site[1:3], variable, actor.id, word, lines)
        self.accesses[site, self.counts[site]] = access, keys

    def _variable(self, actor: Any, frame: FrameType, instruction: Any, touches: Touches) -> str:
        action, name = instruction.action, instruction.name
        if action.endswith(("_global", "_name", "_cell")):
            return str(name)
        values = operands(frame, instruction.slots)
        if action.endswith("_attribute"):
            return f"{self._name(values[0], actor)}.{name}"
        item = action.endswith("_item") and type(values[1]) in VALUES
        return self._name(touches[0][0], actor) + (f"[{brief(values[1])}]" if item else "")

    def _name(self, thing: Any, actor: Any) -> str:
        number = self.numbers.of(thing)
        if number not in self.names:
            name = thing.__name__ if isinstance(thing, type) else name_for(thing, actor)
            self.names[number] = name if name and name != "self" else type(thing).__name__
        return self.names[number]


def race_between(usual: Ledger, failing: Ledger) -> Race | None:
    """Return the first access of the failing run that has overtaken one that it conflicts with."""
    positions = {label: position for position, label in enumerate(failing.accesses)}
    earlier: dict[Key, list[Any]] = defaultdict(list)
    found: list[tuple[bool, int, int, Any, Any]] = []
    for order, (label, (access, keys)) in enumerate(usual.accesses.items()):
        for key, write in keys.items():
            for before, rival in earlier[key][-NEAR:] if label in positions else ():
                other, theirs = usual.accesses[rival]
                overtaken = positions.get(rival, len(positions)) > positions[label]
                if overtaken and other.actor != access.actor and (write or theirs[key]):
                    # A new attribute changes the shape of the dict that holds all the others.
                    apart = other.variable.split("[")[0] != access.variable.split("[")[0]
                    found.append((apart, positions[label], before, label, rival))
            earlier[key].append((order, label))
    if not found:
        return None
    *_, label, rival = min(found, key=lambda each: each[:3])
    first = failing.accesses[label][0]
    second = failing.accesses.get(rival, (usual.accesses[rival][0]._replace(word=-1),))[0]
    return Race(max(first.variable, second.variable, key=len), first, second)


def marked(run: Run, race: Race) -> Run:
    """Return a run whose findings point to both sides of a race."""
    first, second = race.first, race.second
    texts = f"{first} before {second.thread} gets there.", f"{second} only after that."
    sides = [
        (each.actor, each.word, f"`{race.variable}`: {text}", describe_place(each.place))
        for each, text in zip((first, second), texts, strict=True)
        if each.word >= 0
    ]
    return run._amended(
        race=sides, racing=[each.lines for each in (first, second) if each.word >= 0]
    )
