"""Records what is done to asyncio's locks, events and queues. Their own code does the rest."""

import asyncio
import sys
from asyncio import ALL_COMPLETED, CancelledError, Queue, mixins, tasks
from collections.abc import Callable
from functools import wraps
from typing import Any

from ...host.patches import inside, replace
from ...trace import kinds
from ...trace.kinds import ACQUIRE, ACTOR, RECEIVE, RELEASE, WAIT, WAIT_RECEIVE
from ...trace.text import ATOMS, keep
from .ledger import ledger_of

_GET_LOOP = vars(mixins._LoopBoundMixin)["_get_loop"]
_PLAIN: Any = Queue
_SHUTS = sys.version_info >= (3, 13)  # a queue can be shut down


def _word_of(thing: Any) -> tuple[Any, int]:
    """Return the ledger of this thread's run, or None, and an object's word in it."""
    engine = inside.engine
    if engine is None or not engine.running:
        return None, 0
    ledger = engine.host.asyncio or ledger_of(engine)
    word = ledger.words.get(id(thing))
    return ledger, ledger.add(thing) if word is None else word


def _asking(kind: int) -> Callable[[Any], Any]:
    """Each of them asks for its loop just before it makes the future that it will wait on."""

    is_queue = kind == WAIT_RECEIVE

    def get_loop(self: Any) -> Any:
        loop, engine = self._loop, inside.engine
        pump = getattr(loop, "_pump", None)
        if pump is None or engine is None or engine.current is not pump.stepping:
            loop = _GET_LOOP(self)
            if (pump := getattr(loop, "_pump", None)) is None:
                return loop
        word = pump.ledger.words.get(id(self))
        if word is None:
            word = pump.ledger.add(self)
        # A queue that is not empty has only those who would put to wait for it.
        pump.asked = word + (WAIT if is_queue and self.qsize() > 0 else kind)
        return loop

    return lambda real: get_loop


def _acquiring(real: Any) -> Any:
    @wraps(real)
    async def acquire(self: Any) -> Any:
        ledger, word = _word_of(self)
        if ledger is None:
            return await real(self)
        try:
            result = await real(self)
        except CancelledError:
            if getattr(me := ledger.engine.current, "granted", False):
                me.granted = False
                ledger.note(word | RELEASE)
            raise
        if getattr(me := ledger.engine.current, "granted", False):
            me.granted = False
        else:
            ledger.note(word | ACQUIRE)
        return result

    return acquire


def _releasing(real: Any) -> Any:
    @wraps(real)
    def release(self: Any) -> None:
        ledger, word = _word_of(self)
        if ledger is not None and getattr(self, "_locked", True):
            ledger.note(word | RELEASE)
        real(self)

    return release


def _flagging(kind: int) -> Callable[[Any], Any]:
    """An event joins the trace only if someone waits for it, since each queue has one inside."""

    def make(real: Any) -> Any:
        @wraps(real)
        def flag(self: Any) -> None:
            ledger = inside.engine and inside.engine.host.asyncio
            if ledger and id(self) in ledger.words and self._value != (kind == kinds.SET):
                ledger.note(ledger.words[id(self)] | kind)
            real(self)

        return flag

    return make


# A waiter that a queue wakes has not been handed its item, and another may get there first. The
# ACTOR word after the operation keeps the trace from reading the wake as a hand-over.


def _putting(real: Any) -> Any:
    def put(self: Any, item: Any) -> None:
        ledger, word = _word_of(self)
        if ledger is not None and not (_SHUTS and self._is_shutdown):
            if self.full():
                ledger.note(word + kinds.BALK)
            else:
                ledger.note_put(word, item)
                ledger.engine.current.record(ACTOR)
        real(self, item)

    @wraps(real)
    def put_nowait(self: Any, item: Any) -> None:
        engine = inside.engine
        if engine is None or (words := engine.host.queues.get(self._finished)) is None:
            return put(self, item)
        if (self._maxsize > 0 and len(self._queue) >= self._maxsize) or (
            _SHUTS and self._is_shutdown
        ):
            return put(self, item)
        self._queue.append(item)
        if engine.messages is not None:
            engine.messages.append(item if type(item) in ATOMS else keep(item))
        engine.log.append(words[0])
        if self._unfinished_tasks == 0:
            self._finished.clear()
        self._unfinished_tasks += 1
        if self._getters:
            engine.log.append(engine.current.word + ACTOR)
            self._wakeup_next(self._getters)

    return put_nowait


def _getting(real: Any) -> Any:
    def get(self: Any) -> Any:
        ledger, word = _word_of(self)
        if ledger is None or self.empty():
            return real(self)
        item = self._get()
        if word in ledger.ages:
            ledger.ages[word].take(id(item))
        ledger.recorder.log += word + RECEIVE, ledger.engine.current.word + ACTOR
        self._wakeup_next(self._putters)
        return item

    @wraps(real)
    def get_nowait(self: Any) -> Any:
        engine = inside.engine
        if engine is None or (words := engine.host.queues.get(self._finished)) is None:
            return get(self)
        if not self._queue:
            return real(self)
        engine.log.append(words[1])
        if self._putters:
            engine.log.append(engine.current.word + ACTOR)
            self._wakeup_next(self._putters)
        return self._queue.popleft()

    return get_nowait


def _gauging(real: Any) -> Any:
    @wraps(real)
    def full(self: Any) -> Any:
        if type(self) is not _PLAIN:
            return real(self)
        return self._maxsize > 0 and len(self._queue) >= self._maxsize

    return full


def _waiting(real: Any) -> Any:
    """Where the first to end may do, no task is needed, and so no frame need be searched."""

    def wait(fs: Any, timeout: Any, return_when: str, loop: Any) -> Any:
        if return_when != ALL_COMPLETED and (pump := getattr(loop, "_pump", None)) is not None:
            pump.asked = pump.ledger.future("asyncio.wait")
        return real(fs, timeout, return_when, loop)

    return wait


def patch() -> None:
    replace(Queue, "_get_loop", _asking(WAIT_RECEIVE))
    for signal in asyncio.Event, asyncio.Condition:
        replace(signal, "_get_loop", _asking(WAIT))
    for lock in asyncio.Lock, asyncio.Semaphore:
        replace(lock, "_get_loop", _asking(kinds.GRANT))  # which stands for a wait to hold it
        replace(lock, "acquire", _acquiring)
        replace(lock, "release", _releasing)
    replace(asyncio.Event, "set", _flagging(kinds.SET))
    replace(asyncio.Event, "clear", _flagging(kinds.CLEAR))
    replace(tasks, "_wait", _waiting)
    replace(Queue, "full", _gauging)
    replace(Queue, "put_nowait", _putting)
    replace(Queue, "get_nowait", _getting)
