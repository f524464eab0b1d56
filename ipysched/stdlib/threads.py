"""A simulated thread is a real one, which runs only while it holds the baton."""

import _thread
import sys
import threading
import weakref
from collections.abc import Callable
from functools import partial, wraps
from threading import Thread
from typing import Any

from ..functions import code_of, function_name
from ..host import patches
from ..host.baton import ThreadStack, real_acquire, real_release
from ..host.cutoff import cut_off
from ..host.output import rejoin_cell
from ..host.patches import await_turn, for_real, inside, is_programs, unsimulated
from ..host.wall import perf_counter
from ..kernel import api
from ..kernel.engine import Engine, here
from ..kernel.errors import TaskletExit
from ..kernel.sites import BASES
from ..policies.bands import Strict
from ..trace.places import is_users, without_scheduler
from . import outsiders, stalls
from .main_thread import joins_late, running_task
from .names import PastFrame, arguments_of, callers, library_at_work
from .waiting import TIMED_OUT, after, before, before_wait, simulate, wait, watch_of
from .world import Gate, World, gate_of, world_of

EXIT_TIME = 2.0  # real seconds that the threads of a closed run have to go
MOST_EXITS = 3  # that a thread may catch as it tidies up


def starters(thread: Any = None) -> list[PastFrame]:
    """Return the frames that are starting a thread, in which what it shares has its names."""
    return [PastFrame(frame, thread) for frame in callers()[:2]]


def new_task(
    engine: Engine, dispatch: Any, name: str, function: Any, daemon: bool, started_by: Any = None
) -> Any:
    """Return the task for a thread or for a pool's call. It is shown as being at `function`."""
    code = code_of(function, "a thread") if callable(function) else None
    site = engine.recorder.base_of(code) or engine.current.site()
    return api.new_task(engine, dispatch, name, site, daemon, started_by or starters())


class SimulatedThread:
    """A `Thread`'s side in a run. Python's own code starts it, runs it and reports its errors."""

    def __init__(self, world: World, thread: Any) -> None:
        self.world, self.engine, self.thread = world, world.engine, thread
        self.stack = ThreadStack(world.baton)
        self.task: Any = None  # that it runs as
        self.error: BaseException | None = None  # with which it ends
        self.has_turn = False  # as its own code ends
        self.exits = 0  # see `note_exit`

    def start(self, real_start: Callable[[Any], None]) -> None:
        """Start the real thread, and return once that waits for its first turn."""
        thread, own, arrived = self.thread, vars(self.thread), _thread.allocate_lock()
        kept = {name: own[name] for name in ("_daemonic", "run") if name in own}
        real_acquire(arrived)
        own["_bootstrap"] = partial(self._live, thread._bootstrap)
        own["run"] = partial(self._run, thread.run, arrived)
        own["_daemonic"] = True  # so that Python's exit never waits for a run that is paused
        outsiders.simulated.add(thread)
        try:
            with unsimulated():
                real_start(thread)
            real_acquire(arrived)
        finally:
            del own["_bootstrap"], own["run"]
            own.update(kept)
        self.enlist()

    def enlist(self) -> None:
        self.world.threads[self.thread] = self
        stalls.watch(self.world)

    def take_on(self, task: Any, function: Any) -> None:
        self.task = task
        api.give_stack(task, self.stack, self.thread)
        if watch := watch_of(self.engine):
            watch.started(task, function, *arguments_of(self.thread))

    # On the thread itself.

    def _live(self, bootstrap: Callable[[], None]) -> None:
        self.stack.adopt()
        try:
            bootstrap()
        finally:
            self._end()

    def _run(self, run: Callable[[], None], arrived: Any) -> None:
        real_release(arrived)
        try:
            self.stack.enter_run(self.engine)
            if not self.stack.dismissed:
                if watch := watch_of(self.engine):
                    watch.listen_here()
                self.begin()
            run()
        except BaseException as error:
            if self._is_for_python(error):
                self.report(error.with_traceback(without_scheduler(error.__traceback__)))
        finally:
            self._step_out()

    def _step_out(self) -> None:
        """What Python still does on the thread, such as taking it off its lists, is not watched."""
        try:
            await_turn()
        except TaskletExit as error:  # it was absent as its run was closed
            self.error = error
        self.has_turn, inside.engine = inside.engine is self.engine, None

    def note_exit(self) -> None:
        """Its run is being closed, and one of its waits is about to raise `TaskletExit`."""
        self.exits += 1
        if self.exits > MOST_EXITS:
            cut_off()

    def report(self, error: BaseException) -> None:
        self.thread._invoke_excepthook(self.thread)

    def begin(self) -> None:
        """Its task has its first turn."""
        rejoin_cell(self.engine.context)
        api.raise_pending(self.task)

    def _is_for_python(self, error: BaseException) -> bool:
        """Note the exception that ends it, and say whether `threading.excepthook` is to hear."""
        if isinstance(error, TaskletExit) or not isinstance(error, SystemExit):
            self.error = error
        return not (isinstance(error, TaskletExit) or self._fails_run())

    def _fails_run(self) -> bool:
        """Say whether its exception has ended the run, or is what `explore` looks for."""
        error, engine = self.error, self.engine
        return error is not None and (engine.failure is error or engine.choices is not None)

    def _end(self) -> None:
        if self.has_turn:
            inside.engine = self.engine
            del self.world.threads[self.thread]
            self.world.ended[self.thread] = self.task
            if self.task is not None and (watch := watch_of(self.engine)):
                watch.ends(self.task)
            self.stack.baton.hand_on(lambda: self.finish_task().stack)
        self.stack.leave_run()
        self.task = self.thread = self.error = None

    def finish_task(self) -> Any:
        """End its task, and return the job that is next."""
        if self.error is None or isinstance(self.error, TaskletExit) or self._fails_run():
            return api.finish(self.task, self.error)
        return api.finish_failed(self.task, self.error, reported=True)


class _Unlisted:
    """Takes the place of a `Thread`, for one that `_thread` has started."""

    daemon, ident = True, None

    def __init__(self, run: Callable[[], object]) -> None:
        self.run, self.name = run, function_name(run)


class BareThread(SimulatedThread):
    """One that `_thread` starts."""

    def start(self, real_start: Callable[[Any], None]) -> None:
        arrived = _thread.allocate_lock()
        real_acquire(arrived)
        real_start(partial(self._live, partial(self._run, self.thread.run, arrived)))
        real_acquire(arrived)
        self.enlist()

    def report(self, error: BaseException) -> None:
        """Python has no call for `sys.unraisablehook`, but gives it what a finaliser raises."""

        def raise_it(gone: object) -> None:
            raise error

        if not isinstance(error, SystemExit):
            token = set[None]()
            watcher = weakref.ref(token, raise_it)
            del token, watcher


BASES.update(id(each.__code__) for each in (SimulatedThread._run, Thread.run, threading.Timer.run))


def is_for_import() -> bool:
    """A thread that a library starts as it is imported has to outlive the run."""
    frame: Any = sys._getframe()
    while frame is not None and not is_users(frame.f_code.co_filename):
        if frame.f_code.co_filename == "<frozen importlib._bootstrap>":
            return True
        frame = frame.f_back
    return False


def prepare_for_threads(engine: Engine) -> Any:
    """The calling code is about to start a thread. Return the actor that it is."""
    if engine.closing and engine.running:  # a new thread would never have a turn
        raise TaskletExit
    if watch := watch_of(engine):
        watch.expect_real_code()
    world = world_of(engine)
    if not world.has_threads:
        world.has_threads = True
        world.on_close.append(partial(_await_exits, world))
    return engine.current if joins_late(engine) else running_task(engine)


def _starting(real: Any) -> Any:
    @wraps(real)
    def start(thread: Any) -> None:
        engine = inside.engine
        if engine is None or engine.host.real_threads or not is_programs(sys._getframe().f_back):
            _start_really(real, thread)
        elif not getattr(thread, "_initialized", False) or thread._started._flag or is_for_import():
            with unsimulated():
                real(thread)
        elif world_of(engine).adopt is not None:
            world_of(engine).adopt(thread, real)
        else:
            _start(engine, real, thread, SimulatedThread)

    return start


def _start_really(real: Any, thread: Any) -> None:
    """A real thread that the program starts inside a run may share anything with that."""
    with unsimulated():
        real(thread)
    engine = vars(here).get("engine")
    if engine is None or engine.implicit or engine.host.real_threads:
        return
    if engine.host.has_turn() and is_programs(sys._getframe(1).f_back):
        world_of(engine).pace.share()


def _start(engine: Engine, real: Any, thread: Any, kind: type[SimulatedThread]) -> int:
    me = prepare_for_threads(engine)
    before(me, thread)
    simulated = kind(world_of(engine), thread)
    function = getattr(thread, "_target", None) or thread.run
    # The thread on which asyncio shuts its pool down is no job of the program's.
    daemon = thread.daemon or getattr(function, "__name__", "") == "_do_shutdown"
    dispatch = api.new_workers(engine, thread.name, Strict())
    task = new_task(engine, dispatch, thread.name, function, daemon, starters(thread))
    try:
        simulated.start(real)
    except BaseException:
        task.dismiss()
        raise
    simulated.take_on(task, function)
    if thread.daemon and (library := library_at_work()):
        world_of(engine).services[task] = library, me.external is not None
    task.wake()
    after(me)
    return simulated.stack.ident


def _await_exits(world: World) -> None:
    """The run has been closed. Leave none of its real threads behind."""
    end = perf_counter() + EXIT_TIME
    with unsimulated():
        for thread in [thread for thread in world.ended if thread.ident is not None]:
            Thread.join(thread, max(0.0, end - perf_counter()))


def await_thread(world: World, thread: Any, timeout: float | None) -> None:
    """Wait until a simulated thread has ended, or for so long."""
    engine = world.engine
    end = None if timeout is None else engine.clock.now + timeout
    while (simulated := world.threads.get(thread)) is not None and not simulated.stack.dismissed:
        if simulated.task is not None:  # a pool's thread may go on to another call after this one
            queue = api.end_of(simulated.task)
        else:
            queue = (gate_of(engine, thread) or Gate(engine, thread, "event", 0, thread.name)).queue
        if wait(world, queue, timeout) is TIMED_OUT:
            return
        timeout = None if end is None else max(0.0, end - engine.clock.now)


def _before_join(me: Any, task: Any, timeout: float | None) -> None:
    """A join with no timeout cannot tell when the thread has ended, and so races with nothing."""
    if timeout is None:
        before_wait(me, task, lambda: not task.ended)
    else:
        before(me, task)


def _has_ended(world: World, thread: Any, timeout: float | None) -> bool | None:
    """Wait for a thread's end, and say whether that has come. None: it is not one of this run's."""
    me, main = world.engine.current, world.main_task
    if (
        main is not None
        and thread is world.main_thread
        and thread is not threading.current_thread()
    ):
        _before_join(me, main, timeout)
        while not main.ended and wait(world, api.end_of(main), timeout) is not TIMED_OUT:
            pass
        return bool(main.ended)
    simulated = world.threads.get(thread)
    if (simulated is None and thread not in world.ended) or thread is threading.current_thread():
        return None
    if task := simulated.task if simulated else world.ended[thread]:
        _before_join(me, task, timeout)
    await_thread(world, thread, timeout)
    if thread in world.threads and not world.threads[thread].stack.dismissed:
        return False
    if task and (watch := watch_of(world.engine)):
        watch.observer.join(me, task)
    world.ended[thread] = None  # from here on, there is nothing to race with
    with unsimulated():  # Python has a few last things to do on it
        Thread.join(thread, EXIT_TIME)
    return True


@simulate(Thread, "join")
def join(engine: Engine, real: Any, thread: Any, timeout: float | None = None) -> None:
    seconds = None if timeout is None else max(timeout, 0)
    if _has_ended(world_of(engine), thread, seconds) is None:
        for_real(real, thread, timeout)


@simulate(Thread, "is_alive")
def is_alive(engine: Engine, real: Any, thread: Any) -> bool:
    has_ended = _has_ended(world_of(engine), thread, 0)
    return bool(for_real(real, thread)) if has_ended is None else not has_ended


@simulate(_thread, "start_new_thread", "start_new")
def start_bare(engine: Engine, real: Any, function: Any, args: Any, kwargs: Any = None, /) -> Any:
    if not callable(function) or type(args) is not tuple or not isinstance(kwargs, dict | None):
        return real(function, args, kwargs)  # for its error
    thread = _Unlisted(partial(function, *args, **kwargs or {}))
    return _start(engine, lambda life: real(life, ()), thread, BareThread)


@simulate(_thread, "_count")
def count_threads(engine: Engine, real: Any) -> int:
    """The real count has the run's own helpers in it, which come and go."""
    others = {*threading.enumerate(), *world_of(engine).threads} - {threading.main_thread()}
    return sum(type(thread).__name__ != "_DummyThread" for thread in others)


@simulate(threading, "_newname")
def new_name(engine: Engine, real: Any, template: str) -> str:
    """Each run numbers its threads from 1, so that it can be repeated."""
    return template % next(world_of(engine).thread_numbers)


def _refuse_join(thread: Thread, timeout: float | None = None) -> None:
    if timeout is None:
        raise RuntimeError(
            f"{thread.name} is a simulated thread, and its run is not going on: "
            "join it from a tasklet, or continue the run"
        )
    Thread.join(thread, timeout)


def _follow_scope(engine: Engine, on: bool) -> None:
    """Outside its scheduler, as in a later cell, a join of a simulated thread could only hang."""
    world = engine.host.world
    for thread in [*world.threads] if world is not None and not engine.running else ():
        own = vars(thread)
        if not on and getattr(type(thread), "join", None) is Thread.join:
            own.setdefault("join", partial(_refuse_join, thread))
        elif getattr(own.get("join"), "func", None) is _refuse_join:
            del own["join"]


patches.SCOPES.append(_follow_scope)
patches.replace_method(Thread, "start", _starting)
