"""Observes a standard event loop: what joins its queue, and each handle that it runs."""

from __future__ import annotations

import asyncio
from asyncio import BaseEventLoop, Future, Handle, TimerHandle, tasks
from collections import deque
from collections.abc import Callable
from functools import partial
from types import CoroutineType, FrameType
from typing import Any, Final

from ...host.patches import inside
from ...kernel.engine import Engine
from ...kernel.sites import callers_frame, mark_bases
from ...kernel.task import Task
from ...trace import kinds
from ...trace.places import PACKAGE, describe_place
from ...trace.recorder import NOWHERE
from ..clocks import count_reading
from ..names import locals_of
from ..waiting import watch_of
from ..world import world_of
from .clock import ClockedLoop
from .state import ObservedQueue, current_task
from .tasks import TracedTask, is_given
from .ties import Ties

TASKS: Final = (asyncio.Task, tasks._PyTask)  # type: ignore[attr-defined]
_RUN_FOREVER = BaseEventLoop.run_forever
_UNTIL_COMPLETE = BaseEventLoop.run_until_complete.__code__
_STEPS: Final = frozenset(
    ["", "task_wakeup", "__step", "__wakeup"]
)  # the names of a task's own callbacks
_HOUSEKEEPING = ("BaseEventLoop.shutdown_asyncgens", "BaseEventLoop.shutdown_default_executor")
_BOOKKEEPERS = frozenset(
    f"asyncio.{name}" for name in ("base_events", "futures", "taskgroups", "tasks", "timeouts")
) | {"ipysched.kernel.external"}
_TIMEOUTS = ("_on_timeout", "_release_waiter")
_REAL_WORLD = (
    "add_reader", "add_writer", "connect_accepted_socket", "connect_read_pipe",
    "connect_write_pipe", "create_connection", "create_datagram_endpoint", "create_server",
    "create_unix_connection", "create_unix_server", "getaddrinfo", "getnameinfo", "sock_accept",
    "sock_connect", "sock_recv", "sock_recv_into", "sock_recvfrom", "sock_recvfrom_into",
    "sock_sendall", "sock_sendfile", "sock_sendto", "subprocess_exec", "subprocess_shell",
)  # fmt: skip


def traced(loop: object) -> TracedLoop | None:
    """Return what observes a loop, if it is in a run."""
    found: TracedLoop | None = getattr(loop, "__dict__", {}).get("_traced")
    return found


class TracedLoop(ClockedLoop):
    """Its observers are set on the loop itself, until that closes or leaves the run."""

    def __init__(self, engine: Engine, loop: Any) -> None:
        super().__init__(engine, loop)
        self.is_running = False
        self.handle: Handle | None = None  # the one that is running
        self.timing_out = False  # that is the timer of a timeout
        self.next_wait = 0  # the word for a wait on the lock that is about to make a future
        self._queued_by: dict[int, int] = {}  # by the id of a callback's handle, an actor's word
        self._eager: list[TracedTask] = []  # the tasks that began inside this step
        self._ties = None if engine.choices is None else Ties(engine.choices, loop, self.tick_of)
        if watch := watch_of(engine):
            watch.expect_real_code()
        observers: dict[str, Any] = {
            "_traced": self,
            "_write_to_self": self._wake_from_anywhere,
            "call_at": self._call_at,
            "call_exception_handler": self._call_exception_handler,
            "close": self._close_loop,
            "create_future": self._create_future,
            "time": self._time,
        }
        if self._ties is not None and watch and watch.is_sparse:
            observers["create_task"] = self._ties.create_task
        if not engine.wall:
            world_of(engine).pace.has_loop = True
            observers |= {name: partial(self._refuse, name) for name in _REAL_WORLD}
        # What a test has set on the loop, such as a mock, stays.
        self._observers = {name: each for name, each in observers.items() if name not in vars(loop)}
        vars(loop).update(self._observers)
        self._selector = loop._selector
        self._selector.select = self._select
        queue = ObservedQueue()
        queue.observe = self._observe_queued
        _replace_queue(loop, queue)
        for handle in [*queue]:
            self._observe_queued(handle)
        self.records.add_loop(self)
        engine.roster.on_close[self] = None

    def close(self) -> None:
        """Leave the loop as a standard one again."""
        loop = self.loop
        if traced(loop) is not self:
            return
        for name, observer in self._observers.items():
            if vars(loop).get(name) is observer:
                delattr(loop, name)
        del self._selector.select
        _replace_queue(loop, deque())
        for task in [*self.tasks.values()]:
            if self.engine.closing:  # it is no fault of the program's that this is pending
                task.task._log_destroy_pending = False
            task.actor.record(kinds.RETIRE)
            task.retire()
        self.engine.roster.on_close.pop(self, None)
        self.records.spare_dispatches.append(self.dispatch)
        del self.records.loops[self]

    # Running.

    def run_forever(self) -> None:
        self.is_running = True
        try:
            _RUN_FOREVER(self.loop)
        finally:
            self.is_running = False

    def run_for(self, caller: Task, frame: FrameType) -> None:
        """Run the loop on a tasklet's stack. In the trace, that one waits for what it asked for."""

        def wait() -> tuple[int, int]:
            task = self.tasks.get(id(awaited))
            if task is None:
                return self.records.wait_word("event loop"), site
            return task.actor.word + kinds.JOIN, site

        site = self.records.locate(frame)
        if frame.f_code.co_name == "run_forever" and frame.f_back is not None:  # a subclass's
            frame = frame.f_back
        awaited = locals_of(frame)["future"] if frame.f_code is _UNTIL_COMPLETE else None
        self.enter(caller, wait)
        for task in self.tasks.values():
            self.share_thread(task.actor)
        try:
            self.run_forever()
        finally:
            self.leave()
            if self.engine.closing:  # it was on the caller's stack, which is unwound
                self.own_actor.retire()

    def _select(self, timeout: Any) -> list[Any]:
        if not self.is_running:  # it has been started outside the run, where nothing is patched
            self.close()
            return []
        if self._ties is None or self.engine.choices is None:
            return self.select(timeout)
        self._ties.offer_late()
        events = self.select(0 if self.loop._ready else timeout)
        self._ties.offer_next()
        self._ties.queue_due()
        return events

    def run_handle(self, handle: Any, run: Callable[[Handle], None]) -> None:
        """Run a handle as a step of its task, as a step of `callbacks`, or as bookkeeping."""
        task = self.tasks.get(id(getattr(handle._callback, "__self__", None)))
        if task is None or task.next_step is not handle:
            task = self._trace_late(handle)
        if task is not None:
            try:
                self.begin_step(task)
            except BaseException:
                self.loop._ready.appendleft(handle)  # the loop may be run again, to cancel it
                raise
            task.next_step = None
        else:
            self._begin_other(handle)
        self.handle = handle
        try:
            if not handle._cancelled:  # as it may have been while it waited for its turn
                run(handle)
        finally:
            del handle  # a traceback may keep this frame, and must not keep the handle's task
            _ = inside.engine  # a thread that lost its turn in a real call waits for it here
            has_yielded = task is not None and task.next_step is not None
            if not (has_yielded or self.engine.wall):
                world_of(self.engine).clocks.count = 0
            if task is not None:
                task.record_stop()
            elif self.stepping is self.callbacks:
                self.end_step(kinds.PARK, NOWHERE)
            self.stepping, self.handle, self.timing_out = None, None, False
            if self._eager:
                self.record_eager_steps()

    def _trace_late(self, handle: Any) -> TracedTask | None:
        """Record the wake for a step that a thread outside the run has queued."""
        if not _is_step(handle._callback) or _is_housekeeping(handle._callback.__self__):
            return None
        self.act_for(0)
        return self._observe_step(handle)

    def _begin_other(self, handle: Any) -> None:
        callback, by = handle._callback, self._queued_by.pop(id(handle), 0)
        if type(callback) is partial:
            callback = callback.func
        owner = getattr(callback, "__self__", None)
        if not (getattr(callback, "__module__", "") in _BOOKKEEPERS or isinstance(owner, Future)):
            self.begin_callback()
            return
        if isinstance(handle, TimerHandle):
            self.timing_out = getattr(callback, "__name__", "") in _TIMEOUTS
            # The timer of `async with timeout` also cancels the tasks that its own awaits.
            task = self.tasks.get(id(getattr(owner, "_task", None)))
            by = 0 if task is None else task.actor.word
        self.act_for(by)

    # What joins the queue.

    def _observe_queued(self, handle: Any) -> None:
        if type(handle) is TimerHandle or not self._is_in_run():
            return
        if self.is_idle:
            self._wake_from_own_thread()
        if not _is_step(handle._callback) or self._observe_step(handle) is None:
            self._queued_by[id(handle)] = self.engine.current.word

    def _observe_step(self, handle: Any) -> TracedTask | None:
        owner = handle._callback.__self__
        task = self.tasks.get(id(owner))
        if task is None:
            task = self._trace(owner)
        elif task is not self.stepping:
            task.record_wake()
        if task is not None:
            task.next_step, task.context = handle, handle._context
        return task

    def _is_in_run(self) -> bool:
        """Say whether the calling thread may touch the engine."""
        return inside.engine is self.engine or self.engine.host.has_turn()

    def _wake_from_own_thread(self) -> None:
        """As under Python, another thread must use `call_soon_threadsafe`. A tasklet need not."""
        if self.engine.current.thread in (None, self.thread):
            self.wake()

    def _wake_from_anywhere(self) -> None:
        engine = self.engine
        if inside.engine is engine and engine.current is not engine.outside:
            self.wake()
            return
        type(self.loop)._write_to_self(self.loop)
        if not engine.wall:  # where nothing watches the loop's own socket
            world_of(engine).pace.post(self.wake)

    # Tasks.

    def _trace(self, task: Any) -> TracedTask | None:
        """Begin to record a task, unless it is asyncio's own housekeeping."""
        if _is_housekeeping(task):
            return None
        body, name = task.get_coro(), task.get_name()
        if not is_given(name):
            name = getattr(body, "__name__", None) or type(body).__name__
        site = abs(self.records.base_of(body.cr_code)) if type(body) is CoroutineType else 0
        # With no code of its own, it is where it was made.
        site = site or self.records.locate(callers_frame())
        new = self.tasks[id(task)] = TracedTask(self, self.new_actor(name, site), task, body, site)
        return new

    def age_of(self, future: object) -> int:
        """Return a number that is higher for a task that was made later."""
        task = self.tasks.get(id(future))
        return 0 if task is None else task.actor.id

    def running_task(self) -> TracedTask | None:
        """Return the task whose code is running. An eager one begins inside its maker's step."""
        if self.stepping is None or self.stepping.actor is not self.engine.current:
            return None
        task = current_task(self.loop)
        found = self.tasks.get(id(task))
        if found is None and task is not None and (found := self._trace(task)) is not None:
            found.wake_recorded = True
            self._eager.append(found)
        return found

    def record_eager_steps(self) -> None:
        """In the trace, an eager task takes its first step after the one in which it began."""
        eager, self._eager = self._eager, []
        for task in eager:
            if task.next_step is None:
                task.wake_recorded = False
                self.add_step(task)
                task.record_stop()

    # Observers of the loop's methods.

    def _time(self) -> float:
        """A task may spin on this clock as on any other. asyncio's own readings do not count."""
        engine = self.engine
        in_step = self.stepping is not None and not engine.wall and inside.engine is engine
        if in_step and not callers_frame().f_code.co_filename.startswith(asyncio.__path__[0]):
            count_reading(world_of(engine))
            if engine.choices is not None:
                engine.choices.note_clock_read()
        return self.time()

    def _create_future(self) -> Any:
        """The maker of a future is on the stack now, and tells what a wait on it will mean."""
        future = type(self.loop).create_future(self.loop)
        word, self.next_wait = self.next_wait, 0
        if (task := self.running_task()) is not None:
            task.future, task.wait_word, task.maker = future, word, None
            if not word:
                task.wait_word, variable = self.records.meaning_of(callers_frame())
                if variable is not None:
                    task.maker = callers_frame(), variable
        return future

    def _call_at(self, when: Any, callback: Any, *args: Any, context: Any = None) -> Any:
        timer = type(self.loop).call_at(self.loop, when, callback, *args, context=context)
        if timer._source_traceback and timer._source_traceback[-1].filename.startswith(PACKAGE):
            del timer._source_traceback[-1]
        if self.is_idle and self._is_in_run():
            self._wake_from_own_thread()
        if (task := self.running_task()) is not None:
            task.due = when
        if self._ties is not None and (setter := task or self.stepping) is not None:
            self._ties.setters[id(timer)] = setter.actor.name
        return timer

    def _call_exception_handler(self, context: dict[str, Any]) -> None:
        future = context.get("future")
        if "never retrieved" in context.get("message", "") and isinstance(future, TASKS):
            self.records.mark_never_retrieved(future)
            if self._ties is not None and self.loop.get_exception_handler() is None:
                return  # `explore` reports it, once
        type(self.loop).call_exception_handler(self.loop, context)

    def _close_loop(self) -> None:
        if not self.loop.is_running():
            self.close()
        type(self.loop).close(self.loop)

    # What cannot follow the virtual clock.

    def _refuse(self, method: str, *args: Any, **options: Any) -> None:
        engine = self.engine
        place = engine.recorder.place_of(self.records.locate(callers_frame()))
        what = "a subprocess" if method.startswith("subprocess") else "a real socket or pipe"
        error = RuntimeError(
            f"{engine.current.name or 'the program'} needs {what} (loop.{method}"
            f"{f', {describe_place(place)}' if place else ''}), which cannot follow the virtual "
            'clock. Use --clock wall or Scheduler(clock="wall"), or put a sleep in its place.'
        )
        if engine.running:
            engine.abort(error, f"in task {engine.current.name!r}")  # so that no retry hides it
        raise error


def _is_step(callback: object) -> bool:
    """Say whether a callback is a task's own."""
    owner = getattr(callback, "__self__", None)
    return isinstance(owner, TASKS) and getattr(callback, "__name__", "") in _STEPS


def _is_housekeeping(task: Any) -> bool:
    return getattr(task.get_coro(), "__qualname__", "") in _HOUSEKEEPING


def _replace_queue(loop: Any, queue: deque[Handle]) -> None:
    """In this order, nothing is lost that a real thread adds meanwhile."""
    old, loop._ready = loop._ready, queue
    while old:
        queue.appendleft(old.pop())


mark_bases(TracedLoop.run_handle, Handle._run)
