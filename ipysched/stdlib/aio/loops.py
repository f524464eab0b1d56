"""Takes a standard event loop into a run, by standing in for a few of its methods."""

from __future__ import annotations

import asyncio
import sys
from asyncio import Future, Handle, TimerHandle, base_events, futures, tasks
from functools import partial
from heapq import heappush
from sys import _getframe
from typing import Any

from ...kernel.actor import BASES
from ...kernel.engine import Engine, here
from ...trace import kinds
from ...trace.places import describe_place
from ...trace.recorder import NOWHERE
from ..waiting import world_of
from .handles import Call, Timer
from .lane import Lane
from .pump import Pump
from .state import current_task
from .ties import Ties

RUN_HANDLE = Handle._run
_TASKS = (asyncio.Task, tasks._PyTask)  # type: ignore[attr-defined]
_STEPS = frozenset(["", "task_wakeup", "__step", "__wakeup"])  # the names of a task's own callbacks
_BOOKKEEPERS = frozenset(
    f"asyncio.{name}" for name in ("base_events", "futures", "taskgroups", "tasks", "timeouts")
)
_END_SLEEP = vars(futures)["_set_result_unless_cancelled"]
_FEW_TIMERS = vars(base_events)["_MIN_SCHEDULED_TIMER_HANDLES"]
_EXPIRIES = ("_on_timeout", "_release_waiter")
_HOUSEKEEPING = ("shutdown_asyncgens", "shutdown_default_executor")
_REAL_WORLD = (
    "add_reader", "add_writer", "connect_accepted_socket", "connect_read_pipe",
    "connect_write_pipe", "create_connection", "create_datagram_endpoint", "create_server",
    "create_unix_connection", "create_unix_server", "getaddrinfo", "getnameinfo", "sock_accept",
    "sock_connect", "sock_recv", "sock_recv_into", "sock_recvfrom", "sock_recvfrom_into",
    "sock_sendall", "sock_sendfile", "sock_sendto", "subprocess_exec", "subprocess_shell",
)  # fmt: skip


class Loop(Pump):
    """Its methods are set on the loop itself, until that closes or leaves the run."""

    __slots__ = ("asked", "queue", "selector", "stand_ins", "ties")

    def __init__(self, engine: Engine, loop: Any) -> None:
        super().__init__(engine, loop)
        self.queue = loop._ready
        self.asked = 0  # the word for a wait on the lock or the like that is about to make a future
        self.ties = None if engine.choices is None else Ties(engine.choices, loop, self._tick_of)
        names = ["call_soon", "call_soon_threadsafe", "call_at", "create_future", "time"]
        names += ["_run_once"] * (self.ties is None)
        names += ["is_running"] * (sys.version_info >= (3, 12))
        self.stand_ins = {name: getattr(self, name) for name in names}
        self.stand_ins |= {"_pump": self, "close": self._close_loop}
        self.stand_ins["get_debug"] = partial(getattr, loop, "_debug")  # each future asks
        self.stand_ins["shutdown_default_executor"] = self._end_executor
        self.stand_ins["call_exception_handler"] = self._hear
        if not engine.wall:
            world_of(engine).has_loop = True
            self.stand_ins |= {name: partial(self._refuse, name) for name in _REAL_WORLD}
            self.stand_ins["run_in_executor"] = self._run_in_executor
        # What a test has set on the loop, such as a mock, stays.
        self.stand_ins = {k: v for k, v in self.stand_ins.items() if k not in vars(loop)}
        vars(loop).update(self.stand_ins)
        self.selector = loop._selector
        self.selector.select = self.select if self.ties is None else self._select_varying
        engine.roster.on_close[self] = None
        for _ in range(len(self.queue)):
            handle = self.queue.popleft()
            if not handle._cancelled and self._lane_of(handle._callback):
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
        for place, entry in enumerate([*self.queue]):
            if isinstance(entry, Lane):
                self.queue[place] = Handle(entry.callback, entry.args, loop, entry.context)
        engine.roster.on_close.pop(self, None)
        for lane in [*self.lanes.values()]:
            lane.christen()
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

    def _close_loop(self) -> None:
        if not self.loop.is_running():
            self.close()
        type(self.loop).close(self.loop)

    # Queuing.

    def call_soon(self, callback: Any, *args: Any, context: Any = None) -> Any:
        loop = self.loop
        if loop._closed or loop._debug:
            loop._check_closed()
            loop._check_thread()
            loop._check_callback(callback, "call_soon")
        if self.resting:
            self.nudge()
        if getattr(callback, "__name__", "") not in _STEPS:
            return self._call(callback, args, context)
        lane = self.lanes.get(id(getattr(callback, "__self__", None)))
        if lane is None and (lane := self._lane_of(callback)) is None:
            return self._call(callback, args, context)
        lane.callback, lane.args, lane.context = callback, args, context
        self.queue.append(lane)
        if lane is not self.stepping and not lane.ready:
            lane.wake_for()
        return lane

    def _call(self, callback: Any, args: Any, context: Any) -> Handle:
        me = self.engine.current
        by = self.behalf if me is self and self.stepping is None else me.word
        self.queue.append(handle := Call(callback, args, self.loop, context, by))
        return handle

    def call_soon_threadsafe(self, callback: Any, *args: Any, context: Any = None) -> Any:
        engine, loop = self.engine, self.loop
        if here.engine is not engine or engine.current is engine.outside:
            handle = type(loop).call_soon_threadsafe(loop, callback, *args, context=context)
            if not engine.wall:  # where nothing watches the loop's own socket
                engine.host.world.mail.put(self.nudge)
            return handle
        loop._check_closed()
        if loop._debug:
            loop._check_callback(callback, "call_soon_threadsafe")
        self.nudge()
        return self._call(callback, args, context)

    def call_at(self, when: float, callback: Any, *args: Any, context: Any = None) -> Any:
        loop = self.loop
        if self.resting:
            self.nudge()
        timer: Any
        if loop._closed or loop._debug or when is None:
            timer = type(loop).call_at(loop, when, callback, *args, context=context)
        else:
            heappush(loop._scheduled, timer := Timer(when, callback, args, loop, context))
        lane = self.stepping if self.eager is None else self.acting()
        if lane is not None:
            lane.until = when
            if self.ties is not None:
                lane.christen()
                self.ties.setters[id(timer)] = lane.name
        return timer

    def is_running(self) -> bool:
        """An eager task asks this just before it begins, inside the step of its maker."""
        if (
            self.stepping is not None
            and self.eager is None
            and self.stepping is self.engine.current
        ):
            self.eager = []
        return self.loop._thread_id is not None

    def acting(self) -> Lane | None:
        """Return the lane of the task whose code is running, though it be an eager one."""
        task = None if self.eager is None else current_task(self.loop)
        if task is None or self.eager is None or self.stepping is None:
            return self.stepping
        lane = self.lanes.get(id(task))
        if lane is None and (lane := self._new_lane(task)):
            lane.wake_for()
            self.eager.append(lane)
        return lane

    def _lane_of(self, callback: Any) -> Lane | None:
        """Return the lane of a task's own callback, which is made the first time."""
        task: Any = getattr(callback, "__self__", None)
        if not isinstance(task, _TASKS) or getattr(callback, "__name__", "") not in _STEPS:
            return None
        return self.lanes.get(id(task)) or self._new_lane(task)

    def _new_lane(self, task: Any) -> Lane | None:
        body = task.get_coro()
        stem = getattr(body, "__name__", None) or type(body).__name__
        if stem in _HOUSEKEEPING and body.__qualname__.startswith("BaseEventLoop."):
            return None
        lane = self.lanes[id(task)] = Lane(self, task, body, stem)
        site, ledger = NOWHERE, self.ledger
        if self.engine.sites is not None:  # one with no code of its own is where it was made
            site = ledger.bases.get(id(getattr(body, "cr_code", None)), 0)
            if site <= 0 and (site := ledger.locate_await(body)) == NOWHERE:
                site = ledger.locate(_getframe(1))
        lane.where = site
        lane.join_trace(site)
        self.unnamed.append(lane)
        return lane

    def create_future(self) -> Future[Any]:
        """The maker of a future is on the stack now, and tells what a wait on it will mean."""
        future: Future[Any] = Future(loop=self.loop)
        word, self.asked = self.asked, 0
        lane = self.stepping if self.eager is None else self.acting()
        if lane is not None and self.stepping is self.engine.current:
            if not word:
                frame, ledger = _getframe(1), self.ledger
                word, finder = ledger.makers.get(id(frame.f_code)) or ledger.learn(frame)
                if finder and lane is not self:
                    lane.finder = future, finder, frame
            lane.future, lane.wants = future, word
        return future

    # Running.

    def _run_once(self) -> None:
        """Do the rounds in which the standard loop would find no timer and nothing to wait for."""
        loop, queue, engine = self.loop, self.queue, self.engine
        while queue and self.quick and not (loop._debug or engine.agenda or engine.resuming):
            if (timers := loop._scheduled) and (
                timers[0]._cancelled
                or timers[0]._when < self.time() + loop._clock_resolution
                or 2 * loop._timer_cancelled_count > len(timers) > _FEW_TIMERS
            ):
                break
            if engine.wall:
                self.quick = engine.request is None
                if events := self.poll_selector(0):
                    loop._process_events(events)
            left = len(queue)
            while left:
                left -= 1
                entry = queue.popleft()
                if not entry._cancelled:
                    entry._run()
            if loop._stopping:
                return
        entry = None
        type(loop)._run_once(loop)

    def run_handle(self, handle: Any) -> None:
        callback, by = handle._callback, None
        if callback is _END_SLEEP and not handle._args[0].done():  # the most common by far
            self.engine.log.append(kinds.ACTOR)
            self.engine.current, self.behalf = self, 0
            handle._args[0].set_result(handle._args[1])
            return
        owner = getattr(callback, "__self__", None)
        if isinstance(owner, Future) or getattr(callback, "__module__", "") in _BOOKKEEPERS:
            by = self.behalf = getattr(handle, "by", 0)
            if isinstance(handle, TimerHandle):
                self.expiring = getattr(callback, "__name__", "") in _EXPIRIES
        self.run_callback(handle, RUN_HANDLE, by)

    def _hear(self, context: dict[str, Any]) -> None:
        if "never retrieved" in context.get("message", ""):
            actor = self.failed_ids.pop(id(context.get("future")), None)
            if actor is not None and isinstance(context["future"], _TASKS):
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


BASES.add(id(Pump.run_callback.__code__))
