"""The choices that a real system could make either way, offered to a chooser."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from math import inf
from typing import Any

from ..trace import kinds
from ..trace.recorder import Recorder
from .clock import Bucket, Clock, Reminder
from .dispatch import Dispatch, Job
from .seats import must_wait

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
Firsts = tuple[Sequence[Any], Sequence[Job]]  # actors, and the first job of each
_NOBODY: Firsts = (), ()


def _is_actor(alarm: object) -> bool:
    return hasattr(alarm, "band")


def _is_timeout(alarm: Any) -> bool:
    return _is_actor(alarm) and alarm.armed


def _can_be_late(alarm: Any) -> bool:
    """Say whether anything could go differently if an alarm came after others had run."""
    if not _is_actor(alarm):
        return type(alarm) is not Reminder
    preemptible = alarm.holding and alarm.can_wait and alarm.dispatch.policy.preemptive
    return bool(alarm.armed or preemptible)


class Choices:
    """Option 0 always leaves everything as it would be with no chooser."""

    def __init__(
        self,
        chooser: Chooser,
        clock: Clock,
        recorder: Recorder,
        agenda: deque[Dispatch],
        resuming: deque[Any],
    ) -> None:
        self.chooser, self.clock, self.recorder = chooser, clock, recorder
        self.agenda, self.resuming = agenda, resuming
        self.settled = False  # which worker goes next has been chosen already
        self.standing: set[Any] = set()  # at an operation where their band could take over
        self.watch: Any = None  # under `explore`, it is told of threads
        self.turn: Callable[[Any, Any], None] | None = None  # is told where steps end
        self.model: Any = None  # the model's own code, once that has become a thread
        self.model_points = 0  # at which it could have been interrupted so far
        self.most_model_points: float = inf  # a replay makes no more than its token did
        self.model_joins_late = False  # only at its first wait, as for tokens before version 3
        self.has_retried = False  # a waiter has been woken to try a queue or a semaphore again
        self.retries_at_once = False  # as for tokens before version 3
        self.building = False  # it has yet to wait or return, so no tasklet may begin
        self.ranks_hide_preference = False  # as they did when version 1 tokens were made

    def decide(self, what: str, options: Sequence[Any]) -> int:
        """Return the index of the option to take."""
        index = self.chooser(what, options) if len(options) > 1 else 0
        if index:
            self.recorder.log.append(kinds.DEPARTURE)
        return index

    def within_band(self, dispatch: Dispatch, queue: Any) -> Job:
        """Return the job of a queue that goes first."""
        if dispatch.favoured is queue[0] and not (dispatch.ranked and self.ranks_hide_preference):
            return queue[0]
        actors, jobs = _firsts(dispatch, queue, queue[0])
        return jobs[self.decide("band", actors)]

    def at_operation(self, me: Any, within: bool) -> tuple[int, Dispatch | None] | None:
        """Let another go on instead of the running actor: `within` its band, or on another worker.

        Return None, or the word with which the actor must suspend, and who has the next pick.
        """
        dispatch = me.dispatch
        if me is self.model:
            if self.model_points >= self.most_model_points:
                return None
            self.model_points += 1
        if self.turn is not None:
            self.turn(me, None)
        if self.clock.tick in self.clock.buckets:
            self._offer_overdue(me)
        peers, jobs = _heirs(me) if within else _NOBODY
        options = [me, *peers]
        if self.resuming or self.agenda or not dispatch.simple:
            dispatch.occupy(me)
            others = self._able((dispatch, *self.agenda))
            dispatch.vacate(me)
            options += others.values()
        index = self.decide("switch", options) - 1
        if index < 0:
            return None
        self.settled = True
        if index < len(peers):
            dispatch.add_front(me)
            dispatch.chosen = jobs[index]
            return kinds.DISPLACED, dispatch
        dispatch.occupy(me)
        self.resuming.append(me)
        if within:
            self.standing.add(me)
        if dispatch.pool and dispatch not in self.agenda:
            dispatch.idle = False
            self.agenda.append(dispatch)
        return kinds.STAND, self._put_first([*others][index - len(peers)])

    def _able(self, dispatches: Iterable[Dispatch]) -> dict[Any, Any]:
        """Return each worker that can go on now, and the actor that stands for it."""
        able = {actor: actor for actor in self.resuming}
        for dispatch in dispatches:
            if dispatch not in able and self.may_begin(dispatch) and (actor := _next_on(dispatch)):
                able[dispatch] = actor
        return able

    def may_begin(self, dispatch: Dispatch) -> bool:
        """Say whether a dispatcher may run yet. Only threads race with the making of a model."""
        model = self.model
        self.building = self.building and (model.engine.current is model or model in self.resuming)
        info = self.recorder.dispatchers[dispatch.id]
        return not self.building or info.thread or info.calls

    def _put_first(self, choice: Any) -> Dispatch | None:
        if isinstance(choice, Dispatch):
            if choice in self.agenda:
                self.agenda.remove(choice)
            return choice
        self.resuming.remove(choice)
        peers, jobs = _heirs(choice) if choice in self.standing else _NOBODY
        self.standing.discard(choice)
        if not (index := self.decide("switch", [choice, *peers])):
            self.resuming.appendleft(choice)
            return None
        # Other workers have gone on while it stood, and now one of its band takes over.
        dispatch: Dispatch = choice.dispatch
        dispatch.vacate(choice)
        dispatch.add_front(choice)
        choice.record(kinds.PREEMPT)
        dispatch.policy.on_stop(choice)
        dispatch.chosen = jobs[index - 1]
        return dispatch

    def order_workers(self, first: Dispatch | None, anyone_ready: Any) -> Dispatch | None:
        """Choose among the workers that can go on now. None means the first of `resuming`."""
        agenda, resuming = self.agenda, self.resuming
        if self.settled:
            self.settled = False
            return first
        if self.turn is not None:
            self.turn(None, first)
        if self.clock.tick in self.clock.buckets and (resuming or any(anyone_ready())):
            self._offer_overdue()
        if not agenda and not resuming:
            return first
        if first is not None and first.pool and resuming:
            agenda.appendleft(first)
            first = None
        options = {first: actor} if first is not None and (actor := _next_on(first)) else {}
        options |= self._able(agenda)
        index = self.decide("worker", [*options.values()])
        if first is not None and first not in options:
            first.idle = first.alert = True
        elif first is not None and index:
            agenda.appendleft(first)
        elif first is not None:
            return first
        while agenda and not resuming and agenda[0] not in options:
            dispatch = agenda.popleft()
            dispatch.idle = dispatch.alert = True
        return self._put_first([*options][index]) if options else None

    def _offer_overdue(self, running: Any = None) -> None:
        """Let an alarm that was put off come now, between two turns or at an operation."""
        # Beside each is the length of the trace when it was last seen, so that it is offered only
        # once something has happened.
        bucket = self.clock.buckets.get(self.clock.tick)
        if type(bucket) is not Bucket:
            return
        length, log = len(self.recorder), self.recorder.log
        for alarm, seen in [*bucket.items()]:
            what = "expiry" if _is_timeout(alarm) and running is None else "due"
            if seen not in (None, length) and self.decide(what, [alarm] * 2):
                log.append(kinds.ACTOR)
                self.clock.cancel(alarm)
                alarm.fire()
                if running is not None:
                    running.record(kinds.ACTOR)
        bucket.update(dict.fromkeys(bucket, len(self.recorder)))

    def order_alarms(self, due: Iterable[Any]) -> list[Any]:
        """Order the alarms that are due now, and put off those that the chooser says to.

        Sleepers keep their order, because the choice within a band already covers every other.
        """
        alarms = [*due]
        messages = [alarm for alarm in alarms if not _is_actor(alarm)]
        ordered: list[Any] = []
        for place, alarm in enumerate(alarms, 1):
            if not _is_actor(alarm):
                alarm = messages.pop(self.decide("timer", messages))
            if (
                _can_be_late(alarm)
                and (ordered or place < len(alarms))  # something has to happen first
                and self.decide("timeout" if _is_timeout(alarm) else "late", [alarm] * 2)
            ):
                self.clock.cancel(alarm)
                self.clock.set(alarm, 0)
            else:
                ordered.append(alarm)
        return ordered


def _firsts(dispatch: Dispatch, queue: Any, like: Job) -> Firsts:
    """Return each actor's first job in a queue, as far as the policy ranks them like one."""
    if not (dispatch.ranked or dispatch.has_agents):
        tasklets = [*queue]
        return tasklets, tasklets
    firsts: dict[Any, Job] = {}
    for job in queue:
        if not dispatch.alike(like, job):
            break
        if not must_wait(job.actor):
            firsts.setdefault(job.actor, job)
    return [*firsts], [*firsts.values()]


def _heirs(me: Any) -> Firsts:
    """Return those who may take over an actor's worker.

    A handler never yields to its own worker, and a peer must not pass a higher band.
    """
    dispatch = me.dispatch
    if not me.can_wait or not me.band:
        return _NOBODY
    if not (dispatch.simple and len(dispatch.queues) == 1):
        if not (bands := dispatch.ready_bands(me)):
            return _NOBODY
        verdict = dispatch.policy.displaces(me, bands)
        if len(bands) > 1 if verdict is None else verdict:
            return _NOBODY
    actors, jobs = _firsts(dispatch, me.band, me)
    if dispatch.seats:
        jobs = [job for job in jobs if dispatch.seats.suits(job.actor, me)]
        actors = [job.actor for job in jobs]
    return actors, jobs


def _next_on(dispatch: Dispatch) -> Any:
    """Return who is at the front of a dispatcher that could start a slice, changing nothing."""
    if dispatch.seats is not None and dispatch.seats.arrived:
        return dispatch.seats.arrived[0].job.actor
    if dispatch.rung and dispatch.holders:  # the policy's timer may change what they do
        return next(iter(dispatch.holders))
    if not dispatch.free and not _would_preempt(dispatch):
        return None
    actors = (job.actor for queue in dispatch.queues for job in queue)
    return next((actor for actor in actors if not (dispatch.pool and must_wait(actor))), None)


def _would_preempt(dispatch: Dispatch) -> bool:
    policy = dispatch.policy
    working = [holder for holder in dispatch.holders if holder.can_wait]
    rivals = ((each, dispatch.ready_bands(each)) for each in working if policy.preemptive)
    return any(bands and policy.displaces(each, bands) is not False for each, bands in rivals)
