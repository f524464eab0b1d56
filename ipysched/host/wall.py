"""The clock that follows real time."""

import time
from collections.abc import Callable
from typing import Final

from ..kernel.checks import TICKS
from ..kernel.clock import Alarm, Clock
from .cpython import twin

# These stay real inside a run, so the scheduler's own code must use them, and not those of `time`.
perf_counter: Final = twin(time.perf_counter)
sleep: Final = twin(time.sleep)
NAP: Final = 0.005  # seconds; only the scheduler's own code may notice a request to pause


class WallClock(Clock):
    """Stands still during a pause."""

    def __init__(self) -> None:
        super().__init__()
        self.wall = True
        self.origin = 0.0  # the reading of `perf_counter` at time 0
        self.is_paused = True
        # Each waits so many seconds for its sockets, and says whether it has made someone ready.
        self.pollers: dict[Callable[[float], bool], None] = {}

    def set(self, alarm: Alarm, ticks: int, fraction: float = 0.0) -> None:
        self.read()
        super().set(alarm, ticks)

    def set_after(self, alarm: Alarm, duration: object, what: str) -> bool:
        self.read()
        return super().set_after(alarm, duration, what)

    def read(self) -> float:
        if not self.is_paused:
            self.tick = max(self.tick, int(self.glance() * TICKS))
            self.now = self.tick / TICKS
        return self.now

    def start(self) -> None:
        self.origin, self.is_paused = perf_counter() - self.now, False

    def stop(self) -> None:
        self.is_paused = True

    def glance(self) -> float:
        reading: float = perf_counter()
        return reading - self.origin

    def wait(self, tick: int, impatient: Callable[[], object]) -> None:
        while (left := tick / TICKS - self.read()) > 0 and not impatient():
            if not self.pollers:
                sleep(min(left, NAP))
            elif len(self.pollers) == 1:
                if next(iter(self.pollers))(min(left, NAP)):
                    return
            elif [poll for poll in self.pollers if poll(0)]:
                return
            else:
                sleep(min(left, NAP / 10))
