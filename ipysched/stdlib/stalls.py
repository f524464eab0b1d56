"""A simulated thread that keeps the one real thread from the others: it really waits, or spins.

A real thread would lose the processor there. So a `Lookout` breaks in, and the others have their
turns. One that was waiting is parked, and goes back to its call whenever nobody else is ready.
"""

import sys
import threading
from types import FrameType
from typing import Any

from ..host import patches
from ..host.interrupts import job_frames
from ..host.lookout import Lookout
from ..kernel.checks import TICKS
from ..kernel.engine import Engine
from ..tasklets import work
from ..trace.places import PACKAGE, PLUMBING, is_users
from . import retries
from .names import where
from .waiting import Gate, block, has_only_threads, remark, run_for, stacked, world_of

# All in real seconds.
GRACE = 0.05  # that a call has to end by itself, and that the clock may fall behind
SLOW, QUICK = 0.025, 0.001  # between looks: at first, and for a second after a thread is parked
PATIENCE = 3.0  # for which a thread may keep the others from running
LONGEST = 5.0  # that one sleep lasts, and that threads wait for real calls before the user is told

_ADVICE = "To avoid that, make the call on a thread that is started in `ipysched.unsimulated()`."
_NOT_INSIDE = ("importlib", "bdb", "_pydevd_bundle")  # an import, or a debugger's prompt


def _can_switch(frame: FrameType, asleep: bool) -> bool:
    """Say whether the scheduler has no business in hand between this frame and the user's code.

    A stand-in that sleeps has only passed its call on to the `real` thing. Python's own primitives
    may be holding locks that the simulation takes to be free at every switch.
    """
    ours = PACKAGE if asleep else PLUMBING
    for each in reversed(job_frames(frame)):
        code = each.f_code
        if is_users(code.co_filename):
            break
        if code.co_filename.startswith(ours) and not (asleep and "real" in code.co_freevars):
            return False
        if str(each.f_globals.get("__name__")).startswith(_NOT_INSIDE):
            return False
    return True


class Stalls:
    """One run's. `_look` and its parts are on the lookout's thread, and only read the engine."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.world = engine, world_of(engine)
        self.lookout: Lookout | None = None
        self.scope: dict[str, Any] = {}  # the run's thread's side of `patches.inside`
        self.gate: Gate | None = None
        self.parked: Any = ()
        self.futile = 0  # steps that were only another try, or another poll
        self.moment = 0, 0  # the tick and the other steps, when the run last got further
        self.tried = 0  # parked threads that have gone back to their calls since the clock moved
        self.goal, self.goal_after = 0, 0.0  # the next alarm's tick, and how long it has taken
        self.told: set[str] = set()
        self.reentries: Any = None
        # The rest are real seconds.
        self.calm = 1.0  # since a thread was parked
        self.owed = 0.0  # of real waits, which the clock has yet to pass
        self.paced = 0.0  # for which those have kept the clock from jumping
        self.asleep = self.kept = 0.0  # of the present wait, and of that, with others kept waiting
        self.next_knock = 0.0  # how long that wait must be before another knock
        self.busy = self.still = 0.0  # of computing and of waits, since the run last got further

    def switch(self, on: bool) -> None:
        if on and self.lookout is None:
            self.scope = vars(patches.inside)
            self.lookout = Lookout(self._look, self._answer, SLOW)
        elif not on and self.lookout is not None:
            self.lookout.stop()
            self.lookout = None
            self.reentries = self.reentries and self.reentries.close()

    # Looking on.

    def _look(self, seconds: float, sleeper: FrameType | None) -> float:
        engine, me = self.engine, self.engine.current
        self._note_progress()
        self.calm += seconds
        is_ours = self.scope.get("engine") is engine and (me.id or self._is_being_built())
        if is_ours and (self.parked or (sleeper and engine.clock.buckets)):
            self.owed += seconds
        if is_ours and sleeper:
            self._look_at_sleeper(me, seconds, sleeper)
        else:
            self.asleep = self.kept = self.next_knock = 0.0
            hinders = engine.clock.buckets or self._has_rivals(me) or not engine.roster.awaited
            if is_ours and hinders and me.can_wait and engine.choices is None:
                self.busy += seconds
                if self.busy >= PATIENCE:
                    self._knock(True)
        return QUICK if self.calm < 1 or self.busy >= PATIENCE else SLOW

    def _note_progress(self) -> None:
        clock, steps = self.engine.clock, self.engine.steps - self.futile
        if (clock.tick, steps) > self.moment:
            if steps > self.moment[1] or clock.buckets:
                self.still = 0.0
            if not self.parked:  # who must have a turn, however much the others get done
                self.busy = 0.0
            self.moment = clock.tick, steps

    def _is_being_built(self) -> bool:
        """Say whether code outside the tasklets is at work, and the threads are not paused."""
        engine, stop = self.engine, self.engine.stop
        has_more = stop is None or (stop.status == "finished" and engine.roster.awaited)
        return bool(has_more) and not engine.running

    def _look_at_sleeper(self, me: Any, seconds: float, frame: FrameType) -> None:
        engine = self.engine
        # One late look proves nothing, since the whole machine may have stood still.
        self.asleep, self.still = self.asleep + min(seconds, SLOW), self.still + seconds
        grace = LONGEST if engine.host.closing else GRACE if self.calm >= 1 else 0
        is_late = self.asleep >= max(grace, self.next_knock)
        if is_wanted := self._has_rivals(me) or self._is_paid():
            self.kept += seconds
        may_end = not me.weight and (self.calm >= 1 or not engine.roster.awaited)
        if is_late and (is_wanted or may_end or engine.request) and _can_switch(frame, True):
            self.next_knock = self.asleep + PATIENCE / 2  # C code may take no notice
            self._knock((id(frame), frame.f_lasti))
        if self.kept >= PATIENCE:
            self._tell(me, frame, f"No other simulated thread can run until it returns. {_ADVICE}")
        elif self.still >= LONGEST:
            self._tell(me, frame, "The run waits on. If nothing will end the call, interrupt it.")
        elif self.paced >= PATIENCE:
            self._tell(me, frame, f"The clock goes at real speed meanwhile. {_ADVICE}")

    def _has_rivals(self, me: Any) -> bool:
        """Say whether the run could go on without this one, and with no time passing."""
        engine = self.engine
        return bool(
            engine.agenda
            or engine.resuming
            or any(me.dispatch.queues)
            or self.parked
            or engine.host.closing
            or not self.world.mail.empty()
            or getattr(engine.clock, "pollers", None)
        )

    def _is_paid(self) -> bool:
        """Say whether enough real time has passed for the clock to be moved."""
        clock = self.engine.clock
        gaps = [(due - clock.tick) / TICKS for due in clock.heap[:1] if clock.buckets]
        return self.owed >= min([GRACE, *gaps])

    def _knock(self, asked: object) -> None:
        if self.lookout is not None:
            self.lookout.knock(asked)

    def _tell(self, me: Any, frame: FrameType, outlook: str) -> None:
        if outlook not in self.told:
            self.told.add(outlook)
            problem = f"waits in a call that is not simulated ({where(frame)})"
            print(f"ipysched: {me.name or 'the model'} {problem}. {outlook}", file=sys.stderr)
            sys.stderr.flush()
            vars(threading)["_active"].pop(threading.get_ident(), None)  # a kernel's print adds it

    # On the run's thread.

    def _answer(self, asked: object, frame: FrameType) -> None:
        """`asked` is where the thread was asleep, or True if it was computing."""
        engine, me = self.engine, self.engine.current
        if patches.inside.engine is not engine:
            return
        in_tasklet = me.can_wait and engine.host.can_freeze()
        if asked is True and in_tasklet and _can_switch(frame, False):
            self._give_way(me)
        elif asked == (id(frame), frame.f_lasti) and (in_tasklet or has_only_threads(engine)):
            self._park()

    def _give_way(self, me: Any) -> None:
        if self.busy < PATIENCE:
            return
        remark(
            self.engine,
            f"has computed for {PATIENCE:g} real seconds and not waited ({{}}), so the "
            "others were let in, and this run may not repeat. If it waits for them "
            "in a loop, add a time.sleep().",
        )
        stacked(me, work, GRACE if self.engine.wall else PATIENCE)
        self.busy = 0.0

    def polled(self, me: Any) -> None:
        """A thread is about to let the others go, and may do nothing else for ever."""
        self.futile += 1
        self._give_way(me)
        if self.parked:
            self._retry()

    def _park(self) -> None:
        engine, me = self.engine, self.engine.current
        if self.gate is None:
            self.gate = Gate(engine, self, "call", name="a real call")
            self.parked = self.gate.queue.waiters
        if engine.clock.buckets or self._has_rivals(me):
            remark(
                engine,
                "waited in a call that is not simulated ({}), and the others ran "
                "meanwhile. So the order depended on real time, and this run may not repeat.",
            )
        self.reentries = self.reentries or retries.queue_for_files(engine, self._wait_for_file)
        self.calm = self.busy = self.asleep = self.kept = self.next_knock = 0.0
        self.world.mind_clock()
        if me.id:
            block(me, self.gate.queue, None)
        else:
            run_for(engine, self.gate.queue, None, bool)

    def _wait_for_file(self) -> bool:
        """Give a parked thread its turn, if one may be inside the file that this one wants."""
        if waits := bool(self.parked or self.calm < 1) and self.engine.current.can_wait:
            self._park()
        return waits

    def _retry(self) -> None:
        assert self.gate is not None
        self.futile, self.tried = self.futile + 1, self.tried + 1
        self.engine.patience.moves = None
        self.gate.queue.take().wake()

    def go_back(self) -> bool:
        """Nobody is ready. Send a parked thread back to its call, or say that the run can go on.

        The virtual clock keeps pace with a real one, so that a timeout means what it says.
        """
        engine, clock, roster = self.engine, self.engine.clock, self.engine.roster
        if not self.parked or not (clock.live or len(roster.stuck()) < roster.awaited):
            return False
        if engine.halt(engine.request):
            return True
        if engine.wall:
            self.owed = 0.0
            clock.wait(clock.tick + round(QUICK * TICKS), lambda: engine.request)
        elif self.tried >= len(self.parked) and self._is_paid():
            due, tick = clock.next_due(), clock.tick + round(self.owed * TICKS)
            self.goal_after = self.owed + (self.goal_after if due == self.goal else 0)
            self.paced += self.owed if clock.buckets else 0
            self.goal, self.owed, self.tried = due, 0.0, 0
            is_sleep = clock.buckets and not clock.buckets[due].armed
            if due <= tick or (is_sleep and self.goal_after >= LONGEST):
                return False
            engine.move_to(min(tick, engine.budget.until))
            if tick >= engine.budget.until:
                return engine.halt(engine.budget.at_until())
        self.world.act(self._retry)
        return True


def watch(engine: Engine) -> None:
    """The run has a thread, so it needs a lookout for as long as it is in a scope."""
    world_of(engine).stalls = Stalls(engine)
    _follow_scope(engine, True)


def _follow_scope(engine: Engine, on: bool) -> None:
    if engine.host.world is not None and engine.host.world.stalls is not None:
        engine.host.world.stalls.switch(on)


patches.SCOPES.append(_follow_scope)
