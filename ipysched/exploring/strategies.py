"""Choosers that search: along a plan, and at random."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from opcode import opmap
from random import Random
from typing import Any, NamedTuple

from ..kernel.engine import here
from ..kernel.sites import BASES
from ..stdlib.names import callers
from ..trace.places import PACKAGE, describe_place
from ..trace.text import clock_text
from .replay import Mark, digest, mark_of
from .watch.watch import LAPS

Plan = dict[int, int]  # the option to take at each position where it is not the default
OF_ACTORS = ("band", "worker", "switch")  # the kinds of choice whose options are actors


class Size(NamedTuple):
    """The most that a model's runs have been seen to take."""

    choices: int
    steps: int


class Follower:
    """Follows a plan as far as it fits, and notes what was on offer and what it took."""

    horizon = sys.maxsize  # from this position on, it keeps to the default order
    spare_steps = 0  # that it may waste, on top of the budget
    most_steps = sys.maxsize  # that its run may take, whatever the budget
    most_laps = sys.maxsize  # the same, for the laps of its `while` loops
    watch: Any  # its run's

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.taken: Plan = {}
        # By position: the kind of choice, how many options it had, and the site that offered it.
        self.whats: list[str] = []
        self.widths: list[int] = []
        self.sites: list[int] = []

    def keep_near(self, steps: int, laps: int) -> None:
        """Have its run cut short if it gets much longer than this, as one that spins would."""
        self.most_steps, self.most_laps = 4 * steps + 100, 4 * (laps + LAPS)

    def pick(self, position: int, what: str, options: Sequence[Any]) -> int:
        return min(self.plan[position], len(options) - 1) if position in self.plan else 0

    def __call__(self, what: str, options: Sequence[Any]) -> int:
        position = len(self.widths)
        self.whats.append(what)
        self.widths.append(len(options))
        self.sites.append(self.watch.site)
        option = self.pick(position, what, options) if position < self.horizon else 0
        if option:
            self.taken[position] = option
        return option


class Witness(Follower):
    """Also keeps what a token and an explanation need."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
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
    chooser = f"{engine.current.name} " if engine.current.id else ""
    where = "" if engine.has_threads else ", on another worker"
    text = {
        "band": f"{taken} runs before {default}",
        "worker": f"{taken} goes on before {default}{where}",
        "timer": f"the timer for {taken} fires before the one for {default}",
        "timeout": f"the timeout of {taken} comes after what else is due",
        "expiry": f"the timeout of {taken} comes now",
        "switch": f"{taken} goes on in the middle of {default}'s turn",
        "late": f"the timer for {taken} fires after what else is due",
        "due": f"the timer for {taken} fires now",
        "choose": f"choose gives {chooser}{taken}, not {default}",
        "barge": f"the lock that {taken} waits for is left free for anyone",
        "delay": "the code is so slow that the next timer comes first",
        "spin": "all who can run only spin, until the next timer",
        "exit": "the program ends, and its daemon threads are cut off",
        "select": f"{engine.current.name} selects {taken}, not {default}",
    }[what]
    if what == "switch" and engine.choices and engine.choices.watch.has_races and callers():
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
        self.spare_steps = self.horizon = 2 * max(size) + 100
        self.most_steps, self.most_laps = 4 * self.horizon, self.horizon + 4 * LAPS

    def pick(self, position: int, what: str, options: Sequence[Any]) -> int:
        if what == "spin":  # only the graph can tell that all else spins
            return 0
        if what in ("exit", "delay"):  # they are offered at every step
            return self.random() < 0.1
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
                known[actor] = self.ranks[_site(actor)]
        standing = [*map(known.__getitem__, options)]
        best = max(standing)
        option = standing.index(best)
        for _ in range(int(self.random() * standing.count(best)) if self.shuffled else 0):
            option = standing.index(best, option + 1)
        del known[options[option]]
        return option


# Once Python 3.11 has tuned a call of compiled code, it makes the call one instruction earlier.
_PRECALL = opmap.get("PRECALL")


def _site(actor: Any) -> object:
    """Return what tells apart the places where actors stand: the calls that led there."""
    carrier, calls = actor.stack, list[object]()
    if carrier is not None:
        is_here = carrier is actor.engine.host.current_stack()
        frame: Any = sys._getframe() if is_here else carrier.gr_frame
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
