"""Simulated threads: bands, workers, and a policy between them."""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from heapq import heappop, heappush
from itertools import takewhile
from typing import TYPE_CHECKING, Any, cast

from ..trace import kinds
from ..trace.text import brief
from ..trace.trace import DispatcherInfo
from .actor import Actor, Job
from .checks import BANDS, count_of, name_of, ticks_of
from .clock import Reminder
from .current import here
from .policies import Band, Policy, Quota, Ranking, policy_of
from .ranked import RankedQueue

if TYPE_CHECKING:
    from .engine import Engine
    from .tasklet import Tasklet

MOST_WORKERS = 100_000


class Dispatcher:
    """A simulated thread, or a pool of them. It can be found by its name, if it has one."""

    def __init__(
        self, name: str | None = None, policy: object = "strict", workers: int = 1
    ) -> None:
        self.name = None if name is None else name_of(name, "a dispatcher")
        self.policy = policy_of(policy)
        self.workers = count_of(workers, "the number of workers", 1)
        if self.workers > MOST_WORKERS:
            raise ValueError(f"{workers:,} workers are too many: the limit is {MOST_WORKERS:,}")
        if name is not None:
            here.engine.declare(self)

    def __repr__(self) -> str:
        return f"Dispatcher({self.name!r}, policy={self.policy!r}, workers={self.workers})"


def withdraw(band: deque[Job], job: Job, near: int = 0) -> int | None:
    """Take a job out of a band, and return where it stood, or None if it was not there.

    The search spreads from the back and from the position `near`, so that it is usually short.
    """
    if not isinstance(band, deque):
        if job not in band:
            return None
        band.remove(job)
        return 0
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


class Dispatch:
    """One dispatcher in one run.

    A worker counts as taken only while its holder is in `work`: other code takes no time.
    """

    __slots__ = (
        "alert", "bands", "by_priority", "chosen", "engine", "express", "favoured", "free",
        "holders", "id", "idle", "plain", "policy", "pool", "quantum", "queues", "ranked",
        "ripening", "simple", "stirs", "taken", "timed", "unlisted", "used", "workers",
        "workers_by_number",
    )  # fmt: skip

    def __init__(self, engine: Engine, name: str, policy: Policy, workers: int) -> None:
        self.engine = engine
        self.id = len(engine.recorder.dispatchers)
        engine.recorder.dispatchers.append(DispatcherInfo(name, "", "", 0))
        self.holders: dict[Any, None] = {}  # those in `work`, unless it is plain
        self.taken: set[int] = set()  # in a pool, the numbers of the workers that are not free
        self.idle = True  # it is not on the agenda, and has nothing to do until told
        self.chosen: Job | None = None  # picked ahead, and still in its band
        self.favoured: Job | None = None  # by a channel's preference
        self.ripening = Reminder("aging", self.attend)
        self.stirs = 0  # changes that the policy has not been asked about
        self.used: set[int] = set()
        self.bands: list[Band] = []  # those in use, highest first
        self.queues: list[deque[Job]] = []
        self.configure(policy, workers)

    def configure(self, policy: Policy, workers: int) -> None:
        """Take a policy and workers, before anything is queued."""
        self.policy = policy = policy.fresh()
        rule = policy.rule
        self.free = self.workers = workers
        self.workers_by_number = [*range(workers)]  # a heap, with every free one in it
        self.unlisted: set[int] = set()
        self.pool = workers > 1
        self.ranked = rule in ("shortest", "deadline")
        self.quantum = ticks_of(policy.quantum or 0, "a quantum")
        self.timed = bool(self.quantum or policy.preemptive or rule in ("shortest", "custom"))
        # A plain dispatcher always takes the front of its first queue, with no call to the policy.
        self.simple = rule in ("strict", "fifo") and not (
            self.timed or self.pool or getattr(policy, "aging", None)
        )
        self.plain = self.simple and self.engine.chooser is None
        self.alert = self.idle or not self.plain  # it must hear of each job that becomes ready
        self.express: deque[Job] = deque()  # if plain, the first queue; else always empty
        self.by_priority: list[deque[Job]]
        if self.ranked:
            self.by_priority = [cast("deque[Job]", RankedQueue(cast(Ranking, policy).rank))] * BANDS
        else:
            self.by_priority = (
                [deque()] * BANDS if rule == "fifo" else [deque() for _ in range(BANDS)]
            )
        infos = self.engine.recorder.dispatchers
        quotas = policy.quotas if isinstance(policy, Quota) and rule == "quota" else ()
        infos[self.id] = DispatcherInfo(infos[self.id].name, brief(policy), rule, workers, quotas)

    def open_band(self, priority: int) -> None:
        self.used.add(priority)
        queue = self.by_priority[priority]
        if not any(queue is known for known in self.queues):
            self.bands.append(Band(priority, queue))
            self.bands.sort(key=lambda band: -band.priority)
            self.queues = [band.entries for band in self.bands]
            if self.plain:
                self.express = self.queues[0]

    def notice(self, job: Job) -> None:
        """A job has joined a band."""
        job.ready_since = self.engine.clock.now
        self.stirs += 1
        if self.idle:
            self.idle = False
            self.alert = not self.plain
            self.engine.agenda.append(self)

    def attend(self) -> None:
        """Ranks have changed, which can call for a preemption."""
        self.stirs += 1
        if self.idle and self.policy.preemptive:
            self.idle = False
            self.engine.agenda.append(self)

    def are_peers(self, me: Actor, partner: Actor) -> bool:
        """Say whether two tasklets are of one band on one worker, where preference decides."""
        if me.band is not partner.band or self.pool:
            return False
        return not self.ranked or self._rank_alike(cast(Job, me), cast(Job, partner))

    def _rank_alike(self, one: Job, other: Job) -> bool:
        policy = cast(Ranking, self.policy)
        return policy.rank(one) == policy.rank(other)

    def ready_bands(self) -> list[Band]:
        if self.pool:
            self._set_busy_aside()
        return [band for band in self.bands if band.entries]

    def _set_busy_aside(self) -> None:
        """Keep an agent off a second worker. Its demands return one by one, as it gets free."""
        for queue in self.queues:
            while queue and queue[0].actor.busy:
                job = queue.popleft()
                if job.actor.aside is None:
                    job.actor.aside = deque()
                job.actor.aside.append(job)

    def can_start(self) -> bool:
        """Say whether a slice can start now, preempting for it if the policy would."""
        if self.chosen is not None and self.chosen in self.chosen.actor.band:
            return True
        self.chosen = None
        bands = self.ready_bands()
        return bool(bands) and (
            bool(self.free) or (self.policy.preemptive and self._preempt(bands))
        )

    def _preempt(self, bands: list[Band]) -> bool:
        if self.policy.rule == "custom" and self.stirs <= 0:
            return False  # or one that picks at random would preempt for ever at one time
        tasklets = [holder for holder in reversed(self.holders) if holder.can_wait]
        if self.ranked:
            tasklets.sort(key=cast(Ranking, self.policy).rank, reverse=True)
        else:
            tasklets.sort(key=lambda tasklet: tasklet.level + tasklet.boost)
        for tasklet in tasklets:
            if self.outranked(tasklet, bands):
                tasklet.unfinished = tasklet.due - self.engine.clock.tick
                tasklet.spent -= tasklet.unfinished
                self.engine.clock.cancel(tasklet)
                self.vacate(tasklet)
                tasklet.record(kinds.PREEMPT)
                self.push_front(tasklet)
                return True
        if tasklets:
            self.stirs = 0
            self._await_aging(tasklets[0], bands)
        return False

    def _await_aging(self, weakest: Tasklet, bands: list[Band]) -> None:
        """Look again when aging will have lifted an entry above a working tasklet."""
        clock, standing = self.engine.clock, weakest.level + weakest.boost
        aging = getattr(self.policy, "aging", None) if self.policy.rule == "strict" else None
        rivals = [band for band in bands if band.priority != weakest.level]
        if aging and rivals and standing < BANDS - 1:
            due = min(b.front.ready_since + (standing + 1 - b.priority) * aging for b in rivals)
            clock.cancel(self.ripening)
            clock.set(self.ripening, max(1, ticks_of(due, "aging") - clock.tick))

    def vacate(self, actor: Actor) -> None:
        """Free the worker that an actor has held for work, if it has."""
        if actor.has_worker:
            actor.holding = actor.has_worker = False
            self.free += 1
            self.holders.pop(actor, None)
            self.taken.discard(actor.worker)
            if actor.worker in self.unlisted:
                self.unlisted.remove(actor.worker)
                heappush(self.workers_by_number, actor.worker)

    def push_front(self, tasklet: Tasklet) -> None:
        tasklet.ready_since = self.engine.clock.now
        tasklet.band.appendleft(tasklet)

    def favour(self, job: Job) -> None:
        """Have the job that has just gone to the front stay first, whatever the policy's order."""
        job.ready_since = self.engine.clock.now
        self.favoured = None if self.plain or self.ranked else job

    def turn_to(self, target: Tasklet, last: bool) -> None:
        """Bring a ready tasklet to the front, by moving those ahead of it to the back.

        Ranks and the order of demands must hold, so where there are any, it just goes first.
        """
        band = target.band
        ahead = [] if last or self.ranked else [*takewhile(lambda job: job is not target, band)]
        for job in ahead if all(job.actor is job for job in ahead) else ():
            band.append(band.popleft())
            job.actor.record(kinds.WAKE)
        withdraw(band, target)
        target.record(kinds.FRONT)
        band.appendleft(target)
        self.favour(target)

    def must_give_way(self, me: Tasklet) -> bool:
        """Say whether the policy displaces a running tasklet at a scheduling point."""
        if self.plain:
            for queue in self.queues:
                if queue is me.band:
                    return False
                if queue:
                    return True
        bands = self.ready_bands()
        if not bands:
            return False
        if self.pool and sum(map(len, bands)) < self.free:
            return False
        if self.policy.rule == "custom" and len(bands) == 1 and bands[0].entries is me.band:
            return False
        return self.outranked(me, bands)

    def outranked(self, tasklet: Tasklet, bands: list[Band]) -> bool:
        if self.policy.rule != "custom":
            return self.policy.displaces(tasklet, bands)
        self.push_front(tasklet)
        try:
            job = self._ask(tasklet)
        finally:
            withdraw(tasklet.band, tasklet)
        if job is not tasklet:
            # A policy may count its picks, so it is not asked a second time.
            self.chosen = job
        return job is not tasklet

    def _ask(self, running: Job | None = None) -> Job:
        bands = self.ready_bands()
        if self.ranked or self.policy.rule == "fifo":
            return self._vary(bands[0]) if self.engine.chooser else bands[0].front
        picked = self.policy.pick(tuple(bands))
        if isinstance(picked, Band) and picked in bands:
            varies = self.engine.chooser and picked.front is not running
            return self._vary(picked) if varies else picked.front
        actor: Any = getattr(picked, "actor", None)
        if self.policy.rule == "custom" and not (
            isinstance(actor, Actor) and actor.dispatch is self and picked in actor.band
        ):
            raise TypeError(
                f"{type(self.policy).__name__}.pick returned {brief(picked)}: "
                "return one of the bands that it was given, or an entry of one"
            )
        if actor.busy:
            return cast(Job, actor.band[0])
        # An agent's messages keep their order, whichever of them was picked.
        return cast(Job, next(job for job in actor.band if job.actor is actor))

    def _vary(self, band: Band) -> Job:
        """Let the chooser order the band."""
        if self.favoured is band.front:
            return band.front
        firsts: dict[Actor, Job] = {}
        for job in band:
            if self.ranked and not self._rank_alike(band.front, job):
                break
            if not job.actor.busy:
                firsts.setdefault(job.actor, job)
        jobs = [*firsts.values()]
        return jobs[self.engine.decide("band", [*firsts])]

    def take(self) -> Job:
        """Take the job that the policy picks, and give it a worker."""
        job, self.chosen = self.chosen, None
        if job is None:
            job = self._ask()
            favoured = self.favoured
            if favoured is not None and favoured.actor.band is job.actor.band:
                job = favoured if favoured in job.actor.band else job
        self.favoured = None
        self.stirs = max(0, self.stirs - 1) if self.pool else 0
        actor = job.actor
        if actor.band[0] is job:
            actor.band.popleft()
        else:
            withdraw(actor.band, job)
        log = self.engine.log
        if self.pool:
            while self.workers_by_number[0] in self.taken:
                self.unlisted.add(heappop(self.workers_by_number))
            actor.worker = self.workers_by_number[0]
            log.append(actor.worker << kinds.BITS | kinds.WORKER)
        actor.boost = (self.policy.rule == "strict" and self.policy.grounds) or 0
        if self.policy.grounds is not None:
            log.append(self.policy.grounds << kinds.BITS | kinds.GROUNDS)
        if self.quantum and actor is job:
            cast("Tasklet", job).turn = 0
        return job
