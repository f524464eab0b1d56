"""What one run knows of asyncio: its loops, and the trace's words for its locks and queues."""

import weakref
from asyncio import AbstractEventLoop, locks, queues
from contextvars import Context
from functools import lru_cache
from math import inf
from types import CodeType, FrameType
from typing import Any

from ...kernel.actor import Actor
from ...kernel.engine import Engine
from ...kernel.external_worker import ExternalDispatch
from ...kernel.sites import locate
from ...trace import kinds
from ...trace.places import is_users
from ...trace.trace import ResourceInfo
from ..ages import Ages, ages_of
from .naming import name_of

_EVER_TRACED: weakref.WeakSet[AbstractEventLoop] = weakref.WeakSet()  # by any run
_ROLES = {
    locks.Lock: "lock",
    locks.Semaphore: "semaphore",
    locks.Event: "event",
    locks.Condition: "condition",
    queues.Queue: "channel",
}
_WAIT_NAMES = {
    "_wait": "asyncio.wait",
    "TaskGroup.__aexit__": "TaskGroup",
    "TaskGroup._aexit": "TaskGroup",
}
# asyncio's functions that wait for other tasks by way of a future, and the variable that has those.
_CHILDREN = {
    "TaskGroup.__aexit__": "self",
    "TaskGroup._aexit": "self",
    "_wait": "fs",
    "wait_for": "fut",
    "_cancel_and_wait": "fut",
    "shield": "inner",
    "wrap_future": "future",
}


@lru_cache(maxsize=256)
def _role_of(kind: type) -> str:
    return next(role for base, role in _ROLES.items() if issubclass(kind, base))


class Records:
    """A lock or queue becomes a resource of the trace when the run first uses it."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.recorder = engine, engine.recorder
        self.loops: dict[Any, None] = {}  # each `TracedLoop` that is open
        self._own_loops: weakref.WeakSet[AbstractEventLoop] = weakref.WeakSet()  # closed ones too
        self.shared_loop: Any = None  # the one that async tasklets move to
        self.spare_dispatches: list[ExternalDispatch] = []  # of loops that have closed
        self.current_loops: dict[Any, Any] = {}  # as `set_event_loop` has them, by thread
        self.words: dict[int, int] = {}  # by the object's id
        self.ages: dict[int, Ages | None] = {}  # by the id of a queue
        self.bases: dict[int, int] = {}  # what `base_of` has returned, by the id of the code
        self.failed: dict[int, weakref.ref[Any]] = {}  # the tasks that raised, by their actor's id
        self._failed_ids: dict[int, int] = {}  # those ids, by the task's
        self._never_retrieved: set[int] = set()
        self._references: dict[int, weakref.ref[Any]] = {}
        self._futures: dict[str, int] = {}  # futures count as one resource for each name
        self._makers: dict[int, tuple[int, str | None]] = {}

    def add_loop(self, observer: Any) -> None:
        self.loops[observer] = None
        self._own_loops.add(observer.loop)
        _EVER_TRACED.add(observer.loop)

    def base_of(self, code: CodeType) -> int:
        """Return the site at which some code begins: negated for a library's, 0 for asyncio's."""
        base = self.bases.get(id(code))
        if base is None:
            base = self.recorder.base_of(code)
            base = self.bases[id(code)] = base if is_users(code.co_filename) else -base
        return base

    def locate(self, frame: FrameType) -> int:
        """Return the innermost site of the user's on a job's stack, or else of a library's."""
        return locate(self.engine.outside, frame)

    # Resources.

    def word_of(self, thing: Any) -> int:
        """Return the word of a lock, queue or the like, to which a kind of event can be added."""
        word = self.words.get(id(thing))
        return self._add(thing) if word is None else word

    def _add(self, thing: Any) -> int:
        loop = thing._loop
        if loop in _EVER_TRACED and loop not in self._own_loops and not loop.is_running():
            thing._loop = None  # an earlier run has bound it, and each run starts afresh
        role, key = _role_of(thing.__class__), id(thing)
        size: float = 1 if role == "lock" else thing._value if role == "semaphore" else 0
        if role == "channel":
            size = thing.maxsize if thing.maxsize > 0 else inf
        name = name_of(thing, role, self.engine.current)
        info = ResourceInfo(role, name, size, owned=role == "lock")
        word = self.words[key] = self.recorder.add_resource(info) << kinds.BITS
        tables: tuple[dict[int, Any], ...] = self.words, self.ages, self._references
        self._references[key] = weakref.ref(thing, lambda _: [t.pop(key, None) for t in tables])
        if role == "channel":
            self.ages[key] = ages_of(thing, self.recorder.log)
            if thing.qsize():  # nobody in the run has put these in
                self.recorder.log.append(kinds.ACTOR)
                for item in thing._queue:
                    self.record_put(thing, item)
                self.engine.current.record(kinds.ACTOR)
        return word

    def record_put(self, queue: Any, item: object) -> None:
        self.recorder.carry(self.word_of(queue) + kinds.SEND, item)
        if (ages := self.ages[id(queue)]) is not None:
            ages.add(item)

    def wait_word(self, name: str) -> int:
        """Return the word for a wait on a future that goes by a name."""
        if name not in self._futures:
            number = self.recorder.add_resource(ResourceInfo("future", name))
            self._futures[name] = number << kinds.BITS | kinds.WAIT
        return self._futures[name]

    def meaning_of(self, maker: FrameType) -> tuple[int, str | None]:
        """Return the word for a wait on a future that a frame makes, and see `_CHILDREN`."""
        code = maker.f_code
        if id(code) not in self._makers:
            self.recorder.base_of(code)  # which keeps it alive, and so its id
            name = "future" if is_users(code.co_filename) else code.co_qualname
            own = maker.f_globals.get("__name__", "").startswith("asyncio.")
            sleeps = own and name == "sleep"
            word = kinds.SLEEP if sleeps else self.wait_word(_WAIT_NAMES.get(name, name))
            self._makers[id(code)] = word, _CHILDREN.get(name) if own else None
        return self._makers[id(code)]

    def pools_call(self, future: object) -> Actor | None:
        """Return the call in a simulated pool that a concurrent future stands for."""
        world = self.engine.host.world
        return None if world is None else world.calls.get(id(future))

    # Exceptions that nobody asks for.

    def add_failure(self, task: Any, actor: Actor) -> None:
        self.failed[actor.id] = weakref.ref(task)
        self._failed_ids[id(task)] = actor.id

    def mark_never_retrieved(self, task: object) -> None:
        if id(task) in self._failed_ids:
            self._never_retrieved.add(self._failed_ids.pop(id(task)))

    # What the host asks.

    def _tasks(self) -> list[Any]:
        return [task for loop in self.loops for task in loop.tasks.values()]

    def actors(self) -> list[Actor]:
        return [task.actor for task in self._tasks()]

    def contexts(self) -> list[Context]:
        return [task.context for task in self._tasks() if task.context is not None]

    def dues(self) -> dict[int, float]:
        """Return the time at which each task in `asyncio.sleep` is due."""
        asleep = [task for task in self._tasks() if task.is_asleep() and task.due < inf]
        return {task.actor.id: round(task.due - task.loop.epoch, 9) for task in asleep}

    def unseen(self) -> list[int]:
        """Return the tasks that have failed, and whose exception nobody has asked for."""
        return [
            actor
            for actor, task in self.failed.items()
            if actor in self._never_retrieved or getattr(task(), "_log_traceback", False)
        ]


def records_of(engine: Engine) -> Records:
    if engine.host.asyncio is None:
        engine.host.asyncio = Records(engine)
    records: Records = engine.host.asyncio
    return records
