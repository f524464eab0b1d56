"""What the clocks of `time` read in a run.

They follow the run's clock, with two differences that real programs count on: no two readings are
equal, and no wait seems to have ended early. So a reading runs ahead by a little, its *drift*.
"""

from collections.abc import Callable
from math import ceil, ulp

from ..host.wall import perf_counter
from ..kernel.engine import Engine

NANOSECONDS = 10**9  # in a second; the run's clock counts them
MOST_DRIFT = 1e-4  # seconds that are taken out of a timeout


class Series:
    """The readings of one clock. Each is a multiple of `unit`, so their differences are exact."""

    def __init__(self, first: float, moment: int) -> None:
        self.unit = max(ulp(2 * first), 2.0**-29)
        self.first = self.value = ceil(first / self.unit) * self.unit
        self.began = self.moment = moment  # in nanoseconds

    def read(self, moment: int) -> float:
        units = -((self.moment - moment) * round(1 / self.unit) // NANOSECONDS)  # rounded up
        self.value += max(1, units) * self.unit
        self.moment = moment
        return self.value

    @property
    def drift(self) -> float:
        return self.value - self.first - (self.moment - self.began) / NANOSECONDS


class Readings:
    """One run's."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.series: dict[str, Series] = {}
        self.passed = 0  # nanoseconds that have passed for the program, and not on the run's clock
        self.latest: Series | None = None  # that has been read since anybody waited
        self.count = 0  # of the readings since then
        self.real_wait: tuple[float, int] | None = None  # its start: by a real clock, and by these

    @property
    def moment(self) -> int:
        return self.engine.clock.tick + self.passed

    def catch_up(self) -> None:
        """Have all the time of a real wait pass for the program, if it has not yet."""
        if self.real_wait is not None:
            (began, moment), self.real_wait = self.real_wait, None
            self.let_pass(max(0.0, perf_counter() - began - (self.moment - moment) / NANOSECONDS))

    def read(self, name: str, real: Callable[[], float], rebase: bool = False) -> float:
        """Return a clock's reading. With `rebase`, catch up with the real one first."""
        self.catch_up()
        moment, series = self.moment, self.series.get(name)
        if series is None or (rebase and real() > series.value):
            series = self.series[name] = Series(real(), moment)
        self.latest = series
        return series.read(moment)

    def until(self, name: str, reading: float) -> float:
        """Return how long it is until a clock gives a reading."""
        if (series := self.series.get(name)) is None:
            return reading
        return reading - series.first - (self.moment - series.began) / NANOSECONDS

    def let_pass(self, seconds: float) -> None:
        """Have time pass for the program alone."""
        self.passed += ceil(seconds * NANOSECONDS)

    def duration(self, seconds: float) -> float:
        """Return how long a wait of so many seconds is on the run's clock.

        `deadline - time.monotonic()` is a hair short of the timeout that the program was given,
        because of the drift. That is put right, so that a timeout of 30 ends at 30.
        """
        self.catch_up()
        series, self.latest, self.count = self.latest, None, 0
        exact = seconds
        if series is not None and seconds % ulp(series.value) == 0:  # a difference of readings
            near, now = min(series.drift + 2 * series.unit, MOST_DRIFT), self.engine.clock.now
            rounded = round(seconds, 3), round(now + seconds, 3) - now
            exact = next((each for each in rounded if abs(each - seconds) <= near), seconds)
        whole = int(exact * NANOSECONDS + 0.5) / NANOSECONDS
        if whole != seconds:  # the clock's rounding may cut it short by a nanosecond
            self.let_pass(max(0.0, seconds - whole) + 1 / NANOSECONDS)
        return exact
