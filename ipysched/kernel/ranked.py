"""A ready queue that is ordered by rank."""

from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from itertools import count
from typing import Any

from .actor import Job


class RankedQueue:
    """Stands in for a band's deque under a `Ranking`. Front and back only break ties."""

    def __init__(self, rank: Callable[[Job], float]) -> None:
        self._rank = rank
        self._heap: list[list[Any]] = []  # [rank, ticket, job or None]; the top is never None
        self._items: dict[Job, list[Any]] = {}
        self._tickets = count(1)

    def _push(self, job: Job, ticket: int) -> None:
        item = self._items[job] = [self._rank(job), ticket, job]
        heappush(self._heap, item)

    def append(self, job: Job) -> None:
        self._push(job, next(self._tickets))

    def appendleft(self, job: Job) -> None:
        self._push(job, -next(self._tickets))

    def popleft(self) -> Job:
        job = self[0]
        self.remove(job)
        return job

    def remove(self, job: Job) -> None:
        self._items.pop(job)[2] = None
        while self._heap and self._heap[0][2] is None:
            heappop(self._heap)

    def clear(self) -> None:
        self._heap.clear()
        self._items.clear()

    def __getitem__(self, index: int) -> Job:
        job: Job = self._heap[0][2] if index == 0 else [*self][index]
        return job

    def __contains__(self, job: Job) -> bool:
        return job in self._items

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Job]:
        return (item[2] for item in sorted(self._items.values()))
