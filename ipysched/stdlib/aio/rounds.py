"""The rounds of an event loop, in the standard order: sockets, then timers, then what is ready."""

from __future__ import annotations

from asyncio import Future, Handle, base_events
from functools import partial
from heapq import heappop
from types import FunctionType
from typing import Any

from ...kernel.actor import BASES
from ...trace.kinds import ACTOR, PARK
from ...trace.recorder import NOWHERE
from .handles import Call
from .lane import Lane
from .pump import Pump

RUN_HANDLE = Handle._run
_BOOKKEEPERS = frozenset(
    f"asyncio.{name}" for name in ("base_events", "futures", "taskgroups", "tasks", "timeouts")
)
_EXPIRIES = ("_on_timeout", "_release_waiter")
_FEW_TIMERS = vars(base_events)["_MIN_SCHEDULED_TIMER_HANDLES"]


class Rounds(Pump):
    __slots__ = ()

    def run_rounds(self, left: int = 0) -> None:
        """Do rounds until the loop is idle or stopped. With `left`, run only so many entries."""
        loop, queue, engine = self.loop, self.queue, self.engine
        log, wall, last = engine.log, engine.wall, left > 0
        agenda, resuming = engine.agenda, engine.resuming
        left = left or self._begin_round()
        while True:
            while left > 0:
                left -= 1
                lane = queue.popleft()
                if type(lane) is not Lane:
                    if not lane._cancelled:
                        self.run_handle(lane) if type(lane) is Call else lane._run()
                    continue
                if self.quick and engine.fuel > 0:
                    engine.fuel -= 1
                    engine.current = lane
                    log.append(lane.run_word)
                else:
                    self.take_turn(lane)
                callback, args = lane.callback, lane.args
                lane.callback, lane.args = None, ()
                self.stepping = lane
                try:
                    lane.context.run(callback, args[0]) if args else lane.context.run(callback)
                except Exception as error:
                    message = f"Exception in callback {callback!r}"
                    loop.call_exception_handler({"message": message, "exception": error})
                finally:
                    callback = args = self.stepping = None  # a traceback may keep this frame
                    lane.end_step()
                    if self.eager is not None:
                        self.follow_eager()
            left = len(queue)
            if left == 0 or last or loop._stopping:
                return
            if wall or loop._scheduled or agenda or resuming or loop._debug or self.signals:
                left = self._begin_round()

    def _begin_round(self) -> int:
        """Wait if need be, queue the timers that are due, and return the length of the round."""
        loop, queue, engine = self.loop, self.queue, self.engine
        timers = loop._scheduled
        if loop._debug or 2 * loop._timer_cancelled_count > len(timers) > _FEW_TIMERS:
            # When it sweeps out cancelled timers, and how, decides the order of later ties.
            type(loop)._run_once(loop)
            return 0
        while timers and timers[0]._cancelled:
            loop._timer_cancelled_count -= 1
            heappop(timers)._scheduled = False
        if not (queue or loop._stopping):
            timeout = max(0, timers[0]._when - self.time()) if timers else None
            loop._process_events(self.select(timeout))
        elif (
            engine.agenda
            or engine.resuming
            # Its one socket of its own serves only to wake it, unless it has signals to handle.
            or self.signals
            or (engine.wall and (len(self.sockets) > 1 or engine.request))
        ):
            loop._process_events(self.select(0))
        if timers:
            end = self.time() + loop._clock_resolution
            while timers and timers[0]._when < end:
                timer = heappop(timers)
                timer._scheduled = False
                queue.append(timer)
        return len(queue)

    def run_handle(self, handle: Any) -> None:
        """Run a callback: as a step, or if it is asyncio's own bookkeeping, on someone's behalf."""
        engine, callback = self.engine, handle._callback
        if type(callback) is FunctionType:
            is_bookkeeping = callback.__module__ in _BOOKKEEPERS
        else:
            callback = callback.func if type(callback) is partial else callback
            is_bookkeeping = getattr(callback, "__module__", "") in _BOOKKEEPERS or isinstance(
                getattr(callback, "__self__", None), Future
            )
        if is_bookkeeping:
            if type(handle) is Call:
                self.word = handle.by
            else:
                self.expiring = getattr(callback, "__name__", "") in _EXPIRIES
                # The timer of `async with timeout` also cancels the tasks that its own awaits.
                task = getattr(getattr(callback, "__self__", None), "_task", None)
                self.word = self.lanes[task].word if task in self.lanes else 0
            engine.current, self.weight = self, self.urge
            engine.log.append(self.word + ACTOR)
        else:
            self.enlist_callbacks()
            engine.log.append(ACTOR)
            engine.log.append(self.wake_word)
            if self.quick and engine.fuel > 0:  # as for a task's step
                engine.fuel -= 1
                engine.current, self.weight = self, self.urge
                engine.log.append(self.run_word)
            else:
                self.take_turn(self)
            self.stepping = self
        try:
            if not handle._cancelled:
                RUN_HANDLE(handle)
        finally:
            if self.stepping is self:
                engine.recorder.sites.append(NOWHERE)
                self.end_real_step(self, PARK) if engine.wall else engine.log.append(PARK)
            self.stepping, self.expiring = None, False
            if self.eager is not None:
                self.follow_eager()


BASES.update(id(each.__code__) for each in (Rounds.run_rounds, Rounds.run_handle))
