"""The scheduler's own operations in an asyncio task, where one starts only when it is awaited."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from sys import _getframe
from types import SimpleNamespace, coroutine
from typing import Any

from ...kernel.actor import PAUSE, Actor, Steps
from ...kernel.engine import here
from ...kernel.task import Task
from ...trace import kinds
from ...trace.kinds import YIELD


class Operator(Task):
    """The side of a task that channels, locks and the clock deal with.

    It is `stepped`, except in a call that blocks, which holds the whole loop.
    """

    __slots__ = ("announced", "future", "pump", "task", "wants")

    stepped = True
    waiting = cases = face = call = None

    pump: Any
    task: Any
    future: Any  # the last that it made; `wants` is the word for a wait on that
    wants: int
    announced: bool  # the trace has it as ready before its step is queued
    blocked = False  # in the middle of a step
    native = False  # it waits on one of the scheduler's own
    deaf = "it runs on asyncio, so use asyncio's own timeout, TaskGroup and cancel"

    def kill(self) -> None:
        self.task.cancel()

    def interrupt(self, error: BaseException | None) -> bool:
        if self.blocked or self.native:
            return super().interrupt(error)
        raise RuntimeError(f"{self.name} is waiting on asyncio: cancel its task instead")

    def before(self, within: bool | None, operation: Callable[..., Any], *args: Any) -> Any:
        if self.cleared or not self.stepped:
            self.cleared = False
            return None
        return Operation(self, operation, args)

    def perform(self, steps: Steps) -> Any:
        if self.stepped:
            return Operation(self, self._await_each, (steps,))
        return super().perform(steps)

    def approach(self, within: bool | None) -> None: ...

    def settle(self, point: bool, within: bool = True) -> None: ...

    def proceed(
        self, value: Any, point: bool, within: bool | None = True, grant: Any = None, depth: int = 3
    ) -> Any:
        self.engine.credit -= 1
        if not self.engine.credit:
            self.engine.tend()
        return _at_once(value) if self.stepped else value

    def owe(self, value: Any) -> Any:
        return _at_once(value)

    def _locate(self, frame: Any) -> int:
        return self.pump.ledger.locate(frame)  # type: ignore[no-any-return]

    def suspend(self, word: int, dispatch: Any, depth: int, queue: Any) -> Any:
        if queue is not None:
            queue.waiters.append(self)
            self.waiting = queue
        site = self._locate(_getframe(1))
        if not self.stepped:
            if word == YIELD:  # it lets other threads go, and keeps its loop
                self.engine.resuming.append(self)
                word = kinds.STAND
            self.pump.block(self, word, site, True)
            return self._answer()
        if word == kinds.WORK:
            self.pump.block(self, word, site, False)
            return _at_once(self._answer())
        return PAUSE if word == YIELD else self._wait(word)

    @coroutine
    def _wait(self, word: int) -> Steps:
        future: Any = asyncio.Future(loop=self.pump.loop)
        self.future = future
        self.wants, self.native = word, True
        try:
            yield from future
        except GeneratorExit:
            raise
        except BaseException as error:
            self.error = error  # so that a lock that it was let into meanwhile is given back
        self.native = False
        return self._answer()

    def _answer(self) -> Any:
        if self.error is not None:
            self.raise_error()
        value, self.value, self.grant = self.value, None, None
        return value

    def resume(self) -> None:
        """One of the scheduler's own has woken it, and will record that."""
        if self.native and self.future is not None:
            future, self.future, self.announced = self.future, None, True
            future.set_result(None)


def _take_defaults() -> None:
    """Few tasks ever need what an `Actor` sets as it is made, so they find it in their class."""
    blank: Any = SimpleNamespace(choices=True)  # and as its engine, this makes it wary
    Actor.__init__(blank, blank, blank, "", 0, True)
    own = {
        "choices",
        "dispatch",
        "ended",
        "engine",
        "greenlet",
        "number",
        "stem",
        "stepped",
        "weight",
    }
    for name in vars(blank).keys() - own:
        setattr(Operator, name, getattr(blank, name))


_take_defaults()


@coroutine
def _at_once(value: Any) -> Steps:
    return value
    yield


class Operation(Coroutine[Any, Any, Any]):
    """A call that has yet to be awaited. To drop one is to have left out the `await`."""

    def __init__(self, lane: Operator, operation: Callable[..., Any], args: Any) -> None:
        self.__name__ = self.__qualname__ = getattr(operation, "__name__", "select")
        self.steps = _start(partial(operation, *args))
        self.caller: Operator | None = lane
        self.site = lane._locate(_getframe(2))

    def __await__(self) -> Steps:
        self.caller = None
        return self.steps

    __iter__ = __await__

    def send(self, value: Any) -> Any:
        return self.__await__().send(value)

    def throw(self, *error: Any) -> Any:
        return self.__await__().throw(*error)

    def close(self) -> None:
        self.__await__().close()

    def __del__(self) -> None:
        lane = self.caller
        if lane is not None and lane.engine.current is lane and not lane.ended:
            lane.wary = self.site
            try:  # noqa: SIM105 - the run has been aborted, and a finaliser cannot raise
                lane.check_awaited()
            except RuntimeError:
                pass


def _start(operation: Callable[[], Any]) -> Steps:
    me = here.engine.current
    if isinstance(me, Operator):
        me.cleared, me.weight = True, me.pump.urge
    try:
        awaitable = operation()
    finally:
        me.cleared = False
    return (yield from awaitable.__await__() if hasattr(awaitable, "__await__") else awaitable)
