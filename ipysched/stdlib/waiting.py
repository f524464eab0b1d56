"""What the simulated primitives share.

A lock, event or queue is always the real object, and keeps its own state. Only the waiting is the
scheduler's: for each object that a run uses, it has a `Gate` at which its tasklets queue.
"""

import sys
from _queue import SimpleQueue
from _thread import allocate_lock, get_ident
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import chain, count
from time import monotonic, sleep
from typing import Any

from ..host import driver, patches
from ..kernel.checks import TICKS
from ..kernel.engine import Engine
from ..kernel.errors import TaskletExit, WouldBlock
from ..kernel.resource import Resource
from ..kernel.waiting import WaitQueue
from ..tasklets import schedule, spawn
from ..trace import kinds
from ..trace.stops import Stop
from ..trace.trace import ResourceInfo
from . import outsiders
from .names import name_for, where

TIMED_OUT: Any = object()
_DRAINING = 1  # the state of a `Barrier` to which the last has come
simulate = partial(patches.simulate, threads=True)


class World:
    """One run's share of the standard library."""

    def __init__(self, engine: Engine) -> None:
        self.gates: dict[int, Any] = {}  # by the id of the object, which the gate keeps alive
        self.locks: dict[Any, Any] = {}  # those that are held or shown, and their `Mutex`
        self.has_loop = False  # an event loop, which a real thread can wake
        self.threads = count(1)  # numbers those that have no name
        self.pools = count()
        self.mail: SimpleQueue[Callable[[], None]] = SimpleQueue()  # from real threads
        self.results: set[WaitQueue] = set()  # of the waits that may be for another process
        self.unseen: set[int] = set()  # pools' calls whose exception nobody has asked for
        self.engine = engine
        self.origins: dict[str, float] = {}  # each clock's reading at time 0
        self.drift = 0.0  # time that the program has let pass, and the run's clock has not
        self.readings = 0  # of the clocks, in step `read_at`
        self.read_at: object = None
        self.main_thread: Any = None  # the tasklet that waits for the code outside the tasklets
        self.errand: Callable[[Any], None] | None = None  # its next wait
        self.stalls: Any = None  # once there is a thread
        self.on_close: list[Callable[[], object]] = []
        engine.host.world = self
        engine.roster.on_close[self] = None

    def hear(self) -> bool:
        """Nothing is ready. Wake those whom real threads have notified. Say if there were any."""
        engine, mail = self.engine, self.mail
        roster, stalls = engine.roster, self.stalls
        with patches.unsimulated():
            if stalls and mail.empty() and stalls.go_back():
                return True
            at_end = not engine.clock.live and roster.awaited and engine.choices is None
            if stalls and stalls.parked:
                at_end = False  # real threads have had their time meanwhile
            if at_end and mail.empty() and self._hangs_on_outsiders():
                outsiders.give_time(lambda: not mail.empty() or engine.request)
            if self.results and engine.clock.buckets:
                self._keep_pace()
            heard = not mail.empty()
            while not mail.empty():
                self.act(mail.get())
        return heard or bool((at_end or self.results) and engine.halt(engine.request))

    def act(self, action: Callable[[], object]) -> None:
        """Do something in the run that is nobody's doing."""
        self.engine.outside.record(kinds.ACTOR)
        action()

    def mind_clock(self) -> None:
        """Have the engine ask `hear` before it moves the clock."""
        self.engine.clock.horizon = -1

    def _hangs_on_outsiders(self) -> bool:
        """Say whether real threads get their time now: before daemons go on alone, and after."""
        engine, moves = self.engine, self.engine.patience.moves
        if not self.gates and not self.has_loop:
            return False  # no real thread can end any other wait
        if moves is not None and moves < engine.budget.limits.patience and engine.clock.buckets:
            return False
        return len(engine.roster.stuck()) < engine.roster.awaited

    def _keep_pace(self) -> None:
        """While a tasklet waits for another process, the clock is no faster than a real one."""
        engine, clock = self.engine, self.engine.clock
        self.results = {queue for queue in self.results if queue.waiters}
        until = monotonic() + (clock.next_due() - clock.tick) / TICKS
        while self.results and self.mail.empty() and not engine.request and monotonic() < until:
            if not outsiders.are_computing():
                break
            sleep(outsiders.NAP)

    def await_result(self, queue: WaitQueue) -> None:
        """A tasklet is about to wait for a future that is not one of a simulated pool's."""
        if outsiders.PROCESSES in sys.modules and not self.engine.wall:
            self.results.add(queue)
            self.mind_clock()

    def close(self) -> None:
        while self.on_close:
            self.on_close.pop()()
        while self.locks:
            self.locks.popitem()[1].free()
        self.gates.clear()


def _resume(engine: Engine) -> None:
    world = engine.host.world
    if world is not None and (world.results or (world.stalls and world.stalls.parked)):
        world.mind_clock()


patches.TURNS.append(_resume)


def world_of(engine: Engine) -> World:
    world: World = engine.host.world or World(engine)
    return world


def remark(engine: Engine, text: str) -> None:
    """Make the finding that the running tasklet has met real time. `{}` stands for its line."""
    name = engine.current.name or "MainThread"
    engine.recorder.remarks.setdefault("real time", f"{name} {text.format(where())}")


class Gate(Resource):
    """An object's place in one run's trace, under the name that the program has for it."""

    def __init__(
        self,
        engine: Engine,
        thing: Any,
        role: str,
        size: float = 0,
        name: str | None = None,
        owned: bool = False,
    ) -> None:
        self.thing, self._engine = thing, engine
        self.role = role
        self._name = name or name_for(thing, engine.current) or role
        self._id = engine.recorder.add_resource(ResourceInfo(role, self._name, size, owned=owned))
        self.queue = WaitQueue(self, self._word(kinds.WAIT))
        world_of(engine).gates[id(thing)] = self

    def __repr__(self) -> str:
        return f"<gate {self.name}>"

    def note(self, kind: int) -> None:
        self._engine.log.append(self._id << kinds.BITS | kind)

    def note_notice(self) -> None:
        """Record why a notification ends a wait here. The other roles record their own deeds."""
        if self.role == "barrier" and self.thing._state == _DRAINING:
            self.note(kinds.ARRIVE)
        elif self.role in ("condition", "future", "barrier"):
            self.note(kinds.NOTIFY)


def gate_of(engine: Engine, thing: Any) -> Any:
    return (engine.host.world or World(engine)).gates.get(id(thing))


def watch_of(engine: Engine) -> Any:
    return engine.choices and engine.choices.watch


def before(me: Any, thing: Any, held: Callable[[], bool] | None = None) -> None:
    """Begin an operation on something that threads share. `explore` may switch here.

    While `held()`, the operation could only wait, with no timeout.
    """
    if me.wary and not me.stepped:
        if watch := watch_of(me.engine):
            watch.operation(me, thing, held)
        else:
            me.approach(True)


def after(me: Any, thing: Any) -> None:
    """End an operation that did not wait. `explore` may switch here, and limits are seen to."""
    if me.id and not me.stepped:
        watch = me.wary and watch_of(me.engine)
        me.proceed(None, False, None if watch and watch.sees_all_of(me) else True)


def stacked(me: Any, operation: Callable[..., Any], *args: Any) -> Any:
    """Wait in a call that is not awaited. An async tasklet borrows the stack that it is on."""
    if not me.stepped:
        return operation(*args)
    host = me.engine.host
    if host.stacks is None:
        raise WouldBlock(f"{me.name} is async, and needs the package greenlet to wait in this call")
    me.check_awaited()
    me.stepped, me.greenlet, me.borrows = False, host.stacks.getcurrent(), True
    try:
        return operation(*args)
    finally:
        me.stepped, me.greenlet, me.borrows = True, None, False


def polled(me: Any, owner: Any, refused: bool = False) -> None:
    """It has looked, and would not wait. A thread lets the others go, as a real one would."""
    me.look_at(owner, refused)
    if me.thread is not None and not me.stepped:
        give_way(me)


def give_way(me: Any) -> None:
    """A thread lets the others go, and no time passes."""
    if stalls := world_of(me.engine).stalls:
        stalls.polled(me)
    stacked(me, schedule)


def is_instant(engine: Engine, seconds: float) -> bool:
    """Say whether a wait is too short for the clock. It still passes for the program's clocks.

    So does 0.0, which is what is left at a deadline: a loop may go on until that is in the past.
    """
    if isinstance(seconds, float) and 0 <= seconds < 1 / TICKS:
        world_of(engine).drift += 1 / TICKS
    return seconds < 1 / TICKS


def block(me: Any, queue: WaitQueue, timeout: float | None) -> Any:
    """Wait in a queue. Return the waker's answer, or TIMED_OUT."""
    if me.engine.host.closing:
        raise TaskletExit
    if me.alerts:
        me.hear(True, ())
    if timeout is True:  # the library takes it for a number
        timeout = 1
    if timeout is not None and is_instant(me.engine, timeout):
        polled(me, queue.owner, queue.is_entrance)
        return TIMED_OUT
    try:
        return stacked(me, me.wait, queue, timeout) if me.stepped else me.wait(queue, timeout)
    except TimeoutError as error:
        if timeout is None or type(error) is not TimeoutError or me.alerts:
            raise
        return TIMED_OUT


def join(me: Any, task: Any, timeout: float | None) -> None:
    """Wait for the end of a thread, or of a call in a pool."""
    if not me.id and timeout != 0 and has_only_threads(me.engine):
        run_for(me.engine, task.joiners, timeout, lambda: task.ended)
    else:
        block(me, task.joiners, timeout)


class Waiter(tuple[Any, WaitQueue]):
    """A tasklet and its queue. It stands among a real `Condition`'s waiters, for `notify`."""

    __slots__ = ()

    def release(self) -> None:
        task, queue = self
        nobody = not queue.waiters
        with patches.unsimulated():
            if task.engine.thread != get_ident():
                task.engine.host.world.mail.put(self._wake)
            else:
                self._wake()
        if nobody:
            raise RuntimeError("nobody waits")  # so `notify` goes on to the next

    def _wake(self) -> None:
        task, queue = self
        if queue.waiters:
            task = task if task.id and task.waiting is queue else queue.waiters[0]
            if isinstance(queue.owner, Gate):
                queue.owner.note_notice()
            task.value = None
            task.interrupt(None)


def block_on(
    condition: Any, me: Any, queue: WaitQueue, timeout: float | None, moot: Callable[[], object]
) -> Any:
    """Do as `block` does. A notification of the condition also ends the wait, with None.

    `moot` is called once no notification can be missed. If it is true, there is no wait.
    """
    waiter: Any = Waiter((me, queue)) if me.id else Bystander(me.engine, queue)
    condition._waiters.append(waiter)
    try:
        if moot():
            return None
        return block(me, queue, timeout) if me.id else waiter.wait(timeout)
    finally:
        with suppress(ValueError):
            condition._waiters.remove(waiter)


class Bystander:
    """Stands among a real `Condition`'s waiters for code outside the tasklets."""

    def __init__(self, engine: Engine, queue: WaitQueue) -> None:
        self.engine, self.queue = engine, WaitQueue(queue.owner, queue.word)
        self.lock = allocate_lock()
        with patches.unsimulated():
            self.lock.acquire()

    def release(self) -> None:
        with patches.unsimulated():
            self.lock.release()
        with suppress(RuntimeError):
            Waiter((self.engine.outside, self.queue)).release()

    def wait(self, timeout: float | None) -> Any:
        engine, lock = self.engine, self.lock
        if timeout is not None and is_instant(engine, timeout):
            return TIMED_OUT
        if has_only_threads(engine):
            return run_for(engine, self.queue, timeout, lambda: not lock.locked())
        with patches.unsimulated():
            began = monotonic()
            others = engine.roster.tasks.keys() - {world_of(engine).main_thread}
            if timeout is None and others:  # it may be meant for one of those
                outsiders.give_time(lambda: not lock.locked())
                if lock.locked():
                    engine.outside.wait(self.queue, None)  # for its error
            woken = lock.acquire(True, -1 if timeout is None else timeout)
            world_of(engine).drift += monotonic() - began
        return None if woken else TIMED_OUT


def has_only_threads(engine: Engine) -> bool:
    """Say whether the run could go on now, and start none of the user's tasklets or agents."""
    roster = engine.roster
    if engine.running or roster.tasks.keys() <= {world_of(engine).main_thread}:
        return False
    queues = (queue for dispatch in roster.dispatches.values() for queue in dispatch.queues)
    jobs, main = chain(roster.tasks, *queues), world_of(engine).main_thread
    return all(hasattr(job, "is_thread") or job is main for job in jobs)


def _run_errands(world: "World") -> None:
    """Do each wait of the code outside. In between, the run is paused in this tasklet's turn.

    If the scheduler is run instead, it stands aside. It is a daemon, except during a wait.
    """
    engine = world.engine
    me, roster = engine.current, engine.roster
    while True:
        errand, world.errand = world.errand, None
        if errand is None:
            me.parked = True
            me.suspend(kinds.PARK, me.dispatch, 1, None)
            continue
        me.weight, roster.awaited = 1, roster.awaited + 1
        errand(me)
        me.weight, roster.awaited = 0, roster.awaited - 1
        engine.host.freeze(Stop("paused"))


def run_for(
    engine: Engine, queue: WaitQueue, timeout: float | None, is_over: Callable[[], object]
) -> Any:
    """Do as `block` does for code outside the tasklets, by running the threads meanwhile."""
    world, answers = world_of(engine), list[Any]()
    world.errand = lambda me: answers.append(None if is_over() else block(me, queue, timeout))
    if world.main_thread is None or world.main_thread.ended:
        world.main_thread = spawn(_run_errands, world, name="MainThread", daemon=True)._task
    elif world.main_thread.parked:
        world.main_thread.interrupt(None)
    site = engine.outside.whereabouts()
    world.main_thread._locate = lambda frame: site
    before = engine.stop
    driver.drive(engine)
    stop, failure = engine.stop, engine.failure
    assert stop is not None
    if answers and failure is None:
        engine.stop = before
        return answers[0]
    world.main_thread = None  # it is left in its wait
    if stop.cause == "interrupt":
        raise KeyboardInterrupt
    raise failure or WouldBlock(
        f"the wait for {queue.owner.name!r} does not end: the run is {stop.status}. "
        "Wait in a tasklet, and the run will say why."
    )
