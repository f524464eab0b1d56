"""What the schedulers of different threads share."""

from __future__ import annotations

import sys
import threading
import time
from types import FrameType
from typing import Any

from ..trace.places import PACKAGE, is_users

# Guards the channels that several threads use, and wakes threads that have nothing to run.
LOCK = threading.Condition(threading.RLock())
RINGS: dict[int, Any] = {}
_EARLIER = set(sys._current_frames())


def _is_housekeeping(ident: int, thread: threading.Thread | None) -> bool:
    """Say whether a thread is the kernel's or a library's, and so will never use a channel."""
    if thread is None:
        return ident in _EARLIER
    module = sys.modules.get(type(thread).__module__)
    library = module is not threading and not is_users(getattr(module, "__file__", None) or "")
    return thread.daemon and (library or ident in _EARLIER)


def _is_idle_pool_worker(frame: FrameType) -> bool:
    """An executor keeps its threads for good, so they would hide every later deadlock."""
    if frame.f_back is not None and frame.f_code.co_filename.startswith(PACKAGE):
        frame = frame.f_back  # it began to wait during a run, so through a stand-in
    if (
        frame.f_globals.get("__name__") != "concurrent.futures.thread"
        or frame.f_code.co_name != "_worker"
    ):
        return False
    variables = frame.f_locals
    return "work_item" not in variables and bool(variables["work_queue"].empty())


def others_can_help() -> bool:
    """Say whether another thread may yet wake one of this thread's tasklets."""
    known = {thread.ident: thread for thread in threading.enumerate()}
    for ident, frame in sys._current_frames().items():
        ring, thread = RINGS.get(ident), known.get(ident)
        if ident == threading.get_ident() or _is_idle_pool_worker(frame):
            continue
        if thread is threading.main_thread() and not thread.is_alive():
            continue  # it only waits for the others to end
        if not _is_housekeeping(ident, thread) if ring is None else ring.inbox or not ring.stalled:
            return True
    return None in known  # one is just starting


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
