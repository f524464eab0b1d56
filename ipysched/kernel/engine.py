"""The scheduling loop.

The loop has no stack of its own. Whoever gives up a worker calls `choose`, and switches straight
to the actor that it returns.
"""

from __future__ import annotations

from _thread import get_ident
from collections import deque
from collections.abc import Callable
from typing import Any, Final, Protocol

from mypy_extensions import mypyc_attr

from ..trace.kinds import ACTOR, ELAPSED, TIME
from ..trace.places import without_scheduler
from ..trace.recorder import Recorder
from ..trace.stops import Stop
from ..trace.text import clock_text, error_text
from .actor import Actor
from .checks import TICKS
from .choices import Choices, Chooser
from .clock import Clock
from .dice import Dice
from .dispatch import Dispatch
from .ends import STRIDE, Budget, Patience
from .here import here as _here
from .limits import Limits
from .policy import Policy
from .roster import Roster

here: Final = _here
_FRAMES_TO_WAKE: Final = 10  # as deep as an alarm's calls go


def _need_frames(count: int) -> None:
    """Raise any `RecursionError` now, and not half-way through waking somebody."""
    if count:
        _need_frames(count - 1)


class Host(Protocol):
    """All that the kernel asks of the real world."""

    world: Any  # if the run uses the standard library, this hears from real threads
    standing: bool  # the run never stops, and the thread's own code is one of its tasklets

    def current_stack(self) -> Any:
        """Return the greenlet or the thread on which the calling code runs."""

    def switch_to(self, stack: Any) -> None:
        """Go on on another stack. For None, a spare one calls `Engine.run_on`."""

    def freeze(self, stop: Stop) -> None:
        """Pause the run in the middle of the current actor's code."""

    def load_stacks(self) -> None:
        """Get ready to start greenlets."""

    def handle_signals(self) -> None:
        """Let Python handle signals and run other threads, which it cannot in compiled code."""

    def is_unwinding(self, error: BaseException) -> bool:
        """Say whether an exception is Python's own way to dispose of a stack."""

    def allow_for(self, tasklets: int) -> None:
        """The run is growing, and may soon have so many tasklets."""

    def admit(self, task: Any, foreign: Any) -> bool:
        """Give an async tasklet to asyncio, if what it has awaited is asyncio's."""

    def run_at_once(self, task: Any) -> None:
        """From outside a run, give a ready tasklet one turn."""


@mypyc_attr(weakrefs=True)
class Engine:
    """One run: its clock, its trace, its dispatchers, and who is running now."""

    def __init__(
        self,
        policy: Policy,
        workers: int,
        clock: Clock,
        recorder: Recorder,
        limits: Limits,
        new_host: Callable[[Engine], Any] | None = None,
        seed: int | None = None,
        chooser: Chooser | None = None,
    ) -> None:
        self.clock, self.wall = clock, clock.wall
        self.recorder, self.log = recorder, recorder.log
        self.dice = Dice(seed)
        self.agenda: deque[Dispatch] = deque()  # the dispatchers that may have a job to start
        self.resuming: deque[Actor] = deque()  # actors that hold a worker, and can now go on
        self.choices = None if chooser is None else Choices(self, chooser)
        self.roster = Roster(Dispatch(self, "main", policy, workers))
        self.budget = Budget(limits, recorder, clock, self.roster)
        self.patience = Patience(self.budget, chooser is not None)

        # `outside` stands for code outside any tasklet. It is current while nobody else is.
        self.outside = Actor(self, self.roster.main, "", 0)
        self.current = self.outside
        self.previous = self.outside  # who was current before the last call of `choose`
        self.steps = 0
        self.next_check = 0  # the step before which the limits are next looked at
        self.check_countdown = STRIDE  # or sooner, after so many operations and moves of the clock

        self.request: Stop | None = None  # asks for a pause soon; any thread may set it
        self.stop: Stop | None = None  # why the run has stopped, once it has
        self.failure: BaseException | None = None
        self.turn: Dispatch | None = None  # whose turn it was when the run stopped
        self.frozen: Actor | None = None  # who has been paused in the middle of its code
        self.running = False
        self.closing = False  # its tasklets are being unwound
        self.closed = False

        # The host says what these are, through `lifecycle`.
        self.start_stack: Any = None  # switches to a spare greenlet, which calls `run_on`
        self.thread: int = get_ident()
        self.implicit = False  # it is a thread's default, which nobody asked for
        self.context: Any = None  # the context variables of handlers and arrivals
        self.has_threads = False  # real threads take part, so every switch goes through the host
        self.waits_for_real = False  # before time moves, `host.world` must be asked
        self.absent_frame: Any = None  # where `current` is, while another thread acts for it
        self.host: Any = None  # a `Host`
        if new_host is not None:
            self.host = new_host(self)

    # Choosing who runs.

    def choose(self, dispatch: Dispatch | None) -> Actor:
        """Make the next actor current, and return it. `outside` means that the run has stopped.

        `dispatch` keeps the turn while it has a job to start. Then come the workers whose work is
        done, then the other dispatchers, and only then does time move.
        """
        self.previous, self.current = self.current, self.outside
        try:
            self._end_step(self.previous)
            while not self.has_stopped():
                if self.choices is not None:
                    dispatch = self.choices.order_workers(dispatch)
                elif dispatch is not None and dispatch.is_pool and self.resuming:
                    self.agenda.appendleft(dispatch)  # its workers that are done go first
                    dispatch = None

                if dispatch is not None and dispatch.can_start():
                    if self.must_stop():
                        break
                    job = dispatch.pick()
                    actor = dispatch.start(job)
                    self.start_step(job.run_word)
                elif self.has_stopped():
                    break
                else:
                    if dispatch is not None:
                        dispatch.is_idle, dispatch = True, None
                    if not self.resuming:
                        if self.agenda:
                            dispatch = self.agenda.popleft()
                        else:
                            self._advance()
                        continue
                    actor = self.resuming.popleft()
                    dispatch = actor.dispatch
                    dispatch.vacate(actor)
                    actor.record(ACTOR)

                if not actor.work_left:
                    self.current = actor
                    return actor
                actor.work_on()  # which needs none of its code
                self.patience.moved(actor)
        except BaseException as error:  # from a user's policy, or a second Ctrl-C
            is_tasklets_stack = self.previous.can_wait and self.previous.stack is not None
            if isinstance(error, RecursionError) and is_tasklets_stack:
                if dispatch is not None:
                    self.agenda.appendleft(dispatch)
                raise  # the tasklet has used up its stack, so it alone fails
            self.abort(error, "while the scheduler was picking")
        self.turn = dispatch
        return self.outside

    def choose_after_pause(self) -> Actor:
        """Do as `choose` does, from the dispatcher whose turn it was when the run stopped."""
        turn, self.turn = self.turn, None
        return self.choose(turn)

    def give_turn(self, dispatch: Dispatch) -> None:
        """While the run is paused, have a dispatcher pick first, whatever `explore` would try."""
        if dispatch in self.agenda:
            self.agenda.remove(dispatch)
        if self.turn is not None and self.turn is not dispatch:
            self.agenda.appendleft(self.turn)
        self.turn = dispatch
        if self.choices is not None:
            self.choices.settled = True

    def start_step(self, run_word: int) -> None:
        """Count a step, and record that it starts."""
        self.steps += 1
        self.log.append(run_word)

    def _end_step(self, actor: Actor) -> None:
        if self.wall and self.stop is None:
            self.read_wall()
        if actor is not self.outside:
            if actor.dispatch.hooks.on_stop is not None and actor.can_wait and not actor.has_worker:
                actor.dispatch.tell_stop(actor)
            if self.patience.moves is not None:
                self.patience.moved(actor)
            if self.choices is not None:
                self.choices.note_stop(actor)

    # Stacks.

    def run_on(self, carrier: Any) -> Any:
        """Run actors on a spare greenlet until one has a stack of its own, and return that."""
        actor = self.current
        while actor.stack is None:
            actor = actor.run(carrier)
        return actor.stack

    def switch_to(self, stack: Any) -> None:
        """Go on on another stack, or for None on a spare one."""
        if self.has_threads:
            self.absent_frame = None
            self.host.switch_to(stack)
        elif stack is None:
            self.start_stack()
        else:
            stack.switch()

    def await_turn(self) -> None:
        """The user's code has returned. If its thread has lost the turn meanwhile, wait for it."""
        if self.has_threads:
            here.engine  # noqa: B018 - reading this waits for the turn

    def is_dropping(self, actor: Actor, error: BaseException) -> bool:
        """An actor's code has raised. Say whether Python is only disposing of its stack."""
        self.await_turn()
        return self.current is not actor and bool(self.host.is_unwinding(error))

    def keeps_old_rule(self) -> bool:
        """Say whether an old token is being replayed, where a rule has changed since its day."""
        return self.choices is not None and self.choices.keeps_old_rule()

    def check_thread(self) -> None:
        if here.engine is not self and self.thread != get_ident():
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

    # Time.

    def _advance(self) -> None:
        """Nothing is ready. Move on to the next alarms and fire them, or else stop the run."""
        clock, budget = self.clock, self.budget
        self.check_countdown -= 1
        may_end, is_check_due = not clock.awaited, self.check_countdown <= 0
        if may_end or is_check_due or self.waits_for_real or self.wall:
            world = self.host.world
            if world is not None and world.hear():
                return
        if may_end:
            self.check_next_step()
            if self.halt(self.patience.before_time_moves()):
                return
        if is_check_due and self.halt(self._limit_reached()):
            return
        due = clock.next_due()
        if self.wall:
            self._wait_for(due)
        elif budget.is_past_until(due) and not self.patience.overrides_until():
            self.move_to(budget.until)
            self.halt(self._limit_reached() or budget.at_until())
        else:
            clock.tick, clock.now = due, due / TICKS
            self._fire_next()

    def _wait_for(self, due: int) -> None:
        clock, budget, world = self.clock, self.budget, self.host.world
        clock.wait(min(due, budget.until), lambda: self.request or (world and world.has_mail()))
        self.read_wall(TIME)
        is_at_until = clock.tick >= budget.until and budget.is_past_until(due)
        self.halt(self.request or (budget.at_until() if is_at_until else None))

    def _fire_next(self) -> None:
        _need_frames(_FRAMES_TO_WAKE)
        self.stamp(TIME)
        alarms = self.clock.take_next()
        due = alarms[0].due
        for alarm in alarms if self.choices is None else self.choices.order_alarms(alarms):
            if alarm.is_set and alarm.due == due:
                self.clock.cancel(alarm)
                try:
                    alarm.fire()
                except Exception as error:
                    self.abort(error, "while a timer was delivering a message")

    def fire_due(self) -> None:
        """Fire the alarms that the clock has reached, though others may be ready."""
        clock = self.clock
        while clock.heap and clock.next_due() <= min(clock.tick, self.budget.until):
            self._fire_next()

    def read_wall(self, word: int = ELAPSED) -> None:
        """Catch up with real time, and fire what has come due."""
        self.clock.read()
        self.stamp(word)
        self.fire_due()

    def move_to(self, tick: int) -> None:
        """Move the clock on, though nothing happens then."""
        if tick > self.clock.tick:
            self.clock.jump(tick)
            self.stamp(TIME)

    def stamp(self, word: int) -> None:
        """Record a word that has the present time."""
        self.log.append(word)
        self.recorder.times.append(self.clock.now)

    # Stopping. The limits are looked at only now and then, so that a step costs little.

    def has_stopped(self) -> bool:
        return self.stop is not None

    def must_stop(self) -> bool:
        """A step is about to start. Say whether the run stops instead."""
        if self.steps < self.next_check:
            return False
        steps, budget, patience = self.steps, self.budget, self.patience
        has_daemons = len(self.roster.tasks) > self.roster.awaited
        stop = None
        if steps >= budget.last_step:
            stop = Stop("paused", "steps", (f"{steps:,} step{'s' * (steps != 1)}",))
        elif budget.is_past_until(self.clock.tick) and not patience.overrides_until():
            stop = budget.at_until()
        elif has_daemons and not self.clock.awaited and not steps % STRIDE:
            stop = patience.check_progress()  # daemons may be spinning, so that time never moves
        if self.halt(stop or self._limit_reached()):
            if self.choices is not None:
                self.choices.settled = True  # so that the same worker is next after the pause
            return True
        self.next_check = steps + (budget.steps_to_check(steps) if patience.moves is None else 1)
        return False

    def count_operation(self) -> None:
        """Count an operation that ends no step, so that an endless loop of them can be paused."""
        self.check_countdown -= 1
        if self.check_countdown <= 0:
            self.check_limits()

    def check_limits(self) -> None:
        """Pause the run in the middle of a step, if it is asked to or has met a limit."""
        stop = self._limit_reached()
        if stop is not None and self.running and self.current is not self.outside:
            self.host.freeze(stop)

    def _limit_reached(self) -> Stop | None:
        self.check_countdown = STRIDE
        self.host.handle_signals()
        return self.request or self.budget.limit_reached(self.steps)

    def request_pause(self, stop: Stop) -> None:
        """Ask for a pause at the next look at the limits. Any thread may call this."""
        self.request = stop

    def withdraw_request(self) -> None:
        self.request = None

    def take_failure(self) -> BaseException | None:
        """Return the exception that has ended the run, if any, and forget it."""
        failure, self.failure = self.failure, None
        return failure

    def check_next_step(self) -> None:
        """Look at the limits before the very next step."""
        self.next_check = self.steps

    def halt(self, stop: Stop | None) -> bool:
        """Stop before the next step, if there is a reason to, and say whether there is."""
        if stop is None:
            return False
        if self.stop is None or stop.status == "failed":
            self.stop = stop
        self.check_next_step()
        return True

    def abort(self, error: BaseException, where: str) -> None:
        """End the run with an exception, which run() raises."""
        if self.failure is None:
            self.failure = error.with_traceback(without_scheduler(error.__traceback__))
            facts = where, error_text(error), clock_text(self.clock.now)
            self.halt(Stop("failed", "error", facts))
