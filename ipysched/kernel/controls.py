"""What a policy may see of its dispatcher, and ask of it."""

from __future__ import annotations

from random import Random
from typing import TYPE_CHECKING, Any

from .checks import priority_of, ticks_of
from .clock import Reminder
from .queues import Band, WeightedQueue, weight_of
from .reasons import record_note

if TYPE_CHECKING:
    from .dispatch import Dispatch


class Controls:
    """What a policy can ask of its dispatcher. It is `self.dispatcher`, from `on_begin` on."""

    def __init__(self, dispatch: Dispatch) -> None:
        self._dispatch = dispatch
        self._alarm = Reminder("the policy's timer", self._ring)

    @property
    def now(self) -> float:
        """The time on the clock."""
        return self._dispatch.clock.now

    @property
    def workers(self) -> int:
        """The number of workers."""
        return self._dispatch.workers

    @property
    def bands(self) -> list[Band]:
        """The bands that are not empty, highest first."""
        return [band for band in self._dispatch.bands if band._queue.size]

    @property
    def random(self) -> Random:
        """A `random.Random` for policies, which follows the run's seed."""
        return self._dispatch.engine.dice.stream(None)

    def draw(self, band: Band) -> Any:
        """Draw one of a band's entries at random, by `weight_for`. Return the result from `pick`.

        `explore` tries every entry instead.
        """
        if self._dispatch.engine.choices is not None:
            return band  # `explore` tries every entry
        ticket = self.random.randrange(band.weight)
        if isinstance(band._queue, WeightedQueue):
            return band._queue.past(ticket)
        for job in band:
            ticket -= weight_of(band._weigh, job)
            if ticket < 0:
                return job
        return band

    def _keeps_old_rule(self) -> bool:
        return self._dispatch.engine.keeps_old_rule()

    def set_timer(self, time: object) -> None:
        """Have `on_timer` called at this time on the clock, in place of any earlier timer.

        Such a timer does not keep a run going.
        """
        clock = self._dispatch.clock
        clock.cancel(self._alarm)
        ticks = ticks_of(time, "a policy's timer") - clock.tick
        if ticks > 0:
            clock.set(self._alarm, ticks)
        else:
            self._ring()

    def _ring(self) -> None:
        self._dispatch.timer_rang = True
        self._dispatch.reconsider(always=True)

    def move(self, entry: Any, priority: object) -> None:
        """Change an entry's priority. If it is ready, it joins the back of its new band.

        This cannot be called from `on_ready`.
        """
        if self._dispatch.is_joining:
            raise RuntimeError(
                f"{entry.name} cannot be moved while an entry joins a band: "
                "call move() from on_work, on_stop or on_timer"
            )
        if not entry.actor.ended:
            entry.actor.rerank(priority_of(priority))

    def update(self, entry: Any) -> None:
        """Ask again for an entry's `note_for`, and if it is running, for its quantum."""
        if entry.actor is entry and not entry.ended:
            entry.renew_quantum()
        record_note(self._dispatch, entry)
