"""What a container and a store share: `put` waits for room, and `get` for something to take."""

from typing import Any

from ..kernel.actor import Actor
from ..kernel.resource import Resource
from ..kernel.waiting import WaitQueue
from ..trace import kinds


class Stock(Resource):
    """A waiter's `value` is its request. Nobody holds what it has got, so there is no release."""

    def _reset(self) -> None:
        word = self._word(kinds.WAIT)
        self._putters, self._getters = WaitQueue(self, word), WaitQueue(self, word)
        self._record_level()

    # What a subclass fills in.

    def _fullness(self) -> float:
        raise NotImplementedError

    def _serve(self) -> object:
        """Wake all who can now be served."""
        raise NotImplementedError

    def _restore(self, taken: Any) -> None:
        """Undo a `get`, even if a `put` has used the room since."""
        raise NotImplementedError

    # What it calls.

    def _finish(self, me: Actor, kind: int, result: Any, taken: "Taken | None" = None) -> Any:
        """End a PUT or a GET that did not have to wait."""
        self._changed(kind)
        return me.proceed(result, True, granted=taken)

    def _changed(self, kind: int) -> None:
        self._record(kind)
        self._serve()
        self._record_level()

    def _wait(self, me: Actor, kind: int, request: Any, amount: float, timeout: object) -> Any:
        queue = self._putters if kind == kinds.PUT else self._getters
        me.prepare_wait(queue, timeout)
        me.engine.recorder.valued(kinds.ASK, amount if kind == kinds.PUT else -amount)
        me.offer(request)
        return me.wait(queue, None)

    def _record_level(self) -> None:
        self._engine.recorder.valued(self._word(kinds.LEVEL), self._fullness())


class Taken:
    """What a `get` has taken and not yet returned. If its tasklet is killed first, it goes back."""

    def __init__(self, stock: Stock, what: Any) -> None:
        self.stock, self.what = stock, what

    def _take_back(self) -> None:
        self.stock._attach()
        self.stock._restore(self.what)
        self.stock._changed(kinds.PUT)
