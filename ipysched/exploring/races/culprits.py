"""Names two accesses that race, and that a failing schedule has turned round."""

import queue
import threading
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from inspect import getattr_static
from types import FrameType
from typing import Any, NamedTuple

from ...kernel.actor import Actor
from ...kernel.engine import Engine
from ...run import Run
from ...stdlib.names import name_for
from ...trace.places import Place, describe_place, is_users, source_line
from ...trace.text import brief
from ..endless import Lap, Stopper
from ..lines import tracer_with_lines
from ..watch.bytecode import NULL, operands
from ..watch.calls import THREADS
from ..watch.footprints import ITERATORS, VALUES, WORLD, Touches
from ..watch.layouts import is_lock, is_plumbing
from ..watch.reach import KERNEL, Name
from ..watch.scope import Scope
from ..watch.tracing import Tracer
from ..watch.watch import At
from .places import Key, Places

NEAR = 50  # earlier accesses to one place that are looked at
Clock = dict[int, int]  # by actor, how many of its accesses are bound to have come before
_SIGNALS = threading.Semaphore, threading.Event, threading.Barrier, queue.Queue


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
        return ": ".join(filter(None, [describe_place(self.place), source_line(self.place)]))


@dataclass(frozen=True)
class Race:
    """In the failing schedule, `second` has not happened by the time of `first`."""

    variable: str
    first: Access
    second: Access

    def __str__(self) -> str:
        return f"The race is on `{self.variable}`: {self.first} before {self.second}."


class Entry(NamedTuple):
    access: Access | None  # None for an operation on a semaphore or the like
    keys: dict[Key, bool]
    actor: int
    clock: Clock
    site: int = 0
    clarity: int = 0  # of the name in `access`: the clearer of two names their race

    def races_with(self, later: "Entry") -> bool:
        return later.clock.get(self.actor, 0) < self.clock[self.actor]


class Ledger(Stopper):
    """Keeps a run's accesses, each under a label that it has in other runs too."""

    listens = True

    def __init__(self, lap: Lap | None = None, records_lines: bool = False) -> None:
        super().__init__(lap)
        self.records_lines = records_lines
        self.places = Places()
        self.entries: dict[Any, Entry] = {}
        self.counts: Counter[Any] = Counter()
        self.clocks: dict[Any, Clock] = defaultdict(dict)  # by actor's id, or primitive's key
        self.names: dict[Any, str] = {}
        self.fetched_as: dict[int, str] = {}  # by an object's id, the last attribute that gave it
        self.last_pool: dict[int, ThreadPoolExecutor] = {}  # by an actor's id, that it has used
        self.waiters: set[int] = set()  # tasklets that have stopped to wait, until they go on
        self.pool_calls: dict[ThreadPoolExecutor, list[Any]] = defaultdict(list)

    def tracer_for(self, engine: Engine, scope: Scope) -> Tracer | None:
        return tracer_with_lines(engine, scope) if self.records_lines else None

    def turn(self, running: Any, first: Any) -> None:
        last = self.watch.engine.previous
        if (
            running is None
            and getattr(last, "waiting", None) is not None
            and last not in self.watch.threads
        ):
            self.waiters.add(last.id)
        super().turn(running, first)

    def start(self, actor: Any, task: Any) -> None:
        self.clocks[task.id] = {**self.clocks[actor.id]}
        if self.watch.threads[task] is None and actor.id in self.last_pool:
            self.pool_calls[self.last_pool[actor.id]].append(task)

    def join(self, actor: Any, ended: Any) -> None:
        _merge(self.clocks[actor.id], self.clocks[ended.id])

    def _join_pool(self, actor: Any) -> None:
        """To shut a pool down joins its idle threads, which stand for no call."""
        pool = self.last_pool[actor.id]
        if pool._shutdown and all(task.ended for task in self.pool_calls[pool]):
            del self.last_pool[actor.id]
            for task in self.pool_calls[pool]:
                self.join(actor, task)

    def touch(self, actor: Any, touches: Touches, site: int = 0, at: At | None = None) -> None:
        touches = [each for each in touches if each[0] is not WORLD and each[0] is not THREADS]
        if not touches or not self.watch.has_races:
            return
        clock, first = self.clocks[actor.id], touches[0][0]
        clock[actor.id] = clock.get(actor.id, 0) + 1
        if actor.id in self.waiters:  # whoever has woken it came before
            self.waiters.remove(actor.id)
            _merge(clock, self._clock_of(KERNEL))
        if isinstance(first, ThreadPoolExecutor):
            self.last_pool[actor.id] = first
        elif actor.id in self.last_pool:
            self._join_pool(actor)
        if at is not None and not _synchronises(first):  # an unwatched call may reach a primitive
            touches = [each for each in touches if not _synchronises(each[0])]
        keys: dict[Key, bool] = {}
        for thing, part, write in touches:
            key = self.places.key(thing, part, write)
            keys[key] = write or keys.get(key, False)
        if at is None or _synchronises(first):
            for thing in [touch[0] for touch in touches if _synchronises(touch[0])]:
                own = self._clock_of(thing)
                _merge(clock, own)
                own.update(clock)
            if at is None and isinstance(first, _SIGNALS):
                self._enter((actor.name, None), Entry(None, keys, actor.id, {**clock}))
            return
        frame, recorder = at[0], actor.engine.recorder
        place = frame.f_code.co_filename, frame.f_lineno
        variable = self._variable(actor, *at)
        clarity = 2 * bool(variable) + is_users(place[0])
        variable = variable or self._name_of_whole(actor, touches)
        writes = any(keys.values())
        access = Access(
            actor.name, writes, place, variable, actor.id, len(recorder), len(recorder.lines)
        )
        entry = Entry(access, keys, actor.id, {**clock}, at[1].site, clarity)
        self._enter((actor.name, place, frame.f_lasti), entry)

    def _clock_of(self, primitive: Any) -> Clock:
        return self.clocks[(self.places.key(primitive, None, False)[0],)]

    def _enter(self, site: Any, entry: Entry) -> None:
        self.counts[site] += 1
        self.entries[site, self.counts[site]] = entry

    def _variable(self, actor: Any, frame: FrameType, instruction: Any) -> str:
        """Return the variable, attribute or item that an instruction names, if there is one."""
        action, name = instruction.action, instruction.name
        if action.endswith(("_global", "_name", "_cell")):
            return str(name)
        values = [each for each in operands(frame, instruction.slots) if each is not NULL]
        if action.endswith("_attribute") or instruction.opname == "DELETE_ATTR":
            variable = f"{self._name(values[0], actor)}.{name}"
            self.fetched_as[id(getattr_static(values[0], name, None))] = variable
            return variable
        if action == "call" and any(values[0] is each for each in (getattr, setattr, hasattr)):
            return f"{self._name(values[1], actor)}.{values[2]}"
        if action.endswith("_item"):
            key = f"[{brief(values[1])}]" if type(values[1]) in VALUES else ""
            return self._name(values[0], actor) + key
        return ""

    def _name_of_whole(self, actor: Any, touches: Touches) -> str:
        """Name what is written, or else read. A loop's own iterator says nothing."""
        named = [each for each in touches if type(each[0]) not in ITERATORS] or touches
        return self._name(next((each for each in named if each[2]), named[0])[0], actor)

    def _name(self, thing: Any, actor: Any) -> str:
        if type(thing) is Name:
            return thing.removeprefix("the file ")
        number = self.places.of(thing)
        if number not in self.names:
            name = thing.__name__ if isinstance(thing, type) else name_for(thing, actor)
            if not name or name == "self":
                name = self.fetched_as.get(id(thing), type(thing).__name__)
            self.names[number] = name
        return self.names[number]


def _synchronises(thing: Any) -> bool:
    if thing is KERNEL or is_lock(thing) or isinstance(thing, Actor):
        return True
    return is_plumbing(type(thing)) and not isinstance(thing, threading.Thread | threading.local)


def _merge(clock: Clock, other: Clock) -> None:
    for actor, count in other.items():
        clock[actor] = max(count, clock.get(actor, 0))


def _overtakings(usual: Ledger, failing: Ledger) -> Iterator[tuple[int, Any, Any]]:
    """Yield each entry of the failing run that has overtaken one that it conflicts with.

    They come as its position, its label and the other's.
    """
    positions = {label: position for position, label in enumerate(failing.entries)}
    earlier: dict[Key, list[Any]] = defaultdict(list)
    for label, entry in usual.entries.items():
        for key, write in entry.keys.items():
            for rival in earlier[key][-NEAR:] if label in positions else ():
                other = usual.entries[rival]
                is_overtaken = positions.get(rival, len(positions)) > positions[label]
                if is_overtaken and other.actor != entry.actor and (write or other.keys[key]):
                    yield positions[label], label, rival
            earlier[key].append(label)


def race_between(usual: Ledger, failing: Ledger, switches: Container[int]) -> Race | None:
    """Return two accesses that nothing orders, and that have changed places.

    The failure needs its `switches`, so an access that was held back at one of those sites is
    preferred. Then the first pair is taken.
    If operations on a semaphore or the like have done so first, and the schedule needs no switch
    at an access, then those are the cause, and a later race only shows it.
    """
    races, first_signal = [], len(failing.entries)
    for position, label, rival in _overtakings(usual, failing):
        one, other = failing.entries[label], usual.entries[rival]
        if one.access is None or other.access is None:
            first_signal = min(first_signal, position)
        elif other.races_with(usual.entries[label]) or (
            rival in failing.entries and one.races_with(failing.entries[rival])
        ):
            second = failing.entries.get(rival, other).access or other.access
            second = second if rival in failing.entries else second._replace(word=-1)
            # A new attribute changes the shape of the dict that holds all the others.
            is_apart = second.variable.split("[")[0] != one.access.variable.split("[")[0]
            own = usual.entries[label]
            shared = own.keys.keys() & other.keys.keys()  # the rest is no part of this race
            first = one.access._replace(writes=any(own.keys[key] for key in shared))
            second = second._replace(writes=any(other.keys[key] for key in shared))
            names = (one.clarity, first.variable), (other.clarity, second.variable)
            variable = max(names, key=lambda name: (name[0], len(name[1])))[1]
            race = Race(variable, first, second)
            races.append((is_apart, other.site not in switches, position, race))
    if not races:
        return None
    *_, position, race = min(races, key=lambda each: each[:3])
    if first_signal < position and not switches:
        return None
    return race


def marked(run: Run, race: Race) -> Run:
    """Return a run whose findings point to both sides of a race."""
    first, second = race.first, race.second
    texts = f"{first} before {second.thread} gets there.", f"{second} only after that."
    sides = [
        (each.actor, each.word, f"`{race.variable}`: {text}", describe_place(each.place))
        for each, text in zip((first, second), texts, strict=True)
        if each.word >= 0
    ]
    racing = [each.lines for each in (first, second) if each.word >= 0]
    return run._amended(race=sides, racing=racing)
