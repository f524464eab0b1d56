"""Locks and semaphores."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, ClassVar

from ..kernel.checks import BANDS, count_of, priority_of
from ..kernel.engine import here
from ..kernel.errors import TaskletExit
from ..kernel.resource import Resource
from ..kernel.waiting import WaitQueue
from ..trace import kinds
from ..trace.trace import ResourceInfo


class Held(Resource):
    """What is got into and out of: every way out, with the switches that go with it."""

    def _leave(self, me: Any) -> None:
        """Get out, and let waiters in, with no switch."""
        raise NotImplementedError

    def release(self) -> None:
        """Get out, and let the first waiter in."""
        try:
            me = self._begin_call()
        except TaskletExit:
            self._leave_killed()
            raise
        self._leave(me)
        me.settle(True)

    def _leave_killed(self) -> None:
        """A switch just before the release has let a kill in, which must not leave it held."""
        with suppress(RuntimeError):
            self._leave(here.engine.current)

    _take_back = release

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        engine = self._engine
        me = engine.current
        if me.wary or me.stepped or me.stack is not engine.probes[0]():
            self.release()
        else:
            self._leave(me)
            me.proceed(None, True)

    def __aexit__(self, kind: object, error: object, traceback: object) -> Any:
        engine = self._engine
        me = engine.current
        if me.wary or me.stack is not engine.probes[0]():
            me = self._attach().current
            if later := self._begin(tuple):
                return self._leave_after(later, me)
        self._leave(me)
        return me.proceed(None, True)

    async def _leave_after(self, switches: Any, me: Any) -> None:
        shielded, me.shielded = me.shielded, True  # a release is no wait, so it raises no alert
        try:
            await switches
        except TaskletExit:
            self._leave_killed()
            raise
        finally:
            me.shielded = shielded
        me.cleared = False
        self._leave(me)
        await me.proceed(None, True)


class Semaphore(Held):
    """Lets at most `permits` holders in at once. Waiters get in by priority, then by arrival."""

    _role = "semaphore"
    _contents: ClassVar[tuple[str, ...]] = (
        "_free",
        "_queues",
        "_used",
        "_waiting",
        "_acquired",
        "_released",
        "_holder",
    )
    _inherit = False
    _ceiling: int | None = None

    def __init__(self, permits: int = 1, name: str | None = None) -> None:
        self._permits = count_of(permits, "a semaphore's permits")
        self._owned = isinstance(self, Lock)
        self._lends = self._inherit or self._ceiling is not None  # urgency, to its holder
        super().__init__(name)

    def _describe(self) -> ResourceInfo:
        settings = int(self._inherit), self._owned, True, self._ceiling
        return ResourceInfo(self._role, self._name, self._permits, *settings)

    def _reset(self) -> None:
        self._free = self._permits
        self._queues: list[WaitQueue | None] = [None] * BANDS  # highest first
        self._used: list[WaitQueue] = []  # those that are not None
        self._waiting = 0
        self._holder: Any = None
        self._acquired, self._released = self._word(kinds.ACQUIRE), self._word(kinds.RELEASE)

    def _readings(self) -> dict[str, Any]:
        return {"available": self._free}

    def _queue(self, priority: int) -> WaitQueue:
        queue = self._queues[~priority]
        if queue is None:
            queue = self._queues[~priority] = WaitQueue(self, self._word(kinds.WAIT))
            self._used = [each for each in self._queues if each is not None]
        return queue

    def acquire(self, timeout: float | None = None) -> Any:
        """Get in, waiting if need be, and return True. A timeout raises `TimeoutError`."""
        engine = self._engine
        me = engine.current
        if me.wary or me.stack is not engine.probes[0]():
            if later := self._begin(self.acquire, timeout):
                return later
            engine = self._engine
            me = engine.current
        if self._free:
            if self._owned:
                self._admit(me)
            self._free -= 1
            engine.log.append(self._acquired)
            return me.proceed(True, False, True, self)
        queue = self._queues[~me.level]
        if queue is None:
            queue = self._queue(me.level)
        if self._lends:
            return self._wait_lending(me, queue, timeout)
        if timeout is not None or not me.can_wait:
            me.arm(timeout, [queue])
        self._waiting += 1
        return me.suspend(queue.word, me.dispatch, 2, queue)

    def _wait_lending(self, me: Any, queue: WaitQueue, timeout: float | None) -> Any:
        self._check_ceiling(me)
        if timeout is not None or not me.can_wait:
            me.arm(timeout, [queue])
        self._waiting += 1
        queue.waiters.append(me)  # before it suspends, because the holder's urgency follows from it
        me.waiting, me.value = queue, False
        self._pass_urgency()
        return me.suspend(queue.word, me.dispatch, 3, None)

    def _check_ceiling(self, me: Any) -> None:
        own = me.level if me.own_level is None else me.own_level
        if self._ceiling is not None and own > self._ceiling and not me.shielded:
            me.fall_short()
            raise RuntimeError(
                f"{me.name} (p{own}) cannot acquire {self.name!r}, whose ceiling is "
                f"p{self._ceiling}: make the ceiling the highest priority among its users"
            )

    def _leave(self, me: Any) -> None:
        if self._owned:
            self._dismiss(me)
        me.engine.log.append(self._released)
        if not self._waiting:
            self._free += 1
            return
        self._waiting -= 1
        for queue in self._used:
            if queue.waiters:
                waiter = queue.take()
                waiter.admit(self)
                if self._owned:
                    self._admit(waiter)
                return

    __enter__ = __aenter__ = acquire

    @property
    def available(self) -> int:
        """How many could get in now."""
        return int(self._read("available"))

    def _admit(self, holder: Any) -> None:
        """Someone has got into an owned one."""

    def _dismiss(self, holder: Any) -> None:
        """Someone is getting out of an owned one."""

    def _abandoned(self) -> None:
        self._waiting -= 1
        self._pass_urgency()

    def _reranked(self, waiter: Any) -> None:
        waiter.waiting.undo(waiter)
        waiter.waiting = self._queue(waiter.level)
        waiter.waiting.waiters.append(waiter)
        waiter.waiting.irregular = True
        self._pass_urgency()


class Lock(Semaphore):
    """Lets one holder in at a time. Waiters get in by priority, then by arrival.

    With `inherit`, the holder runs at the priority of its highest waiter and with the earliest
    deadline among them, and so on down a chain of such locks. With a `ceiling`, it runs at that
    priority at least, from the moment that it gets in.
    """

    _role = "lock"
    _depth = 0  # how many more times its holder has got in

    def __init__(
        self, name: str | None = None, inherit: bool = False, ceiling: int | str | None = None
    ) -> None:
        if isinstance(name, bool):
            name, inherit = None, name
        self._inherit = bool(inherit)
        self._ceiling = None if ceiling is None else priority_of(ceiling)
        super().__init__(1, name)

    @property
    def locked(self) -> bool:
        return not self.available

    def _needs(self, waiter: Any) -> Iterable[Any]:
        return (self._holder,)

    def _lent_priority(self) -> int:
        if not (self._inherit and self._waiting):
            return self._ceiling or 0
        levels = (queue.waiters[0].level for queue in self._used if queue.waiters)
        return max(self._ceiling or 0, next(levels, 0))

    def _lent(self, what: str) -> float | None:
        """Return the least "deadline" or "period" of its waiters."""
        queues = self._queues if self._inherit else ()
        values = (getattr(waiter, what) for queue in queues for waiter in queue or ())
        return min((each for each in values if each is not None), default=None)

    def _admit(self, holder: Any) -> None:
        if self._lends and holder.id:
            if self._free:
                self._check_ceiling(holder)
            holder.locks += (self,)
            holder.rerank()
        self._holder = holder

    def _dismiss(self, holder: Any) -> None:
        if holder is not self._holder:
            if holder.engine.host.closing:
                raise TaskletExit  # it is being unwound from a condition's wait, without the lock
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
        if self._lends and holder.id:
            holder.locks = tuple(lock for lock in holder.locks if lock is not self)
            holder.rerank()

    def _pass_urgency(self) -> None:
        holder = self._holder
        if self._inherit and holder is not None and holder.id and not holder.ended:
            holder.rerank()


class RLock(Lock):
    """A lock that its holder can acquire again. It is free after as many releases."""

    _contents = (*Lock._contents, "_depth")

    def _reset(self) -> None:
        super()._reset()
        self._depth = 0

    def acquire(self, timeout: float | None = None) -> Any:
        me = self._attach().current
        if self._holder is not me:
            return super().acquire(timeout)
        if later := self._begin(self.acquire, timeout):
            return later
        self._depth += 1
        return me.proceed(True, False, True, self)

    __enter__ = __aenter__ = acquire

    def _leave(self, me: Any) -> None:
        if self._depth and me is self._holder:
            self._depth -= 1
        else:
            super()._leave(me)
