"""When a run stops: at a step, a time or a limit, or because nothing more is pending."""

from itertools import islice
from typing import Any

from ..trace.recorder import CHUNK, Recorder
from ..trace.stops import Stop
from ..trace.text import clock_text
from .checks import TICKS
from .clock import NEVER, Bucket, Clock, Reminder
from .limits import Limits
from .roster import Roster, is_stuck

STRIDE = 256  # steps between looks at the rare things; Python allocates no int up to this


class Budget:
    """How far one call of run() may go."""

    def __init__(self, limits: Limits, recorder: Recorder, clock: Clock, roster: Roster) -> None:
        self.limits, self.recorder, self.clock, self.roster = limits, recorder, clock, roster
        self.stride = 1 if clock.wall else STRIDE  # in real time, anything can come at any step
        self.allow(0, NEVER, NEVER)

    def allow(self, done: int, until: int, last_step: int) -> None:
        """Begin a call, which ends at a tick or a step."""
        self.until, self.last_step = until, last_step
        self.first_step, self.first_word = done, len(self.recorder)
        self.clock.horizon = -1 if self.clock.wall else until

    def excuse(self) -> None:
        """Leave one step out of the budget."""
        self.first_step += 1
        self.first_word += 10

    def grant(self, done: int) -> int:
        """Return how many steps may be taken before the next look."""
        left = NEVER if self.limits.steps is None else self.first_step + self.limits.steps - done
        return max(1, min(self.stride - done % self.stride, self.last_step - done, left))

    def at_until(self) -> Stop:
        return Stop("paused", "until", (clock_text(self.until / TICKS),))

    def spent(self, done: int) -> Stop | None:
        """Pack the trace if it is time to, and return the limit that has been reached, if any."""
        limits, recorder = self.limits, self.recorder
        if limits.steps is not None and (
            done - self.first_step >= limits.steps
            or len(recorder) - self.first_word >= 10 * limits.steps + CHUNK
        ):
            return Stop("paused", "budget", (limits.steps,))
        if len(recorder.log) < CHUNK:
            return None
        recorder.flush()
        if recorder.recording and recorder.flushed >= limits.events:
            return Stop("paused", "events", (limits.events,))
        dispatches = self.roster.dispatches.values()
        queued = sum(len(queue) for each in dispatches for queue in each.queues)
        if queued + self.clock.live > limits.backlog:
            return Stop("paused", "backlog", (limits.backlog,))
        return None


class Patience:
    """Decides how long daemons go on, once no other tasklet or timer is on the clock."""

    def __init__(self, budget: Budget) -> None:
        self.budget, self.clock, self.roster = budget, budget.clock, budget.roster
        self.moves: int | None = None  # by daemons alone; None while nobody is counting
        self.movers: dict[str, None] = {}
        self.began_alone: bool | None = None  # the model started with only daemons and agents
        self.decisive = False  # those moves are outside the budget
        self.overtime = False  # and they go on past `until`

    @property
    def overrides(self) -> bool:
        """True while daemons must go on past `until`, to reach a verdict."""
        waiting = self.overtime and self.moves is not None and not self.clock.live
        return bool(waiting and self.roster.awaited and self.roster.only_daemons_ready())

    def runs_to_until(self) -> bool:
        """Say whether it is a model of daemons alone, which goes on until it is told to stop."""
        return bool(self.began_alone) and self.budget.until != NEVER and not self.roster.awaited

    def before_time_moves(self) -> Stop | None:
        """Nothing can run now. Return the end of the run, unless daemons are to go on."""
        roster = self.roster
        if self.clock.tick in self.clock.buckets:
            return None  # `explore` has put off an alarm of this instant
        buckets = reversed(self.clock.buckets.values())
        alarms = (alarm for each in buckets for alarm in (each if type(each) is Bucket else [each]))
        if all(type(alarm) is Reminder for alarm in alarms):
            return Stop("blocked" if roster.awaited else "finished")
        if not roster.awaited and not self.runs_to_until() and roster.only_daemons_ready():
            return Stop("finished")
        return self.watch()

    def watch(self) -> Stop | None:
        """Count the daemons' moves from here on, or end a run that they are not getting further."""
        roster, most = self.roster, self.budget.limits.patience
        if self.moves is None and not self.runs_to_until():
            self.moves, self.movers = 0, {}
        proofs: dict[Any, bool] = {}
        others = (task for task in reversed(roster.tasks) if task.weight)
        if roster.awaited and all(is_stuck(task, proofs) for task in others):
            stop = Stop("blocked")
        elif (self.moves or 0) >= most:
            names = ", ".join([*islice(self.movers, 5), *["…"] * (len(self.movers) > 5)])
            stop = Stop("blocked" if roster.awaited else "finished", "patience", (names, most))
        else:
            return None
        return stop if roster.only_daemons_ready() else None

    def moved(self, actor: Any) -> None:
        """An actor has stopped, or begun to work, while moves are counted."""
        if actor.weight or self.clock.live or self.moves is None:
            self.moves = None
            return
        self.moves += 1
        self.movers[actor.name] = None
        if self.decisive:
            self.budget.excuse()
