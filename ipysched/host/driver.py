"""Enters the scheduling loop from outside, and tears it down."""

from __future__ import annotations

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from greenlet import getcurrent

from ..kernel.checks import TICKS, count_of, span_of, ticks_of
from ..kernel.clock import NEVER
from ..kernel.current import here
from ..kernel.errors import TaskletExit
from ..trace import kinds
from ..trace.places import place_of
from ..trace.text import error_text
from ..trace.trace import Trace
from .interrupts import Guard
from .output import follow_cell, overheard
from .sleeps import REAL_SLEEP, noticed_sleep

if TYPE_CHECKING:
    from ..kernel.engine import Engine
    from ..kernel.tasklet import Tasklet

KILL_TRIES = 10
SECONDS_TO_DIE = 1.0
_IN_USE = object()


@contextmanager
def entered(engine: Engine) -> Iterator[None]:
    """Make an engine the current one, with its own state of `random` if it has a seed."""
    engine.check_thread()
    previous, here.engine = here.engine, engine
    swap = engine.seed is not None and engine.random_state is not _IN_USE
    if swap:
        theirs = random.getstate()
        if engine.random_state is None:
            random.seed(engine.seed)
        else:
            random.setstate(engine.random_state)
        engine.random_state = _IN_USE
    try:
        yield
    finally:
        here.engine = previous
        if swap:
            engine.random_state = None if engine.closed else random.getstate()
            random.setstate(theirs)


def drive(
    engine: Engine,
    until: float | None = None,
    steps: int | None = None,
    seconds: float | None = None,
) -> None:
    """Run until it stops. `engine.stop` then says why, and `engine.failure` holds any exception."""
    engine.check_idle()
    if engine.closed:
        raise RuntimeError("this scheduler has been closed: call run() inside its `with` block")
    engine.until = NEVER if until is None else ticks_of(until, "until")
    engine.last_step = NEVER if steps is None else engine.steps + count_of(steps, "steps")
    engine.clock.horizon = -1 if engine.wall else engine.until
    guard = Guard(engine, None if seconds is None else span_of(seconds, "seconds"))
    engine.request = engine.stop = engine.failure = None
    with guard, entered(engine), watched(engine):
        engine.start = engine.steps, len(engine.recorder)
        follow_cell(engine)
        engine.newcomers.clear()
        turn, engine.turn = engine.turn, None
        with _driving(engine):
            if engine.frozen is None:
                _enter(engine, engine.choose(turn, settled=turn is not None))
            else:
                frozen, engine.frozen = engine.frozen, None
                engine.log.append(frozen.resume_word)
                _enter(engine, frozen)


def _enter(engine: Engine, job: Any) -> None:
    engine.current = job
    if job.greenlet is None:
        here.carriers.start()
    elif job is not engine.outside:
        job.greenlet.switch()


@contextmanager
def _driving(engine: Engine) -> Iterator[None]:
    engine.running, engine.outside.greenlet = True, getcurrent()
    engine.clock.start()
    try:
        yield
    finally:
        if engine.wall:
            engine.log.append(kinds.ELAPSED)
            engine.times.append(engine.clock.read())
        engine.clock.stop()
        engine.running, engine.outside.greenlet = False, None
        engine.current = engine.outside
        engine.log.append(kinds.ACTOR)


@contextmanager
def watched(engine: Engine) -> Iterator[None]:
    """Hear of what is printed, and of real sleeps."""
    patch = not engine.wall and time.sleep is REAL_SLEEP
    if patch:
        time.sleep = noticed_sleep  # type: ignore[assignment]
    try:
        with overheard(engine):
            yield
    finally:
        if patch and time.sleep is noticed_sleep:
            time.sleep = REAL_SLEEP


def run_one_slice(engine: Engine, tasklet: Tasklet) -> None:
    """From outside a run, give a ready tasklet its turn at once, if a worker is free."""
    dispatch = tasklet.dispatch
    if engine.frozen is not None or engine.resuming or not dispatch.free or engine.closed:
        return
    stop, turn, newcomers = engine.stop, engine.turn, dict(engine.newcomers)
    if turn is not None:
        engine.agenda.appendleft(turn)
    plain = dispatch.plain
    dispatch.plain, dispatch.chosen, engine.turn = False, tasklet, dispatch
    try:
        drive(engine, until=engine.clock.now if not engine.wall else None, steps=1)
    finally:
        dispatch.plain = plain
        engine.newcomers = newcomers
    if engine.failure is not None:
        raise engine.failure
    engine.stop = stop


def snapshot(engine: Engine, ending: tuple[str, str] | None = None) -> Trace:
    """Return the trace so far."""
    status, reason = ending or engine.stop or ("paused", "it has not started")
    places, dues = {}, {}
    for tasklet in engine.tasklets:
        if tasklet.greenlet is not None and (place := place_of(tasklet.greenlet.gr_frame)):
            places[tasklet.id] = place
        if tasklet.due is not None:
            dues[tasklet.id] = tasklet.due / TICKS
    return engine.recorder.snapshot(
        status=status,
        reason=reason,
        now=engine.clock.now,
        steps=engine.steps,
        wall=engine.wall,
        last_places=places,
        dues=dues,
    )


def close(engine: Engine) -> list[str]:
    """End every tasklet and handler, unrecorded. Return a complaint for each that ended badly.

    A parked greenlet is never collected, so each has to be unwound.
    """
    if engine.closed:
        return []
    engine.check_idle()
    engine.recorder.flush()
    engine.recorder.recording = engine.detailed = False
    engine.chooser = None
    complaints = []
    dispatches = engine.dispatches.values()
    holders = [alarm for alarm in engine.clock.alarms() if getattr(alarm, "holding", False)]
    actors = [*engine.tasklets, *holders, *engine.resuming, *filter(None, [engine.frozen])]
    started = [actor for actor in dict.fromkeys(actors) if actor.greenlet is not None]
    with entered(engine) if started or engine.on_close else nullcontext():
        if started:
            with _driving(engine):
                complaints = [text for actor in started if (text := _unwind(engine, actor))]
        while engine.on_close:
            try:
                engine.on_close.popitem()[0].close()
            except Exception as error:
                complaints.append(f"closing a cooperation's resource raised {error_text(error)}")
        engine.closed = True
    for tasklet in [*engine.tasklets]:
        tasklet.joiners = None
        tasklet.retire()
    for dispatch in dispatches:
        for queue in dispatch.queues:
            queue.clear()
    engine.clock.buckets.clear()
    engine.shelf.clear()
    engine.newcomers.clear()
    engine.frozen = engine.failure = engine.context = None
    return complaints


def _unwind(engine: Engine, actor: Any) -> str | None:
    # One that was caught in the middle of its code may swallow the kill and spin on.
    spins = actor is engine.frozen
    for _ in range(KILL_TRIES):
        if actor.can_wait:
            actor.leave_queues()
        engine.clock.cancel(actor)
        actor.dispatch.vacate(actor)
        actor.error, engine.failure, engine.request, engine.frozen = TaskletExit(), None, None, None
        engine.halt("paused", "it was closed")
        with Guard(engine, SECONDS_TO_DIE / KILL_TRIES) if spins else nullcontext():
            _enter(engine, actor)
        if engine.failure is not None:
            return f"{actor.name} raised {error_text(engine.failure)} while it was being ended"
        if actor.greenlet is None:
            return None
    import ctypes

    # If this greenlet were finalised, it would swallow that too, and hang Python's exit.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(actor.greenlet))
    return (
        f"{actor.name} would not end, and was abandoned: it swallows TaskletExit. "
        "Write `except Exception:` in place of a bare `except:`."
    )
