"""The handles of a loop that is in a run: standard ones, which cost less and know who made them."""

from asyncio import Handle, TimerHandle
from contextvars import copy_context
from typing import Any

from ...trace.kinds import ACTOR


class Call(Handle):
    """A callback. `by` is the word of whoever asked for it. Its maker fills it in."""

    __slots__ = ("by",)
    by: int
    __init__ = object.__init__


class Timer(TimerHandle):
    """It can share a heap with a `Nap`."""

    __slots__ = ()

    def __init__(self: Any, when: float, callback: Any, args: Any, loop: Any, context: Any) -> None:
        self._context = copy_context() if context is None else context
        self._loop, self._callback, self._args = loop, callback, args
        self._cancelled, self._repr, self._source_traceback = False, None, None
        self._when, self._scheduled = when, True

    def __lt__(self: Any, other: Any) -> Any:
        return self._when < other._when

    def __gt__(self: Any, other: Any) -> Any:
        return self._when > other._when


# A handle's `repr`, which asyncio's reports of errors include, shows the name of its class.
Call.__name__, Timer.__name__ = Handle.__name__, TimerHandle.__name__


class Nap(float):
    """The timer of an `asyncio.sleep`, which no program sees. As a float, it compares quickly."""

    __slots__ = ("_args", "_cancelled", "_scheduled", "_when", "pump")

    _source_traceback = _callback = None
    _args: Any  # the future, and its result
    _cancelled: bool
    _scheduled: bool
    _when: float
    pump: Any

    def cancel(self) -> None:
        if self._scheduled and not self._cancelled:
            self.pump.loop._timer_cancelled_count += 1
            self._args = None
        self._cancelled = True

    def _run(self) -> None:
        pump, (future, result) = self.pump, self._args
        if not future.done():
            pump.engine.log.append(ACTOR)
            pump.engine.current, pump.word = pump, 0
            future.set_result(result)
