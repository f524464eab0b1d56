"""A thread's Stackless scheduler: the core's engine, with the thread's own code as a tasklet."""

from __future__ import annotations

import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

from greenlet import getcurrent

from ..host.interrupts import take_over
from ..host.output import follow_cell
from ..kernel.current import here
from ..kernel.dispatcher import Dispatch
from ..kernel.engine import Engine
from ..kernel.limits import Limits
from ..kernel.tasklet import Tasklet
from ..kernel.world import STRIDE
from ..trace import kinds
from ..trace.places import without_scheduler
from ..trace.recorder import CHUNK
from .hooks import hooks
from .recent import RecentRecorder
from .threads import LOCK, RINGS, others_can_help

_NO_LIMITS = Limits(None, *[sys.maxsize] * 4)


class Ring(Engine):
    """Always running, on the wall clock. The ring of Stackless is `current`, then the one band."""

    hosted = True

    def __init__(self) -> None:
        super().__init__(wall=True, limits=_NO_LIMITS)
        self.running, self.polls = True, False
        self.inbox: deque[Callable[[], None]] = deque()  # what other threads ask of this one
        self.stalled = False  # it waits for that
        self.watchdogs: list[Tasklet] = []  # those inside run(), outermost first
        self.threadblock = False
        self.summons: Tasklet | None = None  # the watchdog that takes the next switch
        self.timed = False  # a watchdog is counting
        self.trap = 0
        self.new_cell = True
        self.channels: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self.registered: set[int] = set()  # the numbers given to those, gone or not
        self.current = self.leaving = self.host = Tasklet((print, (), {}), "main", daemon=True)
        self.host.greenlet, self.host.wary = getcurrent(), True
        self.begin_again()

    def begin_again(self) -> None:
        """Start a new trace, at time 0. No tasklet but the main one may be alive."""
        dispatchers = self.recorder.dispatchers
        self.recorder = self.recent = RecentRecorder(self.limits.detail)
        self.recorder.dispatchers = dispatchers
        self.log, self.times, self.detailed = self.recorder.log, self.recorder.clock, True
        self.clock.tick, self.clock.now, self.granted, self.fuel = 0, 0.0, 1, 0
        self.clock.start()
        with LOCK:
            for channel in [*self.channels.values()]:
                channel.forget(self)
            self.channels.clear()
            self.registered.clear()
        self.host.register(self, self.main)
        self.log += self.host.wake_word, self.host.run_word

    def post(self, action: Callable[[], None]) -> None:
        """From another thread, have this one do something at its next switch."""
        with LOCK:
            self.inbox.append(action)
            self.polls = True
            LOCK.notify_all()

    def drain(self) -> None:
        while self.inbox:
            self.log.append(kinds.ACTOR)
            self.inbox.popleft()()
            self.log.append(self.current.id << kinds.BITS | kinds.ACTOR)

    def look_closely(self) -> None:
        """Send the next switch through `choose`."""
        self.granted -= self.fuel
        self.fuel = 0

    def switch_as_host(self, action: Callable[..., Any], *args: Any) -> Any:
        """Do something that may switch away from the thread's own code."""
        if self.new_cell:
            self.new_cell = False
            take_over(self)
            follow_cell(self)
        self._heed_interrupt()
        previous, here.engine = here.engine, self
        self.host.greenlet = getcurrent()
        try:
            return action(*args)
        finally:
            here.engine = previous

    def _heed_interrupt(self) -> None:
        if self.request is not None:
            self.request = None
            raise KeyboardInterrupt

    def _overdue(self) -> None:
        """There are no limits here, but the trace is packed, and Ctrl-C is heard."""
        self.credit = STRIDE
        if len(self.log) >= CHUNK:
            self.recorder.flush()
        if self.current is self.outside:
            self._heed_interrupt()

    def choose(self, dispatch: Dispatch | None, settled: bool = False) -> Any:
        self.leaving, self.current = self.current, self.outside
        self.drain()
        if self.summons is not None:
            self.bring_forward(self.summons)
            self.summons = None
        while (
            job := super().choose(self.main if dispatch is None and not self.agenda else dispatch)
        ) is self.outside:
            dispatch = self.main
        if hooks.schedule is not None and job is not self.leaving:
            self.current = self.leaving
            try:
                hooks.schedule(hooks.face_of(self.leaving), hooks.face_of(job))
            except Exception as error:
                job.error = error
            finally:
                self.current = job
        if self.leaving.ended:
            self.leaving.face = None  # no cycle, so that it goes with its last reference
        return job

    def _checkpoint(self) -> bool:
        self.polls = bool(hooks.schedule or self.clock.live or len(RINGS) > 1)
        if self.recent.is_due(len(self.tasklets)):
            self._cut()
        return super()._checkpoint()

    def bring_forward(self, tasklet: Tasklet, error: BaseException | None = None) -> None:
        """Make a tasklet the next to run, wherever it is."""
        with LOCK:
            tasklet.interrupt(error or tasklet.error)
        if tasklet not in tasklet.band:
            tasklet.wake()
        self.main.turn_to(tasklet, tasklet.band[-1] is tasklet)
        self.main.notice(tasklet)

    @property
    def keeper(self) -> Tasklet:
        """Who runs when nobody else can, and hears of errors."""
        return self.watchdogs[-1] if self.watchdogs else self.host

    def _may_advance(self) -> bool:
        """Nothing is ready."""
        self._heed_interrupt()
        if self.clock.live:
            return super()._may_advance()
        self.credit += 1
        keeper, leaving = self.keeper, self.leaving
        if (self.threadblock or not keeper.parked) and self._wait_for_threads():
            self.drain()
        elif keeper.parked:
            self.bring_forward(keeper)
        elif leaving.ended:
            sends = (
                keeper.waiting is not None and keeper.waiting.word & kinds.MASK == kinds.WAIT_SEND
            )
            role, partner = ("sending", "receiver") if sends else ("receiving", "sender")
            self.bring_forward(
                keeper, RuntimeError(f"the main tasklet is {role} without a {partner} available.")
            )
        else:
            self.bring_forward(
                leaving, RuntimeError("Deadlock: the last runnable tasklet cannot be blocked.")
            )
        return False

    def _wait_for_threads(self) -> bool:
        with LOCK:
            self.stalled = True
            try:
                LOCK.wait(0 if self.inbox else 0.002)  # a new `_thread` is unseen until it runs
                while not self.inbox and others_can_help():
                    self._heed_interrupt()
                    LOCK.wait(0.05)  # a thread that ends gives no notice
            finally:
                self.stalled = False
        self.read_wall(kinds.TIME)
        return bool(self.inbox)

    def halt(self, status: str, reason: str) -> bool:
        """A ring never stops. It is asked to when a request cuts a sleep short."""
        return False

    def abort(self, error: BaseException, where: str) -> None:
        self.bring_forward(
            self.keeper, error.with_traceback(without_scheduler(error.__traceback__))
        )

    def fail(self, tasklet: Tasklet, error: BaseException) -> None:
        if hooks.error is not None:
            try:
                hooks.error(type(error), error, error.__traceback__)
            except BaseException as raised:
                error = raised
            else:
                self.record_failure(tasklet, error)
                return
        super().fail(tasklet, error)

    def break_down(self, error: BaseException) -> Any:
        self.abort(error, "")
        return self.choose(self.main).greenlet

    def _cut(self) -> None:
        """Describe the present, so that the trace can later begin here."""
        scene = [kinds.TIME, *(tasklet.id << kinds.BITS | kinds.SPAWN for tasklet in self.tasklets)]
        scene += [tasklet.id << kinds.BITS | kinds.REMOVE for tasklet in self.tasklets]
        scene += [
            job.run_word + kinds.WAKE - kinds.RUN for queue in self.main.queues for job in queue
        ]
        values = []
        channels = dict(self.channels)
        with LOCK:
            for index, channel in channels.items():
                scene += [
                    index << kinds.BITS | kinds.PREFER,
                    *[index << kinds.BITS | kinds.CLOSE] * channel.closing,
                ]
                values.append(float(channel._describe().setting))
                for queue in channel._senders, channel._receivers:
                    for tasklet in (waiter for waiter in queue if waiter.engine is self):
                        scene += tasklet.resume_word, index << kinds.BITS | queue.word & kinds.MASK
        for tasklet in self.tasklets:  # those in a native wait
            if tasklet.waiting is None and tasklet.due is not None and not tasklet.armed:
                scene += tasklet.resume_word, kinds.SLEEP
            elif tasklet.waiting is not None and not hasattr(tasklet.waiting.owner, "closing"):
                scene += tasklet.resume_word, tasklet.waiting.word
        scene.append(kinds.ACTOR)
        alive = {0, *(tasklet.id for tasklet in self.tasklets)}
        gone, self.registered = self.registered - channels.keys(), {*channels}
        self.recent.cut(
            self.steps,
            self.clock.now,
            scene,
            values,
            {*range(len(self.recorder.names))} - alive,
            gone,
        )

    def expire(self) -> None:
        """Its thread has ended, and so have its tasklets."""
        with LOCK:
            self.closed = True
            if RINGS.get(self.thread) is self:
                del RINGS[self.thread]
            hooks.count_traps(-bool(self.trap))
            for tasklet in [*self.tasklets]:
                tasklet.leave_queues()
                tasklet.retire()
            LOCK.notify_all()


class _Owner(threading.local):
    ring: Ring | None = None
    token: Any = None  # dies with the thread


class _Token:
    pass


_owner = _Owner()


def thread_ring() -> Ring:
    """Return this thread's ring."""
    ring = _owner.ring
    if ring is None or ring.closed:
        ring = _owner.ring = RINGS[threading.get_ident()] = Ring()
        _owner.token = _Token()
        weakref.finalize(_owner.token, ring.expire).atexit = False
    return ring


def active_engine() -> Engine:
    """Return the scheduler that is running or whose block is open, or else this thread's ring."""
    engine = here.engine
    if engine.implicit and not engine.running:
        engine = thread_ring()
    if type(engine) is Ring and engine.inbox:
        engine.drain()
    return engine


def switching(engine: Engine, action: Callable[..., Any], *args: Any) -> Any:
    """Do something that switches, on behalf of whoever is running."""
    if isinstance(engine, Ring):
        if engine.trap:
            raise RuntimeError("switch_trap is set, so this call may not switch tasklets")
        if engine.current is engine.host:
            return engine.switch_as_host(action, *args)
    return action(*args)
