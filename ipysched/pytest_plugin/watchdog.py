"""Fails a test that takes too much real time, which no budget of steps can notice."""

import _signal  # type: ignore[import-not-found]
import _thread
import os
import signal
import threading
from collections.abc import Iterator
from itertools import islice
from traceback import walk_stack
from types import FrameType

import pytest

from ..host.absence import is_outside_scheduler
from ..host.lookout import Helper, on_main_thread
from ..kernel.engine import Engine
from ..stdlib.world import world_of
from ..trace.places import describe_place, is_users, source_line
from ..trace.stops import OUT_OF_TIME
from .running import MOST_LISTED, failure

AGAIN = 2.0  # real seconds that a test gets to tidy up, each time that it has been told
SOON = 0.02
# Tests and pytest-timeout use SIGALRM. Windows can only imitate a signal, which ends no real call.
_SIGNAL = signal.Signals["SIGBREAK" if os.name == "nt" else "SIGXCPU"]


def _users_lines(frame: FrameType | None) -> Iterator[str]:
    for each, line in walk_stack(frame):
        if is_users((place := (each.f_code.co_filename, line))[0]):
            yield f"  at {describe_place(place)}: {source_line(place)}"


class Watchdog:
    """After so many real seconds, it raises an error in a run's main thread, until it is closed."""

    def __init__(self, engine: Engine, seconds: float) -> None:
        self.engine, self.world, self.seconds = engine, world_of(engine), seconds
        self.grace = 0.0  # what is left of `AGAIN`
        self.error: BaseException | None = None  # says where it was, if the run ends at once
        self.helper: Helper | None = None
        if seconds > 0 and on_main_thread():
            self.replaced = _signal.signal(_SIGNAL, self._raise)
            self.helper = Helper(self._send, seconds)

    def _send(self) -> float:
        """Signal again until the error is raised. Under a search, few moments are safe for it."""
        self.grace -= SOON
        if self.grace <= 0 or self.world.signalled is not None:
            self.grace = AGAIN
            if os.name == "nt":
                _thread.interrupt_main(_SIGNAL)
            else:
                _signal.pthread_kill(threading.main_thread().ident, _SIGNAL)
        return SOON

    def _raise(self, number: int, frame: FrameType | None) -> None:
        if self.helper is not None and self.engine.running:
            text = (
                f"The test did not end within {self.seconds:g} real seconds. "
                "If it needs more, give -o ipysched_timeout=SECONDS."
            )
            self.error = failure("\n".join([text, *islice(_users_lines(frame), MOST_LISTED)]))
            error = pytest.fail.Exception(text)
            if is_outside_scheduler(frame):
                self.world.signalled = None
                raise error
            self.world.on_signal(error)
            self.engine.request_pause(OUT_OF_TIME)  # so that even a busy run delivers it

    def close(self) -> None:
        helper, self.helper = self.helper, None
        if helper is not None:
            helper.stop()
            _signal.signal(_SIGNAL, self.replaced or _signal.SIG_DFL)
