"""Time and timers."""

from collections.abc import Callable
from heapq import heappush
from math import floor
from time import perf_counter
from typing import Any, Protocol

from .checks import TICKS, ticks_of

NEVER = 1 << 1100  # later than any float; an int compares faster with ticks than infinity does


class Alarm(Protocol):
    """Something that the clock calls at a set tick."""

    armed: bool  # False for the plain end of a sleep or of work
    due: int | None
    weight: int  # 1 if the run must go on until it has fired, 0 for a daemon's

    def fire(self) -> None: ...


class Reminder:
    """An alarm of the scheduler's own, which does not keep a run going."""

    armed, weight = True, 0

    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self.name, self.action = name, action
        self.due: int | None = None

    def fire(self) -> None:
        self.action()


class Clock:
    """Counts whole ticks, so that sums of times are exact.

    Alarms that are due together share a bucket, a dict in the order set; one alone is its own
    bucket. The heap holds bare ticks, which compare fastest; one with no bucket is stale.
    """

    __slots__ = ("buckets", "heap", "horizon", "live", "now", "origin", "tick", "wall")

    def __init__(self, wall: bool) -> None:
        self.wall = wall
        self.tick = 0
        self.now = 0.0
        self.heap: list[int] = []
        self.buckets: dict[int, Any] = {}
        self.live = 0
        self.horizon = -1  # the engine may jump to any tick up to this, with no further thought
        self.origin: Any = None

    def set(self, alarm: Alarm, ticks: int) -> None:
        """Have an alarm fire after so many ticks."""
        if self.wall:
            self.read()
        alarm.due = due = self.tick + ticks
        self.live += alarm.weight
        bucket = self.buckets.get(due)
        if bucket is None:
            heappush(self.heap, due)
        if type(bucket) is not dict:
            bucket = self.buckets[due] = {} if bucket is None else {bucket: None}
        bucket[alarm] = None

    def set_after(self, alarm: Alarm, duration: float, what: str) -> bool:
        """Do as `set` does with a user's duration, unless that rounds to 0. Say whether it did."""
        try:
            # Any other kind of number goes the long way: numpy's may be too coarse for ticks.
            plain = type(duration) is float or type(duration) is int
            ticks = floor(duration * TICKS + 0.5) if plain else 0
        except (ValueError, OverflowError):
            ticks = 0
        due = self.tick + ticks
        if ticks <= 0 or self.wall or self.buckets.setdefault(due, alarm) is not alarm:
            if ticks := ticks_of(duration, what):
                self.set(alarm, ticks)
            return ticks > 0
        alarm.due = due
        self.live += alarm.weight
        heappush(self.heap, due)
        return True

    def cancel(self, alarm: Alarm) -> None:
        due, alarm.due = alarm.due, None
        if due is None:
            return
        self.live -= alarm.weight
        # The bucket is missing while it fires; the engine then skips alarms that are not due.
        bucket = self.buckets.get(due)
        if type(bucket) is dict:
            bucket.pop(alarm, None)
        if bucket is alarm or bucket == {}:
            del self.buckets[due]

    def alarms(self) -> list[Any]:
        buckets = self.buckets.values()
        return [alarm for each in buckets for alarm in (each if type(each) is dict else [each])]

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
