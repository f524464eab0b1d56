"""The scheduling loop.

There is no loop on a stack of its own. Whoever gives up a worker calls `choose`, and goes straight
to the job that it returns.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from heapq import heappop
from typing import Any, ClassVar, Protocol

from ..trace.kinds import ACTOR, ELAPSED, TIME
from ..trace.places import without_scheduler
from ..trace.recorder import CHUNK, Recorder
from ..trace.stops import Stop
from ..trace.text import clock_text, error_text
from .checks import TICKS
from .choices import Choices, Chooser
from .clock import Bucket, Clock
from .dispatch import Dispatch, Job
from .ends import STRIDE, Budget, Patience
from .limits import Limits
from .policy import Policy
from .roster import Dice, Roster


class Host(Protocol):
    """All that the kernel asks of the real world."""

    context: Any  # the context variables that handlers run with
    world: Any  # if the standard library is in use, it hears from real threads
    closing: bool  # the run is being torn down
    standing: bool  # the run never stops, and the thread's own code is one of its tasklets

    absent_frame: Any  # where the current actor really is, while another thread acts for it

    def current_stack(self) -> Any:
        """Return the greenlet or the thread on which the calling code runs."""

    def switch_to(self, stack: Any) -> None:
        """Go on on another stack. For None, a spare one calls `main` of the current job."""

    def freeze(self, stop: Stop) -> None:
        """Pause the run in the middle of the current job's code."""

    def is_unwinding(self, error: BaseException) -> bool:
        """Say whether an exception is Python's own way to dispose of a stack."""

    def allow_for(self, tasklets: int) -> None:
        """The run is growing, and may soon have so many tasklets."""

    def admit(self, task: Any, foreign: Any) -> bool:
        """Give an async tasklet to asyncio, if what it has awaited is asyncio's."""

    def run_at_once(self, task: Any) -> None:
        """From outside a run, give a ready tasklet one turn."""


class Engine:
    """One run. Steps are granted a stride at a time, as `fuel`, so that each costs little."""

    __slots__ = (
        "__weakref__", "agenda", "budget", "choices", "clock", "closed", "credit", "current",
        "dice", "failure", "frozen", "fuel", "granted", "host", "implicit", "leaving", "listening",
        "log", "messages", "noting", "outside", "patience", "probes", "recorder", "request",
        "resuming", "roster", "running", "sites", "stop", "thread", "times", "turn", "wall",
    )  # fmt: skip

    host: Any  # a Host
    outside: Any  # the actor that stands for code outside any tasklet
    current: Any
    leaving: Any  # who was current before the last call of `choose`

    def __init__(
        self,
        policy: Policy,
        workers: int,
        clock: Clock,
        recorder: Recorder,
        limits: Limits,
        seed: int | None = None,
        chooser: Chooser | None = None,
    ) -> None:
        self.thread = threading.get_ident()
        self.implicit = False  # a thread's default, which nobody asked for
        self.clock, self.wall = clock, clock.wall
        self.recorder, self.log, self.times = recorder, recorder.log, recorder.clock
        self.follow_recorder()
        # The host may put a quicker one in its place. From a list, Python calls it fastest.
        self.probes: list[Callable[[], object]] = [lambda: here.engine]
        self.agenda: deque[Dispatch] = deque()  # those that may have something to start
        self.resuming: deque[Any] = deque()  # actors whose work is done
        self.choices = None
        if chooser is not None:
            self.choices = Choices(chooser, clock, recorder, self.agenda, self.resuming)
        self.listening = False  # a policy wants to hear of slices that end
        self.noting = self.wall  # that, or the clock or patience must hear of each stop
        self.dice = Dice(seed)
        self.roster = Roster(self.new_dispatch("main", policy, workers))
        self.budget = Budget(limits, recorder, clock, self.roster)
        self.patience = Patience(self.budget)

        self.fuel = self.granted = 0  # steps until the next checkpoint, and up to it
        self.credit = STRIDE  # other operations until the limits are looked at
        self.request: Stop | None = None  # to pause soon; any thread may set it
        self.stop: Stop | None = None
        self.failure: BaseException | None = None
        self.turn: Dispatch | None = None  # whose turn it was at a pause
        self.frozen: Any = None  # the actor that is paused in the middle of its code
        self.running: bool = False
        self.closed: bool = False

    def new_dispatch(self, name: str, policy: Policy, workers: int) -> Dispatch:
        vary = None if self.choices is None else self.choices.within_band
        dispatch = Dispatch(name, self.clock, self.recorder, self.agenda, vary)
        self.configure(dispatch, policy, workers)
        return dispatch

    def configure(self, dispatch: Dispatch, policy: Policy, workers: int) -> None:
        dispatch.configure(policy, workers, partial(self.dice.stream, None))
        self.listening |= dispatch.listens
        self.noting |= dispatch.listens

    def follow_recorder(self) -> None:
        """Keep the recorder's lists of sites and messages at hand, or None once one is full."""
        recorder = self.recorder
        self.sites = recorder.sites if recorder.site_room else None
        self.messages = recorder.messages if recorder.message_room else None

    @property
    def steps(self) -> int:
        return self.granted - self.fuel

    def check_thread(self) -> None:
        if here.engine is not self and self.thread != threading.get_ident():
            raise RuntimeError(
                "this scheduler belongs to another thread: use it from the thread that made it"
            )

    def check_idle(self) -> None:
        self.check_thread()
        if self.running:
            raise RuntimeError(
                "the scheduler is running, so its own code cannot run, restart or close it: "
                "use schedule() to let others run, or join() to wait for one"
            )

    def choose(self, dispatch: Dispatch | None) -> Job:
        """Make the next job current and return it. `outside` means that the run has stopped.

        `dispatch` keeps the turn while it has something to start. Then come the workers whose
        work is done, then the other dispatchers, and only then does time move.
        """
        self.leaving = self.current
        self.current = self.outside
        log = self.log
        try:
            if self.noting:
                self._take_note(self.leaving)
            while self.stop is None:
                if self.choices is not None:
                    dispatch = self.choices.order_workers(dispatch, self.roster.queued)
                if dispatch is not None:
                    if dispatch.plain:
                        for band in dispatch.queues:
                            if band and dispatch.free:
                                if not self.fuel and self._checkpoint():
                                    self.turn = dispatch
                                    return self.outside
                                self.fuel -= 1
                                self.current = job = band.popleft()
                                log.append(job.run_word)
                                return job
                    elif dispatch.pool and self.resuming and self.choices is None:
                        self.agenda.appendleft(dispatch)
                        dispatch = None
                        continue
                    elif dispatch.direct and not (dispatch.free and any(dispatch.queues)):
                        pass
                    elif (dispatch.direct or dispatch.can_start()) and (
                        self.fuel or not self._checkpoint()
                    ):
                        job = dispatch.take()
                        self.fuel -= 1
                        log.append(job.run_word)
                        if job.todo:
                            job.work_on()
                            self.patience.moved(job)
                            continue
                        self.current = job
                        return job
                    elif self.stop is not None:
                        break
                    dispatch.idle = dispatch.alert = True
                    dispatch = None

                if self.resuming:
                    job = self.resuming.popleft()
                    job.dispatch.vacate(job)
                    log.append(job.word + ACTOR)
                    if job.todo:
                        job.work_on()
                        self.patience.moved(job)
                        dispatch = job.dispatch
                        continue
                    self.current = job
                    return job
                if self.agenda:
                    dispatch = self.agenda.popleft()
                    continue

                clock = self.clock
                self.credit -= 1
                if not (
                    (self.credit and clock.live and clock.heap[0] <= clock.horizon)
                    or self._may_advance()
                ):
                    continue
                due = heappop(clock.heap)
                job = clock.buckets.pop(due, None)
                if job is None:
                    continue
                clock.tick = due
                clock.now = now = due / 1 / TICKS
                log.append(TIME)
                self.times.append(now)
                if job.armed or self.choices is not None:
                    self._fire(due, job)
                    continue
                # One sleep or work ends alone, so the way through the agenda is often known.
                job.due = None
                clock.rest = job.rest
                clock.live -= job.weight
                home = job.dispatch
                if job.holding and home.plain:
                    job.holding = job.has_worker = False
                    home.free = 1
                    log.append(job.word + ACTOR)
                elif job.holding and home.direct:
                    home.vacate(job)
                    log.append(job.word + ACTOR)
                elif home.plain and home.free and self.fuel:
                    self.fuel -= 1
                    log.append(job.wake_word)
                    log.append(job.run_word)
                    home.idle = home.alert = False
                else:
                    job.fire()
                    continue
                self.current = job
                return job
        except BaseException as error:  # a user's policy, or a second interrupt
            self.abort(error, "while the scheduler was picking")
        self.turn = dispatch
        return self.outside

    def _take_note(self, leaving: Any) -> None:
        if self.wall and self.stop is None:
            self.read_wall()
        if leaving is self.outside:
            return
        if leaving.dispatch.listens and leaving.can_wait and not leaving.has_worker:
            leaving.dispatch.policy.on_stop(leaving)
        if self.patience.moves is not None:
            self.patience.moved(leaving)
        self.noting = self.listening or self.wall or self.patience.moves is not None

    # Time.

    def _may_advance(self) -> bool:
        """Nothing is ready. Say whether the clock may jump ahead; if not, stop or wait."""
        clock, budget = self.clock, self.budget
        if self.host.world is not None and self.host.world.hear():
            self.credit += 1
            return False
        if not clock.live:
            self.review()
            self.noting = True
            if self.halt(self.patience.before_time_moves()):
                self.credit += 1
                return False
        if not self.credit and self.halt(self._overdue()):
            return False
        due = clock.next_due()
        if self.wall:
            world = self.host.world
            clock.wait(min(due, budget.until), lambda: self.request or (world and world.has_mail()))
            self.read_wall(TIME)
            self.halt(
                self.request or (budget.at_until() if clock.tick >= budget.until < due else None)
            )
            return False
        if due <= budget.until or self.patience.overrides:
            return True
        self.move_to(budget.until)
        return not self.halt(self._overdue() or budget.at_until())

    def move_to(self, tick: int) -> None:
        """Move the clock on, though nothing happens then."""
        if tick > self.clock.tick:
            self.clock.jump(tick)
            self.stamp(TIME)

    def stamp(self, word: int) -> None:
        self.log.append(word)
        self.times.append(self.clock.now)

    def _fire(self, due: int, bucket: Any) -> None:
        alarms = [*bucket] if type(bucket) is Bucket else (bucket,)
        clock = self.clock
        clock.rest = alarms[0].rest
        for alarm in alarms if self.choices is None else self.choices.order_alarms(alarms):
            if alarm.due == due:
                alarm.due = None
                clock.live -= alarm.weight
                try:
                    alarm.fire()
                except Exception as error:
                    self.abort(error, "while a timer was delivering a message")

    def read_wall(self, word: int = ELAPSED) -> None:
        """Catch up with real time, and fire what has come due."""
        self.clock.read()
        self.stamp(word)
        self.fire_due()

    def fire_due(self) -> None:
        """Fire the alarms that the clock has reached, though others may be ready."""
        clock = self.clock
        while (due := clock.next_due()) <= min(clock.tick, self.budget.until):
            self.stamp(TIME)
            self._fire(due, clock.buckets.pop(due))

    # Stopping.

    def review(self) -> None:
        """Send the next step through a checkpoint."""
        self.granted -= self.fuel
        self.fuel = 0

    def halt(self, stop: Stop | None) -> bool:
        """Stop before the next step, if there is a reason to, and say whether there is."""
        if stop is None:
            return False
        if self.stop is None or stop.status == "failed":
            self.stop = stop
        self.review()
        return True

    def abort(self, error: BaseException, where: str) -> None:
        """End the run with an exception, which run() raises."""
        if self.failure is None:
            self.failure = error.with_traceback(without_scheduler(error.__traceback__))
            facts = where, error_text(error), clock_text(self.clock.now)
            self.halt(Stop("failed", "error", facts))

    def tend(self) -> None:
        """See to the limits from inside a slice that goes on and on."""
        stop = self._overdue()
        if stop and self.running and self.current is not self.outside:
            self.host.freeze(stop)

    def _overdue(self) -> Stop | None:
        self.credit = STRIDE
        if len(self.log) >= CHUNK:
            self.follow_recorder()
        return self.request or self.budget.spent(self.granted - self.fuel)

    def _checkpoint(self) -> bool:
        """Grant more steps, or stop and return True."""
        done, budget, patience = self.granted, self.budget, self.patience
        stop = None
        if done >= budget.last_step:
            stop = Stop("paused", "steps", (f"{done:,} step{'s' * (done != 1)}",))
        elif self.clock.tick > budget.until and not patience.overrides:
            stop = budget.at_until()
        elif (
            not done % STRIDE
            and not self.clock.live
            and len(self.roster.tasks) > self.roster.awaited
        ):
            stop = patience.watch()  # daemons may be spinning, so that time never moves
            self.noting = True
        if self.halt(stop or self._overdue()):
            if self.choices is not None:
                self.choices.settled = True
            return True
        self.fuel = budget.grant(done) if patience.moves is None else 1
        self.granted += self.fuel
        return False


class _ThreadsOwn:
    """Gives `here.engine` on a thread that has none. Unlike `cached_property`, it takes no lock."""

    def __get__(self, local: Any, kind: type) -> Engine:
        engine: Engine = vars(local).setdefault("engine", Here.default())
        return engine


class Here(threading.local):
    """`engine` is the one that `spawn`, `sleep` and channels refer to on this thread."""

    default: ClassVar[Callable[[], Engine]]  # the host says how to make a thread's own
    engine: Engine = _ThreadsOwn()  # type: ignore[assignment]


here = Here()


def await_turn() -> None:
    """If the calling thread has lost its turn during a real call, wait until it has that back."""
    here.engine  # noqa: B018
