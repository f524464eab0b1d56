"""Turns Ctrl-C, and the end of a time slice, into a pause.

An exception at a random moment can kill a tasklet or strike the scheduler half-way through a
change, and a switch at a random moment can leave a library's lock held. So the signal only asks
for a pause. It switches by itself just when the running stack is all the user's code, and
otherwise is raised again shortly.
"""

from __future__ import annotations

import _thread
import signal
import threading
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

from greenlet import getcurrent

from ..trace.places import PACKAGE, is_users

if TYPE_CHECKING:
    from ..kernel.engine import Engine

INTERRUPTED = "interrupted"
OUT_OF_TIME = "its real time was up"
RETRY = 0.002  # seconds
GRACE = 0.05  # seconds that a slice gets to end by itself, once the time is up
_BASE = ("_carry", "carry", "main")  # the scheduler's frames under every job


def in_users_code(frame: FrameType | None, libraries: bool = False) -> bool:
    """Say whether a job's stack is all the user's code, or with `libraries`, none of ours."""
    codes: list[CodeType] = []
    while frame is not None:
        codes.append(frame.f_code)
        frame = frame.f_back
    while codes and codes[-1].co_name in _BASE and codes[-1].co_filename.startswith(PACKAGE):
        codes.pop()
    # The job's own function counts as the user's wherever it is installed.
    own = codes[-1].co_filename if codes else PACKAGE
    files = {own, *(code.co_filename for code in codes)}
    return not any(file.startswith(PACKAGE) for file in files) and (
        libraries or all(map(is_users, files - {own}))
    )


class Deferred:
    """Keeps a first SIGINT back until the end of a block that must not be cut short."""

    def __enter__(self) -> None:
        self.pending = False
        self.previous: Any = None
        if threading.current_thread() is threading.main_thread():
            self.previous = signal.signal(signal.SIGINT, self._on_signal)

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        if self.pending:
            raise KeyboardInterrupt
        self.pending = True

    def __exit__(self, *exception: object) -> None:
        if self.previous is not None:
            signal.signal(signal.SIGINT, self.previous)
        if self.pending:
            raise KeyboardInterrupt


class Guard:
    """Holds SIGINT for the length of one call of run()."""

    def __init__(self, engine: Engine, seconds: float | None) -> None:
        self.engine = engine
        self.seconds = seconds
        self.owns_signal = threading.current_thread() is threading.main_thread()
        self.previous: Any = None
        self.interrupted = self.nudged = self.over = False
        self.done: Any = None  # a lock, released to end the helper thread
        self.helper_running: Any = None

    def __enter__(self) -> None:
        if self.owns_signal:
            self.previous = signal.signal(signal.SIGINT, self._on_signal)
        if self.seconds is not None:
            self._start_helper(self.seconds)

    def __exit__(self, *exception: object) -> None:
        self.over = True
        if self.done is not None:
            self.done.release()
            self.helper_running.acquire()
        if self.owns_signal:
            signal.signal(signal.SIGINT, self.previous or signal.SIG_DFL)

    def _start_helper(self, seconds: float) -> None:
        # Bare locks and a bare thread, because this may run inside a signal handler.
        self.done, self.helper_running = _thread.allocate_lock(), _thread.allocate_lock()
        self.done.acquire()
        self.helper_running.acquire()
        _thread.start_new_thread(self._help, (seconds,))

    def _help(self, seconds: float) -> None:
        try:
            while not self.done.acquire(timeout=seconds):
                seconds = RETRY
                if self.engine.request is None:
                    self.engine.request, seconds = OUT_OF_TIME, GRACE
                elif self.owns_signal and not self.nudged:
                    self.nudged = True
                    _thread.interrupt_main()
        finally:
            self.helper_running.release()

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        engine = self.engine
        if self.nudged:
            self.nudged = False
        elif self.interrupted and not self.over:
            raise KeyboardInterrupt
        else:
            self.interrupted = True
            engine.request = INTERRUPTED
        if self.over or engine.request is None:
            return
        job = engine.current
        if job.greenlet is getcurrent() and job is not engine.outside and in_users_code(frame):
            engine.suspend(engine.request)
        elif self.done is None:
            self._start_helper(RETRY)
