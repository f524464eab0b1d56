"""What `explore` may vary in an event loop: the timers that are due together, and nothing else."""

from collections import deque
from collections.abc import Callable
from heapq import heappop
from itertools import groupby
from typing import Any, NamedTuple

from ...kernel.choices import Choices


class _Timer(NamedTuple):
    name: str  # of the task that set it
    handle: Any


class Ties:
    """On a real clock, such timers come in any order, and need not come in one round."""

    def __init__(self, choices: Choices, loop: Any, tick_of: Callable[[float], int]) -> None:
        self.decide, self.loop, self.tick_of = choices.decide, loop, tick_of
        self.setters: dict[int, str] = {}  # by the id of the handle
        self.late: deque[_Timer] = deque()

    def offer_late(self) -> None:
        """A round begins. One that was put off must come if there is nothing else to do."""
        ready, late = self.loop._ready, self.late
        while late and (
            late[0].handle._cancelled or not ready or self.decide("due", [late[0]] * 2)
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
            loop._ready.append(timers.pop(self.decide("timer", timers)).handle)
            while timers:
                timer = timers.pop(self.decide("timer", timers))
                if self.late or self.decide("late", [timer] * 2):
                    self.late.append(timer)
                else:
                    loop._ready.append(timer.handle)
