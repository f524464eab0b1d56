"""`ThreadPoolExecutor`. Each call is a tasklet, which holds one of the pool's threads."""

import logging
import threading
from collections.abc import Iterable
from concurrent import futures
from concurrent.futures import _base
from concurrent.futures.thread import BrokenThreadPool, ThreadPoolExecutor
from functools import partial
from heapq import heappop, heappush
from itertools import count
from typing import Any

from ..host import patches
from ..kernel.actor import BASES
from ..kernel.engine import Engine
from ..kernel.errors import TaskletExit
from ..tasklets import function_name
from ..trace import kinds
from .names import name_for
from .threads import Strand, Survived, bring_to_life, ends_strand, own_workers
from .waiting import Gate, after, before, gate_of, join, simulate, watch_of, world_of

_LOGGER = logging.getLogger("concurrent.futures")
_BROKEN = "A thread initializer failed, the thread pool is not usable anymore"


class Future(futures.Future[Any]):
    """`wait` and `as_completed` keep futures in sets, whose order must be the same in each run."""

    def __init__(self, number: int, unseen: set[int]) -> None:
        self._number, self._unseen = number, unseen
        super().__init__()

    def __hash__(self) -> int:
        return self._number

    @property
    def _exception(self) -> BaseException | None:
        """Every way to ask how it has ended reads this."""
        self._unseen.discard(self._number)
        return self._error

    @_exception.setter
    def _exception(self, error: BaseException | None) -> None:
        self._error = error
        if error is not None:
            self._unseen.add(self._number)

    def _invoke_callbacks(self) -> None:
        engine = patches.inside.engine
        if engine and vars(self)["_done_callbacks"] and (watch := watch_of(engine)):
            watch.lose_sight(engine.current)
        if engine and self._state == "CANCELLED" and (call := gate_of(engine, self)):
            call.pool.withdraw(call)
        super()._invoke_callbacks()  # type: ignore[misc]


def _lock_in_order(self: Any, awaited: Iterable[Any]) -> None:
    """`wait` would lock its futures by their addresses. Real threads must use the same order."""
    self.futures = sorted(awaited, key=lambda future: (getattr(future, "_number", 0), id(future)))


patches.replace(vars(_base)["_AcquireFutures"], "__init__", lambda real: _lock_in_order)


class Call(Strand):
    """It is queued for a thread from the moment of `submit`, so it needs no stack until then."""

    __slots__ = ()
    pool: "Pool"
    future: Any
    queue: Any  # of those who wait for its future

    def retire(self) -> None:
        self.pool.leave(self)
        super().retire()


class Pool(Gate):
    def __init__(self, engine: Engine, executor: Any) -> None:
        size, prefix = executor._max_workers, executor._thread_name_prefix
        if unnamed := prefix.startswith("ThreadPoolExecutor-"):
            prefix = f"ThreadPoolExecutor-{next(world_of(engine).pools)}"
        name = name_for(executor, engine.current) if unnamed else None
        super().__init__(engine, executor, "pool", size, name or prefix, owned=size == 1)
        self.size, self.prefix, self.numbers = size, prefix, count()
        self.dispatch = own_workers(engine, f"{self.name}'s threads", size, calls=True)
        self.calls: dict[Call, None] = {}  # that have not ended
        self.holders: dict[Call, None] = {}
        self.spare: list[Any] = []  # threads that have been made, and have no call
        self.cancelled: list[tuple[int, Future]] = []  # a heap, by their places in the queue

    def add(self, call: Call) -> None:
        engine = self._engine
        self.calls[call] = None
        if watch := watch_of(engine):
            watch.changes(engine.current, self)
        if len(self.holders) < self.size:
            self.holders[call] = None
            call.wake()
            call.record(kinds.ACTOR)
            self.note(kinds.ACQUIRE)
        else:
            call.record(kinds.ACTOR)
            engine.recorder.placed(self.queue.word, engine.current.whereabouts())
            self.queue.waiters.append(call)
            call.waiting = self.queue
        engine.current.record(kinds.ACTOR)

    def withdraw(self, call: Call) -> None:
        """A cancelled call leaves the queue. As in Python, `wait` hears of it only in its turn."""
        if call.waiting is self.queue:
            if watch := watch_of(self._engine):
                watch.changes(self._engine.current, self)
            heappush(self.cancelled, (call.id, call.future))
            call.dismiss()

    def pass_cancelled(self) -> None:
        """A thread that has done its call comes to those that were cancelled ahead of the next."""
        cancelled, waiters = self.cancelled, self.queue.waiters
        while cancelled and not (waiters and waiters[0].id < cancelled[0][0]):
            heappop(cancelled)[1].set_running_or_notify_cancel()

    def release(self, call: Call) -> None:
        del self.holders[call]
        if watch := watch_of(self._engine):
            watch.observer.lock(self, False)
        self.note(kinds.RELEASE)
        if self.queue.waiters and not self._engine.host.closing:
            following = self.queue.take()
            self.holders[following] = None
            following.admit(None)

    def leave(self, call: Call) -> None:
        """A call has ended, perhaps by a kill or with the run."""
        del self.calls[call]
        if call in self.holders:
            self.release(call)
        world_of(self._engine).gates.pop(id(call.future), None)
        if call.future._state in ("PENDING", "RUNNING"):  # nobody may wait for it for ever
            call.future._state = "CANCELLED_AND_NOTIFIED"
        call.future, call.thread, call.started_by = None, None, ()

    def _needs(self, waiter: Any) -> Iterable[Any]:
        """It has no way in if every holder waits for a call that is queued here too."""
        awaited = (each.waiting.owner if each.needs() else None for each in self.holders)
        doomed = self.size == 1 or all(
            isinstance(call, Call) and call.waiting is self.queue for call in awaited
        )
        return self.holders if doomed else ()

    def take_thread(self, call: Call) -> None:
        if watch := watch_of(self._engine):
            watch.changes(call, self)
            if getattr(self.thing, "_initializer", True) is not None:
                watch.lose_sight(call)
        if self.spare:
            call.thread = self.spare.pop(0)
            return
        call.thread = threading.Thread(name=f"{self.prefix}_{next(self.numbers)}", daemon=False)
        bring_to_life(self._engine, call.thread, None)
        executor = self.thing
        try:
            if hasattr(executor, "_create_worker_context"):  # Python 3.14
                executor._create_worker_context().initialize()
            elif executor._initializer is not None:
                executor._initializer(*executor._initargs)
        except Exception:
            _LOGGER.critical("Exception in initializer:", exc_info=True)
            executor._broken = _BROKEN


def _run(call: Call, function: Any) -> None:
    pool, future, failure = call.pool, call.future, None
    if not future.set_running_or_notify_cancel():
        pool.pass_cancelled()
        pool.release(call)
        raise TaskletExit
    pool.take_thread(call)
    try:
        if pool.thing._broken:
            raise BrokenThreadPool(_BROKEN)
        result = function()
    except BaseException as error:
        if ends_strand(call, error):
            raise
        future.set_exception(failure := error)
    else:
        future.set_result(result)
    pool.pass_cancelled()
    pool.spare.append(call.thread)
    pool.release(call)
    if failure is not None:
        raise Survived(failure)


BASES.add(id(_run.__code__))


@simulate(ThreadPoolExecutor, "submit")
def submit(engine: Engine, real: Any, self: Any, fn: Any, /, *args: Any, **kwargs: Any) -> Any:
    me, world = engine.current, world_of(engine)
    before(me, self)
    if self._broken or self._shutdown:
        return real(self, fn)  # for its error
    pool = gate_of(engine, self) or Pool(engine, self)
    call = Call(engine, pool.dispatch, function_name(_innermost(fn, args)), 0, True)
    body = partial(_run, call, partial(fn, *args, **kwargs) if callable(fn) else fn)
    call.prepare(body, _innermost(fn, args), not me.weight)
    future = Future(call.id, world.unseen)
    call.pool, call.future, call.queue = pool, future, call.joiners
    world.gates[id(future)] = call
    pool.add(call)
    after(me, self)
    return future


def _innermost(function: Any, args: Any) -> Any:
    """Return the function that is meant, where `asyncio.to_thread` has wrapped it."""
    while isinstance(function, partial):
        function, args = function.func, function.args
    return args[0] if args and getattr(function, "__qualname__", "") == "Context.run" else function


@simulate(ThreadPoolExecutor, "shutdown")
def shutdown(
    engine: Engine, real: Any, self: Any, wait: bool = True, *, cancel_futures: bool = False
) -> None:
    me = engine.current
    before(me, self)
    with patches.unsimulated():  # it may have real threads, from before the run
        real(self, wait, cancel_futures=cancel_futures)
    calls = [*pool.calls] if (pool := gate_of(engine, self)) else []
    for call in calls if cancel_futures else ():
        if call not in pool.holders and not call.ended:
            call.future.cancel()
    if wait and me in calls:
        raise RuntimeError("cannot join current thread")
    while wait and pool:
        before(me, pool, lambda: bool(pool.calls))
        if not pool.calls:
            break
        join(me, next(reversed(pool.calls)), None)
