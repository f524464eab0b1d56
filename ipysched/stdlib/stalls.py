"""Notices a thread that keeps the baton and does not use the scheduler: it really waits, or spins.

A real thread would lose the processor there. So the baton is taken from it, and the others go on.
"""

from _thread import start_new_thread
from types import FrameType
from typing import Any

from ..host import patches
from ..host.absence import Absence, is_outside_scheduler
from ..host.cpython import raise_in_thread
from ..host.lookout import Helper, SleepGauge
from ..host.patches import PROCESSES, PROGRAM, TOOL, role_of
from ..host.wall import perf_counter, sleep
from ..kernel import api
from ..kernel.engine import Engine
from ..kernel.errors import TaskletExit
from ..tasklets import work
from ..trace.stops import INTERRUPTED
from .names import where
from .pace import LONG, remark, tell
from .world import Gate, World

# All in real seconds.
GRACE = 0.05  # that a call has to end by itself
SLOW, QUICK = 0.025, 0.001  # between looks: at first, and for a second after a real wait
PATIENCE = 3.0  # for which a thread may compute while it keeps others waiting
LAST_GRACE = 0.5  # that an absent thread has to come back, when its run is closed


def _is_tools_wait(frame: FrameType | None) -> bool:
    """Say whether a wait is a tool's own, as when a kernel flushes its output."""
    while frame is not None and role_of(frame) != PROGRAM:
        module = str(frame.f_globals.get("__name__"))
        if role_of(frame) == TOOL and not module.startswith("ipysched"):
            return not module.startswith(PROCESSES)
        frame = frame.f_back
    return False


def _is_at_prompt(frame: FrameType | None) -> bool:
    """Say whether a debugger has stopped the thread, and so the whole run."""
    while frame is not None:
        if str(frame.f_globals.get("__name__")).startswith(("bdb", "_pydevd")):
            return True
        frame = frame.f_back
    return False


class Lookout:
    """One run's. While the run is in a scope, `_look` is called again and again on a thread."""

    def __init__(self, world: World) -> None:
        self.world, self.engine, self.baton = world, world.engine, world.baton
        self.helper: Helper | None = None
        self.gauge = SleepGauge()
        self.gate: Gate | None = None  # at which the absent threads are shown to wait
        self.last = 0.0  # the real time of the last look
        self.moment: object = None  # how far the run had got then
        self.progress: object = None  # the same, but for steps that only poll
        # The rest are real seconds.
        self.asleep = 0.0  # of the present real wait
        self.busy = 0.0  # of computing, since the run last got further
        self.calm = 1.0  # since a real wait was noticed
        self.told = False

    def switch(self, on: bool) -> None:
        if on and self.helper is None:
            self.last, self.helper = perf_counter(), Helper(self._look, SLOW)
        elif not on and self.helper is not None:
            self.helper.stop()
            self.helper = None

    def _look(self) -> float:
        engine, thread, now = self.engine, self.baton.holder, perf_counter()
        # One late look proves nothing, since the whole machine may have stood still.
        seconds, self.last = min(now - self.last, 2 * SLOW), now
        self.calm += seconds
        moment = thread, len(engine.recorder)
        progress = engine.clock.tick, engine.steps - self.world.polls
        slept = self.gauge.has_slept(thread.native_id, seconds) and moment == self.moment
        self.asleep = self.asleep + seconds if slept else 0.0
        self.busy = self.busy + seconds if progress == self.progress and not slept else 0.0
        self.moment, self.progress = moment, progress
        in_run = bool(thread.variables) and thread.variables[0].get("engine") is engine
        me = engine.current  # for a moment, this may be a job that is about to begin
        if slept and in_run:
            self._look_at_sleeper(me, thread.gr_frame)
        elif slept and thread.stand_in is not None:  # the run has stopped, and cannot return yet
            self._tell_if_long(thread.gr_frame)
        elif in_run and getattr(me, "can_wait", False) and self._must_give_way(me):
            self._take_baton(asleep=False)
        return QUICK if self.calm < 1 or self.busy >= PATIENCE else SLOW

    def _look_at_sleeper(self, me: Any, frame: FrameType | None) -> None:
        engine, world, clocks = self.engine, self.world, self.world.clocks
        grace = PATIENCE if _is_tools_wait(frame) else GRACE if self.calm >= 1 else 0
        if _is_at_prompt(frame):
            self.asleep = 0.0
        elif self.asleep >= grace and is_outside_scheduler(frame):
            began = self.last - self.asleep - 2 * SLOW  # at the earliest
            clocks.real_wait = clocks.real_wait or (began, clocks.moment)
            if world.threads and me.can_wait:
                self.calm = 0.0
                self._take_baton(asleep=True)
            elif me.id and not engine.wall:
                remark(engine, f"{me.name} waited in a real call ({where(frame)})")
        if world.threads and hasattr(me, "id") and me.id:
            self._tell_if_long(frame)

    def _tell_if_long(self, frame: FrameType | None) -> None:
        if self.asleep >= LONG and not self.told:
            self.told = True
            tell(
                f"the run cannot go on until a real call returns ({where(frame)}). "
                "To stop it, interrupt it twice."
            )

    def _must_give_way(self, me: Any) -> bool:
        """Say whether the running thread has computed for longer than the others can wait."""
        engine, world = self.engine, self.world
        if not world.threads:
            return False
        is_home = self.baton.holder is self.baton.home
        if not is_home and (
            engine.request is INTERRUPTED or world.signalled or engine.host.closing
        ):
            return self.busy >= (LAST_GRACE if engine.host.closing else GRACE)
        hinders = api.has_rivals(me) or world.has_mail() or not engine.roster.awaited
        return bool(hinders and self.busy >= PATIENCE and engine.choices is None)

    def _take_baton(self, asleep: bool) -> None:
        stand_in = StandIn(self, computing=self.busy >= PATIENCE)
        if getattr(stand_in.me, "can_wait", False) and stand_in.absence.begin(asleep):
            self.asleep = self.busy = 0.0
            start_new_thread(stand_in.run, ())


class StandIn:
    """A thread that waits in the kernel in an absent one's place, until that one is back."""

    def __init__(self, lookout: Lookout, computing: bool) -> None:
        self.lookout, self.world, self.engine = lookout, lookout.world, lookout.engine
        self.computing = computing
        self.absence = Absence(lookout.baton, self._on_return)
        self.me = self.absence.actor

    def _on_return(self) -> None:
        self.world.returning.add(self.absence)
        self.world.pace.post(self._wake)

    def _wake(self) -> None:
        self.lookout.baton.catch_up()
        if self.lookout.gate is not None:
            api.wake(self.me, self.lookout.gate.queue)

    def run(self) -> None:
        self.absence.stand_in.adopt()
        self.absence.stand_in.enter_run(self.engine)
        self.absence.baton.hand_on(self._stand_in)

    def _stand_in(self) -> Any:
        absence, engine, world = self.absence, self.engine, self.world
        operation, world.operation = world.operation, None
        real_wait, world.clocks.real_wait = world.clocks.real_wait, None
        deed = (
            f"computed for {PATIENCE:g} real seconds" if self.computing else "waited in a real call"
        )
        place, name = where(absence.frame), self.me.name
        if engine.request is not INTERRUPTED:
            remark(engine, f"{name} {deed} ({place}), and the others went on meanwhile")
        world.pace.expect(lambda: not absence.back, f"{name}, which is in real code ({place})")
        if self.computing and not engine.wall:
            self._wait(work, PATIENCE)
        while not absence.back and not engine.host.closing:
            lookout = self.lookout
            lookout.gate = lookout.gate or Gate(engine, lookout, "call", name="a real call")
            self._wait(self.me.wait, lookout.gate.queue, None)
        if engine.host.closing:
            self._end_thread()
        world.operation, world.clocks.real_wait = operation, real_wait
        return absence.end()

    def _wait(self, operation: Any, *args: Any) -> None:
        try:
            api.wait_as(self.absence.frame, self.me, operation, *args)
        except BaseException as error:  # it is the thread's own, and is raised when that is back
            self.absence.error = error.with_traceback(None)

    def _end_thread(self) -> None:
        """The run is being closed. Stop the thread if it computes; in a call it may be stuck."""
        absence, end = self.absence, perf_counter() + LAST_GRACE
        absence.error = TaskletExit()
        if not absence.back and absence.thread is not self.lookout.baton.home:
            raise_in_thread(absence.thread.ident, TaskletExit)
            while not absence.back and perf_counter() < end:
                sleep(QUICK)
        absence.give_up()


def watch(world: World) -> None:
    """The run needs a lookout from now on, for as long as it is in a scope."""
    if world.lookout is None:
        world.lookout = Lookout(world)
        world.lookout.switch(True)


def _follow_scope(engine: Engine, on: bool) -> None:
    if engine.host.world is not None and engine.host.world.lookout is not None:
        engine.host.world.lookout.switch(on)


patches.SCOPES.append(_follow_scope)
