"""Time and timers."""

from heapq import heappush
from time import perf_counter
from typing import Any, Protocol

from .checks import TICKS


class Alarm(Protocol):
    """Something that the clock calls at a set tick."""

    due: int | None
    weight: int  # 1 if the run must go on until it has fired, 0 for a daemon's

    def fire(self) -> None: ...


class Clock:
    """Counts whole ticks, so that sums of times are exact.

    Alarms that are due together share a bucket, in the order set. The heap holds bare ticks, which
    compare fastest; one whose bucket has gone is stale.
    """

    __slots__ = ("buckets", "heap", "live", "now", "origin", "tick", "wall")

    def __init__(self, wall: bool) -> None:
        self.wall = wall
        self.tick = 0
        self.now = 0.0
        self.heap: list[int] = []
        self.buckets: dict[int, dict[Alarm, None]] = {}
        self.live = 0
        self.origin: Any = None

    def set(self, alarm: Alarm, ticks: int) -> None:
        """Have an alarm fire after so many ticks."""
        if self.wall:
            self.read()
        alarm.due = due = self.tick + ticks
        self.live += alarm.weight
        if due in self.buckets:
            self.buckets[due][alarm] = None
        else:
            self.buckets[due] = {alarm: None}
            heappush(self.heap, due)

    def cancel(self, alarm: Alarm) -> None:
        due, alarm.due = alarm.due, None
        if due is None:
            return
        self.live -= alarm.weight
        # The bucket is missing while it fires; the engine then skips alarms that are not due.
        bucket = self.buckets.get(due)
        if bucket is not None:
            bucket.pop(alarm, None)
            if not bucket:
                del self.buckets[due]

    def read(self) -> float:
        """Return the time, after catching up with the wall clock if that is running."""
        if self.wall and self.origin is not None:
            self.tick = max(self.tick, int((perf_counter() - self.origin) * TICKS))
            self.now = self.tick / TICKS
        return self.now

    def start(self) -> None:
        """Go on from the present time, so that a pause is not on the wall clock."""
        self.origin = perf_counter() - self.now

    def stop(self) -> None:
        self.origin = None
