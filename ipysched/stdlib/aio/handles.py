"""The handles of a loop that is in a run: standard ones, which cost less and know who made them."""

from asyncio import Handle, TimerHandle
from contextvars import copy_context
from typing import Any


class Call(Handle):
    """A callback. `by` is the word of whoever asked for it."""

    __slots__ = ("by",)

    def __init__(self: Any, callback: Any, args: Any, loop: Any, context: Any, by: int) -> None:
        if loop._debug:
            Handle.__init__(self, callback, args, loop, context)
            del self._source_traceback[-3:]
        else:
            self._context = copy_context() if context is None else context
            self._loop, self._callback, self._args = loop, callback, args
            self._cancelled, self._repr, self._source_traceback = False, None, None
        self.by = by


class Timer(TimerHandle):
    __slots__ = ()

    def __init__(self: Any, when: float, callback: Any, args: Any, loop: Any, context: Any) -> None:
        self._context = copy_context() if context is None else context
        self._loop, self._callback, self._args = loop, callback, args
        self._cancelled, self._repr, self._source_traceback = False, None, None
        self._when, self._scheduled = when, True

    def __lt__(self: Any, other: Any) -> Any:
        return self._when < other._when
