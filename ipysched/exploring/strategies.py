"""Choosers that search: along a plan, fewest departures first, and at random."""

import sys
from array import array
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from opcode import opmap
from random import Random
from typing import Any, NamedTuple

from ..kernel.engine import here
from ..kernel.sites import BASES
from ..stdlib.names import callers
from ..trace.places import PACKAGE, describe_place
from ..trace.text import clock_text
from .replay import Mark, digest, mark_of

Plan = dict[int, int]  # the option to take at each position where it is not the default
OF_ACTORS = ("band", "worker", "switch")  # the kinds of choice whose options are actors


class Size(NamedTuple):
    """The most that a model's runs have been seen to take."""

    choices: int
    steps: int


class Follower:
    """Follows a plan as far as it fits, and notes what was on offer and what it took."""

    horizon = sys.maxsize  # from this position on, it keeps to the default order

    def __init__(self, plan: Plan, slack: int = 0) -> None:
        self.plan = plan
        self.slack = slack  # steps that it may waste, on top of the budget
        self.taken: Plan = {}
        self.widths: list[int] = []

    def pick(self, position: int, what: str, options: Sequence[Any]) -> int:
        return min(self.plan[position], len(options) - 1) if position in self.plan else 0

    def __call__(self, what: str, options: Sequence[Any]) -> int:
        position = len(self.widths)
        self.widths.append(len(options))
        option = self.pick(position, what, options) if position < self.horizon else 0
        if option:
            self.taken[position] = option
        return option


class Witness(Follower):
    """Also keeps what a token and an explanation need."""

    def __init__(self, plan: Plan, slack: int) -> None:
        super().__init__(plan, slack)
        self.history = 0
        self.marks: list[Mark] = []
        self.departures: list[str] = []

    def pick(self, position: int, what: str, options: Sequence[Any]) -> int:
        option = super().pick(position, what, options)
        self.history = digest(self.history, what, options)
        if self.marks and not self.marks[-1].option:
            self.marks.pop()
        self.marks.append(mark_of(position, option, options, self.history))
        if option:
            self.departures.append(describe(what, options[option].name, options[0].name))
        return option


def describe(what: str, taken: str, default: str) -> str:
    engine = here.engine
    text = {
        "band": f"{taken} runs before {default}",
        "worker": f"{taken} goes on before {default}, on another worker",
        "timer": f"the timer for {taken} fires before the one for {default}",
        "timeout": f"the timeout of {taken} comes after what else is due",
        "expiry": f"the timeout of {taken} comes now",
        "switch": f"{taken} goes on in the middle of {default}'s turn",
        "late": f"the timer for {taken} fires after what else is due",
        "due": f"the timer for {taken} fires now",
        "choose": f"choose gives {engine.current.name or 'the model'} {taken}, not {default}",
        "select": f"{engine.current.name} selects {taken}, not {default}",
    }[what]
    if what == "switch" and engine.choices and engine.choices.watch.scope and callers():
        frame = callers()[0]
        text += f" ({describe_place((frame.f_code.co_filename, frame.f_lineno))})"
    return f"time {clock_text(engine.clock.now)}: {text}"


class Walk(Follower):
    """Takes any option with equal chance. Past a horizon it keeps to the default order.

    The default order is fair, so a tasklet that polls cannot starve the one it waits for.
    """

    def __init__(self, random: Random, size: Size) -> None:
        super().__init__({})
        self.random = random.random
        self.slack = self.horizon = 2 * max(size) + 100

    def pick(self, position: int, what: str, options: Sequence[Any]) -> int:
        return int(self.random() * len(options))


class Pct(Walk):
    """Probabilistic concurrency testing: actors get random ranks, and the best one always runs.

    At a few random positions the best falls to the bottom. This reaches the lopsided schedules
    that an even walk almost never does.
    """

    def __init__(self, random: Random, size: Size) -> None:
        super().__init__(random, size)
        self.ranks: dict[Any, float] = defaultdict(self.random)
        self.changes = {random.randrange(size.choices + 1) for _ in range(random.randrange(4))}

    def pick(self, position: int, what: str, options: Sequence[Any]) -> int:
        if what not in OF_ACTORS:
            return super().pick(position, what, options)
        standing = [*map(self.ranks.__getitem__, options)]
        if position in self.changes:
            best = standing.index(max(standing))
            standing[best] = self.ranks[options[best]] = -1.0 - position
        return standing.index(max(standing))


class Ambush(Walk):
    """Gives places in the code random ranks, and runs an actor that stands at the best.

    So actors pile up at a low-ranked place, such as between two locks or between a read and its
    write, however far apart they began.
    """

    def __init__(self, random: Random, size: Size) -> None:
        super().__init__(random, size)
        self.ranks: dict[object, float] = defaultdict(self.random)
        self.shuffled = self.random() < 0.5
        self.standing: dict[Any, float] = {}  # of the actors that have not moved since
        self.steps = 0

    def pick(self, position: int, what: str, options: Sequence[Any]) -> int:
        if what not in OF_ACTORS:
            return super().pick(position, what, options)
        engine, known = here.engine, self.standing
        steps, self.steps = self.steps, engine.steps
        if self.steps > steps + 1 or engine.resuming:
            known.clear()
        known.pop(engine.current if what == "switch" else engine.previous, None)
        for actor in options:
            if actor not in known:
                known[actor] = self.ranks[_site(actor, actor is engine.current)]
        standing = [*map(known.__getitem__, options)]
        best = max(standing)
        option = standing.index(best)
        for _ in range(int(self.random() * standing.count(best)) if self.shuffled else 0):
            option = standing.index(best, option + 1)
        del known[options[option]]
        return option


# Once Python 3.11 has tuned a call of compiled code, it makes the call one instruction earlier.
_PRECALL = opmap.get("PRECALL")


def _site(actor: Any, running: bool) -> object:
    """Return what tells apart the places where actors stand: the calls that led there."""
    carrier, calls = actor.stack, list[object]()
    if carrier is not None:
        frame: Any = sys._getframe() if running else carrier.gr_frame
        while frame is not None:
            if not (code := frame.f_code).co_filename.startswith(PACKAGE):
                is_early = code.co_code[frame.f_lasti] == _PRECALL
                calls += code.co_name, frame.f_lasti + 4 * is_early
            frame = None if id(code) in BASES else frame.f_back
    elif actor.is_async and actor.call is None:
        awaited = actor.body
        while frame := getattr(awaited, "cr_frame", None):
            calls += frame.f_code.co_name, frame.f_lasti
            awaited = awaited.cr_await
    return tuple(calls) or actor.stem.rstrip("0123456789")


class Frontier:
    """Every schedule once, fewest departures first.

    A schedule's children each add one departure after its last. They are stored as their parent,
    and only while the runs that are left could reach them.
    """

    def __init__(self, runs: int) -> None:
        self.room = runs - 1
        self.complete = True  # every known schedule fits in the runs
        self.waiting = 0
        self._families: deque[Iterator[tuple[Plan, int]]] = deque()

    def add(self, done: Follower) -> None:
        """Queue the children of a schedule that has been run."""
        plan, start = done.taken, max(done.taken, default=-1) + 1
        widths = array("I", done.widths[start:])
        children = sum(widths) - len(widths)
        if children and self.room > 0:
            self._families.append(
                ({**plan, position: option}, width)
                for position, width in enumerate(widths, start)
                for option in range(1, width)
            )
            self.waiting += children
        self.room -= children
        self.complete = self.room >= 0

    def pop(self) -> tuple[Plan, int]:
        """Return the next plan, and how many options its last departure should find."""
        self.waiting -= 1
        while (child := next(self._families[0], None)) is None:
            self._families.popleft()
        return child
