"""Which of a queue's items has been taken, where that need not be the oldest."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from itertools import count
from typing import Any

from ..trace import kinds


class Ages:
    """The order in which the items that are in a queue came. They are known by their ids."""

    def __init__(self, log: list[int], newest_first: bool) -> None:
        self.log = log
        self.newest_first = newest_first  # among entries that are one and the same object
        self.counter = count()
        self.numbers: list[int] = []
        self.by_item: dict[int, list[int]] = {}

    def add(self, item: object) -> None:
        self.numbers.append(number := next(self.counter))
        self.by_item.setdefault(id(item), []).append(number)

    def take(self, key: int) -> None:
        """Record how many older items the one with this id has passed. Its taking comes next."""
        if key not in self.by_item:  # the queue has changed it, or another thread has put it in
            key = next(iter(self.by_item), key)
        if same := self.by_item.get(key):
            passed = bisect_left(self.numbers, same.pop(-1 if self.newest_first else 0))
            del self.numbers[passed]
            if not same:
                del self.by_item[key]
            if passed:
                self.log.append(passed << kinds.BITS | kinds.SKIP)

    def differences(self, items: Iterable[object]) -> tuple[list[int], list[object]]:
        """Return the ids of those that are no longer among these items, and the new items."""
        unmatched = Counter({key: len(same) for key, same in self.by_item.items()})
        new = []
        for item in items:
            unmatched[id(item)] -= 1
            if unmatched[id(item)] < 0:
                new.append(item)
        return [*unmatched.elements()], new


def ages_of(queue: Any, log: list[int]) -> Ages | None:
    """Return None for a queue, of threads or of asyncio, that is first in, first out."""
    taker = getattr(type(queue), "_get", None)
    if taker is None or taker.__qualname__ == "Queue._get":
        return None
    return Ages(log, any(kind.__name__ == "LifoQueue" for kind in type(queue).__mro__))
