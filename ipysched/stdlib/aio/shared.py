"""An async tasklet becomes a task of the run's shared loop, at its first use of asyncio."""

from __future__ import annotations

import asyncio
import sys
from asyncio import Handle, runners
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

from ...host.patches import unsimulated
from ...kernel.dispatch import Dispatch
from ...kernel.engine import Engine
from ...kernel.errors import TaskletExit
from ...kernel.task import Task
from ...trace.recorder import NOWHERE
from .begun import Begun
from .loop import TracedLoop
from .records import records_of
from .state import State, running_loop, swap
from .tasks import TracedTask


class SharedLoop(TracedLoop):
    """It runs for as long as the run does, and keeps that going only for its tasklets."""

    def __init__(self, engine: Engine) -> None:
        with unsimulated():
            loop: Any = asyncio.SelectorEventLoop()
            super().__init__(engine, loop)
        self.epoch = self.epoch if engine.wall else 0.0
        # A tasklet's first step can come before the loop has begun to run.
        loop.is_running = lambda: self.is_lent or type(loop).is_running(loop)
        loop.run_forever = self.run_forever
        self.start(self._serve, weight=0)

    def _serve(self) -> None:
        loop, engine = self.loop, self.engine
        while not engine.closing:
            try:
                if self.is_lent:
                    self.idle(None)
                self.run_forever()
            except TaskletExit:
                pass
            except BaseException as error:
                if engine.host.is_unwinding(error):
                    raise
                engine.abort(error, "in the event loop")
        try:
            runners._cancel_all_tasks(loop)  # type: ignore[attr-defined]
            loop.run_until_complete(loop.shutdown_asyncgens())
        except TaskletExit:
            pass
        finally:
            loop.close()


class _MovedTasklet(TracedTask):
    """The running tasklet, as a task. The kernel finishes its step, and the loop takes the rest."""

    def __init__(self, shared: SharedLoop, tasklet: Task) -> None:
        loop, steps = shared.loop, list[Any]()
        loop.call_soon = lambda step, context: steps.append(step)  # that step is under way already
        try:
            task = asyncio.Task(
                Begun(tasklet.body), loop=loop, name=tasklet.name, context=tasklet.context
            )
        finally:
            del loop.call_soon
        super().__init__(shared, tasklet, task, tasklet.body, NOWHERE)
        shared.tasks[id(task)] = self
        self.context, self.first_step = tasklet.context, steps[0]
        self.steps = tasklet.steps  # to drop this before the end would close the coroutine
        self.home = shared.adopt(self)
        if shared.stepping is not None or shared.is_lent:
            deque.append(loop._ready, Handle(shared.lend, (self,), loop))
            shared.wait_to_borrow(self, self.home)
        shared.borrow(self)
        hooks = loop._asyncgen_firstiter_hook, loop._asyncgen_finalizer_hook
        self.state: State = swap((loop, task, hooks))

    def end_first_step(self, yielded: Any, raised: BaseException | None) -> Dispatch:
        shared, step, self.first_step = self.loop, self.first_step, None
        begun = self.task.get_coro()
        begun.yielded, begun.raised = yielded, raised
        asyncio._leave_task(shared.loop, self.task)
        assert self.context is not None
        with suppress(SystemExit, KeyboardInterrupt):  # the task has it
            self.context.run(step)
        swap(self.state)
        self.record_stop()
        shared.record_eager_steps()
        shared.give_back()
        return self.home

    def retire(self, result: object = None, error: BaseException | None = None) -> None:
        if error is not None:
            self.task.exception()  # it ends the run, and so is seen
        super().retire(result, error)


def shared_loop(engine: Engine) -> SharedLoop:
    records = records_of(engine)
    if records.shared_loop is None:
        records.shared_loop = SharedLoop(engine)
    shared: SharedLoop = records.shared_loop
    return shared


def move_to_loop(engine: Engine) -> None:
    """If an async tasklet is running, make a task of it, in the middle of its step."""
    me = engine.current
    if me.is_async and me.external is None and isinstance(me, Task):
        _MovedTasklet(shared_loop(engine), me)


def move_if_asyncios(tasklet: Task, yielded: object) -> bool:
    """A tasklet has awaited something that is not the scheduler's. Say whether it has moved."""
    if yielded is None or asyncio.isfuture(yielded):
        move_to_loop(tasklet.engine)
    return tasklet.external is not None


def close_generator(engine: Engine, generator: AsyncGenerator[Any, Any]) -> None:
    """Close an async generator that a tasklet began while it was on no loop, and has dropped."""
    if running_loop() is not None and (finalise := sys.get_asyncgen_hooks().finalizer):
        finalise(generator)
        return
    closing: Any = generator.aclose()
    try:
        yielded = closing.send(None)
    except StopIteration:
        return
    if not engine.running or not (yielded is None or asyncio.isfuture(yielded)):
        raise RuntimeError("async generator ignored GeneratorExit")
    shared_loop(engine).loop.create_task(Begun(closing, yielded))
