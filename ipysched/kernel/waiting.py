"""The one wait queue, which lies under channels, `select`, locks, joins and timeouts."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from ..trace.kinds import MASK, WAIT, WAIT_SEND


class Owner:
    """What tasklets wait for: a resource, or another tasklet's end."""

    __slots__ = ()

    def _needs(self, waiter: Any) -> Iterable[Any]:
        """Return the actors without each of whom a waiter can never get in."""
        return ()

    def _abandoned(self) -> None:
        """A waiter has given up."""

    def _make_way(self, leaver: Any) -> None:
        """One that gave up is ready again, and those who waited behind it may now go on."""

    def _reranked(self, waiter: Any) -> None:
        """A waiter's priority has changed."""

    def _pass_urgency(self) -> None:
        """What its waiters could lend to a holder has changed."""

    def _preserve(self) -> None:
        """The run is being torn down, which must not change what it is seen to have left."""


class WaitQueue:
    """Tasklets that wait for one thing, first in, first out. Any wait can be undone at once.

    An undone wait stays in `waiters` and is counted in `gone` until it reaches the front, so that
    neither leaving nor waking ever searches. The front is always a real waiter.
    """

    __slots__ = ("gone", "irregular", "mute", "owner", "stale", "waiters", "word")

    def __init__(self, owner: Any, word: int, mute: bool = False) -> None:
        self.owner = owner
        self.mute = mute  # a wait here always ends with None
        self.word = word  # records a wait here
        self.waiters: deque[Any] = deque()
        self.gone: dict[Any, int] = {}
        self.stale = 0
        self.irregular = False  # it may hold undone or armed waits, which only `take` deals with

    def __len__(self) -> int:
        return len(self.waiters) - self.stale

    def __iter__(self) -> Iterator[Any]:
        gone = dict(self.gone)
        return (tasklet for tasklet in self.waiters if not _strike(gone, tasklet))

    @property
    def is_entrance(self) -> bool:
        """True if a waiter here asks to get in or to send, and not for a value or an end."""
        return self.word & MASK in (WAIT, WAIT_SEND)

    def swap_offer(self, value: Any) -> Any:
        """Return what the first waiter offers, and have it offer another value instead."""
        tasklet = self.waiters[0]
        if tasklet.cases is None:
            value, tasklet.value = tasklet.value, value
        else:
            value, tasklet.cases[self] = tasklet.cases[self], value
        return value

    def take(self) -> Any:
        """End the first wait, and return the tasklet, which is not ready yet."""
        tasklet = self.waiters.popleft()
        if self.stale:
            self._skim()
        if tasklet.armed:
            tasklet.disarm(self)
        tasklet.waiting = None
        if not self.waiters:
            self.irregular = False
        return tasklet

    def undo(self, tasklet: Any) -> None:
        if self.waiters[-1] is tasklet:
            self.waiters.pop()
            return
        self.gone[tasklet] = self.gone.get(tasklet, 0) + 1
        self.stale += 1
        self.irregular = True
        self._skim()
        if 2 * self.stale > len(self.waiters):
            remaining = [*self]
            self.waiters.clear()
            self.waiters.extend(remaining)
            self.gone, self.stale = {}, 0

    def _skim(self) -> None:
        while self.stale and _strike(self.gone, self.waiters[0]):
            self.waiters.popleft()
            self.stale -= 1


def _strike(gone: dict[Any, int], tasklet: Any) -> bool:
    """Count off one of a tasklet's undone waits, which all come before its real one."""
    count = gone.pop(tasklet, 0)
    if count > 1:
        gone[tasklet] = count - 1
    return count > 0
