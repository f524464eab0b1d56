"""What a policy may see of its dispatcher, and ask of it."""

from collections.abc import Callable
from random import Random
from typing import Any

from .checks import priority_of, ticks_of
from .clock import Clock, Reminder
from .policy import Band, Entry
from .queues import WeightedQueue
from .reasons import record_note


class Controls:
    """`self.dispatcher` of a policy that has a method `on_begin`."""

    def __init__(self, dispatch: Any, random: Callable[[], Random]) -> None:
        self._dispatch, self._random = dispatch, random
        self._clock: Clock = dispatch.clock
        self._alarm = Reminder("the policy's timer", self._ring)

    @property
    def now(self) -> float:
        return self._clock.now

    @property
    def workers(self) -> int:
        return int(self._dispatch.workers)

    @property
    def bands(self) -> list[Band]:
        """Those that are not empty, highest first."""
        return [band for band in self._dispatch.bands if band._queue]

    @property
    def random(self) -> Random:
        """The policies' own random numbers, from the run's seed."""
        return self._random()

    def draw(self, band: Band) -> Band | Entry:
        """Return what `pick` should, to serve a band at random, in proportion to weight."""
        if self._dispatch.vary is not None:
            return band  # `explore` tries every entry
        ticket = self._random().randrange(band.weight)
        if isinstance(band._queue, WeightedQueue):
            winner: Entry = band._queue.past(ticket)
            return winner
        return next(each for each in band if (ticket := ticket - band._weight_of(each)) < 0)

    def set_timer(self, time: float) -> None:
        """Have `on_timer` called at a time, before the pick. This replaces any earlier timer."""
        clock = self._clock
        clock.cancel(self._alarm)
        if (ticks := ticks_of(time, "a policy's timer") - clock.tick) > 0:
            clock.set(self._alarm, ticks)
        else:
            self._ring()

    def _ring(self) -> None:
        self._dispatch.rung = True
        self._dispatch.attend(always=True)

    def move(self, entry: Entry, priority: int) -> None:
        """Change an entry's priority. If it is ready, it joins the back of its new band."""
        if self._dispatch.joining:
            raise RuntimeError(
                f"{entry.name} cannot be moved while an entry joins a band: "
                "call move() from on_work, on_stop or on_timer"
            )
        job: Any = entry
        if not job.actor.ended:
            job.actor.rerank(priority_of(priority))

    def update(self, entry: Entry) -> None:
        """Ask again for an entry's `note_for`, and if it is running, for its quantum."""
        job: Any = entry
        if job.actor is job and not job.ended:
            job.renew_quantum()
        record_note(self._dispatch, job)
