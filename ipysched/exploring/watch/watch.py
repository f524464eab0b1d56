"""One run's watch: it offers switches between threads, and tells an observer what is touched.

A thread may be switched before each operation on a lock, a queue or the like, and before the
instructions at the watch's *sites*. Those are the accesses that the search has seen race.
"""

import gc
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from functools import cached_property
from types import FrameType
from typing import Any

from ...host.patches import inside
from ...kernel import api
from ...kernel.engine import Engine
from ...kernel.operations import ANYONE
from ...kernel.turns import give_up_turn
from ...trace import kinds
from ...trace.places import is_users
from ...trace.stops import Stop
from .bytecode import KNOWN, Instruction, operands
from .calls import HELD, THREADS, Join
from .footprints import SHAPE, Touches
from .reach import ALIVE, USES, WRITES, Reach, is_vague
from .scope import Scope, is_recording, obstacle
from .tracing import Tracer

MOST_POINTS = 5_000  # in one run; after that its threads are no longer split
MOST_ACCESSES = 100_000  # in one run; after that they are not looked at
LAPS = 64  # of loops, after which a thread lets the others go, as one that spins must
AFTER_UNSEEN = 1  # a site that stands for no instruction. Tokens hold it.
# Where these are understood, they call nothing but watched code.
AT_ONCE = {f"{do}_{what}" for do in ("load", "store") for what in ("global", "cell", "attribute")}
At = tuple[FrameType, Instruction]


class Observer:
    """Hears what a run's steps touch. This one does nothing with it."""

    watch: "Watch"
    listens = False  # to touches, which take time to work out
    # A method `turn(running, first)` hears that a step has ended. The actor `running` could go
    # on, or else the dispatcher `first` has the turn.
    turn: Any = None
    is_faithful = True  # it has led the run only where the search allows

    @cached_property
    def checks(self) -> list[Any]:
        """Those that will judge the run. They are added as they become known."""
        return []

    def tracer_for(self, engine: Engine, scope: Scope) -> Tracer | None:
        """Return a tracer for the run, if it needs one of its own."""
        return None

    def touch(self, actor: Any, touches: Touches, site: int = 0, at: At | None = None) -> None:
        """The running actor touches these. With a site, nobody could have gone just before that."""

    def signal(self, actor: Any) -> None:
        """The running actor has done something that others may be waiting for."""

    def start(self, actor: Any, task: Any) -> None:
        """The running actor has started a thread, or submitted a call."""

    def join(self, actor: Any, ended: Any) -> None:
        """The running actor has waited for another to end."""

    def lap(self, kind: str) -> None:
        """The running actor goes round a loop."""

    def end(self) -> None:
        """The run has stopped."""


class Watch:
    """`slack` is in ticks. `sites` may be anything that `in` can ask."""

    is_sparse = True  # it offers no switch that the search has not shown a need for

    def __init__(
        self,
        engine: Engine,
        scope: Scope,
        tracer: Tracer,
        observer: Observer,
        sites: Container[int] = (),
        slack: int = 0,
    ) -> None:
        assert engine.choices is not None
        self.engine, self.choices = engine, engine.choices
        self.scope, self.tracer, self.observer = scope, tracer, observer
        self.sites, self.slack = sites, slack
        self.footprints = Reach(scope.follows)
        self.traces = KNOWN  # a run of tasklets goes the same way without
        self.threads: dict[Any, Any] = {}  # by tasklet, its `Thread`, or None in a pool
        self.unseen: dict[Any, list[Any]] = {}  # by actor, the call that it makes unwatched
        # By actor, its instructions that are still under way: the frame, and what they touch.
        self.calls: dict[Any, list[tuple[FrameType, Touches]]] = {}
        # By actor, what it is about to wait for, and a test of whether it would still have to.
        self.guards: dict[Any, tuple[Any, Callable[[], bool]]] = {}
        self.operations: dict[Any, Touches] = {}  # by actor, what one that it is in touches
        self.last_sites: dict[Any, int] = {}  # by actor, of its last instruction
        self.site = 0  # at which a switch is being offered, if that is why
        self.sites_offered: set[int] = set()
        self.has_unwatched_threads = False  # real ones run the program's code
        self.errors: dict[int, BaseException] = {}  # by id, of the tasks and calls that have failed
        self.laps: Counter[Any] = Counter()
        self.choosers: set[Any] = set()  # actors that have called `choose` in their present lap
        self.waiting_laps = 0  # of the loops that are no `for`
        self.most_laps = sys.maxsize  # of those, before the run is cut short
        self.points = self.accesses = 0
        self.course = 0  # a checksum of the user's instructions that have run
        # By file, the same for the libraries' instructions that have run beside another thread.
        self.library_courses: dict[str, int] = defaultdict(int)
        self.unfollow: Callable[[], object] = tuple  # undoes `follow`
        self.gap = ""
        observer.watch = self
        self.choices.report_to(self, observer.turn)

    @contextmanager
    def running(self) -> Iterator[None]:
        if not self.traces:
            yield
            return
        collecting = gc.isenabled()
        gc.disable()  # a `__del__` would add accesses at a point that no token could name
        try:
            with self.tracer.reporting(self.hear):
                yield
        finally:
            if collecting:
                gc.enable()

    def watches(self, frame: FrameType) -> bool:
        """Say whether a frame runs the program's code, and could be suspended."""
        is_followed = self.scope.follows(frame.f_code.co_filename)
        return is_followed and self.scope.serves_program(frame) and not obstacle(frame)

    def is_preempted(self, me: Any) -> bool:
        is_script = self.is_sparse and me.thread is not None and me.external is None
        return me in self.threads or is_script or self.scope.preempt

    @property
    def has_races(self) -> bool:
        return bool(self.threads) or self.scope.preempt

    def unseen_error(self) -> BaseException | None:
        """Return the first exception of a task or a pool's call that nobody has asked for."""
        world, loops = self.engine.host.world, self.engine.host.asyncio
        unseen = {*(world.unseen if world else ()), *(loops.unseen() if loops else ())}
        return next((error for actor, error in self.errors.items() if actor in unseen), None)

    def close(self) -> None:
        """Let go of the program's objects. A failed task must not complain when it is freed."""
        loops = self.engine.host.asyncio
        for reference in loops.failed.values() if loops else ():
            if (task := reference()) is not None:
                task._log_traceback = False
        for each in self.calls, self.operations, self.unseen, self.guards, self.errors:
            each.clear()

    # What the simulated library reports.

    def expect_real_code(self) -> None:
        """The run is about to have a thread or an event loop."""
        self.choices.expect_real_code(self.slack)

    def started(self, task: Any, function: Any, *args: Any) -> None:
        self.threads[task] = task.thread
        if not self.footprints.sees(function):
            self.unseen[task] = [function, *args]
        self._report(self.engine.current, [(THREADS, ALIVE, False)])
        self.observer.start(self.engine.current, task)

    def listen_here(self) -> None:
        """Watch the calling thread too, until it ends."""
        self.tracer.listen(self.hear)

    def follow(self, model: Any, frame: FrameType) -> None:
        """The model's own code has become a thread. Watch the calls that it is in the middle of."""
        self.expect_real_code()
        self.threads[model] = model.thread
        self.unfollow = self.tracer.follow_stack(frame)

    def calls_back(self, me: Any, functions: list[Any]) -> None:
        """The running actor is about to call these, from code that is not watched."""
        hidden = [each for each in functions if not self.footprints.sees(each)]
        if hidden and me.id and not me.is_async and self.engine.host.world.operation is None:
            self.pause(me, None, None)  # a waiter for the result may go on first
        if self.observer.listens:
            self._report(me, self.footprints.reach(hidden, WRITES))

    def changes(self, me: Any, thing: Any) -> None:
        self._report(me, [(thing, SHAPE, True)])
        self.observer.signal(me)

    def operation(
        self, me: Any, thing: Any, held: Callable[[], bool] | None, changes: bool
    ) -> None:
        """Offer a switch before an operation on a queue, a semaphore or the like."""
        self.pause(me, thing, held)
        touches = [(thing, SHAPE, changes)]
        if hasattr(type(thing), "_qsize") and hasattr(thing, "queue"):
            touches.append((thing.queue, SHAPE, True))
        self.observer.touch(me, touches)
        self.observer.signal(me)
        self.operations[me] = touches

    def pause(self, me: Any, thing: Any, held: Callable[[], bool] | None) -> None:
        """Offer a switch. While `held()`, the actor could only begin to wait for `thing`."""
        self.last_sites[me] = 0
        if held is not None:
            self.guards[me] = thing, held
        try:
            me.before_call(ANYONE)
        finally:
            self.guards.pop(me, None)

    def takes(self, me: Any, lock: Any, looks: bool) -> None:
        """An actor asks for a lock. One that `looks` would not wait for ever."""
        self._report(me, [(lock, SHAPE, True), *[(lock, HELD, True)] * looks])

    def frees(self, me: Any, lock: Any, is_holder: bool) -> None:
        self._report(me, [(lock, HELD, not is_holder)])
        self.observer.signal(me)

    def ends(self, me: Any) -> None:
        """A thread or a pool's call has ended."""
        own = [me, self.threads[me]] if self.threads.get(me) else [me]
        self._report(me, [(THREADS, ALIVE, False), *((each, SHAPE, False) for each in own)])

    def _report(self, me: Any, touches: Touches) -> None:
        """Report what an actor touches as part of its last instruction."""
        if self.observer.listens and me.id:
            self.observer.touch(me, touches, self.last_sites.get(me, 0))

    def sees_all_of(self, me: Any) -> bool:
        """An actor's operation is over. Say whether all switches after it are offered here."""
        if me in self.unseen:
            self._after_unseen(me)
        return self.is_preempted(me)

    def _after_unseen(self, me: Any) -> None:
        """A thread whose target is `event.set` has no instruction between that and its end."""
        self.last_sites[me] = AFTER_UNSEEN
        if AFTER_UNSEEN in self.sites:
            self.sites_offered.add(AFTER_UNSEEN)
            self.site = AFTER_UNSEEN
            departure = self.choices.at_operation(me, True)
            self.site = self.last_sites[me] = 0
            if departure is not None:
                me.suspend(*departure)

    def under_way(self, me: Any) -> Touches:
        """Return what the code that an actor is in the middle of may touch as it goes on."""
        touches = [touch for _, touches in self.calls.get(me, ()) for touch in touches]
        touches += self.operations.get(me, ())  # a waiter that is woken tries again
        if (call := self.unseen.get(me)) is not None:
            touches += self.footprints.any_call(call[0], call[1:])
        return touches

    # What the tracer reports.

    def hear(self, frame: FrameType, instruction: Instruction) -> None:
        engine = self.engine
        if inside.engine is not engine:  # an absent thread waits for its turn here
            return
        me = engine.current
        if not me.id or engine.choices is None:
            return
        action, site = instruction.action, instruction.site
        self.accesses += 1
        if is_users(file := frame.f_code.co_filename):
            self.course += site
        elif self.threads and not me.is_async and len(engine.roster.tasks) > 1:
            self.library_courses[file] += site
        if me in self.operations and not obstacle(frame):
            del self.operations[me]
        if calls := self.calls.get(me):
            forget_ended(calls, frame)
        if instruction.loop:
            self._lap(me, frame, instruction.loop)
            action = "test" if instruction.slots else ""
        if site in self.sites and self.has_races:
            self.site = site
            self._offer(me, frame)
            self.site = site = 0
        if self.threads and not self.gap and _is_async_code(me):
            self._note_async(me)
        self.last_sites[me] = site
        if action and self.observer.listens:
            self._note(me, frame, instruction, action, site)

    def _note_async(self, me: Any) -> None:
        if self._has_rivals(me):
            self.gap = "async code ran beside a thread, and is switched only where it awaits"

    def _note(
        self, me: Any, frame: FrameType, instruction: Instruction, action: str, site: int
    ) -> None:
        footprints, slots = self.footprints, instruction.slots
        if self.accesses > MOST_ACCESSES:
            self.observer.listens = False
            if self.has_races:
                self.gap = f"only a run's first {MOST_ACCESSES:,} accesses were watched"
            return
        if action == "leave":
            calls = self.calls.get(me)
            is_callback = calls[-1][0] is frame.f_back if calls else me in self.unseen
            if is_callback:  # compiled code goes on, with what it is given now
                touches = footprints.reach(operands(frame, slots), USES) + self.under_way(me)
                self.observer.touch(me, touches, site, (frame, instruction))
            return
        values = operands(frame, slots) if slots else []
        touches = getattr(footprints, action)(frame, instruction.name, values)
        if not touches or type(touches) is Join:
            return
        is_over = action in AT_ONCE
        if is_vague(touches):
            touches = footprints.narrow(frame, instruction, values)
        if touches:
            self.observer.touch(me, touches, site, (frame, instruction))
            if not is_over:
                self.calls.setdefault(me, []).append((frame, touches))

    def _is_free(self, me: Any, frame: FrameType) -> bool:
        """Say whether an actor can be suspended at an instruction."""
        engine = self.engine
        if len(engine.recorder.names) == 2 or engine.stop:  # nobody else has begun
            return False
        file = obstacle(frame)
        if not file and engine.host.can_freeze():
            return True
        if self.site and not is_recording(file) and len(engine.roster.tasks) > 1:
            self.gap = "code that races was called by an import or a queue, and could not be split"
        return False

    def _offer(self, me: Any, frame: FrameType) -> bool:
        """Let others go on first, if the chooser says so. Say whether they did."""
        if self.points > MOST_POINTS:
            self.gap = f"threads were switched only at a run's first {MOST_POINTS:,} accesses"
            return False
        if me.is_async or not self._is_free(me, frame):
            return False
        self.points += 1
        self.sites_offered.add(self.site)
        departure = self.choices.at_operation(me, self.is_preempted(me))
        self.site = 0
        if departure is not None:
            self._suspend(frame, me.suspend, *departure)
        return departure is not None

    def _lap(self, me: Any, frame: FrameType, kind: str) -> None:
        self.laps[me] += 1
        self.waiting_laps += kind != "for"
        self.observer.lap(kind)
        if me in self.choosers and kind != "for" and me.can_wait:
            # A step must end here, or the search would try every number of laps.
            self.choosers.remove(me)
            if self.has_races and self.is_preempted(me) and not me.is_async:
                self._offer(me, frame)
            else:
                self._go_round_alone(me, frame)
        if self.laps[me] % LAPS or not me.can_wait:
            return
        if self.waiting_laps > self.most_laps:
            self.engine.halt(Stop("paused", "budget", (self.engine.budget.limits.steps,)))
        if self._has_rivals(me) and self._is_free(me, frame):
            if me.is_async:
                self._suspend(frame, api.blocking, me, _give_way, me)
            else:
                self._suspend(frame, _give_way, me)
        elif kind != "for":
            self._go_round_alone(me, frame)

    def _has_rivals(self, me: Any) -> bool:
        """Say whether real Python would let others go on while an actor goes round a loop."""
        tasks = self.engine.roster.tasks
        if _is_async_code(me):
            return any(not task.ended and task.thread is not me.thread for task in self.threads)
        if len(tasks) == 1:
            return me.thread is not None and bool(self.engine.clock.latest)
        return self.is_preempted(me) or len(tasks.keys() - self.threads) == 1

    def _go_round_alone(self, me: Any, frame: FrameType) -> None:
        """Nobody can interrupt the loop, but the search must see if it never ends."""
        if obstacle(frame) or not self.engine.host.can_freeze():
            return
        self.choices.report_turn(me)
        if self.engine.stop is not None:
            self._suspend(frame, self.engine.host.freeze, self.engine.stop)

    def _suspend(self, frame: FrameType, function: Callable[..., Any], *args: Any) -> None:
        try:
            self.tracer.switch(frame, function, *args)
        except BaseException:
            if sys.version_info < (3, 12) and not self.engine.closing:
                self.gap = "a kill came between two accesses, and Python 3.11 then stops tracing"
            raise


def _is_async_code(me: Any) -> bool:
    """An event loop's callbacks count too, since no switch is offered at their operations."""
    return bool(me.is_async or me.external is not None)


def _give_way(me: Any) -> None:
    if me.external is None:
        me.dispatch.add(me)
        give_up_turn(me.dispatch)
    me.suspend(kinds.YIELD, None)


def forget_ended(calls: list[tuple[FrameType, Touches]], frame: FrameType) -> None:
    """Keep only the instructions that have called the frame which is now running."""
    while calls:
        owner = calls[-1][0]
        caller = None if owner is frame else frame.f_back
        while caller is not None and caller is not owner:
            caller = caller.f_back
        if caller is not None:
            return
        calls.pop()
