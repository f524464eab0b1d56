"""`Condition`, `Event` and `Semaphore`. `Barrier`, `Timer` and `Future` run on these."""

import threading
from sys import _getframe
from threading import BoundedSemaphore, Condition, Event, Semaphore
from typing import Any

from ..host import patches
from ..host.patches import GO_BETWEEN, role_of
from ..kernel.engine import Engine
from ..trace import kinds
from .locks import FUTURES, RLock, mutex_of, set_aside, take_again
from .waiting import TIMED_OUT, Gate, after, before, block_on, gate_of, polled, simulate, world_of

_ROLES = {"Future": "future", "Barrier": "barrier", "Event": "event"}


def _queue_for(engine: Engine, condition: Condition, frame: Any) -> Any:
    """Return where to wait: under the name of the primitive that the condition is part of."""
    thing: Any = condition
    while frame is not None and role_of(frame.f_globals.get("__name__")) == GO_BETWEEN:
        if frame.f_code.co_name == "run":  # of a thread
            break
        thing, last, frame = frame.f_locals.get("self", thing), frame, frame.f_back
        if type(thing) is Event and last.f_globals["__name__"] == FUTURES:  # in `wait` or the like
            return (gate_of(engine, thing) or Gate(engine, thing, "future", name="futures")).queue
    if thing is not condition and hasattr(thing, "all_tasks_done"):
        name = f"{(gate_of(engine, thing) or Gate(engine, condition, 'queue')).name}.join()"
        return (gate_of(engine, condition) or Gate(engine, condition, "event", name=name)).queue
    role = next((_ROLES[k.__name__] for k in type(thing).__mro__ if k.__name__ in _ROLES), None)
    thing = thing if role else condition
    return (gate_of(engine, thing) or Gate(engine, thing, role or "condition")).queue


@simulate(Condition, "wait")
def wait(engine: Engine, real: Any, self: Any, timeout: float | None = None) -> bool:
    me, lock = engine.current, self._lock
    mutex = mutex_of(lock)
    if mutex:
        owned = mutex.is_held_by(me) if mutex.kind is RLock else mutex.count
    if not (owned if mutex else self._is_owned()):
        raise RuntimeError("cannot wait on un-acquired lock")
    queue = _queue_for(engine, self, _getframe(2))
    saved = []
    if me.id and getattr(queue.owner, "role", "") == "future":
        world_of(engine).await_result(queue)

    def let_go() -> None:
        if mutex:
            saved.append(set_aside(mutex, me))
        else:  # a lock of the program's own making, whose release must not be a switch
            wary, me.wary = me.wary, False
            saved.append(self._release_save())
            me.wary = wary

    try:
        return block_on(self, me, queue, timeout, let_go) is not TIMED_OUT
    finally:
        if saved and mutex:
            take_again(mutex, me, *saved)
        elif saved:
            self._acquire_restore(*saved)


def _through_lock(name: str) -> property:
    """A condition that was made before the run has taken its lock's real method for its own."""

    def get(self: Any) -> Any:
        own = vars(self)[name]
        return getattr(self._lock, name) if getattr(own, "__self__", None) is self._lock else own

    return property(get, lambda self, method: vars(self).__setitem__(name, method))


patches.replace(Condition, "acquire", lambda real: _through_lock("acquire"))
patches.replace(Condition, "release", lambda real: _through_lock("release"))


def _event(engine: Engine, event: Event) -> Any:
    return gate_of(engine, event) or Gate(engine, event, "event")


@simulate(Event, "set")
def set_event(engine: Engine, real: Any, self: Any) -> None:
    me = engine.current
    switches = _getframe(2).f_globals.get("__name__") != FUTURES  # which holds locks meanwhile
    if switches:
        before(me, self)
    with patches.unsimulated(), self._cond:
        self._flag = True
        if switches:
            _event(engine, self).note(kinds.SET)
        self._cond.notify_all()
    if switches:
        after(me, self)


@simulate(Event, "clear")
def clear_event(engine: Engine, real: Any, self: Any) -> None:
    if _getframe(2).f_globals.get("__name__") != FUTURES:
        before(engine.current, self)
        _event(engine, self).note(kinds.CLEAR)
    self._flag = False


@simulate(Event, "is_set")
def is_set(engine: Engine, real: Any, self: Any) -> Any:
    if _getframe(2).f_globals is not vars(threading):
        before(engine.current, self)
        if not self._flag:
            polled(engine.current, _event(engine, self))
    return self._flag


class Permits(Gate):
    def _take_back(self) -> None:
        self.give(1)

    def give(self, count: int) -> None:
        semaphore = self.thing
        with patches.unsimulated(), semaphore._cond:
            if semaphore._value + count > getattr(semaphore, "_initial_value", float("inf")):
                raise ValueError("Semaphore released too many times")
            for _ in range(count):
                self.note(kinds.RELEASE)
                if self.queue.waiters:
                    self.queue.take().admit(self)
                else:
                    semaphore._value += 1
                    semaphore._cond.notify()


def _permits(engine: Engine, semaphore: Any) -> Any:
    size = getattr(semaphore, "_initial_value", semaphore._value)
    return gate_of(engine, semaphore) or Permits(engine, semaphore, "semaphore", size)


@simulate(Semaphore, "acquire", "__enter__")
def acquire(
    engine: Engine, real: Any, self: Any, blocking: bool = True, timeout: float | None = None
) -> bool:
    if not blocking and timeout is not None:
        raise ValueError("can't specify timeout for non-blocking acquire")
    me, gate, wait = engine.current, _permits(engine, self), timeout if blocking else 0
    before(me, self)
    while True:
        with patches.unsimulated():
            if real(self, False):
                break
        answer = block_on(self._cond, me, gate.queue, wait, lambda: self._value)
        if answer is not None:
            return answer is not TIMED_OUT
    gate.note(kinds.ACQUIRE)
    after(me, self)
    return True


@simulate(BoundedSemaphore, "release")
@simulate(Semaphore, "release")
def release(engine: Engine, real: Any, self: Any, n: int = 1) -> None:
    if n < 1:
        raise ValueError("n must be one or more")
    before(engine.current, self)
    _permits(engine, self).give(n)
    after(engine.current, self)
