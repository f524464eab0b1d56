"""A place where a number of tasklets wait for each other."""

from threading import BrokenBarrierError
from typing import Any

from ..kernel.checks import count_of
from ..kernel.resource import Resource
from ..kernel.waiting import WaitQueue
from ..trace import kinds
from ..trace.trace import ResourceInfo


class Barrier(Resource):
    """Holds tasklets until `parties` of them have come, lets them all go, and starts again.

    A waiter that times out, or is interrupted or killed, breaks it. The others then get
    `BrokenBarrierError`, and do not wait for ever.
    """

    _role = "barrier"
    _contents = ("_queue", "_broken")

    def __init__(self, parties: int, name: str | None = None) -> None:
        self._parties = count_of(parties, "a barrier's parties", 1)
        super().__init__(name)

    def _describe(self) -> ResourceInfo:
        return ResourceInfo(self._role, self._name, setting=self._parties)

    def _reset(self) -> None:
        self._queue = WaitQueue(self, self._word(kinds.WAIT))
        self._broken = ""  # or why

    def _readings(self) -> dict[str, Any]:
        return {"waiting": len(self._queue), "broken": self._broken}

    def wait(self, timeout: float | None = None) -> Any:
        """Wait for the others, and return how many came earlier, from 0 to `parties - 1`."""
        return self._do(self._wait, timeout)

    def _wait(self, me: Any, timeout: float | None) -> Any:
        if self._broken:
            me.look_at(self)
            me.offer_switch()
            raise self._error()
        if len(self._queue) + 1 < self._parties:
            return me.wait(self._queue, timeout)
        me.engine.log.append(self._word(kinds.ARRIVE))
        for place in range(self._parties - 1):
            self._queue.take().wake_with(place)
        return me.proceed(self._parties - 1, True)

    def abort(self) -> None:
        """Break it: those who wait, and those who come, get `BrokenBarrierError`."""
        me = self._begin_call()
        self._break("it was aborted")
        me.after_call(True)

    def reset(self) -> None:
        """Make it as new. Those who wait get `BrokenBarrierError`."""
        me = self._begin_call()
        self._break("it was reset")
        self._broken = ""
        me.engine.log.append(self._word(kinds.CLEAR))
        me.after_call(True)

    def _make_way(self, leaver: Any) -> None:
        self._break(f"{leaver.name} gave up waiting there", kinds.DESERT)

    def _break(self, why: str, kind: int = kinds.BREAK) -> None:
        self._broken = why
        for _ in range(len(self._queue) or 1):
            self._engine.log.append(self._word(kind))
            if self._queue.size:
                self._queue.take().wake_raising(self._error())

    def _error(self) -> BrokenBarrierError:
        return BrokenBarrierError(f"{self.name!r} is broken: {self._broken}")

    @property
    def parties(self) -> int:
        """How many tasklets it waits for."""
        return self._parties

    @property
    def n_waiting(self) -> int:
        """How many are waiting."""
        return int(self._read("waiting"))

    @property
    def broken(self) -> bool:
        """True from when it is broken until `reset`."""
        return bool(self._read("broken"))
