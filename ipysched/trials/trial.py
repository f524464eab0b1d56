"""One quiet run of a model, on a scheduler of its own."""

import inspect
import io
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from ..functions import function_name
from ..host import driver
from ..host.interrupts import Guard
from ..kernel.policy import Policy
from ..policies.names import BUILT_IN
from ..run import Run
from ..scheduler import Scheduler
from ..stdlib.main_thread import Build
from ..trace.places import without_scheduler
from ..trace.stops import ASKED, INTERRUPTED
from ..trace.text import brief, error_text

Model = Callable[..., Any]

# A run takes over `random` and `sys.stdout`, which an executor's threads share.
_one_at_a_time = threading.RLock()


class NotRepeatable(RuntimeError):
    """A model behaved differently in two runs with the same seed and the same choices."""


class _Nowhere(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


_NOWHERE: Any = _Nowhere()


@dataclass
class Trial:
    """A run that has stopped, and has not been torn down yet."""

    scheduler: Scheduler
    build: Build | None = None
    status: str = "failed"
    reason: str = ""
    error: BaseException | None = None

    @property
    def returned(self) -> Any:
        """What the model has returned, if it has."""
        return self.build and self.build.result

    @property
    def cut(self) -> bool:
        """True if a limit stopped it, so that nobody knows how it would have ended."""
        stop = self.scheduler.engine.stop
        return stop is not None and stop.status == "paused" and stop.cause not in ASKED

    def run(self) -> Run:
        return self.scheduler.last_run or self.scheduler.snapshot()

    def advance(self, until: float | None) -> None:
        """Run on, and keep what that raises."""
        self.scheduler.last_run = None
        try:
            self.status, self.reason = self.scheduler.advance(until)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # pytest's failures are no Exception
            self.fail(error)
        if self.scheduler.engine.request == INTERRUPTED:
            raise KeyboardInterrupt

    def fail(self, error: BaseException) -> None:
        stop = self.scheduler.engine.stop
        self.error = error.with_traceback(without_scheduler(error.__traceback__))
        self.status, self.reason = "failed", stop.reason if stop else ""


@contextmanager
def trial(
    model: Callable[[], Any],
    until: float | None,
    policy: Policy,
    prepare: Callable[[Any], object] | None = None,
    **options: Any,
) -> Iterator[Trial]:
    """Build a model and run it. What building raises is raised; what running raises is kept.

    A Stackless program runs itself as it is built, and what it raises after that is kept too.
    """
    built_in = type(policy) in BUILT_IN.values()
    scheduler = Scheduler(policy if built_in else deepcopy(policy), **options)
    engine = scheduler.engine
    engine.host.is_trial = True
    if prepare is not None:
        prepare(engine)
    # An interrupt in the set-up or the teardown would be lost, or leave the output silenced.
    with Guard(), _one_at_a_time, redirect_stdout(_NOWHERE), driver.entered(engine):
        try:
            ended = Trial(scheduler)
            try:
                ended.build = Build(engine, model)
            except BaseException as error:
                if not engine.steps or isinstance(error, KeyboardInterrupt):
                    raise
                # It has run its tasklets itself, as with `stackless.run()`.
                driver.blame_model(engine, error)
                ended.fail(error)
                scheduler.snapshot()
            if len(engine.recorder.names) == 1 and not engine.roster.newcomers:
                raise ValueError(
                    "the model made no tasklet or agent: it should call spawn() or arrivals(), or "
                    "make agents, and neither make a Scheduler nor run one"
                )
            if ended.error is None:
                ended.advance(until)
            yield ended
        finally:
            # Clean-up that fails in a run cut short is no news, but a leak in every run is.
            for complaint in driver.close(engine):
                if isinstance(complaint, driver.Abandoned):
                    warnings.warn(complaint, RuntimeWarning, stacklevel=1)


def check_model(model: object) -> None:
    """Refuse what cannot be a model."""
    if not callable(model):
        raise TypeError(
            f"a model is a function that builds tasklets and agents, not {brief(model)}: "
            "pass the function without calling it"
        )
    _check_plain(model, "a model", ". Write one that starts it with spawn() or asyncio.run()")


def _check_plain(function: Any, what: str, remedy: str = "") -> None:
    """Refuse a function whose call would run none of its code."""
    kinds = inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction
    if any(is_kind(function) for is_kind in kinds):
        raise TypeError(
            f"{function_name(function)} uses `yield` or `async`, but {what} is a plain function"
            + remedy
        )


def wants_run(function: Any, what: str) -> bool:
    """Say whether a user's function takes the Run, or no argument."""
    if not callable(function):
        raise TypeError(f"{what} must be a function, not {brief(function)}")
    _check_plain(function, what)
    try:
        signature = inspect.signature(function)
    except ValueError:  # a built-in, such as a list's append
        return True
    first = next(iter(signature.parameters.values()), None)
    # `lambda state=state: …` binds a value, and is not asking for the run.
    wanted = first is not None and (
        first.name == "run" or (first.default is first.empty and first.kind != first.VAR_KEYWORD)
    )
    try:
        signature.bind(*[None] * wanted)
    except TypeError:
        raise TypeError(
            f"{what} must take the Run or nothing, but {function_name(function)} takes {signature}"
        ) from None
    return wanted


def ask(
    check: Callable[..., Any], run: Callable[[], Run] | None
) -> tuple[bool, BaseException | None]:
    """Call a check, with the run if it takes one. Return whether it passed, and what it raised."""
    try:
        verdict = check() if run is None else check(run())
        return verdict is None or bool(verdict), None
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return False, error.with_traceback(without_scheduler(error.__traceback__))


def failed(run: Run, error: BaseException | None) -> Run:
    """Return a run as one whose check has failed, by an exception or by a false value."""
    how = "returned a false value" if error is None else f"raised {error_text(error)}"
    return run._amended(status="failed", cause="check", reason=f"the check {how}")


def rechecked(run: Run, check: Callable[..., Any]) -> Run:
    """Return a replayed run with the verdict that a check gives now."""
    passed, error = ask(check, (lambda: run) if wants_run(check, "a check") else None)
    return run._amended(reason="the check passes now") if passed else failed(run, error)
