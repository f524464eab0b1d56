"""Lets another scheduler, such as an event loop, run its own tasks on one worker of a run.

That scheduler keeps its own queue. It asks the engine for a turn before each step, so that the
run can pause or let another worker go first, and it says when it has nothing to do.

    enter(caller)                       it takes over a tasklet's stack; or `start`, for its own
        begin_step(task) … end_step()   for each step of one of its tasks
        idle(ticks)                     when none is ready, until a timer or a `wake`
    leave()

An async tasklet that awaits something of that scheduler's becomes one of its tasks, in the middle
of a step. The tasklet calls `adopt`, and then `borrow`s the worker for the rest of the step. If the
worker is in use, it first calls `wait_to_borrow`, which the scheduler ends with `lend`. When the
step has ended, it calls `give_back`.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import copy_context
from typing import Any, ClassVar, Final

from ..trace import kinds
from ..trace.kinds import ACTOR, ELAPSED, WAKE, YIELD
from ..trace.trace import DAEMON, DISPATCHER_SHIFT
from .actor import ONE_PAUSE, Actor
from .awaitables import at_once, when_resumed
from .clock import Reminder
from .dispatch import Dispatch
from .engine import Engine
from .errors import TaskletExit
from .external_worker import ExternalDispatch, OwnActor
from .running import fail_run, offer_to_guardian
from .sites import locate
from .task import Task

BRIEF: Final = 0.002  # real seconds for which a call may hold the worker with no record of it


class ExternalTask:
    """One task of the other scheduler's. Channels, locks and the trace know it as its `actor`."""

    def __init__(self, scheduler: ExternalScheduler, actor: Task) -> None:
        self.scheduler, self.actor = scheduler, actor
        self.blocked = False  # it waits in the middle of a step, and so holds up all the others
        actor.external = self

    # What the other scheduler fills in.

    def begin_wait(self, word: int) -> Any:
        """Return what to await until `resume` is called. The word records this wait."""
        raise NotImplementedError

    def end_wait(self) -> None:
        """That wait is over, in whatever way."""

    def resume(self) -> None:
        """End that wait, if the task is in it. The kernel records the wake."""

    def cancel(self) -> None:
        """End the task."""

    def end_first_step(self, yielded: Any, raised: BaseException | None) -> Dispatch:
        """End the step in which a tasklet was adopted. Return the dispatcher that it left."""
        raise NotImplementedError

    # The kernel's waits.

    def suspend(self, word: int, turn: Dispatch | None) -> Any:
        """A wait that is awaited lets the other tasks run. Work and any other wait do not."""
        actor = self.actor
        if actor.is_async and word != kinds.WORK:
            return iter(ONE_PAUSE) if word == YIELD else when_resumed(self, word)
        if word == YIELD:  # it lets other workers go, and keeps its own
            actor.engine.resuming.append(actor)
            word = kinds.STAND
        self.scheduler.block(self, word, locate(actor), turn)
        return at_once(self.result_of_wait()) if actor.is_async else self.result_of_wait()

    def result_of_wait(self) -> Any:
        self.actor.raise_error()
        return self.actor.take_value()

    def abandon_wait(self) -> None:
        """The other scheduler has cut short a wait of the kernel's."""
        self.actor.abandon_wait()

    def rename(self, name: str) -> None:
        """Go by another name, in the whole trace."""
        actor, recorder = self.actor, self.actor.engine.recorder
        if recorder.actor_names.uses.get(actor.stem) == actor.number:
            recorder.actor_names.uses[actor.stem] -= 1  # the next of that name leaves no gap
        recorder.names[actor.id] = actor.stem = name
        recorder.numbers[actor.id] = actor.number = recorder.actor_names.next(name)


class ExternalScheduler:
    """All that another scheduler asks of the engine.

    It runs on the stack of the tasklet that calls it, between `enter` and `leave`, or else on one
    of its own, after `start`.
    """

    refusal: ClassVar[str] = ""  # why its tasks cannot be sent alerts

    def __init__(self, engine: Engine, dispatch: ExternalDispatch) -> None:
        self.engine, self.dispatch = engine, dispatch
        self.band = dispatch.band
        self.weight = 1  # of what it waits for: 0 while it runs for daemons alone
        self.is_idle = False
        self.is_lent = False  # a tasklet that it has just adopted is using its worker
        self.stepping: ExternalTask | None = None
        self.thread: Any = None  # the `threading.Thread` that it runs in, as an actor has it
        self._started_by: Any = ()
        self._caller: Task | None = None
        self._describe_wait: Callable[[], tuple[int, int]] | None = None  # until it is recorded
        self._adopted: set[Actor] = set()  # those that are not daemons
        self._set_aside: list[Any] = []
        self._others_first = False
        self._timer = Reminder("loop", self.wake, is_models=True)
        own = self.own_actor = self._prepare(OwnActor(engine, dispatch, "callbacks", 0))
        own.id = -1  # it is not in the trace yet
        own.word, own.band, own.context = 0, self.band, copy_context()
        self.callbacks = ExternalTask(self, own)

    # What the other scheduler may fill in.

    def switch_to(self, stack: Any) -> None:
        """Leave this stack for another, and return when it is this one's turn again."""
        self.engine.switch_to(stack)

    def hold(self, turn: Dispatch | None) -> None:
        """Let the rest of the run go on, while a task waits in the middle of its step."""
        self._switch(turn or self.dispatch)  # its own must fall idle, or it would miss the wake

    # Tasks.

    def _prepare(self, actor: Task) -> Task:
        actor.alert_refusal = self.refusal
        if self.thread is not None:
            actor.thread, actor.started_by = self.thread, self._started_by
        return actor

    def new_actor(self, name: str, site: int) -> Task:
        """Return the actor of a new task, which the trace has as ready."""
        actor = self._prepare(Task(self.engine, self.dispatch, name, 0))
        actor.is_async = True
        actor.enlist(0, site)
        actor.record(WAKE)
        return actor

    def retire(self, task: ExternalTask, result: Any = None, error: Any = None) -> None:
        """A task has ended. The exception of an adopted tasklet ends the run, as any tasklet's."""
        engine, actor = self.engine, task.actor
        actor.result = result
        if actor not in engine.roster.tasks:
            actor.ended, actor.external = True, None
            actor.wake_joiners()
            return
        if error is not None and not offer_to_guardian(actor, error):
            fail_run(actor, error)
        self._adopted.discard(actor)
        self.weight = int(bool(self._adopted))
        actor.retire()

    # Steps.

    def begin_step(self, task: ExternalTask) -> None:
        """Wait for a ready task's turn. An error that was sent to the caller is raised here."""
        engine, actor = self.engine, task.actor
        if not engine.closing:
            first: Dispatch | None = self.dispatch
            if self._others_first:
                self._others_first, first = False, None
                engine.agenda.append(self.dispatch)
            actor.stack = self.own_actor.stack
            if actor not in engine.roster.tasks or task is self.callbacks:
                actor.weight = self.weight
            self.band.append(actor)
            try:
                self._switch(first)
            except BaseException:
                self.band.clear()
                raise
            finally:
                if task is not self.callbacks:
                    actor.stack = None
        engine.current, self.stepping = actor, task

    def begin_callback(self) -> None:
        """Begin a step of the daemon `callbacks`."""
        self._enlist_callbacks()
        self.engine.log.append(ACTOR)
        self.own_actor.record(WAKE)
        self.begin_step(self.callbacks)

    def _enlist_callbacks(self) -> None:
        """It joins the trace when it is first needed."""
        own = self.own_actor
        if own.id < 0:
            own.enlist(DAEMON)
        own.word = own.id << kinds.BITS

    def add_step(self, task: ExternalTask) -> None:
        """Record the beginning of a step that did not wait for its turn."""
        self.engine.start_step(task.actor.run_word)

    def end_step(self, word: int, site: int | None = None) -> None:
        """Record how a step has ended, and where, if the word has a site."""
        engine = self.engine
        engine.log.append(word)
        if site is not None:
            engine.recorder.sites.append(site)
        if engine.wall:
            engine.log.append(ELAPSED)
            engine.recorder.times.append(engine.clock.glance())

    def act_for(self, word: int) -> None:
        """Begin bookkeeping that is no step. The trace has it as done by the actor of a word."""
        own = self.engine.current = self.own_actor
        own.word, own.weight = word, self.weight
        self.engine.log.append(word + ACTOR)

    def block(self, task: ExternalTask, word: int, site: int, turn: Dispatch | None) -> None:
        """Suspend a task in the middle of its step. `turn` picks first."""
        engine, actor, recorder = self.engine, task.actor, self.engine.recorder
        if engine.closing:
            actor.drop_out()
            raise TaskletExit
        if self.stepping is None:  # bookkeeping, which turns out to need a step
            self._enlist_callbacks()
            self._record_callers_wait()
            actor.record(WAKE)
            self.add_step(task)
            self.stepping = task
        was_async, stack = actor.is_async, actor.stack
        if not was_async:
            engine.log.append(kinds.STALLING)  # a call that is not awaited holds up the loop
        recorder.placed(word, site)
        actor.is_async, actor.stack, task.blocked = False, engine.host.current_stack(), True
        began = engine.clock.read()
        try:
            self.hold(turn)
        except BaseException:
            actor.drop_out()
            raise
        finally:
            actor.is_async, actor.stack, task.blocked = was_async, stack, False
        took = engine.clock.read() - began
        if not was_async and took > (BRIEF if engine.wall else 0):
            recorder.valued(kinds.STALL, round(took, 9))
            recorder.sites.append(site)

    # Between steps.

    def idle(self, ticks: int | None) -> None:
        """Let the rest of the run go on until `wake` is called, or for so long."""
        clock = self.engine.clock
        if ticks is not None:
            self._timer.weight = self.weight
            clock.set(self._timer, max(1, ticks))
        try:
            while True:
                self.is_idle = True
                self._switch(None)
                if not self.is_lent:
                    break
        finally:
            self.is_idle = False
            clock.cancel(self._timer)

    def wake(self) -> None:
        if self.is_idle:
            self.is_idle = False
            self.engine.resuming.append(self.own_actor)

    def give_way(self) -> None:
        """Let other workers go before the next step. A task may be spinning until they have."""
        if self.engine.agenda or self.engine.resuming:
            self._others_first = True

    def _switch(self, first: Dispatch | None) -> None:
        """Let the engine pick, from `first` if it can, until an actor on this stack is next."""
        engine, own, caller = self.engine, self.own_actor, self._caller
        if self._describe_wait is not None and caller is not None:
            self._record_callers_wait()
            engine.agenda.extend(filter(None, [first]))
            first = caller.dispatch
        if engine.current is own:
            own.weight = self.weight
            if own.id < 0:  # patience must not count its moves
                engine.current = engine.outside
        stack = engine.choose(first).stack
        if stack is not engine.host.current_stack():
            self.switch_to(stack)
        me = engine.current
        if me.error is None or (me.external is not None and me.external.blocked):
            return
        if me is (caller or own) or engine.closing:
            self.before_error()
            me.raise_error()

    def before_error(self) -> None:
        """An error that was sent to the caller, or the end of the run, is about to unwind it."""

    # On a tasklet's stack.

    def enter(self, caller: Task, wait: Callable[[], tuple[int, int]]) -> None:
        """Take over the running tasklet's stack. `wait` gives the word and site of its wait.

        That is recorded only if there is a step or a switch before `leave`.
        """
        self._caller, self._describe_wait, self.weight = caller, wait, caller.weight
        self.own_actor.stack = caller.stack
        self.thread, self._started_by = caller.thread, caller.started_by
        self.share_thread(self.own_actor)

    def share_thread(self, actor: Actor) -> None:
        """Have an actor that is older than the last `enter` run in the caller's thread."""
        actor.thread, actor.started_by = self.thread, self._started_by

    def _record_callers_wait(self) -> None:
        caller, wait, self._describe_wait = self._caller, self._describe_wait, None
        if caller is not None and wait is not None:
            caller.record(ACTOR)
            self.engine.recorder.placed(*wait())
            self.engine.current, caller.parked = caller, True

    def leave(self) -> None:
        """Give the caller its stack back, in its own turn."""
        engine, caller = self.engine, self._caller
        assert caller is not None
        self._describe_wait = None
        try:
            if caller.parked and not engine.closing:
                caller.parked = False
                caller.wake()
                self._switch(None)
            elif engine.current is not caller and caller.queue is caller.band:  # it has been killed
                self._switch(None)
        finally:
            self._caller = self.own_actor.stack = None
            engine.current = caller
            caller.record(ACTOR)

    # On a stack of its own, where it can adopt async tasklets.

    def start(self, body: Callable[[], None], weight: int) -> None:
        """Have a function called on a new stack, after the next `wake`."""
        own = self.own_actor
        self.engine.host.load_stacks()
        own.body, own.weight, own.ended = body, 0, False
        self.engine.roster.tasks[own] = None
        self.is_idle, self.weight = True, weight

    def keep_run_going(self, keep: bool) -> None:
        """Have the run wait for that function, as for a tasklet that is no daemon, or undo that."""
        self.engine.roster.awaited += 1 if keep else -1

    def interrupt(self, error: BaseException) -> None:
        """While the run is paused, have that function raise an exception as soon as it goes on."""
        self.own_actor.fail_next(error)
        self.engine.frozen = self.engine.frozen or self.own_actor

    def adopt(self, task: ExternalTask) -> Dispatch:
        """Move the running tasklet here, in the middle of its step. Return its old dispatcher."""
        actor, home = task.actor, task.actor.dispatch
        home.tell_stop(actor)
        self.engine.recorder.facts[actor.id] += (self.dispatch.id - home.id) << DISPATCHER_SHIFT
        actor.dispatch, actor.band, actor.deferred = self.dispatch, self.band, ()
        actor.alert_refusal = self.refusal
        if actor.weight:
            self._adopted.add(actor)
            self.weight = 1
        return home

    def wait_to_borrow(self, task: ExternalTask, home: Dispatch) -> None:
        """Suspend a tasklet that was adopted while the worker was in use, until `lend`."""
        engine, actor = self.engine, task.actor
        engine.recorder.placed(YIELD, locate(actor))
        task.blocked, actor.stack = True, engine.host.current_stack()
        try:
            engine.switch_to(engine.choose(home).stack)
        finally:
            task.blocked, actor.stack = False, None

    def lend(self, task: ExternalTask) -> None:
        """Let such a tasklet go on, and return when its step has ended."""
        if not self.engine.closing:
            self.is_lent = True
            self.dispatch.add(task.actor)
            self.idle(None)

    def borrow(self, task: ExternalTask) -> None:
        """Give the worker to an adopted tasklet, for the rest of its step."""
        self._set_aside = [*self.band]
        self.band.clear()
        self.is_lent, self.stepping = True, task

    def give_back(self) -> None:
        """That step has ended."""
        self.is_lent, self.stepping = False, None
        while self._set_aside:
            self.band.append(self._set_aside.pop(0))
            self.engine.agenda.append(self.dispatch)
        self.wake()
