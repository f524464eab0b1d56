"""What tasklets and agents have in common: they take turns on a worker."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING, Any, Protocol

from ..trace import kinds
from ..trace.trace import DISPATCHER_SHIFT, numbered
from .errors import WouldBlock

if TYPE_CHECKING:
    from greenlet import greenlet

    from .dispatcher import Dispatch
    from .engine import Engine


class Job(Protocol):
    """What stands in a band: a tasklet, or a demand for an agent."""

    ready_since: float
    run_word: int

    @property
    def greenlet(self) -> greenlet | None: ...  # None until it starts
    @property
    def actor(self) -> Any: ...  # the Actor that runs it: a tasklet is its own
    @property
    def name(self) -> str: ...
    @property
    def priority(self) -> int: ...
    @property
    def remaining(self) -> float: ...
    @property
    def deadline(self) -> float | None: ...

    def main(self, carrier: Any) -> Dispatch | None:
        """Run from start to end, and return the dispatcher whose worker is now free."""


class Actor:
    """A tasklet, an agent's side in the engine, or nobody: the code outside them."""

    __slots__ = (
        "armed", "aside", "band", "base", "boost", "busy", "can_wait", "dispatch", "due", "ended",
        "engine", "error", "greenlet", "has_worker", "holding", "id", "level", "locks", "number",
        "resume_word", "stem", "wary", "weight", "worker",
    )  # fmt: skip

    band: deque[Job]
    dispatch: Dispatch

    def __init__(self, stem: str, priority: int, can_wait: bool = False) -> None:
        self.stem = stem
        self.number = 1
        self.base = self.level = priority  # as it was set, and with what it inherits
        self.can_wait = can_wait
        self.weight = 1
        self.wary = not can_wait  # the Stackless API must check its every operation
        self.ended = False
        self.greenlet: Any = None
        self.error: BaseException | None = None  # raised in it when it next runs
        self.due: int | None = None
        self.holding = False  # it is in `work`
        self.has_worker = False  # the same, or its work is done and it has yet to go on
        self.armed = False  # it waits with a timeout or in `select`
        self.busy = False  # an agent, in the middle of a handler
        self.aside: deque[Job] | None = None  # demands that came up while it was busy
        self.worker = self.boost = 0
        self.locks: tuple[Any, ...] = ()  # those that pass on their waiters' priority

    def enlist(self, engine: Engine, dispatch: Dispatch, flags: int) -> None:
        """Take a place on a dispatcher and in the trace."""
        self.engine = engine
        self.dispatch = dispatch
        self.band = dispatch.by_priority[self.level]
        if self.level not in dispatch.used:
            dispatch.open_band(self.level)
        facts = dispatch.id << DISPATCHER_SHIFT | flags | self.level
        self.id, self.number = engine.recorder.add_actor(self.stem, facts)
        word = self.id << kinds.BITS
        self.resume_word = word | kinds.ACTOR
        engine.log.append(word | kinds.SPAWN)

    @property
    def name(self) -> str:
        return numbered(self.stem, self.number)

    def record(self, kind: int) -> None:
        """Record that something was done to this actor."""
        self.engine.log.append(self.id << kinds.BITS | kind)

    def fire(self) -> None:
        """Its work is done."""
        self.holding = False
        self.dispatch.holders.pop(self, None)
        self.engine.resuming.append(self)

    def raise_error(self) -> None:
        error, self.error = self.error, None
        assert error is not None
        try:
            raise error
        finally:
            del error

    def rerank(self, base: int) -> None:
        """Take a new priority, or a higher one from the waiters of the locks that it holds."""
        self.base = base
        level = max([base, *(lock.highest_waiter() for lock in self.locks)])
        if level != self.level:
            self.level = level
            detail = self.id << 4 | (level > base) << 3 | level
            self.engine.log.append(detail << kinds.BITS | kinds.PRIORITY)
            self.dispatch.open_band(level)
            old, self.band = self.band, self.dispatch.by_priority[level]
            self.move(old)
            self.dispatch.attend()

    def move(self, old: deque[Job]) -> None:
        """Carry what it has queued over from the band of its old priority."""
        if old is not self.band:
            jobs = [*old]
            old.clear()
            for job in jobs:
                (self.band if job.actor is self else old).append(job)

    def refusal(self, action: str) -> WouldBlock:
        """Return the error for something that only a tasklet can do."""
        if self.id:
            return WouldBlock(
                f"{self.name} cannot {action}: a handler runs to its end. Wait in a tasklet and "
                "send the result to the agent's mailbox, or use mailbox.send(message, delay=…)."
            )
        return WouldBlock(
            f"cannot {action} outside a tasklet: nothing else would run meanwhile. Put this code "
            "in a %%tasklet cell or a function given to spawn(), then run the scheduler."
        )
