"""Searches the legal orders of a model for one that fails."""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from random import Random
from traceback import walk_tb
from typing import Any

from ..functions import function_name
from ..host import patches
from ..host.seeds import set_aside
from ..kernel.checks import count_of, time_of
from ..kernel.limits import Limits
from ..policies.names import policy_of
from ..run import Run
from ..trace.places import describe_place, is_users, source_line
from ..trace.text import clock_text, error_text
from ..trials.repeats import complaint, other_course, other_values
from ..trials.trial import Model, NotRepeatable, Trial, ask, check_model, failed, trial, wants_run
from ..views.progress import Progress
from .exploration import Exploration
from .lines import Lines
from .races.culprits import Ledger, marked, race_between
from .races.reduction import Guide, Tree
from .replay import Token, policy_text
from .shrink import fewest, shrink
from .strategies import Ambush, Follower, Frontier, Pct, Plan, Size, Walk, Witness
from .watch.scope import Scope
from .watch.tracing import DISPLACES
from .watch.watch import LAPS, Observer, Threaded, Watch

STEPS = 10_000
MOST_CUT = 100  # runs, if not one has ended
IN_ORDER_FIRST = 32  # runs of threads, before any is random
SHRINK_RUNS, SHRINK_STEPS = 1_000, 500_000
_REAL = "the run waited for something real, whose timing no schedule can vary"


@dataclass
class Outcome:
    """How one schedule went."""

    chooser: Follower
    steps: int
    fault: str | None = None  # its kind, which shrinking preserves
    error: BaseException | None = None
    cut: str | None = None  # the reason
    run: Run | None = None
    check: Any = None  # the one that failed
    overtime: bool = False  # it failed after `until`
    version: int = 2  # the lowest of a token that can hold it
    model_points: int | None = None  # at which the model's own code could have been interrupted
    laps: int = 0  # of the loops of the thread that made the most
    has_daemon_threads: bool = False


class Search:
    """One model under one seed, and the runs that are made of it."""

    default: Outcome  # of the default order, which is tried first

    def __init__(
        self,
        model: Model,
        check: Callable[..., Any] | None,
        seed: int,
        until: float | None,
        policy: object,
        steps: int,
        patience: int,
        scope: Scope,
        runs: int,
    ) -> None:
        check_model(model)
        self.model, self.check = model, check
        self.check_wants_run = check is not None and wants_run(check, "a check")
        self.traced = self.check_wants_run  # recording is the larger part of a short run's cost
        self.own_check_wants_run = self.knows_own_check = False
        self.seed = count_of(seed, "a seed")
        self.until = None if until is None else time_of(until, "until")
        self.policy = policy_of(policy)
        self.steps = count_of(steps, "steps", 1)
        self.patience = count_of(patience, "patience", 1)
        self.limits = cache(lambda slack: Limits(steps=self.steps + slack, patience=self.patience))
        self.built = False
        self.scope, self.watching = scope, scope.preempt  # or from the first thread on
        self.runs = count_of(runs, "the number of runs", 1)
        self.result, self.progress = Exploration(), Progress(self.runs, "explore")

    def attempt(
        self, chooser: Follower, keep: bool = False, judge: bool = True, observer: Any = None
    ) -> Outcome:
        """Run one schedule."""
        try:
            outcome = self._attempt(chooser, keep, judge, observer or Observer())
        except Exception as error:
            if not self.built:
                raise
            raise _not_repeatable(f"could not be built again: {error_text(error)}") from error
        self.built = True
        return outcome

    def _attempt(self, chooser: Follower, keep: bool, judge: bool, observer: Observer) -> Outcome:
        def prepare(engine: Any) -> None:
            every = Lines(engine).hear if isinstance(chooser, Witness) else None
            Watch(engine, self.scope if self.watching else None, observer, every)

        with trial(
            self.model, self.until, self.policy, prepare, seed=self.seed, trace=keep or self.traced,
            limits=self.limits(chooser.slack), chooser=chooser,
        ) as ended:  # fmt: skip
            engine: Any = ended.scheduler.engine
            outcome, watch = Outcome(chooser, engine.steps), engine.choices.watch
            if watch.wanted:
                raise Threaded
            observer.end()
            self.result.gap = self.result.gap or _REAL * ("real time" in engine.recorder.remarks)
            if engine.choices.model is not None:
                outcome.model_points = engine.choices.model_points
            if engine.choices.model is not None or engine.choices.has_retried:
                outcome.version = 3
            if self.watching:
                self.result.gap = self.result.gap or watch.gap
                outcome.laps = max(watch.laps.values(), default=0)
                outcome.has_daemon_threads = any(t and t.daemon for t in watch.threads.values())
            if keep:
                outcome.run = ended.run()
            if not self.knows_own_check and callable(ended.returned):
                self.knows_own_check = True
                self.own_check_wants_run = wants_run(ended.returned, "the model's check")
                self.traced |= self.own_check_wants_run
            _note_end(ended, outcome)
            if judge and outcome.fault is None and outcome.cut is None:
                self._judge(ended, outcome)
        return outcome

    def _judge(self, ended: Trial, outcome: Outcome) -> None:
        checks = (self.check, self.check_wants_run), (ended.returned, self.own_check_wants_run)
        for check, with_run in checks:
            if callable(check):
                passed, outcome.error = ask(check, ended.run if with_run else None)
                if not passed:
                    outcome.fault, outcome.check = "check", check
                    return
        self._outlast_daemons(ended, outcome)

    def _outlast_daemons(self, ended: Trial, outcome: Outcome) -> None:
        """If only daemons move at `until`, see whether one ever wakes a tasklet that waits."""
        engine = ended.scheduler.engine
        engine.patience.allow_overtime(True)
        if ended.status == "paused" and engine.choices and engine.patience.overrides_until():
            engine.choices.take_defaults()
            ended.advance(self.until)
            if ended.status in ("blocked", "failed"):
                _note_end(ended, outcome)
                outcome.overtime, outcome.run = True, outcome.run and ended.run()

    def repeat(self, first: Outcome, judge: bool, observer: Any = None) -> None:
        """Run a kept schedule again, and refuse a model that does anything else."""
        follower = Follower(first.chooser.taken, first.chooser.slack)
        again = self.attempt(follower, keep=True, judge=judge, observer=observer)
        assert first.run is not None and again.run is not None
        if difference := other_course(first.run, again.run):
            raise _not_repeatable(difference) from again.error
        # Values alone may be harmless, such as serial numbers, so they do not stop the search.
        if not self.result.doubt and (difference := other_values(first.run, again.run)):
            self.result.doubt = complaint(difference)
        if judge and first.fault != again.fault:
            order = ("passed", "failed") if first.fault is None else ("failed", "passed")
            raise _not_repeatable("{} its check, and then {} it".format(*order)) from again.error

    def go(self) -> None:
        """Fill in `result`, which is true at every moment, so that an interrupt loses nothing."""
        if not self.watching:
            with suppress(Threaded):
                return self._go()
        self.watching, self.result = True, Exploration()
        with self.scope.tracer.held():
            self._go()

    def _count(self, outcome: Outcome) -> bool:
        """Take note of a schedule, and say whether it has failed."""
        result = self.result
        result.runs += 1
        self.progress.step()
        if outcome.fault is not None:
            self.report(outcome)
        elif outcome.cut is not None:
            result.inconclusive += 1
            result.cut_because = result.cut_because or outcome.cut
        return outcome.fault is not None

    def _go(self) -> None:
        result, random = self.result, Random(self.seed)
        result.assumed = _assumed(self.seed, self.until, self.scope if self.watching else None)
        default = self.default = self.attempt(Follower({}), keep=True)
        if default.has_daemon_threads:
            result.assumed += " Daemon threads that are ready at the end go on until they wait."
        # A check that is given the run could tell apart orders that the reduction merges.
        reducing = self.watching and not self.traced and default.cut is None and not result.gap
        if default.fault is None and not reducing:  # which itself sees a run that strays
            self.repeat(default, judge=False)
        if self.watching and DISPLACES and sys.gettrace() is not None and default.laps < LAPS:
            # The watch puts coverage or a debugger aside, so that gets a run of its own.
            with trial(self.model, self.until, self.policy, seed=self.seed, limits=self.limits(0)):
                pass
        if self._count(default):
            return
        everything = self._reduced(random) if reducing else None
        if everything is None:
            everything = self._in_order(random)
        if result.failure is None:
            self.repeat(default, judge=False)
            result.exhausted = everything and not (
                result.inconclusive or result.doubt or result.gap
            )

    def _at_random(self, turn: int, random: Random, size: Size) -> Outcome:
        chooser = (Ambush, Pct, Walk)[turn % 3](random, size)
        if self.default.cut is not None:
            chooser.slack = 0
        return self.attempt(chooser)

    def _reduced(self, random: Random) -> bool | None:
        """Try one of each set of equivalent orders. Say if that was all; None if it cannot be."""
        result, default, tree = self.result, self.default, Tree()
        size = Size(len(default.chooser.widths), default.steps)
        while result.runs < self.runs:
            if result.runs > IN_ORDER_FIRST and not result.runs % 4:
                outcome, guide = self._at_random(result.runs // 4, random, size), None
            else:
                guide = Guide(tree)
                outcome = self.attempt(guide, observer=guide)
            if self._count(outcome):
                return False
            if guide is not None:
                if guide.strayed:
                    self.repeat(default, judge=False)  # which can say more of what differs
                    raise _not_repeatable("made other accesses")
                if guide.lost or outcome.cut is not None or result.gap:
                    return None
                if not tree.advance():
                    return True
        return False

    def _in_order(self, random: Random) -> bool:
        """Try every order, fewest departures first. Say whether that was done."""
        result, runs, frontier = self.result, self.runs, Frontier(self.runs - self.result.runs + 1)
        outcome, size, systematic = self.default, Size(0, 0), True
        while True:
            if systematic:
                frontier.add(outcome.chooser)
                size = Size(*map(max, size, (len(outcome.chooser.widths), outcome.steps)))
            everything = frontier.complete and not frontier.waiting
            if everything or result.runs == runs or result.runs == result.inconclusive == MOST_CUT:
                return everything
            # Once the schedules are known to outnumber the runs, three runs in four are random.
            # A random failure of a long run of threads is hard to shrink, so they begin in order.
            early = self.watching and result.runs < 3 * IN_ORDER_FIRST
            turn = 0 if frontier.complete or early else result.runs % 4
            if systematic := turn == 0:
                outcome = self._next_in_order(frontier)
            else:
                outcome = self._at_random(turn - 1, random, size)
            if self._count(outcome):
                return False

    def _next_in_order(self, frontier: Frontier) -> Outcome:
        plan, width = frontier.pop()
        self.result.covered = len(plan) - 1
        outcome = self.attempt(Follower(plan))
        position = max(plan)
        if outcome.chooser.taken != plan or outcome.chooser.widths[position] != width:
            raise _not_repeatable(f"offered other options by choice {position + 1:,}")
        return outcome

    def report(self, found: Outcome) -> None:
        """Confirm a failure, shrink it, and put it in `result`."""
        default, usual = self.default, Ledger() if self.watching else None
        if found is not default:
            self.repeat(default, judge=True, observer=usual)
        self._record(found, found.chooser.taken, usual)

        def fails(chooser: Follower) -> bool:
            chooser.slack = found.chooser.slack
            return self.attempt(chooser).fault == found.fault

        tries = min(SHRINK_RUNS, SHRINK_STEPS // max(found.steps, default.steps, 1) + 10)
        if self.watching:
            tries = min(tries, SHRINK_STEPS // (10 * len(found.chooser.widths) + found.laps + 1))
        simplify = partial(fewest, default.chooser) if self.watching else shrink
        plan = simplify(found.chooser.taken, fails, self.result.covered + 1, tries)
        if plan != found.chooser.taken:
            self._record(found, plan, usual)

    def _record(self, found: Outcome, plan: Plan, usual: Ledger | None) -> None:
        witness, ledger = Witness(plan, found.chooser.slack), usual and Ledger()
        outcome = self.attempt(witness, keep=True, observer=ledger)
        if outcome.fault != found.fault:
            raise _not_repeatable("failed once, and not in that way the next time") from found.error
        self.repeat(outcome, judge=True)
        run, error = outcome.run, outcome.error
        assert run is not None
        token = Token(
            self.seed, self.until, policy_text(self.policy), (*witness.marks,),
            steps=run.steps if outcome.cut else 0, patience=self.patience,
            overtime=outcome.overtime, check=function_name(outcome.check) if outcome.check else "",
            watched=" ".join(self.scope.packages) if self.watching else None,
            preempt=self.scope.preempt, model_points=outcome.model_points, version=outcome.version,
        )  # fmt: skip
        run.token = str(token)
        if outcome.fault == "check":
            run = failed(run, error)
        from ..analysis.facts.interleaving import departures  # which needs numpy

        result = self.result
        result.race = race_between(usual, ledger) if usual and ledger else None
        if result.race is not None:
            run = marked(run, result.race)
        result.explanation = _explain(run, outcome)
        numbered = zip(departures(run.history)[1].tolist(), witness.departures, strict=False)
        result.departures = [f"step {step:,}, {text}" for step, text in numbered]
        result.error, result.failure = error, run


def _note_end(ended: Trial, outcome: Outcome) -> None:
    outcome.error, outcome.cut = ended.error, ended.reason if ended.cut else None
    if ended.error is not None:
        outcome.fault = type(ended.error).__name__
    elif ended.status == "blocked":
        outcome.fault = "blocked"
    elif ended.scheduler.engine.roster.stuck():
        outcome.fault = "deadlock"


def _assumed(seed: int, until: float | None, scope: Scope | None) -> str:
    ending = "" if until is None else f", that nothing after time {clock_text(until)} matters"
    if scope is not None:
        who = "threads and tasklets" if scope.preempt else "threads"
        code = " or ".join(["your code", *scope.packages])
        return (
            f"It assumes that {who} are interrupted only at an access in {code} or where they call "
            "the scheduler or a lock, queue or the like, that only sleeps and work take time, that "
            f"priorities hold and waiters are served in order{ending}, and that random numbers are "
            f"those of seed {seed}."
        )
    return (
        "It assumes that code is interrupted only where it calls the scheduler, that priorities "
        f"and channels' preferences hold{ending}, and that random numbers are those of seed {seed}."
    )


def _explain(run: Run, outcome: Outcome) -> str:
    if outcome.fault == "deadlock":
        texts = [finding.text for finding in run.findings if finding.blocks]
        return " ".join(["Deadlock:", *texts])
    text, error = f"{run.status.capitalize()}: {run.reason}", outcome.error
    frames = walk_tb(error.__traceback__) if error is not None else ()
    places = [(frame.f_code.co_filename, line) for frame, line in frames]
    if code := getattr(outcome.check, "__code__", None):
        places.insert(0, (code.co_filename, code.co_firstlineno))
    for place in reversed(places):
        if is_users(place[0]):
            return f"{text} ({describe_place(place)}: {source_line(place)})"
    return text


def _not_repeatable(what: str) -> NotRepeatable:
    return NotRepeatable(complaint(what))


def explore(
    model: Model,
    runs: int = 1000,
    check: Callable[..., Any] | None = None,
    seed: int = 0,
    until: float | None = None,
    policy: object = "strict",
    steps: int = STEPS,
    patience: int = Limits.patience,
    preempt: bool = False,
    trace: object = (),
) -> Exploration:
    """Run a model in up to `runs` of the orders that a real system could take, until one fails.

    A failure is an exception, a blocked end, a proven deadlock, or a `check` that raises or returns
    something false other than None. The check is called after each run, with the Run if it takes an
    argument. A function that the model returns is a check too. A run that needs more than `steps`
    steps is inconclusive, and one in which only daemons move for `patience` steps is blocked. An
    interrupt ends the search, and keeps what it has found.

    Threads are switched at each access to shared state in your code, and in the packages given as
    `trace`. With `preempt`, plain tasklets are too.
    """
    search = Search(model, check, seed, until, policy, steps, patience, Scope(preempt, trace), runs)
    with set_aside(), patches.held(), search.progress:
        try:
            search.go()
        except KeyboardInterrupt:
            search.result.interrupted = True
    return search.result


def assert_no_schedule_fails(model: Model, *args: Any, **options: Any) -> Exploration:
    """Explore, and raise `AssertionError` if a schedule fails or a run does not end."""
    __tracebackhide__ = True
    result = explore(model, *args, **options)
    if result.interrupted and result.failure is None:
        raise KeyboardInterrupt
    if not result.passed:
        raise AssertionError(repr(result)) from result.error
    return result
