"""Starts, continues and ends the runs of the notebook's scheduler."""

import re
import sys
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from inspect import CO_COROUTINE
from math import inf
from typing import Any

from IPython.core.error import UsageError

from .. import stackless
from ..host.driver import blame_model
from ..kernel.errors import LimitExceeded
from ..kernel.limits import MOST_ASYNC, MOST_PLAIN, Limits
from ..run import Run
from ..scheduler import Scheduler
from ..stackless.notebook import mark as mark_stackless
from ..stdlib.main_thread import Build
from ..trace.stops import INTERRUPTED
from ..trace.text import clock_text
from ..views.progress import Progress
from .cells import Cells
from .definitions import Definition
from .headings import lines_above
from .names import read_by
from .syntax import RUN_SCHEDULER
from .values import policy_from

BUDGET = Limits(steps=1_000_000, printed=1_000_000)
_AT_THE_START = ("policy", "seed", "clock", "replay", "no_trace")


def idle_scheduler() -> Scheduler:
    """Return the notebook's scheduler, once it has stopped playing in the background."""
    from .live.player import stop

    scheduler = Scheduler.current()
    scheduler.engine.check_idle()
    stop(scheduler)
    return scheduler


def _stackless_progress() -> object:
    """Return something that differs once more Stackless code has run in ordinary cells."""
    run = stackless.recent_run()
    # A program that has ended keeps one Run. One that goes on gives a new Run, with more steps.
    return run if run is None or run is stackless.recent_run() else run.steps


def _has_model(definitions: list[Definition]) -> bool:
    made = Scheduler.current().engine.roster.newcomers or stackless.getruncount() > 1
    return bool(made) or any(each.body for each in definitions)


def _check_room(definitions: list[Definition], limits: Limits) -> None:
    """Refuse too many tasklets before the last run is ended for them."""
    counts = {MOST_PLAIN: 0, MOST_ASYNC: 0}
    for each in definitions:
        if each.kind == "tasklet" and each.body is not None:
            is_async = each.body.code.co_flags & CO_COROUTINE
            counts[MOST_ASYNC if is_async else MOST_PLAIN] += each.count or 1
    total = sum(counts.values())
    for most, count in ({limits.tasklets: total} if limits.tasklets else counts).items():
        if count > most:
            raise UsageError(
                f"{count:,} tasklets are defined, and the limit is {most:,}: "
                f"lower a --count, or add `--limit tasklets={total}`"
            )


def _complain(complaints: list[str]) -> None:
    for complaint in complaints[:3]:
        print(f"From the last run: {complaint}", file=sys.stderr)
    if len(complaints) > 3:
        print(f"There are {len(complaints) - 3:,} more like these.", file=sys.stderr)


def _say_where(run: Run) -> None:
    from ..analysis.facts.whereabouts import busiest_lately, whereabouts

    for line in whereabouts(run.history, busiest_lately(run.history)):
        print(line, file=sys.stderr)


def _advance_with_progress(scheduler: Scheduler, until: float | None, steps: int | None) -> None:
    """Do as `scheduler.advance` does, with a progress bar if it takes long."""
    engine = scheduler.engine
    first, began = engine.steps, engine.clock.now
    length = until - began if until is not None and until > began else inf

    def read() -> tuple[float, str]:
        now = round(engine.clock.now, 3)
        share = max(0.0, (now - began) / length, (engine.steps - first) / (steps or inf))
        text = f"time {clock_text(now)}, {engine.steps:,} steps"
        if engine.request is INTERRUPTED:
            text = f"{engine.current.name} is in a call, and will pause when that returns"
        return min(1.0, share), text

    with Progress(1.0 if steps or length < inf else None, "Running") as bar, bar.watching(read):
        scheduler.advance(until, steps)


class Runs:
    """The notebook's scheduler, as `%run_scheduler` drives it."""

    def __init__(self, cells: Cells) -> None:
        self.cells, self.notebook = cells, cells.notebook
        self.limits: dict[str, Any] = {}  # those that the user has set for this run
        self.half_built = False
        self.built_from: list[Definition] = []
        self.top: Top | None = None  # where a pass began, until that comes to its first run
        self.stackless_seen: object = None  # how far Stackless code had got at the last run

    def run(self, options: dict[str, Any]) -> Any:
        """Do what a line of `%run_scheduler` asks, and return what its cell shows."""
        scheduler, notebook = Scheduler.current(), self.notebook
        scheduler.engine.check_idle()
        notebook.adopt_settings()
        names = read_by([*notebook.definitions.values()])
        scheduler._noting = partial(notebook.leftovers.noting, notebook.namespace, names)
        with scheduler._noting():
            return self._advance(options)

    def _advance(self, options: dict[str, Any]) -> Any:
        from .live.run import play

        scheduler = self._resume(options) if options["continue"] else self._start(options)
        until, steps = options["until"], options["steps"]
        self.stackless_seen = _stackless_progress()
        if options["live"]:
            self.notebook.note_settings(settled=False)
            return play(scheduler, until=until, steps=steps)
        try:
            _advance_with_progress(scheduler, until, steps)
        except LimitExceeded as error:
            if error.limit:
                error.add_note(f"In a notebook, write `%run_scheduler --limit {error.limit}=N`.")
            raise
        finally:
            self.notebook.note_settings()
            run = scheduler.snapshot()
        if run.trace.cause == "interrupt" and run.trace.recorded:
            _say_where(run)
        if scheduler._replayer is not None:
            scheduler.last_run = run = self._checked_again(run, scheduler._replayer.token)
        return run

    def _checked_again(self, run: Run, token: Any) -> Run:
        """At the end of a replay, call the check that had failed, if the notebook has it."""
        from ..trials.trial import rechecked

        check = self.notebook.namespace.get(token.check)
        ended = run.status == "finished" or (run.trace.cause == "until" and run.now == token.until)
        return rechecked(run, check) if ended and callable(check) else run

    def _limits(self, options: dict[str, Any]) -> Limits:
        budget = BUDGET if options["steps"] is None else replace(BUDGET, steps=None)
        earlier = self.limits if options["continue"] else {}
        return replace(budget, **earlier | (options["limit"] or {}))

    def _resume(self, options: dict[str, Any]) -> Scheduler:
        for option in map(RUN_SCHEDULER.option, _AT_THE_START):
            if options[option.name] is not option.default:
                raise UsageError(
                    f"{option.flag} cannot change in the middle of a run: "
                    "leave it out, or leave out --continue to start again"
                )
        scheduler = Scheduler.current()
        if self.half_built or not (scheduler.engine.stop or scheduler.last_run):
            raise UsageError("there is no run to continue: leave out --continue to start one")
        if options["until"] is not None and options["until"] < scheduler.now:
            raise UsageError(
                f"--until is an absolute time, and the clock is at {scheduler.now:g} already: "
                "give a later time, or leave out --continue to start again"
            )
        idle_scheduler().limits = self._limits(options)
        self.limits |= options["limit"] or {}
        for old in self.built_from:
            new = self.notebook.definitions.get(old.name)
            if old.body and (new is None or new.body is None or new.body.source != old.body.source):
                print(
                    f"The cell `{old}` has changed since this run began, and the run goes on with "
                    "the old code. To use the new, leave out --continue.",
                    file=sys.stderr,
                )
        return scheduler

    def prepare(self) -> None:
        """Settle what the model is, for a run or an experiment that is about to start."""
        Scheduler.current().engine.check_idle()
        top, self.top = self.top, None
        if self.cells.prepare_run() and top is not None:
            top.clear_what_is_older()

    def _start(self, options: dict[str, Any]) -> Scheduler:
        notebook, limits = self.notebook, self._limits(options)
        policy = policy_from(options["policy"], notebook.namespace)
        self.prepare()
        notebook.check_variables()
        definitions = notebook.model
        _check_room(definitions, limits)
        if options["replay"] is not None and not _has_model(definitions):
            raise UsageError(
                "nothing is defined, so there is nothing to replay: a token holds only an order. "
                "Run the cells that define the model first"
            )
        settings = {
            "policy": policy,
            "seed": options["seed"] or 0,
            "clock": options["clock"] or "virtual",
            "trace": not options["no_trace"],
            "limits": limits,
            "replay": options["replay"],
        }
        scheduler = idle_scheduler()
        with ExitStack() as block:
            try:
                _complain(block.enter_context(scheduler.restart(**settings)))
            except ValueError as error:  # the token; the old run is untouched
                raise UsageError(f"%run_scheduler --replay: {error}") from None
            self.limits, self.half_built = options["limit"] or {}, True
            self.built_from = definitions
            of_token = scheduler._replayer and scheduler._replayer.token.policy

            def build() -> None:
                notebook.build(definitions, keep_policy=bool(options["policy"] or of_token))
                stackless.join_run()

            try:
                Build(scheduler.engine, build)
            except Exception as error:
                blame_model(scheduler.engine, error)
                raise
            finally:
                notebook.note_settings()
            self.half_built = False
        return scheduler

    def end(self) -> None:
        """End every tasklet and agent, also those that were waiting to join the next run."""
        scheduler = idle_scheduler()
        mark_stackless()()
        scheduler.engine.roster.newcomers.clear()
        self.restart(scheduler)

    def restart(self, scheduler: Scheduler) -> None:
        with scheduler.restart() as complaints:
            _complain(complaints)
        self.limits, self.half_built, self.built_from = {}, False, []
        self.stackless_seen = _stackless_progress()

    def latest(self) -> Run | None:
        """Return the present state of what ran last: the scheduler, or Stackless code in a cell."""
        recent, scheduler = stackless.recent_run(), Scheduler.current()
        if recent is not None and _stackless_progress() != self.stackless_seen:
            return recent
        return scheduler.snapshot() if scheduler.engine.stop else None


class Top:
    """The start of a cell that may be the first of a pass from the top of the notebook."""

    def __init__(self, runs: Runs) -> None:
        self.runs, self.serial = runs, runs.cells.mark()
        engine = self._engine = Scheduler.current().engine
        self._older, self._stop = [*engine.roster.newcomers], engine.stop
        self._end_stackless = mark_stackless()
        self._words: set[str] = set()  # in the ordinary cells since, which may have set them

    def note_cell(self, text: str) -> None:
        if lines_above(text) is None:
            self._words.update(re.findall(r"\w+", text))

    def clear_what_is_older(self) -> None:
        """Take away the tasklets and the variables of `%%setup` that a new kernel lacks."""
        self.runs.notebook.forget_set_up(spared=self._words)
        self._end_stackless()
        for newcomer in self._older:
            self._engine.roster.newcomers.pop(newcomer, None)

    def end_older_run(self) -> None:
        if Scheduler.current().engine is self._engine and self._engine.stop is self._stop:
            self.runs.restart(idle_scheduler())
