"""`ThreadPoolExecutor` runs its own code, on its own threads. This shows each call as a job.

A pool's thread is no task itself. It is the stack of one call after another, and changes from one
to the next where it asks the pool's queue for an item. So that queue is the pool's simulated part.
"""

import logging
from _queue import Empty, SimpleQueue
from _thread import get_ident
from collections import deque
from collections.abc import Iterable
from concurrent import futures
from concurrent.futures import _base, thread
from concurrent.futures.thread import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from sys import _getframe
from typing import Any

from ..functions import function_name
from ..host import patches
from ..host.baton import real_get, real_put
from ..host.output import rejoin_cell
from ..host.patches import await_turn, for_real, inside, unsimulated
from ..kernel import api
from ..kernel.engine import Engine
from ..kernel.errors import TaskletExit
from ..policies.bands import Strict
from ..trace import kinds
from .names import name_for
from .outsiders import simulated
from .processes import expect_result
from .threads import EXIT_TIME, SimulatedThread, new_task, prepare_for_threads, starters
from .waiting import Operation, after, before, simulate, wait, watch_of
from .world import Gate, gate_of, world_of

_WORKER = vars(thread)["_worker"].__code__


class _Cancel:
    """Notices `map` abandon a call. A method would add a frame, which hides who takes the lock."""

    def __get__(self, future: Any, kind: type) -> Any:
        if _getframe(1).f_code.co_name == "result_iterator":
            future._unseen.discard(future._number)
            future._unseen = set()
        return futures.Future.cancel.__get__(future, kind)


class Future(futures.Future[Any]):
    """`wait` and `as_completed` keep futures in sets, whose order must be the same in each run."""

    _number: int  # of its call in the trace
    _unseen: set[int]
    cancel: Any = _Cancel()

    def __hash__(self) -> int:
        return self._number

    @property
    def _exception(self) -> BaseException | None:
        """Every way to ask how it has ended reads this."""
        self._unseen.discard(self._number)
        return vars(self)["_exception"]  # type: ignore[no-any-return]

    @_exception.setter
    def _exception(self, error: BaseException | None) -> None:
        vars(self)["_exception"] = error
        if not isinstance(error, TaskletExit):
            self._unseen.add(self._number)

    def _invoke_callbacks(self) -> None:
        engine = inside.engine
        if engine and vars(self)["_done_callbacks"] and (watch := watch_of(engine)):
            watch.calls_back(engine.current, vars(self)["_done_callbacks"])
        if engine and self._state == "CANCELLED" and (call := world_of(engine).calls.get(id(self))):
            _withdraw(call)
        for_real(super()._invoke_callbacks)  # type: ignore[misc]


def _withdraw(call: Any) -> None:
    """A call that will not be made leaves the trace's queue at once."""
    if call.waiting is not None and isinstance(pool := call.waiting.owner, Pool):
        if watch := watch_of(pool._engine):
            watch.changes(pool._engine.current, pool)
        call.dismiss()


class WorkQueue(SimpleQueue[Any]):
    """Holds a pool's items in its own queue's place, and tells the `Pool` of each."""

    def __init__(self, pool: "Pool | None") -> None:
        self.pool = pool

    def put(self, item: Any, block: bool = True, timeout: float | None = None) -> None:
        real_put(self, item)
        if (pool := self.pool) is not None:
            pool.dismiss_idle() if item is None else pool.note_put(item)

    def get(self, block: bool = True, timeout: float | None = None) -> Any:
        pool = self.pool
        if block and pool is not None and (worker := pool.workers.get(get_ident())):
            return worker.next_item()
        item = real_get(self, block, timeout)
        if item is not None and pool is not None:
            pool.note_taken(item)
        return item

    def get_nowait(self) -> Any:
        """From Python 3.12, a pool's thread tries this first, to tell whether it will be idle."""
        worker = self.pool and self.pool.workers.get(get_ident())
        if not worker or _getframe(1).f_code is not _WORKER:
            return self.get(False)
        if not worker.has_item_at_hand():
            raise Empty
        return worker.next_item()


class Worker(SimulatedThread):
    """One of a pool's threads. While it is idle, it has no task."""

    def __init__(self, pool: "Pool", thread: Any) -> None:
        super().__init__(pool.world, thread)
        self.pool = pool
        self.item: Any = None  # that has been taken from the queue for it
        self.future: Any = None  # of the call that it runs as

    def begin(self) -> None:
        if self.item is None:  # it has an initializer to run
            super().begin()

    def has_item_at_hand(self) -> bool:
        await_turn()
        return self.item is not None or self.stack.dismissed or not self.pool.items.empty()

    def next_item(self) -> Any:
        """End the call that it has made, and return the next when that has its turn."""
        await_turn()
        if self.item is None and not self.stack.dismissed and not self.engine.closing:
            with suppress(Empty):
                self.item = real_get(self.pool.items, False)
                if (
                    self.item is None or self.item.future._state == "CANCELLED"
                ):  # these take no step
                    return self._hand_item()
            self._change_task()
        if self.stack.dismissed and self.pool.is_shut_down():
            return None
        if self.stack.dismissed or self.engine.closing:
            raise TaskletExit
        rejoin_cell(self.engine.context)
        if watch := watch_of(self.engine):
            watch.changes(self.task, self.pool)
        try:
            api.raise_pending(self.task)
        except TaskletExit:  # it was killed before its first step
            self.future.cancel()
        return self._hand_item()

    def _hand_item(self) -> Any:
        item, self.item = self.item, None
        if item is not None and item.future is not self.future:
            self.pool.forget(item.future)
        return item

    def _change_task(self) -> None:
        following = self.finish_task()
        self.stack.baton.hand_to(following.stack)
        self.stack.enter_run(self.engine)

    def finish_task(self) -> Any:
        pool, task, future, self.future = self.pool, self.task, self.future, None
        self.task = None
        if future is not None:
            pool.release(task, future)
        if self.thread not in self.world.threads:
            del pool.workers[self.stack.ident]
            self.world.ended[self.thread] = None
        elif self.item is None:
            pool.idle.append(self)
        else:
            pool.give(self, self.item)
        error = self.error or (future and vars(future)["_exception"])
        if future is not None and future._state != "FINISHED":
            error = TaskletExit()
        if error is None or isinstance(error, TaskletExit):
            return api.finish(task, error)
        return api.finish_failed(task, error, reported=False)


class Pool(Gate):
    """A call holds one of the pool's threads from its start to its end."""

    def __init__(self, engine: Engine, executor: Any) -> None:
        self.world = world = world_of(engine)
        self.size, prefix = executor._max_workers, executor._thread_name_prefix
        if unnamed := prefix.startswith("ThreadPoolExecutor-"):  # numbered as in a new process
            prefix = executor._thread_name_prefix = f"ThreadPoolExecutor-{next(world.pool_numbers)}"
        name = name_for(executor, engine.current) if unnamed else None
        super().__init__(engine, executor, "pool", self.size, name or prefix, owned=self.size == 1)
        self.dispatch = api.new_workers(engine, f"{self.name}'s threads", Strict(), self.size)
        self.items = executor._work_queue = WorkQueue(self)
        self.started_by = starters()
        self.workers: dict[int, Worker] = {}  # by ident
        self.idle: deque[Worker] = deque()
        self.calls: dict[Any, Any] = {}  # by its future, the task of each that has not ended
        self.holders: dict[Any, None] = {}  # the calls that have a thread
        self.submitted: Any = None  # the item of the `submit` that is under way
        world.pools[self] = None
        world.on_close.append(self.close)

    def is_shut_down(self) -> bool:
        executor = self.thing()
        return executor is None or executor._shutdown or vars(thread)["_shutdown"]

    # What the queue reports.

    def note_put(self, item: Any) -> None:
        if self.world.adopt == self.adopt and inside.engine is self._engine:
            self.submitted = item
        else:
            self.world.pace.post(self.hand_out)

    def note_taken(self, item: Any) -> None:
        """Somebody else than a simulated thread of the pool has taken an item."""
        forget = partial(self.forget, item.future)
        forget() if inside.engine is self._engine else self.world.pace.post(forget)

    def forget(self, future: Any) -> None:
        self.world.calls.pop(id(future), None)
        if call := self.calls.pop(future, None):
            _withdraw(call)

    # Calls.

    def add(self, future: Any, function: Any) -> Any:
        """Return the task for a call."""
        task = new_task(
            self._engine, self.dispatch, function_name(function), function, False, self.started_by
        )
        if type(future) is futures.Future and self.submitted is not None:  # nobody has it yet
            future.__class__ = Future
            vars(future).update(_number=task.id, _unseen=self.world.unseen)
        self.calls[future], self.world.calls[id(future)] = task, task
        if watch := watch_of(self._engine):
            item = self.submitted
            _, args, keywords = getattr(item, "task", None) or (  # from Python 3.14
                None, getattr(item, "args", ()), getattr(item, "kwargs", {})
            )  # fmt: skip
            watch.started(task, function, *args, *keywords.values())
            watch.changes(self._engine.current, self)
        return task

    def hand_out(self) -> None:
        """Give the idle threads what is in the queue."""
        while self.idle and not self.items.empty():
            if (item := real_get(self.items, False)) is None:
                self.items.put(None)
            else:
                self.give(self.idle.popleft(), item)

    def give(self, worker: Worker, item: Any) -> None:
        future = item.future
        if future not in self.calls or self.calls[future].ended:
            self.add(future, getattr(item, "fn", int))
        task = self.calls[future]
        worker.item, worker.future, worker.task = item, future, task
        api.give_stack(task, worker.stack, worker.thread)
        self.holders[task] = None
        if task.waiting is not None:
            task.abandon_wait()
            task.admit(None)
        else:
            task.wake()
            task.record(kinds.ACTOR)
            self.note(kinds.ACQUIRE)
            self._engine.current.record(kinds.ACTOR)

    def release(self, task: Any, future: Any) -> None:
        del self.holders[task], self.calls[future], self.world.calls[id(future)]
        if future._state in ("PENDING", "RUNNING"):  # nobody may wait for it for ever
            future._state = "CANCELLED_AND_NOTIFIED"
        if watch := watch_of(self._engine):
            watch.changes(task, self)
            watch.ends(task)
            if (error := vars(future)["_exception"]) is not None:
                watch.errors[task.id] = error
        self.note(kinds.RELEASE)

    def _needs(self, waiter: Any) -> Iterable[Any]:
        """It has no way in if every holder waits for a call that is queued here too."""
        awaited = (each.waiting.owner if each.needs() else None for each in self.holders)
        queued = all(getattr(call, "waiting", None) is self.queue for call in awaited)
        return self.holders if len(self.holders) == self.size and (self.size == 1 or queued) else ()

    # Threads.

    def adopt(self, thread: Any, real_start: Any) -> None:
        """Start a thread that the executor has made."""
        engine, worker = self._engine, Worker(self, thread)
        worker.start(real_start)
        self.workers[worker.stack.ident] = worker
        if (initializer := _initializer_of(self.thing())) is None:
            self.idle.append(worker)
        else:
            dispatch = api.new_workers(engine, thread.name, Strict())
            worker.take_on(new_task(engine, dispatch, thread.name, initializer, True), initializer)
            worker.task.wake()

    def dismiss_idle(self) -> None:
        """Let the idle threads end. Any thread may call this, as the collector does."""
        with suppress(IndexError):
            while True:
                worker = self.idle.popleft()
                self.world.ended[ended := worker.thread] = None
                self.world.threads.pop(ended, None)
                if gate := self.world.gates.get(id(ended)):
                    self.world.pace.post(partial(_wake_all, gate.queue))
                worker.stack.dismiss()

    def close(self) -> None:
        """Leave the executor as one that has no thread yet, and so can be used afterwards."""
        if self.items.pool is None:
            return
        threads = [worker.thread for worker in self.workers.values() if worker.stack.ident]
        self.dismiss_idle()
        with unsimulated():
            for each in filter(None, threads):
                if each in self.world.ended:
                    each.join(EXIT_TIME)
        self.items.pool = None
        del self.world.pools[self]
        for future in self.calls:
            future._state = "CANCELLED_AND_NOTIFIED"
        if (executor := self.thing()) is not None:
            executor._threads -= {each for each in executor._threads if each in simulated}
            executor._work_queue, executor._idle_semaphore._value = SimpleQueue(), 0
            self.world.gates.pop(id(executor), None)


def _wake_all(queue: Any) -> None:
    for task in [*queue]:
        api.wake(task, queue)


def _initializer_of(executor: Any) -> Any:
    if hasattr(executor, "_initializer"):
        return executor._initializer
    context = executor._create_worker_context()  # from Python 3.14
    return getattr(context, "initializer", context.initialize)


def _innermost(function: Any, args: Any) -> Any:
    """Return the function that is meant, where `asyncio.to_thread` has wrapped it."""
    while isinstance(function, partial):
        function, args = function.func, function.args
    return args[0] if args and getattr(function, "__qualname__", "") == "Context.run" else function


@simulate(ThreadPoolExecutor, "submit")
def submit(engine: Engine, real: Any, executor: Any, fn: Any, /, *args: Any, **kwargs: Any) -> Any:
    world, pool = world_of(engine), gate_of(engine, executor)
    if pool is None and (executor._threads or executor._shutdown):  # its real threads stay real
        with unsimulated():
            future = real(executor, fn, *args, **kwargs)
        return expect_result(engine, future)
    me = prepare_for_threads(engine)
    before(me, executor)
    pool = gate_of(engine, executor) or Pool(engine, executor)
    world.adopt = pool.adopt
    try:
        with Operation(world, None):
            future = real(executor, fn, *args, **kwargs)
        task = pool.add(future, _innermost(fn, args))
    finally:
        world.adopt = pool.submitted = None
        for each in executor._threads:  # Python's exit must not wait for a run that is paused
            if each in world.threads:
                vars(thread)["_threads_queues"].pop(each, None)
    pool.hand_out()
    if task not in pool.holders:
        api.put_in_queue(task, pool.queue, me.site())
    after(me)
    return future


@simulate(ThreadPoolExecutor, "shutdown")
def shutdown(engine: Engine, real: Any, executor: Any, wait: Any = True, **options: Any) -> None:
    before(engine.current, executor)
    if (pool := gate_of(engine, executor)) is None:
        return for_real(real, executor, wait, **options)  # type: ignore[no-any-return]
    real(executor, False, **options)
    if wait:
        if engine.current not in pool.holders:
            _await_calls(pool)
        real(executor, True)


def _await_calls(pool: Pool) -> None:
    """Show the wait for a pool's threads as one for its calls, which says more."""

    def last_call() -> Any:
        return next((task for task in reversed(pool.calls.values()) if not task.ended), None)

    while True:
        before(pool._engine.current, pool, lambda: last_call() is not None)
        if (call := last_call()) is None:
            return
        wait(pool.world, api.end_of(call), None)


def _lock_in_order(self: Any, awaited: Iterable[Any]) -> None:
    """`wait` would lock its futures by their addresses. Real threads must use the same order."""
    self.futures = sorted(awaited, key=lambda future: (getattr(future, "_number", 0), id(future)))


def _is_news(record: logging.LogRecord) -> bool:
    """A pool logs whatever ends one of its threads, but the end of a run is no fault."""
    return not (record.exc_info and isinstance(record.exc_info[1], TaskletExit))


def _on_turn(engine: Engine) -> None:
    """Once a run has ended, its idle pools are free for real threads, though it is not closed."""
    world, stop = engine.host.world, engine.stop
    if world is not None and stop is not None and stop.status != "paused":
        for pool in [pool for pool in world.pools if len(pool.idle) == len(pool.workers)]:
            pool.close()


_LOGGER = logging.getLogger("concurrent.futures")
patches.add_switch(lambda on: (_LOGGER.addFilter if on else _LOGGER.removeFilter)(_is_news))
patches.replace(vars(_base)["_AcquireFutures"], "__init__", lambda real: _lock_in_order)
patches.TURNS.append(_on_turn)
