"""Records what is done to asyncio's locks, events and queues. Their own code does the rest."""

import asyncio
from collections.abc import Callable
from functools import wraps
from typing import Any

from ...host.patches import inside, replace
from ...trace import kinds
from ...trace.kinds import ACQUIRE, ACTOR, RECEIVE, RELEASE, SEND
from .ledger import ledger_of


def _word_of(thing: Any) -> tuple[Any, int]:
    """Return this thread's run, or None, and an object's word in it."""
    engine = inside.engine
    if engine is None or not engine.running:
        return None, 0
    ledger = engine.host.asyncio or ledger_of(engine)
    word = ledger.words.get(id(thing))
    return engine, ledger.add(thing) if word is None else word


def _acquiring(real: Any) -> Any:
    @wraps(real)
    async def acquire(self: Any) -> Any:
        engine, word = _word_of(self)
        if engine is None:
            return await real(self)
        try:
            result = await real(self)
        except asyncio.CancelledError:
            if _was_granted(engine):
                engine.host.asyncio.note(word | RELEASE)
            raise
        if not _was_granted(engine):
            engine.host.asyncio.note(word | ACQUIRE)
        return result

    return acquire


def _was_granted(engine: Any) -> bool:
    return bool(vars(engine.current).pop("granted", False))


def _releasing(real: Any) -> Any:
    @wraps(real)
    def release(self: Any) -> None:
        engine, word = _word_of(self)
        if engine is not None and getattr(self, "_locked", True):
            engine.host.asyncio.note(word | RELEASE)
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


def _putting(real: Any) -> Any:
    def put(self: Any, item: Any) -> None:
        engine, word = _word_of(self)
        real(self, item)
        if engine is not None:
            engine.recorder.carry(word | SEND, item)
            if self._getters:  # the one that wakes has not been handed the item: another may be
                engine.log.append(engine.current.word + ACTOR)

    return put


def _getting(real: Any) -> Any:
    def get(self: Any) -> Any:
        engine, word = _word_of(self)
        item = real(self)
        if engine is not None:
            engine.log.append(word | RECEIVE)
            if self._putters:
                engine.log.append(engine.current.word + ACTOR)
        return item

    return get


def patch() -> None:
    for lock in asyncio.Lock, asyncio.Semaphore:
        replace(lock, "acquire", _acquiring)
        replace(lock, "release", _releasing)
    replace(asyncio.Event, "set", _flagging(kinds.SET))
    replace(asyncio.Event, "clear", _flagging(kinds.CLEAR))
    for queue in asyncio.Queue, asyncio.LifoQueue, asyncio.PriorityQueue:
        replace(queue, "_put", _putting)
        replace(queue, "_get", _getting)
