"""What asyncio keeps for each real thread, and so must change hands between simulated ones."""

import _thread
import asyncio
import sys
from asyncio import Handle, _enter_task, _leave_task, _set_running_loop
from collections import deque
from collections.abc import Callable
from types import BuiltinFunctionType
from typing import Any

from ...host.cpython import twin

State = tuple[Any, Any, Any]  # the running loop, its current task, the hooks of async generators
NO_LOOP: State = None, None, (None, None)

real_ident = twin(_thread.get_ident)
running_loop = twin(asyncio._get_running_loop)
_set_hooks = twin(sys.set_asyncgen_hooks)
current_task: Any = asyncio.current_task
if type(current_task) is BuiltinFunctionType:  # from Python 3.12
    current_task = twin(current_task)


def swap(state: State) -> State:
    """Give this thread a state, and return the one that it had."""
    loop = running_loop()
    task = None if loop is None else current_task(loop)
    if task is not None:
        _leave_task(loop, task)
    # The collector cannot see into Python's own named tuple, which would keep each run for ever.
    old = loop, task, tuple(sys.get_asyncgen_hooks())
    _set_running_loop(state[0])
    if state[1] is not None:
        _enter_task(state[0], state[1])
    _set_hooks(*state[2])
    return old


class ObservedQueue(deque[Handle]):
    """Takes the place of a loop's queue of ready handles."""

    __slots__ = ("observe",)
    observe: Callable[[Handle], None]

    def append(self, handle: Handle) -> None:
        self.observe(handle)
        deque.append(self, handle)
