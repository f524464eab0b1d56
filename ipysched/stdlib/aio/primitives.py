"""Observers of asyncio's locks, events and queues. Each calls the real method."""

import asyncio
from asyncio import CancelledError, Queue, mixins
from collections.abc import Callable
from functools import wraps
from typing import Any

from ...host.patches import inside, replace, unsimulated
from ...trace import kinds
from ...trace.kinds import ACQUIRE, ACTOR, RELEASE, WAIT, WAIT_RECEIVE
from .loop import TracedLoop, traced
from .records import Records, records_of
from .tasks import TracedTask

_GET_LOOP = vars(mixins._LoopBoundMixin)["_get_loop"]


def _records() -> Records | None:
    """Return those of the run that this thread is running, if any."""
    engine = inside.engine
    return records_of(engine) if engine is not None and engine.running else None


def _running_task(records: Records) -> TracedTask | None:
    external = records.engine.current.external
    loop: TracedLoop | None = None if external is None else external.scheduler
    return None if loop is None else loop.running_task()


def _record(records: Records, word: int) -> None:
    """Record a deed of the running task, though that be an eager one in another's step."""
    me, task = records.engine.current, _running_task(records)
    if task is None or task.actor is me:
        records.recorder.log.append(word)
    else:
        records.recorder.log.extend([task.actor.word + ACTOR, word, me.word + ACTOR])


def _observe_wait(kind: int) -> Callable[[Any], Any]:
    """Each of them asks for its loop just before it makes the future that it will wait on."""

    def get_loop(self: Any) -> Any:
        records = _records()
        if records is None:
            return _GET_LOOP(self)
        word = records.word_of(self)
        if self._loop is None:
            asyncio._get_running_loop()  # an async tasklet moves to the shared loop here
            with unsimulated():  # the lock that asyncio takes for this is no part of the model
                _GET_LOOP(self)
        loop = _GET_LOOP(self)
        if (observer := traced(loop)) is not None:
            # A queue that is not empty has only those who would put to wait for it.
            observer.next_wait = word + (WAIT if kind == WAIT_RECEIVE and self.qsize() else kind)
        return loop

    return lambda real: get_loop


def _was_granted(records: Records) -> bool:
    """Say whether the trace has let the running task into a lock already, when it woke."""
    task = records.engine.current.external
    if not (isinstance(task, TracedTask) and task.granted):
        return False
    task.granted = False
    return True


def _observe_acquire(real: Any) -> Any:
    @wraps(real)
    async def acquire(self: Any) -> Any:
        records = _records()
        if records is None:
            return await real(self)
        word = records.word_of(self)
        try:
            result = await real(self)
        except CancelledError:
            if _was_granted(records):
                _record(records, word + RELEASE)
            raise
        if not _was_granted(records):
            records.engine.current.mark_site()
            _record(records, word + ACQUIRE)
        return result

    return acquire


def _observe_release(real: Any) -> Any:
    @wraps(real)
    def release(self: Any) -> None:
        records = _records()
        if records is not None and getattr(self, "_locked", True):
            _record(records, records.word_of(self) + RELEASE)
        real(self)

    return release


def _observe_flag(kind: int) -> Callable[[Any], Any]:
    """An event joins the trace only if someone waits for it, since each queue has one inside."""
    value = kind == kinds.SET

    def make(real: Any) -> Any:
        @wraps(real)
        def change(self: Any) -> None:
            if self._value is not value and (records := _records()) and id(self) in records.words:
                _record(records, records.words[id(self)] + kind)
            real(self)

        return change

    return make


# A waiter that a queue wakes has not been handed its item, and another may get there first. The
# ACTOR word after the operation keeps the trace from reading the wake as a hand-over.


def _observe_put(real: Any) -> Any:
    @wraps(real)
    def put_nowait(self: Any, item: Any) -> None:
        records = _records()
        if records is not None and not getattr(self, "_is_shutdown", False):
            if self.full():
                _record(records, records.word_of(self) + kinds.BALK)
            else:
                records.record_put(self, item)
                records.engine.current.record(ACTOR)
        real(self, item)

    return put_nowait


def _observe_get(real: Any) -> Any:
    @wraps(real)
    def get_nowait(self: Any) -> Any:
        records = _records()
        if records is None:
            return real(self)
        word, log = records.word_of(self), records.recorder.log
        start = len(log)
        item = real(self)
        # The item is known only now, but its taking must come before the wake that it has caused.
        wake = log[start:]
        del log[start:]
        if (ages := records.ages[id(self)]) is not None:
            ages.take(id(item))
        log.append(word + kinds.RECEIVE)
        if wake:
            log += records.engine.current.word + ACTOR, *wake
        return item

    return get_nowait


def patch() -> None:
    replace(Queue, "_get_loop", _observe_wait(WAIT_RECEIVE))
    replace(Queue, "put_nowait", _observe_put)
    replace(Queue, "get_nowait", _observe_get)
    for signal in asyncio.Event, asyncio.Condition:
        replace(signal, "_get_loop", _observe_wait(WAIT))
    for lock in asyncio.Lock, asyncio.Semaphore:
        replace(lock, "_get_loop", _observe_wait(kinds.GRANT))
        replace(lock, "acquire", _observe_acquire)
        replace(lock, "release", _observe_release)
    replace(asyncio.Event, "set", _observe_flag(kinds.SET))
    replace(asyncio.Event, "clear", _observe_flag(kinds.CLEAR))
