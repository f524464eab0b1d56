"""Delayed and periodic messages."""

from typing import Any

from mypy_extensions import mypyc_attr

from ..kernel.checks import TICKS
from ..kernel.clock import Alarm
from ..kernel.engine import Engine
from ..kernel.letters import Letter
from ..kernel.operations import OTHER_WORKERS
from ..trace import kinds
from .demand import Send

Span = tuple[int, float]  # as `Clock.measure` gives it


class Sending(Alarm):
    """The alarm behind a `Timer`. One that a daemon sets does not keep the run going."""

    def __init__(self, engine: Engine, mailbox: Any, message: Any, period: Span) -> None:
        super().__init__()
        self.engine, self.mailbox, self.message, self.period = engine, mailbox, message, period
        self.weight = engine.current.weight
        self.sender = engine.current.word + kinds.ACTOR
        self.site = engine.current.site()
        self.word = mailbox._route_to_nobody(type(message)).word | kinds.ARM
        self.ordinal = 0  # among the run's delayed sends
        self.planned = engine.clock.tick  # ticks follow from this, so that they do not drift

    @property
    def name(self) -> str:
        return f"{type(self.message).__name__} to {self.mailbox.name}"

    def arm(self, span: Span) -> None:
        clock, recorder = self.engine.clock, self.engine.recorder
        clock.set(self, self.planned + span[0] - clock.tick, span[1])
        self.planned = self.planned + span[0] if clock.wall else self.due
        self.ordinal = recorder.armed
        recorder.armed += 1
        recorder.valued(self.word, self.planned / TICKS)

    def send(self) -> None:
        if self.period[0]:
            self.arm(self.period)
        self.mailbox._attach()
        self.mailbox._deliver(self.message, Send(self.site))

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


@mypyc_attr(weakrefs=True)
class Timer:
    """A send that is still to come. Only `cancel` stops it; dropping the handle does not."""

    def __init__(
        self, engine: Engine, mailbox: Any, message: Any, delay: Span, period: Span
    ) -> None:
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
        return self._alarm.is_set and not self._alarm.engine.closed

    def cancel(self) -> None:
        """Send no more. What it has sent already stays queued."""
        me = self._alarm.engine.current
        me.before_call(OTHER_WORKERS)
        self._withdraw()
        me.offer_switch(OTHER_WORKERS)

    def _take_over(self, other: "Timer") -> None:
        self._alarm, self._letter = other._alarm, other._letter

    def _withdraw(self) -> None:
        if self._letter is not None:
            self._letter.withdraw()
        if self.active:
            engine = self._alarm.engine
            engine.check_thread()
            engine.clock.cancel(self._alarm)
            engine.log.append(self._alarm.ordinal << kinds.BITS | kinds.CANCEL)
