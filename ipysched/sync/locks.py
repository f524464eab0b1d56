"""Locks and semaphores."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, ClassVar, SupportsFloat, SupportsIndex

from mypy_extensions import mypyc_attr

from ..kernel.actor import Actor
from ..kernel.checks import BANDS, count_of, priority_of
from ..kernel.engine import here
from ..kernel.errors import TaskletExit
from ..kernel.operations import ANYONE, NOBODY, Operation
from ..kernel.resource import Resource
from ..kernel.waiting import WaitQueue
from ..trace import kinds
from ..trace.trace import ResourceInfo
from .preemption import evict, forget_eviction


@mypyc_attr(allow_interpreted_subclasses=True)
class Held(Resource):
    """What is got into and out of: every way out, with the switches that go with it."""

    def _leave(self, me: Actor) -> None:
        """Get out, and let waiters in, with no switch."""
        raise NotImplementedError

    def release(self) -> None:
        """Get out, and let the first waiter in."""
        self._release(1)

    def _release(self, times: int) -> None:
        try:
            me = self._begin_call()
        except TaskletExit:
            for _ in range(times):
                self._leave_killed()
            raise
        for _ in range(times):
            self._leave(me)
        me.after_call(True)

    def _leave_killed(self) -> None:
        """A switch just before the release has let a kill in, which must not leave it held."""
        with suppress(RuntimeError):
            self._leave(here.engine.current)

    def _take_back(self) -> None:
        self.release()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.release()

    def __aexit__(self, kind: object, error: object, traceback: object) -> Any:
        return _Release(self._caller(), self)


class _Release(Operation):
    """The end of an `async with` block."""

    def __init__(self, caller: Actor, held: Held) -> None:
        super().__init__(caller, ANYONE)
        self.held = held

    def check_alerts(self, me: Actor) -> None:
        """A release is no wait, so it raises no alert."""

    def killed_before_start(self) -> None:
        self.held._leave_killed()

    def run(self, me: Actor) -> Any:
        self.held._leave(me)
        return me.proceed(None, True)


@mypyc_attr(allow_interpreted_subclasses=True)
class Semaphore(Held):
    """Lets at most `permits` holders in at once. Waiters get in by priority, then by arrival.

    Anyone can release it, which adds a permit.

    If it is `preemptive`, a tasklet that finds it full takes the permit of the holder of lowest
    priority, if that is below its own. Among equals, the last to get in loses its permit. If the
    capacity has been lowered, several may. Each gets an `Interrupt`, whose `cause` is the
    semaphore. A release by one that holds no permit then does nothing, so its `with` block ends
    safely.
    """

    _role: ClassVar[str] = "semaphore"
    _contents: ClassVar[tuple[str, ...]] = ("_capacity", "_free", "_queues", "_waiting", "_holders")

    def __init__(
        self, permits: SupportsIndex = 1, name: object = None, preemptive: object = False
    ) -> None:
        self._permits = count_of(permits, "a semaphore's permits")  # with which each run begins
        self._preemptive = bool(preemptive)
        self._has_own_release = type(self).release is not Semaphore.release
        super().__init__(name)

    def _describe(self) -> ResourceInfo:
        return ResourceInfo(self._role, self._name, self._permits, 0, False, True, None)

    def _reset(self) -> None:
        self._capacity = self._permits
        self._free = self._permits  # below 0 while more are inside than a lowered capacity allows
        self._holders: list[Actor] = []  # in the order that they got in; kept only if preemptive
        self._queues: list[WaitQueue | None] = [None] * BANDS  # by priority
        self._waiting = 0

    def _readings(self) -> dict[str, Any]:
        return {"available": max(0, self._free), "capacity": self._capacity}

    @property
    def available(self) -> int:
        """How many could get in now."""
        return int(self._read("available"))

    @property
    def capacity(self) -> Any:
        """How many it lets in at once. A lock's is always 1.

        A semaphore's can be set, also to 0. If it is lowered, those who are inside stay. A number
        that is set during a run lasts for that run.
        """
        return self._read("capacity")

    @capacity.setter
    def capacity(self, value: Any) -> None:
        self._resize(count_of(value, "a semaphore's capacity"))

    def _resize(self, capacity: int) -> None:
        me = self._begin_call()
        if not me.engine.running:
            self._permits = capacity
        self._free += capacity - self._capacity
        self._capacity = capacity
        me.engine.recorder.valued(self._word(kinds.CAPACITY), capacity)
        self._let_in()
        me.after_call(True)

    def release(self, n: SupportsIndex = 1) -> None:
        """Get out, and let the next waiter in. A semaphore can be given `n` permits at once."""
        self._release(count_of(n, "the number to release", 1))

    def _queue(self, priority: int) -> WaitQueue:
        queue = self._queues[priority]
        if queue is None:
            queue = self._queues[priority] = WaitQueue(self, self._word(kinds.WAIT))
        return queue

    def _first_queue(self) -> WaitQueue | None:
        """Return the queue of the highest priority at which anyone waits."""
        for priority in range(BANDS - 1 if self._waiting else -1, -1, -1):
            queue = self._queues[priority]
            if queue is not None and queue.size:
                return queue
        return None

    def acquire(self, timeout: SupportsFloat | None = None) -> Any:
        """Get in, waiting if need be, and return True. A timeout raises `TimeoutError`."""
        me = self._caller()
        if me.is_async:
            return _Acquire(me, self, timeout)
        me.before_wait(ANYONE)
        return self._acquire(me, timeout)

    def __enter__(self) -> Any:
        return self.acquire()

    def __aenter__(self) -> Any:
        return self.acquire()

    def __aexit__(self, kind: object, error: object, traceback: object) -> Any:
        if not self._has_own_release:
            return _Release(self._caller(), self)
        self.release()
        return _Released(self._caller(), NOBODY)

    def _acquire(self, me: Actor, timeout: object) -> Any:
        has_evicted = False
        while self._preemptive and self._free <= 0 and evict(self, self._holders, me):
            self._free, has_evicted = self._free + 1, True
        if self._free > 0:
            self._free -= 1
            self._admit(me)
            me.mark_site()
            self._record(kinds.ACQUIRE)
            return me.proceed(True, has_evicted, ANYONE, self)
        queue = self._queue(me.level)
        me.prepare_wait(queue, timeout)
        self._waiting += 1
        queue.join(me)
        self._pass_urgency()
        return me.suspend(queue.word, me.dispatch)

    def _admit(self, holder: Actor) -> None:
        """Someone has got in."""
        if self._preemptive:
            self._holders.append(holder)

    def _leave(self, me: Actor) -> None:
        if self._preemptive:
            if me not in self._holders:  # its permit has been taken from it
                forget_eviction(self, me)
                return
            self._holders.remove(me)
        self._record(kinds.RELEASE)
        self._free += 1
        self._let_in()

    def _let_in(self) -> None:
        while self._free > 0 and (queue := self._first_queue()) is not None:
            self._free -= 1
            self._waiting -= 1
            waiter = queue.take()
            waiter.admit(self)
            self._admit(waiter)

    def _abandoned(self) -> None:
        self._waiting -= 1
        self._pass_urgency()

    def _reranked(self, waiter: Actor) -> None:
        self._queue(waiter.level).join(waiter)
        self._pass_urgency()


class _Released(Operation):
    """The end of an `async with` block, once a subclass's own `release` has been called."""

    def check_alerts(self, me: Actor) -> None:
        """A release is no wait, so it raises no alert."""

    def run(self, me: Actor) -> Any:
        return me.proceed(None, False, NOBODY)


class _Acquire(Operation):
    def __init__(self, caller: Actor, semaphore: Semaphore, timeout: object) -> None:
        super().__init__(caller, ANYONE)
        self.semaphore, self.timeout = semaphore, timeout

    @property
    def __name__(self) -> str:
        return "acquire"

    def run(self, me: Actor) -> Any:
        return self.semaphore._acquire(me, self.timeout)


@mypyc_attr(allow_interpreted_subclasses=True)
class Lock(Semaphore):
    """Lets one holder in at a time. Waiters get in by priority, then by arrival.

    Only its holder can release it. Anyone else gets `RuntimeError`.

    With `inherit`, the holder runs at the priority of its highest waiter, and with the earliest
    deadline and the shortest period among them. That passes down a chain of such locks.

    With a `ceiling`, the holder runs at that priority at least, from the moment that it gets in. A
    tasklet whose own priority is higher gets `RuntimeError`. Under a policy that ignores priority,
    a ceiling changes nothing.
    """

    _role: ClassVar[str] = "lock"
    _contents: ClassVar[tuple[str, ...]] = (
        "_capacity", "_free", "_queues", "_waiting", "_holders", "_holder", "_depth",
    )  # fmt: skip

    def __init__(
        self,
        name: object = None,
        inherit: object = False,
        ceiling: SupportsIndex | str | None = None,
    ) -> None:
        if isinstance(name, bool):
            inherit = name
            name = None
        self._inherit = bool(inherit)
        self._ceiling = None if ceiling is None else priority_of(ceiling)
        self._lends = self._inherit or self._ceiling is not None  # urgency, to its holder
        super().__init__(1, name)

    def _describe(self) -> ResourceInfo:
        inherits = int(self._inherit)
        return ResourceInfo(self._role, self._name, 1, inherits, True, True, self._ceiling)

    def _reset(self) -> None:
        super()._reset()
        self._holder: Actor | None = None
        self._depth = 0  # how many more times the holder of an `RLock` has got in

    @property
    def locked(self) -> bool:
        """True while someone holds it. This is an attribute, and not a method."""
        return not self.available

    def _resize(self, capacity: int) -> None:
        raise AttributeError(f"the lock {self.name!r} has one holder: for more, use a Semaphore")

    def _release(self, times: int) -> None:
        if times != 1:
            raise TypeError(f"the lock {self.name!r} is released once at a time: call release()")
        super()._release(1)

    def _acquire(self, me: Actor, timeout: object) -> Any:
        own = me.level if me.own_level is None else me.own_level
        if self._ceiling is not None and own > self._ceiling and not me.shielded:
            me.offer_switch()
            raise RuntimeError(
                f"{me.name} (p{own}) cannot acquire {self.name!r}, whose ceiling is "
                f"p{self._ceiling}: make the ceiling the highest priority among its users"
            )
        return super()._acquire(me, timeout)

    def _admit(self, holder: Actor) -> None:
        if self._lends and holder.id:
            holder.borrow_from(self)
        self._holder = holder

    def _leave(self, me: Actor) -> None:
        if me is not self._holder:
            raise self._not_holder(me)
        self._holder = None
        if self._lends and me.id:
            me.stop_borrowing(self)
        super()._leave(me)

    def _not_holder(self, me: Actor) -> BaseException:
        if me.engine.closing:
            return TaskletExit()  # it is being unwound from a condition's wait, without the lock
        holder = self._holder
        state = "free" if holder is None else f"held by {holder.name or 'the caller of run()'}"
        return RuntimeError(
            f"{me.name or 'code outside a tasklet'} cannot release {self.name!r}: it is "
            f"{state}. Only its holder can; a Semaphore can be released by anyone."
        )

    def _needs(self, waiter: Actor) -> Iterable[Actor]:
        return () if self._holder is None else (self._holder,)

    # Lending urgency to the holder.

    def _lent_priority(self) -> int:
        queue = self._first_queue() if self._inherit else None
        return max(self._ceiling or 0, 0 if queue is None else queue.first_waiter().level)

    def _lent(self, what: str) -> Any:
        """Return the least "deadline" or "period" of its waiters, or None."""
        queues = [queue for queue in self._queues if queue is not None and self._inherit]
        values = [getattr(waiter, what) for queue in queues for waiter in queue]
        return min([each for each in values if each is not None], default=None)

    def _pass_urgency(self) -> None:
        holder = self._holder
        if self._inherit and holder is not None and holder.id and not holder.ended:
            holder.rerank()


@mypyc_attr(allow_interpreted_subclasses=True)
class RLock(Lock):
    """A lock that its holder can acquire again. It is free after as many releases."""

    def _acquire(self, me: Actor, timeout: object) -> Any:
        if self._holder is not me:
            return super()._acquire(me, timeout)
        self._depth += 1
        return me.proceed(True, False, ANYONE, self)

    def _leave(self, me: Actor) -> None:
        if self._depth and me is self._holder:
            self._depth -= 1
        else:
            super()._leave(me)
