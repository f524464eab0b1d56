"""Distinct things, such as beds or machines, that tasklets take and put back."""

from collections import deque
from collections.abc import Callable, Iterable
from math import inf
from typing import Any

from ..kernel.actor import Actor
from ..kernel.checks import count_of
from ..trace import kinds
from ..trace.text import brief
from ..trace.trace import ResourceInfo
from .stock import Stock, Taken

Where = Callable[[Any], object] | None


class Store(Stock):
    """Holds items, oldest first. `get` can ask for a certain kind of item.

    One that waits for its kind does not hold up those behind it. With a `capacity`, `put` waits for
    room.
    """

    _role = "store"
    _contents = ("_items", "_putters", "_getters")

    def __init__(
        self, items: Iterable[Any] = (), capacity: int | None = None, name: str | None = None
    ) -> None:
        if isinstance(items, str) or not isinstance(items, Iterable):
            raise TypeError(
                f"a store's items are a list, not {brief(items)}: "
                "write Store([…]), Store(capacity=…) or Store(name=…)"
            )
        self._first = [*items]
        self._capacity = inf if capacity in (None, inf) else count_of(capacity, "a capacity", 1)
        if len(self._first) > self._capacity:
            raise ValueError(f"{len(self._first):,} items do not fit in a capacity of {capacity}")
        super().__init__(name)

    def _describe(self) -> ResourceInfo:
        return ResourceInfo(self._role, self._name, self._capacity, asks=("put into", "get from"))

    def _reset(self) -> None:
        self._items = deque(self._first)
        super()._reset()

    def _fullness(self) -> float:
        return len(self._items)

    def _readings(self) -> dict[str, Any]:
        return {"items": self._items}

    @property
    def capacity(self) -> int | None:
        """How many items it can hold, or None for any number."""
        return None if self._capacity == inf else int(self._capacity)

    @property
    def items(self) -> list[Any]:
        """A copy of the list of what it holds, oldest first."""
        return [*self._read("items")]

    def put(self, item: Any, timeout: float | None = None) -> Any:
        """Add an item, once there is room. A timeout raises `TimeoutError`."""
        return self._do(self._put, item, timeout)

    def get(self, where: Where = None, timeout: float | None = None) -> Any:
        """Take and return the oldest item for which `where(item)` is true, once there is one."""
        if where is not None and not callable(where):
            raise TypeError(
                f"where must be a function of an item, not {brief(where)}: "
                "write get(where=lambda item: …), or get(timeout=…)"
            )
        return self._do(self._get, where, timeout)

    def _put(self, me: Actor, item: Any, timeout: object) -> Any:
        if len(self._items) >= self._capacity:
            return self._wait(me, kinds.PUT, item, 1, timeout)
        self._items.append(item)
        return self._finish(me, kinds.PUT, None)

    def _get(self, me: Actor, where: Where, timeout: object) -> Any:
        place = self._find(where)
        if place is None:
            return self._wait(me, kinds.GET, where, 1, timeout)
        item = self._remove(place)
        return self._finish(me, kinds.GET, item, Taken(self, item))

    def _find(self, where: Where) -> int | None:
        places = (at for at, item in enumerate(self._items) if where is None or where(item))
        return next(places, None)

    def _remove(self, place: int) -> Any:
        item = self._items[place]
        del self._items[place]
        return item

    def _restore(self, taken: Any) -> None:
        self._items.appendleft(taken)

    def _serve(self) -> None:
        self._serve_getters()
        while self._putters.size and len(self._items) < self._capacity:
            putter = self._putters.take()
            self._items.append(putter.value)
            putter.wake_with(None)
            self._serve_getters()

    def _serve_getters(self) -> None:
        for job in self._getters:
            getter = job.actor
            if not self._items:
                return
            try:
                place = self._find(getter.value)
            except Exception as error:  # the fault of its `where`, and not of whoever is putting
                getter.end_wait()
                getter.wake_raising(error)
                continue
            if place is not None:
                getter.end_wait()
                item = self._remove(place)
                getter.wake_with(item, Taken(self, item))
