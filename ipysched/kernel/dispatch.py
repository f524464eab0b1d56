"""One dispatcher in one run: its bands, its workers, and the policy between them."""

from collections import deque
from collections.abc import Callable
from copy import copy
from heapq import heappop, heappush
from itertools import compress, takewhile
from operator import attrgetter
from random import Random
from typing import Any

from ..trace import kinds
from ..trace.recorder import Recorder
from ..trace.text import brief
from ..trace.trace import DISPATCHER_SHIFT, DispatcherInfo
from .checks import BANDS, TICKS, priority_of, ticks_of
from .clock import Clock, Reminder
from .controls import Controls
from .policy import Band, Policy, hooks_of, queue_for
from .queues import first_of, withdraw
from .reasons import record_note, record_reason
from .seats import Seats, must_wait

Job = Any  # a tasklet or a demand. Its `actor` is the tasklet itself, or the demand's agent.
_can_wait = attrgetter("can_wait")


class Dispatch:
    """A worker counts as taken only while its holder is in `work`: other code takes no time.

    It is *plain* if it has one worker, and a policy that takes the front of the first queue and
    needs to hear of nothing. The engine then takes from `queues` by itself. A pool of tasklets
    under such a policy is *direct*: it has workers to number, but need not ask the policy.
    """

    __slots__ = (
        "agenda", "alert", "bands", "batch", "by_priority", "choosy", "chosen", "clock", "direct",
        "entrances", "express", "facts", "favoured", "fifo", "free", "fronts", "has_agents",
        "holders", "id", "idle", "joined", "joining", "listens", "noting", "plain", "policy",
        "pool", "queues", "ranked", "recorder", "reminder", "rung", "seats", "simple", "spare",
        "stirs", "taken", "timed", "unlisted", "vary", "victim", "workers",
    )  # fmt: skip

    def __init__(
        self,
        name: str,
        clock: Clock,
        recorder: Recorder,
        agenda: deque["Dispatch"],
        vary: Callable[["Dispatch", Any], Job] | None,
    ) -> None:
        self.clock, self.recorder, self.agenda = clock, recorder, agenda
        self.vary = vary  # under `explore`, returns any job of a queue that could go first
        self.id = len(recorder.dispatchers)
        self.facts = self.id << DISPATCHER_SHIFT  # its part in those of each actor
        recorder.dispatchers.append(DispatcherInfo(name, ""))
        self.holders: dict[Any, None] = {}  # those in `work`, unless it is plain
        self.taken: set[int] = set()  # the numbers of the workers that are not free
        self.idle = self.alert = True  # it is not on the agenda; it must hear of each ready job
        self.chosen: Job = None  # picked ahead, and still in its band
        self.favoured: Job = None  # goes first in its band, whatever the policy's order
        self.victim: Job = None  # preempted, only to be picked again
        self.stirs = 0  # changes that `pick` has not been asked about
        self.reminder = Reminder("aging", self.attend)
        self.bands: list[Band] = []  # those in use, highest first
        self.queues: list[Any] = []  # theirs
        self.by_priority: list[Any] = [None] * BANDS
        self.rung = False  # the policy's timer has fired
        self.has_agents = False
        self.joined, self.joining = 0, False  # how many jobs have joined a band; one is doing so
        self.express: Any = ()  # if plain, the first queue

    def configure(self, policy: Policy, workers: int, random: Callable[[], Random]) -> None:
        """Take a policy and workers, before anything is queued."""
        self.free = self.workers = workers
        if policy.on_begin is not None:
            policy = copy(policy)
            policy.dispatcher = Controls(self, random)
            policy.on_begin()  # type: ignore[misc]
        self.policy = policy
        self.seats: Seats | None = None
        self.fifo, self.batch = "agent", 1  # how its agents queue
        # Where a new actor finds its band, without a call of `admit`.
        self.entrances = self.by_priority if policy.first_band is None else [None] * BANDS
        self.spare: list[int] = [*range(workers)]  # a heap, with every free worker in it
        self.unlisted: set[int] = set()
        self.pool = workers > 1
        self.ranked = policy.rank is not None
        hooks = hooks_of(policy)
        self.noting = "note_for" in hooks and self.recorder.recording
        self.listens = "on_stop" in hooks
        # Work is counted out in parts wherever it can be cut short, or the policy may ask.
        self.timed = bool(hooks or policy.quantum or policy.preemptive or self.ranked)
        self.fronts = policy.picks_front
        self.simple = self.fronts and not (self.timed or self.pool)
        self.timed |= not self.fronts
        self.choosy = False  # a free worker may not suit a ready job
        self.plain = self.simple and self.vary is None
        self.direct = self.pool and not self.timed and self.vary is None  # until an agent joins
        captions = tuple(map(policy.caption, range(BANDS)))
        infos = self.recorder.dispatchers
        infos[self.id] = DispatcherInfo(
            infos[self.id].name, brief(policy), workers, policy.banded, policy.grounds, captions
        )

    def queue_of(self, priority: int) -> Any:
        """Return a priority's queue, which is made on first use."""
        if self.by_priority[priority] is None:
            queue = self.by_priority[priority] = queue_for(self.policy)
            if not self.policy.banded:
                self.by_priority[:] = [queue] * BANDS
            self.bands.append(Band(priority, queue, self.policy.weight_for))
            self.bands.sort(key=lambda band: -band.priority)
            self.queues = [band._queue for band in self.bands]
            self.express = self.queues[0] if self.plain else ()
        return self.by_priority[priority]

    def admit(self, actor: Any) -> Any:
        """Return the band of a new actor, whose priority the policy may set."""
        if self.policy.first_band is not None:
            actor.level = priority_of(self.policy.first_band)
        return self.queue_of(actor.level)

    def need_seats(self) -> Seats:
        """From now on, it matters which worker a job gets."""
        if self.seats is None:
            self.seats, self.choosy = Seats(self), True
            self.take_every_job()
        return self.seats

    def expect_agents(self) -> None:
        """From now on, a job may be a demand, which must wait while its agent is busy."""
        self.has_agents, self.direct = True, False
        self.choosy |= self.pool

    def take_every_job(self) -> None:
        """From now on, no slice may start without a call of `take`."""
        self.plain = self.simple = self.direct = False
        self.alert, self.express = True, ()

    def pin(self, tasklet: Job) -> None:
        """Check a new tasklet's affinity, and prepare to honour it."""
        if tasklet.affinity[-1] >= self.workers:
            raise ValueError(
                f"{tasklet.stem} cannot use worker {tasklet.affinity[-1]}: they are numbered from "
                f"0, and {self.recorder.dispatchers[self.id].name!r} has {self.workers}"
            )
        if len(tasklet.affinity) < self.workers:
            self.need_seats().pinned = True

    # Joining a band. The event that says so is recorded after the call.

    def add(self, job: Job) -> None:
        """Put a job at the back of its band. If not `alert`, a bare `append` does the same."""
        if not (self.plain or self.direct):
            self._prepare(job)
            self.stirs += 1
            self.victim = None
        job.actor.band.append(job)
        if self.idle:
            self.idle, self.alert = False, not self.plain
            self.agenda.append(self)

    def add_front(self, job: Job, favoured: bool = False) -> None:
        """Put a job at the front of its band. A `favoured` one stays first under any policy."""
        if not self.plain:
            self._prepare(job, front=True)
            if favoured:
                self.favoured = job
        job.actor.band.appendleft(job)

    def add_back(self, job: Job) -> None:
        """Do as `add` does, for a running tasklet that has said who is next."""
        self._prepare(job)
        job.band.append(job)

    def _prepare(self, job: Job, front: bool = False) -> None:
        job.ready_since = self.clock.now
        self.joined += 1
        if not self.timed:
            return
        self.joining = True
        self.policy.on_ready(job, front)
        self.joining = False
        if self.ranked:
            job.rank = self.policy.rank(job)  # type: ignore[misc]
            if job.actor is not job and job.actor.lane is None:  # an agent's demands keep order
                job.rank = job.actor.rank = max(job.rank, job.actor.rank_to_follow())
            self.recorder.valued(kinds.RANK, job.rank)
        if self.noting:
            record_note(self, job)

    def turn_to(self, target: Job, last: bool) -> None:
        """Bring a ready tasklet to the front, by moving those ahead of it to the back.

        Ranks and the order of demands must hold, so where there are any, it just goes first.
        """
        band = target.band
        ahead = [] if last or self.ranked else [*takewhile(lambda job: job is not target, band)]
        for job in ahead if all(job.actor is job for job in ahead) else ():
            band.append(band.popleft())
            job.record(kinds.WAKE)
        withdraw(band, target)
        self.add_front(target, favoured=True)
        target.record(kinds.FRONT)

    def attend(self, always: bool = False) -> None:
        """Ranks have changed, which can call for a preemption. `always`: look in any case."""
        self.stirs += 1
        self.victim = None
        if self.idle and (always or self.policy.preemptive):
            self.idle = False
            self.agenda.append(self)

    # Who gives way.

    def alike(self, one: Job, other: Job) -> bool:
        """Say whether the policy ranks two jobs of one band the same."""
        rank = self.policy.rank
        return rank is None or rank(one) == rank(other)

    def are_peers(self, me: Job, partner: Job) -> bool:
        """Say whether two tasklets are of one band on one worker, where preference decides."""
        together = me.band is partner.band and not self.pool
        return together and self.policy.hands_over and self.alike(me, partner)

    def ready_bands(self, instead_of: Job = None) -> list[Band]:
        """Return the bands, with those who could run: on a free worker, or `instead_of` one."""
        if self.pool and self.has_agents:
            self._set_busy_aside()
        bands = [*compress(self.bands, self.queues)]
        return bands if self.seats is None else self.seats.eligible(bands, instead_of)

    def _set_busy_aside(self) -> None:
        """Keep an agent off a second worker. Its demands return one by one, as it gets free."""
        for queue in self.queues:
            while queue and must_wait(queue[0].actor):
                if queue[0].actor.lane is not None:
                    queue[0].actor.lane.recall()
                    continue
                job = queue.popleft()
                if job.actor.aside is None:
                    job.actor.aside, job.actor.follows_up = deque(), True
                job.actor.aside.append(job)

    def must_give_way(self, me: Job, ask: bool = True) -> bool:
        """Say whether the policy displaces a running tasklet at a scheduling point.

        Without `ask`, the answer is yes wherever only `pick` could tell.
        """
        if self.plain:
            for queue in self.queues:
                if queue is me.band or queue:
                    return queue is not me.band
        bands = self.ready_bands(me)
        if self.seats is not None:
            bands = self.seats.rivals(bands, me)
        elif self.pool and sum(map(len, bands)) < self.free:
            return False
        if not bands:
            return False
        verdict = self.policy.displaces(me, bands)
        if verdict is None:
            own = self.by_priority[bands[0].priority] is me.band
            alone = len(bands) == 1 and own and not self.ranked
            return not alone and (not ask or self._loses_pick(me))
        return verdict

    def _loses_pick(self, running: Job) -> bool:
        running.ready_since = self.clock.now
        if self.policy.rank is not None:
            running.rank = self.policy.rank(running)
        running.band.appendleft(running)
        try:
            job = self._ask(running)
        finally:
            withdraw(running.band, running)
        if job is not running:
            self.chosen = job  # a policy may count its picks, so it is not asked a second time
        return job is not running

    def can_start(self) -> bool:
        """Say whether a slice can start now, preempting for it if the policy would."""
        if self.rung:
            self.rung = False
            self.policy.on_timer()
        if self.seats is not None:
            return self.seats.can_start()
        if self.chosen is None and not any(self.queues):
            return False
        return self.has_pick()

    def has_pick(self) -> bool:
        """Say whether there is a job for a free worker, if need be after a preemption."""
        if self.chosen is not None:
            if self.free and self.chosen in self.chosen.actor.band:
                return True
            self.chosen = None
        if self.free and (self.ready_bands() if self.choosy else any(self.queues)):
            return True
        return self.policy.preemptive and any(self.queues) and self._preempt()

    def _preempt(self) -> bool:
        policy = self.policy
        working = [*filter(_can_wait, reversed(self.holders))]
        if len(working) > 1:
            working.sort(key=policy.urgency)
        bands = self.ready_bands() if self.seats is None else []
        if self.seats is None and not bands:
            return False
        for tasklet in working:
            if self.seats is not None and not (bands := self.ready_bands(tasklet)):
                continue
            # A policy is not asked again until something changes, or one that picks at random
            # would preempt for ever at one time.
            verdict = tasklet is not self.victim and policy.displaces(tasklet, bands)
            if verdict or (verdict is None and self.stirs > 0 and self._loses_pick(tasklet)):
                self.victim = None if self.fronts else tasklet
                tasklet.preempt()
                return True
        if working:
            self.stirs = 0
            if bands and (time := policy.reconsiders(working[0], bands)) is not None:
                self.clock.cancel(self.reminder)
                self.clock.set(self.reminder, max(1, ticks_of(time, "a time") - self.clock.tick))
        return False

    # Workers.

    def occupy(self, actor: Any) -> None:
        """Count an actor's worker as taken."""
        actor.has_worker = True
        self.free -= 1
        if self.pool:
            self.taken.add(actor.worker)

    def vacate(self, actor: Any) -> None:
        """Free the worker that an actor has held, if it has."""
        if actor.has_worker:
            actor.holding = actor.has_worker = False
            self.holders.pop(actor, None)
            if self.pool:
                self.release(actor.worker)
            else:
                self.free += 1

    def release(self, worker: int) -> None:
        self.free += 1
        self.taken.discard(worker)
        if worker in self.unlisted:
            self.unlisted.remove(worker)
            heappush(self.spare, worker)

    def lowest_free(self) -> int:
        spare = self.spare
        while spare[0] in self.taken:
            self.unlisted.add(heappop(spare))
        return spare[0]

    def charge(self, job: Job, ticks: int) -> None:
        """Count work that a job has done."""
        job.actor.spent += ticks
        self.policy.on_work(job, ticks / TICKS)

    # Picking.

    def _ask(self, running: Job = None) -> Job:
        if self.fronts and running is None and not self.choosy:
            queue = self.queues[0] or next(filter(None, self.queues))
            return queue[0] if self.vary is None else self.vary(self, queue)
        bands = self.ready_bands(running)
        picked: Any = bands[0] if self.fronts else self.policy.pick(tuple(bands))
        if isinstance(picked, Band) and picked in bands:
            if self.vary is None or picked.front is running:
                return picked.front
            return self.vary(self, picked._queue)
        actor: Any = getattr(picked, "actor", None)
        if getattr(actor, "dispatch", None) is not self or picked not in actor.band:
            raise TypeError(
                f"{type(self.policy).__name__}.pick returned {brief(picked)}: "
                "return one of the bands that it was given, or an entry of one"
            )
        if actor is picked or actor.busy:
            return picked if actor is picked else actor.band[0]
        return first_of(actor.band, actor)  # an agent's messages keep their order

    def pick(self) -> Job:
        """Return the job that is next, and leave it in its band."""
        job, self.chosen = self.chosen, None
        favoured = self.favoured
        if job is None:
            job = self._ask()
            if favoured is not None and favoured.band is job.actor.band and not self.ranked:
                job = favoured if favoured in job.actor.band else job
        return job

    def take(self) -> Job:
        """Take the job that the policy picks, give it a worker, and record why."""
        if self.direct and self.chosen is None and self.favoured is None:
            job = (self.queues[0] or next(filter(None, self.queues))).popleft()
            job.worker = worker = self.lowest_free()
            self.recorder.log.append(worker << kinds.BITS | kinds.WORKER)
            return job
        job = self.pick()
        favoured = job is self.favoured
        self.favoured, self.victim = None, job if job is self.victim else None
        self.stirs = max(0, self.stirs - 1) if self.pool else 0
        actor = job.actor
        if type(actor.band) is not deque:
            actor.band.remove(job)
        elif actor.band[0] is job:
            actor.band.popleft()
        else:
            withdraw(actor.band, job)
        worker = self.seats.seat() if self.seats else self.lowest_free() if self.pool else 0
        if self.timed or self.seats:
            self.policy.on_start(job)
            if actor is job:
                self.grant_quantum(job)
            if self.recorder.recording:
                record_reason(self, job, favoured)
        if actor is not job and actor.lane is not None:
            actor = actor.lane.start(job)
        if self.pool:
            actor.worker = worker
            self.recorder.log.append(worker << kinds.BITS | kinds.WORKER)
        return job

    def grant_quantum(self, tasklet: Job) -> None:
        quantum = self.policy.quantum_for(tasklet)
        tasklet.allowance = None if quantum is None else ticks_of(quantum, "a quantum")
