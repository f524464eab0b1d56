"""The two things of an event loop that are simulated: its clock, and its selector's wait."""

from heapq import heappop, heappush
from math import inf, isfinite, nextafter, ulp
from typing import Any, ClassVar, Final

from ...host.output import rejoin_cell
from ...kernel.checks import TICKS
from ...kernel.clock import Reminder
from ...kernel.dispatch import Dispatch
from ...kernel.engine import Engine
from ...kernel.errors import TaskletExit
from ...kernel.external import ExternalScheduler
from ...kernel.external_worker import ExternalDispatch
from ...trace import kinds
from ..world import world_of
from .records import records_of
from .state import NO_LOOP, swap
from .tasks import TracedTask
from .teardown import untangle

POLL: Final = (
    0.05  # real seconds after which an idle loop looks at its sockets, however busy others are
)
LAST_TIMERS: Final = 1000  # that may fire while a run is torn down
INSTANT_TIMERS: Final = 10  # that may be set for the present before the loop's time moves


class ClockedLoop(ExternalScheduler):
    """A standard event loop that keeps the run's time, and lets the run go on while it waits."""

    refusal: ClassVar[str] = (
        "it runs on asyncio, so use asyncio's own timeout, TaskGroup and cancel"
    )

    def __init__(self, engine: Engine, loop: Any) -> None:
        self.loop, self.records = loop, records_of(engine)
        spare = self.records.spare_dispatches
        super().__init__(engine, spare.pop() if spare else ExternalDispatch(engine))
        self.tasks: dict[int, TracedTask] = {}  # by the id of asyncio's task
        self.epoch: float = round(loop.time() - engine.clock.read(), 6)  # its time at the run's 0
        self._real_select = loop._selector.select
        self._events: list[Any] = []  # that the selector has given while the loop was idle
        self._jump = -1, 0.0  # the tick of the last timer that it waited for, and that one's time
        self._instant_timers = -1, 0  # a tick, and how many timers were due in it as soon as set
        self._last_timers = 0
        self._sleepers: list[tuple[float, int, TracedTask]] = []  # a heap; some may have woken
        self._sleepers_alarm = Reminder("loop", self._watch_sleepers)

    def time(self) -> float:
        """Return the loop's time. After a jump to a timer, that is the timer's very number."""
        clock = self.engine.clock
        now = clock.read()
        return self._jump[1] if clock.tick == self._jump[0] else self.epoch + now

    def tick_of(self, when: Any) -> int:
        return int(round((when - self.epoch) * TICKS))  # noqa: RUF046

    def select(self, timeout: Any) -> list[Any]:
        """Stand in for the selector's `select`."""
        engine, loop = self.engine, self.loop
        while self._sleepers and self._sleepers[0][2].future is None:
            heappop(self._sleepers)
        # On the virtual clock there are no sockets, but signals come through one.
        is_real = engine.wall or getattr(loop, "_signal_handlers", None)
        events: list[Any] = self._real_select(0) if is_real else []
        if events or timeout == 0:
            if not (engine.wall or loop._ready) and loop._scheduled:
                self._count_instant_timer()
            self.give_way()
            return events
        engine.host.allow_for(2 * len(self.tasks))
        when: Any = inf if timeout is None else loop._scheduled[0].when()
        if not isfinite(when * TICKS):
            when = inf
        if engine.closing:
            self._skip_to(when)
        elif engine.wall:
            return self._wait_in_real_time(when)
        elif when == inf:
            self._wait_in_virtual_time(None)
        else:
            due = self.tick_of(when)
            if due > engine.clock.tick:
                self._wait_in_virtual_time(due - engine.clock.tick)
            if due <= engine.clock.tick and self.time() < when + 1 / TICKS:
                self._jump = engine.clock.tick, when
                loop._clock_resolution = max(1 / TICKS, ulp(when))
        return []

    def _count_instant_timer(self) -> None:
        """Let the least time pass, if timer after timer is set for the present.

        A rate limiter may wait for a remainder so small that adding it to the time changes nothing.
        It counts on a real clock having moved by the time that it looks again.
        """
        tick = self.engine.clock.tick
        count = self._instant_timers[1] + 1 if self._instant_timers[0] == tick else 1
        self._instant_timers = tick, count
        if count > INSTANT_TIMERS:
            self._jump = tick, nextafter(self.time(), inf)

    def _skip_to(self, when: float) -> None:
        """The run's clock has stopped for good, but tasks may sleep while they tidy up."""
        self._last_timers += 1
        if when == inf or self._last_timers > LAST_TIMERS:
            raise TaskletExit
        self.epoch += when - self.time()
        self._jump = self.engine.clock.tick, when
        self.loop._clock_resolution = max(1 / TICKS, ulp(when))

    def _wait_in_virtual_time(self, ticks: int | None) -> None:
        """A loop that handles signals has its socket looked at before each move of the clock."""
        if not getattr(self.loop, "_signal_handlers", None):
            self.idle(ticks)
            return
        pace = world_of(self.engine).pace
        pace.pollers[self._wake_if_signalled] = None
        pace.resume()
        try:
            self.idle(ticks)
        finally:
            del pace.pollers[self._wake_if_signalled]

    def _wake_if_signalled(self) -> bool:
        if is_signalled := self.is_idle and bool(self._real_select(0)):
            self.wake()
        return is_signalled

    def _wait_in_real_time(self, when: float) -> list[Any]:
        clock: Any = self.engine.clock
        self.engine.log.append(self.dispatch.id << kinds.BITS | kinds.RESTED)
        clock.pollers[self._poll] = None
        try:
            self.idle(self.tick_of(min(when, self.time() + POLL)) + 1 - clock.tick)
        finally:
            del clock.pollers[self._poll]
        events, self._events = self._events, []
        return events

    def _poll(self, seconds: float) -> bool:
        self._events = self._events or self._real_select(seconds)
        if self._events:
            self.wake()
        return bool(self._events)

    def switch_to(self, stack: Any) -> None:
        state = swap(NO_LOOP)
        try:
            super().switch_to(stack)
        finally:
            swap(state)

    def before_error(self) -> None:
        if self.engine.closing:
            untangle({traced.task for traced in self.tasks.values()})

    # A sleep can end while a step holds the loop. From then the trace has its task as ready.

    def add_sleeper(self, task: TracedTask) -> None:
        heappush(self._sleepers, (task.due, task.actor.id, task))

    def hold(self, turn: Dispatch | None) -> None:
        self._watch_sleepers()
        try:
            super().hold(turn)
        finally:
            self.engine.clock.cancel(self._sleepers_alarm)
        rejoin_cell(self.engine.context)

    def end_step(self, word: int, site: int | None = None) -> None:
        engine = self.engine
        if engine.wall and self._sleepers:
            for task in self._overdue_sleepers():
                # Between two readings, or else it would be dated at the end of the step.
                engine.log.extend([kinds.TIME, task.actor.word + kinds.WAKE, kinds.TIME])
                engine.recorder.times.extend([task.due - self.epoch] * 2)
                engine.current.record(kinds.ACTOR)
        super().end_step(word, site)

    def _watch_sleepers(self) -> None:
        engine = self.engine
        for task in self._overdue_sleepers():
            engine.log.extend([kinds.ACTOR, task.actor.word + kinds.WAKE])
        if self._sleepers and isfinite((due := self._sleepers[0][0]) * TICKS):
            engine.clock.set(self._sleepers_alarm, max(1, self.tick_of(due) - engine.clock.tick))

    def _overdue_sleepers(self) -> list[TracedTask]:
        overdue, now = [], self.time() + 0.5 / TICKS
        while self._sleepers and self._sleepers[0][0] <= now:
            due, _, task = heappop(self._sleepers)
            if task.due == due and task.is_asleep():
                task.wake_recorded, task.future = True, None
                overdue.append(task)
        return overdue
