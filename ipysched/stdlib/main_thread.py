"""The code outside the tasklets joins the run as `MainThread`, once it starts a thread or waits.

A model that the scheduler calls is made on a greenlet of its own, and so can be paused like any
tasklet. A `with Scheduler()` block is on its caller's stack, so there it is the run that moves to
another greenlet.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from sys import _getframe
from typing import Any

from ..host import patches
from ..kernel import api, lifecycle
from ..kernel.engine import Engine
from ..kernel.errors import WouldBlock
from ..kernel.sites import BASES
from ..policies.bands import Strict
from .world import World, world_of


class MainThread:
    def __init__(self, world: World) -> None:
        engine = self.engine = world.engine
        # A script is a tasklet, so the only code outside it is that of its `atexit` functions.
        name = "atexit" if engine.host.is_script else "MainThread"
        dispatch = api.new_workers(engine, name, Strict())
        self.task = api.new_task(engine, dispatch, name, engine.outside.site(), False)
        api.mark_as_main(self.task, threading.current_thread())
        self.makes_model = engine.patience.began_alone is None
        self.is_block = False  # its code is on the stack of the scheduler's caller
        self.is_driving = False  # and the run is going on, on another greenlet
        world.main, world.main_task = self, self.task

    def join(self) -> None:
        """Become the running task."""
        host, task, choices = self.engine.host, self.task, self.engine.choices
        host.load_stacks()
        mine = host.stacks.getcurrent()
        api.give_stack(task, mine, task.thread)
        late = choices is not None and choices.is_old_token
        api.call_in(task, first=not late)
        for mutex in [*host.world.locks.values()]:
            mutex.pass_to(task)
        if choices is not None:
            choices.note_model(task)
        if mine is host.builder:
            host.world.main_thread = task.thread
            caller, mine.parent = mine.parent, host.stacks.mine.carriers.hub
            caller.switch()
        else:
            self.is_block = True
            host.stacks.greenlet(self._drive).switch()
        api.raise_pending(task)
        if choices is not None and choices.watch and not late:
            choices.watch.follow(task, _getframe())

    def _drive(self) -> None:
        """Run until the block's code leaves. If the run stops first, raise an error in that."""
        from ..scheduler import Scheduler

        scheduler = Scheduler.current()
        self.is_driving = True
        while True:
            error = None
            try:
                scheduler.advance()
            except BaseException as failure:
                error = failure
            if not self.task.weight:
                break
            run = scheduler.snapshot()
            error = error or _stopped(self.task.stem, run)
            if not self.task.parked:
                api.call_out(self.task, error)
                break
            self._stop_loop(error)
        self.is_driving = False

    def _stop_loop(self, error: BaseException) -> None:
        """An event loop has the block's stack, and gives it back only while the run goes on."""
        frozen = self.engine.frozen
        if frozen is not None and frozen.stack is self.task.stack:
            frozen.fail_next(error)
        else:
            self.task.interrupt(error)

    def leave(self) -> None:
        """If a block's code is calling, and is the running task, have it rest."""
        engine = self.engine
        patches.await_turn()
        if self.is_driving and engine.current is self.task and engine.host.has_turn():
            self._made()
            api.rest(self.task)
            lifecycle.restate_stop(engine, None)

    def retire(self) -> None:
        """The run is being closed. A block's code goes on, and so is not to be unwound."""
        if self.is_block and not self.task.ended:
            self.task.retire()

    def finish(self, error: BaseException | None) -> Any:
        """A model has returned or raised. Return the stack that is next."""
        self._made()
        carriers = self.engine.host.stacks.mine.carriers
        following = api.finish(self.task, error).stack
        return following or (carriers.spare.pop() if carriers.spare else carriers.make())

    def _made(self) -> None:
        if self.makes_model:
            self.makes_model = False
            api.begin_without(self.task, self.engine.host.world.only_spares_move())
        if self.engine.choices is not None and self.engine.choices.watch:
            self.engine.choices.watch.unfollow()


def _stopped(name: str, run: Any) -> BaseException:
    if run.trace.cause == "interrupt":
        return KeyboardInterrupt()
    findings = [each.text for each in run.findings if each.blocks] if run.trace.recorded else []
    why = " ".join(findings) or run.reason
    return WouldBlock(f"{name} cannot go on, because the run is {run.status}: {why}")


def as_main_thread(task: Any) -> None:
    """Have the tasklet that runs a script be the main thread, which the others can see end."""
    world = world_of(task.engine)
    world.main_task, world.main_thread = task, threading.main_thread()
    api.mark_as_main(task, world.main_thread)


def can_join(engine: Engine) -> bool:
    """Say whether the calling code is outside the tasklets, and could be the run's main thread."""
    return not (engine.running or engine.closed or engine.closing)


def running_task(engine: Engine) -> Any:
    """Return the actor that the calling code is. Code outside the tasklets first joins the run."""
    if not engine.current.id and can_join(engine):
        world = world_of(engine)
        (world.main if world.main and not world.main.task.ended else MainThread(world)).join()
    return engine.current


def joins_late(engine: Engine) -> bool:
    """Say whether the calling code stays outside the run until it waits for a thread."""
    return not engine.current.id and engine.choices is not None and engine.choices.is_old_token


class Build:
    """A call of a model. If that joins the run, it is not over until the run has been made."""

    def __init__(self, engine: Engine, model: Callable[[], Any]) -> None:
        self.engine, self.model = engine, model
        self.result: Any = None
        self.joined = False
        host = engine.host
        with suppress(ImportError):  # async tasklets can do without greenlet
            host.load_stacks()
        if host.stacks is None:
            self._call()
            return
        host.builder = builder = host.stacks.greenlet(self._call)
        builder.gr_context = host.stacks.getcurrent().gr_context
        try:
            builder.switch()
        finally:
            host.builder = None
        self.joined = not builder.dead

    def _call(self) -> Any:
        try:
            self.result = self.model()
        except BaseException as error:
            patches.await_turn()
            if not self.joined or self.engine.host.is_unwinding(error):
                raise
            return self.engine.host.world.main.finish(error)
        patches.await_turn()
        return self.engine.host.world.main.finish(None) if self.joined else None


BASES.add(id(Build._call.__code__))
