"""Real threads, and whether one of them may yet wake a tasklet that waits."""

import gc
import sys
import threading
from _thread import get_ident
from collections.abc import Callable
from time import monotonic, sleep
from types import FrameType
from typing import Any

from ..host.patches import TOOL, role_of

PATIENCE = 2.0  # real seconds that they get, when nothing in the run can go on
NAP = 0.002
THREADS, PROCESSES = "concurrent.futures.thread", "concurrent.futures.process"
_ACTIVE: dict[int, Any] = vars(threading)["_active"]


def exist() -> bool:
    return len(sys._current_frames()) > 1


def helpers() -> dict[int, Any]:
    """Return the other real threads that may act for the program, each `Thread` by its ident.

    One that `threading` did not start has None for its `Thread`.
    """
    frames = sys._current_frames()
    del frames[get_ident()]
    return {i: _ACTIVE.get(i) for i, frame in frames.items() if _may_help(_ACTIVE.get(i), frame)}


def _may_help(thread: Any, frame: FrameType | None) -> bool:
    """A pool's thread may not while it is idle. Nor may a tool's daemon, such as a heartbeat."""
    doer = ""
    while frame is not None:
        module, function = str(frame.f_globals.get("__name__")), frame.f_code.co_name
        if (module, function) == (THREADS, "_worker"):
            return "work_item" in frame.f_locals or not frame.f_locals["work_queue"].empty()
        if (module, function) == (PROCESSES, "wait_result_broken_or_wakeup"):
            return bool(frame.f_locals["self"].pending_work_items)
        if (module, function) == ("threading", "_shutdown"):
            return False  # the main thread only waits for the others to end
        doer, frame = doer if module == "threading" else module, frame.f_back
    is_tool = role_of(doer) == TOOL and not doer.startswith((PROCESSES, "ipysched.stackless"))
    return not (is_tool and thread is not None and thread.daemon)


def are_computing() -> bool:
    """Say whether a pool of processes has a call in hand."""
    return any(type(thread).__module__ == PROCESSES for thread in helpers().values())


def _is_call_on_its_way() -> bool:
    """Say whether a pool's thread has been handed a call, and looks idle until it has woken."""
    pools: Any = sys.modules.get(THREADS)
    threads = getattr(pools, "_threads_queues", {})
    queues = {queue for thread, queue in [*threads.items()] if thread.is_alive()}
    if not queues:
        return False
    queued = sum(queue.qsize() for queue in queues)
    calls = (each for each in gc.get_referrers(pools._WorkItem) if type(each) is pools._WorkItem)
    return sum(call.future._state == "PENDING" for call in calls if vars(call)) > queued


def may_act(is_one_active: Callable[[], bool]) -> bool:
    """Say whether a thread is active, or is about to be.

    A pool's call goes from its queue to being on its way, and on to its thread. So a look at the
    threads both before and after a look for such a call cannot miss it.
    """
    return is_one_active() or _is_call_on_its_way() or is_one_active()


def give_time(is_over: Callable[[], object]) -> None:
    """Really wait until something is over, for as long as one of them may yet see to that."""
    began, main = monotonic(), threading.main_thread()

    def are_active() -> bool:
        return any(each not in (None, main) for each in helpers().values())

    while not is_over() and may_act(are_active):
        if monotonic() - began >= PATIENCE and not are_computing():
            return
        sleep(NAP)
