"""Threads of the scheduler's own, which watch a run from outside."""

import _thread
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress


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


def processor_time(native_id: int) -> float | None:
    """Return the seconds for which a thread has had a processor. Only Linux can say."""
    with suppress(OSError), open(f"/proc/self/task/{native_id}/schedstat", "rb", 0) as file:
        return int(file.read().split()[0]) / 1e9
    return None


class SleepGauge:
    """Tells the thread that made it whether another sleeps in a system call."""

    def __init__(self) -> None:
        self.last = 0, 0.0  # the thread that was asked about, and the processor time then

    def has_slept(self, native_id: int, seconds: float) -> bool:
        """Say whether a thread has slept through the `seconds` since the last call."""
        used = processor_time(native_id) or time.process_time() - time.thread_time()
        (before_id, before), self.last = self.last, (native_id, used)
        return before_id == native_id and used - before < seconds / 10 and _sleeps(native_id)


def _sleeps(native_id: int) -> bool:
    """On a busy machine it may only have had no processor. Linux can say."""
    with suppress(OSError), open(f"/proc/self/task/{native_id}/stat", "rb", 0) as file:
        return file.read().rpartition(b")")[2].split()[0] == b"S"
    return True
