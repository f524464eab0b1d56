"""Plays a scheduler in the background of a kernel, while other cells stay usable."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable
from contextvars import copy_context
from time import monotonic
from typing import Any
from weakref import WeakKeyDictionary

from ..host.interrupts import OUT_OF_TIME
from ..kernel.checks import count_of, time_of
from ..trace.places import without_scheduler
from ..trace.recorder import PRINTS_KEPT
from ..trace.trace import was_asked
from .notebook import kernel
from .protocols import RunLike, SchedulerLike

SLICE = 0.02  # seconds that the model runs for, before cells and buttons get their turn
FRAME = 1 / 30  # seconds between updates, at least
WATCH = 0.1  # seconds between looks at a model that stands still
REST = 4  # times what an update costs, before the next
LIVE_SPEED, TOP_SPEED = 10, 10_000  # steps a second

_players: WeakKeyDictionary[SchedulerLike, Player] = WeakKeyDictionary()


def play(scheduler: SchedulerLike, until: float | None = None, steps: int | None = None) -> Any:
    """Start to play, and return the dashboard that follows. With no kernel, just run."""
    until = None if until is None else time_of(until, "until")
    steps = None if steps is None else count_of(steps, "steps")
    if kernel() is None:
        print("Only a notebook can play in the background, so this runs here.", file=sys.stderr)
        scheduler.advance(until, steps)
        return scheduler.snapshot()
    from .dashboard.widget import Dashboard

    stop(scheduler)
    dashboard = Dashboard(scheduler.snapshot(), output=True, speed=LIVE_SPEED)
    dashboard.text = "Playing live, in the background."
    dashboard.player.take(scheduler)
    dashboard.player.play(until, steps)
    return dashboard


def stop(scheduler: SchedulerLike) -> None:
    """End any playing. Its dashboard goes on showing the run up to here."""
    if player := _players.get(scheduler):
        player.release()


class Player:
    """Takes one dashboard's run further. A scheduler has at most one player at a time.

    All but `soon` must be called on the kernel's main thread, which the tasklets belong to.
    `state` is "playing", "waiting" (for another cell to give it work), "paused" or "over".
    """

    def __init__(self, run: RunLike, changed: Callable[[], None]) -> None:
        self.run, self.changed = run, changed
        self.state = "paused" if run.trace.status == "paused" and run.scheduler else "over"
        self.speed = float(LIVE_SPEED)
        self.cost = 0.0  # seconds that the last record took to make
        self.until: float | None = None
        self.last_step: int | None = None
        self.context = copy_context()  # so that prints land in the dashboard's cell
        self.timer: Any = None
        self.credit = self.ticked = self.rested = 0.0
        self.seen = self.shown = 0  # lengths of the trace

    def soon(self, action: Callable[[], None]) -> None:
        """Do something on the main thread. With subshells, buttons are heard on another."""
        kernel().io_loop.add_callback(lambda: self.context.copy().run(action))

    def take(self, scheduler: SchedulerLike) -> None:
        """Become the scheduler's player, and follow whatever other cells do to it."""
        _players[scheduler] = self
        self.seen = self.shown = len(scheduler.engine.recorder)
        self.state = "paused"
        self._tick_in(WATCH)

    def release(self) -> None:
        scheduler = self.run.scheduler
        if self.timer is not None:
            self.timer.cancel()
        self.state, self.timer = "over", None
        if scheduler is not None and _players.get(scheduler) is self:
            del _players[scheduler]
            self._show(scheduler)
        else:
            self.changed()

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
            self._advance(scheduler, 1, seconds=1.0)
            self._show(scheduler)

    def review(self) -> None:
        """Give up if the scheduler has started again, or has gone on without this dashboard."""
        scheduler, trace = self.run.scheduler, self.run.trace
        if self.state != "over" and (
            scheduler is None
            or (
                _players.get(scheduler) is not self
                and (scheduler.engine.steps, scheduler.engine.clock.now) != (trace.steps, trace.now)
            )
        ):
            self.release()

    def _scheduler(self) -> SchedulerLike | None:
        self.review()
        scheduler = None if self.state == "over" else self.run.scheduler
        if scheduler is not None and _players.get(scheduler) is not self:
            stop(scheduler)
            self.take(scheduler)
        return scheduler

    def _tick_in(self, delay: float) -> None:
        if self.timer is not None:
            self.timer.cancel()
        loop = kernel().io_loop.asyncio_loop
        self.timer = loop.call_later(delay, self._tick, context=self.context.copy())

    def _tick(self) -> None:
        scheduler = self._scheduler()
        if scheduler is None:
            return
        engine, before = scheduler.engine, self.state
        if self.state == "waiting" and len(engine.recorder) != self.seen:
            self.state, self.credit, self.ticked = "playing", 1.0, monotonic()
        if self.state == "playing":
            # The wall clock sets its own pace.
            speed, now = TOP_SPEED if engine.wall else min(self.speed, TOP_SPEED), monotonic()
            self.credit += min(now - self.ticked, 0.25) * speed
            steps, self.credit, self.ticked = int(self.credit), self.credit % 1, now
            if self.last_step is not None:
                steps = max(0, min(steps, self.last_step - engine.steps))
            if steps or self._arrived(scheduler):
                self._advance(scheduler, steps, SLICE)
        due = monotonic() >= self.rested + REST * self.cost
        if self.state != before or (due and len(engine.recorder) != self.shown):
            self._show(scheduler)
        if self.state != "over":
            self._tick_in(WATCH if self.state != "playing" else 0.001 if engine.wall else FRAME)

    def _advance(self, scheduler: SchedulerLike, steps: int, seconds: float) -> None:
        engine = scheduler.engine
        first, printed = engine.steps, engine.recorder.printed
        try:
            status, reason = scheduler.advance(self.until, steps, seconds)
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            # No cell is running that could fail, so the traceback is printed under the dashboard.
            traceback.print_exception(type(error), error, without_scheduler(error.__traceback__))
            self.release()
            return
        self.seen = len(engine.recorder)
        more = reason == OUT_OF_TIME or (engine.steps - first == steps and was_asked(reason))
        if self.state != "playing":
            return
        if status != "paused":
            self.state = "waiting"
        elif printed < PRINTS_KEPT <= engine.recorder.printed:
            # The limit on printing holds for one slice of real time, so it would never be reached.
            print(f"Paused after {PRINTS_KEPT:,} characters. Play goes on.", file=sys.stderr)
            self.state = "paused"
        elif not more or self._arrived(scheduler):
            self.state = "paused"

    def _arrived(self, scheduler: SchedulerLike) -> bool:
        return self.last_step is not None and scheduler.engine.steps >= self.last_step

    def _show(self, scheduler: SchedulerLike) -> None:
        start = monotonic()
        if len(scheduler.engine.recorder) != self.shown:
            self.run, self.shown = scheduler.snapshot(), len(scheduler.engine.recorder)
        self.changed()
        self.rested = monotonic() + max(FRAME, REST * (monotonic() - start))
