"""Delayed and periodic messages."""

from typing import Any

from ..kernel.checks import TICKS
from ..kernel.clock import EXACT
from ..kernel.engine import Engine
from ..kernel.letters import Letter
from ..trace import kinds

Span = tuple[int, float]  # as `Clock.measure` gives it


class Sending:
    """The alarm behind a `Timer`. One that a daemon sets does not keep the run going."""

    armed, rest = True, EXACT

    def __init__(self, engine: Engine, mailbox: Any, message: Any, period: Span) -> None:
        self.engine, self.mailbox, self.message, self.period = engine, mailbox, message, period
        self.weight: int = engine.current.weight
        self.sender = engine.current.word + kinds.ACTOR
        self.word = mailbox._route_to_nobody(type(message)).word | kinds.ARM
        self.due: int | None = None
        self.planned = engine.clock.tick  # ticks follow from this, so that they do not drift

    @property
    def name(self) -> str:
        return f"{type(self.message).__name__} to {self.mailbox.name}"

    def arm(self, span: Span) -> None:
        clock, recorder = self.engine.clock, self.engine.recorder
        clock.set(self, self.planned + span[0] - clock.tick, span[1])
        assert self.due is not None
        self.planned = self.planned + span[0] if clock.wall else self.due
        self.ordinal = recorder.armed
        recorder.armed += 1
        recorder.valued(self.word, self.planned / TICKS)

    def send(self) -> None:
        if self.period[0]:
            self.arm(self.period)
        self.mailbox._attach()
        self.mailbox._deliver(self.message)

    def fire(self) -> None:
        log = self.engine.log
        log.append(self.sender)
        log.append(self.ordinal << kinds.BITS | kinds.FIRE)
        owner = self.mailbox._owner
        if owner is not None and owner.stopping:
            self.period = 0, 0.0  # nobody can ever hear it again, and it would keep the run going
        try:
            self.send()
        finally:
            log.append(kinds.ACTOR)


class Timer:
    """A send that is still to come. Only `cancel` stops it; dropping the handle does not."""

    __slots__ = ("_alarm", "_letter")

    def __init__(self, engine: Engine, mailbox: Any, message: Any, delay: Span, period: Span):
        self._alarm = Sending(engine, mailbox, message, period)
        self._letter: Letter | None = None  # if it was set between runs
        if delay[0]:
            self._alarm.arm(delay)
        else:
            self._alarm.send()

    def __repr__(self) -> str:
        return f"<timer {self._alarm.name}>"

    @property
    def active(self) -> bool:
        """True while it has a send to come."""
        return self._alarm.due is not None and not self._alarm.engine.closed

    def cancel(self) -> None:
        """Send no more. What it has sent already stays queued."""
        me = self._alarm.engine.current
        if me.wary:
            me.approach(False)
        self._withdraw()
        if me.wary:
            me.settle(False, False)

    def _take_over(self, other: "Timer") -> None:
        self._alarm, self._letter = other._alarm, other._letter

    def _withdraw(self) -> None:
        if self._letter is not None:
            self._letter.ended = True
        if self.active:
            engine = self._alarm.engine
            engine.check_thread()
            engine.clock.cancel(self._alarm)
            engine.log.append(self._alarm.ordinal << kinds.BITS | kinds.CANCEL)
