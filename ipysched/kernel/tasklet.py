"""A function that takes turns with others."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from contextvars import copy_context
from math import inf
from typing import Any, cast

from greenlet import GreenletExit

from ..host.driver import run_one_slice
from ..host.sleeps import note_start
from ..trace import kinds
from ..trace.trace import DAEMON
from .actor import Actor, Job
from .checks import TICKS, priority_of, ticks_of, time_of
from .dispatcher import Dispatch, Dispatcher, withdraw
from .engine import Engine, names_of
from .errors import LimitExceeded, TaskletExit
from .waiting import WaitQueue


class Tasklet(Actor):
    """A running function, as `spawn` returns it.

    At any time it is in one place: running, in its band, on wait queues, or on the clock.
    """

    __slots__ = (
        "__weakref__", "_deadline", "call", "cases", "context", "estimate", "face", "joiners",
        "parked", "ready_since", "result", "run_word", "spent", "turn", "unfinished", "value",
        "waiting", "wake_word",
    )  # fmt: skip

    def __init__(
        self,
        call: tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]],
        name: str,
        priority: int = 0,
        daemon: bool = False,
    ) -> None:
        Actor.__init__(self, name, priority, True)
        self.call: Any = call
        self.context: Any = copy_context()
        self.weight = 0 if daemon else 1
        self.result: Any = None
        self.value: Any = None  # on offer while it waits to send; then what it was given
        self.waiting: WaitQueue | None = None
        self.cases: dict[WaitQueue, Any] | None = None  # in `select`: each queue, and its offer
        self.parked = False  # out of every queue, until it is woken
        self.face: Any = None  # what the Stackless API shows of it
        self.joiners: WaitQueue | None = None
        self.estimate: float | None = None
        self._deadline: float | None = None
        self.ready_since = 0.0
        self.spent = self.turn = self.unfinished = 0  # ticks: in all, in this slice, left to do

    def __repr__(self) -> str:
        return f"<tasklet {self.name}>"

    @property
    def alive(self) -> bool:
        """False once it has returned, failed or been killed."""
        return not self.ended and not isinstance(self.error, TaskletExit)

    @property
    def daemon(self) -> bool:
        return not self.weight

    @property
    def actor(self) -> Actor:
        return self

    @property
    def priority(self) -> int:
        """Its band, with any that it inherits through a lock. It can be set during a run."""
        return self.level

    @priority.setter
    def priority(self, value: int | str) -> None:
        level = priority_of(value)
        self.engine.check_thread()
        if not self.ended:
            self.rerank(level)

    @property
    def deadline(self) -> float | None:
        """The time by which it should have ended. Setting it again closes the last one."""
        return self._deadline

    @deadline.setter
    def deadline(self, value: float | None) -> None:
        self._deadline = None if value is None else time_of(value, "a deadline")
        if not self.ended:
            self.record(kinds.DEADLINE)
            self.engine.recorder.values.append(inf if self._deadline is None else self._deadline)
            if self.dispatch.ranked and withdraw(self.band, self) is not None:
                self.wake()
            self.dispatch.attend()

    @property
    def remaining(self) -> float:
        """Its estimate, less the work done. Without an estimate, infinity."""
        if self.estimate is None:
            return inf
        ahead = self.due - self.engine.clock.tick if self.holding and self.due is not None else 0
        return max(0, round(self.estimate * TICKS) - self.spent + ahead) / TICKS

    def kill(self) -> None:
        """Raise `TaskletExit` in it, so that its `finally` blocks run and it ends."""
        engine = self.engine
        if self.ended:
            return
        engine.check_thread()
        me = engine.current
        if me is self:
            raise TaskletExit
        self.record(kinds.KILL)
        ring = me.can_wait and me.dispatch.are_peers(me, self)
        if self.greenlet is None and not ring:
            self.engine.clock.cancel(self)
            withdraw(self.band, self)
            self.record(kinds.RETIRE)
            self.retire()
        elif not self.interrupt(TaskletExit()):
            return
        elif ring:
            engine.turn_ring(me, self)
        elif me.can_wait:
            engine.scheduling_point(me)
        elif not engine.running:
            run_one_slice(engine, self)

    def join(self, timeout: float | None = None) -> Any:
        """Wait until it has ended, and return its result."""
        engine = self.engine
        if not self.ended:
            engine.check_thread()
            if engine.current is self:
                raise RuntimeError(f"{self.name} cannot join itself: it would wait for ever")
            if self.joiners is None:
                self.joiners = WaitQueue(self, self.id << kinds.BITS | kinds.JOIN)
            engine.wait(engine.current, self.joiners, timeout)
        return self.result

    def start(self, engine: Engine, dispatcher: Dispatcher | str | None, at: float = 0) -> None:
        """Join a run, at once or at a later time."""
        due = ticks_of(at, "the time of arrival") if at != 0 else 0
        dispatch = engine.main if dispatcher is None else engine.dispatch_of(dispatcher)
        self.register(engine, dispatch)
        if self.estimate is not None:
            engine.recorder.estimates[self.id] = self.estimate
        if self._deadline is not None:
            self.deadline = self._deadline
        if due > engine.clock.tick:
            engine.clock.set(self, due - engine.clock.tick)
        else:
            self.wake()
        if not engine.running:
            engine.newcomers[self] = lambda fresh: self.start(fresh, dispatcher, at)

    def register(self, engine: Engine, dispatch: Dispatch) -> None:
        if len(engine.tasklets) >= engine.limits.tasklets:
            raise LimitExceeded(
                f"{engine.limits.tasklets:,} tasklets are alive, which is the limit. "
                "Let some end first, or raise it: Limits(tasklets=…)."
            )
        self.enlist(engine, dispatch, 0 if self.weight else DAEMON)
        self.run_word = self.resume_word + (kinds.RUN - kinds.ACTOR)
        self.wake_word = self.resume_word + (kinds.WAKE - kinds.ACTOR)
        engine.tasklets[self] = None
        engine.awaited += self.weight

    def main(self, carrier: Any) -> Dispatch:
        self.greenlet = carrier
        carrier.gr_context = self.context
        engine = self.engine
        try:
            if self.error is not None:
                self.raise_error()
            function, args, kwargs = self.call
            if engine.detailed:
                note_start(engine, function)
            # Without the stars, Python calls the function with no C frame for each switch to copy.
            self.result = function(*args, **kwargs) if args or kwargs else function()
            engine.log.append(kinds.END)
        except TaskletExit:
            engine.log.append(kinds.KILLED)
        except BaseException as error:
            if isinstance(error, GreenletExit) and engine.current is not self:
                raise
            engine.fail(self, error)
        carrier.gr_context = None
        self.retire()
        return self.dispatch

    def retire(self) -> None:
        self.ended = True
        self.greenlet = self.call = self.context = self.value = self.error = None
        del self.engine.tasklets[self]
        self.engine.awaited -= self.weight
        while self.joiners is not None and self.joiners.waiters:
            self.joiners.take().wake()

    def wake(self) -> None:
        """Join the back of its band."""
        self.engine.log.append(self.wake_word)
        self.band.append(self)
        if self.dispatch.alert:
            self.dispatch.notice(self)

    def fire(self) -> None:
        """Its timer is due: the end of a sleep, of work, or of its patience."""
        if self.holding:
            Actor.fire(self)
            return
        if self.armed:
            queues = self.cases or [cast(WaitQueue, self.waiting)]
            self.error = TimeoutError(f"{self.name} gave up waiting for {names_of(queues)}")
            self.record(kinds.TIMEOUT)
            self.leave_queues()
        self.wake()

    def disarm(self, chosen: WaitQueue | None) -> None:
        """Undo its timeout, and the cases of its `select` that were not chosen."""
        self.armed = False
        self.engine.clock.cancel(self)
        if self.cases is not None:
            for queue, offer in self.cases.items():
                if queue is chosen:
                    self.value = offer
                else:
                    queue.undo(self)
            # What is left tells `select` which case it was.
            self.cases = None if chosen is None else {chosen: None}

    def leave_queues(self) -> None:
        """Undo its wait."""
        queue, self.waiting = self.waiting, None
        if self.armed:
            self.disarm(None)
        if queue is not None:
            queue.undo(self)
            queue.owner._abandoned()

    def interrupt(self, error: BaseException | None) -> bool:
        """End any wait, and have it raise an error next. False if it has a worker already."""
        self.error = error
        engine = self.engine
        if self.holding:
            engine.clock.cancel(self)
            self.fire()
        if self.has_worker or self is engine.frozen:
            return False
        if self.armed or self.waiting is not None or self.due is not None or self.parked:
            self.parked = False
            self.leave_queues()
            engine.clock.cancel(self)
            self.wake()
        return True

    def move(self, old: deque[Job]) -> None:
        if self.waiting is not None:
            self.waiting.owner._reranked(self)
        elif self.due is not None or self.engine.current is self or old is self.band:
            return
        elif withdraw(old, self) is not None:
            self.wake()

    def _abandoned(self) -> None:
        """A joiner has given up."""

    def _reranked(self, waiter: Tasklet) -> None:
        """A joiner's priority has changed."""
