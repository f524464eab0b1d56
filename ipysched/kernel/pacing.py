"""When a run stops: at a step, a time, a limit, a request or an exception."""

from __future__ import annotations

from traceback import walk_tb
from types import FrameType
from typing import TYPE_CHECKING

from ..trace import kinds
from ..trace.places import is_users, place_of, without_scheduler
from ..trace.recorder import CHUNK
from ..trace.text import brief, clock_text, error_text
from .actor import Actor
from .checks import TICKS
from .dispatcher import withdraw
from .world import STRIDE, World

if TYPE_CHECKING:
    from greenlet import greenlet

    from .tasklet import Tasklet


class Pacing(World):
    """Steps are granted a stride at a time, as `fuel`, so that each costs one subtraction."""

    __slots__ = ()

    def halt(self, status: str, reason: str) -> bool:
        if self.stop is None or status == "failed":
            self.stop = status, reason
        self.granted -= self.fuel
        self.fuel = 0
        return True

    def abort(self, error: BaseException, where: str) -> None:
        """End the run with an exception, which run() raises."""
        if self.failure is None:
            error.add_note(f"Raised {where}, at time {clock_text(self.clock.now)}.")
            self.failure = error.with_traceback(without_scheduler(error.__traceback__))
            self.halt("failed", f"{where}, {error_text(error)}".rstrip("."))

    def fail(self, tasklet: Tasklet, error: BaseException) -> None:
        """A tasklet has ended with an exception."""
        # A RecursionError or a second interrupt can strike half-way into a wait.
        if self.current not in (tasklet, self.outside):
            self.current.actor.band.appendleft(self.current)
        tasklet.leave_queues()
        self.clock.cancel(tasklet)
        withdraw(tasklet.band, tasklet)
        if tasklet in self.resuming:
            self.resuming.remove(tasklet)
        tasklet.dispatch.vacate(tasklet)
        self.record_failure(tasklet, error)
        self.abort(error, f"in tasklet {tasklet.name!r}")

    def record_failure(self, actor: Actor, error: BaseException) -> None:
        """End a slice with an exception's text, and the last line of the user's that it passed."""
        self.log.append(actor.resume_word)
        for frame, line in walk_tb(without_scheduler(error.__traceback__)):
            if is_users(frame.f_code.co_filename) and self.recorder.recording:
                self.recorder.places[len(self.recorder)] = frame.f_code.co_filename, line
        self.recorder.write(kinds.FAILED, error_text(error))

    def break_down(self, error: BaseException) -> greenlet:
        """An exception has come out of a carrier. Return the greenlet that must hear of it."""
        self.abort(error, "inside the scheduler")
        driver: greenlet = self.outside.greenlet
        return driver

    def describe(self, value: object) -> None:
        """Keep a message's text, for the word that comes next."""
        recorder = self.recorder
        text = brief(value)
        recorder.notes[recorder.flushed + len(self.log)] = text
        recorder.detail -= 1
        self.detailed = recorder.detail > 0

    def note_stop(self, me: Tasklet, word: int, frame: FrameType | None) -> None:
        self.note_place(frame)
        if word & kinds.MASK == kinds.WAIT_SEND:
            self.describe(me.value)

    def note_place(self, frame: FrameType | None) -> None:
        """Keep the user's line on a stack, for the word that comes next."""
        recorder = self.recorder
        if place := place_of(frame):
            recorder.places[recorder.flushed + len(self.log)] = place
        recorder.detail -= 1
        self.detailed = recorder.detail > 0

    def tend(self) -> None:
        """See to the limits from inside a slice that goes on and on."""
        reason = self._overdue()
        if reason and self.running and self.current is not self.outside:
            self.suspend(reason)

    def _checkpoint(self) -> bool:
        """Grant more steps, or stop and return True."""
        done = self.granted
        if done >= self.last_step:
            reason: str | None = f"after {done:,} step{'s' * (done != 1)}, as asked"
        elif self.clock.tick > self.until:
            reason = self._reached_until()
        else:
            reason = self._overdue()
        if reason is not None:
            return self.halt("paused", reason)
        budget = STRIDE if self.limits.steps is None else self.start[0] + self.limits.steps - done
        self.fuel = 1 if self.polls else min(STRIDE, self.last_step - done, budget)
        self.granted += self.fuel
        return False

    def _reached_until(self) -> str:
        return f"at time {clock_text(self.until / TICKS)}, as asked"

    def _overdue(self) -> str | None:
        """Pack the trace if it is time to, and return the reason to pause, if there is one."""
        self.credit = STRIDE
        limits, recorder = self.limits, self.recorder
        if self.request is not None:
            return self.request
        if limits.steps is not None and (
            self.steps - self.start[0] >= limits.steps
            or len(recorder) - self.start[1] >= 10 * limits.steps + CHUNK
        ):
            return f"the budget of {limits.steps:,} steps is spent, so the model may be endless"
        if len(self.log) < CHUNK:
            return None
        recorder.flush()
        if recorder.recording and recorder.flushed >= limits.events:
            return f"the trace has reached its limit of {limits.events:,} events"
        queued = sum(len(queue) for each in self.dispatches.values() for queue in each.queues)
        if queued + self.clock.live > limits.backlog:
            return f"the backlog has passed its limit of {limits.backlog:,} demands and timers"
        return None

    def suspend(self, reason: str) -> None:
        """Pause in the middle of the current slice."""
        me = self.frozen = self.current
        self.halt("paused", reason)
        self.outside.greenlet.switch()
        if me.error is not None:
            me.raise_error()
