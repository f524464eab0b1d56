"""Takes a dashboard's run further, a slice of real time at a time."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from contextvars import copy_context
from dataclasses import replace
from time import monotonic
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from ...host import driver
from ...run import Run
from ...scheduler import Scheduler
from ...trace.places import without_scheduler
from ...trace.recorder import PRINTS_KEPT, Mark
from ...trace.stops import ASKED, Stop
from ...trace.trace import Trace
from ...views.notebook import kernel, request
from ...views.source import TOP_SPEED, Part, Source
from .routing import hear_interrupts, hear_on_main_thread, printing_under

if TYPE_CHECKING:
    from ...analysis.facts.tail import Tail

SLICE = 0.02  # seconds that the model runs for, before cells and buttons get their turn
FRAME = 1 / 30  # seconds between updates, at least
WATCH = 0.1  # seconds between looks at a model that stands still
PULSE = 0.5  # seconds between signs of life; js/link.js waits for several
REST = 4  # times what an update costs, before the next
REDRAW = 2.0  # seconds between pictures, at least
REDRAW_REST = 20  # times what a picture costs, before the next, while playing
RECENT = 50_000  # words of the trace that are shown while it plays
OUTPUT_KEPT = 4_000  # characters

PLAYING = Stop("paused", "playing")

_players: WeakKeyDictionary[Scheduler, Player] = WeakKeyDictionary()


def stop(scheduler: Scheduler) -> None:
    """End any playing. Its dashboard goes on showing the run up to here."""
    if player := _players.get(scheduler):
        player.release()


def _any_playing() -> bool:
    return bool(_players)


def _pause_all() -> None:
    for player in [*_players.values()]:
        player.press("pause")


class _Echo:
    """A stream that also hands its text to a function."""

    def __init__(self, stream: Any, hear: Callable[[str], None]) -> None:
        self.stream, self.hear = stream, hear

    def write(self, text: str) -> Any:
        written = self.stream.write(text)
        self.hear(text)
        return written

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


class Player(Source):
    """Drives the scheduler of one dashboard's run. A scheduler has at most one player at a time.

    All but `press` must be called on the kernel's main thread, which the tasklets belong to.
    """

    run: Run

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.state = "paused" if run.trace.status == "paused" and run.scheduler else "over"
        self.until: float | None = None
        self.last_step: int | None = None
        # These two are kept so that prints land in the dashboard's cell.
        self.context, self.request = copy_context(), request()
        self.timer: Any = None
        self.credit = self.ticked = self.rested = self.pulsed = 0.0
        # Lengths of the trace: when it last ran, in `run`, and in the dashboard.
        self.seen = self.taken = self.shown = 0
        self.taken_playing = False
        self.tail: Tail | None = None
        self.mark = Mark()  # up to which the tail has been given the trace
        self.drawn = run  # in the cell's picture and summary, which are what a notebook saves
        self.drawn_at = self.drawing = 0.0  # when that was, and how long it took

    def press(self, button: str) -> None:
        def act() -> None:
            self.pulse()
            getattr(self, button)()

        kernel().io_loop.add_callback(self.context.copy().run, act)

    def _driven(self) -> Scheduler | None:
        """Return the run's scheduler, if this is its player."""
        scheduler = self.run.scheduler
        return scheduler if scheduler and _players.get(scheduler) is self else None

    def latest(self) -> Run:
        """Return the run up to this moment."""
        if scheduler := self._driven():
            self._catch_up(scheduler)
        return self.run

    def release(self) -> None:
        if self.timer is not None:
            self.timer.cancel()
        self.state, self.timer = "over", None
        if scheduler := self._driven():
            del _players[scheduler]
            self._show(scheduler)
        else:
            self.changed()
        self._redraw()

    def play(self, until: float | None = None, steps: int | None = None) -> None:
        if scheduler := self._scheduler():
            self.until = until
            self.last_step = None if steps is None else scheduler.engine.steps + steps
            self.state, self.credit, self.ticked = "playing", 1.0, monotonic()
            self.changed()
            self._tick_in(0)

    def pause(self) -> None:
        if self.state in ("playing", "waiting") and (scheduler := self._scheduler()):
            self.state = "paused"
            self._show(scheduler)

    def step(self) -> None:
        if scheduler := self._scheduler():
            self.state, self.until, self.last_step = "paused", None, None
            # Long enough for an ordinary slice, and yet a slice that never ends hangs nothing.
            with printing_under(self.request):
                self._advance(scheduler, 1, seconds=1.0)
            self._show(scheduler)

    def review(self) -> None:
        """Give up if the scheduler has started again, or has gone on without this dashboard."""
        if self.state == "over" or self._driven():
            return
        scheduler, run = self.run.scheduler, self.run
        if scheduler is None or (scheduler.engine.steps, scheduler.now) != (run.steps, run.now):
            self.release()

    def _scheduler(self) -> Scheduler | None:
        self.review()
        scheduler = None if self.state == "over" else self.run.scheduler
        if scheduler is not None and not self._driven():
            stop(scheduler)
            _players[scheduler] = self
            hear_on_main_thread(_any_playing)
            # From here on it follows whatever other cells do to the scheduler.
            self.seen = self.taken = self.shown = len(scheduler.engine.recorder)
            self._tick_in(WATCH)
        return scheduler

    def _tick_in(self, delay: float) -> None:
        if self.timer is not None:
            self.timer.cancel()
        loop = kernel().io_loop.asyncio_loop
        self.timer = loop.call_later(delay, self.look, context=self.context.copy())

    def look(self) -> None:
        """Play the steps that are due, show what is new, and arrange the next look."""
        scheduler = self._scheduler()
        if scheduler is None:
            return
        hear_interrupts(_pause_all)
        engine, before = scheduler.engine, self.state
        if self.state == "waiting" and len(engine.recorder) != self.seen:
            engine.patience.keep_daemons_going()
            self.state, self.credit, self.ticked = "playing", 1.0, monotonic()
        if self.state == "playing":
            # The wall clock sets its own pace.
            speed, now = TOP_SPEED if engine.wall else min(self.speed, TOP_SPEED), monotonic()
            self.credit += min(now - self.ticked, 0.25) * speed
            steps, self.credit, self.ticked = int(self.credit), self.credit % 1, now
            if self.last_step is not None:
                steps = max(0, min(steps, self.last_step - engine.steps))
            if steps or self._arrived(scheduler):
                with printing_under(self.request):
                    self._advance(scheduler, steps, SLICE)
        due = monotonic() >= self.rested + REST * self.cost
        if self.state != before or (due and len(engine.recorder) != self.shown):
            self._show(scheduler)
        if self.state in ("playing", "waiting") and monotonic() >= self.pulsed + PULSE:
            self.pulsed = monotonic()
            self.pulse()
        self._redraw_if_due()
        if self.state != "over":
            self._tick_in(WATCH if self.state != "playing" else 0.001 if engine.wall else FRAME)

    def _advance(self, scheduler: Scheduler, steps: int, seconds: float) -> None:
        engine = scheduler.engine
        first, printed = engine.steps, engine.recorder.printed
        # A reloaded page no longer hears this cell's output, so the dashboard has a copy.
        stdout: Any = _Echo(sys.stdout, self._hear)
        stderr: Any = _Echo(sys.stderr, self._hear)
        try:
            with redirect_stdout(stdout), redirect_stderr(stderr), scheduler._noting():
                status, _ = scheduler.advance(self.until, steps, seconds)
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            # No cell is running that could fail, so the traceback is printed under the dashboard.
            frames = without_scheduler(error.__traceback__)
            traceback.print_exception(type(error), error, frames, file=stderr)
            self.release()
            return
        self.seen = len(engine.recorder)
        cause = engine.stop and engine.stop.cause
        more = cause == "real time" or (engine.steps - first == steps and cause in ASKED)
        if self.state != "playing":
            return
        if status != "paused":
            self.state = "waiting"
        elif printed < PRINTS_KEPT <= engine.recorder.printed:
            # The limit on printing holds for one slice of real time, so it would never be reached.
            print(f"Paused after {PRINTS_KEPT:,} characters. Play goes on.", file=stderr)
            self.state = "paused"
        elif not more or self._arrived(scheduler):
            self.state = "paused"

    def _redraw_if_due(self) -> None:
        if not self.outputs:
            return
        # Each picture goes through the whole trace, so a long run gets one when it has doubled.
        if self.part is not None and self.shown >= 2 * self.taken:
            self.latest()
        rest = max(REDRAW, REDRAW_REST * self.drawing) if self.state == "playing" else REDRAW / 4
        if monotonic() >= self.drawn_at + rest:
            self._redraw()

    def _redraw(self) -> None:
        if self.outputs is not None and self.drawn is not self.run:
            start, self.drawn = monotonic(), self.run
            self.context.copy().run(self.outputs.update, self.run)
            self.drawn_at = monotonic()
            self.drawing = self.drawn_at - start

    def _hear(self, text: str) -> None:
        self.output = (self.output + text)[-OUTPUT_KEPT:]

    def _arrived(self, scheduler: Scheduler) -> bool:
        return self.last_step is not None and scheduler.engine.steps >= self.last_step

    def _catch_up(self, scheduler: Scheduler) -> None:
        halted = self.taken_playing and self.state != "playing"
        if len(scheduler.engine.recorder) != self.taken or halted:
            self.run, self.taken = scheduler.snapshot(), len(scheduler.engine.recorder)
            self.taken_playing = self.state == "playing"
            self.run.trace = self._explained(self.run.trace)

    def _explained(self, trace: Trace) -> Trace:
        """Playing is done in slices, whose ends mean nothing to the reader."""
        if trace.status == "paused" and self.state == "playing":
            cause = PLAYING.cause if trace.cause in ASKED else trace.cause
            return replace(trace, cause=cause, reason=PLAYING.reason)
        return replace(trace, reason="") if trace.cause == "real time" else trace

    def _recent_part(self, scheduler: Scheduler) -> Part | None:
        from ...analysis.facts.tail import Tail

        piece = self._explained(driver.snapshot(scheduler.engine, since=self.mark))
        self.tail, self.mark = self.tail or Tail(RECENT), scheduler.engine.recorder.mark()
        recent = self.tail.add(piece)
        return recent and Part(recent)

    def _show(self, scheduler: Scheduler) -> None:
        start = monotonic()
        growing = self.state == "playing" and self.run.trace.recorded
        self.part = self._recent_part(scheduler) if growing else None
        if self.part is None:
            self._catch_up(scheduler)
        self.shown = len(scheduler.engine.recorder)
        self.changed()
        self.rested = monotonic() + max(FRAME, REST * (monotonic() - start))
