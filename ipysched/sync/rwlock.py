"""A lock that readers share."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Any

from ..kernel.operations import ANYONE
from ..kernel.waiting import WaitQueue
from ..trace import kinds
from ..trace.trace import ResourceInfo
from .locks import Held

PREFERENCES = ("fair", "readers", "writers")
READ, WRITE = 1, -1  # what the trace says that one asks for


class Side:
    """The way into an `RWLock` for its readers, or for its writers."""

    def __init__(self, lock: "RWLock", mode: int) -> None:
        self._lock, self._mode = lock, mode
        self._verb = "read" if mode == READ else "write"

    def __repr__(self) -> str:
        return f"<{self._verb} side of {self._lock.name}>"

    def acquire(self, timeout: float | None = None) -> Any:
        """Get in, waiting if need be, and return True. A timeout raises `TimeoutError`."""
        return self._lock._do(self._lock._acquire, self._mode, timeout)

    def _held(self) -> Held:
        lock = self._lock
        me = lock._attach().current
        if not (me in lock._readers if self._mode == READ else me is lock._writer):
            raise RuntimeError(
                f"{me.name or 'code outside a tasklet'} cannot release {lock.name!r}: "
                f"it does not hold it to {self._verb}"
            )
        return lock

    def release(self) -> None:
        """Get out, and let in those who are next."""
        self._held().release()

    __enter__ = __aenter__ = acquire

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self._held().__exit__(kind, error, traceback)

    def __aexit__(self, *exception: object) -> Any:
        return self._held().__aexit__(*exception)


class RWLock(Held):
    """Lets in one writer, or any number of readers: `with lock.write:`, `with lock.read:`.

    `read` and `write` also have `acquire` and `release`. With `prefer="fair"`, waiters get in as
    they came. With "readers" or "writers", that kind passes the other. Priority plays no part.
    """

    _role = "rwlock"
    _contents = ("_readers", "_writer", "_queues", "_tickets")

    def __init__(self, prefer: str = "fair", name: str | None = None) -> None:
        word = str(prefer).strip().lower()
        self._prefer = next((each for each in PREFERENCES if each in (word, f"{word}s")), "")
        if not self._prefer:
            raise ValueError(
                f"an RWLock cannot prefer {prefer!r}: use fair, readers or writers. "
                "A name goes in `name=`."
            )
        super().__init__(name)

    def _describe(self) -> ResourceInfo:
        setting = PREFERENCES.index(self._prefer)
        return ResourceInfo(self._role, self._name, 1, setting, True, asks=("read", "write"))

    def _reset(self) -> None:
        self._readers: Counter[Any] = Counter()
        self._writer: Any = None
        self._queues = {mode: WaitQueue(self, self._word(kinds.WAIT)) for mode in (READ, WRITE)}
        self._tickets = 0  # a waiter has its own as its `value`

    def _readings(self) -> dict[str, Any]:
        return {"readers": len(self._readers), "writing": self._writer is not None}

    @property
    def read(self) -> Side:
        """The side for readers: `with lock.read:`."""
        return Side(self, READ)

    @property
    def write(self) -> Side:
        """The side for writers: `with lock.write:`."""
        return Side(self, WRITE)

    @property
    def readers(self) -> int:
        """How many are reading."""
        return int(self._read("readers"))

    @property
    def writing(self) -> bool:
        """True while a writer is inside."""
        return bool(self._read("writing"))

    def acquire(self, timeout: float | None = None) -> Any:
        """Raise `TypeError`, since the side must be given: `lock.read.acquire()`."""
        raise TypeError(f"say how {self.name!r} is wanted: `with lock.read:` or `with lock.write:`")

    __enter__ = __aenter__ = acquire

    def _acquire(self, me: Any, mode: int, timeout: float | None) -> Any:
        recorder, queue = me.engine.recorder, self._queues[mode]
        self._tickets += 1
        if not queue.size and self._may_enter(mode, self._tickets):
            recorder.valued(kinds.ASK, mode)
            me.mark_site()
            me.engine.log.append(self._word(kinds.ACQUIRE))
            self._admit(me, mode)
            return me.proceed(True, False, ANYONE, self)
        me.prepare_wait(queue, timeout)
        recorder.valued(kinds.ASK, mode)
        me.offer(self._tickets)
        return me.wait(queue, None)

    def _may_enter(self, mode: int, ticket: int) -> bool:
        if self._writer is not None or (mode == WRITE and self._readers):
            return False
        rivals = self._queues[-mode]
        return not (rivals and self._yields(mode, ticket, rivals.first_waiter()))

    def _yields(self, mode: int, ticket: int, rival: Any) -> bool:
        """Say whether a waiter of the other kind goes first."""
        if self._prefer == "fair":
            return bool(rival.value < ticket)
        return (self._prefer == "readers") != (mode == READ)

    def _admit(self, holder: Any, mode: int) -> None:
        if mode == READ:
            self._readers[holder] += 1
        else:
            self._writer = holder

    def _leave(self, me: Any) -> None:
        if me is self._writer:
            self._writer = None
        elif self._readers[me] > 1:
            self._readers[me] -= 1
        elif not self._readers.pop(me, 0):
            raise RuntimeError(f"{me.name} cannot release {self.name!r}: it does not hold it")
        me.engine.log.append(self._word(kinds.RELEASE))
        self._let_in()

    def _make_way(self, leaver: Any) -> None:
        self._let_in(self._word(kinds.ADVANCE))

    def _let_in(self, *cause: int) -> None:
        for mode, queue in self._queues.items():
            while queue.size and self._may_enter(mode, queue.first_waiter().value):
                waiter = queue.take()
                self._admit(waiter, mode)
                self._engine.log.extend(cause)
                waiter.admit(self)

    def _needs(self, waiter: Any) -> Iterable[Any]:
        if self._writer is not None:
            return (self._writer,)
        if waiter.waiting is self._queues[WRITE]:
            return self._readers
        # Every waiting writer needs the same readers, so one that will not give up stands for all.
        waiting: Iterable[Any] = self._queues[WRITE]
        writers = (each for each in waiting if each.gives_up is None)
        return [each for each in islice(writers, 1) if self._yields(READ, waiter.value, each)]
