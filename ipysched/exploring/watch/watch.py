"""One run's watch: it offers a switch at each access, and tells an observer what is touched."""

import gc
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from ...host.patches import inside
from ...kernel.engine import Engine
from ...kernel.operations import ANYONE
from ...kernel.turns import give_up_turn
from ...trace import kinds
from .bytecode import KNOWN, Instruction, operands
from .calls import Calls, Join
from .footprints import ANYTHING, SHAPE, WORLD, Touches
from .scope import Scope, is_librarys, is_recording, obstacle
from .tracing import DISPLACES, Tracer

MOST_POINTS = 5_000  # in one run; after that its threads are no longer split
LAPS = 64  # of loops, after which a thread lets the others go, as one that spins must
# Where these are understood, they call nothing but watched code.
_AT_ONCE = {f"{do}_{what}" for do in ("load", "store") for what in ("global", "cell", "attribute")}
At = tuple[FrameType, Instruction]
Call = tuple[FrameType, Touches]


class Threaded(BaseException):
    """A model has threads, so its search must begin again, with a watch."""


class Observer:
    """Hears what a run's steps touch. This one does nothing with it."""

    watch: "Watch"
    # A method `turn(running, first)` hears that a step has ended. The actor `running` could go
    # on, or else the dispatcher `first` has the turn.
    turn: Any = None

    def expect(self, actor: Any, touches: Touches, held: Callable[[], bool] | None) -> None:
        """An actor is about to touch these. While `held()`, it could only begin to wait."""

    def touch(self, actor: Any, touches: Touches, at: At | None = None) -> None:
        """The running actor touches these."""

    def lock(self, lock: Any, taken: bool | None) -> None:
        """The running actor has taken a lock, released it (False), or done neither (None)."""

    def end(self) -> None:
        """The run has stopped."""


class Watch:
    """Without a scope it watches nothing, and only stops a run that makes a thread."""

    def __init__(
        self, engine: Engine, scope: Scope | None, observer: Observer, every: Any = None
    ) -> None:
        self.tracer: Any = scope and scope.tracer
        if every is not None:
            self.tracer = Tracer((scope or Scope()).follows, every)
        self.engine, self.scope, self.observer = engine, scope, observer
        self.wanted = False
        assert engine.choices is not None
        observer.watch = self
        engine.choices.report_to(self, observer.turn)
        self.footprints: Any = scope and Calls(scope.follows)
        self.threads: dict[Any, Any] = {}  # by tasklet, its `Thread`, or None in a pool
        self.unseen: set[Any] = set()  # actors whose outermost code is not watched
        # By actor, its instructions that are still under way: the frame, and what they touch.
        self.calls: dict[Any, list[Call]] = {}
        self.laps: Counter[Any] = Counter()
        self.points = 0
        self.unfollow: Callable[[], object] = tuple  # undoes `follow`
        self.gap = "" if KNOWN else "this version of Python cannot be watched"

    @contextmanager
    def running(self) -> Iterator[None]:
        # A debugger matters more than the lines of a run that needs no watch.
        if self.scope is None and (self.tracer is None or (DISPLACES and sys.gettrace())):
            yield
            return
        collecting = gc.isenabled()
        gc.disable()  # a `__del__` would add accesses at a point that no token could name
        try:
            with self.tracer.reporting(self.hear if self.scope else lambda *_: None):
                yield
        finally:
            if collecting:
                gc.enable()

    # What the simulated library reports.

    def expect_threads(self) -> None:
        if self.scope is None and self.tracer is None:
            self.wanted = True
            raise Threaded

    def started(self, task: Any, function: Any) -> None:
        self.threads[task] = task.thread
        if self.footprints and not self.footprints.sees(function):
            self.unseen.add(task)

    def listen_here(self) -> None:
        """Watch the calling thread too, until it ends."""
        if self.scope is not None:
            self.tracer.listen(self.hear)

    def follow(self, model: Any, frame: FrameType) -> None:
        """The model's own code has become a thread. Watch the calls that it is in the middle of."""
        if self.scope is not None:
            self.threads[model] = model.thread
            self.unfollow = self.tracer.follow_stack(frame)

    def lose_sight(self, me: Any) -> None:
        """From here on, an actor may run code that is not watched."""
        self.unseen.add(me)
        self.observer.touch(me, ANYTHING)

    def changes(self, me: Any, thing: Any) -> None:
        self.observer.touch(me, [(thing, SHAPE, True)])

    def operation(self, me: Any, thing: Any, held: Callable[[], bool] | None) -> None:
        """Offer a switch before an operation on a lock, a queue or the like."""
        touches = [(thing, SHAPE, True)]
        if hasattr(type(thing), "_qsize") and hasattr(thing, "queue"):
            touches.append((thing.queue, SHAPE, True))
        self.observer.expect(me, touches, held)
        me.before_call(ANYONE)
        self.observer.touch(me, touches)

    def sees_all_of(self, me: Any) -> bool:
        """Say whether whatever an actor touches next will come with a switch of its own."""
        hidden = any(touch[0] is WORLD for touch in self.under_way(me))
        return self._is_preempted(me) and KNOWN and self.points <= MOST_POINTS and not hidden

    def under_way(self, me: Any) -> Touches:
        """Return what the code that an actor is in the middle of may touch as it goes on."""
        if me in self.unseen:
            return ANYTHING
        return [touch for _, touches in self.calls.get(me, ()) for touch in touches]

    # What the tracer reports.

    def hear(self, frame: FrameType, instruction: Instruction) -> None:
        if self.points > MOST_POINTS and "loop" not in instruction.action:
            return
        if inside.engine is not self.engine:  # an absent thread waits for its turn here
            return
        me = self.engine.current
        if not me.id or self.engine.choices is None:
            return
        if frame.f_code.co_filename == "<string>" and is_librarys(frame, self.footprints.follows):
            return
        action = instruction.action
        if action.endswith("loop"):
            self._lap(me, frame)
            action = "test" if instruction.slots else ""
        if not action or self.points > MOST_POINTS:
            return
        calls = self.calls.get(me)
        if calls:
            self._review(me, calls, frame)
        if action == "leave":
            caller = frame.f_back
            if caller is not None and caller.f_code.co_qualname == "Build._call":
                return  # the model's end, which a replay in a `with` block could not tell
            if calls or caller is None or not self.footprints.follows(caller.f_code.co_filename):
                self._offer(me, frame)
            return
        find, slots = getattr(self.footprints, action), instruction.slots
        touches = find(frame, instruction.name, operands(frame, slots) if slots else ())
        if not touches:
            return
        joins = type(touches) is Join
        self.observer.expect(me, touches, self._alive(touches[0][0]) if joins else None)
        if self._offer(me, frame):  # others have run, so it may now do something else
            touches = touches + find(frame, instruction.name, operands(frame, slots))
        self.observer.touch(me, touches, (frame, instruction))
        if not joins and (action not in _AT_ONCE or touches[-1][0] is WORLD):
            self.calls.setdefault(me, []).append((frame, touches))

    def _alive(self, thread: Any) -> Callable[[], bool]:
        return lambda: any(own is thread and not task.ended for task, own in self.threads.items())

    def _review(self, me: Any, calls: list[Call], frame: FrameType) -> None:
        """Forget the instructions that have ended. One that has called back may do anything."""
        while calls:
            owner = calls.pop()[0]
            caller = None if owner is frame else frame.f_back
            while caller is not None and caller is not owner:
                caller = caller.f_back
            if caller is not None:
                calls.append((owner, ANYTHING))
                self.observer.touch(me, ANYTHING)
                return

    def _is_free(self, me: Any, frame: FrameType) -> bool:
        engine = self.engine
        if me.is_async:
            if any(not task.ended for task in self.threads):
                self.gap = "async code ran beside a thread, and is switched only where it awaits"
            return False
        if len(engine.recorder.names) == 2 or engine.stop:  # nobody else has begun
            return False
        file = obstacle(frame)
        if not file and engine.host.can_freeze():
            return True
        if not is_recording(file) and len(engine.roster.tasks) > 1:
            self.gap = "your code was called by an import, a queue or the like, and ran unsplit"
        return False

    def _offer(self, me: Any, frame: FrameType) -> bool:
        """Let others go on first, if the chooser says so. Say whether they did."""
        if not self._is_free(me, frame):
            return False
        self.points += 1
        if self.points > MOST_POINTS:
            self.gap = f"threads were switched only at a run's first {MOST_POINTS:,} accesses"
        assert self.engine.choices is not None and self.scope is not None
        departure = self.engine.choices.at_operation(me, self._is_preempted(me))
        if departure is not None:
            self._suspend(me, frame, *departure)
        return departure is not None

    def _is_preempted(self, me: Any) -> bool:
        return me in self.threads or (self.scope is not None and self.scope.preempt)

    def _lap(self, me: Any, frame: FrameType) -> None:
        self.laps[me] += 1
        if self.laps[me] % LAPS or not me.can_wait or not self._is_free(me, frame):
            return
        tasks = self.engine.roster.tasks
        if len(tasks) > 1 and (self._is_preempted(me) or len(tasks.keys() - self.threads) == 1):
            me.dispatch.add(me)
            give_up_turn(me.dispatch)
            self._suspend(me, frame, kinds.YIELD, None)

    def _suspend(self, me: Any, frame: FrameType, word: int, dispatch: Any) -> None:
        assert self.scope is not None
        try:
            self.tracer.switch(frame, me.suspend, word, dispatch)
        except BaseException:
            if sys.version_info < (3, 12) and not self.engine.closing:
                self.gap = "a kill came between two accesses, and Python 3.11 then stops tracing"
            raise
