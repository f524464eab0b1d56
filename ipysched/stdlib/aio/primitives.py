"""Records waits on asyncio's primitives, and what is done to its locks and events."""

import asyncio
from asyncio import ALL_COMPLETED, CancelledError, Queue, mixins, tasks
from collections.abc import Callable
from functools import wraps
from typing import Any

from ...host.patches import inside, replace
from ...trace import kinds
from ...trace.kinds import ACQUIRE, RELEASE, WAIT, WAIT_RECEIVE
from .ledger import word_of
from .state import running_loop

_GET_LOOP = vars(mixins._LoopBoundMixin)["_get_loop"]


def _asking(kind: int) -> Callable[[Any], Any]:
    """Each of them asks for its loop just before it makes the future that it will wait on."""

    is_queue = kind == WAIT_RECEIVE

    def get_loop(self: Any) -> Any:
        loop, engine = self._loop, inside.engine
        pump = getattr(loop, "_pump", None)
        if pump is None or engine is None or engine.current is not pump.stepping:
            if loop is None and engine is not None and hasattr(loop := running_loop(), "_pump"):
                self._loop = loop  # with no need of the lock that asyncio takes for this
            else:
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
        ledger, word = word_of(self)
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
        ledger, word = word_of(self)
        if ledger is not None and getattr(self, "_locked", True):
            ledger.note(word | RELEASE)
        real(self)

    return release


def _flagging(kind: int) -> Callable[[Any], Any]:
    """An event joins the trace only if someone waits for it, since each queue has one inside."""
    after = kind == kinds.SET

    def make(real: Any) -> Any:
        @wraps(real)
        def flag(self: Any) -> None:
            engine = inside.engine
            if engine is not None and self._value is not after and engine.host.asyncio is not None:
                ledger = engine.host.asyncio
                if (word := ledger.words.get(id(self))) is not None:
                    ledger.note(word + kind)
            real(self)

        return flag

    return make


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
