"""Jobs, which a dispatcher picks from, and the first-in, first-out queue in which they stand."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf
from typing import TYPE_CHECKING, Any

from .checks import TICKS, rounded

if TYPE_CHECKING:
    from .actor import Actor


class Job:
    """A tasklet that is ready, or a message that waits for its agent.

    A policy sees it as an `Entry`. It stands in at most one queue at a time.
    """

    def __init__(self) -> None:
        self.queue: JobQueue | None = None
        self.before: Job | None = None  # its neighbours in that queue
        self.after: Job | None = None
        self.run_word: int = 0  # what the trace records when its step starts
        self.ready_since: float = 0.0
        self.rank: float = 0.0  # as the policy gave it when the job joined its band
        self._account: Any = None

    @property
    def actor(self) -> Actor:
        """Who does the job: the tasklet itself, or the agent that the message is for."""
        raise NotImplementedError

    def begin(self) -> Actor:
        """The job has been picked and has left its band. Return the actor that is to run."""
        return self.actor

    def take_rank(self, rank: float) -> None:
        """The job is about to join a band that the policy keeps in order of rank."""
        self.rank = rank

    def step_aside(self) -> None:
        """Leave the band until the actor, which is busy on another worker, is free."""
        raise NotImplementedError

    def leave_queue(self) -> None:
        if self.queue is not None:
            self.queue.remove(self)

    # What a policy reads.

    @property
    def name(self) -> str:
        return self.actor.name

    @property
    def priority(self) -> int:
        return self.actor.level

    @property
    def tickets(self) -> int:
        return self.actor.shares

    @property
    def deadline(self) -> float | None:
        return None

    @property
    def period(self) -> float | None:
        return None

    @property
    def remaining(self) -> float:
        return inf

    @property
    def worked(self) -> float:
        return self.actor.ticks_worked / TICKS

    @property
    def waited(self) -> float:
        return rounded(self.actor.engine.clock.now - self.ready_since)

    @property
    def account(self) -> Any:
        """Whatever the policy keeps of it. An agent's messages may share their agent's."""
        return self._account

    @account.setter
    def account(self, value: Any) -> None:
        self._account = value


class JobQueue:
    """A linked list of jobs, so that any of them can leave in constant time.

    To ask whether a job is in it, write `job.queue is queue`. It has no `__contains__`, which mypyc
    would wrongly call for `queue in queues`.
    """

    def __init__(self) -> None:
        self.size: int = 0
        self.head: Job | None = None
        self.tail: Job | None = None

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[Job]:
        job = self.head
        while job is not None:
            following = job.after
            yield job
            job = following

    def first(self) -> Job:
        if self.head is None:
            raise IndexError("the queue is empty")
        return self.head

    def first_of(self, actor: Actor) -> Job | None:
        """Return the first of an actor's jobs."""
        for job in self:
            if job.actor is actor:
                return job
        return None

    def total_weight(self) -> int | None:
        """Return the sum of the weights that the policy gave the jobs, if the queue keeps it."""
        return None

    def append(self, job: Job) -> None:
        self.insert(job, False)

    def appendleft(self, job: Job) -> None:
        self.insert(job, True)

    def insert(self, job: Job, front: bool) -> None:
        """Add a job at the front or at the back. It leaves any queue that it was in."""
        if job.queue is not None:
            job.queue.remove(job)
        before = None if front else self.tail
        after = self.head if front else None
        job.queue, job.before, job.after = self, before, after
        if before is None:
            self.head = job
        else:
            before.after = job
        if after is None:
            self.tail = job
        else:
            after.before = job
        self.size += 1

    def remove(self, job: Job) -> None:
        before, after = job.before, job.after
        if before is None:
            self.head = after
        else:
            before.after = after
        if after is None:
            self.tail = before
        else:
            after.before = before
        job.queue = job.before = job.after = None
        self.size -= 1

    def discard(self, job: Job) -> bool:
        """Remove a job if it is here, and say whether it was."""
        if job.queue is not self:
            return False
        self.remove(job)
        return True

    def clear(self) -> None:
        while self.head is not None:
            self.remove(self.head)
