"""Records what is done to asyncio's queues. A plain one that the run knows takes short cuts."""

import sys
from asyncio import Future, Queue
from collections import deque
from contextlib import suppress
from functools import wraps
from typing import Any

from ...host.patches import inside, replace
from ...trace.kinds import ACTOR, BALK, RECEIVE
from ...trace.text import ATOMS, keep
from .ledger import word_of

_PLAIN: Any = Queue
_FUTURE: Any = Future
_SHUTS = sys.version_info >= (3, 13)  # a queue can be shut down

# A waiter that a queue wakes has not been handed its item, and another may get there first. The
# ACTOR word after the operation keeps the trace from reading the wake as a hand-over.


def _offer(queue: Any, item: Any) -> bool:
    """Put an item in by the short cut, if there is one and the queue has room."""
    engine = inside.engine
    if engine is None or (words := engine.host.queues.get(queue._finished)) is None:
        return False
    items = queue._queue
    if (len(items) >= queue._maxsize and queue._maxsize > 0) or (_SHUTS and queue._is_shutdown):
        return False
    items.append(item)
    if engine.messages is not None:
        engine.messages.append(item if type(item) in ATOMS else keep(item))
    engine.log.append(words.sent)
    if queue._unfinished_tasks == 0:
        queue._finished.clear()
    queue._unfinished_tasks += 1
    if queue._getters:
        engine.log.append(engine.current.word + ACTOR)
        queue._wakeup_next(queue._getters)
    return True


def _line_up(queue: Any, waiters: deque[Any]) -> Any:
    """Return the future on which the running task is to wait, if it can take the short cut."""
    engine, pump = inside.engine, getattr(queue._loop, "_pump", None)
    if pump is None or pump.engine is not engine or (_SHUTS and queue._is_shutdown):
        return None
    lane, words = pump.stepping, engine.host.queues.get(queue._finished)
    if lane is not engine.current or words is None or pump.eager is not None:
        return None
    lane.wants = words.no_item if waiters is queue._getters else words.no_room
    lane.future = lane.plain = future = _FUTURE(loop=pump.loop)
    waiters.append(future)
    return future


def _drop_out(queue: Any, waiters: deque[Any], future: Any, can_go: bool) -> None:
    """A waiter leaves by an exception. If it had been woken already, the next is in its place."""
    future.cancel()
    with suppress(ValueError):
        waiters.remove(future)
    if can_go and not future.cancelled():
        queue._wakeup_next(waiters)


def _putting(real: Any) -> Any:
    @wraps(real)
    async def put(self: Any, item: Any) -> Any:
        while not _offer(self, item):
            if (future := _line_up(self, self._putters)) is None:
                return await real(self, item)
            try:
                await future
            except BaseException:
                _drop_out(self, self._putters, future, not self.full())
                raise

    return put


def _getting(real: Any) -> Any:
    @wraps(real)
    async def get(self: Any) -> Any:
        while type(self) is not _PLAIN or not self._queue:
            if (future := _line_up(self, self._getters)) is None:
                return await real(self)
            try:
                await future
            except BaseException:
                _drop_out(self, self._getters, future, not self.empty())
                raise
        return self.get_nowait()

    return get


def _putting_at_once(real: Any) -> Any:
    @wraps(real)
    def put_nowait(self: Any, item: Any) -> None:
        if _offer(self, item):
            return
        ledger, word = word_of(self)
        if ledger is not None and not (_SHUTS and self._is_shutdown):
            if self.full():
                ledger.note(word + BALK)
            else:
                ledger.note_put(word, item)
                ledger.engine.current.record(ACTOR)
        real(self, item)

    return put_nowait


def _getting_at_once(real: Any) -> Any:
    @wraps(real)
    def get_nowait(self: Any) -> Any:
        engine = inside.engine
        words = None if engine is None else engine.host.queues.get(self._finished)
        if words is not None and self._queue:
            item = self._queue.popleft()
            engine.log.append(words.received)
        else:
            ledger, word = word_of(self)
            if ledger is None or self.empty():
                return real(self)
            item = self._get()
            if word in ledger.ages:
                ledger.ages[word].take(id(item))
            engine.log.append(word + RECEIVE)
        if self._putters:
            engine.log.append(engine.current.word + ACTOR)
            self._wakeup_next(self._putters)
        return item

    return get_nowait


def patch() -> None:
    replace(Queue, "put", _putting)
    replace(Queue, "get", _getting)
    replace(Queue, "put_nowait", _putting_at_once)
    replace(Queue, "get_nowait", _getting_at_once)
