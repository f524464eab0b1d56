"""How the standard library's calls wait, and where `explore` may switch round them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..host import patches
from ..host.output import rejoin_cell
from ..host.recursion import check_room
from ..kernel import api
from ..kernel.checks import TICKS
from ..kernel.engine import Engine
from ..kernel.errors import TaskletExit
from ..kernel.operations import ANYONE, NOBODY
from ..kernel.waiting import WaitQueue
from ..tasklets import schedule, work
from ..trace import kinds
from .main_thread import running_task
from .world import World

TIMED_OUT = api.TIMED_OUT
simulate = partial(patches.simulate, threads=True)


def watch_of(engine: Engine) -> Any:
    return engine.choices and engine.choices.watch


def before(
    me: Any, thing: Any, held: Callable[[], bool] | None = None, changes: bool = True
) -> None:
    """Begin an operation on something that threads share. `explore` may switch here.

    While `held()`, the operation could only wait, with no timeout.
    """
    if me.id and not me.is_async:
        if watch := watch_of(me.engine):
            watch.operation(me, thing, held, changes)
        else:
            me.before_call(ANYONE)


def before_wait(me: Any, thing: Any, held: Callable[[], bool] | None) -> None:
    """Do as `before` does, for a wait that wakes nobody. The caller says what that touches."""
    if me.id and not me.is_async:
        if watch := watch_of(me.engine):
            watch.pause(me, thing, held)
        else:
            me.before_call(ANYONE)


def waits_for_ever(block: Any = True, timeout: Any = None, *more: Any, **options: Any) -> bool:
    """Say whether these arguments of a `get`, a `put` or an `acquire` set no limit."""
    return block is True and timeout is None and options.get("blocking", True) is True


def switches_sparsely(engine: Engine) -> bool:
    """Say whether a watch offers switches only where they matter, as from version 4 of tokens."""
    return bool((watch := watch_of(engine)) and watch.is_sparse)


def after(me: Any) -> None:
    """End an operation that did not wait. `explore` may switch here, and limits are seen to."""
    if me.id and not me.is_async:
        # This thread may never be idle, so it gives way to one that is back from a real call.
        world = me.engine.host.world
        if world is not None and world.returning and world.must_give_way():
            give_way(world)
        watch = watch_of(me.engine)
        me.proceed(None, False, NOBODY if watch and watch.sees_all_of(me) else ANYONE)


class Operation:
    """A call of a queue, a semaphore or the like, as a `with` block round the real code.

    It is one step up to its wait, which is shown in `queue`. Whom it wakes is recorded after what
    it has done.
    """

    __slots__ = ("outer", "queue", "refusal", "waited", "woken", "world")

    def __init__(
        self, world: World, queue: WaitQueue | None, refusal: type[Exception] | None = None
    ) -> None:
        self.world, self.queue = world, queue
        self.refusal = refusal  # with which it gives up
        self.waited = False
        self.woken: list[Callable[[], None]] = []

    def __enter__(self) -> "Operation":
        self.outer, self.world.operation = self.world.operation, self
        return self

    def time_out(self) -> None:
        """The real code now makes one last try. Under a token before version 3, it made none."""
        if self.refusal is not None and self.world.engine.keeps_old_rule():
            raise self.refusal

    def __exit__(self, *exception: object) -> None:
        self.world.operation = self.outer
        for wake in self.woken:
            # The one who is woken has been handed nothing, and another may get there first.
            self.world.engine.current.record(kinds.ACTOR)
            wake()
        if self.waited:
            end_retry(self.world)


def wake_to_retry(world: World, task: Any, queue: WaitQueue) -> None:
    """Wake one that waits for an item, for room or for a permit, so that it tries again.

    A token before version 3 was made when that was handed straight to the waiter. To replay one,
    the waiter makes its try at once, and only then waits for its turn.
    """
    api.wake(task, queue)
    if world.engine.keeps_old_rule() and world.engine.current.id:
        world.lenders[task] = world.engine.current, world.engine.host.current_stack()
        _suspended(world, api.switch_out_of_turn, task, task.stack)


def end_retry(world: World) -> None:
    if world.lenders and (lender := world.lenders.pop(me := world.engine.current, None)):
        _suspended(world, api.blocking, me, api.switch_out_of_turn, *lender)
        api.raise_pending(me)


def _suspended(world: World, operation: Callable[..., Any], *args: Any) -> Any:
    """Let others run. They are not in the middle of this task's operation."""
    check_room()
    own, world.operation = world.operation, None
    host = world.engine.host
    cell = host.cell
    try:
        return operation(*args)
    except TaskletExit:
        if world.engine.closing and (thread := world.threads.get(world.engine.current.thread)):
            thread.note_exit()
        raise
    finally:
        world.operation = own
        if host.cell is not cell:
            rejoin_cell(world.engine.context)


def wait(world: World, queue: WaitQueue, timeout: float | None, refused: bool = False) -> Any:
    """Wait in a queue. Return the waker's answer, TIMED_OUT, or None if it must look again."""
    engine = world.engine
    if timeout is not None and (timeout := world.clocks.duration(float(timeout))) < 1 / TICKS:
        poll(world, queue.owner, refused)
        return TIMED_OUT
    if not engine.current.id and _suspended(world, running_task, engine).id:
        return None  # the others may have run while it joined
    me = engine.current
    world.clocks.count = 0
    world.pace.waiting += 1
    try:
        return _suspended(world, api.wait, me, queue, timeout)
    finally:
        world.pace.waiting -= 1


def sleep(world: World, seconds: float) -> None:
    """Keep the worker for a time. That ends a step, so a loop of sleeps meets the limits."""
    me = _suspended(world, running_task, world.engine)
    _suspended(world, api.blocking, me, work, seconds)
    if (
        me.can_wait
        and not me.is_async
        and not world.engine.recorder.dispatchers[me.dispatch.id].loop
    ):
        _suspended(world, api.begin_another_step, me)


def poll(world: World, owner: Any, refused: bool = False) -> None:
    """It has looked, and would not wait. A thread lets the others go, as a real one would."""
    world.engine.current.look_at(owner, refused)
    give_way(world)


def give_way(world: World) -> None:
    me, choices = world.engine.current, world.engine.choices
    is_late_model = choices is not None and choices.is_old_token and me is choices.model
    if me.thread is not None and not me.is_async and not is_late_model:
        world.polls += 1
        world.pace.deliver()
        _suspended(world, api.blocking, me, schedule)
