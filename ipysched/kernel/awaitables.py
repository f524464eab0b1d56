"""What an async tasklet awaits, once an operation has started.

This file is never compiled. Python's own generators end far faster than compiled ones, and a
compiled `yield from` throws in a form that Python 3.12 warns of.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from types import coroutine
from typing import TYPE_CHECKING, Any

from .errors import ChannelClosed, TaskletExit

if TYPE_CHECKING:
    from .actor import Actor
    from .external import ExternalTask
    from .operations import Operation
    from .task import Task

Steps = Generator[Any, Any, Any]


def at_once(value: Any) -> Steps:
    """Give a value without suspending."""
    return value
    yield  # type: ignore[unreachable]  # it makes this a generator


def when_woken(actor: Actor) -> Steps:
    """Suspend, and then give what the actor's waker has left for it."""
    yield
    return actor.take_value()


def when_resumed(task: ExternalTask, word: int) -> Steps:
    """Do as `when_woken` does, for a task of another scheduler."""
    try:
        yield from task.begin_wait(word)
    except GeneratorExit:
        raise
    except BaseException as error:
        task.actor.error = error  # so that a lock that it was let into meanwhile is given back
    finally:
        task.end_wait()
    return task.result_of_wait()


def paired(first: Any, steps: Steps) -> Steps:
    """Give a pair, whose second part is what an operation gives."""
    return first, (yield from steps)


@coroutine
def awaitable(steps: Any) -> Steps:
    """Let an operation's iterator follow `await`."""
    return (yield from steps)


@coroutine
def to_the_end(task: Task, body: Any) -> Steps:
    """Run a tasklet's coroutine, and keep its result. That saves catching `StopIteration`."""
    task.result = yield from body


def after_switches(me: Actor, operation: Operation) -> Steps:
    """Make the switches that are due before an operation, and then carry it out."""
    try:
        yield from _deferred_switches(me)
        if (departure := me.departure(operation.rivals)) is not None:
            yield from me.suspend(*departure)
    except TaskletExit:
        operation.killed_before_start()
        raise
    operation.check_alerts(me)
    try:
        return (yield from operation.run(me))
    except Exception:
        if not me.suspended:
            yield from _deferred_switches(me)  # it may have deferred a switch before it failed
        raise


def _deferred_switches(me: Actor) -> Steps:
    switches, me.deferred = me.deferred, ()
    for switch in switches:
        yield from switch()


def in_turn(me: Actor, steps: Steps) -> Any:
    """Carry out an operation of several waits, each written as `result = yield wait()`."""
    if me.is_async:
        return _await_each(steps)
    try:
        result = next(steps)
        while True:
            result = steps.send(result)
    except StopIteration as end:
        return end.value


def _await_each(steps: Steps) -> Steps:
    try:
        wait = next(steps)
        while True:
            try:
                result = yield from wait
            except BaseException as error:
                wait = steps.throw(error)
            else:
                wait = steps.send(result)
    except StopIteration as end:
        return end.value


async def next_value(receive: Callable[[], Any]) -> Any:
    """Give the next value of an `async for` over a channel."""
    try:
        return await receive()
    except ChannelClosed:
        raise StopAsyncIteration from None
