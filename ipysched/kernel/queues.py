"""The queues in which ready jobs stand. Each has the methods of a deque that a band needs."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from heapq import heappop, heappush
from itertools import count, islice
from typing import Any

from .checks import count_of

Weigh = Callable[[Any], int]


def _weight(weigh: Weigh, job: Any) -> int:
    weight = weigh(job)
    return weight if type(weight) is int and weight > 0 else count_of(weight, "a weight", 1)


SHORT = 32  # jobs in a band that is quickest searched from end to end


class _Queue(dict[Any, Any]):
    """Maps each job to its place, so that `len`, `in` and truth call no Python."""

    __slots__ = ()

    def popleft(self) -> Any:
        job = self[0]
        self.remove(job)
        return job

    def remove(self, job: Any) -> None:
        raise NotImplementedError


class RankedQueue(_Queue):
    """In order of each job's `rank`. Front and back break ties."""

    __slots__ = ("_heap", "_tickets", "_weigh", "weight")

    def __init__(self, weigh: Weigh | None) -> None:
        self._heap: list[list[Any]] = []  # [rank, ticket, job or None, weight]; the top has a job
        self._tickets = count(1)
        self._weigh, self.weight = weigh, 0

    def _push(self, job: Any, ticket: int) -> None:
        weight = 1 if self._weigh is None else _weight(self._weigh, job)
        item = self[job] = [job.rank, ticket, job, weight]
        self.weight += weight
        heappush(self._heap, item)

    def append(self, job: Any) -> None:
        self._push(job, next(self._tickets))

    def appendleft(self, job: Any) -> None:
        self._push(job, -next(self._tickets))

    def remove(self, job: Any) -> None:
        item, heap = self.pop(job), self._heap
        item[2] = None
        self.weight -= item[3]
        while heap and heap[0][2] is None:
            heappop(heap)
        if len(heap) > 2 * len(self) + 64:
            heap[:] = sorted(self.values())

    def clear(self) -> None:
        self._heap.clear()
        super().clear()
        self.weight = 0

    def __getitem__(self, index: int) -> Any:
        return self._heap[0][2] if index == 0 else [*self][index]

    def __iter__(self) -> Iterator[Any]:
        """Walk down the heap, so that a look at the first few does not sort them all."""
        heap = self._heap
        edge = [(heap[0], 0)] if heap else []
        while edge:
            item, index = heappop(edge)
            if item[2] is not None:
                yield item[2]
            for child in range(2 * index + 1, min(2 * index + 3, len(heap))):
                heappush(edge, (heap[child], child))


class WeightedQueue(_Queue):
    """In order of arrival, and able to find a job by the weight ahead of it, in logarithmic time.

    A place is a slot and a weight. The slots have room at both ends.
    A Fenwick tree holds the sums of their weights.
    """

    __slots__ = ("_demands", "_first", "_slots", "_stop", "_sums", "_weigh", "weight")

    def __init__(self, weigh: Weigh) -> None:
        self._weigh = weigh
        self.clear()

    def clear(self) -> None:
        super().clear()
        self._demands: dict[Any, deque[Any]] = {}  # by agent
        self._slots: list[Any] = []
        self.weight = 0
        self._lay_out()

    def _lay_out(self) -> None:
        jobs = [job for job in self._slots if job is not None]
        size = 32 << (len(jobs) // 12).bit_length()
        self._first = start = size // 8
        self._stop = start + len(jobs)
        self._slots = [None] * start + jobs + [None] * (size - self._stop)
        self._sums = sums = [0] * (size + 1)
        for slot, job in enumerate(jobs, start):
            sums[slot + 1] = weight = self.pop(job)[1]
            self[job] = slot, weight
        for node in range(1, size):
            sums[node + (node & -node)] += sums[node]

    def _add(self, slot: int, weight: int) -> None:
        sums, node = self._sums, slot + 1
        size = len(sums)
        self.weight += weight
        while node < size:
            sums[node] += weight
            node += node & -node

    def _put(self, job: Any, slot: int, join: Callable[[deque[Any], Any], None]) -> None:
        weight = _weight(self._weigh, job)
        self._slots[slot], self[job] = job, (slot, weight)
        self._add(slot, weight)
        if job.actor is not job:
            join(self._demands.setdefault(job.actor, deque()), job)

    def append(self, job: Any) -> None:
        if self._stop == len(self._slots):
            self._lay_out()
        self._stop += 1
        self._put(job, self._stop - 1, deque.append)

    def appendleft(self, job: Any) -> None:
        if not self._first:
            self._lay_out()
        self._first -= 1
        self._put(job, self._first, deque.appendleft)

    def remove(self, job: Any) -> None:
        slot, weight = self.pop(job)
        self._slots[slot] = None
        self._add(slot, -weight)
        if job.actor is not job:
            self._demands[job.actor].remove(job)
            if not self._demands[job.actor]:
                del self._demands[job.actor]
        if len(self._slots) > 32 * (len(self) + 1):
            self._lay_out()

    def past(self, weight: int) -> Any:
        """Return the first job that takes the total from the front above a weight."""
        sums, slot, stride = self._sums, 0, len(self._slots) >> 1
        while stride:
            if sums[slot + stride] <= weight:
                slot += stride
                weight -= sums[slot]
            stride >>= 1
        return self._slots[slot]

    def __getitem__(self, index: int) -> Any:
        if index or not self:
            return [*self][index]
        job = self._slots[self._first]
        return self.past(0) if job is None else job

    def __iter__(self) -> Iterator[Any]:
        return (job for job in self._slots if job is not None)


class Eligible:
    """Those of a queue that pass a test. It cannot be changed."""

    def __init__(self, queue: Any, test: Callable[[Any], bool]) -> None:
        self._queue, self._test = queue, test

    def __getitem__(self, index: int) -> Any:
        return next(iter(self)) if index == 0 else [*self][index]

    def __bool__(self) -> bool:
        return any(True for _ in islice(self, 1))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __iter__(self) -> Iterator[Any]:
        return filter(self._test, self._queue)


def first_of(band: Any, agent: Any) -> Any:
    """Return the first of an agent's demands in a band, or None."""
    demands = band._demands.get(agent, ()) if isinstance(band, WeightedQueue) else band
    return next((job for job in demands if job.actor is agent), None)


def withdraw(band: Any, job: Any, near: int = 0) -> int | None:
    """Take a job out of a band, and return where it stood, or None if it was not there.

    The search spreads from the back and from the position `near`, so that it is usually short.
    """
    if not isinstance(band, deque):
        if job not in band:
            return None
        band.remove(job)
        return 0
    if len(band) <= SHORT and job in band:
        del band[index := band.index(job)]
        return index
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
