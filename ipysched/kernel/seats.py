"""Which worker a job may have and gets, where that matters: under affinity, or a switch cost."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from ..trace import kinds
from .checks import TICKS
from .clock import Alarm
from .jobs import Job
from .queues import Band, Filtered

if TYPE_CHECKING:
    from .actor import Actor
    from .dispatch import Dispatch


class Switch(Alarm):
    """A worker on its way to an actor, whose job stays in its band meanwhile."""

    def __init__(self, seats: Seats, job: Job, worker: int) -> None:
        super().__init__()
        self.seats, self.job, self.worker, self.weight = seats, job, worker, job.actor.weight
        self.since, self.arrivals = seats.dispatch.clock.now, seats.dispatch.arrivals

    @property
    def name(self) -> str:
        return f"the switch to {self.job.name}"

    def fire(self) -> None:
        self.seats.arrived.append(self)
        self.seats.dispatch.reconsider(always=True)


class Seats:
    """Assigns one dispatcher's workers to its jobs. Otherwise the lowest free one is used."""

    def __init__(self, dispatch: Dispatch) -> None:
        self.dispatch = dispatch
        self.cost = 0  # of a switch, in ticks
        self.has_pinned = False  # some tasklet has an affinity
        self.last: dict[int, Actor] = {}  # by worker, the actor that it ran last
        self.switching_to: set[Actor] = set()
        self.arrived: deque[Switch] = deque()  # switches that have ended
        self.reserved: int | None = None  # the worker for the dispatcher's `chosen` job
        self.switch: Switch | None = None  # the switch that brought it, if any

    # Who can run.

    def _free_for(self, actor: Actor) -> list[int]:
        """Return the free workers among those that an actor is pinned to."""
        return [worker for worker in actor.affinity if self._is_free(worker)]

    def _is_free(self, worker: int) -> bool:
        return worker < self.dispatch.workers and worker not in self.dispatch.taken

    def _only(self, bands: list[Band], fits: Callable[[Actor], bool]) -> list[Band]:
        def test(job: Job) -> bool:
            actor = job.actor
            return actor not in self.switching_to and not actor.is_held_up() and fits(actor)

        views = [Band(each.priority, Filtered(each._queue, test), each._weigh) for each in bands]
        return [band for band in views if band]

    def suits(self, actor: Actor, running: Actor) -> bool:
        """Say whether an actor could have a running one's worker."""
        is_open = running.worker < self.dispatch.workers
        may_use = not actor.affinity or (is_open and running.worker in actor.affinity)
        return may_use and actor not in self.switching_to

    def eligible(self, bands: list[Band], instead_of: Actor | None) -> list[Band]:
        """Return of each band those who could have a free worker, or a running tasklet's."""
        if not (self.switching_to or self.has_pinned):
            return bands
        if instead_of is not None:
            running = instead_of
            return self._only(bands, lambda each: self.suits(each, running))
        if self.dispatch.free <= 0:
            return []
        return self._only(bands, lambda each: not each.affinity or bool(self._free_for(each)))

    def rivals(self, bands: list[Band], me: Actor) -> list[Band]:
        """Of those who could have a running tasklet's worker, leave out any with another free."""
        free = max(0, self.dispatch.free)
        if len([*islice(chain.from_iterable(bands), free)]) == free:  # enough for all free workers
            return bands
        return self._only(bands, lambda each: self._free_for(each) == [me.worker])

    def worker_for(self, actor: Actor) -> int:
        """Return the lowest free worker that it may use, unless another saves a switch."""
        own = actor.worker
        if self._is_free(own) and actor is self.last.get(own):
            return own
        return min(self._free_for(actor)) if actor.affinity else self.dispatch.lowest_free()

    # Switching.

    def can_start(self) -> bool:
        """Have a job `chosen` that can start now, and begin the switches to those that cannot."""
        dispatch, chosen = self.dispatch, self.dispatch.chosen
        if self.reserved is not None and chosen is not None and chosen.queue is chosen.actor.band:
            return True
        self.reserved = self.switch = None
        while self.arrived:
            if self._end_switch(self.arrived.popleft()):
                return True
        while dispatch.has_pick():
            job = dispatch.pick()
            worker = self.worker_for(job.actor)
            # A worker's first job costs no switch.
            if not self.cost or self.last.setdefault(worker, job.actor) is job.actor:
                dispatch.chosen, self.reserved = job, worker
                return True
            self._begin_switch(job, worker)
        return False

    def _begin_switch(self, job: Job, worker: int) -> None:
        dispatch = self.dispatch
        dispatch.take_worker(worker)
        self.switching_to.add(job.actor)
        self.last[worker] = job.actor
        dispatch.clock.set(Switch(self, job, worker), self.cost)
        dispatch.recorder.valued(job.actor.word + kinds.SWITCH, self.cost / TICKS)

    def _end_switch(self, switch: Switch) -> bool:
        """Its job may have gone meanwhile: a tasklet killed, or a message dropped."""
        dispatch, actor = self.dispatch, switch.job.actor
        dispatch.release_worker(switch.worker)
        self.switching_to.remove(actor)
        job = switch.job if actor.can_wait else actor.band.first_of(actor)
        if job is None or actor.ended:
            return False
        dispatch.chosen, self.reserved, self.switch = job, switch.worker, switch
        return True

    def seat(self) -> int:
        """Return the worker for the job that is starting."""
        worker, self.reserved = self.reserved, None
        assert worker is not None
        return worker

    def qualify(self, text: str, numbers: Any) -> tuple[str, Any]:
        """Return a policy's reason for the job that is starting, so that it is still true."""
        if self.switch is not None and self.switch.arrivals != self.dispatch.arrivals:
            return "it was picked at {}, and the switch to it has now ended", [self.switch.since]
        if self.has_pinned:
            return f"{text}, counting only those that may use a free worker", numbers
        return text, numbers
