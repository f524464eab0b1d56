"""Lets tasks that await each other be cancelled, when their run is torn down."""

from asyncio import Future
from graphlib import CycleError, TopologicalSorter
from typing import Any


def untangle(tasks: set[Any]) -> None:
    """Cut each ring of them. asyncio would pass a cancellation round it until the stack is full."""
    awaited = {task: _passes_cancel_to(task._fut_waiter, tasks) for task in tasks}
    while True:
        try:
            return TopologicalSorter(awaited).prepare()
        except CycleError as error:
            task = error.args[1][0]
        awaited[task] = []
        _wake_cancelled(task)


def _passes_cancel_to(future: Any, tasks: set[Any]) -> list[Any]:
    if future in tasks:
        return [future]
    children = getattr(future, "_children", ())  # of a `gather`
    return [task for child in children for task in _passes_cancel_to(child, tasks)]


def _wake_cancelled(task: Any) -> None:
    waiter, loop = task._fut_waiter, task.get_loop()
    cancelled: Future[None] = loop.create_future()
    cancelled.cancel()
    for callback, context in waiter._callbacks:
        if getattr(callback, "__self__", None) is task:
            waiter.remove_done_callback(callback)
            context.run(callback, cancelled)
    waiter.add_done_callback(lambda done: done.cancelled() or done.exception())  # in its stead
