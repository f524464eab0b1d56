"""Queues for policies that rank their jobs or draw among them, and what a policy sees of one."""

from __future__ import annotations

import heapq
from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Final

from .checks import count_of
from .jobs import Job, JobQueue

if TYPE_CHECKING:
    from .actor import Actor

heappop: Final = heapq.heappop
heappush: Final = heapq.heappush

Weigh = Callable[[Any], Any]  # a policy's `weight_for`


def weight_of(weigh: Weigh | None, job: Job) -> int:
    return 1 if weigh is None else count_of(weigh(job), "a weight", 1)


class RankedQueue(JobQueue):
    """In order of each job's `rank`. Among equals, `appendleft` goes first and `append` last."""

    def __init__(self, weigh: Weigh | None) -> None:
        super().__init__()
        self.weigh, self.weight = weigh, 0
        # An item is [rank, tie-breaker, job, weight]. A job that leaves is replaced by None, and
        # its item is dropped when it reaches the top of the heap.
        self.heap: list[list[Any]] = []
        self.items: dict[Job, list[Any]] = {}
        self.pushes = 0

    def insert(self, job: Job, front: bool) -> None:
        weight = weight_of(self.weigh, job)
        super().insert(job, front)
        self.pushes += 1
        self.weight += weight
        item = self.items[job] = [job.rank, -self.pushes if front else self.pushes, job, weight]
        heappush(self.heap, item)

    def remove(self, job: Job) -> None:
        super().remove(job)
        item, heap = self.items.pop(job), self.heap
        item[2] = None
        self.weight -= item[3]
        while heap and heap[0][2] is None:
            heappop(heap)
        if len(heap) > 2 * self.size + 64:
            heap[:] = sorted(self.items.values())

    def first(self) -> Job:
        job: Job = self.heap[0][2]
        return job

    def total_weight(self) -> int | None:
        return self.weight

    def __iter__(self) -> Iterator[Job]:
        """Walk down the heap, so that a look at the first few does not sort them all."""
        heap = self.heap
        edge = [(heap[0], 0)] if heap else []
        while edge:
            item, index = heappop(edge)
            if item[2] is not None:
                yield item[2]
            for child in range(2 * index + 1, min(2 * index + 3, len(heap))):
                heappush(edge, (heap[child], child))


class WeightedQueue(JobQueue):
    """In order of arrival, and able to find a job by the weight ahead of it, in logarithmic time.

    Each job has a numbered slot, and the slots have room at both ends. A Fenwick tree holds the
    sums of their weights.
    """

    def __init__(self, weigh: Weigh) -> None:
        super().__init__()
        self.weigh, self.weight = weigh, 0
        self.places: dict[Job, tuple[int, int]] = {}  # each job's slot and weight
        self.messages: dict[Actor, deque[Job]] = {}  # each agent's, in order
        self._lay_out()

    def _lay_out(self) -> None:
        count = 32 << (self.size // 12).bit_length()  # a power of two, under half of it in use
        self.start = self.stop = count // 8  # the slots between these have been used
        self.slots: list[Job | None] = [None] * count
        self.sums = sums = [0] * (count + 1)
        for job in self:
            weight = sums[self.stop + 1] = self.places[job][1]
            self.slots[self.stop], self.places[job] = job, (self.stop, weight)
            self.stop += 1
        for node in range(1, count):
            sums[node + (node & -node)] += sums[node]

    def _add_weight(self, slot: int, weight: int) -> None:
        sums, node = self.sums, slot + 1
        self.weight += weight
        while node < len(sums):
            sums[node] += weight
            node += node & -node

    def insert(self, job: Job, front: bool) -> None:
        weight = weight_of(self.weigh, job)
        job.leave_queue()
        if self.start == 0 or self.stop == len(self.slots):
            self._lay_out()
        super().insert(job, front)
        if front:
            slot = self.start = self.start - 1
        else:
            slot, self.stop = self.stop, self.stop + 1
        self.slots[slot], self.places[job] = job, (slot, weight)
        self._add_weight(slot, weight)
        if job.actor is not job:
            own = self.messages.setdefault(job.actor, deque())
            own.insert(0 if front else len(own), job)

    def remove(self, job: Job) -> None:
        super().remove(job)
        slot, weight = self.places.pop(job)
        self.slots[slot] = None
        self._add_weight(slot, -weight)
        if job.actor is not job:
            self.messages[job.actor].remove(job)
            if not self.messages[job.actor]:
                del self.messages[job.actor]
        if len(self.slots) > 32 * (self.size + 1):
            self._lay_out()

    def first_of(self, actor: Actor) -> Job | None:
        return self.messages[actor][0] if actor in self.messages else None

    def total_weight(self) -> int | None:
        return self.weight

    def past(self, weight: int) -> Job:
        """Return the first job that takes the total from the front above a weight."""
        sums, slot, stride = self.sums, 0, len(self.slots) >> 1
        while stride:
            if sums[slot + stride] <= weight:
                slot += stride
                weight -= sums[slot]
            stride >>= 1
        job = self.slots[slot]
        assert job is not None
        return job


class Filtered(JobQueue):
    """A view of those jobs of another queue that pass a test. It is only for reading."""

    def __init__(self, whole: JobQueue, test: Callable[[Job], bool]) -> None:
        super().__init__()
        self.whole, self.test = whole, test

    def __iter__(self) -> Iterator[Job]:
        return filter(self.test, self.whole)

    def __len__(self) -> int:
        return sum([1 for _ in self])

    def first(self) -> Job:
        return next(iter(self))


class Band:
    """The queue for one priority, as a policy sees it.

    It has a `priority` and a length, and a loop over it gives its entries from the front.
    """

    def __init__(self, priority: int, queue: JobQueue, weigh: Weigh | None) -> None:
        self.priority = priority
        self._queue, self._weigh = queue, weigh

    @property
    def weight(self) -> int:
        """The sum of the weights that the policy gives its entries, or else their number."""
        total = self._queue.total_weight()
        return sum(weight_of(self._weigh, job) for job in self._queue) if total is None else total

    @property
    def front(self) -> Job:
        """The entry that is first in the queue."""
        return self._queue.first()

    def __len__(self) -> int:
        return len(self._queue)

    def __bool__(self) -> bool:
        return self._queue.size > 0 or next(iter(self._queue), None) is not None

    def __iter__(self) -> Iterator[Job]:
        return iter(self._queue)

    def __getitem__(self, index: int) -> Job:
        return self.front if index == 0 else [*self._queue][index]

    def __repr__(self) -> str:
        return f"<band p{self.priority} of {len(self)}>"
