"""A flag that tasklets can wait for."""

from typing import Any

from ..kernel.resource import Resource
from ..kernel.waiting import WaitQueue
from ..trace import kinds


class Event(Resource):
    """A flag that tasklets can wait for."""

    _role = "event"
    _contents = ("_set", "_queue")

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)

    def _reset(self) -> None:
        self._set = False
        self._queue = WaitQueue(self, self._word(kinds.WAIT))

    def _readings(self) -> dict[str, Any]:
        return {"set": self._set}

    def is_set(self) -> bool:
        """Return whether the flag is set."""
        return bool(self._read("set"))

    def set(self) -> None:
        """Set the flag, and wake everyone who waits for it."""
        me = self._begin_call()
        self._set = True
        me.engine.log.append(self._word(kinds.SET))
        while self._queue.size:
            self._queue.take().wake_with(True)
        me.after_call(True)

    def clear(self) -> None:
        """Unset the flag, so that `wait` waits again."""
        me = self._begin_call()
        self._set = False
        me.engine.log.append(self._word(kinds.CLEAR))
        me.after_call(False)

    def wait(self, timeout: float | None = None) -> Any:
        """Wait until the flag is set, and return True. A timeout raises `TimeoutError`."""
        return self._do(self._wait, timeout)

    def _wait(self, me: Any, timeout: float | None) -> Any:
        if not self._set:
            return me.wait(self._queue, timeout)
        me.look_at(self)
        return me.proceed(True, False)
