"""What a `stackless.tasklet` is inside, and how it is moved about the core's queues."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import copy_context
from types import FrameType, TracebackType
from typing import Any

from ..functions import function_name
from ..host.collector import frames_of_threads
from ..kernel.engine import Engine
from ..kernel.errors import TaskletExit
from ..kernel.task import Task
from ..trace import kinds
from ..trace.places import PACKAGE
from ..trace.recorder import NOWHERE
from .hooks import hooks
from .ring import active_engine, ring_of, switching
from .threads import LOCK

Guise = Any  # a `stackless.tasklet`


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


def _forget_tasklet(core: Task) -> None:
    """Leave no cycle, so that a tasklet that has ended goes with its last reference."""
    if hooks.schedule is None and hooks.error is None:  # or the ring does this, after them
        core.show_in_stackless_as(None)


class Inner:
    """A tasklet's state, kept apart so that programs can set any attribute on the tasklet."""

    __slots__ = ("atomic", "block_trap", "core", "engine", "function", "ignore_nesting", "tempval")

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.core: Any = None  # from the time that it has arguments
        self.function: Any = None
        self.tempval: Any = None  # while it has no core
        self.atomic = self.block_trap = self.ignore_nesting = False

    def living(self) -> Task | None:
        core: Task | None = self.core
        return None if core is None or core.ended else core

    def at_home(self, action: Callable[[], None]) -> None:
        """Change its scheduler's queues: now, or from its own thread if that is another."""
        engine = self.engine
        if (ring := ring_of(engine)) and engine is not active_engine():
            ring.post(action)
        else:
            engine.check_thread()
            action()


def park(me: Task, target: Task | None = None) -> Any:
    """Leave the ring, for the next tasklet or for a given one."""
    me.park()
    if target is not None:
        me.dispatch.turn_to(target, me.dispatch.is_last(target))
    return me.suspend(kinds.PARK, me.dispatch)


def rebind(face: Guise, function: Any, args: Any, kwargs: Any) -> None:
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
        throw(face, TaskletExit(), False)  # a greenlet can be dropped only by unwinding it
    _drop(inner)
    inner.function = inner.tempval = function
    if with_arguments:
        enlist(face, (function, tuple(args or ()), dict(kwargs or {})), ready=False)


def _drop(inner: Inner) -> None:
    """Forget a core tasklet that has not started."""
    core, inner.core = inner.living(), None
    if core is None or core.call is None:
        return

    def retire() -> None:
        core.drop_out()
        core.record(kinds.RETIRE)
        core.retire()

    core.show_in_stackless_as(None)
    inner.at_home(retire)


def enlist(face: Guise, call: Any, ready: bool) -> None:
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
    core = inner.core = Task(engine, engine.roster.main, name, 0)
    core.prepare(call, copy_context())
    core.show_in_stackless_as(face, _forget_tasklet)
    if not ready:
        core.park()
    inner.function = inner.tempval = None

    def join() -> None:
        core.register(engine.recorder.base_of(getattr(function, "__code__", None)) or NOWHERE)
        if ready:
            core.wake()
        else:
            core.record(kinds.REMOVE)

    inner.at_home(join)


def move(face: Guise, engine: Engine, ready: bool) -> None:
    """Move a tasklet that has not started to another scheduler."""
    inner, core = face._inner_, face._inner_.living()
    call = None if core is None else core.call
    _drop(inner)
    inner.engine = engine
    if call is not None:
        enlist(face, call, ready)


def runnable(face: Guise, action: str) -> Task:
    core: Task | None = face._inner_.living()
    if core is None:
        raise RuntimeError(f"You cannot {action} an unbound or dead tasklet.")
    if core.waiting is not None or core.due is not None:
        raise RuntimeError(f"You cannot {action} a blocked tasklet.")
    return core


def _rouse(core: Task, error: BaseException | None) -> None:
    """Make a living tasklet ready, to raise this error or any that it was to raise already."""
    with LOCK:
        if not core.ended:
            core.interrupt(core.error if error is None else error)


def hand_to(face: Guise, core: Task, stay: bool, error: BaseException | None = None) -> Any:
    """Run a tasklet now, or as soon as its thread or its band allows."""
    engine = active_engine()
    me: Any = engine.current
    if core is me:
        return core.take_value()

    def turn() -> Any:
        _rouse(core, error)
        return me.turn_ring(core) if stay else park(me, core)

    home = core.engine
    if home is engine and me.can_wait and me.dispatch.are_peers(me, core):
        return switching(engine, turn)
    if ring := ring_of(home):
        face._inner_.at_home(lambda: None if core.ended else ring.bring_forward(core, error))
    else:
        face._inner_.at_home(lambda: _rouse(core, error))
    return None


def throw(face: Guise, error: BaseException, pending: bool) -> None:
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
    if pending:
        face._inner_.at_home(lambda: _rouse(core, error))
    else:
        hand_to(face, core, True, error)


def frames_of(face: Guise) -> list[FrameType]:
    core, frames = face._inner_.living(), []
    if core is None or core.stack is None:
        return []
    frame = frames_of_threads().get(face.thread_id) if face.is_current else core.stack.gr_frame
    while frame is not None:
        if not frame.f_code.co_filename.startswith(PACKAGE):
            frames.append(frame)
        frame = frame.f_back
    return frames
