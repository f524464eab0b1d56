"""Locks, semaphores and events."""

from typing import Any

from greenlet import getcurrent

from ..kernel.checks import BANDS, count_of
from ..kernel.tasklet import Tasklet
from ..kernel.waiting import Resource, WaitQueue
from ..trace import kinds
from ..trace.trace import ResourceInfo


class Semaphore(Resource):
    """Lets at most `permits` holders in at once. Waiters get in by priority, then by arrival."""

    _role = "semaphore"
    _contents = ("_free", "_queues", "_waiting", "_acquired", "_released", "_holder")
    _inherit = False

    def __init__(self, permits: int = 1, name: str | None = None) -> None:
        self._permits = count_of(permits, "a semaphore's permits")
        super().__init__(name)

    def _describe(self) -> ResourceInfo:
        return ResourceInfo(self._role, self._name, self._permits, int(self._inherit))

    def _reset(self) -> None:
        self._free = self._permits
        self._queues: list[WaitQueue | None] = [None] * BANDS  # highest first
        self._waiting = 0
        self._holder: Any = None
        self._acquired, self._released = self._word(kinds.ACQUIRE), self._word(kinds.RELEASE)

    def _queue(self, priority: int) -> WaitQueue:
        queue = self._queues[~priority]
        if queue is None:
            queue = self._queues[~priority] = WaitQueue(self, self._word(kinds.WAIT))
        return queue

    def acquire(self, timeout: float | None = None) -> None:
        """Get in, waiting if need be. A timeout raises `TimeoutError`."""
        engine = self._engine
        me = engine.current
        if me.greenlet is not getcurrent():
            engine = self._attach()
            me = engine.current
        if self._free:
            self._free -= 1
            engine.log.append(self._acquired)
            self._admit(me)
            return
        queue = self._queue(me.level)
        if timeout is not None or not me.can_wait:
            engine.arm(me, timeout, [queue])
        queue.waiters.append(me)
        me.waiting, me.value = queue, None
        self._waiting += 1
        if self._inherit:
            self._pass_priority()
        try:
            engine.switch(me, queue.word, me.dispatch)
        except BaseException:
            if me.value is self:  # it was let in, then killed before it could run
                self.release()
            raise

    def release(self) -> None:
        """Get out, and let the first waiter in."""
        engine = self._engine
        me = engine.current
        if me.greenlet is not getcurrent():
            engine = self._attach()
            me = engine.current
        self._dismiss(me)
        engine.log.append(self._released)
        if self._waiting:
            self._waiting -= 1
            for queue in self._queues:
                if queue is not None and queue.waiters:
                    waiter = queue.take()
                    waiter.value = self
                    waiter.wake()
                    self._admit(waiter)
                    break
        else:
            self._free += 1
        engine.scheduling_point(me)

    __enter__ = acquire

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.release()

    @property
    def available(self) -> int:
        """How many could get in now."""
        self._look()
        return self._free

    def _admit(self, holder: Any) -> None:
        """Someone has got in."""

    def _dismiss(self, holder: Any) -> None:
        """Someone is getting out."""

    def _pass_priority(self) -> None:
        """The waiters have changed."""

    def _abandoned(self) -> None:
        self._waiting -= 1
        self._pass_priority()

    def _reranked(self, waiter: Tasklet) -> None:
        assert waiter.waiting is not None
        waiter.waiting.undo(waiter)
        waiter.waiting = self._queue(waiter.level)
        waiter.waiting.waiters.append(waiter)
        waiter.waiting.irregular = True
        self._pass_priority()


class Lock(Semaphore):
    """Lets one holder in at a time. Waiters get in by priority, then by arrival.

    With `inherit`, the holder runs at the priority of its highest waiter, and so on down a chain
    of such locks.
    """

    _role = "lock"

    def __init__(self, name: str | None = None, inherit: bool = False) -> None:
        if isinstance(name, bool):
            name, inherit = None, name
        self._inherit = bool(inherit)
        super().__init__(1, name)

    @property
    def locked(self) -> bool:
        return not self.available

    def highest_waiter(self) -> int:
        """Return the priority of its first waiter, or 0."""
        return next((BANDS - 1 - i for i, queue in enumerate(self._queues) if queue), 0)

    def _admit(self, holder: Any) -> None:
        self._holder = holder
        if self._inherit and holder.id:
            holder.locks += (self,)
            self._pass_priority()

    def _dismiss(self, holder: Any) -> None:
        if holder is not self._holder:
            state = (
                "free"
                if self._holder is None
                else f"held by {self._holder.name or 'the caller of run()'}"
            )
            raise RuntimeError(
                f"{holder.name or 'code outside a tasklet'} cannot release {self.name!r}: it is "
                f"{state}. Only its holder can; a Semaphore can be released by anyone."
            )
        self._holder = None
        if self._inherit and holder.id:
            holder.locks = tuple(lock for lock in holder.locks if lock is not self)
            holder.rerank(holder.base)

    def _pass_priority(self) -> None:
        holder = self._holder
        if self._inherit and holder is not None and holder.id and not holder.ended:
            holder.rerank(holder.base)


class Event(Resource):
    """A flag that tasklets can wait for."""

    _role = "event"
    _contents = ("_set", "_queue")

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)

    def _reset(self) -> None:
        self._set = False
        self._queue = WaitQueue(self, self._word(kinds.WAIT))

    def is_set(self) -> bool:
        self._look()
        return self._set

    def set(self) -> None:
        """Raise the flag, and wake everyone who waits for it."""
        engine = self._attach()
        self._set = True
        engine.log.append(self._word(kinds.SET))
        while self._queue.waiters:
            self._queue.take().wake()
        engine.scheduling_point(engine.current)

    def clear(self) -> None:
        self._attach().log.append(self._word(kinds.CLEAR))
        self._set = False

    def wait(self, timeout: float | None = None) -> None:
        """Return once the flag is up. A timeout raises `TimeoutError`."""
        engine = self._attach()
        if not self._set:
            engine.wait(engine.current, self._queue, timeout)
