"""A thread's Stackless scheduler: an engine that is always running, on the wall clock.

The thread's own code is one of its tasklets. Whenever the engine stops, a steward greenlet does
what Stackless would, and sets it going again. The ring is the current tasklet, then the one band.
"""

from __future__ import annotations

import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable
from contextvars import copy_context
from typing import Any

from greenlet import getcurrent, greenlet

from ..host import driver, stacks
from ..host.interrupts import take_over
from ..host.output import follow_cell
from ..kernel import lifecycle
from ..kernel.engine import Engine, here
from ..kernel.limits import Limits
from ..kernel.task import Task
from ..kernel.waiting import names_of
from ..trace import kinds
from ..trace.recorder import NOWHERE, Recorder
from ..trace.stops import INTERRUPTED, Stop
from ..trace.text import keep
from ..trace.trace import DAEMON, MAIN
from .hooks import hooks
from .recent import RecentRecorder
from .threads import LOCK, RINGS, others_can_help

_NO_LIMITS = Limits(None, *[sys.maxsize] * 6)
_MAIL = Stop("paused")  # asks for the steward
ROUND = 4096  # steps between the steward's own looks


class Ring:
    def __init__(self) -> None:
        self.recent = RecentRecorder(True)
        self.engine = engine = driver.new_engine(wall=True, limits=_NO_LIMITS, recorder=self.recent)
        engine.host.standing = True
        engine.host.ring = self
        engine.host.load_stacks()
        lifecycle.return_to(engine, greenlet(_steward, stacks.mine.carriers.hub))
        self.inbox: deque[Callable[[], None]] = deque()  # what other threads ask of this one
        self.stalled = False  # it waits for that
        self.watchdogs: list[Task] = []  # those inside run(), outermost first
        self.threadblock = False
        self.summons: Task | None = None  # the watchdog that takes the next switch
        self.timed = False  # a watchdog is counting
        self.trap = 0
        self.new_cell = True
        self.on_first_switch: Callable[[], None] | None = None  # of a cell
        self.channels: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self.registered: set[int] = set()  # the numbers given to those, gone or not
        self.main = main = Task(engine, engine.roster.main, "main", 0)
        main.prepare(None, copy_context())
        lifecycle.run_for_ever(main, getcurrent())
        self.leaving: Any = main
        self.begin_again()

    def is_spent(self) -> bool:
        """Say whether a program has run, and left no tasklet but the main one."""
        alone = self.engine.current is self.main and len(self.engine.roster.tasks) == 1
        return alone and len(self.recent.names) > 2

    def begin_again(self) -> None:
        """Start a new trace, at time 0. No living tasklet but the main one may have started."""
        engine, main = self.engine, self.main
        self.recent.begin_again()
        lifecycle.start_over(engine)
        with LOCK:
            for channel in [*self.channels.values()]:
                channel.forget(engine)
            self.channels.clear()
            self.registered.clear()
        main.register(NOWHERE)
        self.recent.facts[main.id] |= DAEMON | MAIN  # no finding is about its waits
        main.record(kinds.WAKE)
        engine.start_step(main.run_word)
        ready = dict.fromkeys(main.band)
        for task in [*engine.roster.tasks][1:]:
            task.register(NOWHERE)
            if task not in ready:
                task.record(kinds.REMOVE)
        engine.log.extend(job.actor.word + kinds.WAKE for job in ready)
        self._set_out()

    def leave_out(self, seconds: float) -> None:
        """Keep some time that has passed off the clock."""
        self.engine.clock.origin += seconds  # type: ignore[attr-defined]

    def post(self, action: Callable[[], None]) -> None:
        """From another thread, have this one do something at its next switch."""
        with LOCK:
            self.inbox.append(action)
            self.engine.request_pause(self.engine.request or _MAIL)
            LOCK.notify_all()

    def drain(self) -> None:
        engine = self.engine
        while self.inbox:
            engine.log.append(kinds.ACTOR)
            self.inbox.popleft()()
            engine.current.record(kinds.ACTOR)

    def look_closely(self) -> None:
        """Send the next switch through the steward."""
        self.engine.halt(_MAIL)

    def switch_as_main(self, action: Callable[..., Any], *args: Any) -> Any:
        """Do something that may switch away from the thread's own code."""
        if self.new_cell:
            self.new_cell = False
            take_over(self.engine)
            follow_cell(self.engine)
            if self.on_first_switch is not None:
                self.on_first_switch()
        if self._interrupted():
            raise KeyboardInterrupt
        previous, here.engine = here.engine, self.engine
        self.main.move_to_stack(getcurrent())
        try:
            return action(*args)
        finally:
            here.engine = previous

    def _interrupted(self) -> bool:
        if self.engine.request is not INTERRUPTED:
            return False
        self.engine.withdraw_request()
        return True

    def bring_forward(self, tasklet: Task, error: BaseException | None = None) -> None:
        """Make a tasklet the next to run, wherever it is."""
        with LOCK:
            tasklet.interrupt(error or tasklet.error)
        if tasklet.queue is not tasklet.band:
            tasklet.wake()
        tasklet.dispatch.turn_to(tasklet, tasklet.dispatch.is_last(tasklet))

    @property
    def keeper(self) -> Task:
        """Who runs when nobody else can, and hears of errors."""
        return self.watchdogs[-1] if self.watchdogs else self.main

    def restart(self) -> Any:
        """The engine has stopped. Deal with the cause, and return the job that is next."""
        engine = self.engine
        job = engine.outside
        self.leaving = engine.previous
        while job is engine.outside:
            try:
                self._see_to(engine.stop)
            except BaseException as error:
                self.bring_forward(self.keeper, error)
            self._set_out()
            job = engine.choose(engine.roster.main)
        if hooks.schedule is not None and job is not self.leaving:
            self._call_back(hooks.schedule, hooks.face_of(self.leaving), hooks.face_of(job))
        if self.leaving.ended:
            self.leaving.show_in_stackless_as(None)  # so that no cycle keeps it alive
        return job

    def _set_out(self) -> None:
        engine = self.engine
        closely = engine.clock.awaited > 0 or len(RINGS) > 1
        lifecycle.go_on(engine, 1 if hooks.schedule else ROUND, closely)

    def _see_to(self, stop: Stop | None) -> None:
        engine = self.engine
        failure = engine.take_failure()
        with LOCK:
            if engine.request is _MAIL:
                engine.withdraw_request()
        self.drain()
        if failure is not None:
            if hooks.error is None or not self.leaving.ended:
                raise failure
            self._as_leaving(hooks.error, type(failure), failure, failure.__traceback__)
        if self._interrupted():
            raise KeyboardInterrupt
        if self.summons is not None:
            self.bring_forward(self.summons)
            self.summons = None
        elif stop and stop.status != "paused" and not engine.roster.any_ready():
            self._find_someone()
        if self.recent.is_due(len(engine.roster.tasks)):
            self._cut()

    def _as_leaving(self, function: Callable[..., Any], *args: Any) -> None:
        engine = self.engine
        current = engine.current
        lifecycle.make_current(engine, self.leaving)
        try:
            function(*args)
        finally:
            lifecycle.make_current(engine, current)

    def _call_back(self, callback: Callable[..., Any], *args: Any) -> None:
        """Call it as a finaliser, so that its exception is unraisable and the switch goes on."""
        token = _Token()
        watcher = weakref.ref(token, lambda gone: self._as_leaving(callback, *args))
        del token, watcher

    def _find_someone(self) -> None:
        """Nothing is ready."""
        keeper = self.keeper
        if self.engine.clock.awaited:
            return
        if (self.threadblock or not keeper.parked) and self._wait_for_threads():
            self.drain()
        elif keeper.parked:
            self.bring_forward(keeper)
        elif self.leaving.ended:
            self._note_deadlock(keeper)
            waiting = keeper.waiting
            sends = waiting is not None and waiting is getattr(waiting.owner, "_senders", None)
            role, partner = ("sending", "receiver") if sends else ("receiving", "sender")
            raise RuntimeError(f"the main tasklet is {role} without a {partner} available.")
        else:
            self._note_deadlock(self.leaving)
            error = RuntimeError("Deadlock: the last runnable tasklet cannot be blocked.")
            self.bring_forward(self.leaving, error)

    def _note_deadlock(self, task: Task) -> None:
        """The error that ends this wait leaves no sign of it in the trace."""
        self.recent.remarks["deadlock"] = (
            f"{task.name} waited for {names_of(task.wait_queues())}, and no tasklet was left to "
            "run, so it got a RuntimeError."
        )

    def _wait_for_threads(self) -> bool:
        with LOCK:
            self.stalled = True
            try:
                LOCK.wait(0 if self.inbox else 0.002)  # a new `_thread` is unseen until it runs
                while not self.inbox and others_can_help():
                    if self._interrupted():
                        raise KeyboardInterrupt
                    LOCK.wait(0.05)  # a thread that ends gives no notice
            finally:
                self.stalled = False
        self.engine.read_wall(kinds.TIME)
        return bool(self.inbox)

    def _cut(self) -> None:
        """Describe the present, so that the trace can later begin here."""
        engine, scene = self.engine, Recorder(True)
        tasks, channels = engine.roster.tasks, dict(self.channels)
        scene.log.append(kinds.TIME)
        scene.times.append(engine.clock.now)
        for task in tasks:
            scene.placed(task.word + kinds.SPAWN)
            scene.log.append(task.word + kinds.REMOVE)
        scene.log += [job.actor.word + kinds.WAKE for job in engine.roster.queued()]
        with LOCK:
            for index, channel in channels.items():
                scene.valued(index << kinds.BITS | kinds.PREFER, channel._describe().setting)
                scene.log += [index << kinds.BITS | kinds.CLOSE] * channel.closing
                for queue, kind in (
                    (channel._senders, kinds.WAIT_SEND),
                    (channel._receivers, kinds.WAIT_RECEIVE),
                ):
                    for task in (waiter for waiter in queue if waiter.engine is engine):
                        _set_waiting(scene, task, index << kinds.BITS | kind)
        for task in tasks:  # those in a native wait
            if task.due is not None and not task.is_waiting():
                _set_waiting(scene, task, kinds.SLEEP)
            elif task.waiting is not None and not hasattr(task.waiting.owner, "closing"):
                _set_waiting(scene, task, task.waiting.word)
        scene.log.append(kinds.ACTOR)
        gone = {*range(1, len(self.recent.names))} - {task.id for task in tasks}
        unused, self.registered = self.registered - channels.keys(), {*channels}
        self.recent.cut(engine.steps, scene, gone, unused)

    def expire(self) -> None:
        """Its thread has ended, and so have its tasklets."""
        engine = self.engine
        with LOCK:
            lifecycle.mark_closed(engine)
            if RINGS.get(engine.thread) is self:
                del RINGS[engine.thread]
            hooks.count_traps(-bool(self.trap))
            for task in [*engine.roster.tasks]:
                task.abandon_wait()
                task.retire()
            LOCK.notify_all()


def _set_waiting(scene: Recorder, task: Task, word: int) -> None:
    scene.log.append(task.word + kinds.ACTOR)
    scene.placed(word)
    if kinds.TABLE[word & kinds.MASK].carries:
        scene.messages.append(keep(task.value))


def _steward() -> None:
    while True:
        # It keeps no reference between turns, so that a ring goes with its thread.
        following = [here.engine.host.ring.restart().stack]
        (here.engine.start_stack if following[0] is None else following.pop().switch)()


class _Owner(threading.local):
    ring: Ring | None = None
    token: Any = None  # dies with the thread


class _Token:
    pass


_owner = _Owner()


def thread_ring() -> Ring:
    """Return this thread's ring."""
    ring = _owner.ring
    if ring is None or ring.engine.closed:
        ring = _owner.ring = RINGS[threading.get_ident()] = Ring()
        _owner.token = _Token()
        weakref.finalize(_owner.token, ring.expire).atexit = False
    return ring


def ring_of(engine: Engine) -> Ring | None:
    """Return the ring that an engine belongs to, unless it is a Scheduler's."""
    ring: Ring | None = engine.host.ring
    return ring


def active_engine() -> Engine:
    """Return the scheduler that is running or whose block is open, or else this thread's ring's."""
    engine = here.engine
    if engine.implicit and not engine.running:
        engine = thread_ring().engine
    if (ring := ring_of(engine)) and ring.inbox:
        ring.drain()
    return engine


def switching(engine: Engine, action: Callable[..., Any], *args: Any) -> Any:
    """Do something that switches, on behalf of whoever is running."""
    if ring := ring_of(engine):
        if ring.trap:
            raise RuntimeError("switch_trap is set, so this call may not switch tasklets")
        if engine.current is ring.main:
            return ring.switch_as_main(action, *args)
    return action(*args)
