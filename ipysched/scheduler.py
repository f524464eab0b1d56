"""The public scheduler."""

from __future__ import annotations

import io
import logging
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, redirect_stdout
from typing import Any, ClassVar

from .host import driver
from .kernel import lifecycle
from .kernel.checks import count_of
from .kernel.choices import Chooser
from .kernel.clock import Alarm
from .kernel.engine import Engine, here
from .kernel.limits import Limits
from .policies.names import policy_of
from .run import Run
from .showing import showing
from .tasklets import Tasklet, handle_of, spawn
from .trace.stops import ASKED

CLOCKS = ("virtual", "wall")


class Scheduler:
    """Holds one model and its clock, and runs it.

    Build the model inside its `with` block, and call `run` there. The end of the block kills any
    tasklets that are left, which is not recorded.

    - `policy` decides who runs next on the dispatcher "main". The default takes the highest
      priority first.
    - `workers` is how many tasklets that dispatcher can have at work at once.
    - `seed` makes random numbers repeatable: those of every `stream`, and inside the block, those
      of `random` and `numpy.random`. Other real threads draw from generators of their own
      meanwhile.
    - `clock` is "virtual", or "wall" to have `work` and `sleep` really wait for that many seconds.
    - `trace=False` makes a run faster. It then keeps only its status, its time and its steps.
    - `limits` is a `Limits`, which says when a runaway model is stopped.
    - `replay` is a token from `explore`. That schedule is then repeated, with its seed, policy and
      `until`.

    `scheduler[name]` returns the living tasklet of that name. A scheduler and its channels belong
    to the thread that made them, and to the threads of its run. Any other gets `RuntimeError`.
    """

    __dir__ = showing("advance close current last_run limits now run snapshot spawn")

    #: The latest `Run`, or None. After an exception, it is the run up to that point.
    last_run: Run | None
    witness: ClassVar[deque[Run] | None] = None  # is given every Run, for `ipysched run --save`

    def __init__(
        self,
        policy: object = "strict",
        seed: int | None = None,
        clock: str = "virtual",
        trace: bool = True,
        limits: Limits | None = None,
        workers: int = 1,
        chooser: Chooser | None = None,
        replay: str | None = None,
    ) -> None:
        if str(clock).strip().lower() not in CLOCKS:
            raise ValueError(f"there is no clock {clock!r}: use virtual or wall")
        if not isinstance(limits, Limits | None):
            raise TypeError(f"`limits` must be a Limits, as in Limits(steps=100), not {limits!r}")
        replayer = None
        if replay is not None:
            from .exploring.replay import Replayer, Token

            token = Token.parse(replay)
            # The magics give seed 0 unless told, so that one cannot be taken for a wish.
            if seed not in (None, 0, token.seed):
                raise ValueError(f"this token replays seed {token.seed}, not {seed}: give no seed")
            if chooser is not None or clock.strip().lower() == "wall":
                raise ValueError("a replay needs the virtual clock, and makes every choice itself")
            policy, seed = token.policy_for(policy_of(policy)), token.seed
            chooser = replayer = Replayer(token)
        engine = driver.new_engine(
            policy_of(policy),
            workers=count_of(workers, "the number of workers", 1),
            seed=None if seed is None else count_of(seed, "a seed"),
            wall=clock.strip().lower() == "wall",
            trace=bool(trace),
            limits=limits or Limits(),
            chooser=chooser,
        )
        self._adopt(engine, replayer)
        if replayer is not None:
            replayer.prepare(engine)

    def _adopt(self, engine: Engine, replayer: Any = None) -> None:
        self.engine, self._replayer = engine, replayer
        self.last_run = None
        self._block = ExitStack()
        self._noting: Callable[[], Any] = nullcontext  # round the steps that a dashboard plays
        engine.host.facade = self

    @classmethod
    def current(cls) -> Scheduler:
        """Return the scheduler that `spawn` would use here.

        Outside any `with` block, that is a default one. In a notebook, the magics use it too.
        """
        engine = here.engine
        if engine.host.facade is None:
            cls.__new__(cls)._adopt(engine)
        scheduler: Scheduler = engine.host.facade
        return scheduler

    def __repr__(self) -> str:
        return f"<scheduler at time {self.now:g}, after {self.engine.steps:,} steps>"

    def __getitem__(self, name: str) -> Tasklet:
        """Return the living tasklet of this name, such as one that a `%%tasklet` cell made."""
        living = {task.name: task for task in self.engine.roster.tasks}
        if name not in living:
            from difflib import get_close_matches

            near = ", ".join(get_close_matches(str(name), living, 8, cutoff=0))
            hint = f"the nearest names are {near}" if living else "none is, so start a run first"
            raise KeyError(f"no tasklet named {name!r} is alive: {hint}")
        return handle_of(living[name])

    def __enter__(self) -> Scheduler:
        if self.engine.closed:
            raise RuntimeError("this scheduler has been closed: make a new one")
        self._block.enter_context(driver.entered(self.engine))
        return self

    def __exit__(self, *exception: object) -> None:
        with self._block:
            self.close()

    @property
    def now(self) -> float:
        """The time on the clock."""
        if self.engine.choices is not None:
            self.engine.choices.note_clock_read()
        return self.engine.clock.now

    @property
    def limits(self) -> Limits:
        """Its `Limits`. To go on past one, replace them while the run is paused."""
        return self.engine.budget.limits

    @limits.setter
    def limits(self, limits: Limits) -> None:
        lifecycle.set_limits(self.engine, limits)

    def spawn(self, function: Callable[..., Any], /, *args: Any, **options: Any) -> Tasklet:
        """Do as `ipysched.spawn` does, in this scheduler."""
        with driver.entered(self.engine):
            return spawn(function, *args, **options)

    def run(self, until: float | None = None, steps: int | None = None) -> Run:
        """Run the model, and return a `Run` that tells what happened.

        It stops at the model's end, at the time `until`, or after that many more `steps`. Ctrl+C
        pauses it too. A second call goes on from there. With `until`, the clock is left at that
        time even if the model finished earlier, so what you spawn next arrives then.

        An exception that a tasklet does not catch is raised here. The run up to it is then
        `last_run`. A tasklet cannot call `run`.
        """
        driver.leave(self.engine)
        if (
            len(self.engine.recorder.names) == 1
            and here.engine is not self.engine
            and here.engine.roster.newcomers
            and not self.engine.closed
        ):
            raise RuntimeError(
                "this scheduler is empty, because the tasklets were spawned outside it: "
                "spawn them inside `with Scheduler() as scheduler:`"
            )
        try:
            self.advance(until, steps)
        finally:
            if not self.engine.running and not self.engine.closed:
                run = self.snapshot()
        if run.status == "paused" and run.trace.cause not in ASKED:
            logging.getLogger("ipysched").warning("The run paused early: %s.", run.reason)
        return run

    def advance(
        self, until: float | None = None, steps: int | None = None, seconds: float | None = None
    ) -> tuple[str, str]:
        """Run for at most `seconds` of real time, and return `(status, reason)`.

        It is otherwise like `run`, but makes no `Run`. Call `snapshot` for one.
        """
        engine, replayer = self.engine, self._replayer
        driver.leave(engine)
        if replayer is not None:
            until, steps = replayer.bounds(engine, until, steps)
        driver.drive(engine, until, steps, seconds, ends_spares=engine.choices is None)
        if replayer is not None:
            replayer.review(engine)
        failure = engine.take_failure()
        if failure is not None:
            try:
                raise failure
            finally:
                del failure
        assert engine.stop is not None
        return engine.stop.status, engine.stop.reason

    def snapshot(self) -> Run:
        """Return the run so far, which also becomes `last_run`."""
        self.last_run = Run(driver.snapshot(self.engine), self)
        if replayer := self._replayer:
            self.last_run.token = str(replayer.token)
        if Scheduler.witness is not None:
            Scheduler.witness.append(self.last_run)
        return self.last_run

    def close(self) -> None:
        """Kill every tasklet that is left, as the end of the `with` block does."""
        for complaint in driver.close(self.engine):
            warnings.warn(complaint, RuntimeWarning, stacklevel=2)

    @contextmanager
    def restart(self, **options: Any) -> Iterator[list[str]]:
        """End the present run in silence, and begin another with a constructor's options.

        Build the model inside the block, which is given any complaints about the old run's end.
        What was made or sent since the scheduler last ran joins after it.
        """
        new = Scheduler(**options)
        old, engine = self.engine, new.engine
        driver.leave(old)
        old.check_idle()
        newcomers = {actor: join for actor, join in old.roster.newcomers.items() if not actor.ended}
        for actor in newcomers:
            old.roster.tasks.pop(actor, None)
            if isinstance(actor, Alarm):
                old.clock.cancel(actor)
        with redirect_stdout(io.StringIO()):
            complaints = driver.close(old)
        engine.host.facade, old.host.facade = self, None
        self.engine, self._replayer, self.last_run = engine, new._replayer, None
        if here.engine is old:
            here.engine = engine
        with driver.entered(engine):
            try:
                yield complaints
            finally:
                if old.implicit:
                    lifecycle.make_implicit(engine)
                engine.roster.newcomers.clear()
                for name, dispatcher in old.roster.declared.items() if newcomers else ():
                    if name != "main":
                        engine.roster.declared.setdefault(name, dispatcher)
                for newcomer, join in newcomers.items():
                    join(newcomer, engine)
