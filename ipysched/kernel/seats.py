"""Which worker a job may have and gets, where that matters: under affinity, or a switch cost."""

from collections import deque
from collections.abc import Callable, Iterable
from itertools import chain, islice
from typing import Any

from ..trace import kinds
from .checks import TICKS
from .clock import Reminder
from .policy import Band, Reason
from .queues import Eligible, first_of

Job = Any


def must_wait(actor: Any) -> bool:
    """Say whether handlers on other workers keep an agent's queued demand from starting."""
    return bool(actor.busy if actor.lane is None else actor.lane.is_blocked())


class _Switch(Reminder):
    """A worker on its way to an actor, whose job stays in its band meanwhile."""

    def __init__(self, seats: "Seats", job: Job, worker: int) -> None:
        super().__init__(f"the switch to {job.name}", self._arrive, job.actor.weight)
        self.seats, self.job, self.worker = seats, job, worker
        self.since, self.joined = seats.dispatch.clock.now, seats.dispatch.joined

    def _arrive(self) -> None:
        self.seats.arrived.append(self)
        self.seats.dispatch.attend(always=True)


class Seats:
    """A dispatcher has one only if it needs one."""

    def __init__(self, dispatch: Any) -> None:
        self.dispatch = dispatch
        self.cost = 0  # of a switch, in ticks
        self.pinned = False  # some tasklet has an affinity
        self.last: dict[int, Any] = {}  # by worker, the actor that it ran last
        self.awaited: set[Any] = set()  # the actors to which a worker is switching
        self.arrived: deque[_Switch] = deque()
        self.reserved: int | None = None  # the worker for the dispatcher's `chosen`
        self.switch: _Switch | None = None  # and the switch that brought it

    # Who can run.

    def _free_for(self, actor: Any) -> Iterable[int]:
        return (worker for worker in actor.affinity if worker not in self.dispatch.taken)

    def _only(self, bands: list[Band], fits: Callable[[Any], bool]) -> list[Band]:
        def test(job: Job) -> bool:
            return not (job.actor in self.awaited or must_wait(job.actor)) and fits(job.actor)

        views = (Band(each.priority, Eligible(each._queue, test), each._weigh) for each in bands)
        return [band for band in views if band._queue]

    def suits(self, actor: Any, running: Any) -> bool:
        """Say whether an actor could have a running one's worker."""
        return actor not in self.awaited and running.worker in (actor.affinity or [running.worker])

    def eligible(self, bands: list[Band], instead_of: Any) -> list[Band]:
        """Return of each band those who could have a free worker, or a running tasklet's."""
        if not (self.awaited or self.pinned):
            return bands
        if instead_of is not None:
            return self._only(bands, lambda each: self.suits(each, instead_of))
        if not self.dispatch.free:
            return []
        return self._only(
            bands, lambda each: each.affinity is None or any(True for _ in self._free_for(each))
        )

    def rivals(self, bands: list[Band], me: Any) -> list[Band]:
        """Of those who could have a running tasklet's worker, leave out any with another free."""
        free = self.dispatch.free
        if len([*islice(chain.from_iterable(bands), free)]) == free:
            return bands
        return self._only(
            bands, lambda each: bool(each.affinity) and [*self._free_for(each)] == [me.worker]
        )

    def worker_for(self, actor: Any) -> int:
        """Return the lowest free worker that it may use, unless another saves a switch."""
        own: int = actor.worker
        if own not in self.dispatch.taken and actor == self.last.get(own):
            return own
        return int(
            self.dispatch.lowest_free() if actor.affinity is None else min(self._free_for(actor))
        )

    # Switching.

    def can_start(self) -> bool:
        """Have a job `chosen` that can start now, and begin the switches to those that cannot."""
        dispatch = self.dispatch
        if self.reserved is not None and dispatch.chosen in dispatch.chosen.actor.band:
            return True
        self.reserved = self.switch = None
        while self.arrived:
            if self._end_switch(self.arrived.popleft()):
                return True
        while dispatch.has_pick():
            job = dispatch.pick()
            worker = self.worker_for(job.actor)
            if not self.cost or self.last.setdefault(worker, job.actor) is job.actor:
                dispatch.chosen, self.reserved = job, worker
                return True
            self._begin_switch(job, worker)
        return False

    def _begin_switch(self, job: Job, worker: int) -> None:
        dispatch = self.dispatch
        dispatch.free -= 1
        dispatch.taken.add(worker)
        self.awaited.add(job.actor)
        self.last[worker] = job.actor
        dispatch.clock.set(_Switch(self, job, worker), self.cost)
        dispatch.recorder.valued(job.actor.word + kinds.SWITCH, self.cost / TICKS)

    def _end_switch(self, switch: _Switch) -> bool:
        """Its job may have gone meanwhile: a tasklet killed, or a demand dropped."""
        dispatch, actor = self.dispatch, switch.job.actor
        dispatch.release(switch.worker)
        self.awaited.remove(actor)
        job = switch.job if actor.can_wait else first_of(actor.band, actor)
        if job is None or actor.ended:
            return False
        dispatch.chosen, self.reserved, self.switch = job, switch.worker, switch
        return True

    def seat(self) -> int:
        """Return the worker for the job that is starting."""
        worker, self.reserved = self.reserved, None
        assert worker is not None
        return worker

    def qualify(self, reason: Reason) -> Reason:
        """Return a policy's reason for the job that is starting, so that it is still true."""
        if self.switch is not None and self.switch.joined != self.dispatch.joined:
            return "it was picked at {}, and the switch to it has now ended", self.switch.since
        if self.pinned:
            return f"{reason[0]}, counting only those that may use a free worker", *reason[1:]
        return reason
