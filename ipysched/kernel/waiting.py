"""The one wait queue, and the things that own one."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from threading import get_ident
from typing import TYPE_CHECKING, Any, ClassVar

from ..trace import kinds
from ..trace.trace import ResourceInfo
from .checks import name_of
from .current import here
from .engine import NO_ENGINE, Engine

if TYPE_CHECKING:
    from .tasklet import Tasklet


class WaitQueue:
    """Tasklets that wait for one thing, first in, first out. Any wait can be undone at once.

    An undone wait stays in `waiters` and is counted in `gone` until it reaches the front, so that
    neither leaving nor waking ever searches. The front is always a real waiter.
    """

    __slots__ = ("gone", "irregular", "owner", "stale", "waiters", "word")

    def __init__(self, owner: Any, word: int) -> None:
        self.owner = owner
        self.word = word  # records a wait here
        self.waiters: deque[Tasklet] = deque()
        self.gone: dict[Tasklet, int] = {}
        self.stale = 0
        self.irregular = False  # it may hold undone or armed waits, which only `take` deals with

    def __len__(self) -> int:
        return len(self.waiters) - self.stale

    def __iter__(self) -> Iterator[Tasklet]:
        gone = dict(self.gone)
        return (tasklet for tasklet in self.waiters if not _strike(gone, tasklet))

    def first_offer(self) -> Any:
        tasklet = self.waiters[0]
        return tasklet.value if tasklet.cases is None else tasklet.cases[self]

    def take(self) -> Tasklet:
        """End the first wait, and return the tasklet, which is not ready yet."""
        tasklet = self.waiters.popleft()
        if self.stale:
            self._skim()
        if tasklet.armed:
            tasklet.disarm(self)
        tasklet.waiting = None
        self.irregular = self.irregular and bool(self.waiters)
        return tasklet

    def undo(self, tasklet: Tasklet) -> None:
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


def _strike(gone: dict[Tasklet, int], tasklet: Tasklet) -> bool:
    """Count off one of a tasklet's undone waits, which all come before its real one."""
    count = gone.pop(tasklet, 0)
    if count > 1:
        gone[tasklet] = count - 1
    return count > 0


class Resource:
    """A channel, lock, semaphore, event or mailbox.

    It keeps its identity from run to run, and each scheduler that uses it has contents of its
    own. Those of the last one to use it stand in its attributes, where they are quick to reach.
    """

    _role: ClassVar[str]
    _contents: ClassVar[tuple[str, ...]]  # the attributes that `_reset` sets
    _engine: Engine
    _id: int

    def __init__(self, name: str | None) -> None:
        self._name = self._role if name is None else name_of(name, f"a {self._role}")
        self._engine = NO_ENGINE
        self._id = -1
        if name is not None:
            self._attach()  # so that the dashboard shows it even if nobody uses it

    @property
    def name(self) -> str:
        """As given, or else its role. Within a run, a name that repeats is numbered."""
        return self._engine.recorder.resources[self._id].name if self._id >= 0 else self._name

    def __repr__(self) -> str:
        return f"<{self._role} {self.name}>"

    def _describe(self) -> ResourceInfo:
        return ResourceInfo(self._role, self._name)

    def _reset(self) -> None:
        """Be empty."""
        raise NotImplementedError

    def _word(self, kind: int) -> int:
        return self._id << kinds.BITS | kind

    def _attach(self) -> Engine:
        """Take on the contents that belong to this thread's scheduler, and return its engine."""
        engine, old = here.engine, self._engine
        if old is engine:
            return engine
        if not old.closed:
            if old.thread != get_ident() and (old.steps or not old.implicit):
                raise RuntimeError(
                    f"{self._role} {self.name!r} belongs to a scheduler on another thread. "
                    "Use it from that thread, or use ipysched.stackless.channel between threads."
                )
            if old.implicit and engine.hosted and getattr(self, "_buffer", None):
                raise RuntimeError(
                    f"{self.name!r} was filled outside, where Stackless tasklets cannot see it: "
                    "use stackless.channel between them and the main tasklet"
                )
            old.shelf[self] = [getattr(self, name) for name in ("_id", *self._contents)]
        self._engine = engine
        if self in engine.shelf:
            for name, value in zip(("_id", *self._contents), engine.shelf.pop(self), strict=True):
                setattr(self, name, value)
        else:
            self._id = engine.recorder.add_resource(self._describe())
            self._reset()
        return engine

    def _look(self) -> None:
        """Prepare for a reading, which leaves the contents with a scheduler that is using them."""
        if self._engine.closed or self in here.engine.shelf:
            self._attach()

    def _abandoned(self) -> None:
        """A waiter has given up."""

    def _reranked(self, waiter: Tasklet) -> None:
        """A waiter's priority has changed."""
