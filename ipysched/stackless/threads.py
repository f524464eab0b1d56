"""What the schedulers of different threads share."""

from __future__ import annotations

import sys
import threading
from typing import Any

from ..host.collector import frames_of_threads
from ..stdlib.outsiders import helpers, may_act
from ..trace.places import is_users

# Guards the channels that several threads use, and wakes threads that have nothing to run.
LOCK = threading.Condition(threading.RLock())
RINGS: dict[int, Any] = {}
_EARLIER = set(frames_of_threads())


def _is_housekeeping(ident: int, thread: threading.Thread | None) -> bool:
    """This wait has no limit, so it is not for a daemon that is unlikely to use a channel."""
    if thread is None:
        return ident in _EARLIER
    module = sys.modules.get(type(thread).__module__)
    library = module is not threading and not is_users(getattr(module, "__file__", None) or "")
    return thread.daemon and (library or ident in _EARLIER)


def _is_one_active() -> bool:
    for ident, thread in helpers().items():
        ring = RINGS.get(ident)
        if not _is_housekeeping(ident, thread) if ring is None else ring.inbox or not ring.stalled:
            return True
    return any(thread.ident is None for thread in threading.enumerate())  # it is starting


def others_can_help() -> bool:
    """Say whether another thread may yet wake one of this thread's tasklets."""
    return may_act(_is_one_active)
