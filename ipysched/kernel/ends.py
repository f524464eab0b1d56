"""When a run stops: at a step, a time or a limit, or because nothing more is pending."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, Final

from ..trace.recorder import CHUNK, Recorder
from ..trace.stops import Stop
from ..trace.text import clock_text
from .checks import TICKS
from .clock import NEVER, Clock
from .limits import Limits
from .roster import Roster, is_stuck

if TYPE_CHECKING:
    from .actor import Actor

STRIDE: Final = 256  # steps between looks at the limits
WORDS_PER_STEP: Final = 10  # the budget of steps also allows only so many events for each


class Budget:
    """How far one call of run() may go."""

    def __init__(self, limits: Limits, recorder: Recorder, clock: Clock, roster: Roster) -> None:
        self.limits, self.recorder, self.clock, self.roster = limits, recorder, clock, roster
        self.stride = 1 if clock.wall else STRIDE  # in real time, anything can come at any step
        self.allow(0, NEVER, NEVER)

    def allow(self, steps: int, until: int, last_step: int) -> None:
        """Begin a call after so many steps. It ends at a tick or at a step."""
        self.until, self.last_step = until, last_step
        self.has_until = until != NEVER
        self.first_step, self.first_word = steps, len(self.recorder)

    def is_past_until(self, tick: int) -> bool:
        return self.has_until and tick > self.until

    def excuse_step(self) -> None:
        """Leave one step out of the budget."""
        self.first_step += 1
        self.first_word += WORDS_PER_STEP

    def steps_to_check(self, steps: int) -> int:
        """Return how many more steps may be taken before the next look."""
        most = min(self.stride - steps % self.stride, self.last_step - steps)
        if self.limits.steps is not None:
            most = min(most, self.first_step + int(self.limits.steps) - steps)
        return max(1, most)

    def at_until(self) -> Stop:
        return Stop("paused", "until", (clock_text(self.until / TICKS),))

    def limit_reached(self, steps: int) -> Stop | None:
        """Return the limit that has been reached, if any.

        This also packs the trace when a chunk is full. Events and backlog are counted only then.
        """
        limits, recorder = self.limits, self.recorder
        if limits.steps is not None and (
            steps - self.first_step >= limits.steps
            or len(recorder) - self.first_word >= WORDS_PER_STEP * limits.steps + CHUNK
        ):
            return Stop("paused", "budget", (limits.steps,))
        if len(recorder.log) < CHUNK:
            return None
        recorder.flush()
        if recorder.recording and recorder.flushed >= limits.events:
            return Stop("paused", "events", (limits.events,))
        dispatches = self.roster.dispatches.values()
        queued = sum(queue.size for each in dispatches for queue in each.queues)
        if queued + self.clock.awaited > limits.backlog:
            return Stop("paused", "backlog", (limits.backlog,))
        return None


class Patience:
    """Decides how long daemons go on, once no other tasklet or timer is on the clock.

    A daemon may yet wake a tasklet that waits, or it may go round for ever. So the daemons get
    `Limits.patience` moves in a row, and then the run ends.
    """

    def __init__(self, budget: Budget, has_chooser: bool) -> None:
        self.budget, self.clock, self.roster = budget, budget.clock, budget.roster
        self.moves: int | None = None  # steps in a row by daemons alone, once they are counted
        self.movers: dict[str, None] = {}  # the names of those daemons
        # Whether the model started with only daemons and agents; None until it has started.
        self.began_alone: bool | None = None
        # `explore` must know whether a run is deadlocked, so it lets the daemons have their moves.
        self.decisive = has_chooser  # those moves are outside the budget
        self.overtime = False  # and they go on past `until`
        self.is_open_ended = False

    def allow_overtime(self, allowed: bool) -> None:
        self.overtime = allowed

    def keep_daemons_going(self) -> None:
        """Let daemons run for as long as they can: a live run that a cell sends to has no end."""
        self.is_open_ended = True

    def stop_counting(self) -> None:
        """Something other than the daemons has got the run further."""
        self.moves = None

    def overrides_until(self) -> bool:
        """Say whether daemons must go on past `until`, to show if the run is deadlocked."""
        is_counting = self.overtime and self.moves is not None and not self.clock.awaited
        return is_counting and self.roster.awaited > 0 and self.roster.only_daemons_ready()

    def runs_to_until(self) -> bool:
        """Say whether it is a model of daemons alone, which goes on until it is told to stop."""
        is_asked = self.is_open_ended or (bool(self.began_alone) and self.budget.has_until)
        return is_asked and not self.roster.awaited

    def before_time_moves(self) -> Stop | None:
        """Nothing can run now. Return the end of the run, unless daemons are to go on."""
        roster = self.roster
        if self.clock.due_now():
            return None  # `explore` has put off an alarm of this instant
        if not self.clock.has_models_alarm():
            return Stop(self._final_status())
        if not roster.awaited and not self.runs_to_until() and roster.only_daemons_ready():
            return Stop("finished")
        return self.check_progress()

    def check_progress(self) -> Stop | None:
        """Count the daemons' moves from here on, or end a run in which they make no progress."""
        roster, most = self.roster, int(self.budget.limits.patience)
        if self.moves is None and not self.runs_to_until():
            self.moves, self.movers = 0, {}
        if roster.awaited and self._all_stuck():
            stop = Stop("blocked")
        elif (self.moves or 0) >= most:
            names = ", ".join([*islice(self.movers, 5), *["…"] * (len(self.movers) > 5)])
            stop = Stop(self._final_status(), "patience", (names, most))
        else:
            return None
        return stop if roster.only_daemons_ready() else None

    def _final_status(self) -> str:
        return "blocked" if self.roster.awaited else "finished"

    def _all_stuck(self) -> bool:
        proofs: dict[Actor, bool] = {}
        return all(is_stuck(task, proofs) for task in reversed(self.roster.tasks) if task.weight)

    def moved(self, actor: Actor) -> None:
        """An actor has stopped, or has begun to work."""
        if self.moves is None:
            return
        if actor.weight or self.clock.awaited:
            self.moves = None
            return
        self.moves += 1
        self.movers[actor.name] = None
        if self.decisive:
            self.budget.excuse_step()
