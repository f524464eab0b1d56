"""`threading.Lock` and `RLock`, whenever they were made.

The real lock is always taken and released. Only the waiting is the scheduler's.
"""

import _thread
import threading
from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial, wraps
from opcode import opmap
from sys import _getframe
from threading import Condition
from types import FrameType
from typing import Any

from ..host import patches
from ..host.patches import for_real, inside, is_programs, role_of
from ..kernel import api
from ..trace import kinds
from ..trace.places import is_users
from .names import name_for
from .waiting import TIMED_OUT, after, before, before_wait, poll, switches_sparsely, wait, watch_of
from .world import Gate, World, world_of

FUTURES = "concurrent.futures._base"
_HOUSEKEEPERS = "importlib._bootstrap", "concurrent.futures.thread"
GRACE = 0.05  # real seconds for which a real thread may hold a lock, unnoticed by the run
Lock, RLock = _thread.LockType, _thread.RLock
ACQUIRE: dict[type, Any] = {kind: kind.acquire for kind in (Lock, RLock)}
RELEASE: dict[type, Any] = {kind: kind.release for kind in (Lock, RLock)}
_RELEASE_ALL = vars(RLock)["_release_save"]
# How much of a lock's use is seen. One inside a primitive is in the trace only if it is waited for.
HIDDEN, INNER, SHOWN = range(3)
_WITH, _WITH_BEFORE = (
    (opmap["BEFORE_WITH"], 0) if "BEFORE_WITH" in opmap else (opmap["LOAD_SPECIAL"], 2)
)
_WAIT, _TAKE_AGAIN = Condition.wait.__code__, vars(Condition)["_acquire_restore"].__code__
_AWAITED: dict[Any, "Mutex"] = {}  # so that a real thread's release is heard


def _party(actor: Any) -> Any:
    """Return who owns an `RLock` that an actor holds: its thread, its event loop, or itself."""
    if not actor.id:
        return threading.current_thread()
    on_loop = actor.engine.recorder.dispatchers[actor.dispatch.id].loop
    return actor.thread or (actor.dispatch if on_loop else actor)


class Mutex:
    """Who holds a lock in one run. Waiters get in by arrival."""

    __slots__ = ("count", "gate", "kind", "lock", "owner", "party", "scoped", "seen", "world")

    def __init__(self, world: World, lock: Any, seen: int, scoped: bool) -> None:
        self.world, self.lock, self.seen = world, lock, seen
        self.scoped = scoped  # it was taken by a `with`, so only its owner will release it
        self.kind = Lock if isinstance(lock, Lock) else RLock
        self.owner: Any = None
        self.party: Any = None
        self.count = 0  # 0 while a waiter that has been let in has yet to run
        self.gate: Any = None

    def show(self, condition: Any = None) -> Any:
        if self.gate is None:
            engine, owned = self.world.engine, self.scoped or self.kind is RLock
            name = condition and name_for(condition, engine.current)
            self.gate = LockGate(engine, self.lock, "lock", 1, name and f"{name}'s lock", owned)
            self.gate.mutex = self
            self._note_as_owner(kinds.ACQUIRE)
        return self.gate

    def _note_as_owner(self, kind: int) -> None:
        if self.owner is not None and self.gate is not None:
            self.owner.record(kinds.ACTOR)
            self.gate.note(kind)
            self.world.engine.current.record(kinds.ACTOR)

    def pass_to(self, main: Any) -> None:
        """The code outside the tasklets has joined the run, with the locks that it holds."""
        if self.owner is not None and not self.owner.id:
            self._note_as_owner(kinds.RELEASE)
            self.owner = main
            self._note_as_owner(kinds.ACQUIRE)

    def is_held_by(self, me: Any) -> bool:
        return self.count > 0 and (self.owner is me or self.party is _party(me))

    def is_own(self, me: Any) -> bool:
        """Say whether an actor holds it, and nobody else can release it."""
        return self.owner is me and self.count > 0 and (self.scoped or self.kind is RLock)

    def _note_asking(self, timeout: float | None) -> None:
        engine = self.world.engine
        if watch := watch_of(engine):
            watch.takes(engine.current, self.lock, timeout is not None)

    def take(self, timeout: float | None) -> bool:
        world, lock, acquire = self.world, self.lock, ACQUIRE[self.kind]
        me = world.engine.current
        if self.kind is RLock and self.is_held_by(me):
            self.count += acquire(lock)
            return True
        self._note_asking(timeout)
        self.catch_up()
        end = None if timeout is None else world.engine.clock.now + timeout
        while not (self.owner is None and self._take_at_once(timeout)):
            if timeout == 0:
                if self.seen == SHOWN and world.operation is None:
                    poll(world, self.show(), refused=True)
                return False
            answer = self._wait(timeout)
            self._note_asking(timeout)
            if answer is TIMED_OUT:
                return False
            me = world.engine.current
            if answer:
                acquire(lock)
                break
            timeout = None if end is None else max(0.0, end - world.engine.clock.now)
        self.owner, self.count = me, 1
        self.party = _party(me) if self.kind is RLock else None
        return True

    def _take_at_once(self, timeout: float | None) -> bool:
        acquire = ACQUIRE[self.kind]
        if not acquire(self.lock, False):
            if timeout == 0:
                return False
            self.world.pace.share()  # the holder is no part of the run
            if not acquire(self.lock, True, min(timeout or GRACE, GRACE)):
                return False
        if self.gate is not None:
            self.world.engine.current.mark_site()
            self.gate.note(kinds.ACQUIRE)
        return True

    def _wait(self, timeout: float | None) -> Any:
        gate, world = self.show(), self.world
        _AWAITED[self.lock], world.locks[self.lock], world.unheard[self.catch_up] = self, self, None
        try:
            return wait(world, gate.queue, timeout, refused=True)
        finally:
            if not gate.queue:
                _AWAITED.pop(self.lock, None)
                world.unheard.pop(self.catch_up, None)

    def catch_up(self) -> None:
        """Notice a release that the run did not make, and let the first waiter in."""
        gate, lock = self.gate, self.lock
        if self.count and self.kind is Lock and not lock.locked():
            self.owner, self.count = None, 0
            if gate is not None:
                gate.note(kinds.RELEASE)
        if self.owner is None and gate and gate.queue and ACQUIRE[self.kind](lock, False):
            RELEASE[self.kind](lock)
            self._admit_next()

    def _admit_next(self) -> None:
        self.owner = self.gate.queue.take()
        self.owner.admit(self.gate)

    def give(self, me: Any) -> None:
        if watch := watch_of(self.world.engine):
            watch.frees(me, self.lock, self.owner is me)
            if self.scoped and self.owner not in (None, me) and self.kind is Lock:
                watch.gap = "a thread released a lock inside another's `with`"
        if self.kind is RLock and self.owner and not self.is_held_by(me):
            raise RuntimeError("cannot release un-acquired lock")
        RELEASE[self.kind](self.lock)
        self.count = max(0, self.count - 1)
        if not self.count:
            self.hand_on()

    def hand_on(self) -> None:
        self.owner = self.party = None
        if self.gate is None:
            del self.world.locks[self.lock]
            return
        self.gate.note(kinds.RELEASE)
        if not self.gate.queue:
            return
        # A real lock is not handed over, so whoever asks first can have it.
        choices, waiters = self.world.engine.choices, [*self.gate.queue]
        if choices is not None and waiters[0].thread and choices.agrees("barge", waiters[0]):
            for waiter in waiters:
                api.wake(waiter, self.gate.queue)
        else:
            self._admit_next()

    def free(self) -> None:
        """The run is over, so what its tasks held is free for the next."""
        main = self.world.main
        if (
            self.count
            and self.owner.id
            and not (main and main.is_block and self.owner is main.task)
        ):
            if self.kind is RLock:
                _RELEASE_ALL(self.lock)  # which any thread may call
            elif self.lock.locked():
                RELEASE[Lock](self.lock)


class LockGate(Gate):
    mutex: Mutex

    def _needs(self, waiter: Any) -> Iterable[Any]:
        mutex = self.mutex  # anyone may release a plain lock, but not out of another's `with`
        known = mutex.owner is not None and mutex.owner.id
        return (mutex.owner,) if known and (mutex.scoped or mutex.kind is RLock) else ()

    def _take_back(self) -> None:
        self.mutex.hand_on()


def _seen_from(frame: FrameType, me: Any, scoped: bool) -> int:
    module, function = frame.f_globals.get("__name__"), frame.f_code.co_qualname
    if role_of(frame) == patches.GO_BETWEEN:
        # `wait` and `as_completed` take the locks of many futures, in the order of their addresses.
        several = module == FUTURES and not function.startswith("Future.")
        return HIDDEN if several or module in _HOUSEKEEPERS else INNER
    if scoped and not _is_at_with(frame):
        return HIDDEN
    is_ours = module == "functools" and not is_programs(frame.f_back)  # a `cached_property`'s
    for_thread = me.thread is not None and module != "logging" and not is_ours
    return SHOWN if for_thread or is_users(frame.f_code.co_filename) else HIDDEN


def _is_at_with(frame: FrameType) -> bool:
    """Or else it has called compiled code, such as numpy's, that takes a lock of its own."""
    code = frame.f_code
    return code.co_code[frame.f_lasti - _WITH_BEFORE] == _WITH or "__enter__" in code.co_names


def _first_use(world: World, lock: Any, frame: Any, scoped: bool) -> Mutex:
    condition = None
    if frame.f_code is Condition.__enter__.__code__:
        condition, frame = frame, frame.f_back
    seen = _seen_from(frame, world.engine.current, scoped)
    mutex = world.locks[lock] = Mutex(world, lock, seen, scoped)
    if seen == SHOWN:
        mutex.show(condition and condition.f_locals["self"])
    return mutex


def _may_switch(world: World, frame: Any) -> bool:
    """There is no switch inside an operation, nor as `Condition.wait` lets its lock go."""
    return world.operation is None and (frame.f_back is None or frame.f_back.f_code is not _WAIT)


def _acquiring(scoped: bool) -> Any:
    def make(real: Any) -> Any:
        @wraps(real)
        def acquire(lock: Any, blocking: bool = True, timeout: float = -1) -> Any:
            engine = inside.engine
            if engine is None:
                return real(lock, blocking, timeout)
            world = engine.host.world
            # Nobody can run before an inner lock is released, so the run need not know of it.
            is_inner = world is not None and world.operation is not None and lock not in world.locks
            if is_inner and ((is_taken := real(lock, False)) or not blocking):
                return is_taken
            frame = _getframe().f_back
            if engine.host.real_threads or frame is None or not is_programs(frame):
                return for_real(real, lock, blocking, timeout)
            if timeout != -1:
                ACQUIRE[Lock](_thread.allocate_lock(), blocking, timeout)  # for its errors
            seconds = (None if timeout == -1 else timeout) if blocking else 0
            return _acquire(world_of(engine), lock, frame, seconds, scoped)

        return acquire

    return make


def _acquire(
    world: World, lock: Any, frame: FrameType, timeout: float | None, scoped: bool
) -> bool:
    me, locks, may_switch = world.engine.current, world.locks, _may_switch(world, frame)
    mutex = locks.get(lock) or _first_use(world, lock, frame, scoped)
    resumes = frame.f_code is _TAKE_AGAIN  # a condition's wait always ends with its lock held
    if me.engine.choices is not None and _offers_switch(mutex, frame, may_switch, resumes):
        before_wait(me, lock, partial(_is_barred, locks, lock, me) if timeout is None else None)
        mutex = locks.setdefault(lock, mutex)
    if timeout == 0 and not may_switch and mutex.owner is not None and mutex.kind is Lock:
        return False  # a condition only asks whether its lock is held
    with api.shielded(me) if resumes else nullcontext():
        if not mutex.take(timeout):
            return False
    if mutex.count == 1 and not resumes:
        mutex.scoped = scoped
    if may_switch and mutex.seen == SHOWN:
        after(world.engine.current)
    return True


def _offers_switch(mutex: Mutex, frame: FrameType, may_switch: bool, resumes: bool) -> bool:
    """Say whether `explore` may let others go on before a lock is taken."""
    world = mutex.world
    if not switches_sparsely(world.engine):
        return may_switch and mutex.seen != HIDDEN
    if world.operation is not None or (
        mutex.kind is RLock and mutex.is_held_by(world.engine.current)
    ):
        return False
    is_seen = mutex.seen != HIDDEN or watch_of(world.engine).watches(frame)
    return resumes or (may_switch and is_seen)


def _is_barred(locks: dict[Any, Mutex], lock: Any, me: Any) -> bool:
    mutex = locks.get(lock)
    return bool(mutex and mutex.owner and not (mutex.kind is RLock and mutex.is_held_by(me)))


def _mutex_of(lock: Any) -> Mutex | None:
    """Return a lock's side in this thread's run, if it has one."""
    engine = inside.engine
    return engine and engine.host.world and engine.host.world.locks.get(lock)  # type: ignore[no-any-return]


def _tell_waiters(lock: Any) -> None:
    if mutex := _AWAITED.get(lock):
        mutex.world.pace.post(mutex.catch_up)


def _sees_release(engine: Any, me: Any) -> bool:
    """Say whether the watch will add a switch before a release, once it has seen a need for one."""
    return switches_sparsely(engine) and watch_of(engine).is_preempted(me)


def _releasing(real: Any) -> Any:
    @wraps(real)
    def release(lock: Any, *exception: Any) -> None:
        engine = inside.engine
        world = engine and engine.host.world
        if world is None or (mutex := world.locks.get(lock)) is None:
            try:
                real(lock, *exception)
            except RuntimeError:
                if engine is None or not engine.closing:  # see below
                    raise
            if _AWAITED:
                _tell_waiters(lock)
            return
        me, may_switch = engine.current, _may_switch(world, _getframe().f_back or _getframe())
        if engine.closing and (mutex.owner is not me or not mutex.count):
            return  # it is being unwound from a wait, and did not get the lock back
        if may_switch and mutex.seen == SHOWN and not _sees_release(engine, me):
            before(me, lock)
        mutex.give(me)
        if may_switch and mutex.seen != HIDDEN and not (exception and exception[0]):
            after(me)

    return release


def _releasing_all(real: Any) -> Any:
    """This and the next are how a `Condition` lets an `RLock` go for a wait."""

    def release_save(lock: Any) -> Any:
        mutex, state = _mutex_of(lock), real(lock)
        if mutex is None:
            _tell_waiters(lock)
            return state
        if watch := watch_of(mutex.world.engine):
            watch.frees(mutex.world.engine.current, lock, True)
        mutex.count = 0
        mutex.hand_on()
        return state

    return release_save


def _acquiring_again(real: Any) -> Any:
    def acquire_restore(lock: Any, state: Any) -> None:
        engine = inside.engine
        if engine is None or engine.host.real_threads or not is_programs(_getframe(1)):
            return for_real(real, lock, state)  # type: ignore[no-any-return]
        world = world_of(engine)
        mutex = world.locks.get(lock) or _first_use(world, lock, _getframe(1), True)
        with api.shielded(me := engine.current):
            if switches_sparsely(engine) and world.operation is None:
                before_wait(me, lock, partial(_is_barred, world.locks, lock, me))
                mutex = world.locks.setdefault(lock, mutex)
            for _ in range(state[0]):
                mutex.take(None)

    return acquire_restore


def _owning(real: Any) -> Any:
    """Tasklets share one real thread, and yet each owns an `RLock` for itself."""

    @wraps(real)
    def ask(lock: Any) -> Any:
        mutex, answer = _mutex_of(lock), real(lock)
        if mutex and mutex.owner and not mutex.is_held_by(mutex.world.engine.current):
            return type(answer)(0)
        return answer

    return ask


def _forgetting(real: Any) -> Any:
    @wraps(real)
    def reinit(lock: Any) -> None:
        if mutex := _mutex_of(lock):
            del mutex.world.locks[lock]
        real(lock)

    return reinit


for _kind in Lock, RLock:
    patches.replace(_kind, "acquire", _acquiring(False))
    patches.replace(_kind, "__enter__", _acquiring(True))
    patches.replace(_kind, "release", _releasing)
    patches.replace(_kind, "__exit__", _releasing)
    patches.replace(_kind, "_at_fork_reinit", _forgetting)
patches.replace(RLock, "_release_save", _releasing_all)
patches.replace(RLock, "_acquire_restore", _acquiring_again)
patches.replace(RLock, "_is_owned", _owning)
patches.replace(RLock, "_recursion_count", _owning)
