"""Runs a standard event loop on the run's clock, and takes turns with the rest of the run."""

from __future__ import annotations

import sys
from asyncio import BaseEventLoop
from collections.abc import Callable
from contextvars import copy_context
from heapq import heapify, heappop
from math import inf, ulp
from typing import Any

from ...host.output import rejoin_cell
from ...host.wall import perf_counter
from ...kernel.actor import ONE_ACTOR
from ...kernel.checks import TICKS
from ...kernel.clock import NEVER, Reminder
from ...kernel.ends import STRIDE
from ...kernel.engine import Engine
from ...kernel.errors import TaskletExit
from ...trace import kinds
from ...trace.kinds import ACTOR, ELAPSED
from ...trace.recorder import NOWHERE
from ...trace.trace import DAEMON
from .dispatch import LoopDispatch
from .lane import Lane
from .ledger import ledger_of
from .state import NO_LOOP, swap
from .teardown import untangle

RUN_FOREVER = BaseEventLoop.run_forever
POLL = 0.05  # real seconds after which an idle loop looks at its sockets, however busy others are
BRIEF = 0.002  # real seconds for which a call may hold the loop unremarked
LAST_TIMERS = 1000  # that may fire while a run is torn down


class _Alarm(Reminder):
    """Unlike a plain reminder, this moves the clock for daemons."""


class Pump(Lane):
    """The loop's own side in the run. As a lane it stands for the callbacks that are not tasks.

    While asyncio does its own bookkeeping, `word` is that of whoever it does that for.

    The loop runs on the stack of its `owner`, the tasklet that called it, or else on the pump's.
    """

    __slots__ = (
        "absence", "alarm", "bases", "caller", "eager", "epoch", "events", "expiring", "failed",
        "failed_ids", "jumps", "lanes", "last_tick", "last_time", "leaves", "ledger", "lent",
        "loop", "owner", "poll_selector", "queue", "quick", "resting", "reveille", "signals",
        "sleepers", "sockets", "stepping", "urge", "yielding",
    )  # fmt: skip

    stepped = False

    def __init__(self, engine: Engine, loop: Any) -> None:
        self.ledger = ledger = ledger_of(engine)
        self.engine, self.loop, self.queue = engine, loop, loop._ready
        self.dispatch = ledger.spare.pop() if ledger.spare else LoopDispatch(engine)
        self.band = self.dispatch.queues[0]
        super().__init__(self, None, None, 0)
        self.bases, self.leaves, self.where = ledger.bases, ledger.leaves, NOWHERE
        self.id, self.word, self.context = -1, 0, copy_context()  # it joins the trace if need be
        self.stem, self.number = "callbacks", 1
        self.lanes: dict[Any, Lane] = {}  # by task
        self.failed: dict[int, Any] = {}  # weak references to tasks that raised, by actor
        self.failed_ids: dict[int, int] = {}
        self.owner: Any = None
        self.caller: Any = engine.outside  # on whose simulated thread it last ran
        self.absence: Callable[[], None] | None = None  # records the owner's wait, once it must
        self.stepping: Lane | None = None
        self.eager: list[Lane] | None = None  # None unless a task may have begun in this step
        self.urge = 1  # the weight of what it waits for: 0 if it runs for daemons alone
        self.quick = False  # its next step needs no word with the engine
        self.resting = self.lent = self.expiring = self.yielding = False
        self.sleepers: list[tuple[float, int, Lane]] | None = [] if engine.wall else None
        self.alarm, self.reveille = _Alarm("loop", self.nudge), Reminder("loop", self._reveille)
        self.epoch = round(loop.time() - engine.clock.read(), 6)
        self.last_tick, self.last_time = -1, 0.0
        self.poll_selector = loop._selector.select
        self.sockets = getattr(loop._selector, "_fd_to_key", None) or loop._selector.get_map()
        self.signals: Any = ()  # the loop's handlers, which it may not have made yet
        self.events: list[Any] = []
        self.jumps = 0
        ledger.pumps[self] = None

    # Time.

    def time(self) -> float:
        """Return the loop's time: after a jump to a timer, that timer's own number."""
        clock: Any = self.engine.clock
        if clock.tick == self.last_tick:
            return self.last_time
        now = perf_counter() - clock.origin if clock.wall and clock.origin else clock.now
        return self.epoch + now  # type: ignore[no-any-return]

    def _tick_of(self, when: float) -> int:
        return round((when - self.epoch) * TICKS)  # type: ignore[no-any-return]

    def select(self, timeout: float | None) -> list[Any]:
        """Stands in for the selector's: lets the rest of the run go on while the loop waits."""
        engine = self.engine
        self.quick &= not engine.wall or engine.request is None
        events = self.poll_selector(0) if engine.wall or self.signals else []
        if events:
            timeout = 0
        if timeout == 0:
            if engine.agenda or engine.resuming:  # they may be what a task is spinning for
                self.quick, self.yielding = False, True
            return events
        clock: Any = engine.clock
        when = inf if timeout is None else self.loop._scheduled[0]._when
        while self.sleepers and self.sleepers[0][2].future is None:
            heappop(self.sleepers)
        if engine.host.closing:
            self.jumps += 1
            if when == inf or self.jumps > LAST_TIMERS:
                raise TaskletExit
            self.epoch += when - self.time()
            self.last_tick, self.last_time = clock.tick, when
        elif engine.wall:
            engine.log.append(self.dispatch.id << kinds.BITS | kinds.RESTED)
            clock.pollers[self._poll] = None
            try:
                soon = self.epoch + clock.read() + POLL
                self.idle(self._tick_of(min(when, soon)) + 1 - clock.tick)
            finally:
                del clock.pollers[self._poll]
            events, self.events = self.events, []
        elif when == inf:
            self.idle(None)
        else:
            due = self._tick_of(when)
            if self._is_alone_until(due):
                engine.move_to(due)
            elif due > clock.tick:
                self.idle(due - clock.tick)
            if due == clock.tick:
                self.last_tick, self.last_time = due, when
                self.loop._clock_resolution = max(1 / TICKS, ulp(when))
        return events

    def _is_alone_until(self, tick: int) -> bool:
        """Say whether the engine would only move the clock on to a tick, and come back."""
        engine = self.engine
        engine.credit -= engine.credit > 1  # the engine sees to the limits when that runs out
        if not (self.quick and self.urge and engine.credit > 1) or engine.agenda or engine.resuming:
            return False
        soonest = tick <= engine.clock.horizon and tick < engine.clock.next_due()
        return soonest and engine.patience.moves is None

    def _poll(self, seconds: float) -> bool:
        self.events = self.events or self.poll_selector(seconds)
        if self.events:
            self.nudge()
        return bool(self.events)

    # Taking turns.

    def idle(self, ticks: int | None) -> None:
        """Let others run until the loop is given something to do, or for so long."""
        clock = self.engine.clock
        if ticks is not None:
            self.alarm.weight = self.urge
            clock.set(self.alarm, max(1, ticks))
        try:
            self.resting = True
            self._switch(None)
            while self.lent:
                self.resting = True
                self._switch(None)
        finally:
            self.resting = False
            clock.cancel(self.alarm)

    def nudge(self) -> None:
        if self.resting:
            self.resting = False
            self.engine.resuming.append(self)

    def take_turn(self, lane: Lane) -> None:
        """Begin a step by way of the engine, which may first pause or let another worker go."""
        engine = self.engine
        dispatch: Any = self.dispatch
        if not engine.host.closing:
            if self.yielding:
                self.yielding = False
                engine.agenda.append(dispatch)
                dispatch = None
            lane.greenlet, lane.weight = self.greenlet, self.urge
            lane.band.append(lane)
            try:
                self._switch(dispatch)
            except BaseException:
                lane.band.clear()
                if lane is not self:
                    self.queue.appendleft(lane)
                raise
            self.quick = engine.choices is None
            if engine.wall:
                self._take_stride()
        engine.current = lane

    def _take_stride(self) -> None:
        """In real time the engine grants one step at a time, since an alarm can come at any."""
        engine = self.engine
        more = min(STRIDE, engine.budget.last_step - engine.granted)
        if more > 0 and engine.clock.next_due() == engine.budget.until == NEVER:
            engine.fuel += more
            engine.granted += more

    def end_real_step(self, lane: Lane, word: int) -> None:
        """End a slice on the wall clock, which is read only now."""
        engine: Any = self.engine
        now = perf_counter() - engine.clock.origin
        if self.sleepers and self.sleepers[0][0] <= self.epoch + now:
            self.rouse(lane, now)
        engine.log.append(word)
        engine.log.append(ELAPSED)
        engine.times.append(now)

    def block(self, lane: Lane, word: int, site: int, unasked: bool) -> None:
        """Suspend in the middle of a step. Nothing else on the loop can run meanwhile."""
        engine, recorder = self.engine, self.engine.recorder
        if engine.host.closing:
            lane.drop_out()
            raise TaskletExit
        if self.stepping is None:  # one of asyncio's own callbacks, which had needed no step
            self.enlist_callbacks()
            self._step_aside()
            engine.granted += 1
            engine.log += self.wake_word, self.run_word
            self.stepping = self
        if unasked:
            engine.log.append(kinds.STALLING)
        recorder.placed(word, site)
        if self.sleepers is None:
            self.sleepers = [(e.until, e.id, e) for e in self.lanes.values() if e.is_asleep()]
            heapify(self.sleepers)
        stepped, lane.stepped, lane.blocked = lane.stepped, False, True
        lane.greenlet = engine.host.current_stack()
        self._reveille()
        began = engine.clock.read()
        try:
            self._switch(self.dispatch)  # which must fall idle, or it would miss the wake
        except BaseException:
            lane.drop_out()
            raise
        finally:
            lane.stepped, lane.blocked = stepped, False
            engine.clock.cancel(self.reveille)
        rejoin_cell(engine.host.context)
        if unasked and (took := engine.clock.read() - began) > BRIEF * engine.wall:
            recorder.valued(kinds.STALL, round(took, 9))
            recorder.sites.append(site)

    def _switch(self, dispatch: Any) -> None:
        engine, host = self.engine, self.engine.host
        host.allow_for(2 * len(self.lanes))
        if self._step_aside():
            engine.agenda.extend(filter(None, [dispatch]))
            dispatch = self.owner.dispatch
        if engine.current is self:
            self.weight = self.urge
            engine.current = self if self.id > 0 else engine.outside  # whom patience counts
        if engine.wall:
            engine.review()
        following = engine.choose(dispatch).greenlet
        if following is not host.current_stack():
            state = swap(NO_LOOP)
            try:
                host.switch_to(following)
            finally:
                swap(state)
        boss = self.owner or self
        if engine.current is boss and boss.error is not None and not self.blocked:
            self.absence = None
            if host.closing:
                untangle(self.lanes)
            boss.raise_error()

    def _step_aside(self) -> bool:
        absence, self.absence = self.absence, None
        if absence is not None:
            absence()
        return absence is not None

    # Sleeps that end while a step holds the loop. The task is ready from then, and not asleep.

    def rouse(self, running: Lane | None, now: float) -> None:
        sleepers, engine, end = self.sleepers, self.engine, self.epoch + now + 0.5 / TICKS
        while sleepers and sleepers[0][0] <= end:
            until, _, lane = heappop(sleepers)
            if lane.until == until and lane.is_asleep():
                lane.announced, lane.future = True, None
                if running is None:
                    engine.log += ACTOR, lane.wake_word
                else:
                    # Between two readings, or else it would be dated at the end of the step.
                    engine.log += kinds.TIME, lane.wake_word, kinds.TIME, running.word + ACTOR
                    engine.times += [until - self.epoch] * 2

    def _reveille(self) -> None:
        self.rouse(None, self.engine.clock.read())
        if self.sleepers and self.sleepers[0][0] < inf:
            clock = self.engine.clock
            clock.set(self.reveille, max(1, self._tick_of(self.sleepers[0][0]) - clock.tick))

    # Callbacks.

    def enlist_callbacks(self) -> None:
        """Act as the daemon `callbacks`, which joins the trace when it is first needed."""
        if self.id < 0:
            recorder = self.engine.recorder
            self.id, self.number = recorder.add_actor(self.stem, self.dispatch.facts + DAEMON)
            word = self.id * ONE_ACTOR
            self.run_word, self.wake_word = word + kinds.RUN, word + kinds.WAKE
            recorder.placed(word + kinds.SPAWN)
        self.word = self.id * ONE_ACTOR

    def follow_eager(self) -> None:
        """A task that began inside the last step gets its first step in the trace after that."""
        lanes, self.eager, engine = self.eager, None, self.engine
        for lane in lanes or ():
            if lane.callback is None:
                lane.announced = False
                engine.granted += 1
                engine.log.append(lane.run_word)
                lane.end_step()

    # Running.

    def run_loop(self) -> None:
        self.signals = getattr(self.loop, "_signal_handlers", ())
        RUN_FOREVER(self.loop)

    def run_for(self, owner: Any, frame: Any) -> None:
        """Run the loop on a tasklet's stack. In the trace, that one waits for what it asked for."""
        engine = self.engine

        def absence() -> None:
            lane = self.lanes.get(awaited)
            word = self.ledger.future("event loop") if lane is None else lane.word + kinds.JOIN
            owner.record(ACTOR)
            engine.recorder.placed(word, site)
            engine.current, owner.parked = owner, True

        awaited, site = frame.f_locals.get("future"), self.ledger.locate(frame)
        self.owner, self.greenlet, self.urge = owner, owner.greenlet, owner.weight
        self.absence, self.quick, self.caller = absence, False, owner
        try:
            self.run_loop()
        finally:
            try:
                if owner.parked and not engine.host.closing:
                    owner.parked = False
                    owner.wake()
                    self._switch(None)
                elif engine.current is not owner and owner in owner.band:  # it has been killed
                    self._switch(None)
            finally:
                self.owner = self.absence = self.greenlet = None
                engine.current = owner
                owner.record(ACTOR)

    def start(self, body: Callable[[], None]) -> None:
        """Have `body` run the loop on a stack of the pump's own."""
        self.engine.host.load_stacks()
        self.body, self.caller = body, self.engine.outside
        self.engine.roster.tasks[self] = None
        self.resting, self.weight, self.ended = True, 0, False

    def main(self, carrier: Any) -> Any:
        engine, hooks = self.engine, sys.get_asyncgen_hooks()
        self.greenlet, carrier.gr_context = carrier, self.context
        try:
            self.body()
        finally:
            sys.set_asyncgen_hooks(*hooks)
            self.retire()
            carrier.gr_context = None
        return engine.choose(None)

    def retire(self) -> None:
        self.engine.roster.tasks.pop(self, None)
        self.greenlet = self.body = self.error = None
        self.ended = self.engine.host.closing

    def unseen(self) -> list[int]:
        """Return the lanes whose exception nobody has asked for."""
        tasks = {actor: reference and reference() for actor, reference in self.failed.items()}
        return [a for a, task in tasks.items() if task is False or (task and task._log_traceback)]
