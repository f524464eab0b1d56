"""`threading.Thread`, as a tasklet with a worker of its own."""

import _thread
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context, copy_context
from functools import partial
from importlib import import_module
from itertools import count
from typing import Any

from ..host import patches
from ..host.output import CELL_VARIABLES
from ..kernel.actor import BASES
from ..kernel.dispatch import Dispatch
from ..kernel.engine import Engine
from ..kernel.errors import TaskletExit
from ..kernel.running import Runner
from ..kernel.waiting import WaitQueue
from ..policies.bands import Strict
from ..tasklets import code_of
from ..trace import kinds
from ..trace.places import is_users, without_scheduler
from ..trace.text import error_text
from .names import callers
from .waiting import after, before, join, simulate, watch_of, world_of

_idents = count(1 << 20)  # a real one is an address, and far above these
_active: dict[int, Any] = vars(threading)["_active"]
_HANDLES = ("_tstate_lock", "_handle", "_os_thread_handle")  # in Python 3.11, 3.13 and 3.14
_LIFE = (*_HANDLES, "_is_stopped")


class Strand(Runner):
    """The tasklet under a thread, or under a call in a pool."""

    __slots__ = ()
    is_thread = True

    def prepare(self, body: Callable[[], Any], function: Any, daemon: bool) -> None:
        """Join the run, without becoming ready. It is shown as being at `function`."""
        engine = self.engine
        if world_of(engine).stalls is None:  # a model with no thread does not pay for this
            import_module(f"{__package__}.stalls").watch(engine)
        if watch := watch_of(engine):
            watch.started(self, function)
        self.call, self.face, self.weight = (body, (), {}), None, int(not daemon)
        self.context, self.started_by = Context(), callers()[:2]
        for variable, value in copy_context().items():
            if variable.name in CELL_VARIABLES:
                self.context.run(variable.set, value)
        code = code_of(function, "a thread") if callable(function) else None
        site = engine.recorder.base_of(code)
        self.register(site or engine.current.whereabouts())
        self.joiners = WaitQueue(self, self.word + kinds.JOIN)

    def _end_with(self, error: BaseException) -> None:
        if not isinstance(error, Survived):
            super()._end_with(error)
        else:
            self.record_failure(error.args[0])


class Survived(BaseException):
    """Ends a strand as failed, with an error that does not end the run."""


def ends_strand(task: Strand, error: BaseException) -> bool:
    """Say whether an exception is the scheduler's business, and not the program's."""
    return isinstance(error, TaskletExit | KeyboardInterrupt) or task.engine.host.is_unwinding(
        error
    )


def own_workers(engine: Engine, name: str, workers: int, calls: bool = False) -> Dispatch:
    dispatch = engine.new_dispatch(name, Strict(), workers)
    infos = engine.recorder.dispatchers
    infos[dispatch.id] = infos[dispatch.id]._replace(calls=calls, thread=not calls)
    engine.roster.dispatches[dispatch] = dispatch
    return dispatch


class Handle:
    """Through this a `Thread`'s own `join` and `is_alive` ask whether it has ended."""

    def __init__(self, thread: Any, task: Any) -> None:
        self.task, self.ident = task, thread.ident
        setattr(thread, next(name for name in _HANDLES if name in vars(thread)), self)

    def join(self, timeout: float | None = None) -> bool:
        task = self.task
        if task is None or task.ended:
            return True
        if patches.inside.engine is task.engine:
            me = task.engine.current
            before(me, task)
            if not task.ended:
                join(me, task, timeout)
        elif timeout is None:
            raise RuntimeError(
                f"{task.name} is a simulated thread, and its run is not going on: "
                "join it from a tasklet, or continue the run"
            )
        return bool(task.ended)

    def is_done(self) -> bool:
        return self.join(0)

    def acquire(self, block: bool = True, timeout: float = -1) -> bool:
        return self.join((None if timeout == -1 else timeout) if block else 0)

    def locked(self) -> bool:
        return False

    def release(self) -> None: ...

    def _at_fork_reinit(self) -> None:
        self.task = None  # the new process is no part of the run


def bring_to_life(engine: Engine, thread: Any, task: Any) -> None:
    """Make a `Thread` one that has started. It ends with `task`, unless that is None."""
    import_module(f"{__package__}.locals")  # a model with no thread does not pay for its patches
    thread._locals = {}
    thread._ident = thread._native_id = ident = next(_idents)
    thread._started._flag = thread._simulated = True
    Handle(thread, task)
    _active[ident] = thread
    world_of(engine).on_close.append(partial(_forget, ident))


@contextmanager
def as_main_thread(task: Any) -> Iterator[None]:
    """Have a tasklet be the main thread, which the others can then see end."""
    task.thread = thread = threading.main_thread()
    task.joiners = WaitQueue(task, task.word + kinds.JOIN)
    real = {name: value for name, value in vars(thread).items() if name in _LIFE}
    restore = partial(vars(thread).update, real)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=restore)
    Handle(thread, task)
    try:
        yield
    finally:
        restore()


def _forget(ident: int) -> None:
    if thread := _active.pop(ident, None):
        del thread._locals


def _is_for_import() -> bool:
    """A thread that a library starts as it is imported has to outlive the run."""
    frame: Any = sys._getframe()
    while frame is not None and not is_users(frame.f_code.co_filename):
        if frame.f_code.co_filename == "<frozen importlib._bootstrap>":
            return True
        frame = frame.f_back
    return False


@simulate(threading.Thread, "start")
def start(engine: Engine, real: Any, self: Any) -> None:
    if not self._initialized or self._started._flag or _is_for_import():
        with patches.unsimulated():
            real(self)
        return
    me = engine.current
    before(me, self)
    task = Strand(engine, own_workers(engine, self.name, 1), self.name, 0, True)
    task.thread = self
    function = self.run if self._target is None else self._target
    task.prepare(partial(_run, task), function, self.daemon)
    bring_to_life(engine, self, task)
    if getattr(self, "_context", None) is not None:  # Python 3.14
        task.context = self._context
    task.wake()
    after(me, self)


def _run(task: Strand) -> None:
    thread, engine = task.thread, task.engine
    try:
        thread.run()
    except BaseException as error:
        if ends_strand(task, error):
            raise
        exits = isinstance(error, SystemExit)
        if engine.failure is error or (engine.choices is not None and not exits):
            raise  # it has ended the run, or `explore` is looking for it
        frames, error.__traceback__ = error.__traceback__, without_scheduler(error.__traceback__)
        thread._invoke_excepthook(thread)
        if not exits:
            engine.recorder.failures.append((task.id, error_text(error)))
            raise Survived(error.with_traceback(frames)) from None
    finally:
        _forget(thread.ident)
        task.thread, task.started_by = None, ()


BASES.update(id(each.__code__) for each in (_run, threading.Thread.run, threading.Timer.run))


@simulate(_thread, "start_new_thread", "start_new")
def start_bare(engine: Engine, real: Any, function: Any, args: Any, kwargs: Any = None, /) -> Any:
    if not callable(function) or type(args) is not tuple:
        return real(function, args)  # for its error
    thread = threading.Thread(target=function, args=args, kwargs=kwargs, daemon=True)
    thread.start()
    return thread.ident


@simulate(_thread, "_count")
def _count(engine: Engine, real: Any) -> int:
    """The real count lacks simulated threads, and has the run's timer, which comes and goes."""
    return len(_active) - 1  # all but the main one


@simulate(threading, "get_ident", "get_native_id")
def get_ident(engine: Engine, real: Any) -> Any:
    thread = engine.current.thread
    return real() if thread is None else thread._ident


@simulate(threading, "_newname")
def _new_name(engine: Engine, real: Any, template: str) -> str:
    """Each run numbers its threads from 1, so that it can be repeated."""
    return template % next(world_of(engine).threads)
