"""Who and what takes part in a run."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .actor import Actor
    from .dispatch import Dispatch
    from .jobs import Job
    from .task import Task


class Roster:
    """A run's tasklets and dispatchers, and what must be handed on or closed when it ends."""

    def __init__(self, main: Dispatch) -> None:
        self.main = main
        self.dispatches: dict[object, Dispatch] = {None: main}  # by the user's `Dispatcher`
        self.declared: dict[str, Any] = {}  # each `Dispatcher` that has a name
        self.tasks: dict[Task, None] = {}  # those that are alive, oldest first
        self.awaited = 0  # how many of those are not daemons
        self.async_tasks = 0  # and how many are async
        self.foreseen = 0  # the host has been told to expect so many tasks
        self.recheck_at = 0  # with fewer tasks than this, neither that nor a limit is reached
        self.codes: dict[int, Any] = {}  # by its id, what `spawn` has read from some code
        # What was made since the last run, each with a function that moves it to another engine.
        self.newcomers: dict[Any, Callable[[Any, Any], None]] = {}
        self.shelf: dict[Any, list[Any]] = {}  # this run's state of resources that another is using
        self.first_rules = False  # a replay token of version 1 needs the ranks of its time
        self.on_close: dict[Any, None] = {}  # what is closed with the run

    def use_first_rules(self) -> None:
        self.first_rules = True

    def queued(self) -> Iterator[Job]:
        """Yield every job that is ready."""
        for dispatch in self.dispatches.values():
            for queue in dispatch.queues:
                yield from queue

    def any_ready(self) -> bool:
        return any(dispatch.any_ready() for dispatch in self.dispatches.values())

    def only_daemons_ready(self) -> bool:
        return not any(job.actor.weight for job in self.queued())

    def stuck(self) -> list[Task]:
        """Return the tasklets that are proven never to go on, unless one is killed."""
        proofs: dict[Actor, bool] = {}
        return [task for task in self.tasks if is_stuck(task, proofs)]


def is_stuck(task: Actor, proofs: dict[Actor, bool]) -> bool:
    """Say whether a tasklet needs one that has ended, or that needs it in turn, however far on.

    `proofs` keeps what is known, so that asking about every tasklet takes linear time.
    """
    if task in proofs:
        return proofs[task]
    path, proofs[task] = [(task, iter(task.needs()))], True  # to meet one on the path is a cycle
    while path:
        needed = next(path[-1][1], None)
        if needed is None:
            proofs[path.pop()[0]] = False
        elif needed.ended or proofs.get(needed):
            return True
        elif needed not in proofs:
            proofs[needed] = True
            path.append((needed, iter(needed.needs())))
    return False
