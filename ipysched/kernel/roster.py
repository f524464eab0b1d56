"""Who and what takes part in a run."""

from collections.abc import Callable, Iterator
from random import Random
from typing import Any

from .dispatch import Dispatch


class Roster:
    """A run's tasklets and dispatchers, and what must be handed on or closed when it ends."""

    def __init__(self, main: Dispatch) -> None:
        self.main = main
        self.dispatches: dict[Any, Dispatch] = {None: main}  # by the user's `Dispatcher`
        self.declared: dict[str, Any] = {}  # those that have a name
        self.tasks: dict[Any, None] = {}  # alive, oldest first
        self.foreseen = 0  # the host has been told to expect so many
        self.room = 0  # so many are within that, and within the limit
        self.awaited = 0  # of those, the ones that are not daemons
        self.stepped = 0  # and the async ones
        self.codes: dict[int, Any] = {}  # by its id, what `spawn` has read from some code
        # What was made since the last run, and the function of it and an engine that moves it.
        self.newcomers: dict[Any, Callable[[Any, Any], None]] = {}
        self.shelf: dict[Any, list[Any]] = {}  # contents of resources that another run has used
        self.first_rules = False  # jobs are ranked as they were when version 1 tokens were made
        self.on_close: dict[Any, None] = {}

    def queued(self) -> Iterator[Any]:
        """Yield every job that is ready."""
        for dispatch in self.dispatches.values():
            for queue in dispatch.queues:
                yield from queue

    def only_daemons_ready(self) -> bool:
        return not any(job.actor.weight for job in self.queued())

    def stuck(self) -> list[Any]:
        """Return the tasklets that are proven never to go on, unless one is killed."""
        proofs: dict[Any, bool] = {}
        return [task for task in self.tasks if is_stuck(task, proofs)]


def is_stuck(task: Any, proofs: dict[Any, bool]) -> bool:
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


class Dice:
    """A run's sources of random numbers."""

    def __init__(self, seed: int | None) -> None:
        self.seed = seed
        self.streams: dict[str | None, Random] = {}
        self.sources: dict[str, int] = {}  # how many of each name have had a stream for arrivals

    def stream(self, name: str | None) -> Random:
        """Return the source of this name. None is the policies' own."""
        if name not in self.streams:
            self.streams[name] = Random(None if self.seed is None else repr((self.seed, name)))
        return self.streams[name]
