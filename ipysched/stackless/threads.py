"""What the schedulers of different threads share."""

from __future__ import annotations

import sys
import threading
import time
from typing import Any

from ..stdlib.outsiders import helpers, may_be_waking
from ..trace.places import PACKAGE, is_users

# Guards the channels that several threads use, and wakes threads that have nothing to run.
LOCK = threading.Condition(threading.RLock())
RINGS: dict[int, Any] = {}
_EARLIER = set(sys._current_frames())


def _is_housekeeping(ident: int, thread: threading.Thread | None) -> bool:
    """This wait has no limit, so it is not for a daemon that is unlikely to use a channel."""
    if thread is None:
        return ident in _EARLIER
    module = sys.modules.get(type(thread).__module__)
    library = module is not threading and not is_users(getattr(module, "__file__", None) or "")
    return thread.daemon and (library or ident in _EARLIER)


def others_can_help(waited: float) -> bool:
    """Say whether another thread may yet wake one of this thread's tasklets."""
    for ident, thread in helpers().items():
        ring = RINGS.get(ident)
        if not _is_housekeeping(ident, thread) if ring is None else ring.inbox or not ring.stalled:
            return True
    starting = any(thread.ident is None for thread in threading.enumerate())
    return starting or may_be_waking(waited)


def wait_out_unlocked(thread: int) -> None:
    """Wait until a thread is not in the middle of a channel operation that took no lock."""
    while True:
        frame = sys._current_frames().get(thread)
        while frame is not None and not (
            frame.f_code.co_filename.startswith(PACKAGE)
            and frame.f_code.co_name in ("send", "receive", "suspend", "exchange")
        ):
            frame = frame.f_back
        if frame is None or frame.f_code.co_name in ("suspend", "exchange"):
            return
        time.sleep(0.0001)
