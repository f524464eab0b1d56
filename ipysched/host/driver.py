"""Makes an engine, enters its loop from outside, and tears it down."""

from _thread import get_ident
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from ..kernel import lifecycle
from ..kernel.checks import TICKS, count_of, span_of, ticks_of
from ..kernel.choices import Chooser
from ..kernel.clock import NEVER, Clock
from ..kernel.engine import Engine, here
from ..kernel.errors import LimitExceeded, TaskletExit
from ..kernel.here import set_default
from ..kernel.limits import Limits
from ..kernel.policy import Policy
from ..kernel.sites import locate, mark_bases
from ..policies.bands import Strict
from ..trace.recorder import Mark, Recorder
from ..trace.stops import LIMITS, Stop
from ..trace.text import error_text
from ..trace.trace import Trace
from . import patches, unawaited  # noqa: F401 - it puts its patch in place
from .collector import collector
from .interrupts import Guard
from .output import Redirected, follow_cell, overheard, rejoin_cell, unwinding_streams
from .seeds import Seed

KILL_TRIES = 10
SECONDS_TO_DIE = 1.0


class Host:
    """One engine's contact with the real world. `kernel.engine.Host` gives the contract."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.standing = False
        self.facade: Any = None  # the public Scheduler
        self.ring: Any = None  # if it is standing, the Stackless scheduler that drives it
        self.seed = None if engine.dice.seed is None else Seed(engine.dice.seed)
        self.world: Any = None  # what stdlib/ keeps of its threads, locks and clocks
        self.asyncio: Any = None  # and of its event loops
        self.other_loop: Any = None  # the running loop of whichever side is not running
        self.real_threads = False  # `threading` and `time` stay as they are
        self.exiting = False  # the process is, so a daemon thread's loop is not to go on
        self.end = -1, 0.0  # the length of the trace and the time, if the clock has gone past that
        self.began_at = 0.0  # the time when run() was last called
        self.on_interrupt: Any = None  # the program's own handler of SIGINT, kept over a pause
        self.stacks: Any = None  # the module, once a stack has been needed
        lifecycle.use_greenlets(engine, self._use_stacks)
        self.baton: Any = None  # once the run has a thread
        self.builder: Any = None  # the greenlet on which a model is being made, if it has its own
        self.cell = 0  # counts the cells that the run's output has gone to
        self.is_script = False  # it runs a whole program, which is the process's own
        self.is_trial = False  # it is one of an experiment's runs, which nobody will resume
        self.redirected: Redirected | None = None

    def current_stack(self) -> Any:
        """Return the running greenlet or simulated thread, or None if no stack has been needed."""
        baton = self.baton
        if baton is not None and baton.holder is not baton.home:
            return baton.holder
        return None if self.stacks is None else self.stacks.getcurrent()

    def alive(self) -> dict[Any, None]:
        """Return the tasklets, threads and asyncio tasks that have not ended."""
        tasks = self.engine.roster.tasks
        return tasks if self.asyncio is None else tasks | dict.fromkeys(self.asyncio.actors())

    def switch_to(self, stack: Any) -> None:
        (self.switch_at_home if self.baton is None else self.baton.switch_to)(stack)

    def switch_at_home(self, stack: Any) -> Any:
        return self.engine.start_stack() if stack is None else self.stacks.switch(stack)

    def has_turn(self) -> bool:
        """Say whether the calling thread is the one of the run's that may use the kernel now."""
        return get_ident() == (
            self.engine.thread if self.baton is None else self.baton.holder.ident
        )

    def _use_stacks(self) -> Any:
        self.load_stacks()
        return self.engine.start_stack()

    def load_stacks(self) -> None:
        from . import stacks

        self.stacks = stacks
        lifecycle.use_greenlets(self.engine, stacks.mine.carriers.start)

    def enter(self, job: Any) -> None:
        """From outside the loop, run from a job on, until the loop stops."""
        engine = self.engine
        lifecycle.make_current(engine, job)
        if self.stacks is None:
            with suppress(ImportError):  # async tasklets can do without
                self.load_stacks()
        if self.stacks is None:
            while job.is_async:
                job = job.run(None)
        if job is not engine.outside:
            if self.stacks is None:
                self.load_stacks()
            lifecycle.return_to(engine, self.stacks.getcurrent())
            self.switch_to(job.stack)

    def can_freeze(self) -> bool:
        """Say whether the calling code is the current job's, on a stack of its own."""
        engine = self.engine
        if self.stacks is None or engine.current is engine.outside or not self.has_turn():
            return False
        stack = self.current_stack()
        stepped = engine.current.is_async and stack is not engine.outside.stack
        return bool(stepped or stack is engine.current.stack)

    def freeze(self, stop: Stop) -> None:
        engine = self.engine
        if self.stacks is None:
            if stop.cause in LIMITS:
                raise LimitExceeded(f"{engine.current.name} cannot go on: {stop.reason}")
        elif self.baton is not None and self.baton.puts_off(stop):
            engine.withdraw_request()
            lifecycle.restate_stop(engine, None)
        elif not self.standing:
            me = engine.current
            lifecycle.freeze(engine, stop)
            rejoin_cell(engine.context)
            me.raise_error()
            if engine.closing:  # an asyncio task is on the stack of the one that is being ended
                raise TaskletExit

    def handle_signals(self) -> None:
        """Python does that on the way into any function that is not compiled."""

    def is_unwinding(self, error: BaseException) -> bool:
        return self.stacks is not None and isinstance(error, self.stacks.GreenletExit)

    def allow_for(self, tasklets: int) -> None:
        collector.allow_for(tasklets)

    def admit(self, task: Any, foreign: Any) -> bool:
        return patches.Inside.admit is not None and patches.Inside.admit(task, foreign)

    def run_at_once(self, task: Any) -> None:
        engine, dispatch, roster = self.engine, task.dispatch, self.engine.roster
        if engine.frozen is not None or engine.resuming or dispatch.free <= 0 or engine.closed:
            return
        stop, newcomers = engine.stop, dict(roster.newcomers)
        lifecycle.pick_next(task)
        try:
            drive(engine, until=None if engine.wall else engine.clock.now, steps=1)
        finally:
            roster.newcomers.clear()
            roster.newcomers.update(newcomers)
        if engine.failure is not None:
            raise engine.failure
        lifecycle.restate_stop(engine, stop)


mark_bases(Host.enter)


def new_engine(
    policy: Policy | None = None,
    *,
    workers: int = 1,
    seed: int | None = None,
    wall: bool = False,
    trace: bool = True,
    limits: Limits = Limits(),  # noqa: B008 - frozen
    chooser: Chooser | None = None,
    recorder: Recorder | None = None,
) -> Engine:
    clock = _wall_clock() if wall else Clock()
    recorder = Recorder(trace, limits.detail) if recorder is None else recorder
    return Engine(policy or Strict(), workers, clock, recorder, limits, Host, seed, chooser)


def _wall_clock() -> Clock:
    from .wall import WallClock  # it needs ctypes, which is slow to import

    return WallClock()


def _threads_own() -> Engine:
    if patches.inside.engine is not None and "engine" in vars(here):
        return here.engine  # the thread was absent from a run, and has now had its turn back
    engine = new_engine()
    lifecycle.make_implicit(engine)
    return engine


def _seed_numpy(module: object) -> None:
    if (engine := patches.inside.engine) and (seed := engine.host.seed) and seed.loans is not None:
        seed.cover()


set_default(_threads_own)
patches.AFRESH["numpy.random"] = _seed_numpy


@contextmanager
def entered(engine: Engine) -> Iterator[None]:
    """Make an engine the current one, with its patches, and its random numbers if it has a seed."""
    engine.check_thread()
    seed, previous, here.engine = engine.host.seed, here.engine, engine
    outer = patches.enter(engine)
    try:
        with nullcontext() if seed is None else seed.applied(lambda: not engine.closed):
            yield
    finally:
        patches.leave(outer)
        here.engine = previous


def leave(engine: Engine) -> None:
    """If the calling code has joined the run as its main thread, have it step out again."""
    if engine.host.world is not None and engine.host.world.main is not None:
        engine.host.world.main.leave()


def drive(
    engine: Engine,
    until: float | None = None,
    steps: int | None = None,
    seconds: float | None = None,
    ends_spares: bool = False,
) -> None:
    """Run until it stops. `engine.stop` then says why, and `engine.failure` holds any exception.

    With `ends_spares`, a run that is over takes libraries' idle threads with it.
    """
    engine.check_idle()
    if engine.closed:
        raise RuntimeError("this scheduler has been closed: call run() inside its `with` block")
    last_tick = NEVER if until is None else ticks_of(until, "until")
    last_step = NEVER if steps is None else engine.steps + count_of(steps, "steps")
    guard = Guard(engine, None if seconds is None else span_of(seconds, "seconds"))
    lifecycle.allow(engine, last_tick, last_step)
    if engine.host.end[0] not in (-1, len(engine.recorder)):  # it has been given more since its end
        engine.host.end = -1, 0.0
        engine.patience.stop_counting()
    before = engine.steps, end_of(engine)
    with guard, entered(engine), overheard(engine):
        follow_cell(engine)
        engine.roster.newcomers.clear()
        watch = engine.choices and engine.choices.watch
        with _driving(engine), watch.running() if watch else nullcontext():
            engine.host.enter(lifecycle.first_actor(engine))
    _conclude(engine, last_tick, before, ends_spares)


def _conclude(engine: Engine, last_tick: int, before: tuple[int, float], ends_spares: bool) -> None:
    stop = engine.stop
    assert stop is not None
    if engine.failure is not None and stop.cause == "error":
        engine.failure.add_note(f"Raised {stop.facts[0]}, at time {stop.facts[2]}.")
    nothing_new = engine.steps == before[0] and engine.clock.now == engine.host.began_at
    end = before[1] if nothing_new else engine.clock.now
    is_over = engine.failure is None and (stop.status != "paused" or stop.cause == "until")
    if ends_spares and is_over and engine.host.world is not None:
        engine.host.world.end_spares()
    if stop.status in ("finished", "blocked") and not engine.wall:
        # What comes next is dated at `until`, but the run keeps the time of its end.
        if last_tick != NEVER:
            engine.move_to(last_tick)
        engine.host.end = len(engine.recorder), end


def end_of(engine: Engine) -> float:
    """Return the time of the run's end so far."""
    length, time = engine.host.end
    return float(time) if length == len(engine.recorder) else engine.clock.now


@contextmanager
def _driving(engine: Engine) -> Iterator[None]:
    engine.host.began_at = engine.clock.now
    lifecycle.start_running(engine)
    patches.turn(engine)
    try:
        yield
    finally:
        patches.turn(engine)
        lifecycle.stop_running(engine)


def blame_model(engine: Engine, error: BaseException) -> None:
    """Fail a run for what its model raised after running it, unless a tasklet has failed it."""
    if engine.stop is None or engine.stop.status != "failed":
        engine.abort(error, "after the tasklets had run")
        engine.take_failure()


def snapshot(engine: Engine, stop: Stop | None = None, since: Mark | None = None) -> Trace:
    """Return the trace so far, or the piece of it since a mark."""
    tasks, recorder, loops = engine.host.alive(), engine.recorder, engine.host.asyncio
    frozen, world = engine.frozen, engine.host.world
    last_places = {}
    if frozen is not None and frozen in tasks and recorder.recording:
        place = recorder.place_of(locate(frozen, frozen.stack.gr_frame))
        last_places = {frozen.id: place} if place else {}
    return engine.recorder.snapshot(
        stop or engine.stop or Stop("paused", "not started"),
        since=since,
        now=end_of(engine),
        steps=engine.steps,
        wall=engine.wall,
        rounded=engine.clock.rounded,
        stuck=frozenset(task.id for task in engine.roster.stuck()),
        last_places=last_places,
        unseen=[*(world.unseen if world else ()), *(loops.unseen() if loops else ())],
        dues={task.id: due / TICKS for task in tasks if (due := task.gives_up) is not None}
        | ({} if loops is None else loops.dues()),
    )


class Abandoned(str):
    """The complaint about a tasklet that would not end, and so has leaked."""


def close(engine: Engine) -> list[str]:
    """End every tasklet and handler, unrecorded. Return a complaint for each that ended badly.

    A parked greenlet is never collected, so each has to be unwound.
    """
    if engine.closed:
        return []
    leave(engine)
    engine.check_idle()
    roster, host = engine.roster, engine.host
    if host.world is not None and host.world.main is not None:
        host.world.main.retire()
    started, complaints = lifecycle.begin_closing(engine), []
    with entered(engine) if started or roster.on_close else nullcontext():
        if started:
            with _driving(engine), unwinding_streams(engine):
                complaints = [text for actor in started if (text := _unwind(engine, actor))]
        while roster.on_close:
            try:
                roster.on_close.popitem()[0].close()
            except Exception as error:
                complaints.append(f"closing a cooperation's resource raised {error_text(error)}")
        lifecycle.mark_closed(engine)
    lifecycle.release_all(engine)
    if host.world is not None:
        complaints += host.world.complaints
    if host.baton is not None:
        host.baton.engine = host.baton.on_signal = None  # a spare greenlet may still refer to it
    return complaints


def _unwind(engine: Engine, actor: Any) -> str | None:
    # One that was caught in the middle of its code may swallow the kill and spin on.
    spins = actor is engine.frozen
    for _ in range(KILL_TRIES):
        if actor.ended or not (actor.can_wait or actor.stack is not None):
            return None
        if getattr(actor.stack, "lost", False):
            return Abandoned(
                f"{actor.name} is stuck in a real call, and could not be ended. "
                "Its thread will end if the call returns."
            )
        lifecycle.prepare_unwinding(actor)
        with Guard(engine, SECONDS_TO_DIE / KILL_TRIES) if spins else nullcontext():
            engine.host.enter(actor)
        if engine.failure is not None:
            return f"{actor.name} raised {error_text(engine.failure)} while it was being ended"
    if actor.ended:
        return None
    import ctypes

    # If this were finalised, it would swallow that too, and hang Python's exit.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(actor.stack or actor.body))
    return Abandoned(
        f"{actor.name} would not end, and was abandoned: it swallows TaskletExit. "
        "Write `except Exception:` in place of a bare `except:`."
    )
