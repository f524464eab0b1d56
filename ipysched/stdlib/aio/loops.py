"""Takes a standard event loop into a run, by standing in for a few of its methods."""

from __future__ import annotations

import asyncio
from asyncio import BaseEventLoop, Future, Handle, TimerHandle, futures, tasks
from contextvars import copy_context
from functools import partial
from heapq import heappush
from sys import _getframe
from types import BuiltinFunctionType, CoroutineType, FunctionType
from typing import Any

from ...kernel.actor import ONE_ACTOR
from ...kernel.engine import Engine, here
from ...trace import kinds
from ...trace.kinds import GRANT, MASK, RUN, SLEEP, SPAWN, WAKE
from ...trace.places import describe_place
from ..world import world_of
from .handles import Call, Nap, Timer
from .lane import OPAQUE, Lane, is_given
from .rounds import Rounds
from .state import current_task
from .ties import Ties

TASKS = (asyncio.Task, tasks._PyTask)  # type: ignore[attr-defined]
_STEPS = frozenset(["", "task_wakeup", "__step", "__wakeup"])  # the names of a task's own callbacks
_END_SLEEP = vars(futures)["_set_result_unless_cancelled"]
_STOOD_IN = ("call_at", "call_soon", "call_soon_threadsafe", "create_future", "is_running", "time")
_HOUSEKEEPING = ("shutdown_asyncgens", "shutdown_default_executor")
_REAL_WORLD = (
    "add_reader", "add_writer", "connect_accepted_socket", "connect_read_pipe",
    "connect_write_pipe", "create_connection", "create_datagram_endpoint", "create_server",
    "create_unix_connection", "create_unix_server", "getaddrinfo", "getnameinfo", "sock_accept",
    "sock_connect", "sock_recv", "sock_recv_into", "sock_recvfrom", "sock_recvfrom_into",
    "sock_sendall", "sock_sendfile", "sock_sendto", "subprocess_exec", "subprocess_shell",
)  # fmt: skip


class Loop(Rounds):
    """Its methods are set on the loop itself, until that closes or leaves the run."""

    __slots__ = ("asked", "nameless", "selector", "stand_ins", "step_kind", "ties")

    def __init__(self, engine: Engine, loop: Any) -> None:
        super().__init__(engine, loop)
        self.nameless: Any = None  # the coroutine of the task that is being made with no name
        self.step_kind: Any = None  # of the callback with which a built-in task takes a step
        self.asked = 0  # the word for a wait on the lock or the like that is about to make a future
        self.ties = None if engine.choices is None else Ties(engine.choices, loop, self._tick_of)
        names = [*_STOOD_IN]
        # These two are only short cuts, so they give way to any that a program has of its own.
        shortened = ["create_task", *["call_later"] * ("call_at" not in vars(loop))]
        names += [n for n in shortened if getattr(type(loop), n) is getattr(BaseEventLoop, n)]
        self.stand_ins = {name: getattr(self, name) for name in names}
        self.stand_ins |= {"_pump": self, "close": self._close_loop}
        if self.ties is None:
            self.stand_ins["_run_once"] = self.run_rounds
        if not loop._debug:  # each future asks, and `bool` is the quickest way to say no
            self.stand_ins |= {"get_debug": bool, "set_debug": self._set_debug}
        self.stand_ins["shutdown_default_executor"] = self._end_executor
        self.stand_ins["call_exception_handler"] = self._hear
        if not engine.wall:
            world_of(engine).pace.has_loop = True
            self.stand_ins |= {name: partial(self._refuse, name) for name in _REAL_WORLD}
            self.stand_ins["run_in_executor"] = self._run_in_executor
        # What a test has set on the loop, such as a mock, stays.
        self.stand_ins = {k: v for k, v in self.stand_ins.items() if k not in vars(loop)}
        vars(loop).update(self.stand_ins)
        self.selector = loop._selector
        self.selector.select = self.select if self.ties is None else self._select_varying
        engine.roster.on_close[self] = None
        for timer in loop._scheduled:
            if type(timer) is TimerHandle:
                timer.__class__ = Timer
        for _ in range(len(self.queue)):
            handle = self.queue.popleft()
            if not handle._cancelled and self._is_step(handle._callback):
                self.call_soon(handle._callback, *handle._args, context=handle._context)
            else:
                self.queue.append(handle)

    def close(self) -> None:
        """Leave the loop as a standard one again."""
        loop, engine = self.loop, self.engine
        if vars(loop).get("_pump") is not self:
            return
        for name, method in self.stand_ins.items():
            if vars(loop).get(name) is method:
                delattr(loop, name)
        del self.selector.select
        for entries in self.queue, loop._scheduled:
            for place, entry in enumerate([*entries]):
                entries[place] = _standard(entry, loop)
        engine.roster.on_close.pop(self, None)
        for lane in [*self.lanes.values()]:
            lane.record(kinds.RETIRE)
            lane.followers = ()
            lane.retire()
        self.ledger.spare.append(self.dispatch)
        if not self.failed:
            del self.ledger.pumps[self]

    def _select_varying(self, timeout: float | None) -> list[Any]:
        assert self.ties is not None
        if self.engine.choices is None:  # the run is being torn down
            return self.select(timeout)
        self.ties.offer_late()
        events = self.select(0 if self.queue else timeout)
        self.ties.queue_due()
        return events

    def _set_debug(self, enabled: bool) -> None:
        if enabled and vars(self.loop).get("get_debug") is bool:
            del self.loop.get_debug
        type(self.loop).set_debug(self.loop, enabled)

    def _close_loop(self) -> None:
        if not self.loop.is_running():
            self.close()
        type(self.loop).close(self.loop)

    # Queuing.

    def call_soon(self, callback: Any, *args: Any, context: Any = None) -> Any:
        kind = type(callback)
        if kind is self.step_kind:
            task = callback.__self__
            lane = self.stepping
            if lane is not None and lane.task is task:  # as after `sleep(0)`
                lane.callback = callback
                self.queue.append(lane)
                return lane
        elif kind is BuiltinFunctionType and callback.__name__ == "task_wakeup":
            task = callback.__self__
        else:
            is_step = kind is not FunctionType and self._is_step(callback)
            task = callback.__self__ if is_step else None
        loop = self.loop
        if loop._closed or loop._debug:
            loop._check_closed()
            loop._check_thread()
            loop._check_callback(callback, "call_soon")
        if self.resting:
            self.nudge()
        if task is None:
            return self._call(callback, args, context)
        if (lane := self.lanes.get(task)) is None:
            if (lane := self._new_lane(task)) is None:
                return self._call(callback, args, context)
        elif lane is not self.stepping:
            lane.wake_for()
        lane.callback, lane.args, lane.context = callback, args, context
        self.queue.append(lane)
        return lane

    def _is_step(self, callback: Any) -> bool:
        """Say whether a callback is a task's own."""
        if not isinstance(getattr(callback, "__self__", None), TASKS):
            return False
        if not hasattr(callback, "__name__"):
            self.step_kind = type(callback)
        return getattr(callback, "__name__", "") in _STEPS

    def _call(self, callback: Any, args: Any, context: Any) -> Any:
        loop = self.loop
        call: Any = Call()
        if loop._debug:
            Handle.__init__(call, callback, args, loop, context)
            del call._source_traceback[-2:]
        else:
            call._context = copy_context() if context is None else context
            call._loop, call._callback, call._args = loop, callback, args
            call._cancelled, call._repr, call._source_traceback = False, None, None
        call.by = self.engine.current.word
        self.queue.append(call)
        return call

    def call_soon_threadsafe(self, callback: Any, *args: Any, context: Any = None) -> Any:
        engine, loop = self.engine, self.loop
        if here.engine is not engine or engine.current is engine.outside:
            handle = type(loop).call_soon_threadsafe(loop, callback, *args, context=context)
            if not engine.wall:  # where nothing watches the loop's own socket
                engine.host.world.pace.post(self.nudge)
            return handle
        loop._check_closed()
        if loop._debug:
            loop._check_callback(callback, "call_soon_threadsafe")
        self.nudge()
        return self._call(callback, args, context)

    def call_later(self, delay: float, callback: Any, *args: Any, context: Any = None) -> Any:
        loop = self.loop
        if callback is not _END_SLEEP or loop._debug or not self.quick or self.eager is not None:
            return BaseEventLoop.call_later(loop, delay, callback, *args, context=context)
        nap = Nap(when := loop.time() + delay)
        nap._when, nap._args, nap.pump = when, args, self
        nap._scheduled, nap._cancelled = True, False
        heappush(loop._scheduled, nap)
        if self.stepping is not None:
            self.stepping.until = when
        return nap

    def call_at(self, when: float, callback: Any, *args: Any, context: Any = None) -> Any:
        loop = self.loop
        if self.resting:
            self.nudge()
        timer = Timer(when, callback, args, loop, context)
        if loop._closed or loop._debug or when is None:
            timers, loop._scheduled = loop._scheduled, []  # there, it meets no `Nap`
            try:
                timer = type(loop).call_at(loop, when, callback, *args, context=context)
                timer.__class__ = Timer
            finally:
                loop._scheduled = timers
        heappush(loop._scheduled, timer)
        lane = self.stepping if self.eager is None else self.acting()
        if lane is not None:
            lane.until = when
            if self.ties is not None:
                self.ties.setters[id(timer)] = lane.name
        return timer

    # Tasks.

    def create_task(self, coro: Any, *, name: Any = None, context: Any = None, **more: Any) -> Any:
        loop = self.loop
        if (
            more
            or name is not None
            or loop._task_factory is not None
            or loop._closed
            or loop._debug
        ):
            given = {"name": name, "context": context}
            more |= {key: value for key, value in given.items() if value is not None}
            return BaseEventLoop.create_task(loop, coro, **more)
        self.nameless = coro
        if context is None:
            return tasks.Task(coro, loop=loop)
        return tasks.Task(coro, loop=loop, context=context)

    def is_running(self) -> bool:
        """An eager task asks this just before it begins, inside the step of its maker."""
        in_step = self.stepping is self.engine.current
        if in_step and self.eager is None:
            self.eager, self.ledger.note = [], self.ledger.note_eagerly
        # An async tasklet's first step can come before the loop has begun to run.
        return in_step or self.loop._thread_id is not None

    def acting(self) -> Lane | None:
        """Return the lane of the task whose code is running, though it be an eager one."""
        task = None if self.eager is None else current_task(self.loop)
        if task is None or self.eager is None or self.stepping is None:
            return self.stepping
        lane = self.lanes.get(task)
        if lane is None and (lane := self._new_lane(task)):
            lane.announced = True
            self.eager.append(lane)
        return lane

    def _new_lane(self, task: Any) -> Lane | None:
        """Return a lane that the trace has as ready, or None for asyncio's own housekeeping."""
        body = made = task.get_coro()
        if type(body) is CoroutineType:
            name, base = body.__name__, self.bases.get(id(body.cr_code))
            if base is None:
                base = self.ledger.base_of(body.cr_code)
        else:
            name, base, body = getattr(body, "__name__", None) or type(body).__name__, 0, OPAQUE
        lane = Lane(self, task, body, base)
        if base == 0:
            if name in _HOUSEKEEPING and made.__qualname__.startswith("BaseEventLoop."):
                return None
            if self.engine.sites is not None:  # with no code of its own, it is where it was made
                lane.where = self.ledger.locate(_getframe(2 + (made is self.nameless)))
        if made is not self.nameless and is_given(task.get_name()):
            name = task.get_name()
        self.lanes[task] = lane
        recorder, lane.stem = self.engine.recorder, name
        lane.id, lane.number = recorder.add_actor(name, self.dispatch.facts)
        lane.word = word = lane.id * ONE_ACTOR
        recorder.log.append(word + SPAWN)
        lane.run_word, lane.wake_word = word + RUN, word + WAKE
        recorder.log.append(lane.wake_word)
        recorder.sites.append(lane.where)
        return lane

    def create_future(self) -> Future[Any]:
        """The maker of a future is on the stack now, and tells what a wait on it will mean."""
        future: Future[Any] = Future(loop=self.loop)
        word, self.asked = self.asked, 0
        if (lane := self.stepping) is self.engine.current:
            if self.eager is not None and (lane := self.acting()) is None:
                return future
            if word == 0:
                frame, ledger = _getframe(1), self.ledger
                word, finder = ledger.makers.get(id(frame.f_code)) or ledger.learn(frame)
                if finder and lane is not self:
                    lane.finder = future, finder, frame
                plain = not finder and (word != SLEEP or self.sleepers is None)
                lane.plain = future if plain else None
            else:
                lane.plain = None if word & MASK == GRANT else future
            lane.future, lane.wants = future, word
        return future

    # The rest.

    def _hear(self, context: dict[str, Any]) -> None:
        if "never retrieved" in context.get("message", ""):
            actor = self.failed_ids.pop(id(context.get("future")), None)
            if actor is not None and isinstance(context["future"], TASKS):
                self.failed[actor] = False
        type(self.loop).call_exception_handler(self.loop, context)

    def _run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:
        if any(kind.__name__ == "ProcessPoolExecutor" for kind in type(executor).__mro__):
            self._refuse("run_in_executor")
        return type(self.loop).run_in_executor(self.loop, executor, func, *args)

    def _end_executor(self, timeout: Any = None) -> Any:
        """asyncio waits for its pool on a thread, which a simulated one that is idle can spare."""
        loop = self.loop
        if (pool := self.ledger.gate_of(loop._default_executor)) is not None and not pool.calls:
            loop._default_executor.shutdown()
            loop._default_executor = None
        return type(loop).shutdown_default_executor(loop, *[timeout] * (timeout is not None))

    def _refuse(self, method: str, *args: Any, **options: Any) -> None:
        engine = self.engine
        place = engine.recorder.place_of(self.ledger.locate(_getframe(1)))
        what = (
            "a subprocess" if method.startswith(("subprocess", "run")) else "a real socket or pipe"
        )
        error = RuntimeError(
            f"{engine.current.name or 'the program'} needs {what} (loop.{method}"
            f"{f', {describe_place(place)}' if place else ''}), which cannot follow the virtual "
            'clock. Use --clock wall or Scheduler(clock="wall"), or put a sleep in its place.'
        )
        if engine.running:
            engine.abort(error, f"in task {engine.current.name!r}")  # so that no retry hides it
        raise error


def _standard(entry: Any, loop: Any) -> Any:
    """Return the handle that a standard loop would have in place of an entry."""
    if isinstance(entry, Lane):
        return Handle(entry.callback, entry.args, loop, entry.context)
    if isinstance(entry, Nap):
        timer = Timer(entry._when, _END_SLEEP, entry._args, loop, None)
        timer._cancelled, entry._scheduled = entry._cancelled, False
        return timer
    return entry
