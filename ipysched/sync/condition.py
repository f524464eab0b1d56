"""The condition variable of a monitor."""

from collections.abc import Callable
from typing import Any

from ..kernel.awaitables import Steps, in_turn
from ..kernel.checks import TICKS, count_of, ticks_of
from ..kernel.errors import TaskletExit
from ..kernel.resource import Resource
from ..kernel.waiting import WaitQueue
from ..trace import kinds
from ..trace.text import brief
from .locks import Lock, RLock
from .scopes import is_final, regardless


class Condition(Resource):
    """Lets the holder of a lock wait, without the lock, until another holder notifies it.

    With no `lock`, it has an `RLock` of its own. `with condition:` takes the lock. To wait or to
    notify without holding it raises `RuntimeError`.

    Waiters are notified in the order in which they came. The notifier keeps the lock, and another
    tasklet may get in before the waiter does. If a waiter is killed after it was notified, the next
    is notified in its place.
    """

    _role = "condition"
    _contents = ("_queue",)

    def __init__(self, lock: Lock | str | None = None, name: str | None = None) -> None:
        if isinstance(lock, str) and name is None:
            lock, name = None, lock
        if lock is not None and not isinstance(lock, Lock):
            raise TypeError(f"a Condition needs ipysched's Lock or RLock, not {brief(lock)}")
        self._has_own, self._given = lock is None, RLock() if lock is None else lock
        super().__init__(name)

    def _reset(self) -> None:
        self._queue = WaitQueue(self, self._word(kinds.WAIT))
        if self._has_own:
            self._given._name = f"{self.name}'s lock"

    @property
    def _lock(self) -> Lock:
        self._attach()
        self._given._attach()
        return self._given

    def acquire(self, timeout: float | None = None) -> Any:
        """Acquire its lock."""
        return self._lock.acquire(timeout)

    def release(self) -> None:
        """Release its lock."""
        self._lock.release()

    __enter__ = __aenter__ = acquire

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self._lock.__exit__(kind, error, traceback)

    def __aexit__(self, *exception: object) -> Any:
        return self._lock.__aexit__(*exception)

    def _holder(self, action: str) -> Any:
        lock, me = self._lock, self._engine.current
        if lock._holder is not me:
            me.offer_switch()
            raise RuntimeError(
                f"{me.name or 'code outside a tasklet'} cannot {action} {self.name!r} without "
                f"holding {lock.name!r}: put the call inside a `with` block of the condition"
            )
        return me

    def wait(self, timeout: float | None = None) -> Any:
        """Release the lock until notified, and return True. A timeout raises `TimeoutError`.

        However the wait ends, the caller holds the lock again first.
        """
        return self._do(self._wait, timeout)

    def _wait(self, me: Any, timeout: float | None) -> Any:
        self._holder("wait on")
        return in_turn(me, self._waiting(me, timeout))

    def _waiting(self, me: Any, timeout: float | None) -> Steps:
        lock, error = self._lock, None
        me.prepare_wait(self._queue, timeout)
        depth, lock._depth = lock._depth, 0
        lock._leave(me)
        try:
            yield me.wait(self._queue, None)
        except BaseException as cut:
            if is_final(me, cut):
                raise
            error = cut
        killed = yield from regardless(me, lock.acquire)
        if me.engine.closing:
            raise TaskletExit
        lock._depth = depth
        if killed and error is None:
            self._take_back()
        if error := killed or error:
            raise error
        return True

    def wait_for(self, predicate: Callable[[], Any], timeout: float | None = None) -> Any:
        """Wait until `predicate()` is true, and return its value. The timeout is for all of it."""
        if not callable(predicate):
            raise TypeError(f"wait_for needs a function, not {brief(predicate)}: add `lambda:`")
        return self._do(self._wait_for, predicate, timeout)

    def _wait_for(self, me: Any, predicate: Callable[[], Any], timeout: float | None) -> Any:
        self._holder("wait on")
        return in_turn(me, self._waiting_for(me, predicate, timeout))

    def _waiting_for(self, me: Any, predicate: Callable[[], Any], timeout: float | None) -> Steps:
        clock = me.engine.clock
        last = None if timeout is None else clock.tick + ticks_of(timeout, "a timeout")
        while not (value := predicate()):
            try:
                yield self.wait(None if last is None else max(0, last - clock.tick) / TICKS)
            except TimeoutError:
                if not (value := predicate()):
                    raise
                break
        return value

    def notify(self, n: int = 1) -> None:
        """Wake the first `n` waiters. With none waiting, nothing is remembered."""
        self._notify(count_of(n, "the number to notify"))

    def notify_all(self) -> None:
        """Wake every waiter."""
        self._notify(None)

    def _notify(self, most: int | None) -> None:
        self._begin_call()
        me = self._holder("notify")
        self._wake(len(self._queue) if most is None else most)
        me.after_call(True)

    def _wake(self, most: int) -> None:
        self._engine.log.append(self._word(kinds.NOTIFY))
        for _ in range(min(most, len(self._queue))):
            self._queue.take().wake_with(True, self)

    def _take_back(self) -> None:
        """One that was notified has been killed, so the next is notified in its place."""
        if self._queue.size:
            self._wake(1)
