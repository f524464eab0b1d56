"""A real thread that watches a run's thread from outside, and can break in on it.

A signal ends a system call early. Python then runs the handler, and goes back to the call.
"""

import _signal  # type: ignore[import-not-found]
import _thread
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import ClassVar

KNOCK = getattr(signal, "SIGURG", 0)  # hardly used, and ignored if it finds no handler


def on_main_thread() -> bool:
    return _thread.get_ident() == threading.main_thread().ident


class Helper:
    """Calls a function after some seconds, and again after as many as it returns, until stopped.

    Its thread and locks are bare, so no program sees them, and a signal handler can make them.
    """

    def __init__(self, function: Callable[[], float], seconds: float) -> None:
        self.done, self.running = _thread.allocate_lock(), _thread.allocate_lock()
        self.process = os.getpid()
        self.done.acquire()
        self.running.acquire()
        _thread.start_new_thread(self._repeat, (function, seconds))

    def _repeat(self, function: Callable[[], float], seconds: float) -> None:
        try:
            while not self.done.acquire(timeout=seconds):
                seconds = function()
        finally:
            self.running.release()

    def stop(self) -> None:
        if self.process == os.getpid():  # a fork leaves the thread behind
            self.done.release()
            self.running.acquire()


class Lookout:
    """Watches the thread that makes it. `knock(x)` has that thread call `answer(x, frame)`.

    `look` is called as a `Helper`'s function is. It is given the seconds since its last call, and
    the frame if the thread has slept through them. Only the main thread hears a knock.
    """

    knocks: ClassVar[int] = 0  # by all of them, so that a call can tell what has cut it short

    def __init__(
        self,
        look: Callable[[float, FrameType | None], float],
        answer: Callable[[object, FrameType], None],
        seconds: float,
    ) -> None:
        self.look, self.answer = look, answer
        self.thread, self.native = _thread.get_ident(), _thread.get_native_id()
        self.readings: tuple[float, float] | None = None
        self.asked: object = None
        self.replaced = None
        if KNOCK and on_main_thread():
            handler = _signal.getsignal(KNOCK)
            if handler == _signal.SIG_DFL or isinstance(handler, Lookout):
                self.replaced = _signal.signal(KNOCK, self)
        self.helper = Helper(self._sample, seconds / 2)

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if frame is not None and self.asked is not None:
            asked, self.asked = self.asked, None
            # The answer may switch stacks, so first have Python see to every other pending signal.
            signal.raise_signal(KNOCK)
            self.answer(asked, frame)

    def knock(self, asked: object) -> None:
        if self.replaced is not None and _signal.getsignal(KNOCK) is self:
            self.asked = asked
            Lookout.knocks += 1
            signal.pthread_kill(self.thread, KNOCK)

    def stop(self) -> None:
        self.helper.stop()
        if self.replaced is not None and _signal.getsignal(KNOCK) is self:
            _signal.signal(KNOCK, self.replaced)

    def _sample(self) -> float:
        now = time.perf_counter(), self._processor_time()
        before, self.readings = self.readings or now, now
        passed, used = now[0] - before[0], now[1] - before[1]
        asleep = used < passed / 10 and self._sleeps()
        return self.look(passed, sys._current_frames().get(self.thread) if asleep else None)

    def _processor_time(self) -> float:
        if hasattr(time, "pthread_getcpuclockid"):
            return time.clock_gettime(time.pthread_getcpuclockid(self.thread))
        return time.process_time() - time.thread_time()

    def _sleeps(self) -> bool:
        """On a busy machine it may only have had no processor. Linux can say."""
        with suppress(OSError), open(f"/proc/self/task/{self.native}/stat", "rb", 0) as file:
            return file.read().rpartition(b")")[2].split()[0] == b"S"
        return True
