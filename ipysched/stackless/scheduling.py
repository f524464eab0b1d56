"""The functions of the module `stackless`."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from .. import tasklets
from ..host.collector import frames_of_threads
from ..host.output import overheard
from ..kernel.engine import Engine
from ..kernel.task import Task
from ..scheduler import Scheduler
from .arity import counted
from .hooks import hooks
from .inner import park
from .ring import Ring, active_engine, ring_of, switching, thread_ring
from .tasklets import face_of, tasklet
from .threads import RINGS
from .watchdog import Watchdog

_CURRENT: Any = object()
_KEEPERS: set[object] = set()  # tasklets of a Scheduler that are inside run()
Callback = Callable[..., Any] | None


@counted
def getcurrent() -> tasklet:
    """Return the tasklet that is running."""
    return face_of(active_engine().current)


@counted
def getmain() -> tasklet:
    """Return the tasklet that stands for this thread's own code."""
    return face_of(thread_ring().main)


def getcurrentid() -> int:
    """Return a number that no other living tasklet has."""
    return id(active_engine().current)


def _runcount(engine: Engine) -> int:
    return 1 + sum(map(len, engine.current.dispatch.queues))


@counted
def getruncount() -> int:
    """Return how many tasklets are in the ring, the running one included."""
    return _runcount(active_engine())


@counted
def get_thread_info(thread_id: int = -1, flags: int = 0) -> tuple[tasklet, tasklet, int]:
    """Return a thread's main tasklet, its current one, and its run count."""
    ring = thread_ring() if thread_id in (-1, threading.get_ident()) else RINGS.get(thread_id)
    if ring is None:
        raise RuntimeError(f"there is no thread {thread_id} that has used stackless")
    engine = ring.engine
    current = ring.leaving if engine.current is engine.outside else engine.current
    return face_of(ring.main), face_of(current), _runcount(engine)


def thread_ids() -> list[int]:
    """Return the identities of all threads, the main one first."""
    return sorted(frames_of_threads(), key=lambda ident: ident != threading.main_thread().ident)


def schedule(retval: Any = _CURRENT) -> Any:
    """Go to the back of the ring. Return `retval`, by default the current tasklet."""
    engine = active_engine()
    me = engine.current
    if not isinstance(me, Task):
        raise me.refusal("call schedule()")
    me.offer(face_of(me) if retval is _CURRENT else retval)
    # A tasklet that is alone still takes a step, which a watchdog can count.
    ring, is_alone = ring_of(engine), not (me.dispatch.any_ready() or engine.clock.awaited)
    if not (ring and is_alone and (me is ring.main or ring.trap)):
        return switching(engine, tasklets.schedule)
    return me.take_value()


@counted
def schedule_remove(retval: Any = _CURRENT) -> Any:
    """Leave the ring until inserted again. Return `retval`, by default the current tasklet."""
    engine = active_engine()
    me = engine.current
    if not me.can_wait:
        raise me.refusal("call schedule_remove()")
    me.offer(face_of(me) if retval is _CURRENT else retval)
    return switching(engine, park, me)


@counted
def run(
    timeout: int = 0,
    threadblock: bool = False,
    soft: bool = False,
    ignore_nesting: bool = False,
    totaltimeout: bool = False,
) -> tasklet | None:
    """Leave the ring until it is empty.

    With a `timeout`, a tasklet that runs for about so many instructions is paused and returned;
    with `totaltimeout` all tasklets count together. With `soft`, nobody is interrupted, and this
    returns None at the next switch. With `threadblock`, an empty ring waits for other threads.
    """
    engine = active_engine()
    if (ring := ring_of(engine)) is None:
        _run_natively(engine, timeout)
        return None
    me = engine.current
    if not (engine.roster.any_ready() or threadblock or engine.clock.awaited):
        return None
    with ExitStack() as stack:
        if me is ring.main and threading.current_thread() is threading.main_thread():
            stack.enter_context(overheard(engine))
        watchdog = None
        if timeout > 0 and not ring.timed:
            watchdog = stack.enter_context(
                Watchdog(ring, timeout, soft, ignore_nesting, totaltimeout)
            )
        switching(engine, _keep_watch, ring, me, bool(threadblock))
    return face_of(watchdog.victim) if watchdog and watchdog.victim else None


def _keep_watch(ring: Ring, me: Task, threadblock: bool) -> None:
    ring.watchdogs.append(me)
    before, ring.threadblock = ring.threadblock, threadblock
    try:
        park(me)
    finally:
        ring.threadblock = before
        # Calls of run() that began inside this one return with it.
        while me in ring.watchdogs and (inner := ring.watchdogs.pop()) is not me:
            inner.interrupt(inner.error)


def _run_natively(engine: Engine, timeout: int) -> None:
    if timeout:
        raise RuntimeError(
            "run(timeout) works in an ordinary cell or a script, not inside a Scheduler"
        )
    if not engine.running:
        Scheduler.current().run()
        return
    me = engine.current
    _KEEPERS.add(me)
    try:
        while any(job not in _KEEPERS for job in me.band):
            tasklets.schedule()
    finally:
        _KEEPERS.remove(me)


class atomic:
    """A block in which the watchdog does not interrupt the current tasklet."""

    def __enter__(self) -> None:
        self._tasklet = getcurrent()
        self._before = self._tasklet.set_atomic(True)

    def __exit__(self, *exception: object) -> None:
        self._tasklet.set_atomic(self._before)


def switch_trap(change: int = 0) -> int:
    """Add to this thread's trap level, and return the old one. Above 0, a switch is an error."""
    ring = thread_ring()
    old, ring.trap = ring.trap, ring.trap + change
    hooks.count_traps(bool(ring.trap) - bool(old))
    return old


def enable_softswitch(flag: Any) -> bool:
    """Return False: greenlets always switch the hard way."""
    return False


def set_channel_callback(callback: Callback) -> Callback:
    """Have `callback(channel, tasklet, sending, will_block)` called before each operation."""
    return hooks.swap("channel", callback)


def get_channel_callback() -> Callback:
    return hooks.channel


def set_schedule_callback(callback: Callback) -> Callback:
    """Have `callback(prev, next)` called before each switch."""
    thread_ring().look_closely()
    hooks.face_of = face_of
    return hooks.swap("schedule", callback)


def get_schedule_callback() -> Callback:
    return hooks.schedule


def set_error_handler(handler: Callback) -> Callback:
    """Have `handler(type, value, traceback)` take uncaught errors, in place of the main tasklet."""
    return hooks.swap("error", handler)
