"""Real threads that are no part of a run, and whether one of them may yet act on it."""

import gc
import sys
import threading
from _thread import get_ident
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from ..host.collector import frames_of_threads
from ..host.lookout import processor_time
from ..host.patches import TOOL, role_of
from ..host.wall import perf_counter
from ..trace.places import PACKAGE, is_users

PATIENCE = 10.0  # real seconds after which a thread that has not moved is given up on
THREADS, PROCESSES = "concurrent.futures.thread", "concurrent.futures.process"
# The functions in which a simulated thread, a lookout and a stand-in live.
_OURS = {
    ("ipysched.stdlib.threads", "_live"),
    ("ipysched.host.lookout", "_repeat"),
    ("ipysched.stdlib.stalls", "run"),
}

simulated: WeakSet[threading.Thread] = WeakSet()  # those of all runs
_ACTIVE: dict[int, Any] = vars(threading)["_active"]
_WAIT = threading.Condition.wait.__code__
_tools: WeakSet[threading.Thread] = WeakSet()  # daemons such as a kernel's heartbeat
_moves: WeakKeyDictionary[threading.Thread, tuple[object, float]] = WeakKeyDictionary()


def helpers() -> dict[int, Any]:
    """Return the other real threads that may act for the program, each `Thread` by its ident.

    One that `threading` did not start has None for its `Thread`.
    """
    frames = frames_of_threads()
    del frames[get_ident()]
    threads = ((ident, _ACTIVE.get(ident)) for ident in frames)
    return {ident: thread for ident, thread in threads if _may_help(thread, frames[ident])}


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _may_help(thread: Any, innermost: FrameType) -> bool:
    """A pool's thread may not while it is idle. Nor may a tool's daemon."""
    if thread in simulated or thread in _tools:
        return False
    doer = None
    for frame in _stack(innermost):
        module, function = frame.f_globals.get("__name__"), frame.f_code.co_name
        if (module, function) == (THREADS, "_worker"):
            return "work_item" in frame.f_locals or not frame.f_locals["work_queue"].empty()
        if (module, function) == (PROCESSES, "wait_result_broken_or_wakeup"):
            return bool(frame.f_locals["self"].pending_work_items)
        if (module, function) == ("threading", "_shutdown"):
            return False  # the main thread only waits for the others to end
        if (module, function) in _OURS:
            return False
        doer = doer if module == "threading" else frame
    if thread is None or not thread.daemon or doer is None or role_of(doer) != TOOL:
        return True
    if str(doer.f_globals.get("__name__")).startswith((PROCESSES, "ipysched.stackless")):
        return True
    if not any(is_users(frame.f_code.co_filename) for frame in _stack(innermost)):
        if doer.f_code.co_name != "run_closure":  # with which ipykernel 6 wraps every thread
            _tools.add(thread)
        return False
    return True


def _is_call_on_its_way() -> bool:
    """Say whether a pool's thread has been handed a call, and looks idle until it has woken."""
    pools: Any = sys.modules.get(THREADS)
    threads = getattr(pools, "_threads_queues", {})
    queues = {queue for thread, queue in [*threads.items()] if thread.is_alive()}
    if not queues:
        return False
    queued = sum(queue.qsize() for queue in queues)
    items = (each for each in gc.get_referrers(pools._WorkItem) if type(each) is pools._WorkItem)
    futures = [item.future for item in items if vars(item)]
    real = [future for future in futures if not hasattr(future, "_number")]
    return sum(future._state == "PENDING" for future in real) > queued


def may_act(is_one_active: Callable[[], bool]) -> bool:
    """Say whether a thread is active, or is about to be.

    A pool's call goes from its queue to being on its way, and on to its thread. So a look at the
    threads both before and after a look for such a call cannot miss it.
    """
    return is_one_active() or _is_call_on_its_way() or is_one_active()


def candidates() -> tuple[list[str], list[str]]:
    """Return the names of the real threads that may end a wait in a run.

    First come those that are worth waiting for, and then those that have been given up on.
    """
    main, me = threading.main_thread(), threading.current_thread()
    others = {*[*_ACTIVE.values()]} - {main, me}
    if all(thread in simulated or thread in _tools for thread in others):
        return [], []
    frames, lively, dormant = frames_of_threads(), list[str](), list[str]()
    for ident, thread in helpers().items():
        stack = [*_stack(frames.get(ident))]
        if thread in others and stack and _acts_for_program(thread, stack):
            (dormant if _is_dormant(thread, stack) else lively).append(thread.name)
    return lively, dormant


_EXPERIMENTS = tuple(PACKAGE + folder for folder in ("comparing", "exploring", "trials"))


def _acts_for_program(thread: threading.Thread, stack: list[FrameType]) -> bool:
    """Not if it is a library's housekeeping, has a run of its own, or waits to be notified."""
    files = [frame.f_code.co_filename for frame in stack]
    if any(file.startswith(_EXPERIMENTS) or "driver.py" in file for file in files):
        return False
    if thread.daemon and not any(map(is_users, files)) and not isinstance(thread, threading.Timer):
        return False
    waits = next((frame.f_locals for frame in stack[:3] if frame.f_code is _WAIT), None)
    return not (
        waits and waits["timeout"] is None and waits.get("waiter") in waits["self"]._waiters
    )


def _is_dormant(thread: threading.Thread, stack: list[FrameType]) -> bool:
    """A pool's call is expected to end, however long it takes. Any other thread may be stuck."""
    if any(frame.f_globals.get("__name__") in (THREADS, PROCESSES) for frame in stack):
        return False
    place = id(stack[0]), stack[0].f_lasti, processor_time(thread.native_id or 0)
    if _moves.get(thread, (None, 0.0))[0] != place:
        _moves[thread] = place, perf_counter()
    return bool(perf_counter() - _moves[thread][1] >= PATIENCE)
