"""An actor's dealings with its dispatcher: work, priority, and meeting a waiter."""

from typing import Any

from ..trace import kinds
from ..trace.kinds import FRONT, HAND_OVER, WORK
from .actor import Actor
from .checks import ticks_of
from .engine import Engine
from .waiting import WaitQueue

# Whom a channel would have run first, when the running tasklet meets a waiting one.
CALLER, NEITHER, PARTNER, OTHERS = -1, 0, 1, 2
_TO_FRONT = FRONT - kinds.WAKE


class Participant(Actor):
    __slots__ = ()

    def hold(self) -> int:
        """Keep the worker until the alarm that has just been set. Return the word for that."""
        dispatch = self.dispatch
        self.holding = True
        if dispatch.plain:
            self.has_worker, dispatch.free = True, 0
        else:
            dispatch.occupy(self)
            dispatch.holders[self] = None
        return WORK

    def fire(self) -> None:
        """Its work is done."""
        self.holding = False
        self.dispatch.holders.pop(self, None)
        self.engine.resuming.append(self)

    def wait(self, queue: WaitQueue, timeout: Any) -> Any:
        """Wait on one queue, and return the waker's answer. Only a tasklet can."""
        self.arm(timeout, [queue])

    def arm(self, timeout: Any, queues: Any) -> None:
        """Check that it may wait."""
        if timeout is not None:
            self.check_timeout(timeout, queues)
        raise self.refusal(f"wait for {names_of(queues)}")

    def check_timeout(self, timeout: Any, queues: Any) -> None:
        """Refuse a timeout that is no time, and raise `TimeoutError` now if it is 0."""
        if timeout is True:  # as in threading's acquire(True), which would give up after 1
            raise TypeError("a timeout is a number, not True: to wait with no limit, leave it out")
        if not ticks_of(timeout, "a timeout"):
            queue = next(iter(queues))
            self.look_at(queue.owner, len(queues) == 1 and queue.is_entrance)
            self.fall_short()
            raise TimeoutError(f"{names_of(queues)} is not ready, and the timeout is 0")

    def look_at(self, resource: Any, refused: bool = False) -> None:
        """Count a look that does not wait, so that a loop of them meets the limits."""
        engine = self.engine
        if engine.running and self.id:
            engine.log.append(resource._word(kinds.BALK) if refused else resource._polled())
            engine.credit -= 1
            if not engine.credit:
                engine.tend()

    def meet(self, queue: WaitQueue, value: Any, favour: int) -> Any:
        """Swap a value with a queue's first waiter, and decide who runs."""
        if queue.irregular:
            partner = queue.take()
            if partner.cases is not None:
                value, partner.cases = (queue.owner, value), None
        else:
            partner = queue.waiters.popleft()
            partner.waiting = None
        theirs = partner.value
        partner.value = value
        dispatch = self.dispatch
        band = partner.band
        if band is self.band and not dispatch.alert:
            # As below, for peers on a plain dispatcher, which need not be told.
            if favour < PARTNER and band is dispatch.express:
                band.append(partner)
                self.engine.log.append(partner.wake_word)
                return self.owe(theirs) if self.stepped else theirs
            if favour == PARTNER and self.can_wait:
                band.appendleft(partner)
                band.append(self)
                self.engine.log.append(partner.wake_word + _TO_FRONT)
                self.value = theirs
                return self.suspend(HAND_OVER, dispatch, 3, None)
        peers = self.can_wait and dispatch.are_peers(self, partner)
        if favour == PARTNER and peers:
            dispatch.add_front(partner, favoured=True)
            partner.record(FRONT)
        else:
            partner.wake()
            if favour != OTHERS or not peers:
                return self.proceed(theirs, True, not (peers and favour), None, 4)
        dispatch.add(self)
        self.value = theirs
        return self.suspend(HAND_OVER, dispatch, 3, None)

    def rerank(self, own: int | None = None) -> None:
        """Take a new priority of its own, or a higher one that the locks which it holds lend it."""
        if own is None:
            own = self.level if self.own_level is None else self.own_level
        level = max([own, *(lock._lent_priority() for lock in self.locks)])
        self.own_level = own if level > own else None
        if level != self.level:
            self.level = level
            detail = self.id << 4 | (level > own) << 3 | level
            self.engine.log.append(detail << kinds.BITS | kinds.PRIORITY)
            old, self.band = self.band, self.dispatch.queue_of(level)
            self.move(old)
            self.dispatch.attend()

    def move(self, old: Any) -> None:
        """Carry what it has queued over from the band of its old priority."""
        if old is not self.band:
            jobs = [*old]
            old.clear()
            for job in jobs:
                (self.band if job.actor is self else old).append(job)


def names_of(queues: Any) -> str:
    return " or ".join(repr(queue.owner.name) for queue in queues)


def nobody(engine: Engine) -> Participant:
    """Return the actor that stands for code outside any tasklet."""
    outside = Participant(engine, engine.roster.main, "", 0, False)
    outside.id = outside.word = 0
    outside.band, outside.wary, outside.careful = None, False, False
    return outside
