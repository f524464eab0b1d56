"""Records what is done to asyncio's queues. One of its own three kinds takes short cuts."""

import sys
from asyncio import Future, Queue
from collections import deque
from contextlib import suppress
from functools import wraps
from typing import Any

from ...host.patches import inside, replace
from ...trace.kinds import ACTOR, BALK
from ...trace.text import ATOMS, keep
from .ledger import QUEUES, word_of

_FUTURE: Any = Future
_SHUTS = sys.version_info >= (3, 13)  # a queue can be shut down

# A waiter that a queue wakes has not been handed its item, and another may get there first. The
# ACTOR word after the operation keeps the trace from reading the wake as a hand-over.


def _offer(queue: Any, item: Any) -> bool:
    """Put an item in by the short cut, if there is one and the queue has room."""
    engine = inside.engine
    if engine is None or (line := engine.host.queues.get(queue._finished)) is None:
        return False
    if (len(queue._queue) >= queue._maxsize and queue._maxsize > 0) or (
        _SHUTS and queue._is_shutdown
    ):
        return False
    if engine.messages is not None:
        engine.messages.append(item if type(item) in ATOMS else keep(item))
    engine.log.append(line.sent)
    if line.ages is None:
        queue._queue.append(item)
    else:
        line.ages.add(item)
        queue._put(item)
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
    lane, line = pump.stepping, engine.host.queues.get(queue._finished)
    if lane is not engine.current or line is None or pump.eager is not None:
        return None
    lane.wants = line.no_item if waiters is queue._getters else line.no_room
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
        while (type(self) is not Queue and type(self) not in QUEUES) or not self._queue:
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
                ledger.lines[word].note_put(ledger.recorder, item)
                ledger.engine.current.record(ACTOR)
        real(self, item)

    return put_nowait


def _getting_at_once(real: Any) -> Any:
    @wraps(real)
    def get_nowait(self: Any) -> Any:
        engine = inside.engine
        line = None if engine is None else engine.host.queues.get(self._finished)
        if line is not None and line.ages is None and self._queue:
            item = self._queue.popleft()
        else:
            if line is None:
                ledger, word = word_of(self)
                line = ledger and ledger.lines[word]
            if line is None or self.empty():
                return real(self)
            item = self._get()
            if line.ages is not None:
                line.ages.take(id(item))
        engine.log.append(line.received)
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
