"""`threading.Lock` and `RLock`, whenever they were made."""

import _thread
from collections.abc import Iterable
from functools import partial, wraps
from opcode import opmap
from sys import _getframe
from threading import Condition
from typing import Any

from ..host import patches
from ..host.patches import inside, is_programs, role_of
from ..kernel.engine import Engine
from ..trace import kinds
from ..trace.places import is_users
from . import outsiders
from .names import name_for
from .waiting import TIMED_OUT, Gate, World, after, before, block, polled, watch_of

FUTURES = "concurrent.futures._base"
GRACE = 1.0  # real seconds for which a real thread may keep a lock from the run
Lock, RLock = _thread.LockType, _thread.RLock
ACQUIRE: dict[type, Any] = {kind: kind.acquire for kind in (Lock, RLock)}
RELEASE: dict[type, Any] = {kind: kind.release for kind in (Lock, RLock)}
# How much of a lock's use is seen. One inside a primitive is in the trace only if it is waited for.
HIDDEN, INNER, SHOWN = range(3)
_WITH, _WITH_BEFORE = (
    (opmap["BEFORE_WITH"], 0) if "BEFORE_WITH" in opmap else (opmap["LOAD_SPECIAL"], 2)
)
_AWAITED: dict[Any, "Mutex"] = {}  # so that a real thread's release is heard


class Mutex:
    """Who holds a lock in one run. The real lock is held meanwhile."""

    __slots__ = ("count", "engine", "gate", "kind", "lock", "owner", "scoped", "seen")

    def __init__(self, engine: Engine, lock: Any, seen: int, scoped: bool) -> None:
        self.engine, self.lock, self.seen, self.scoped = engine, lock, seen, scoped
        self.kind = Lock if isinstance(lock, Lock) else RLock
        self.owner: Any = None
        self.count = 0
        self.gate: Any = None

    def show(self, thing: Any = None) -> Any:
        if self.gate is None:
            engine, owned = self.engine, self.scoped or self.kind is RLock
            name = thing and name_for(thing, engine.current)
            self.gate = LockGate(engine, self.lock, "lock", 1, name and f"{name}'s lock", owned)
            self.gate.mutex = self
            if self.owner is not None:
                self.owner.record(kinds.ACTOR)
                self.gate.note(kinds.ACQUIRE)
                engine.current.record(kinds.ACTOR)
        return self.gate

    def take(self, me: Any, timeout: float | None) -> bool:
        lock, acquire = self.lock, ACQUIRE[self.kind]
        if me.wary and (watch := watch_of(self.engine)):
            watch.observer.lock(lock, self.owner is None or None)
        if self.kind is RLock and self.is_held_by(me):
            self.count += acquire(lock)
            return True
        self.catch_up()
        if self.owner is None:
            grace = GRACE if timeout is None else min(timeout, GRACE)
            if acquire(lock, False) or (outsiders.exist() and acquire(lock, True, grace)):
                self.owner, self.count = me, 1
                if self.gate is not None:
                    self.gate.note(kinds.ACQUIRE)
                return True
        if timeout == 0:
            if self.seen == SHOWN:
                polled(me, self.show(), refused=True)
            return False
        _AWAITED[lock] = self
        try:
            return block(me, self.show().queue, timeout) is not TIMED_OUT
        finally:
            if not self.gate.queue.waiters:
                _AWAITED.pop(lock, None)

    def is_held_by(self, me: Any) -> bool:
        """The tasks of one event loop are all its thread."""
        owner = self.owner
        return owner is me or (owner and me.thread is not None and owner.thread is me.thread)

    def catch_up(self) -> None:
        """Notice a release by a real thread, and let the first waiter in."""
        gate = self.gate
        if self.owner is not None and self.kind is Lock and not self.lock.locked():
            self.owner, self.count = None, 0
            if gate is not None:
                gate.note(kinds.RELEASE)
        if self.owner is None and gate and gate.queue and ACQUIRE[self.kind](self.lock, False):
            self._admit_next()

    def _admit_next(self) -> None:
        self.owner, self.count = self.gate.queue.take(), 1
        self.owner.admit(self.gate)

    def give(self, me: Any) -> None:
        gate = self.gate
        if me.wary and (watch := watch_of(self.engine)):
            watch.observer.lock(self.lock, False)
        if self.kind is RLock and self.owner and not self.is_held_by(me):
            raise RuntimeError("cannot release un-acquired lock")
        if self.count > 1 or gate is None or not gate.queue.waiters:
            RELEASE[self.kind](self.lock)
        if self.count > 1:
            self.count -= 1
            return
        self.owner, self.count = None, 0
        if gate is None:
            del self.engine.host.world.locks[self.lock]
            return
        gate.note(kinds.RELEASE)
        if gate.queue.waiters:
            self._admit_next()

    def free(self) -> None:
        """The run is over, so what its tasklets held is free for the next."""
        while self.count and self.owner.id:
            self.count -= 1
            if self.kind is RLock or self.lock.locked():
                RELEASE[self.kind](self.lock)


class LockGate(Gate):
    mutex: Mutex

    def _needs(self, waiter: Any) -> Iterable[Any]:
        mutex = self.mutex  # anyone may release a plain lock, but not out of another's `with`
        known = mutex.owner is not None and mutex.owner.id
        return (mutex.owner,) if known and (mutex.scoped or mutex.kind is RLock) else ()

    def _take_back(self) -> None:
        self.mutex.give(self.mutex.owner)


def _seen_from(frame: Any, me: Any) -> int:
    module = frame.f_globals.get("__name__")
    if role_of(module) == patches.GO_BETWEEN:
        # `wait` and `as_completed` take the locks of many futures, in the order of their addresses.
        several = module == FUTURES and not frame.f_code.co_qualname.startswith("Future.")
        return HIDDEN if several else INNER
    for_thread = me.thread is not None and module != "logging"
    return SHOWN if for_thread or is_users(frame.f_code.co_filename) else HIDDEN


def _is_at_with(frame: Any) -> bool:
    """Or else it has called compiled code, such as numpy's, that takes a lock of its own."""
    code = frame.f_code
    return code.co_code[frame.f_lasti - _WITH_BEFORE] == _WITH or "__enter__" in code.co_names


def _first_use(engine: Engine, lock: Any, frame: Any, scoped: bool) -> Mutex:
    thing = None
    if frame.f_code is Condition.__enter__.__code__:
        thing, frame = frame, frame.f_back
    seen = _seen_from(frame, engine.current)
    mutex = engine.host.world.locks[lock] = Mutex(engine, lock, seen, scoped)
    if seen == SHOWN:
        mutex.show(thing and thing.f_locals["self"])
    return mutex


def mutex_of(lock: Any) -> Any:
    """Return a lock's side in this thread's run, if it has one."""
    engine = inside.engine
    return engine and engine.host.world and engine.host.world.locks.get(lock)


def _acquiring(scoped: bool) -> Any:
    def make(real: Any) -> Any:
        @wraps(real)
        def acquire(lock: Any, blocking: bool = True, timeout: float = -1) -> Any:
            engine = inside.engine
            if engine is None or engine.host.real_threads:
                return real(lock, blocking, timeout)
            frame = _getframe().f_back
            if frame is None or (scoped and not _is_at_with(frame)) or not is_programs(frame):
                return real(lock, blocking, timeout)
            if timeout != -1:
                _check(blocking, timeout)
            me, locks = engine.current, (engine.host.world or World(engine)).locks
            mutex = locks.get(lock) or _first_use(engine, lock, frame, scoped)
            if me.wary and mutex.seen != HIDDEN:
                waits = blocking and timeout == -1
                before(me, lock, partial(_is_barred, locks, lock, me) if waits else None)
                mutex = locks.setdefault(lock, mutex)
            if not mutex.take(me, (None if timeout == -1 else timeout) if blocking else 0):
                return False
            if mutex.count == 1:
                mutex.scoped = scoped
            if mutex.seen == SHOWN:
                after(me, lock)
            return True

        return acquire

    return make


def _is_barred(locks: dict[Any, Mutex], lock: Any, me: Any) -> bool:
    mutex = locks.get(lock)
    return bool(mutex and mutex.owner and not (mutex.kind is RLock and mutex.is_held_by(me)))


def _check(blocking: bool, timeout: float) -> None:
    """Raise what a real lock would, for these arguments."""
    ACQUIRE[Lock](_thread.allocate_lock(), blocking, timeout)


def _releasing(real: Any) -> Any:
    @wraps(real)
    def release(lock: Any, *exception: Any) -> None:
        if not (mutex := mutex_of(lock)):
            real(lock, *exception)
            if _AWAITED and (mutex := _AWAITED.get(lock)):
                mutex.engine.host.world.mail.put(mutex.catch_up)
            return
        me = mutex.engine.current
        if mutex.engine.host.closing and mutex.owner is not me:
            return  # it is being unwound from a wait, and did not get the lock back
        if mutex.seen == SHOWN:
            before(me, lock)
        mutex.give(me)
        if mutex.seen != HIDDEN and not (exception and exception[0]):
            after(me, lock)

    return release


def _owning(real: Any) -> Any:
    """An RLock is owned by a simulated thread, and not by the real one under them all."""

    @wraps(real)
    def ask(lock: Any) -> Any:
        mutex, answer = mutex_of(lock), real(lock)
        if mutex and mutex.owner and not mutex.is_held_by(mutex.engine.current):
            return type(answer)(0)
        return answer

    return ask


def _forgetting(real: Any) -> Any:
    @wraps(real)
    def reinit(lock: Any) -> None:
        if mutex := mutex_of(lock):
            del mutex.engine.host.world.locks[lock]
        real(lock)

    return reinit


def set_aside(mutex: Mutex, me: Any) -> int:
    """Release a lock for a wait on its condition, with no switch. Return how often it was held."""
    count = mutex.count
    for _ in range(count):
        mutex.give(me)
    return count


def take_again(mutex: Mutex, me: Any, count: int) -> None:
    mutex = mutex.engine.host.world.locks.setdefault(mutex.lock, mutex)
    shielded, me.shielded = me.shielded, True
    try:
        for _ in range(count):
            mutex.take(me, None)
    finally:
        me.shielded = shielded


for _kind in Lock, RLock:
    patches.replace(_kind, "acquire", _acquiring(False))
    patches.replace(_kind, "__enter__", _acquiring(True))
    patches.replace(_kind, "release", _releasing)
    patches.replace(_kind, "__exit__", _releasing)
    patches.replace(_kind, "_at_fork_reinit", _forgetting)
patches.replace(RLock, "_is_owned", _owning)
patches.replace(RLock, "_recursion_count", _owning)
