"""The choices that a real system could make either way, offered to a chooser."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from math import inf
from typing import TYPE_CHECKING, Any, Final

from ..trace import kinds
from ..trace.stops import Stop
from .actor import Actor, Wakeup
from .clock import NEVER, Alarm
from .dispatch import Dispatch
from .jobs import Job, JobQueue

if TYPE_CHECKING:
    from .engine import Engine

# A chooser is given the kind of choice and the options, each of which has a `name`. It returns an
# index, and 0 is what an ordinary run does. Replay tokens hold the kinds, so these must stay.
#   "band"      which of the actors that are ready in one band runs
#   "worker"    which of the actors that could go on now does, each on a worker of its own
#   "switch"    whether the running actor goes on with an operation, or which other goes first
#   "timer"     which of the delayed messages that are due together comes next
#   "select"    which of the cases that are ready is taken
#   "choose"    which of its arguments `choose` returns
# The rest are questions. Their two options are the same thing, and 1 means yes.
#   "timeout"   Is a timeout that is due put off, until others have had a turn?
#   "late"      The same, for a delayed message, or for the end of work that could be preempted.
#   "expiry"    Does a timeout that was put off come now, between two turns?
#   "due"       Does any other alarm that was put off come now, or any in the middle of a turn?
#   "barge"     Is a lock left free, so that a newcomer may get it ahead of its first waiter?
#   "delay"     Is the code so slow that the next timer comes first? That uses up slack.
#   "spin"      Have the threads spun until the next timer, or one that was put off?
#   "exit"      Are the daemon threads cut off here, now that nothing else is left?
Chooser = Callable[[str, Sequence[Any]], int]


class Option:
    """One that is nothing but a name."""

    def __init__(self, name: str) -> None:
        self.name = name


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
        # For each actor that has let others go at an operation: () if that is still to be done, or
        # else what it has given. Compiled code has no frames in which `explore` could see that.
        self.results: dict[Actor, tuple[Any, ...]] = {}
        self.is_within = False  # at the last operation, one of the actor's band could take over
        self.watch: Any = None  # under `explore`, it is told of threads
        # Is called between steps, with the actor that could go on or the dispatcher that is next.
        self.on_turn: Callable[[Any, Any], None] | None = None
        self.clock_was_read = False  # by the user's code

        self.is_real_code = False  # threads or asyncio's tasks take part, and so may lose time
        self.slack = 0  # the ticks that they may still lose
        self.lost = 0  # and those that they have lost
        self.jump_to = 0  # the tick to which time has been chosen to pass

        self.model: Any = None  # the model's own code, once that has become a thread
        self.building = False  # it has yet to wait or return, so no tasklet may begin
        self.model_points = 0  # at which it could have been interrupted so far
        self.most_model_points: Any = inf  # a replay makes no more than its token did
        self.met_new_rule = False  # a token of version 2 could not hold this schedule

        # The rules under which older tokens were made.
        self.is_old_token = False  # version 1 or 2
        self.ranks_hide_preference = False  # version 1

    # Setting up.

    def follow_token(self, version: int, model_points: int | None) -> None:
        """Keep to the rules under which a token was made."""
        self.ranks_hide_preference = version == 1
        self.is_old_token = version < 3
        self.most_model_points = model_points or 0

    def report_to(self, watch: Any, on_turn: Callable[[Any, Any], None] | None) -> None:
        self.watch, self.on_turn = watch, on_turn

    def expect_real_code(self, slack: int) -> None:
        """Threads or tasks take part from here on. They may lose so many ticks in all."""
        if not self.is_real_code:
            self.is_real_code, self.slack = True, slack

    def take_defaults(self) -> None:
        """Offer no more choices, and report no more turns."""
        self.chooser, self.on_turn = _default, None

    # What the rest of the run reports.

    def note_model(self, task: Actor) -> None:
        """The model's own code has become a thread. Under an old token, it did so at a wait."""
        self.model, self.building = task, not self.is_old_token

    def keeps_old_rule(self) -> bool:
        """A rule that has changed since tokens of version 2 matters here. Say which one holds."""
        self.met_new_rule = True
        return self.is_old_token

    def note_clock_read(self) -> None:
        self.clock_was_read = True

    def note_stop(self, actor: Actor) -> None:
        """An actor's step has ended. Unless it has just let others go, it is past that point."""
        if not self.settled and not self.jump_to:
            self.results.pop(actor, None)

    # Choices.

    def decide(self, what: str, options: Sequence[Any]) -> int:
        """Return the index of the option to take."""
        index = int(self.chooser(what, options)) if len(options) > 1 else 0
        if index:
            self.engine.log.append(kinds.DEPARTURE)
        return index

    def agrees(self, what: str, about: Any) -> bool:
        """Ask one of the questions."""
        return self.decide(what, [about, about]) == 1

    def _decide_job(self, what: str, first: list[Actor], jobs: list[Job]) -> int:
        return self.decide(what, first + [job.actor for job in jobs])

    def within_band(self, dispatch: Dispatch, queue: JobQueue) -> Job:
        """Return the job of a queue that goes first."""
        is_hidden = dispatch.hooks.rank is not None and self.ranks_hide_preference
        if dispatch.favoured is queue.first() and not is_hidden:
            return queue.first()
        jobs = _first_jobs(dispatch, queue, queue.first())
        return jobs[self._decide_job("band", [], jobs)]

    def at_operation(
        self, me: Actor, within: bool, result: tuple[Any, ...] = ()
    ) -> tuple[int, Dispatch | None] | None:
        """Let another go on instead of the running actor: `within` its band, or on another worker.

        Return None, or the word with which the actor must suspend, and who has the next pick.
        """
        engine, dispatch = self.engine, me.dispatch
        if me is self.model:
            if self.model_points >= self.most_model_points:
                return None
            self.model_points += 1
        self.results[me], self.is_within = result, within
        if self.between_steps(me, None):
            self._stand(me, within)
            return kinds.STAND, None
        heirs = _heirs(me) if within else []
        others: dict[Any, Actor] = {}
        if engine.resuming or engine.agenda or not dispatch.is_serial:
            dispatch.occupy(me)
            others = self._able([dispatch, *engine.agenda])
            dispatch.vacate(me)
        index = self.decide("switch", [me, *[job.actor for job in heirs], *others.values()]) - 1
        if index < 0:
            del self.results[me]
            return None
        self.settled = True
        if index < len(heirs):
            dispatch.add_front(me)
            dispatch.chosen = heirs[index]
            return kinds.DISPLACED, dispatch
        self._stand(me, within)
        return kinds.STAND, self._put_first([*others][index - len(heirs)])

    def _stand(self, me: Actor, within: bool) -> None:
        """Have the running actor keep its worker, and wait among those that can go on."""
        dispatch = me.dispatch
        dispatch.occupy(me)
        self.engine.resuming.append(me)
        if within:
            self.standing.add(me)
        if dispatch.is_pool and dispatch not in self.engine.agenda:
            dispatch.join_agenda()

    def is_open_to_band(self, running: Actor) -> bool:
        """Say whether all who are ready in the highest band could go on, at this operation."""
        highest = running.dispatch.highest_queue()
        return self.is_within and running.can_wait and (highest is None or highest is running.band)

    def report_turn(self, running: Actor) -> None:
        """Say that a step could end here, though nobody else could go on."""
        if self.on_turn is not None:
            self.results[running], self.is_within = (), False
            self.on_turn(running, None)

    def between_steps(self, running: Actor | None, first: Dispatch | None) -> bool:
        """Offer all that can come before the next step. Say whether a running actor must stop."""
        engine = self.engine
        while True:
            if self.on_turn is not None:
                self.on_turn(running, first)
            if engine.has_stopped():
                return True
            is_urgent = self.is_real_code or engine.clock.tick in engine.clock.latest
            if not is_urgent or not (running or engine.resuming or engine.roster.any_ready()):
                return False
            if self._offer_overdue(running) and self.on_turn is not None:
                self.on_turn(running, first)
            if not self.is_real_code:
                return engine.has_stopped()
            if self._only_daemon_threads(running) and self.agrees("exit", _THE_PROGRAM):
                engine.halt(Stop("finished"))
            if engine.has_stopped():
                return True
            if not self._offer_time(NEVER, True):
                return False
            if running is not None:
                return True
            self.pass_time()

    def _only_daemon_threads(self, running: Actor | None) -> bool:
        engine = self.engine
        if engine.roster.awaited or engine.clock.awaited or engine.patience.runs_to_until():
            return False
        actors = [*engine.resuming, *[job.actor for job in engine.roster.queued()]]
        if running is not None:
            actors.append(running)
        return not any(actor.weight or actor.thread is None for actor in actors)

    def _offer_time(self, own_timer: int, may_spin: bool) -> bool:
        """Ask whether time passes to the next timer, though code is ready. See `pass_time`."""
        clock = self.engine.clock
        due = min(clock.next_due(), own_timer)
        if due == NEVER or due <= clock.tick or self.engine.budget.is_past_until(due):
            return False
        if not (self._loses(due - clock.tick) or (may_spin and self.agrees("spin", _THE_PROGRAM))):
            return False
        self.jump_to = due
        return True

    def _loses(self, ticks: int) -> bool:
        if not (0 < ticks <= self.slack and self.agrees("delay", _THE_PROGRAM)):
            return False
        self.slack -= ticks
        self.lost += ticks
        return True

    def pass_time(self) -> None:
        """Move the clock on, if that has been chosen. Nobody may be in the middle of a step."""
        if self.jump_to:
            due, self.jump_to = self.jump_to, 0
            self.engine.move_to(due)
            self.engine.fire_due()

    def offer_timer(self, due: int) -> bool:
        """An event loop is busy, and has a timer. Say whether time has passed towards that."""
        if not self.is_real_code or not self._offer_time(due, True):
            return False
        self.pass_time()
        return True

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
        self.pass_time()
        if self.between_steps(None, first):
            self.settled = False
            if first is not None and first not in agenda:
                agenda.appendleft(first)
            return None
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

    def _offer_overdue(self, running: Actor | None) -> bool:
        """Let an alarm that was put off come now, between two turns or at an operation.

        If nothing has happened since it was last looked at, its coming now makes a difference only
        to an actor that spins. Return whether one has come.
        """
        engine = self.engine
        length, has_come = len(engine.recorder), False
        for alarm in engine.clock.due_now():
            what = "expiry" if _is_timeout(alarm) and running is None else "due"
            if alarm.offered_at in (-1, length):
                what = "spin"
            if (what != "spin" or running is not None) and self.agrees(what, alarm):
                has_come = True
                engine.log.append(kinds.ACTOR)
                engine.clock.cancel(alarm)
                alarm.fire()
                if running is not None:
                    running.record(kinds.ACTOR)
        for alarm in engine.clock.due_now():
            alarm.offered_at = len(engine.recorder)
        return has_come

    def order_alarms(self, alarms: list[Alarm]) -> list[Alarm]:
        """Order the alarms that are due now, and put off those that the chooser says to.

        Sleepers keep their order, because the choice within a band already covers every other.
        """
        messages = [alarm for alarm in alarms if not isinstance(alarm, Wakeup)]
        ordered: list[Alarm] = []
        for place, alarm in enumerate(alarms):
            if not isinstance(alarm, Wakeup):
                alarm = messages.pop(self.decide("timer", messages))
            if _is_timeout(alarm) and self._may_overrun(alarm):
                continue
            if (
                _can_be_late(alarm)
                and (ordered or place + 1 < len(alarms))  # something has to happen first
                and self.agrees("timeout" if _is_timeout(alarm) else "late", alarm)
            ):
                self.engine.clock.set(alarm, 0)
            else:
                ordered.append(alarm)
        return ordered

    def _may_overrun(self, alarm: Alarm) -> bool:
        """A wait that began a little late times out that much later. Offer the next timer's."""
        clock = self.engine.clock
        if not self.slack:
            return False
        ticks = clock.next_due() - clock.tick
        if not self._loses(ticks):
            return False
        clock.set(alarm, ticks)
        return True


_THE_PROGRAM: Final = Option("the program")


def _default(what: str, options: Sequence[Any]) -> int:
    return 0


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
    must_yield = len(bands) > 1 if verdict is None else verdict
    if must_yield:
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
