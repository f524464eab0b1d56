"""The functions through which real threads use the kernel.

A thread is a task like any other, except that it brings a stack of its own: the kernel does not
call its code, but only says when that may go on.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from ..trace import kinds
from ..trace.stops import Stop
from ..trace.text import error_text
from ..trace.trace import MAIN
from .actor import Actor
from .checks import TICKS
from .clock import NEVER
from .dispatch import Dispatch
from .engine import Engine
from .errors import TaskletExit, WouldBlock
from .policy import Policy
from .running import record_end
from .task import Task
from .waiting import WaitQueue

TIMED_OUT: Any = object()
_NOT_BEGUN: Any = (int, (), {})  # a call that is never made, and marks a task as not yet begun


# Making and ending tasks.


def new_workers(engine: Engine, name: str, policy: Policy, pool_size: int = 0) -> Dispatch:
    """Return a dispatcher for one thread, or with a size, for the calls of a thread pool."""
    dispatch = Dispatch(engine, name, policy, pool_size or 1)
    infos = engine.recorder.dispatchers
    infos[dispatch.id] = infos[dispatch.id]._replace(calls=pool_size > 0, thread=not pool_size)
    engine.roster.dispatches[dispatch] = dispatch
    return dispatch


def new_task(
    engine: Engine, dispatch: Dispatch, name: str, site: int, daemon: bool, started_by: Any = ()
) -> Task:
    """Return a task that has no stack yet, and is not ready."""
    task = Task(engine, dispatch, name, 0)
    task.call = _NOT_BEGUN
    task.weight, task.started_by = int(not daemon), started_by
    task.register(site)
    return task


def give_stack(task: Task, stack: Any, thread: Any) -> None:
    """Have a task go on on this stack, as this `threading.Thread`."""
    task.call, task.stack, task.thread = None, stack, thread


def mark_as_main(task: Task, thread: Any) -> None:
    """Make a task the program's main thread, which the table of jobs leaves out."""
    task.thread = thread
    task.engine.recorder.facts[task.id] |= MAIN


def finish(task: Task, error: BaseException | None = None) -> Actor:
    """End the running task, and return who is next. An exception fails the run."""
    record_end(task, error)
    return _leave(task)


def finish_failed(task: Task, error: BaseException, reported: bool) -> Actor:
    """Do as `finish` does, but let the run go on. If `reported`, list it among the failures."""
    task.record_failure(error)
    if reported:
        task.engine.recorder.failures.append((task.id, error_text(error)))
    return _leave(task)


def _leave(task: Task) -> Actor:
    task.thread, task.started_by = None, ()
    task.retire()
    return task.engine.choose(task.dispatch)


def raise_pending(task: Actor) -> None:
    """As a task begins, raise the exception of a kill that came before its first step."""
    task.raise_error()


# Waiting and waking.


def end_of(task: Any) -> WaitQueue:
    """Return the queue in which to wait for a task's end."""
    queue: WaitQueue = task.end_queue()
    return queue


def blocking(me: Any, operation: Callable[..., Any], *args: Any) -> Any:
    """Do an operation that can wait, in a call that is not awaited, on the calling stack."""
    host, was_async, stack = me.engine.host, me.is_async, me.stack
    if host.stacks is None:
        raise WouldBlock(f"{me.name} is async, and needs the package greenlet to wait in this call")
    if was_async:
        me.raise_missing_await()
    me.is_async, me.stack = False, host.current_stack()
    try:
        return operation(*args)
    finally:
        me.is_async, me.stack = was_async, stack


def wait(me: Any, queue: WaitQueue, timeout: float | None) -> Any:
    """Wait in a queue. Return the waker's answer, or TIMED_OUT."""
    if me.engine.closing:
        raise TaskletExit
    me.check_alerts(None)
    try:
        return blocking(me, me.wait, queue, timeout)
    except TimeoutError as error:
        if timeout is None or type(error) is not TimeoutError or me.alerts:
            raise
        return TIMED_OUT


@contextmanager
def shielded(me: Any) -> Iterator[None]:
    """Keep interrupts and `with timeout` blocks from cutting short the waits of a block."""
    before = me.shield(True)
    try:
        yield
    finally:
        me.shield(before)


def wake(task: Any, queue: WaitQueue) -> None:
    """End a task's wait in a queue, if it still waits there."""
    if task.waiting is queue:
        task.value = None
        task.interrupt(None)


def switch_out_of_turn(actor: Any, stack: Any) -> None:
    """Go on as another actor, with no step and no change to any queue."""
    actor.engine.current = actor
    actor.record(kinds.ACTOR)
    actor.engine.absent_frame = None
    actor.engine.host.switch_to(stack)


def put_in_queue(task: Task, queue: WaitQueue, site: int) -> None:
    """Have a task that has not begun wait in a queue."""
    engine = task.engine
    task.record(kinds.ACTOR)
    engine.recorder.placed(queue.word, site)
    queue.join(task)
    engine.current.record(kinds.ACTOR)


def begin_another_step(me: Any) -> None:
    """End the running task's step, and begin its next with nobody else in between."""
    engine = me.engine
    if engine.closing:
        raise TaskletExit
    engine.recorder.placed(kinds.AWOKE, me.site())
    while engine.must_stop():
        engine.host.freeze(engine.stop)
    if me.dispatch.is_pool:
        engine.log.append(me.worker << kinds.BITS | kinds.WORKER)
    engine.start_step(me.run_word)


# The code outside the tasklets, while it is a task.


def call_in(task: Task, first: bool) -> None:
    """Make a resting task ready, and have the run wait for it. It may go `first` of all."""
    engine = task.engine
    engine.roster.awaited += 1 - task.weight
    task.weight, task.parked = 1, False
    task.wake()
    if first:
        engine.give_turn(task.dispatch)


def rest(me: Task) -> None:
    """Pause the run. It does not wait for the running task until that is called in again."""
    _excuse(me)
    me.engine.halt(Stop("paused"))
    me.suspend(kinds.PARK, me.dispatch)


def call_out(task: Task, error: BaseException) -> None:
    """The run has stopped. Have a task leave its wait with an exception, and rest."""
    task.drop_out()
    task.record(kinds.REMOVE)
    if task.engine.frozen is task:
        task.engine.frozen = None
    _excuse(task)
    task.error = error


def _excuse(task: Task) -> None:
    task.engine.roster.awaited -= task.weight
    task.weight, task.parked = 0, True


def begin_without(task: Task, is_spent: bool) -> None:
    """The model is made. It is a model of daemons if the run waits for no other task than this.

    One that `is_spent` is not, since its daemons have nothing left to do.
    """
    engine = task.engine
    engine.patience.began_alone = engine.roster.awaited == task.weight and not is_spent


# Real time.


def wait_as(frame: FrameType | None, me: Any, operation: Callable[..., Any], *args: Any) -> Any:
    """Do as `blocking` does, and record the wait at a frame of another thread."""
    me.engine.absent_frame = frame  # until the host next switches stacks
    try:
        return blocking(me, operation, *args)
    finally:
        me.engine.absent_frame = None


def hold_back(actor: Actor) -> Actor:
    """An actor has been picked and cannot go on yet. Leave it its worker, and return the next."""
    if not actor.has_worker:
        actor.dispatch.occupy(actor)
    actor.engine.current = actor.engine.outside
    return actor.engine.choose(actor.dispatch)


def let_go_on(actor: Actor) -> None:
    """Undo `hold_back`."""
    if not actor.ended:
        actor.engine.resuming.append(actor)


def withdraw_pause(engine: Engine) -> Actor:
    """Go on as if nobody had asked for the pause that the run has come to. Return who is next."""
    engine.request = engine.stop = None
    return engine.choose_after_pause()


def has_rivals(me: Any) -> bool:
    """Say whether the running actor keeps a task or a timer waiting. Any thread may ask."""
    engine = me.engine
    return bool(engine.agenda or engine.resuming or engine.clock.latest or me.dispatch.any_ready())


def is_pending(engine: Engine) -> bool:
    """Say whether the run waits for anything that is not proven never to happen."""
    roster = engine.roster
    if engine.clock.awaited or (engine.clock.latest and engine.patience.runs_to_until()):
        return True
    return sum(task.weight for task in roster.stuck()) < roster.awaited


def seconds_to_next(engine: Engine) -> float:
    """Return how far the clock can move before a timer is due or the run is to pause."""
    tick = min(engine.clock.next_due(), engine.budget.until)
    return float("inf") if tick == NEVER else (tick - engine.clock.tick) / TICKS


def pass_time(engine: Engine, seconds: float) -> None:
    """Move the clock on, no further than the next timer, and fire what is due then."""
    clock, until = engine.clock, engine.budget.until
    engine.patience.stop_counting()  # the daemons are not going on by themselves
    if engine.wall:
        engine.read_wall(kinds.TIME)
    else:
        engine.move_to(min(clock.tick + round(seconds * TICKS), clock.next_due(), until))
        engine.fire_due()
    if clock.tick >= until and not (engine.agenda or engine.resuming):
        engine.halt(engine.budget.at_until())


def ask_before_time_moves(engine: Engine) -> None:
    """Have the engine call `world.hear` before each move of the clock, until it next stops."""
    engine.waits_for_real = True
