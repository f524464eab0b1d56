"""One run's knowledge of asyncio: whose code is whose, and what a task is waiting for."""

import asyncio
import weakref
from asyncio import locks, queues
from collections.abc import Callable
from functools import lru_cache
from math import inf
from types import CodeType, SimpleNamespace
from typing import Any

from ...host.patches import inside
from ...kernel.engine import Engine
from ...trace import kinds
from ...trace.places import is_users
from ...trace.recorder import Recorder
from ...trace.trace import ResourceInfo
from ..ages import Ages, ages_of
from .naming import name_of

QUEUES = frozenset([queues.Queue, queues.LifoQueue, queues.PriorityQueue])
_ROLES = {
    locks.Lock: "lock",
    locks.Semaphore: "semaphore",
    locks.Event: "event",
    locks.Condition: "condition",
    queues.Queue: "channel",
}
_WAIT_FOR = asyncio.wait_for.__code__  # the one function of asyncio's that awaits the user's
_NO_LOOP: Any = SimpleNamespace(get_debug=bool)
_FUTURE_ITERATOR: type = type(iter(asyncio.Future(loop=_NO_LOOP)))
_NAMES = {
    "_wait": "asyncio.wait",
    "TaskGroup.__aexit__": "TaskGroup",
    "TaskGroup._aexit": "TaskGroup",
}


@lru_cache(maxsize=256)
def _role_of(kind: type) -> str:
    return next(role for base, role in _ROLES.items() if issubclass(kind, base))


def _group(names: dict[str, Any]) -> Any:
    return names["self"]._tasks


# The standard functions that wait for other tasks, by way of a future of their own.
_CHILDREN: dict[str, Callable[[dict[str, Any]], Any]] = {
    "TaskGroup.__aexit__": _group,
    "TaskGroup._aexit": _group,
    "_wait": lambda names: names["fs"],
    "wait_for": lambda names: [names["fut"]],
    "_cancel_and_wait": lambda names: [names["fut"]],
    "shield": lambda names: [names["inner"]],
    "wrap_future": lambda names: [names["future"]],
}


class Line:
    """A queue's words in the trace, and the ages of its items unless it is first in, first out."""

    __slots__ = ("ages", "no_item", "no_room", "received", "sent")

    def __init__(self, word: int, ages: Ages | None) -> None:
        self.sent, self.received = word + kinds.SEND, word + kinds.RECEIVE
        self.no_room, self.no_item = word + kinds.WAIT, word + kinds.WAIT_RECEIVE
        self.ages = ages

    def note_put(self, recorder: Recorder, item: Any) -> None:
        recorder.carry(self.sent, item)
        if self.ages is not None:
            self.ages.add(item)


class Ledger:
    """A lock or queue becomes a resource of the trace when the run first uses it."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.recorder = engine, engine.recorder
        self.note: Callable[[int], None] = self.recorder.log.append  # what the running task did
        self.words: dict[int, int] = {}  # by the object's id
        self.watched: dict[int, Any] = {}  # weak references, which clear those tables
        self.lines: dict[int, Line] = {}  # by the word of a queue
        self.futures: dict[str, int] = {}  # futures count as one resource for each name
        self.bases: dict[int, int] = {}  # by the id of the code
        # The ids of what never awaits the user's code: most of asyncio's, and a bare future's type.
        self.leaves = {id(_FUTURE_ITERATOR)}
        self.naming: dict[int, tuple[Any, bool]] = {}  # tasklets' code, and if it names asyncio
        # By the id of code that makes futures: the word for a wait on one, and how to find
        # the tasks that it stands for.
        self.makers: dict[int, tuple[int, Any]] = {}
        self.shared: Any = None  # the pump of the loop that async tasklets join
        self.spare: list[Any] = []  # the dispatchers of loops that have closed
        self.pumps: dict[Any, None] = {}
        self.current_loops: dict[Any, Any] = {}  # as `set_event_loop` has them, by thread

    # Places.

    def base_of(self, code: CodeType) -> int:
        """Return the site at which some code begins: negated for a library's, 0 for asyncio's."""
        base = self.recorder.base_of(code)
        self.bases[id(code)] = base = base if is_users(code.co_filename) else -base
        if not base and code is not _WAIT_FOR:
            self.leaves.add(id(code))
        return base

    def locate(self, frame: Any) -> int:
        """Return the innermost site of the user's on a job's stack, or else of a library's."""
        return self.engine.outside._locate(frame)  # type: ignore[no-any-return]

    # Resources.

    def add(self, thing: Any) -> int:
        """Make a resource of a lock, queue or the like, and return its word."""
        role = _role_of(type(thing))  # type: ignore[arg-type]
        size: float = 1 if role == "lock" else thing._value if role == "semaphore" else 0
        if role == "channel":
            size = thing.maxsize if thing.maxsize > 0 else inf
        name = name_of(thing, role, self.engine.current)
        info = ResourceInfo(role, name, size, owned=role == "lock")
        key, words, watched, lines = id(thing), self.words, self.watched, self.lines
        word = words[key] = self.recorder.add_resource(info) << kinds.BITS
        # A queue is found quickest by the event inside it, which does not keep it alive.
        quick, inner = self.engine.host.queues, thing._finished if type(thing) in QUEUES else None

        def forget(_: object) -> None:
            del words[key], watched[key]
            quick.pop(inner, None)
            lines.pop(word, None)

        watched[key] = weakref.ref(thing, forget)
        if role == "channel":
            line = lines[word] = Line(word, ages_of(thing, self.recorder.log))
            if inner is not None:
                quick[inner] = line
            if thing.qsize():
                self.recorder.log.append(kinds.ACTOR)
                for item in thing._queue:
                    line.note_put(self.recorder, item)
                self.engine.current.record(kinds.ACTOR)
        return word

    def gate_of(self, thing: Any) -> Any:
        """Return the simulated side of a thread pool or of one of its futures, if it has one."""
        world = self.engine.host.world
        return None if world is None else world.calls.get(id(thing))

    def note_eagerly(self, word: int) -> None:
        """Do as `note` does, though the running task be an eager one in another's step."""
        me = self.engine.current
        pump = getattr(me, "pump", None)
        if pump is None or pump.eager is None or (lane := pump.acting()) in (me, None):
            self.recorder.log.append(word)
        else:
            self.recorder.log.extend([lane.word + kinds.ACTOR, word, me.word + kinds.ACTOR])

    def lanes(self) -> list[Any]:
        return [lane for pump in self.pumps for lane in pump.lanes.values()]

    def dues(self) -> dict[int, float]:
        """Return the time at which each task in `asyncio.sleep` is due."""
        asleep = (lane for lane in self.lanes() if lane.is_asleep() and lane.until < inf)
        return {lane.id: round(lane.until - lane.pump.epoch, 9) for lane in asleep}

    def unseen(self) -> list[int]:
        """Return the tasks that have failed, and whose exception nobody has asked for."""
        return [actor for pump in self.pumps for actor in pump.unseen()]

    def future(self, name: str) -> int:
        """Return the word for a wait on a future."""
        if name not in self.futures:
            number = self.recorder.add_resource(ResourceInfo("future", name))
            self.futures[name] = number << kinds.BITS | kinds.WAIT
        return self.futures[name]

    def learn(self, frame: Any) -> tuple[int, Any]:
        """Return what `makers` keeps of some code that makes a future."""
        code = frame.f_code
        self.recorder.base_of(code)  # which keeps it alive, and so its id
        own = frame.f_globals.get("__name__", "").startswith("asyncio.")
        name = "future" if is_users(code.co_filename) else code.co_qualname
        word = kinds.SLEEP if own and name == "sleep" else self.future(_NAMES.get(name, name))
        self.makers[id(code)] = word, own and _CHILDREN.get(name)
        return self.makers[id(code)]


def word_of(thing: Any) -> tuple[Any, int]:
    """Return the ledger of this thread's run, or None, and an object's word in it."""
    engine = inside.engine
    if engine is None or not engine.running:
        return None, 0
    ledger = engine.host.asyncio or ledger_of(engine)
    word = ledger.words.get(id(thing))
    return ledger, ledger.add(thing) if word is None else word


def ledger_of(engine: Engine) -> Ledger:
    if engine.host.asyncio is None:
        engine.host.asyncio = Ledger(engine)
    ledger: Ledger = engine.host.asyncio
    return ledger
