"""The class `stackless.tasklet`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from types import FrameType, TracebackType
from typing import Any

from ..core import kinds
from ..core.calls import function_name
from ..core.dispatcher import withdraw
from ..core.engine import Engine
from ..core.errors import TaskletExit
from ..core.places import PACKAGE
from ..core.tasklet import Tasklet
from .arity import counted
from .ring import Ring, active_engine, switching
from .threads import LOCK, RINGS


def exception_of(
    kind: Any, value: Any = None, traceback: TracebackType | None = None
) -> BaseException:
    """Return the exception that a `raise` of Python 2 would make of these."""
    if isinstance(kind, type) and issubclass(kind, BaseException):
        arguments = () if value is None else value if isinstance(value, tuple) else (value,)
        kind = value if isinstance(value, kind) else kind(*arguments)
    elif not isinstance(kind, BaseException):
        raise TypeError(
            f"exceptions must be classes or instances of BaseException, not {type(kind).__name__}"
        )
    elif value is not None:
        raise TypeError("instance exception may not have a separate value")
    error: BaseException = kind
    return error if traceback is None else error.with_traceback(traceback)


def own_name(owner: object) -> str | None:
    """Return the `name` that a program has given an object, without running any of its code."""
    name = getattr(owner, "__dict__", {}).get("name")
    return name if isinstance(name, str) and name else None


class Inner:
    """A tasklet's state, kept apart so that programs can set any attribute on the tasklet."""

    __slots__ = ("atomic", "block_trap", "core", "engine", "function", "ignore_nesting", "tempval")

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.core: Any = None  # from the time that it has arguments
        self.function: Any = None
        self.tempval: Any = None  # while it has no core
        self.atomic = self.block_trap = self.ignore_nesting = False

    def living(self) -> Tasklet | None:
        core: Tasklet | None = self.core
        return None if core is None or core.ended else core

    def at_home(self, action: Callable[[], None]) -> None:
        """Change its scheduler's queues: now, or from its own thread if that is another."""
        engine = self.engine
        if isinstance(engine, Ring) and engine is not active_engine():
            engine.post(action)
        else:
            engine.check_thread()
            action()


def face_of(core: Any) -> tasklet:
    """Return the `stackless.tasklet` of a core tasklet, which may have been made natively."""
    if not isinstance(core, Tasklet):
        raise RuntimeError(
            "no tasklet is running here: this is a handler, or code outside a Scheduler's run"
        )
    if core.face is None:
        core.face = tasklet.__new__(tasklet)
        core.face._inner_.engine, core.face._inner_.core = core.engine, core
    face: tasklet = core.face
    return face


def park(engine: Engine, me: Tasklet, target: Tasklet | None = None) -> None:
    """Leave the ring, for the next tasklet or for a given one."""
    me.parked = True
    if target is not None:
        me.dispatch.turn_to(target, me.band[-1] is target)
    engine.switch(me, kinds.PARK, me.dispatch)


def claim(core: Tasklet) -> Any:
    """Return and clear a tasklet's tempval."""
    value, core.value = core.value, None
    return value


class tasklet:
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
            _bind(self, func, args, kwargs)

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
        _bind(self, *state[0])

    @counted
    def bind(self, func: Any = None, args: Any = None, kwargs: Any = None) -> tasklet:
        """Give it a function, or take that away. With arguments it is alive, and paused."""
        _bind(self, func, args, kwargs)
        return self

    def setup(self, /, *args: Any, **kwargs: Any) -> tasklet:
        """Give its function these arguments, and put it at the back of the ring."""
        inner = self._inner_
        if inner.living():
            raise RuntimeError("tasklet is alive")
        if inner.function is None:
            raise RuntimeError("the tasklet was not bound to a function")
        _enlist(self, (inner.function, args, kwargs), ready=True)
        return self

    def __call__(self, /, *args: Any, **kwargs: Any) -> tasklet:
        return tasklet.setup(self, *args, **kwargs)

    @counted
    def insert(self) -> tasklet:
        """Put it at the back of the ring, if it is not in it."""
        core = _runnable(self, "insert")
        if core.parked:
            core.parked = False
            self._inner_.at_home(core.wake)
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
        core.parked = True

        def leave() -> None:
            if withdraw(core.band, core) is not None:
                core.record(kinds.REMOVE)

        self._inner_.at_home(leave)
        return self

    @counted
    def run(self) -> Any:
        """Run it now. The caller stays in the ring."""
        return _hand_to(self, _runnable(self, "run"), stay=True)

    @counted
    def switch(self) -> Any:
        """Run it now. The caller leaves the ring."""
        core = _runnable(self, "switch to")
        if core.engine is not active_engine():
            raise RuntimeError("can't switch to a tasklet of a different thread.")
        return _hand_to(self, core, stay=False)

    @counted
    def kill(self, pending: bool = False) -> None:
        """Raise TaskletExit in it: now, or with `pending` at its next turn."""
        _throw(self, TaskletExit(), pending)

    @counted
    def throw(self, exc: Any, val: Any = None, tb: Any = None, pending: bool = False) -> None:
        """Raise an exception in it: now, or with `pending` at its next turn."""
        _throw(self, exception_of(exc, val, tb), pending)

    @counted
    def raise_exception(self, exc_class: Any, *args: Any) -> None:
        """Raise `exc_class(*args)` in it now."""
        _throw(self, exception_of(exc_class, args), False)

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
        engine = active_engine() if thread_id == -1 else RINGS.get(thread_id)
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
        return not self.alive or self._inner_.core.greenlet is None

    @property
    def is_current(self) -> bool:
        return self._inner_.core is self._inner_.engine.current

    @property
    def is_main(self) -> bool:
        return (
            isinstance(self._inner_.engine, Ring) and self._inner_.core is self._inner_.engine.host
        )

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
        if core := self._inner_.living():
            core.wary = bool(value) or self.is_main

    @property
    def tempval(self) -> Any:
        """What its `schedule` or `receive` will return, or what it waits to send."""
        core = self._inner_.living()
        return self._inner_.tempval if core is None else core.value

    @tempval.setter
    def tempval(self, value: Any) -> None:
        if core := self._inner_.living():
            core.value = value
        else:
            self._inner_.tempval = value

    @property
    def frame(self) -> FrameType | None:
        """Its innermost frame that is not the scheduler's, once it has started."""
        frames = _frames(self)
        return frames[0] if frames else None

    @property
    def recursion_depth(self) -> int:
        return len(_frames(self))

    @property
    def next(self) -> tasklet | None:
        """The one after it in the ring, or on its channel."""
        return _neighbour(self, 1)

    @property
    def prev(self) -> tasklet | None:
        return _neighbour(self, -1)


def _bind(face: tasklet, function: Any, args: Any, kwargs: Any) -> None:
    inner = face._inner_
    if function is not None and not callable(function):
        raise TypeError("tasklet function must be a callable or None")
    if face.scheduled:
        raise RuntimeError(
            "can't (re)bind the current tasklet" if face.is_current else "tasklet is scheduled"
        )
    with_arguments = args is not None or kwargs is not None
    if function is None and with_arguments and (function := inner.function) is None:
        raise RuntimeError("the tasklet was not bound to a function")
    if not face.restorable:
        _throw(face, TaskletExit(), False)  # a greenlet can be dropped only by unwinding it
    _drop(inner)
    inner.function = inner.tempval = function
    if with_arguments:
        _enlist(face, (function, tuple(args or ()), dict(kwargs or {})), ready=False)


def _drop(inner: Inner) -> None:
    """Forget a core tasklet that has not started."""
    core, inner.core = inner.living(), None
    if core is None or core.greenlet is not None:
        return

    def retire() -> None:
        withdraw(core.band, core)
        core.record(kinds.RETIRE)
        core.retire()

    core.face = None
    inner.at_home(retire)


def _enlist(face: tasklet, call: Any, ready: bool) -> None:
    inner = face._inner_
    if inner.engine.closed:
        if inner.engine.thread != active_engine().thread:
            raise RuntimeError("the tasklet's thread has ended: call bind_thread() first")
        inner.engine = active_engine()
    engine, function = inner.engine, call[0]
    owner = getattr(function, "__self__", None)
    if hasattr(type(owner), "_inner_"):  # as in tasklet(channel.send): a channel's name is its own
        owner = None
    name = own_name(face) or own_name(owner) or function_name(function)
    core = inner.core = Tasklet(call, name)
    core.engine, core.face, core.wary, core.parked = engine, face, inner.block_trap, not ready
    inner.function = inner.tempval = None

    def join() -> None:
        core.register(engine, engine.main)
        if ready:
            core.wake()
        else:
            core.record(kinds.REMOVE)

    inner.at_home(join)


def move(face: tasklet, engine: Engine, ready: bool) -> None:
    """Move a tasklet that has not started to another scheduler."""
    inner, core = face._inner_, face._inner_.living()
    call = None if core is None else core.call
    _drop(inner)
    inner.engine = engine
    if call is not None:
        _enlist(face, call, ready)


def _runnable(face: tasklet, action: str) -> Tasklet:
    core = face._inner_.living()
    if core is None:
        raise RuntimeError(f"You cannot {action} an unbound or dead tasklet.")
    if core.waiting is not None or core.due is not None:
        raise RuntimeError(f"You cannot {action} a blocked tasklet.")
    return core


def _hand_to(face: tasklet, core: Tasklet, stay: bool, error: BaseException | None = None) -> Any:
    """Run a tasklet now, or as soon as its thread or its band allows."""
    engine = active_engine()
    me = engine.current
    if core is me:
        return claim(core)

    def make_ready() -> None:
        if not core.ended:
            with LOCK:
                core.interrupt(error or core.error)

    def turn() -> None:
        make_ready()
        if stay:
            engine.turn_ring(me, core)
        else:
            park(engine, me, core)

    home = core.engine
    if home is engine and me.can_wait and me.dispatch.are_peers(me, core):
        switching(engine, turn)
        return claim(me)
    if isinstance(home, Ring):
        face._inner_.at_home(lambda: None if core.ended else home.bring_forward(core, error))
    else:
        face._inner_.at_home(make_ready)
    return None


def _throw(face: tasklet, error: BaseException, pending: bool) -> None:
    core = face._inner_.living()
    if core is None:
        if not isinstance(error, TaskletExit):
            raise RuntimeError("You cannot throw to a dead tasklet.")
        return
    if core is active_engine().current:
        raise error
    face._inner_.at_home(
        lambda: core.record(kinds.KILL if isinstance(error, TaskletExit) else kinds.THROW)
    )

    def later() -> None:
        with LOCK:
            if not core.ended:
                core.interrupt(error)

    if pending:
        face._inner_.at_home(later)
    else:
        _hand_to(face, core, True, error)


def _frames(face: tasklet) -> list[FrameType]:
    core, frames = face._inner_.living(), []
    if core is None or core.greenlet is None:
        return []
    frame = sys._current_frames().get(face.thread_id) if face.is_current else core.greenlet.gr_frame
    while frame is not None:
        if not frame.f_code.co_filename.startswith(PACKAGE):
            frames.append(frame)
        frame = frame.f_back
    return frames


def _neighbour(face: tasklet, step: int) -> tasklet | None:
    core = face._inner_.living()
    if core is None or core.parked:
        return None
    if core.waiting is not None:
        line = [None, *core.waiting, None]
        found: Any = line[line.index(core) + step]
    else:
        current, band = core.engine.current, core.band
        with suppress(ValueError):
            index = (0 if core is current else band.index(core) + 1) + step
            index %= len(band) + 1
            found = band[index - 1] if index else current
            return face_of(found) if isinstance(found, Tasklet) else None
        return None
    return None if found is None else face_of(found)
