"""One dispatcher in one run: its bands of ready jobs, its workers, and the policy between them."""

from __future__ import annotations

from copy import copy
from heapq import heappop, heappush
from math import isnan
from typing import TYPE_CHECKING, Any

from ..trace import kinds
from ..trace.text import brief
from ..trace.trace import DISPATCHER_SHIFT, DispatcherInfo
from .checks import BANDS, TICKS, priority_of, ticks_of
from .clock import Reminder
from .controls import Controls
from .hooks import Hooks
from .jobs import Job, JobQueue
from .policy import Policy
from .queues import Band
from .reasons import record_note, record_reason
from .seats import Seats

if TYPE_CHECKING:
    from .actor import Actor
    from .engine import Engine


class Dispatch:
    """A dispatcher's state in one run. The engine asks `can_start`, then calls `pick` and `start`.

    A worker counts as taken only while its holder is in `work`: other code takes no time. A policy
    is *passive* if it always serves the front of the highest band, and so need never be called.
    """

    def __init__(self, engine: Engine, name: str, policy: Policy, workers: int) -> None:
        self.engine, self.clock, self.recorder = engine, engine.clock, engine.recorder
        self.id = len(self.recorder.dispatchers)
        self.facts = self.id << DISPATCHER_SHIFT  # its part of what the trace keeps of an actor
        self.recorder.dispatchers.append(DispatcherInfo(name, ""))
        self.is_idle = True  # it is not on the engine's agenda, and does not have the turn

        self.bands: list[Band] = []  # those that have been used, highest first
        self.queues: list[JobQueue] = []  # their queues
        self.by_priority: list[JobQueue | None] = [None] * BANDS
        self.arrivals = 0  # how many times a job has joined a band
        self.is_joining = False  # the policy is being told of one
        self.chosen: Job | None = None  # picked ahead of time, and still in its band
        self.favoured: Job | None = None  # goes first in its band, whatever the policy's order
        self.has_agents = False
        self.has_affinities = False

        self.working: dict[Actor, None] = {}  # those in `work`, if the policy is not passive
        self.just_preempted: Job | None = None  # it is not preempted again until something changes
        self.changes = 0  # arrivals and new ranks that may still cause a preemption
        self.reminder = Reminder("aging", self.reconsider)  # for the policy's `reconsiders`
        self.timer_rang = False  # the policy's own timer has fired, and it has yet to be told
        self.configure(policy, workers)

    def configure(self, policy: Any, workers: int) -> None:
        """Take a policy and workers, before anything is queued."""
        self.workers = workers
        self.free = workers  # below 0 while more are busy than `resize` has left
        self.is_pool = workers > 1  # it stays one, whatever `resize` leaves
        self.taken: set[int] = set()  # the numbers of the workers that are not free
        self.spare: list[int] = [*range(workers)]  # a heap of every free worker, and some taken
        self.unlisted: set[int] = set()  # the taken ones that are not in that heap
        self.seats: Seats | None = None
        self.takes_any_job = True  # any free worker can take any ready job
        self.fifo, self.batch = "agent", 1  # see `queue_messages`
        if policy.on_begin is not None:
            policy = copy(policy)
            policy.dispatcher = Controls(self)
            policy.on_begin()
        self.policy, self.hooks = policy, Hooks(policy)
        # One worker that nothing can interrupt. It keeps the turn while its holder works.
        self.is_serial = self.hooks.is_passive and not self.is_pool
        captions = tuple(map(policy.caption, range(BANDS)))
        infos = self.recorder.dispatchers
        infos[self.id] = DispatcherInfo(
            infos[self.id].name, brief(policy), workers, self.hooks.banded, policy.grounds, captions
        )

    def _checked_rank(self, rank: Any) -> float:
        try:
            if not isnan(rank):
                return float(rank)
        except TypeError:
            pass
        raise TypeError(
            f"{type(self.policy).__name__}.rank returned {brief(rank)}: return a number"
        )

    def resize(self, workers: int) -> None:
        """Change the number of workers. Those that are busy finish their slices."""
        if workers > 1 and not self.is_pool:
            self._become_pool()
        for worker in range(self._most_workers(), workers):
            heappush(self.spare, worker)
        if self.has_affinities and self.is_pool:
            self.need_seats().has_pinned = True
        self.free += workers - self.workers
        self.workers = workers
        self.recorder.valued(self.id << kinds.BITS | kinds.WORKERS, workers)
        self.reconsider(always=True)

    def _most_workers(self) -> int:
        """Return the most that it has had at once."""
        return len(self.spare) + len(self.unlisted)

    def _become_pool(self) -> None:
        if not self.free:
            self.taken.add(0)
            self.is_idle = self.is_idle or self.is_serial  # it has kept the turn for its one worker
        self.is_pool, self.is_serial = True, False
        if self.has_agents:
            self.expect_agents()

    def queue_of(self, priority: int) -> JobQueue:
        """Return a priority's queue, which is made on first use."""
        queue = self.by_priority[priority]
        if queue is None:
            queue = self.hooks.new_queue()
            for each in [priority] if self.hooks.banded else range(BANDS):
                self.by_priority[each] = queue
            place = sum(band.priority > priority for band in self.bands)
            self.bands.insert(place, Band(priority, queue, self.hooks.weight_for))
            self.queues.insert(place, queue)
        return queue

    def admit(self, actor: Actor) -> None:
        """Give a new actor its band. The policy may set its priority."""
        if self.hooks.first_band is not None:
            actor.level = priority_of(self.hooks.first_band)
        actor.band = self.queue_of(actor.level)

    def queue_messages(self, fifo: str, batch: int) -> None:
        """Keep the `Dispatcher`'s options of these names, for its agents to read."""
        self.fifo, self.batch = fifo, batch

    def charge_switches(self, ticks: int) -> None:
        """Have a worker take so long to change from one actor to another."""
        self.need_seats().cost = ticks

    def expect_lanes(self) -> None:
        """From now on, a message may join a band because another has ended."""
        self.is_serial = False

    def need_seats(self) -> Seats:
        """From now on, it matters which worker a job gets."""
        if self.seats is None:
            self.seats, self.is_serial, self.takes_any_job = Seats(self), False, False
        return self.seats

    def expect_agents(self) -> None:
        """From now on, a job may be a message, which must wait while its agent is busy."""
        self.has_agents = True
        self.takes_any_job = self.takes_any_job and not self.is_pool

    def pin(self, name: str, affinity: tuple[int, ...]) -> None:
        """Check a new tasklet's affinity, and prepare to honour it."""
        if affinity[-1] >= self._most_workers():
            raise ValueError(
                f"{name} cannot use worker {affinity[-1]}: they are numbered from "
                f"0, and {self.recorder.dispatchers[self.id].name!r} has {self._most_workers()}"
            )
        self.has_affinities = True
        if len(affinity) < self._most_workers():
            self.need_seats().has_pinned = True

    # Joining a band. The caller then records the event that says so.

    def add(self, job: Job) -> None:
        """Put a job at the back of its band, and see that the engine comes to it."""
        self._join_band(job, False)
        self.changes += 1
        self.just_preempted = None
        if self.is_idle:
            self.join_agenda()

    def add_back(self, job: Job) -> None:
        """Do as `add` does, while this dispatcher has the turn and so need not be woken."""
        self._join_band(job, False)

    def add_front(self, job: Job, favoured: bool = False) -> None:
        """Put a job at the front of its band. A `favoured` one stays first under any policy."""
        self._join_band(job, True)
        if favoured:
            self.favoured = job

    def _join_band(self, job: Job, front: bool) -> None:
        hooks = self.hooks
        job.ready_since = self.clock.now
        self.arrivals += 1
        if hooks.on_ready is not None:
            self.is_joining = True
            hooks.on_ready(job, front)
            self.is_joining = False
        if hooks.rank is not None:
            job.take_rank(self._checked_rank(hooks.rank(job)))
            self.recorder.valued(kinds.RANK, job.rank)
        if hooks.note_for is not None:
            record_note(self, job)
        job.actor.band.insert(job, front)

    def join_agenda(self) -> None:
        self.is_idle = False
        self.engine.agenda.append(self)

    def is_last(self, target: Actor) -> bool:
        """Say whether a ready tasklet stands at the back of its band."""
        band = target.band
        return (band.tail if self.hooks.rank is None else [*band][-1]) is target

    def turn_to(self, target: Actor, was_last: bool) -> None:
        """Bring a ready tasklet to the front, by moving those ahead of it to the back.

        If the band is ranked or holds messages, their order must hold, so it just goes first.
        """
        ahead = []
        if not was_last and self.hooks.rank is None:
            for job in target.band:
                if job is target:
                    break
                ahead.append(job)
        if all(job.actor is job for job in ahead):
            for job in ahead:
                target.band.append(job)
                job.actor.record(kinds.WAKE)
        target.band.discard(target)
        self.add_front(target, favoured=True)
        target.record(kinds.FRONT)

    def reconsider(self, always: bool = False) -> None:
        """Ranks have changed, which can call for a preemption. With `always`, look in any case."""
        self.changes += 1
        self.just_preempted = None
        if self.is_idle and (always or self.hooks.preemptive):
            self.join_agenda()

    # Who is ready.

    def highest_queue(self) -> JobQueue | None:
        """Return the first queue that is not empty."""
        for queue in self.queues:
            if queue.size:
                return queue
        return None

    def any_ready(self) -> bool:
        return self.highest_queue() is not None

    def ready_bands(self, instead_of: Actor | None = None) -> list[Band]:
        """Return the bands, with those who could run: on a free worker, or `instead_of` one."""
        if self.is_pool and self.has_agents:
            for queue in self.queues:
                while queue.size and queue.first().actor.is_held_up():
                    queue.first().step_aside()
        bands = [band for band in self.bands if band._queue.size]
        return bands if self.seats is None else self.seats.eligible(bands, instead_of)

    # Who gives way.

    def ranks_alike(self, one: Job, other: Job) -> bool:
        rank = self.hooks.rank
        return rank is None or bool(rank(one) == rank(other))

    def are_peers(self, me: Actor, partner: Actor) -> bool:
        """Say whether two tasklets are of one band on one worker. A channel orders those."""
        together = me.band is partner.band and not self.is_pool
        return together and self.hooks.hands_over and self.ranks_alike(me, partner)

    def must_give_way(self, me: Actor, ask: bool = True) -> bool:
        """Say whether the policy displaces a running tasklet at a scheduling point.

        Without `ask`, the answer is yes wherever only the policy's `pick` could tell.
        """
        if self.is_serial:  # its policy serves the highest band, and need not be asked
            for queue in self.queues:
                if queue is me.band or queue.size:
                    return queue is not me.band
        if self.highest_queue() is None:
            return False
        bands = self.ready_bands(me)
        if self.seats is not None:
            bands = self.seats.rivals(bands, me)
        elif self.is_pool and sum(band._queue.size for band in bands) < self.free:
            return False
        if not bands:
            return False
        verdict = self.hooks.displaces(me, bands)
        if verdict is not None:
            return bool(verdict)
        is_own_band = self.by_priority[bands[0].priority] is me.band
        if len(bands) == 1 and is_own_band and self.hooks.rank is None:
            return False
        return not ask or self._loses_pick(me)

    def _loses_pick(self, running: Actor) -> bool:
        """Ask the policy what it would pick, were a running tasklet at the front of its band."""
        running.ready_since = self.clock.now
        if self.hooks.rank is not None:
            running.rank = self._checked_rank(self.hooks.rank(running))
        running.band.appendleft(running)
        try:
            job = self._ask_policy(running)
        finally:
            running.leave_queue()
        if job is not running:
            self.chosen = job  # a policy may count its picks, so it is not asked a second time
        return job is not running

    def _preempt(self) -> bool:
        """Take the worker from a tasklet at work, if the policy would. Say whether it did."""
        hooks, seats = self.hooks, self.seats
        working = [actor for actor in reversed(self.working) if actor.can_wait]
        if len(working) > 1:
            working.sort(key=hooks.urgency)
        bands = self.ready_bands() if seats is None else []
        if seats is None and not bands:
            return False
        for tasklet in working:
            if seats is not None:
                bands = self.ready_bands(tasklet)
            # A policy is not asked again until something changes. Otherwise one that picks at
            # random would preempt for ever, with no time passing.
            if not bands or tasklet is self.just_preempted:
                continue
            verdict = hooks.displaces(tasklet, bands)
            if verdict or (verdict is None and self.changes > 0 and self._loses_pick(tasklet)):
                self.just_preempted = None if hooks.picks_front else tasklet
                tasklet.preempt()
                return True
        if working:
            self.changes = 0
            time = hooks.reconsiders(working[0], bands) if bands else None
            if time is not None:
                self.clock.set(self.reminder, max(1, ticks_of(time, "a time") - self.clock.tick))
        return False

    # Picking.

    def can_start(self) -> bool:
        """Say whether a step can start now, preempting for it if the policy would."""
        if self.timer_rang:
            self.timer_rang = False
            self.hooks.on_timer()
        if self.seats is not None:
            return self.seats.can_start()
        return self.has_pick()

    def has_pick(self) -> bool:
        """Say whether there is a job for a free worker, if need be after a preemption."""
        chosen = self.chosen
        if chosen is not None:
            if self.free > 0 and chosen.queue is chosen.actor.band:
                return True
            self.chosen = None
        if self.highest_queue() is None:
            return False
        if self.free > 0 and (self.takes_any_job or self.ready_bands()):
            return True
        while self.hooks.preemptive and self._preempt():
            if self.free > 0:
                return True
        return False

    def pick(self) -> Job:
        """Return the job that is next, and leave it in its band."""
        job, favoured = self.chosen, self.favoured
        if job is not None:
            self.chosen = None
            return job
        job = self._ask_policy(None)
        if favoured is not None and favoured.queue is job.queue and self.hooks.rank is None:
            return favoured
        return job

    def _front_of(self, queue: JobQueue) -> Job:
        choices = self.engine.choices
        return queue.first() if choices is None else choices.within_band(self, queue)

    def _ask_policy(self, running: Actor | None) -> Job:
        if self.hooks.picks_front and running is None and self.takes_any_job:
            queue = self.highest_queue()
            assert queue is not None
            return self._front_of(queue)
        bands = self.ready_bands(running)
        picked: Any = bands[0] if self.hooks.picks_front else self.hooks.pick(tuple(bands))
        if isinstance(picked, Band) and picked in bands:
            return picked.front if picked.front is running else self._front_of(picked._queue)
        if not (isinstance(picked, Job) and picked.queue in self.queues):
            raise TypeError(
                f"{type(self.policy).__name__}.pick returned {brief(picked)}: "
                "return one of the bands that it was given, or an entry of one"
            )
        actor = picked.actor
        if actor is picked:
            return picked
        # An agent's messages keep their order, and a busy agent takes none.
        return actor.band.first() if actor.busy else actor.band.first_of(actor) or picked

    def start(self, job: Job) -> Actor:
        """Take the job that was picked out of its band, give it a worker, and record why."""
        was_favoured, self.favoured = job is self.favoured, None
        if job is not self.just_preempted:
            self.just_preempted = None
        # This pick has answered for every change, except in a pool, where each may need a worker.
        self.changes = max(0, self.changes - 1) if self.is_pool else 0
        job.leave_queue()
        worker = 0
        if self.seats is not None:
            worker = self.seats.seat()
        elif self.is_pool:
            worker = self.lowest_free()
        if self.seats is not None or not self.hooks.is_passive:
            if self.hooks.on_start is not None:
                self.hooks.on_start(job)
            if job.actor is job:
                self.grant_quantum(job.actor)
                if job.actor.quantum_left == 0:
                    raise ValueError(
                        f"{type(self.policy).__name__} gave {job.actor.name} a quantum of 0, in "
                        "which it can do no work: use a time above 0, or None for no limit"
                    )
            record_reason(self, job, was_favoured)
        actor = job.begin()
        if self.is_pool:
            actor.worker = worker
            self.recorder.log.append(worker << kinds.BITS | kinds.WORKER)
        return actor

    # Telling the policy.

    def grant_quantum(self, tasklet: Actor) -> None:
        quantum = self.hooks.quantum_for(tasklet)
        tasklet.quantum_left = None if quantum is None else ticks_of(quantum, "a quantum")

    def charge(self, job: Job, ticks: int) -> None:
        """Count work that a job has done."""
        job.actor.ticks_worked += ticks
        if self.hooks.on_work is not None:
            self.hooks.on_work(job, ticks / TICKS)

    def tell_stop(self, job: Job) -> None:
        """A job's slice has ended."""
        if self.hooks.on_stop is not None:
            self.hooks.on_stop(job)

    # Workers.

    def occupy(self, actor: Actor) -> None:
        """Count an actor's worker as taken."""
        actor.has_worker = True
        self.take_worker(actor.worker)

    def vacate(self, actor: Actor) -> None:
        """Free the worker that an actor holds, if it holds one."""
        if actor.has_worker:
            actor.stop_working()
            actor.has_worker = False
            self.release_worker(actor.worker)

    def take_worker(self, worker: int) -> None:
        self.free -= 1
        if self.is_pool or self.seats is not None:
            self.taken.add(worker)

    def release_worker(self, worker: int) -> None:
        self.free += 1
        if self.taken:
            self.taken.discard(worker)
            if worker in self.unlisted:
                self.unlisted.remove(worker)
                heappush(self.spare, worker)

    def lowest_free(self) -> int:
        while self.spare[0] in self.taken:
            self.unlisted.add(heappop(self.spare))
        return self.spare[0]
