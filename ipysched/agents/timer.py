"""Delayed and periodic messages."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..kernel.checks import TICKS
from ..kernel.engine import Engine
from ..trace import kinds

if TYPE_CHECKING:
    from .mailbox import Mailbox


class Timer:
    """A send that is still to come. Only `cancel` stops it; dropping the handle does not."""

    armed = True
    weight = 1

    def __init__(
        self, engine: Engine, mailbox: Mailbox, message: Any, delay: int, period: int
    ) -> None:
        self._engine, self._mailbox, self._message, self._period = engine, mailbox, message, period
        self._sender = engine.current.id << kinds.BITS | kinds.ACTOR
        self._word = mailbox._route_to_nobody(type(message)).word | kinds.ARM
        self.due: int | None = None
        self._next = engine.clock.tick + delay
        if delay:
            self._arm()
        else:
            self._send()

    def __repr__(self) -> str:
        return f"<timer {self.name}>"

    @property
    def name(self) -> str:
        return f"{type(self._message).__name__} to {self._mailbox.name}"

    @property
    def active(self) -> bool:
        """True while it has a send to come."""
        return self.due is not None and not self._engine.closed

    def cancel(self) -> None:
        """Send no more. What it has sent already stays queued."""
        if self.active:
            self._engine.check_thread()
            self._engine.clock.cancel(self)
            self._engine.log.append(self._ordinal << kinds.BITS | kinds.CANCEL)

    def _arm(self) -> None:
        engine = self._engine
        engine.clock.set(self, self._next - engine.clock.tick)
        self._ordinal = engine.recorder.armed
        engine.recorder.armed += 1
        engine.log.append(self._word)
        engine.recorder.values.append(self._next / TICKS)

    def _send(self) -> None:
        if self._period:
            self._next += self._period
            self._arm()
        self._mailbox._attach()
        self._mailbox._deliver(self._message)

    def fire(self) -> None:
        log = self._engine.log
        log.append(self._sender)
        log.append(self._ordinal << kinds.BITS | kinds.FIRE)
        owner = self._mailbox._owner
        if owner is not None and owner.stopping:
            self._period = 0  # nobody can ever hear it again, and it would keep the run going
        try:
            self._send()
        finally:
            log.append(kinds.ACTOR)
