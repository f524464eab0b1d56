"""Time and timers."""

from __future__ import annotations

import heapq
from collections.abc import Callable
from math import floor
from typing import Any, Final

from .checks import TICKS, ticks_of

heappop: Final = heapq.heappop
heappush: Final = heapq.heappush

NEVER: Final = 1 << 1100  # a tick that is later than any float
WHOLE_TICKS: Final = 1_000_000_000  # `TICKS`, as an int
NO_REMAINDER: Final = 0.5  # see `Clock`


class Alarm:
    """Something that the clock calls at a set tick. It needs no worker."""

    def __init__(self) -> None:
        self.is_set: bool = False
        self.due: int = 0  # the tick, while it is set
        self.remainder: float = NO_REMAINDER  # see `Clock`
        self.weight: int = 0  # 1 if the run must go on until it has fired, and 0 for a daemon's
        # The scheduler's own alarms never move the clock by themselves, and `explore` delays none.
        self.is_models: bool = True
        # Of the alarms that are due at the same tick, those that were set just before and after it.
        self.earlier: Alarm | None = None
        self.later: Alarm | None = None
        # If `explore` has put it off, the trace's length when it was last offered; or else -1.
        self.offered_at: int = -1

    @property
    def name(self) -> str:
        raise NotImplementedError

    def fire(self) -> None:
        raise NotImplementedError


class Reminder(Alarm):
    """An alarm that calls a function."""

    def __init__(
        self, name: str, action: Callable[[], object], weight: int = 0, is_models: bool = False
    ) -> None:
        super().__init__()
        self.label, self.action, self.weight, self.is_models = name, action, weight, is_models

    @property
    def name(self) -> str:
        return self.label

    def fire(self) -> None:
        self.action()


class Clock:
    """Counts whole ticks, so that sums of decimal times are exact.

    A time such as 1/3 falls between two ticks. The part of a tick that is left over is kept in
    `remainder`, and passed from the clock to an alarm and back. So rounding never adds up: three
    thirds end at 1. Half a tick is added to each remainder, so that `floor` rounds to the nearest.
    """

    def __init__(self) -> None:
        self.wall = False  # it follows real time
        self.tick = 0
        self.now = 0.0
        self.remainder = NO_REMAINDER
        # By tick, the alarm that was last set for it. The others for that tick are linked to it.
        self.latest: dict[int, Alarm] = {}
        self.heap: list[int] = []  # of those ticks. One that is no longer in `latest` is skipped.
        self.awaited = 0  # how many alarms the run must wait for: the sum of their weights
        self.rounded = 0  # how many durations above 0 came to no tick at all

    def measure(self, duration: Any, what: str) -> tuple[int, float]:
        """Return a user's duration in ticks, and the part of a tick that rounding took off."""
        ticks = ticks_of(duration, what)
        if not ticks and duration:
            self.rounded += 1
        is_whole = not ticks or bool(ticks / TICKS == duration)
        return ticks, 0.0 if is_whole else float(duration) * TICKS - ticks

    def set(self, alarm: Alarm, ticks: int, fraction: float = 0.0) -> None:
        """Have an alarm fire after so many ticks, and a fraction of one."""
        remainder = self.remainder + fraction
        carry = floor(remainder) if ticks > 1 else 0  # a carry must not make a delay of no ticks
        alarm.remainder = remainder - carry if ticks > 1 else self.remainder
        self._place(alarm, self.tick + ticks + carry)

    def set_at(self, alarm: Alarm, due: int) -> None:
        """Have an alarm fire at a later tick, which owes nothing to rounding."""
        alarm.remainder = NO_REMAINDER
        self._place(alarm, due)

    def set_after(self, alarm: Alarm, duration: object, what: str) -> bool:
        """Set an alarm for a user's duration. If that rounds to 0, return False instead."""
        if type(duration) is float and 1e-8 < duration < 1e6:
            scaled = duration * TICKS + self.remainder
            ticks = floor(scaled)
            alarm.remainder = self.remainder if ticks / TICKS == duration else scaled - ticks
        elif type(duration) is int and 0 < duration < 1_000_000:
            ticks, alarm.remainder = duration * WHOLE_TICKS, self.remainder
        else:  # numpy's numbers, for one, may be too coarse for ticks
            ticks, fraction = self.measure(duration, what)
            if ticks:
                self.set(alarm, ticks, fraction)
            return ticks > 0
        self._place(alarm, self.tick + ticks)
        return True

    def _place(self, alarm: Alarm, due: int) -> None:
        if alarm.is_set:
            self.cancel(alarm)
        alarm.is_set, alarm.due, alarm.offered_at = True, due, -1
        self.awaited += alarm.weight
        key: Any = due  # made into an object once, for the dict and the heap
        earlier = alarm.earlier = self.latest.get(key)
        self.latest[key] = alarm
        if earlier is None:
            heappush(self.heap, key)
        else:
            earlier.later = alarm

    def cancel(self, alarm: Alarm) -> None:
        if not alarm.is_set:
            return
        earlier, later = alarm.earlier, alarm.later
        alarm.is_set, alarm.earlier, alarm.later = False, None, None
        self.awaited -= alarm.weight
        if earlier is not None:
            earlier.later = later
        if later is not None:
            later.earlier = earlier
        elif self.latest.get(alarm.due) is alarm:  # `take_next` may have taken its tick already
            if earlier is None:
                del self.latest[alarm.due]
            else:
                self.latest[alarm.due] = earlier

    def next_due(self) -> int:
        """Return the tick of the first alarm, or NEVER."""
        heap: list[Any] = self.heap
        while heap:
            if heap[0] in self.latest:
                return self.heap[0]
            heappop(heap)
        return NEVER

    def take_next(self) -> list[Alarm]:
        """Return the alarms at the tick that `next_due` has just given, in the order set.

        Each stays set until it is cancelled, so that one which fires can still cancel the next.
        """
        tick: Any = heappop(self.heap)
        alarms = _chain(self.latest[tick])
        del self.latest[tick]
        self.remainder = alarms[0].remainder
        return alarms

    def due_now(self) -> list[Alarm]:
        """Return the alarms that are set for the present tick."""
        return _chain(self.latest.get(self.tick))

    def alarms(self) -> list[Alarm]:
        return [alarm for latest in self.latest.values() for alarm in _chain(latest)]

    def has_models_alarm(self) -> bool:
        for latest in reversed(self.latest.values()):
            alarm: Alarm | None = latest
            while alarm is not None:
                if alarm.is_models:
                    return True
                alarm = alarm.earlier
        return False

    def jump(self, tick: int) -> None:
        """Move on to a tick. Alarms that were due before it are due then."""
        self.tick, self.now, self.remainder = tick, tick / TICKS, NO_REMAINDER
        if self.next_due() < tick:
            overdue = [alarm for alarm in self.alarms() if alarm.due <= tick]
            for alarm in sorted(overdue, key=lambda alarm: alarm.due):
                self.set(alarm, 0)

    # A clock that follows real time overrides the methods below.

    def read(self) -> float:
        """Bring the clock up to date, and return the time."""
        return self.now

    def glance(self) -> float:
        """Return the time, and leave the clock as it is."""
        return self.now

    def start(self) -> None:
        """A run goes on."""

    def stop(self) -> None:
        """A run pauses."""

    def wait(self, tick: int, impatient: Callable[[], object]) -> None:
        """Let real time pass until a tick, or until `impatient()` is true."""


def _chain(latest: Alarm | None) -> list[Alarm]:
    """Return an alarm and those that were set earlier for its tick, oldest first."""
    if latest is None or latest.earlier is None:
        return [] if latest is None else [latest]
    alarms = []
    while latest is not None:
        alarms.append(latest)
        latest = latest.earlier
    return alarms[::-1]
