"""An async tasklet becomes a task of the run's shared loop, at its first use of asyncio."""

from __future__ import annotations

import asyncio
from asyncio import runners
from collections.abc import Coroutine
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE
from sys import _getframe
from types import FunctionType, ModuleType
from typing import Any

from ...host.patches import unsimulated
from ...kernel.engine import Engine
from ...kernel.errors import TaskletExit
from ...kernel.running import Runner
from ...trace import kinds
from ...trace.places import is_users, with_inner
from ...trace.text import error_text
from ...trace.trace import DISPATCHER_SHIFT
from ..names import locals_of
from .lane import Lane
from .ledger import ledger_of
from .loops import Loop
from .state import swap

_ASYNC = CO_COROUTINE | CO_ASYNC_GENERATOR


class _Relay(Coroutine[Any, Any, Any]):
    """A coroutine that has taken one step already. Its first `send` tells how that step ended."""

    def __init__(self, body: Any) -> None:
        self.body = body
        self.yielded: Any = None
        self.raised: BaseException | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.body, name)

    def __await__(self) -> Any:
        raise RuntimeError("a tasklet's coroutine belongs to its task: await the task")

    def send(self, value: Any) -> Any:
        self.send, self.throw = self.body.send, self.body.throw  # type: ignore[method-assign]
        yielded, self.yielded = self.yielded, None  # the task outlives what it first awaits
        if self.raised is not None:
            raise self.raised
        return yielded

    def throw(self, *error: Any) -> Any:
        if self.raised is None and asyncio.isfuture(self.yielded):
            self.yielded._asyncio_future_blocking = False
            self.yielded.cancel()
        self.send(None)
        return self.body.throw(*error)

    def close(self) -> None:
        self.body.close()


class SharedLoop(Loop):
    """It runs for as long as the run does, and keeps that going only for its guests."""

    __slots__ = ("guests",)

    def __init__(self, engine: Engine) -> None:
        with unsimulated():
            super().__init__(engine, asyncio.SelectorEventLoop())
        self.epoch = self.epoch if engine.wall else 0.0
        self.urge = 0
        self.guests: set[Any] = set()  # those that are not daemons
        self.start(self._serve)

    def _serve(self) -> None:
        loop, engine = self.loop, self.engine
        while not engine.host.closing:
            try:
                while self.lent:
                    self.idle(None)
                self.run_loop()
            except TaskletExit:
                pass
            except BaseException as error:
                if engine.host.is_unwinding(error):
                    raise
                engine.abort(error, "in the event loop")
        try:
            loop.run_forever = self.run_loop
            runners._cancel_all_tasks(loop)  # type: ignore[attr-defined]
            loop.run_until_complete(loop.shutdown_asyncgens())
        except TaskletExit:
            pass
        finally:
            loop.close()


class _Gate:
    """Stands in the loop's queue for a tasklet that would join while a step was holding it."""

    _cancelled = False
    _source_traceback = _callback = None

    def __init__(self, lane: Lane) -> None:
        self.lane = lane

    def _run(self) -> None:
        pump = self.lane.pump
        if not pump.engine.host.closing:
            pump.lent = True
            pump.dispatch.add(self.lane)
            pump.idle(None)


class Guest(Runner):
    """What is left of the tasklet: it keeps the run going, and can be joined and killed."""

    __slots__ = ()

    borrows = True  # its context is the task's now
    deaf = Lane.deaf
    heir: Lane
    first_step: Any  # what `hand_over` needs; None afterwards

    def hear_foreign(self, yielded: Any) -> None:
        self.first_step[0].yielded = yielded
        self._hand_over()
        self.wary, self.turn = 0, self.dispatch

    def _end_with(self, error: BaseException) -> None:
        self.first_step[0].raised = error
        self._hand_over()

    def _hand_over(self) -> None:
        """Its step is over. Let the task hear how, and give the loop back."""
        engine, lane, pump = self.engine, self.heir, self.heir.pump
        (_, step, state, displaced), self.first_step = self.first_step, None
        asyncio._leave_task(pump.loop, lane.task)
        try:
            self.context.run(step)
        except (SystemExit, KeyboardInterrupt):
            pass  # the task has it
        finally:
            swap(state)
        pump.stepping, pump.lent = None, False
        lane.end_step()
        pump.follow_eager()
        for each in displaced:
            each.band.append(each)
            engine.agenda.append(pump.dispatch)
        pump.nudge()
        engine.current = self

    def retire(self) -> None:
        pump = self.heir.pump
        if not self.ended and (self.heir.ended or self.engine.host.closing):
            pump.guests.discard(self)
            pump.urge = int(bool(pump.guests))
            super().retire()

    def conclude(self, task: Any) -> None:
        """Its task has ended. As in any tasklet, an exception ends the run."""
        error = None if task.cancelled() else task.exception()
        if error is None or isinstance(error, TaskletExit):
            self.result = self.heir.result
        elif not self.is_guarded(error):
            self.engine.recorder.failures.append((self.id, error_text(error)))
            self.engine.abort(error, f"in tasklet {self.name!r}")
        self.retire()

    def kill(self) -> None:
        self.heir.kill()

    def dismiss(self, with_slice: bool = False) -> bool:
        if self.heir.task is not None:  # or else it is ending already
            self.kill()
        return False

    def main(self, carrier: Any) -> Any:
        """The run is being torn down, and the loop will cancel its task."""
        self.retire()
        return self.engine.choose(None)


def admit_if_due(me: Any, foreign: Any) -> bool:
    """Admit one that has awaited asyncio's, or as it begins, one whose code names asyncio."""
    if foreign is ...:
        body, known = me.body, ledger_of(me.engine).naming
        code = body.cr_code
        if id(code) not in known:
            frame = body.cr_frame
            due = frame is not None and _names_asyncio(
                code, frame.f_globals, locals_of(frame), set()
            )
            known[id(code)] = code, due
        if not known[id(code)][1]:
            return False
    elif foreign is not None and not asyncio.isfuture(foreign):
        return False
    admit(me)
    return True


def _names_asyncio(code: Any, scope: dict[str, Any], own: Any, seen: set[Any]) -> bool:
    """Look through a function's code, and that of the user's async functions that it names."""
    if code in seen or not is_users(code.co_filename):
        return False
    seen.add(code)
    names = {name for each in with_inner([code]) for name in each.co_names}
    values: list[Any] = [*map(scope.get, names), *own.values()]
    for value in values:
        kind = value if type(value) in (FunctionType, type) else type(value)
        module = value.__name__ if kind is ModuleType else str(kind.__module__)
        if module.partition(".")[0] in ("asyncio", "_asyncio"):
            return True
        is_async = type(value) is FunctionType and value.__code__.co_flags & _ASYNC
        if is_async and _names_asyncio(value.__code__, value.__globals__, {}, seen):
            return True
    return "asyncio" in names


def admit(me: Any) -> Lane:
    """Make a task of the async tasklet that is running, in the middle of its step."""
    engine, body = me.engine, me.body
    ledger = ledger_of(engine)
    pump = ledger.shared = ledger.shared or SharedLoop(engine)
    loop, relay = pump.loop, _Relay(body)
    steps: list[Any] = []
    loop.call_soon = lambda step, context: steps.append(step)
    try:
        task = asyncio.Task(relay, loop=loop, name=me.name, context=me.context)
    finally:
        loop.call_soon = pump.stand_ins["call_soon"]
    lane = pump.lanes[task] = Lane(pump, task, body, ledger.base_of(body.cr_code))
    lane.id, lane.word, lane.stem, lane.number = me.id, me.word, me.stem, me.number
    lane.run_word, lane.wake_word, lane.args = me.run_word, me.wake_word, ()
    lane.context, lane.guest, lane.face = me.context, me, me.face
    facts = engine.recorder.facts
    facts[me.id] += (pump.dispatch.id - me.dispatch.id) << DISPATCHER_SHIFT
    me.__class__, me.heir, me.wary = Guest, lane, False
    if me.weight:
        pump.guests.add(me)
        pump.urge = 1
    engine.current = lane
    if pump.stepping is not None or pump.lent:
        _wait_at_gate(lane, me.dispatch)
    displaced = [*lane.band]
    lane.band.clear()
    pump.lent, pump.stepping, lane.weight = True, lane, pump.urge
    hooks = loop._asyncgen_firstiter_hook, loop._asyncgen_finalizer_hook
    me.first_step = relay, steps[0], swap((loop, task, hooks)), displaced
    return lane


def _wait_at_gate(lane: Lane, home: Any) -> None:
    pump, engine = lane.pump, lane.engine
    engine.recorder.placed(kinds.YIELD, pump.ledger.locate(_getframe(1)))
    pump.queue.append(_Gate(lane))
    lane.blocked, lane.greenlet = True, engine.host.stacks.getcurrent()
    lane.guest.greenlet = lane.greenlet
    following = engine.choose(home).greenlet
    engine.host.start() if following is None else following.switch()
    lane.blocked, lane.guest.greenlet = False, None
