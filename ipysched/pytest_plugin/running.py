"""Runs a test's model once, and says in the test's own lines why it could not end."""

from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

import pytest

from ..analysis.facts.whereabouts import whereabouts
from ..host import driver
from ..run import Run
from ..scheduler import Scheduler
from ..stdlib.main_thread import Build
from ..stdlib.script import let_time_pass
from ..stdlib.world import world_of

STEPS = 1_000_000
SLICE = 3.0  # real seconds for which a test may be busy before the clock follows a real one
PACE = 0.02  # real seconds between the moves of the clock then
MOST_LISTED = 20  # threads and tasks


class Ending(NamedTuple):
    run: Run
    error: BaseException | None  # that the run raised, or that says why it could not end
    complaints: list[str]  # about the threads that were ended with it


def run_to_end(
    model: Callable[[], object], until: float | None = None, steps: int = STEPS, **options: Any
) -> Ending:
    """Run a model in a new scheduler with these options, and close that."""
    error = None
    with Scheduler(**options) as scheduler:
        engine = scheduler.engine
        try:
            Build(engine, model)
            if engine.roster.tasks:  # a test that is skipped never joins the run
                _advance(scheduler, until, steps)
        except KeyboardInterrupt:
            raise
        except BaseException as raised:  # pytest's failures are no Exception
            error = raised
        run = scheduler.snapshot()
        world_of(engine).note_services()
        complaints = driver.close(engine)
    is_at_until = run.trace.cause == "until" and not run.trace.stuck
    if error is None and run.steps and run.status != "finished" and not is_at_until:
        error = failure(_why_not_ended(run))
    if error is None and run.token is not None:  # as in the search that has made the token
        unseen = [repr(each) for each in run.findings if each.kind == "unseen exception"]
        error = failure("\n".join(unseen)) if unseen else None
    return Ending(run, error, complaints)


def _advance(scheduler: Scheduler, until: float | None, steps: int) -> None:
    """Run it. If it polls without sleeping, let time pass, as `ipysched run` does."""
    engine, seconds = scheduler.engine, SLICE
    while True:
        tick, before = engine.clock.tick, engine.steps
        scheduler.advance(until, steps - engine.steps, seconds)
        assert engine.stop is not None
        if engine.stop.cause != "real time":
            return
        if engine.clock.tick > tick:
            seconds = SLICE
        elif engine.steps > before and engine.choices is None:
            let_time_pass(engine, SLICE, seconds := PACE)


def failure(text: str) -> BaseException:
    """Return an error that pytest shows as its text alone."""
    return pytest.fail.Exception(text, pytrace=False)


def _why_not_ended(run: Run) -> str:
    if "livelock" in run.trace.remarks:
        return f"Livelock: {run.trace.remarks['livelock']}"
    lines = [repr(finding) for finding in run.findings if finding.blocks]
    if run.status == "paused" and not run.trace.stuck:
        lines = [f"The test did not end within {run.steps:,} steps, at time {run.now:g}."]
    places = islice(whereabouts(run.history, range(1, len(run.history.names))), MOST_LISTED)
    return "\n".join([*(lines or [f"The test is blocked: {run.reason}."]), "", *places])
