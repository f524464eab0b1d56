"""The queues in which ready jobs stand."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from heapq import heappop, heappush
from itertools import count
from typing import Any


class RankedQueue:
    """Stands in for a band's deque, in order of each job's `rank`. Front and back break ties."""

    def __init__(self) -> None:
        self._heap: list[list[Any]] = []  # [rank, ticket, job or None]; the top is never None
        self._items: dict[Any, list[Any]] = {}
        self._tickets = count(1)

    def _push(self, job: Any, ticket: int) -> None:
        item = self._items[job] = [job.rank, ticket, job]
        heappush(self._heap, item)

    def append(self, job: Any) -> None:
        self._push(job, next(self._tickets))

    def appendleft(self, job: Any) -> None:
        self._push(job, -next(self._tickets))

    def popleft(self) -> Any:
        job = self[0]
        self.remove(job)
        return job

    def remove(self, job: Any) -> None:
        self._items.pop(job)[2] = None
        while self._heap and self._heap[0][2] is None:
            heappop(self._heap)

    def clear(self) -> None:
        self._heap.clear()
        self._items.clear()

    def __getitem__(self, index: int) -> Any:
        return self._heap[0][2] if index == 0 else [*self][index]

    def __contains__(self, job: object) -> bool:
        return job in self._items

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Any]:
        return (item[2] for item in sorted(self._items.values()))


def withdraw(band: Any, job: Any, near: int = 0) -> int | None:
    """Take a job out of a band, and return where it stood, or None if it was not there.

    The search spreads from the back and from the position `near`, so that it is usually short.
    """
    if not isinstance(band, deque):
        if job not in band:
            return None
        band.remove(job)
        return 0
    reach = 1
    while True:
        for start, stop in (near - reach, near + reach), (len(band) - reach, len(band)):
            with suppress(ValueError):
                index = band.index(job, max(0, start), stop)
                del band[index]
                return index
        if reach >= len(band):
            return None
        reach *= 8
