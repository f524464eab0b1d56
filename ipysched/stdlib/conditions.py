"""`Condition` and all that is built on it run their own code. This records what that does.

Each wait of theirs comes down to a bare lock that `Condition.wait` makes, and `Waiter` is that.
"""

import threading
from contextlib import suppress
from sys import _getframe
from threading import Barrier, BoundedSemaphore, Condition, Event, Semaphore
from types import BuiltinMethodType, FrameType
from typing import Any

from ..host import patches
from ..host.patches import GO_BETWEEN, inside, is_programs, role_of
from ..kernel import api
from ..kernel.engine import Engine
from ..kernel.waiting import WaitQueue
from ..trace import kinds
from .locks import FUTURES
from .waiting import (
    TIMED_OUT,
    Operation,
    after,
    before,
    poll,
    simulate,
    wait,
    waits_for_ever,
    wake_to_retry,
)
from .world import Gate, World, gate_of, world_of

_WAIT = Condition.wait.__code__
_ROLES = {"Future": "future", "Barrier": "barrier", "Event": "event"}
_DRAINING = 1  # the state of a `Barrier` to which the last has come


class Waiter:
    """A lock that one task takes twice, and so waits until a notification has released it."""

    __slots__ = ("held", "queue", "task", "world")

    def __init__(self, world: World) -> None:
        self.world, self.held = world, False
        self.task: Any = None
        self.queue: Any = None

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        world = self.world
        seconds = (None if timeout == -1 else timeout) if blocking else 0
        if seconds is not None and not seconds <= threading.TIMEOUT_MAX:
            threading.Lock().acquire(True, seconds)  # for its error
        if self.held and seconds == 0 and world.operation is not None:
            return False  # its observer counts that as a poll, once the operation is over
        while self.held:
            if (operation := world.operation) is None or operation.queue is None:
                self.queue = _queue_for(world, _getframe(1))
            else:
                self.queue = operation.queue
                if operation.waited and operation.queue.owner.role == "semaphore":
                    world.engine.log.append(kinds.AGAIN)
                operation.waited = True
            self.task = world.engine.current
            if wait(world, self.queue, seconds) is TIMED_OUT:
                if operation is not None:
                    operation.time_out()
                return False
        self.held = True
        return True

    def release(self) -> None:
        world, self.held = self.world, False
        if inside.engine is not world.engine:
            world.pace.post(self._wake)
            if (
                not world.engine.running
                and world.engine.host.has_turn()
                and not world.engine.closed
            ):
                world.pace.deliver()  # from a notebook's cell, while the run is paused
        elif world.operation is None:
            self._wake()
        else:
            world.operation.woken.append(self._wake)

    def _wake(self) -> None:
        if self.task is not None and self.task.id and self.task.waiting is self.queue:
            if isinstance(gate := self.queue.owner, Gate):
                _note_notification(gate)
            if getattr(gate, "role", "") in ("channel", "semaphore"):
                wake_to_retry(self.world, self.task, self.queue)
            else:
                api.wake(self.task, self.queue)


def _note_notification(gate: Gate) -> None:
    """Record why a wait ends. The other primitives' deeds have observers of their own."""
    if isinstance(barrier := gate.thing(), Barrier) and vars(barrier)["_state"] == _DRAINING:
        gate.note(kinds.ARRIVE)
    elif gate.role in ("condition", "future", "barrier"):
        gate.note(kinds.NOTIFY)


def _allocating(real: Any) -> Any:
    def allocate_lock() -> Any:
        engine, frame = inside.engine, _getframe(1)
        if engine is None or frame.f_code is not _WAIT or engine.host.real_threads:
            return real()
        world = world_of(engine)
        return Waiter(world) if world.operation is not None or is_programs(frame) else real()

    return allocate_lock


def open_gate(engine: Engine, thing: Any, condition: Any, role: str, **options: Any) -> Any:
    """Return the gate of a primitive that is built on a condition."""
    if (gate := gate_of(engine, thing)) is None:
        gate = Gate(engine, thing, role, **options)
        note_use(world_of(engine), condition)
    return gate


def note_use(world: World, condition: Any) -> None:
    """A real thread may use what was made before the run."""
    if condition not in world.conditions:
        world.pace.share()


def _queue_for(world: World, frame: Any) -> WaitQueue:
    """Return where to wait: under the name of the primitive that a condition is part of."""
    engine, thing = world.engine, frame.f_locals["self"]
    condition = thing
    while frame is not None and role_of(frame) == GO_BETWEEN and frame.f_code.co_name != "run":
        thing, last, frame = frame.f_locals.get("self", thing), frame, frame.f_back
        if type(thing) is Event and last.f_globals["__name__"] == FUTURES:  # in `wait` or the like
            for future in last.f_locals.get("fs", ()):
                note_use(world, future._condition)
            return open_gate(engine, thing, condition, "future", name="futures").queue  # type: ignore[no-any-return]
    if (call := world.calls.get(id(thing))) is not None and not call.ended:
        return api.end_of(call)
    if getattr(thing, "all_tasks_done", None) is condition:
        name = f"{open_gate(engine, thing, condition, 'queue').name}.join()"
        return open_gate(engine, condition, condition, "event", name=name).queue  # type: ignore[no-any-return]
    role = next((_ROLES[k.__name__] for k in type(thing).__mro__ if k.__name__ in _ROLES), None)
    return open_gate(engine, thing if role else condition, condition, role or "condition").queue  # type: ignore[no-any-return]


def _noting_new(real: Any) -> Any:
    def init(condition: Any, lock: Any = None) -> None:
        real(condition, lock)
        if (engine := inside.engine) is not None:
            world_of(engine).conditions.add(condition)

    return init


def _through_lock(name: str) -> Any:
    """A condition that was made before the run has taken its lock's real method for its own."""

    def make(default: Any) -> property:
        def get(condition: Any) -> Any:
            if (own := vars(condition).get(name)) is None:
                return default.__get__(condition)
            is_locks = type(own) is BuiltinMethodType and own.__self__ is condition._lock
            return getattr(condition._lock, name) if is_locks else own

        return property(get, lambda condition, method: vars(condition).__setitem__(name, method))

    return make


def _is_a_pools(frame: FrameType) -> bool:
    """Futures and pools have events and semaphores inside, which are not the program's own."""
    return str(frame.f_globals.get("__name__")).startswith("concurrent.futures")


def _flagging(kind: int) -> Any:
    def observe(engine: Engine, real: Any, event: Any) -> None:
        me, is_own = engine.current, not _is_a_pools(_getframe(2))
        if is_own:
            before(me, event)
            open_gate(engine, event, event._cond, "event").note(kind)
        with Operation(world_of(engine), None):
            real(event)
        if is_own and kind == kinds.SET:
            after(me)

    return observe


@simulate(Event, "is_set")
def is_set(engine: Engine, real: Any, event: Any) -> Any:
    if _getframe(2).f_globals is not vars(threading):
        before(engine.current, event, changes=False)
        if not real(event):
            poll(world_of(engine), open_gate(engine, event, event._cond, "event"))
    return real(event)


class _GaveUp(Exception):
    """Ends a wait for a semaphore with no last try."""


def _permits(engine: Engine, semaphore: Any) -> Any:
    size = getattr(semaphore, "_initial_value", semaphore._value)
    return open_gate(engine, semaphore, semaphore._cond, "semaphore", size=size)


@simulate(Semaphore, "acquire", "__enter__")
def acquire(engine: Engine, real: Any, semaphore: Any, *args: Any, **options: Any) -> Any:
    world = world_of(engine)
    if _is_a_pools(_getframe(2)):
        with Operation(world, None):
            return real(semaphore, *args, **options)
    gate = _permits(engine, semaphore)
    waits = waits_for_ever(*args, **options)
    before(engine.current, semaphore, (lambda: not semaphore._value) if waits else None)
    is_acquired = False
    with suppress(_GaveUp), Operation(world, gate.queue, _GaveUp) as operation:
        if is_acquired := real(semaphore, *args, **options):
            engine.log.extend([kinds.AGAIN] * operation.waited)
            engine.current.mark_site()
            gate.note(kinds.ACQUIRE)
    if not operation.waited:
        after(engine.current) if is_acquired else poll(world, gate, refused=True)
    return is_acquired


@simulate(BoundedSemaphore, "release")
@simulate(Semaphore, "release")
def release(engine: Engine, real: Any, semaphore: Any, n: int = 1) -> None:
    gate = None if _is_a_pools(_getframe(2)) else _permits(engine, semaphore)
    if gate is not None:
        before(engine.current, semaphore)
    with Operation(world_of(engine), None):
        real(semaphore, n)
        for _ in range(n if gate is not None else 0):
            gate.note(kinds.RELEASE)  # type: ignore[union-attr]
    if gate is not None:
        after(engine.current)


simulate(Event, "set")(_flagging(kinds.SET))
simulate(Event, "clear")(_flagging(kinds.CLEAR))
patches.replace(threading, "_allocate_lock", _allocating, in_place=False)
patches.replace(Condition, "__init__", _noting_new)
for _name in "acquire", "release", "_release_save", "_acquire_restore", "_is_owned":
    patches.replace(Condition, _name, _through_lock(_name))
