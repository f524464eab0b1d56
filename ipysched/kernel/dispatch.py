"""One dispatcher in one run: its bands, its workers, and the policy between them."""

from collections import deque
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import takewhile
from typing import Any

from ..trace import kinds
from ..trace.recorder import Recorder
from ..trace.text import brief
from ..trace.trace import DispatcherInfo
from .checks import BANDS, TICKS, ticks_of
from .clock import Clock, Reminder
from .policy import Band, Policy
from .queues import withdraw

Job = Any  # a tasklet or a demand. Its `actor` is the tasklet itself, or the demand's agent.
_HOOKS = ("on_ready", "on_work", "on_stop", "quantum_for")


class Dispatch:
    """A worker counts as taken only while its holder is in `work`: other code takes no time.

    It is *plain* if it has one worker, and a policy that takes the front of the first queue and
    needs to hear of nothing. The engine then takes from `queues` by itself. A pool of tasklets
    under such a policy is *direct*: it has workers to number, but need not ask the policy.
    """

    __slots__ = (
        "agenda", "alert", "bands", "by_priority", "chosen", "clock", "direct", "express",
        "favoured", "free", "holders", "id", "idle", "listens", "plain", "policy", "pool", "queues",
        "ranked", "recorder", "reminder", "simple", "spare", "stirs", "taken", "timed", "unlisted",
        "vary", "victim", "workers",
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
        self.express: Any = ()  # if plain, the first queue

    def configure(self, policy: Policy, workers: int) -> None:
        """Take a policy and workers, before anything is queued."""
        self.policy = policy = policy.fresh()
        self.free = self.workers = workers
        self.spare = [*range(workers)]  # a heap of workers' numbers, with every free one in it
        self.unlisted: set[int] = set()
        self.pool = workers > 1
        self.ranked = policy.rank is not None
        hooks = [name for name in _HOOKS if getattr(type(policy), name) is not vars(Policy)[name]]
        self.listens = "on_stop" in hooks
        # Work is counted out in parts wherever it can be cut short, or the policy may ask.
        self.timed = bool(hooks or policy.quantum or policy.preemptive or self.ranked)
        self.simple = policy.picks_front and not (self.timed or self.pool)
        self.timed |= not policy.picks_front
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
            queue = self.by_priority[priority] = self.policy.queue()
            if not self.policy.banded:
                self.by_priority = [queue] * BANDS
            self.bands.append(Band(priority, queue))
            self.bands.sort(key=lambda band: -band.priority)
            self.queues = [band._queue for band in self.bands]
            self.express = self.queues[0] if self.plain else ()
        return self.by_priority[priority]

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
            self._prepare(job)
            if favoured:
                self.favoured = job
        job.actor.band.appendleft(job)

    def add_back(self, job: Job) -> None:
        """Do as `add` does, for a running tasklet that has said who is next."""
        self._prepare(job)
        job.band.append(job)

    def _prepare(self, job: Job) -> None:
        job.ready_since = self.clock.now
        self.policy.on_ready(job)
        if self.policy.rank is not None:
            job.rank = self.policy.rank(job)
            self.recorder.valued(kinds.RANK, job.rank)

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

    def attend(self) -> None:
        """Ranks have changed, which can call for a preemption."""
        self.stirs += 1
        self.victim = None
        if self.idle and self.policy.preemptive:
            self.idle = False
            self.agenda.append(self)

    # Who gives way.

    def alike(self, one: Job, other: Job) -> bool:
        """Say whether the policy ranks two jobs of one band the same."""
        rank = self.policy.rank
        return rank is None or rank(one) == rank(other)

    def are_peers(self, me: Job, partner: Job) -> bool:
        """Say whether two tasklets are of one band on one worker, where preference decides."""
        return me.band is partner.band and not self.pool and self.alike(me, partner)

    def ready_bands(self) -> list[Band]:
        if self.pool:
            self._set_busy_aside()
        return [band for band in self.bands if band._queue]

    def _set_busy_aside(self) -> None:
        """Keep an agent off a second worker. Its demands return one by one, as it gets free."""
        for queue in self.queues:
            while queue and queue[0].actor.busy:
                job = queue.popleft()
                if job.actor.aside is None:
                    job.actor.aside = deque()
                job.actor.aside.append(job)

    def must_give_way(self, me: Job, ask: bool = True) -> bool:
        """Say whether the policy displaces a running tasklet at a scheduling point.

        Without `ask`, the answer is yes wherever only `pick` could tell.
        """
        if self.plain:
            for queue in self.queues:
                if queue is me.band or queue:
                    return queue is not me.band
        bands = self.ready_bands()
        if not bands or (self.pool and sum(map(len, bands)) < self.free):
            return False
        verdict = self.policy.displaces(me, bands)
        if verdict is None:
            alone = len(bands) == 1 and bands[0]._queue is me.band and not self.ranked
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
        if self.chosen is not None and self.chosen in self.chosen.actor.band:
            return True
        self.chosen = None
        bands = self.ready_bands()
        return bool(bands and (self.free or (self.policy.preemptive and self._preempt(bands))))

    def _preempt(self, bands: list[Band]) -> bool:
        policy = self.policy
        working = [holder for holder in reversed(self.holders) if holder.can_wait]
        working.sort(key=policy.urgency)
        for tasklet in working:
            # A policy is not asked again until something changes, or one that picks at random
            # would preempt for ever at one time.
            verdict = tasklet is not self.victim and policy.displaces(tasklet, bands)
            if verdict or (verdict is None and self.stirs > 0 and self._loses_pick(tasklet)):
                self.victim = None if policy.picks_front else tasklet
                tasklet.preempt()
                return True
        if working:
            self.stirs = 0
            if (time := policy.reconsiders(working[0], bands)) is not None:
                self.clock.cancel(self.reminder)
                self.clock.set(self.reminder, max(1, ticks_of(time, "a time") - self.clock.tick))
        return False

    # Workers.

    def _seat(self, actor: Any) -> None:
        """Give an actor the pool's free worker with the lowest number."""
        spare = self.spare
        while spare[0] in self.taken:
            self.unlisted.add(heappop(spare))
        actor.worker = spare[0]
        self.recorder.log.append(spare[0] << kinds.BITS | kinds.WORKER)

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
            self.free += 1
            self.holders.pop(actor, None)
            self.taken.discard(actor.worker)
            if actor.worker in self.unlisted:
                self.unlisted.remove(actor.worker)
                heappush(self.spare, actor.worker)

    def charge(self, tasklet: Job, ticks: int) -> None:
        """Count work that a tasklet has done."""
        tasklet.spent += ticks
        self.policy.on_work(tasklet, ticks / TICKS)

    # Picking.

    def _ask(self, running: Job = None) -> Job:
        bands = self.ready_bands()
        picked: Any = bands[0] if self.policy.picks_front else self.policy.pick(tuple(bands))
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
        # An agent's messages keep their order, whichever of them was picked.
        return next(job for job in actor.band if job.actor is actor)

    def take(self) -> Job:
        """Take the job that the policy picks, give it a worker, and record why."""
        if self.direct and self.chosen is None and self.favoured is None:
            job = (self.queues[0] or next(filter(None, self.queues))).popleft()
            self._seat(job)
            return job
        job, self.chosen = self.chosen, None
        favoured, policy = self.favoured, self.policy
        if job is None:
            job = self._ask()
            if favoured is not None and favoured.band is job.actor.band and not self.ranked:
                job = favoured if favoured in job.actor.band else job
        self.favoured, self.victim = None, job if job is self.victim else None
        self.stirs = max(0, self.stirs - 1) if self.pool else 0
        actor = job.actor
        if actor.band[0] is job:
            actor.band.popleft()
        else:
            withdraw(actor.band, job)
        if self.pool:
            self._seat(actor)
        if self.timed:
            policy.on_start(job)
            if actor is job:
                quantum = policy.quantum_for(job)
                job.allowance = None if quantum is None else ticks_of(quantum, "a quantum")
            if reason := policy.reason(job):
                self.recorder.phrase(kinds.GROUNDS, reason[0], reason[1:])
        return job
