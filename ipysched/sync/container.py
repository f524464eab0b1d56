"""An amount of something, such as fuel or memory, that tasklets add to and take from."""

from math import inf
from numbers import Integral, Real
from typing import Any

from ..kernel.waiting import WaitQueue
from ..trace import kinds
from ..trace.text import brief
from ..trace.trace import ResourceInfo
from .stock import Stock, Taken

SLACK = 1e-12  # of the highest level so far: what sums of floats may be out by


def _amount_of(value: Any, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{what} must be an int or a float, not {brief(value)}")
    if not float(value) >= 0:
        raise ValueError(f"{what} cannot be {value!r}: use a number, 0 or more")
    return int(value) if isinstance(value, Integral) else float(value)


class Container(Stock):
    """Holds an amount from 0 to `capacity`, such as fuel or memory.

    The capacity can be `math.inf`. Calls of `get` are served in the order in which they came, and
    so are calls of `put`. An amount below 0 or above the capacity raises `ValueError`.
    """

    _role = "container"
    _contents = ("_level", "_highest", "_putters", "_getters")

    def __init__(self, capacity: float, level: float = 0, name: str | None = None) -> None:
        self._capacity = _amount_of(capacity, "a container's capacity")
        if not self._capacity:
            raise ValueError("a container's capacity cannot be 0: use more, or math.inf")
        self._first = self._fitting(level, "a container's level")
        super().__init__(name)

    def _fitting(self, value: Any, what: str) -> float:
        amount = _amount_of(value, what)
        if amount > self._capacity or amount == inf:
            most = "finite" if self._capacity == inf else f"at most the capacity, {self._capacity}"
            raise ValueError(f"{what} cannot be {value!r}: it must be {most}")
        return amount

    def _describe(self) -> ResourceInfo:
        asks = "put {} into", "get {} from"
        return ResourceInfo(self._role, self._name, self._capacity, asks=asks)

    def _reset(self) -> None:
        self._level = self._highest = self._first
        super()._reset()

    def _fullness(self) -> float:
        return self._level

    def _readings(self) -> dict[str, Any]:
        return {"level": self._level}

    @property
    def capacity(self) -> float:
        """The most that it can hold."""
        return self._capacity

    @property
    def level(self) -> float:
        """How much it holds."""
        level: float = self._read("level")
        return level

    def put(self, amount: float, timeout: float | None = None) -> Any:
        """Add an amount, once there is room for all of it. A timeout raises `TimeoutError`."""
        return self._do(self._put, self._fitting(amount, "the amount to put"), timeout)

    def get(self, amount: float, timeout: float | None = None) -> Any:
        """Take an amount, once all of it is there. A timeout raises `TimeoutError`."""
        return self._do(self._get, self._fitting(amount, "the amount to get"), timeout)

    def _put(self, me: Any, amount: float, timeout: float | None) -> Any:
        return self._change(me, amount, kinds.PUT, timeout)

    def _get(self, me: Any, amount: float, timeout: float | None) -> Any:
        return self._change(me, -amount, kinds.GET, timeout)

    def _change(self, me: Any, change: float, kind: int, timeout: float | None) -> Any:
        queue = self._putters if kind == kinds.PUT else self._getters
        if not (change and queue.size) and self._apply(change):
            return self._finish(me, kind, None, self._taken(change))
        return self._wait(me, kind, change, abs(change), timeout)

    def _apply(self, change: float) -> bool:
        """Make a change if it fits, and say whether it did."""
        level = self._level + change
        slack = 0 if type(level) is int else SLACK * max(self._highest, abs(change))
        if change > 0:
            if level > self._capacity + slack:
                return False
            self._level = min(level, self._capacity)
        else:
            if level < -slack:
                return False
            self._level = level if level > slack else 0
        self._highest = max(self._highest, self._level)
        return True

    def _taken(self, change: float) -> Taken | None:
        return Taken(self, -change) if change < 0 else None

    def _restore(self, taken: float) -> None:
        self._level += taken

    def _serve(self, *cause: int) -> bool:
        """Serve the front of each queue for as long as either can be. Say whether any was."""
        served = False
        while waiter := self._next(self._getters) or self._next(self._putters):
            served = True
            self._engine.log.extend(cause)
            waiter.wake_with(None, self._taken(waiter.value))
        return served

    def _next(self, queue: WaitQueue) -> Any:
        return queue.take() if queue.size and self._apply(queue.first_waiter().value) else None

    def _make_way(self, leaver: Any) -> None:
        if self._serve(self._word(kinds.ADVANCE)):
            self._record_level()
