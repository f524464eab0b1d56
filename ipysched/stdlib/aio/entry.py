"""The ways by which a program's loops and async tasklets come into a run."""

import asyncio
import signal
import sys
from asyncio import (
    AbstractEventLoop,
    BaseEventLoop,
    Handle,
    events,
    proactor_events,
    selector_events,
)
from functools import partial, wraps
from sys import _getframe
from threading import Event, main_thread
from types import BuiltinFunctionType
from typing import Any

from ...host import driver, patches
from ...host.patches import inside, replace
from ...kernel.engine import Engine, here
from ...trace.stops import Stop
from ..main_thread import joins_late, running_task
from ..names import where
from . import primitives
from .loop import TASKS, TracedLoop, traced
from .records import records_of
from .shared import close_generator, move_if_asyncios, move_to_loop
from .state import real_ident, running_loop, swap
from .tasks import is_given

_POLICY = vars(events).get("_BaseDefaultEventLoopPolicy") or events.BaseDefaultEventLoopPolicy
_STARTERS = ("run", "_check_running")  # asyncio's functions that insist on no loop running


def _is_programs(frame: Any) -> bool:
    """Say whether the code that has called asyncio is the program's, and not a tool's."""
    while frame is not None and frame.f_code.co_filename.startswith(asyncio.__path__[0]):
        frame = frame.f_back
    return patches.is_programs(frame)


def _loops_caller(engine: Engine) -> Any:
    """To run a loop is to wait, so code outside the tasklets joins the run if it can."""
    stays_outside = engine.host.real_threads or joins_late(engine)
    return engine.current if stays_outside else running_task(engine)


def _running_main(real: Any) -> Any:
    """A runner takes SIGINT over, and could not give it back if the run began meanwhile."""

    @wraps(real)
    def run(*args: Any, **options: Any) -> Any:
        if (engine := inside.engine) is not None and _is_programs(_getframe(1)):
            _loops_caller(engine)
        return real(*args, **options)

    return run


def _running_forever(real: Any) -> Any:
    @wraps(real)
    def run_forever(loop: Any) -> None:
        engine, observer = inside.engine, traced(loop)
        if engine is None and patches.Inside.witness is not None:
            engine = patches.Inside.witness()
        if engine is not None and (engine.closed or not _is_programs(_getframe(1))):
            engine = None
        if observer is not None and observer.engine is not engine and not loop.is_running():
            observer.close()
        if engine is None or not hasattr(loop, "_selector"):
            real(loop)
            return
        loop._check_closed()
        loop._check_running()
        me, observer = _loops_caller(engine), traced(loop) or TracedLoop(engine, loop)
        if me.can_wait:
            observer.run_for(me, _getframe(1))
        elif engine.running:
            raise me.refusal("run an event loop")
        else:
            _run_from_outside(observer)

    return run_forever


def _run_from_outside(observer: TracedLoop) -> None:
    """Drive the run until a loop stops, for code that cannot join it as its main thread."""
    engine, ends = observer.engine, list[BaseException | None]()

    def body() -> None:
        try:
            observer.run_forever()
        except BaseException as error:
            if engine.host.is_unwinding(error):
                raise
            ends.append(error)
        else:
            ends.append(None)
        observer.keep_run_going(False)
        engine.halt(Stop("paused", "loop") if engine.roster.awaited else Stop("finished"))

    observer.start(body, weight=1)
    observer.wake()
    observer.keep_run_going(True)
    while not ends:
        driver.drive(engine)
        stop, failure = engine.stop, engine.failure
        assert stop is not None
        if ends and failure is None:
            break
        if engine.host.exiting:
            with patches.unsimulated():
                Event().wait()
        if stop.cause == "interrupt":
            try:
                signal.raise_signal(signal.SIGINT)  # asyncio's handler cancels the main task
            except KeyboardInterrupt as interrupt:
                observer.interrupt(interrupt)
        elif not engine.host.real_threads or stop.cause not in ("events", "program"):
            raise _abandoned(engine, stop) from None
        else:  # the program matters more than its trace
            engine.host.facade.snapshot()
            engine.recorder.recording = False
    if ends[0] is not None:
        raise ends.pop()  # type: ignore[misc]


def _abandoned(engine: Engine, stop: Stop) -> BaseException:
    """End a run whose loop cannot go on, and keep its trace as it stands."""
    failure, run = engine.failure, engine.host.facade.snapshot()
    driver.close(engine)
    findings = (
        [finding.text for finding in run.findings if finding.blocks] if run.trace.recorded else []
    )
    return failure or RuntimeError(
        f"the event loop cannot go on: {' '.join(findings) or stop.reason or 'every task waits'}"
    )


def _made(real: Any) -> Any:
    @wraps(real)
    def init(self: Any, *args: Any, **options: Any) -> None:
        real(self, *args, **options)
        engine = inside.engine
        if engine is not None and not engine.wall and _is_programs(_getframe(1)):
            TracedLoop(engine, self).epoch = 0.0  # so that its timers round alike in every run

    return init


def _handled(real: Any) -> Any:
    def run(self: Any) -> None:
        observer = traced(self._loop)
        if observer is None or observer.handle is self:
            real(self)
        else:
            observer.run_handle(self, real)
        del self  # a traceback may keep this frame, and must not keep the handle's task

    return run


def _naming(real: Any) -> Any:
    @wraps(real)
    def set_name(self: Any, value: Any, /) -> None:
        real(self, value)
        observer, name = traced(self._loop), self.get_name()
        task = None if observer is None else observer.tasks.get(id(self))
        if task is not None and name != task.actor.stem and is_given(name):
            task.rename(name)

    return set_name


def _starting(real: Any) -> Any:
    """A loop of another make, such as uvloop, sets its hooks as it begins to run."""

    def start(*args: Any, **hooks: Any) -> None:
        engine, loop = inside.engine, getattr(hooks.get("firstiter"), "__self__", None)
        foreign = isinstance(loop, AbstractEventLoop) and not isinstance(loop, BaseEventLoop)
        going = engine is not None and engine.running and engine.failure is None
        if foreign and going and _is_programs(_getframe(1)):
            name = engine.current.name
            error = RuntimeError(
                f"{name} runs a {type(loop).__module__}.{type(loop).__name__} ({where()}), which "
                "cannot be traced. Use asyncio's own loop, as asyncio.run does by default."
            )
            engine.abort(error, f"in {engine.current.describe()}")
            loop.stop()  # type: ignore[union-attr]
        real(*args, **hooks)

    return start


def _asks_for_loop(real: Any) -> Any:
    def ask(*args: Any, **options: Any) -> Any:
        engine = inside.engine
        if engine is not None and running_loop() is None:
            if engine.current.is_async and _is_programs(_getframe(1)):
                move_to_loop(engine)
        elif engine is not None and not engine.running and real is running_loop:
            code = _getframe(1).f_code  # a kernel's own loop does not count against a model's
            if code.co_name in _STARTERS and code.co_filename.startswith(asyncio.__path__[0]):
                return None
        return real(*args, **options)

    return ask


def _on_home_thread(function: Any) -> Any:
    """The policy keeps a loop for each real thread, and a notebook kernel's must stay as it is."""

    def stand_in(real: Any, *args: Any) -> Any:
        engine = inside.engine
        if engine is None or engine.host.real_threads or real_ident() != engine.thread:
            return real(*args)
        return function(engine, *args) if _is_programs(_getframe(2)) else real(*args)

    return lambda real: lambda *args: stand_in(real, *args)


def _set_loop(engine: Engine, self: Any, loop: Any) -> None:
    records_of(engine).current_loops[engine.current.thread or main_thread()] = loop


def _get_loop(engine: Engine, self: Any) -> Any:
    me, loops = engine.current, records_of(engine).current_loops
    if me.is_async:
        move_to_loop(engine)
        return running_loop()
    thread = me.thread or main_thread()
    if thread is main_thread() and thread not in loops and sys.version_info < (3, 14):
        loops[thread] = self.new_event_loop()
    if loops.get(thread) is None:
        raise RuntimeError(f"There is no current event loop in thread {thread.name!r}.")
    return loops[thread]


def _change_hands(engine: Engine) -> None:
    """A run starts or stops. Each side keeps the running loop that it had."""
    hooks = None, partial(close_generator, engine)
    engine.host.other_loop = swap(engine.host.other_loop or (None, None, hooks))


# asyncio makes its policy on first use, under a lock, which would make the first run differ.
vars(events)["_init_event_loop_policy"]()
patches.TURNS.append(_change_hands)
if here.engine.running and not here.engine.host.standing:  # a tasklet has imported asyncio
    _change_hands(here.engine)
replace(BaseEventLoop, "run_forever", _running_forever)
replace(asyncio.Runner, "run", _running_main)
replace(selector_events.BaseSelectorEventLoop, "__init__", _made)
replace(proactor_events.BaseProactorEventLoop, "__init__", _made)
replace(_POLICY, "set_event_loop", _on_home_thread(_set_loop))
replace(_POLICY, "get_event_loop", _on_home_thread(_get_loop))
replace(Handle, "_run", _handled)
if hasattr(events, "_ThreadSafeHandle"):  # from Python 3.14. It takes a lock, as part of its step.
    replace(events._ThreadSafeHandle, "_run", _handled)
for _kind in TASKS:
    replace(_kind, "set_name", _naming)
for _name in "get_running_loop", "_get_running_loop", "get_event_loop", "current_task":
    if type(vars(asyncio)[_name]) is BuiltinFunctionType:
        replace(asyncio, _name, _asks_for_loop)
replace(sys, "set_asyncgen_hooks", _starting)
patches.Inside.admit = move_if_asyncios
primitives.patch()
