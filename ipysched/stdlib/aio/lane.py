"""An asyncio task as the trace and the scheduler's own primitives see it."""

from __future__ import annotations

import asyncio
import weakref
from collections.abc import Callable, Coroutine
from functools import partial
from heapq import heappush
from sys import _getframe
from types import coroutine
from typing import Any

from ...kernel.actor import BASES, PAUSE, Steps
from ...kernel.engine import here
from ...kernel.errors import TaskletExit
from ...kernel.task import Task
from ...trace import kinds
from ...trace.kinds import ACTOR, GRANT, JOIN, MASK, SLEEP, WAIT, YIELD
from ...trace.trace import DISPATCHER_SHIFT


class Lane(Task):
    """It stands in the loop's own queue in place of the handle for its task's next step.

    It is `stepped` while its task runs, except in a call that blocks, which holds the whole loop.
    """

    __slots__ = (
        "args", "body", "callback", "children", "finder", "future", "named", "pump", "ready",
        "task", "until", "wants", "where",
    )  # fmt: skip

    _cancelled = False
    _source_traceback = None
    blocked = False  # in the middle of a step
    granted = False  # the trace says that it holds the lock that it waited for
    native = False  # it waits on one of the scheduler's own
    followers: Any = ()  # the lanes that are joining it as one of their `children`
    guest: Any = None  # the async tasklet that it has taken over from

    def __init__(self, pump: Any, task: Any, body: Any, stem: str) -> None:
        Task.__init__(self, pump.engine, pump.dispatch, stem, 0, True)
        self.pump, self.task, self.body, self.band = pump, task, body, pump.dispatch.queues[0]
        self.wary = self.careful = True
        self.ready = self.named = False
        self.children: Any = ()  # the tasks that must all end before it goes on
        self.finder: Any = None  # its future, what finds those in a frame's variables, the frame
        self.callback: Any = None
        self.args: Any = None
        self.future: Any = None  # the last that it made; `wants` is the word for a wait on that
        self.waiting = self.cases = self.joiners = self.face = self.call = self.result = None
        self.wants, self.where, self.until = 0, 0, -1.0

    @property
    def _callback(self) -> Any:
        return self.callback or getattr(self.task, "get_name", None)  # asyncio's debug mode asks

    @property
    def thread(self) -> Any:
        return self.pump.caller.thread

    @property
    def started_by(self) -> Any:
        return self.pump.caller.started_by

    def join_trace(self, site: int, flags: int = 0) -> None:
        """Appear in the trace. The name is numbered later, because `set_name` may yet come."""
        recorder = self.engine.recorder
        self.take_id(len(recorder.names))
        recorder.names.append(self.stem)
        recorder.numbers.append(1)
        recorder.facts.append(self.dispatch.id << DISPATCHER_SHIFT | flags)
        recorder.log.append(self.word + kinds.SPAWN)
        recorder.sites.append(site)

    def take_id(self, number: int) -> None:
        self.id, self.word = number, number << kinds.BITS
        self.run_word, self.wake_word = self.word + kinds.RUN, self.word + kinds.WAKE

    def christen(self) -> None:
        """Take the task's name. One like Task-7 differs from run to run, and does not count."""
        name = self.stem if self.task is None else self.task.get_name()
        # With a task factory, Python 3.13 gives the name "None".
        if (name[:5] == "Task-" and name[5:].isdecimal()) or name == "None":
            name = self.stem
        if name != self.stem or not self.named:
            recorder, self.stem, self.named = self.engine.recorder, name, True
            recorder.names[self.id] = name
            recorder.numbers[self.id] = self.number = recorder.actor_names.next(name)

    # A step.

    def _run(self) -> None:
        pump, engine = self.pump, self.engine
        if pump.quick and engine.fuel:
            engine.fuel -= 1
            engine.current = self
            engine.log.append(self.run_word)
        else:
            pump.take_turn(self)
        callback, args = self.callback, self.args
        self.callback = self.args = None
        self.ready, self.stepped, pump.stepping = False, True, self
        try:
            self.context.run(callback, args[0]) if args else self.context.run(callback)
        except Exception as error:
            message = f"Exception in callback {callback!r}"
            pump.loop.call_exception_handler({"message": message, "exception": error})
        finally:
            self.stepped, pump.stepping = False, None
            self.end_step()
            if pump.eager is not None:
                pump.follow_eager()

    def end_step(self) -> None:
        """Record what it has stopped for."""
        if self.ended:
            return
        pump, engine = self.pump, self.engine
        if self.callback is not None:
            word, self.ready = YIELD, True
        elif (waiter := self.task._fut_waiter) is None:
            self.finish()
            return
        else:
            if waiter is not self.future:
                self._await_other(waiter)
            elif self.finder is not None:
                self._find_children(waiter)
            word = self.wants
            if self.children:
                word = self._next_child() or word
            elif word & MASK == GRANT:
                word += WAIT - GRANT
            elif word == SLEEP and pump.sleepers is not None and not self.native:
                heappush(pump.sleepers, (self.until, self.id, self))
        if engine.wall and pump.sleepers:
            pump.rouse(self)
        engine.log.append(word)
        if engine.sites is not None:
            site = pump.ledger.locate_await(self.body)
            if site > 0:
                self.where = site
            engine.sites.append(self.where)
        if engine.wall:
            pump.date_step()
        if not self.named:
            self.christen()

    def _await_other(self, future: Any) -> None:
        """It awaits a future that it has not just made."""
        ledger = self.pump.ledger
        self.future = future
        if other := self.pump.lanes.get(id(future)):
            self.wants = other.word + JOIN
        else:
            self.children = [*getattr(future, "_children", ())]
            self.wants = ledger.future("gather" if self.children else "future")

    def _find_children(self, waiter: Any) -> None:
        (future, find, frame), self.finder, lanes = self.finder, None, self.pump.lanes
        if future is waiter:
            self.children = sorted(
                find(frame.f_locals), key=lambda each: getattr(lanes.get(id(each)), "id", 0)
            )

    def _next_child(self) -> int:
        """Follow the last made of the tasks that it needs. Return the word for that, or 0."""
        while self.children:
            if child := self.pump.lanes.get(id(self.children[-1])):
                child.followers = (*child.followers, self)
                return child.word + JOIN  # type: ignore[no-any-return]
            future = self.children.pop()
            if (call := self.pump.ledger.gate_of(future)) is not None and not call.ended:
                return call.word + JOIN  # type: ignore[no-any-return]
            if not future.done():
                return self.wants
        return 0

    def is_asleep(self) -> bool:
        waits = self.future is not None and self is not self.pump.stepping
        return waits and self.wants == SLEEP and not self.native

    def last_site(self) -> int:
        if self.blocked or self is self.engine.frozen:
            return self._locate(self.greenlet.gr_frame)
        return self.pump.ledger.locate_await(self.body)  # type: ignore[no-any-return]

    def wake_for(self) -> None:
        """Record that its task's next step has been queued, and why."""
        log, pump, word = self.engine.log, self.pump, self.wake_word
        future, self.future, self.ready, self.children = self.future, None, True, ()
        kind = self.wants & MASK
        if future is None:
            pass
        elif kind == JOIN and not self.native:
            if pump.stepping is not None and pump.stepping.task is future:
                pump.stepping.finish()
        elif future.cancelled() or (pump.expiring and kind != SLEEP):
            log.append(self.word + (kinds.TIMEOUT if pump.expiring else kinds.KILL))
            if self.native:
                self.leave_queues()
                self.engine.clock.cancel(self)
        elif kind == GRANT:
            word, self.granted = self.word + GRANT, True
        log.append(word)

    def finish(self) -> None:
        """Its task is done."""
        engine, pump, task = self.engine, self.pump, self.task
        if engine.wall and pump.sleepers:
            pump.rouse(self)
        self.christen()
        error = None if task.cancelled() else task._exception
        if task.cancelled() or isinstance(error, TaskletExit):
            task._log_traceback = False
            engine.log.append(kinds.KILLED)
        elif error is None:
            self.result = task.result()
            engine.log.append(kinds.END)
        else:
            self.record_failure(error)
            pump.failed[self.id] = weakref.ref(task)
            pump.failed_ids[id(task)] = self.id
        if engine.wall:
            pump.date_step()
        self.retire()
        if self.guest is not None:
            self.guest.conclude(task)

    def retire(self) -> None:
        log, task = self.engine.log, self.task
        del self.pump.lanes[id(task)]
        self.ended = True
        self.task = self.body = self.future = self.context = self.top = None
        while self.joiners is not None and self.joiners.waiters:
            joiner = self.joiners.take()
            joiner.value = self.result
            joiner.wake()
        for lane in self.followers:
            if lane.children and lane.children[-1] is task and (word := lane._next_child()):
                log += lane.word + ACTOR, word, self.word + ACTOR
                self.engine.recorder.sites.append(lane.where)
        self.followers = ()

    deaf = "it runs on asyncio, so use asyncio's own timeout, TaskGroup and cancel"

    def kill(self) -> None:
        self.task.cancel()

    def interrupt(self, error: BaseException | None) -> bool:
        if self.blocked or self.native:
            return super().interrupt(error)
        raise RuntimeError(f"{self.name} is waiting on asyncio: cancel its task instead")

    # The scheduler's own operations. In a task, one starts only when it is awaited.

    def before(self, within: bool | None, operation: Callable[..., Any], *args: Any) -> Any:
        if self.cleared or not self.stepped:
            self.cleared = False
            return None
        return Operation(self, operation, args)

    def perform(self, steps: Steps) -> Any:
        if self.stepped:
            return Operation(self, self._await_each, (steps,))
        return super().perform(steps)

    def approach(self, within: bool | None) -> None: ...

    def settle(self, point: bool, within: bool = True) -> None: ...

    def proceed(
        self, value: Any, point: bool, within: bool | None = True, grant: Any = None
    ) -> Any:
        self.engine.credit -= 1
        if not self.engine.credit:
            self.engine.tend()
        return _at_once(value) if self.stepped else value

    def owe(self, value: Any) -> Any:
        return _at_once(value)

    def _locate(self, frame: Any) -> int:
        return self.pump.ledger.locate(frame)  # type: ignore[no-any-return]

    def suspend(self, word: int, dispatch: Any, depth: int, queue: Any) -> Any:
        if queue is not None:
            queue.waiters.append(self)
            self.waiting = queue
        site = self._locate(_getframe(1))
        if not self.stepped:
            if word == YIELD:  # it lets other threads go, and keeps its loop
                self.engine.resuming.append(self)
                word = kinds.STAND
            self.pump.block(self, word, site, True)
            return self._answer()
        if word == kinds.WORK:
            self.pump.block(self, word, site, False)
            return _at_once(self._answer())
        return PAUSE if word == YIELD else self._wait(word)

    @coroutine
    def _wait(self, word: int) -> Steps:
        future: Any = asyncio.Future(loop=self.pump.loop)
        self.future = future
        self.wants, self.native = word, True
        try:
            yield from future
        except GeneratorExit:
            raise
        except BaseException as error:
            self.error = error  # so that a lock that it was let into meanwhile is given back
        self.native = False
        return self._answer()

    def _answer(self) -> Any:
        if self.error is not None:
            self.raise_error()
        value, self.value, self.grant = self.value, None, None
        return value

    def resume(self) -> None:
        """One of the scheduler's own has woken it, and will record that."""
        if self.native and self.future is not None:
            future, self.future, self.ready = self.future, None, True
            future.set_result(None)


BASES.add(id(Lane._run.__code__))


@coroutine
def _at_once(value: Any) -> Steps:
    return value
    yield


class Operation(Coroutine[Any, Any, Any]):
    """A call that has yet to be awaited. To drop one is to have left out the `await`."""

    def __init__(self, lane: Lane, operation: Callable[..., Any], args: Any) -> None:
        self.__name__ = self.__qualname__ = getattr(operation, "__name__", "select")
        self.steps = _start(partial(operation, *args))
        self.caller: Lane | None = lane
        self.site = lane._locate(_getframe(2))

    def __await__(self) -> Steps:
        self.caller = None
        return self.steps

    __iter__ = __await__

    def send(self, value: Any) -> Any:
        return self.__await__().send(value)

    def throw(self, *error: Any) -> Any:
        return self.__await__().throw(*error)

    def close(self) -> None:
        self.__await__().close()

    def __del__(self) -> None:
        lane = self.caller
        if lane is not None and lane.engine.current is lane and not lane.ended:
            lane.wary = self.site
            try:  # noqa: SIM105 - the run has been aborted, and a finaliser cannot raise
                lane.check_awaited()
            except RuntimeError:
                pass


def _start(operation: Callable[[], Any]) -> Steps:
    me = here.engine.current
    if isinstance(me, Lane):
        me.cleared, me.weight = True, me.pump.urge
    try:
        awaitable = operation()
    finally:
        me.cleared = False
    return (yield from awaitable.__await__() if hasattr(awaitable, "__await__") else awaitable)
