"""Turns Ctrl-C, and the end of a time slice, into a pause.

An exception at a random moment can kill a tasklet or strike the scheduler half-way through a
change, and a switch at a random moment can leave a lock held. Python even runs signal handlers in
the middle of calls such as `file.write`. So the handler never switches. It asks for a pause, and
sets a trace function that waits for the user's own code to reach the end of a statement.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _thread
import os
import signal
import sys
from opcode import EXTENDED_ARG, opmap
from types import FrameType
from typing import Any, ClassVar

from ..kernel import lifecycle
from ..kernel.engine import Engine
from ..kernel.sites import BASES
from ..trace.places import PACKAGE, is_users
from ..trace.stops import INTERRUPTED, OUT_OF_TIME
from .absence import is_outside_scheduler
from .lookout import Helper, on_main_thread
from .patches import await_turn

RETRY = 0.01  # seconds between looks at which tasklet is running
GRACE = 0.05  # seconds that a slice gets to end by itself, once the time is up

# It is only simulated. It is not SIGINT, because two signals of one kind can arrive as one.
_NUDGE = signal.Signals["SIGBREAK" if os.name == "nt" else "SIGVTALRM"]
# A statement or a round of a loop ends at these. A new line can be half-way out of a `with`.
_RESTS = {code for name, code in opmap.items() if name == "POP_TOP" or "JUMP_BACKWARD" in name}
_WATCH = os.path.join("exploring", "watch")
_DELICATE = tuple(
    PACKAGE + part for part in ("kernel", "sync", "host", "trace", "stackless", "tasklets", _WATCH)
)
_HARMLESS = ("output.py", "patches.py")  # they only stand in for `print` and the like


def job_frames(frame: FrameType | None) -> list[FrameType]:
    """Return a job's stack, from its own function inwards."""
    frames = []
    while frame is not None:
        frames.append(frame)
        frame = frame.f_back
    while frames and id(frames[-1].f_code) in BASES:
        frames.pop()
    return frames[::-1]


def in_users_code(frame: FrameType | None, libraries: bool = False) -> bool:
    """Say whether a job's stack is all the user's code, or with `libraries`, none of ours.

    The job's own function counts as the user's wherever it is installed.
    """
    files = [each.f_code.co_filename for each in job_frames(frame)] or [PACKAGE]
    return not any(file.startswith(PACKAGE) for file in files) and (
        libraries or all(map(is_users, set(files) - {files[0]}))
    )


def _users_frames(frame: FrameType | None, in_tasks: bool) -> list[FrameType]:
    """Return the part of a job's stack that no library has called, and so may hold a lock over.

    With `in_tasks`, an event loop that has called a task counts as no such library.
    """
    frames = job_frames(frame)
    bases = [depth for depth, each in enumerate(frames) if id(each.f_code) in BASES]
    if in_tasks and bases:
        frames = frames[bases[-1] + 1 :]
    for depth, each in enumerate(frames):
        if not is_users(each.f_code.co_filename):
            return frames[:depth]
    return frames


def _in_scheduler(frame: FrameType | None) -> bool:
    while frame is not None and not is_users(file := frame.f_code.co_filename):
        if file.startswith(_DELICATE) and not file.endswith(_HARMLESS):
            return True
        frame = frame.f_back
    return False


def _is_event_loops(frame: FrameType | None) -> bool:
    """An exception in a loop's own code could lose a task's step, and that task would never end."""
    module = "" if frame is None else str(frame.f_globals.get("__name__"))
    return module.startswith(("asyncio.", "ipysched.stdlib.aio."))


def _can_raise_in(engine: Engine, frame: FrameType | None) -> bool:
    """Say whether an exception at this frame would strike the program, and not what runs it."""
    return engine.running and is_outside_scheduler(frame) and not _is_event_loops(frame)


def raise_in_script(engine: Engine, frame: FrameType | None, error: BaseException) -> None:
    """Raise a signal's exception in a whole program's main thread, and never in the scheduler."""
    if _can_raise_in(engine, frame):
        raise error
    engine.host.world.on_signal(error)
    engine.request_pause(OUT_OF_TIME)  # after which it is delivered, however busy the run is


def _at_rest(frame: FrameType) -> bool:
    operations = frame.f_code.co_code[frame.f_lasti :: 2]
    return next(code for code in operations if code != EXTENDED_ARG) in _RESTS


class Guard:
    """Holds SIGINT for the length of a block. It is the handler meanwhile.

    The first interrupt pauses the engine, as does the end of `seconds`. If it pauses nothing, it is
    passed on after the block. The second raises KeyboardInterrupt wherever the code is.
    An experiment's run need not survive, so there the first one raises it in the model's code too.
    """

    presses: ClassVar[int] = 0  # heard by all guards, so that a notebook can cancel its queue

    def __init__(self, engine: Engine | None = None, seconds: float | None = None) -> None:
        self.engine = engine
        self.seconds = seconds
        self.interrupted = self.over = False
        self.handlers: dict[int, Any] = {}  # those that it has replaced
        self.tracers: dict[FrameType | None, tuple[Any, bool]] = {}  # the same; None is the thread
        self.helper: Helper | None = None

    def __enter__(self) -> None:
        self._take(signal.SIGINT, self.engine and self.engine.host.on_interrupt)
        if self.seconds is not None:
            self._start_helper(self.seconds)

    def __exit__(self, kind: object, *exception: object) -> None:
        self.over = True
        if self.helper is not None:
            self.helper.stop()
        self._stop_watching()
        engine = self.engine
        for number, handler in reversed(self.handlers.items()):
            last = _signal.signal(number, handler or _signal.SIG_DFL)
            if engine is not None and number == signal.SIGINT:
                engine.host.on_interrupt = None if isinstance(last, Guard) else last
        if not self.interrupted or kind is not None or (engine and engine.failure is not None):
            return
        if engine is not None and engine.stop is not None and engine.stop[0] == "paused":
            lifecycle.restate_stop(engine, INTERRUPTED)
        else:
            signal.raise_signal(signal.SIGINT)

    def __call__(self, number: int, frame: FrameType | None) -> None:
        engine = self.engine
        if number == signal.SIGINT:
            if engine is not None and engine.host.standing:
                # Stackless raises at once in a program's own code, and else at the next switch.
                if engine.request is None and _in_scheduler(frame):
                    engine.request_pause(INTERRUPTED)
                    return
                engine.withdraw_request()
                raise KeyboardInterrupt
            if engine is not None and engine.host.is_script:
                return raise_in_script(engine, frame, KeyboardInterrupt())
            if self.interrupted and not self.over:
                raise KeyboardInterrupt
            self.interrupted = True
            Guard.presses += 1
            if engine is not None:
                engine.request_pause(INTERRUPTED)
                if is_outside_scheduler(frame):
                    await_turn()  # if this thread is absent, the run can now pause
                if engine.host.is_trial and _can_raise_in(engine, frame):
                    raise KeyboardInterrupt  # which also ends a real call
        if engine is not None and not self.over:
            if self.helper is None:
                self._start_helper(RETRY)
            self._watch(frame)

    def _take(self, number: int, handler: Any = None) -> None:
        if on_main_thread():
            # `signal.signal` tries to make enums of its handlers, which takes ten times as long.
            self.handlers[number] = _signal.signal(number, handler or self)

    def _start_helper(self, seconds: float) -> None:
        self._take(_NUDGE)
        self.helper = Helper(self._help, seconds)

    def _help(self) -> float:
        engine = self.engine
        assert engine is not None
        if engine.request is None:
            engine.request_pause(OUT_OF_TIME)
            return GRACE
        if _NUDGE in self.handlers:
            _thread.interrupt_main(_NUDGE)
        return RETRY

    def _in_job(self) -> bool:
        engine = self.engine
        assert engine is not None
        return bool(engine.host.can_freeze())

    def _watch(self, frame: FrameType | None) -> None:
        frames = _users_frames(frame, self.interrupted) if self._in_job() else []
        for each in frames:
            self.tracers.setdefault(each, (each.f_trace, each.f_trace_opcodes))
            each.f_trace, each.f_trace_opcodes = self._pause_at_rest, True
        if frames:
            self.tracers.setdefault(None, (sys.gettrace(), False))
            sys.settrace(lambda *event: None)

    def _stop_watching(self) -> None:
        while self.tracers:
            frame, (tracer, opcodes) = self.tracers.popitem()
            if frame is None:
                sys.settrace(tracer)
            else:
                frame.f_trace, frame.f_trace_opcodes = tracer, opcodes

    def _pause_at_rest(self, frame: FrameType, event: str, argument: object) -> None:
        engine = self.engine
        if (
            event == "opcode"
            and engine is not None
            and engine.request is not None
            and _at_rest(frame)
            and self._in_job()
            and frame in _users_frames(frame, self.interrupted)  # a library may resume a generator
        ):
            self._stop_watching()
            # A switch inside a trace function would leave tracing off for every other greenlet.
            sys.call_tracing(engine.host.freeze, (engine.request,))


def _is_standing(handler: object) -> bool:
    return (
        isinstance(handler, Guard) and handler.engine is not None and handler.engine.host.standing
    )


def take_over(engine: Engine) -> None:
    """Guard an engine that is always running. A handler that the program has set stays."""
    handler = signal.getsignal(signal.SIGINT)
    if on_main_thread() and (handler is signal.default_int_handler or _is_standing(handler)):
        signal.signal(signal.SIGINT, Guard(engine))


def give_back() -> None:
    """Undo `take_over`."""
    if on_main_thread() and _is_standing(signal.getsignal(signal.SIGINT)):
        signal.signal(signal.SIGINT, signal.default_int_handler)
