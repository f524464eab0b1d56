"""Time and timers."""

from collections.abc import Callable
from heapq import heappop, heappush
from math import floor
from typing import Any, Protocol

from .checks import TICKS, ticks_of

NEVER = 1 << 1100  # later than any float; an int compares faster with ticks than infinity does
WHOLE_TICKS = int(TICKS)
EXACT = 0.5  # the `rest` of a time that is a whole number of ticks


class Alarm(Protocol):
    """Something that the clock calls at a set tick. It needs no worker."""

    armed: bool  # False for the plain end of a sleep or of work
    due: int | None
    rest: float  # see `Clock`
    weight: int  # 1 if the run must go on until it has fired, 0 for a daemon's

    def fire(self) -> None: ...


class Reminder:
    """An alarm that calls a function. With no weight, it does not keep a run going."""

    armed, rest = True, EXACT

    def __init__(self, name: str, action: Callable[[], None], weight: int = 0) -> None:
        self.name, self.action, self.weight = name, action, weight
        self.due: int | None = None

    def fire(self) -> None:
        self.action()


class Bucket(dict[Any, None]):
    """Alarms that are due together, in the order set."""

    __slots__ = ()
    armed = True


class Clock:
    """Counts whole ticks, so that sums of decimal times are exact.

    What rounding takes off a time such as 1/3 is kept in `rest`, plus half a tick, and passed
    from the clock to an alarm and back. So rounding never adds up: three thirds end at 1.

    Alarms that are due together share a bucket; one alone is its own bucket. The heap holds bare
    ticks, which compare fastest; one with no bucket is stale.
    """

    __slots__ = ("buckets", "heap", "horizon", "live", "now", "rest", "rounded", "tick", "wall")

    def __init__(self) -> None:
        self.wall = False
        self.tick = 0
        self.now = 0.0
        self.rest = EXACT
        self.heap: list[int] = []
        self.buckets: dict[int, Any] = {}
        self.live = 0  # the weight of all the alarms
        self.horizon = -1  # the engine may jump to any tick up to this, with no further thought
        self.rounded = 0  # durations above 0 that came to no tick

    def measure(self, duration: Any, what: str) -> tuple[int, float]:
        """Return a user's duration in ticks, and the part of a tick that rounding took off."""
        ticks = ticks_of(duration, what)
        self.rounded += not ticks and bool(duration)
        whole = not ticks or ticks / TICKS == duration
        return ticks, 0.0 if whole else float(duration) * TICKS - ticks

    def set(self, alarm: Alarm, ticks: int, fraction: float = 0.0) -> None:
        """Have an alarm fire after so many ticks."""
        rest = self.rest + fraction
        carry = floor(rest) if ticks > 1 else 0
        alarm.rest = rest - carry if ticks > 1 else self.rest
        if not ticks and self.tick not in self.buckets:  # `Choices` marks these in their bucket
            self.buckets[self.tick] = Bucket()
            heappush(self.heap, self.tick)
        self._place(alarm, self.tick + ticks + carry)

    def set_at(self, alarm: Alarm, due: int) -> None:
        """Have an alarm fire at a later tick, which owes nothing to rounding."""
        alarm.rest = EXACT
        self._place(alarm, due)

    def set_after(self, alarm: Alarm, duration: Any, what: str) -> bool:
        """Do as `measure` and `set` do, unless the duration rounds to 0. Say whether it did."""
        if type(duration) is float and 1e-8 < duration < 1e6:
            scaled = duration * TICKS + self.rest
            ticks = floor(scaled)
            whole = ticks / 1  # the quickest way to a float
            alarm.rest = self.rest if whole / TICKS == duration else scaled - whole
        elif type(duration) is int and 0 < duration < 1_000_000:
            ticks, alarm.rest = duration * WHOLE_TICKS, self.rest
        else:  # numpy's numbers, for one, may be too coarse for ticks
            ticks, fraction = self.measure(duration, what)
            if ticks:
                self.set(alarm, ticks, fraction)
            return ticks > 0
        self._place(alarm, self.tick + ticks)
        return True

    def _place(self, alarm: Alarm, due: int) -> None:
        alarm.due = due
        self.live += alarm.weight
        if (first := self.buckets.setdefault(due, alarm)) is alarm:
            heappush(self.heap, due)
        else:
            self._share(alarm, first)

    def _share(self, alarm: Any, bucket: Any) -> None:
        """Put an alarm behind what is due at its tick: a bucket, or one alarm."""
        if type(bucket) is not Bucket:
            bucket = self.buckets[alarm.due] = Bucket.fromkeys((bucket,))
        bucket[alarm] = None

    def cancel(self, alarm: Alarm) -> None:
        due, alarm.due = alarm.due, None
        if due is None:
            return
        self.live -= alarm.weight
        # The bucket is missing while it fires; the engine then skips alarms that are not due.
        bucket = self.buckets.get(due)
        if bucket is alarm:
            del self.buckets[due]
        elif type(bucket) is Bucket:
            bucket.pop(alarm, None)
            if not bucket:
                del self.buckets[due]

    def next_due(self) -> int:
        """Return the tick of the first alarm, or NEVER."""
        while self.heap and self.heap[0] not in self.buckets:
            heappop(self.heap)
        return self.heap[0] if self.heap else NEVER

    def alarms(self) -> list[Any]:
        buckets = self.buckets.values()
        return [alarm for each in buckets for alarm in (each if type(each) is Bucket else [each])]

    def jump(self, tick: int) -> None:
        """Move on to a tick. Alarms that were due before it are due then."""
        self.tick, self.now, self.rest = tick, tick / TICKS, EXACT
        if self.next_due() < tick:
            overdue = [alarm for alarm in self.alarms() if alarm.due <= tick]
            for alarm in sorted(overdue, key=lambda alarm: alarm.due):
                self.cancel(alarm)
                self.set(alarm, 0)

    # The host's wall clock fills in the rest.

    def read(self) -> float:
        """Return the time."""
        return self.now

    def glance(self) -> float:
        """Return the time, quickly, and leave the clock as it is."""
        return self.now

    def start(self) -> None:
        """A run goes on."""

    def stop(self) -> None:
        """A run pauses."""

    def wait(self, tick: int, impatient: Callable[[], object]) -> None:
        """Let real time pass until a tick, or until `impatient()` is true."""
