"""The choices that a real system could make either way, offered to a chooser."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from math import inf
from typing import TYPE_CHECKING, Any

from ..trace import kinds
from .actor import Actor, Wakeup
from .clock import Alarm
from .dispatch import Dispatch
from .jobs import Job, JobQueue

if TYPE_CHECKING:
    from .engine import Engine

# Given what is being decided and the options, a chooser returns an index; 0 is the default.
#   "band"      actors that are ready in one band
#   "worker"    actors that could go on now, each on a worker of its own
#   "switch"    the running actor, at an operation, and the others that could go on instead
#   "timer"     delayed messages that are due together
#   "timeout"   the same tasklet twice: it times out now, or after all else that is due now
#   "expiry"    the same tasklet twice: its timeout, which was put off, waits on, or comes now
#   "late"      as "timeout", for a delayed message, or the end of work that could be preempted
#   "due"       as "expiry", for those, and for any that is put off and comes within a slice
#   "select"    the channels of the cases that are ready
# Every option has a `name`.
Chooser = Callable[[str, Sequence[Any]], int]


def _is_timeout(alarm: Alarm) -> bool:
    return isinstance(alarm, Wakeup) and alarm.actor.is_waiting()


def _can_be_late(alarm: Alarm) -> bool:
    """Say whether anything could go differently if an alarm came after others had run."""
    if not isinstance(alarm, Wakeup):
        return alarm.is_models
    actor = alarm.actor
    preemptible = actor.is_working and actor.can_wait and actor.dispatch.hooks.preemptive
    return preemptible or actor.is_waiting()


class Choices:
    """Offers each choice to a chooser. Option 0 leaves all as it would be with no chooser."""

    def __init__(self, engine: Engine, chooser: Chooser) -> None:
        self.engine, self.chooser = engine, chooser
        self.settled = False  # which worker goes next has been chosen already
        # Those that let other workers go first, at a point where their own band could take over.
        self.standing: set[Actor] = set()
        self.watch: Any = None  # under `explore`, it is told of threads
        self.turn: Callable[[Any, Any], None] | None = None  # is told where steps end

        self.model: Any = None  # the model's own code, once that has become a thread
        self.building = False  # it has yet to wait or return, so no tasklet may begin
        self.model_points = 0  # at which it could have been interrupted so far
        self.most_model_points: Any = inf  # a replay makes no more than its token did
        self.has_retried = False  # a waiter has been woken to try a queue or a semaphore again

        # The rules under which older tokens were made.
        self.model_joins_late = False  # only at its first wait; before version 3
        self.retries_at_once = False  # before version 3
        self.ranks_hide_preference = False  # version 1

    def decide(self, what: str, options: Sequence[Any]) -> int:
        """Return the index of the option to take."""
        index = int(self.chooser(what, options)) if len(options) > 1 else 0
        if index:
            self.engine.log.append(kinds.DEPARTURE)
        return index

    def _decide_job(self, what: str, first: list[Actor], jobs: list[Job]) -> int:
        return self.decide(what, first + [job.actor for job in jobs])

    def within_band(self, dispatch: Dispatch, queue: JobQueue) -> Job:
        """Return the job of a queue that goes first."""
        is_hidden = dispatch.hooks.rank is not None and self.ranks_hide_preference
        if dispatch.favoured is queue.first() and not is_hidden:
            return queue.first()
        jobs = _first_jobs(dispatch, queue, queue.first())
        return jobs[self._decide_job("band", [], jobs)]

    def at_operation(self, me: Actor, within: bool) -> tuple[int, Dispatch | None] | None:
        """Let another go on instead of the running actor: `within` its band, or on another worker.

        Return None, or the word with which the actor must suspend, and who has the next pick.
        """
        engine, dispatch = self.engine, me.dispatch
        if me is self.model:
            if self.model_points >= self.most_model_points:
                return None
            self.model_points += 1
        if self.turn is not None:
            self.turn(me, None)
        self._offer_overdue(me)
        heirs = _heirs(me) if within else []
        others: dict[Any, Actor] = {}
        if engine.resuming or engine.agenda or not dispatch.is_serial:
            dispatch.occupy(me)
            others = self._able([dispatch, *engine.agenda])
            dispatch.vacate(me)
        index = self.decide("switch", [me, *[job.actor for job in heirs], *others.values()]) - 1
        if index < 0:
            return None
        self.settled = True
        if index < len(heirs):
            dispatch.add_front(me)
            dispatch.chosen = heirs[index]
            return kinds.DISPLACED, dispatch
        dispatch.occupy(me)
        engine.resuming.append(me)
        if within:
            self.standing.add(me)
        if dispatch.is_pool and dispatch not in engine.agenda:
            dispatch.join_agenda()
        return kinds.STAND, self._put_first([*others][index - len(heirs)])

    def _able(self, dispatches: Iterable[Dispatch]) -> dict[Any, Actor]:
        """Return each actor or dispatcher that can go on now, and the actor that stands for it."""
        able: dict[Any, Actor] = {actor: actor for actor in self.engine.resuming}
        for dispatch in dispatches:
            if dispatch not in able and self.may_begin(dispatch):
                actor = _next_on(dispatch)
                if actor is not None:
                    able[dispatch] = actor
        return able

    def may_begin(self, dispatch: Dispatch) -> bool:
        """Say whether a dispatcher may run yet. Only threads race with the making of a model."""
        engine, model = self.engine, self.model
        self.building = self.building and (engine.current is model or model in engine.resuming)
        if not self.building:
            return True
        info = engine.recorder.dispatchers[dispatch.id]
        return info.thread or info.calls

    def _put_first(self, choice: Actor | Dispatch) -> Dispatch | None:
        """Have one of `_able` go on next. Return who has the next pick."""
        engine = self.engine
        if isinstance(choice, Dispatch):
            if choice in engine.agenda:
                engine.agenda.remove(choice)
            return choice
        engine.resuming.remove(choice)
        heirs = _heirs(choice) if choice in self.standing else []
        self.standing.discard(choice)
        index = self._decide_job("switch", [choice], heirs)
        if not index:
            engine.resuming.appendleft(choice)
            return None
        # Other workers have gone on while it stood, and now one of its band takes over.
        dispatch = choice.dispatch
        dispatch.vacate(choice)
        dispatch.add_front(choice)
        choice.record(kinds.PREEMPT)
        dispatch.tell_stop(choice)
        dispatch.chosen = heirs[index - 1]
        return dispatch

    def order_workers(self, first: Dispatch | None) -> Dispatch | None:
        """Choose among the workers that can go on now. None means the first of `resuming`."""
        engine = self.engine
        agenda, resuming = engine.agenda, engine.resuming
        if self.settled:
            self.settled = False
            return first
        if self.turn is not None:
            self.turn(None, first)
        if engine.clock.due_now() and (resuming or engine.roster.any_ready()):
            self._offer_overdue(None)
        if not agenda and not resuming:
            return first
        if first is not None and first.is_pool and resuming:
            agenda.appendleft(first)
            first = None
        actor = None if first is None else _next_on(first)
        options: dict[Any, Actor] = {} if actor is None else {first: actor}
        options.update(self._able(agenda))
        index = self.decide("worker", [*options.values()])
        if first is not None:
            if first not in options:
                first.is_idle = True
            elif index:
                agenda.appendleft(first)
            else:
                return first
        while agenda and not resuming and agenda[0] not in options:
            agenda.popleft().is_idle = True
        return self._put_first([*options][index]) if options else None

    def _offer_overdue(self, running: Actor | None) -> None:
        """Let an alarm that was put off come now, between two turns or at an operation.

        It is offered only once something has happened since it was last looked at.
        """
        engine = self.engine
        length = len(engine.recorder)
        for alarm in engine.clock.due_now():
            what = "expiry" if _is_timeout(alarm) and running is None else "due"
            if alarm.offered_at not in (-1, length) and self.decide(what, [alarm] * 2):
                engine.log.append(kinds.ACTOR)
                engine.clock.cancel(alarm)
                alarm.fire()
                if running is not None:
                    running.record(kinds.ACTOR)
        for alarm in engine.clock.due_now():
            alarm.offered_at = len(engine.recorder)

    def order_alarms(self, alarms: list[Alarm]) -> list[Alarm]:
        """Order the alarms that are due now, and put off those that the chooser says to.

        Sleepers keep their order, because the choice within a band already covers every other.
        """
        messages = [alarm for alarm in alarms if not isinstance(alarm, Wakeup)]
        ordered: list[Alarm] = []
        for place, alarm in enumerate(alarms):
            if not isinstance(alarm, Wakeup):
                alarm = messages.pop(self.decide("timer", messages))
            if (
                _can_be_late(alarm)
                and (ordered or place + 1 < len(alarms))  # something has to happen first
                and self.decide("timeout" if _is_timeout(alarm) else "late", [alarm] * 2)
            ):
                self.engine.clock.set(alarm, 0)
            else:
                ordered.append(alarm)
        return ordered


def _first_jobs(dispatch: Dispatch, queue: JobQueue, like: Job) -> list[Job]:
    """Return each actor's first job in a queue, as far as the policy ranks them like one."""
    firsts: dict[Actor, Job] = {}
    for job in queue:
        if not dispatch.ranks_alike(like, job):
            break
        if not job.actor.is_held_up():
            firsts.setdefault(job.actor, job)
    return [*firsts.values()]


def _heirs(me: Actor) -> list[Job]:
    """Return the jobs that may take over an actor's worker.

    A handler never yields to its own worker, and a peer must not pass a higher band.
    """
    dispatch = me.dispatch
    if not me.can_wait or not me.band.size:
        return []
    bands = dispatch.ready_bands(me)
    if not bands:
        return []
    verdict = dispatch.hooks.displaces(me, bands)
    if len(bands) > 1 if verdict is None else verdict:
        return []
    jobs, seats = _first_jobs(dispatch, me.band, me), dispatch.seats
    return jobs if seats is None else [job for job in jobs if seats.suits(job.actor, me)]


def _next_on(dispatch: Dispatch) -> Actor | None:
    """Return who is at the front of a dispatcher that could start a step, changing nothing."""
    if dispatch.seats is not None and dispatch.seats.arrived:
        return dispatch.seats.arrived[0].job.actor
    if dispatch.timer_rang and dispatch.working:  # the policy's timer may change what they do
        return next(iter(dispatch.working))
    if not dispatch.free and not _would_preempt(dispatch):
        return None
    for queue in dispatch.queues:
        for job in queue:
            if not (dispatch.is_pool and job.actor.is_held_up()):
                return job.actor
    return None


def _would_preempt(dispatch: Dispatch) -> bool:
    if dispatch.hooks.preemptive:
        for actor in [actor for actor in dispatch.working if actor.can_wait]:
            bands = dispatch.ready_bands(actor)
            if bands and dispatch.hooks.displaces(actor, bands) is not False:
                return True
    return False
