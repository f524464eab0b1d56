"""Keeps Ctrl-C out of the middle of a change to the ring.

It raises KeyboardInterrupt as ever in a program's own code. Inside the scheduler it is put off
until a switch, and then goes to the main tasklet.
"""

from __future__ import annotations

import os
import signal
import threading
from types import FrameType

from ..host.interrupts import INTERRUPTED
from ..trace.places import PACKAGE, is_users
from .threads import RINGS

_DELICATE = tuple(
    f"{PACKAGE}{folder}{os.sep}" for folder in ("kernel", "sync", "host", "trace", "stackless")
)
_HARMLESS = ("output.py", "sleeps.py")  # they only stand in for `print` and `time.sleep`


def _on_signal(number: int, frame: FrameType | None) -> None:
    ring = RINGS.get(threading.get_ident())
    while frame is not None and not is_users(file := frame.f_code.co_filename):
        if (
            ring
            and not ring.request
            and file.startswith(_DELICATE)
            and not file.endswith(_HARMLESS)
        ):
            ring.request = INTERRUPTED
            return
        frame = frame.f_back
    if ring is not None:
        ring.request = None
    raise KeyboardInterrupt


def take_over() -> None:
    """Stand in for Python's own handler. One that the program has set stays."""
    main = threading.current_thread() is threading.main_thread()
    if main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _on_signal)


def give_back() -> None:
    main = threading.current_thread() is threading.main_thread()
    if main and signal.getsignal(signal.SIGINT) is _on_signal:
        signal.signal(signal.SIGINT, signal.default_int_handler)
