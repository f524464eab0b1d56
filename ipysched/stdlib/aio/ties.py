"""What `explore` may vary in an event loop: the timers that are due together, or nearly so."""

import asyncio
from collections import deque
from collections.abc import Callable
from heapq import heappop
from itertools import groupby
from typing import Any, NamedTuple

from ...kernel.choices import Choices

_NEVER = 1e200


class Task(asyncio.Task[Any]):
    _number = 0

    def __hash__(self) -> int:
        return self._number


class _Timer(NamedTuple):
    name: str  # of the task that set it
    handle: Any


class Ties:
    """On a real clock, such timers come in any order, and need not come in one round."""

    def __init__(self, choices: Choices, loop: Any, tick_of: Callable[[float], int]) -> None:
        self.choices, self.loop, self.tick_of = choices, loop, tick_of
        self.tasks_made = 0
        self.setters: dict[int, str] = {}  # by the id of the handle
        self.late: deque[_Timer] = deque()

    def create_task(self, coro: Any, **options: Any) -> Any:
        """Make a task whose place in a set is the same in each run."""
        loop = self.loop
        if loop.get_task_factory() is not None or loop._closed:
            return type(loop).create_task(loop, coro, **options)
        task = Task.__new__(Task)
        task._number = self.tasks_made = self.tasks_made + 1
        Task.__init__(task, coro, loop=loop, **options)
        return task

    def offer_next(self) -> None:
        """The loop has something to do. Its code may be so slow that the next timer comes first."""
        loop = self.loop
        while loop._scheduled and not self.late:
            now = self.tick_of(loop.time())
            whens = [each._when for each in loop._scheduled if not each._cancelled]
            dues = sorted(self.tick_of(when) for when in whens if when < _NEVER)
            is_busy = loop._ready or (dues and dues[0] <= now)
            due = next((due for due in dues if due > now), None)
            if not is_busy or due is None or not self.choices.offer_timer(due):
                return

    def offer_late(self) -> None:
        """A round begins. One that was put off must come if there is nothing else to do."""
        ready, late = self.loop._ready, self.late
        while late and (
            late[0].handle._cancelled or not ready or self.choices.decide("due", [late[0]] * 2)
        ):
            ready.append(late.popleft().handle)

    def queue_due(self) -> None:
        """Take the timers that are due, before the loop does."""
        loop, due = self.loop, []
        while loop._scheduled and loop._scheduled[0]._when < loop.time() + loop._clock_resolution:
            handle = heappop(loop._scheduled)
            handle._scheduled = False
            if not handle._cancelled:
                due.append(_Timer(self.setters.pop(id(handle), "the loop"), handle))
        for _, group in groupby(due, lambda timer: self.tick_of(timer.handle._when)):
            loop._ready.extend(timer.handle for timer in self.late)
            self.late.clear()
            timers = [*group]
            loop._ready.append(timers.pop(self.choices.decide("timer", timers)).handle)
            while timers:
                timer = timers.pop(self.choices.decide("timer", timers))
                if self.late or self.choices.decide("late", [timer] * 2):
                    self.late.append(timer)
                else:
                    loop._ready.append(timer.handle)
