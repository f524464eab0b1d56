"""The class `stackless.tasklet`."""

from __future__ import annotations

from types import FrameType
from typing import Any

from ..kernel.errors import TaskletExit
from ..kernel.task import Task
from ..trace import kinds
from .arity import counted
from .inner import Inner, enlist, exception_of, frames_of, hand_to, move, rebind, runnable, throw
from .ring import active_engine, ring_of
from .slots import Roomy
from .threads import RINGS


class _Frame:
    """Reads as a frame, but `f_back` passes over the scheduler's and ends at the function."""

    def __init__(self, frames: list[FrameType]) -> None:
        self._frames = frames

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return FrameType

    @property
    def f_back(self) -> _Frame | None:
        return _Frame(self._frames[1:]) if len(self._frames) > 1 else None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._frames[0], name)

    def __eq__(self, other: object) -> bool:
        return self._frames[0] is getattr(other, "_frames", [other])[0]

    def __hash__(self) -> int:
        return hash(self._frames[0])

    def __repr__(self) -> str:
        return repr(self._frames[0])


def face_of(core: Any) -> tasklet:
    """Return the `stackless.tasklet` of a core tasklet, which may have been made natively."""
    if not isinstance(core, Task):
        raise RuntimeError(
            "no tasklet is running here: this is a handler, or code outside a Scheduler's run"
        )
    face: tasklet | None = core.stackless_tasklet
    if face is None:
        face = tasklet.__new__(tasklet)
        inner = face._inner_
        inner.engine, inner.core = core.engine, core
        core.show_in_stackless_as(face)
    return face


class tasklet(metaclass=Roomy):
    """A function that takes turns with others: `tasklet(f)(*args)` puts it in the ring."""

    __slots__ = ("__dict__", "__weakref__", "_inner_")
    __module__ = "ipysched.stackless"
    _inner_: Inner

    def __new__(cls, *args: Any, **kwargs: Any) -> tasklet:
        self = super().__new__(cls)
        self._inner_ = Inner(active_engine())
        return self

    @counted
    def __init__(self, func: Any = None, args: Any = None, kwargs: Any = None) -> None:
        if func is not None:
            rebind(self, func, args, kwargs)

    def __repr__(self) -> str:
        core = self._inner_.core
        return f"<tasklet {core.name}>" if core else "<tasklet>"

    def __reduce__(self) -> tuple[Any, ...]:
        inner, core = self._inner_, self._inner_.living()
        if not self.restorable:
            raise TypeError(
                f"cannot pickle {self!r}: it has started, and a greenlet's stack cannot be saved. "
                "Pickle its data, and start a new tasklet from that."
            )
        call = (inner.function, None, None) if core is None else core.call
        return tasklet.__new__, (type(self),), (call, vars(self))

    def __setstate__(self, state: tuple[tuple[Any, Any, Any], dict[str, Any]]) -> None:
        vars(self).update(state[1])
        rebind(self, *state[0])

    @counted
    def bind(self, func: Any = None, args: Any = None, kwargs: Any = None) -> tasklet:
        """Give it a function, or take that away. With arguments it is alive, and paused."""
        rebind(self, func, args, kwargs)
        return self

    def setup(self, /, *args: Any, **kwargs: Any) -> tasklet:
        """Give its function these arguments, and put it at the back of the ring."""
        inner = self._inner_
        if inner.living():
            raise RuntimeError("tasklet is alive")
        if inner.function is None:
            raise RuntimeError("the tasklet was not bound to a function")
        enlist(self, (inner.function, args, kwargs), ready=True)
        return self

    def __call__(self, /, *args: Any, **kwargs: Any) -> tasklet:
        return tasklet.setup(self, *args, **kwargs)

    @counted
    def insert(self) -> tasklet:
        """Put it at the back of the ring, if it is not in it."""
        core = runnable(self, "insert")
        if core.parked:
            core.unpark()

            def enter() -> None:
                core.engine.current.record(kinds.ACTOR)  # it answers no operation before it
                core.wake()

            self._inner_.at_home(enter)
        return self

    @counted
    def remove(self) -> tasklet:
        """Take it out of the ring."""
        core = self._inner_.living()
        if core is None or core.parked:
            return self
        if self.blocked or core.due is not None:
            raise RuntimeError("You cannot remove a blocked tasklet.")
        if self.is_current:
            raise RuntimeError(
                "The current tasklet cannot be removed. Use stackless.schedule_remove()."
            )
        core.park()

        def leave() -> None:
            if core.band.discard(core):
                core.record(kinds.REMOVE)

        self._inner_.at_home(leave)
        return self

    @counted
    def run(self) -> Any:
        """Run it now. The caller stays in the ring."""
        return hand_to(self, runnable(self, "run"), stay=True)

    @counted
    def switch(self) -> Any:
        """Run it now. The caller leaves the ring."""
        core = runnable(self, "switch to")
        if core.engine is not active_engine():
            raise RuntimeError("can't switch to a tasklet of a different thread.")
        return hand_to(self, core, stay=False)

    @counted
    def kill(self, pending: bool = False) -> None:
        """Raise TaskletExit in it: now, or with `pending` at its next turn."""
        throw(self, TaskletExit(), pending)

    @counted
    def throw(self, exc: Any, val: Any = None, tb: Any = None, pending: bool = False) -> None:
        """Raise an exception in it: now, or with `pending` at its next turn."""
        throw(self, exception_of(exc, val, tb), pending)

    @counted
    def raise_exception(self, exc_class: Any, *args: Any) -> None:
        """Raise `exc_class(*args)` in it now."""
        throw(self, exception_of(exc_class, args), False)

    @counted
    def set_atomic(self, flag: Any) -> bool:
        """Keep the watchdog from interrupting it, and return the old setting."""
        old, self._inner_.atomic = self._inner_.atomic, bool(flag)
        return old

    @counted
    def set_ignore_nesting(self, flag: Any) -> bool:
        """Let the watchdog interrupt it inside a library, and return the old setting."""
        old, self._inner_.ignore_nesting = self._inner_.ignore_nesting, bool(flag)
        return old

    @counted
    def bind_thread(self, thread_id: int = -1) -> None:
        """Move it to a thread, by default the caller's. It must not have started."""
        engine = (
            active_engine() if thread_id == -1 else getattr(RINGS.get(thread_id), "engine", None)
        )
        inner = self._inner_
        if engine is None:
            raise ValueError(f"there is no thread {thread_id} that has used stackless")
        if engine is inner.engine:
            return
        if self.scheduled and not self.blocked:
            raise RuntimeError("can't (re)bind a runnable tasklet")
        if not self.restorable:
            raise RuntimeError("a tasklet that has started cannot change its thread")
        move(self, engine, ready=False)

    @property
    def alive(self) -> bool:
        return self._inner_.living() is not None

    @property
    def paused(self) -> bool:
        return self.alive and bool(self._inner_.core.parked)

    @property
    def scheduled(self) -> bool:
        """True in the ring, and on a channel."""
        return self.alive and not self._inner_.core.parked

    @property
    def blocked(self) -> bool:
        return self.alive and self._inner_.core.waiting is not None

    @property
    def restorable(self) -> bool:
        """True if it can be pickled, which is until it starts."""
        return not self.alive or self._inner_.core.call is not None

    @property
    def is_current(self) -> bool:
        return self._inner_.core is self._inner_.engine.current

    @property
    def is_main(self) -> bool:
        ring = ring_of(self._inner_.engine)
        return ring is not None and self._inner_.core is ring.main

    @property
    def thread_id(self) -> int:
        return -1 if self._inner_.engine.closed else self._inner_.engine.thread

    @property
    def atomic(self) -> bool:
        return self._inner_.atomic

    @property
    def ignore_nesting(self) -> bool:
        return self._inner_.ignore_nesting

    @property
    def block_trap(self) -> bool:
        """While this is set, a channel operation that would block raises RuntimeError."""
        return self._inner_.block_trap

    @block_trap.setter
    def block_trap(self, value: Any) -> None:
        self._inner_.block_trap = bool(value)

    @property
    def tempval(self) -> Any:
        """What its `schedule` or `receive` will return, or what it waits to send."""
        core = self._inner_.living()
        return self._inner_.tempval if core is None else core.value

    @tempval.setter
    def tempval(self, value: Any) -> None:
        if core := self._inner_.living():
            core.offer(value)
        else:
            self._inner_.tempval = value

    @property
    def frame(self) -> _Frame | None:
        """Its innermost frame that is not the scheduler's, once it has started."""
        frames = frames_of(self)
        return _Frame(frames) if frames else None

    @property
    def recursion_depth(self) -> int:
        return len(frames_of(self))

    @property
    def next(self) -> tasklet | None:
        """The one after it in the ring, or on its channel."""
        return _neighbour(self, 1)

    @property
    def prev(self) -> tasklet | None:
        return _neighbour(self, -1)


def _neighbour(face: tasklet, step: int) -> tasklet | None:
    core = face._inner_.living()
    if core is None or core.parked:
        return None
    current: Any = core.engine.current
    found: Any = core.after if step > 0 else core.before
    if core.waiting is None:  # the ring is the current tasklet, and then its band
        if core is current:
            found = core.band.head if step > 0 else core.band.tail
        elif core.queue is None:
            return None
        found = found or current
    return face_of(found) if isinstance(found, Task) else None
