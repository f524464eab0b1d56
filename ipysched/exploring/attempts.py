"""Runs one schedule of a model, and says how it went."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field
from typing import Any

from ..host import seeds
from ..kernel.checks import ticks_of
from ..kernel.limits import Limits
from ..kernel.policy import Policy
from ..run import Run
from ..trace.places import without_scheduler
from ..trace.text import error_text
from ..trials.repeats import complaint, other_course, other_values
from ..trials.trial import Model, NotRepeatable, Trial, ask, trial, wants_run
from .endless import whereabouts
from .strategies import Follower
from .watch.bytecode import KNOWN
from .watch.scope import Scope
from .watch.tracing import Tracer
from .watch.watch import LAPS, Observer, Watch

LAPS_PER_STEP = 20  # of `while` loops, that the budget of steps allows
REAL = "the run waited for something real, whose timing no schedule can vary"


@dataclass
class Settings:
    """What all the runs of a search have in common. It can be sent to another process."""

    model: Model
    check: Callable[..., Any] | None
    until: float | None
    policy: Policy
    steps: int
    patience: int
    preempt: bool
    packages: tuple[str, ...]
    slack: float


@dataclass
class Outcome:
    """How one schedule went."""

    chooser: Follower
    seed: int
    sites: Container[int]  # at which threads could be switched
    steps: int = 0
    fault: str | None = None  # its kind, which shrinking preserves
    error: BaseException | None = None
    cut: str | None = None  # the reason
    unended: str = ""  # who had yet to end then, and where
    run: Run | None = None
    check: Any = None  # the one that failed
    overtime: bool = False  # it failed after `until`
    is_unseen: bool = False  # it failed by an exception that nobody asked for
    gap: str = ""
    # What took part.
    has_threads: bool = False
    has_real_code: bool = False  # threads or an event loop
    has_tasks: bool = False  # of asyncio's
    has_unwatched_threads: bool = False
    has_drawn: bool = False  # random numbers that follow the seed
    has_other_chance: bool = False
    has_read_clock: bool = False
    met_new_rule: bool = False
    model_points: int | None = None  # at which the model's own code could have been interrupted
    lost: int = 0  # ticks of slack
    laps: int = 0  # of its `while` loops
    effort: int = 0  # a measure of how long it took that is the same on every machine
    course: int = 0  # a checksum of the user's instructions
    library_courses: dict[str, int] = field(default_factory=dict)  # see `Watch`


class Runner:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.scope = Scope(settings.preempt, settings.packages)
        self.tracer = Tracer(self.scope)
        self.slack = ticks_of(settings.slack, "slack")
        check = settings.check
        self.check_wants_run = check is not None and wants_run(check, "a check")
        self.own_check_wants_run: bool | None = None  # until the model has returned one
        self.has_built = False
        self.needs_tracing = True  # in every run, and not only in those that an observer follows
        self.doubt = ""

    @property
    def shows_run(self) -> bool:
        """True if a check is given the run, and so can tell any two orders apart."""
        return bool(self.check_wants_run or self.own_check_wants_run)

    def attempt(
        self,
        chooser: Follower,
        seed: int,
        sites: Container[int],
        observer: Observer | None = None,
        keep: bool = False,
        judge: bool = True,
    ) -> Outcome:
        """Run one schedule. With `keep`, the outcome has the `Run`."""
        outcome = Outcome(chooser, seed, sites)
        try:
            self._attempt(outcome, observer or Observer(), keep, judge)
        except Exception as error:
            if not self.has_built:
                raise
            raise not_repeatable(f"could not be built again: {error_text(error)}") from error
        is_plain = not (outcome.has_real_code or outcome.has_threads or outcome.laps >= LAPS)
        self.needs_tracing = not is_plain or (self.needs_tracing and self.has_built)
        self.has_built = True
        if outcome.has_threads and not KNOWN:
            raise RuntimeError(
                "explore cannot watch threads on this version of Python, so it would miss their "
                "races: use CPython 3.11 to 3.14, or a later ipysched"
            )
        return outcome

    def _attempt(self, outcome: Outcome, observer: Observer, keep: bool, judge: bool) -> None:
        settings, chooser, checks = self.settings, outcome.chooser, observer.checks
        checks += filter(None, [settings.check])

        def prepare(engine: Any) -> None:
            tracer = observer.tracer_for(engine, self.scope) or self.tracer
            chooser.watch = Watch(engine, self.scope, tracer, observer, outcome.sites, self.slack)
            chooser.watch.traces &= keep or self.needs_tracing or observer.turn is not None
            chooser.watch.most_laps = min(chooser.most_laps, LAPS_PER_STEP * settings.steps)

        def build() -> Any:
            returned = settings.model()
            checks.extend([returned] * callable(returned))
            return returned

        steps = min(settings.steps + chooser.spare_steps, chooser.most_steps)
        with trial(
            build, settings.until, settings.policy, prepare, seed=outcome.seed, chooser=chooser,
            trace=keep or self.shows_run, limits=Limits(steps=steps, patience=settings.patience),
        ) as ended:  # fmt: skip
            observer.end()
            if self.own_check_wants_run is None and callable(ended.returned):
                self.own_check_wants_run = wants_run(ended.returned, "the model's check")
            _note_parts(outcome, chooser.watch)
            if keep:
                outcome.run = ended.run()
            _note_end(ended, outcome)
            if outcome.cut is not None and chooser.spare_steps:
                outcome.cut = outcome.cut.replace(f"{steps:,}", f"{settings.steps:,}")
            if not observer.is_faithful:
                outcome.fault = outcome.error = None
            elif judge and outcome.fault is None and outcome.cut is None:
                self._judge(ended, outcome)
            outcome.has_read_clock = chooser.watch.choices.clock_was_read
            chooser.watch.close()

    def _judge(self, ended: Trial, outcome: Outcome) -> None:
        own = ended.returned, self.own_check_wants_run
        for check, with_run in (self.settings.check, self.check_wants_run), own:
            if callable(check):
                passed, outcome.error = ask(check, ended.run if with_run else None)
                if not passed:
                    outcome.fault, outcome.check = "check", check
                    return
        # Only now, because a check may be what asks for a call's result.
        if (error := outcome.chooser.watch.unseen_error()) is not None:
            outcome.error = error.with_traceback(without_scheduler(error.__traceback__))
            outcome.fault, outcome.is_unseen = f"unseen {type(error).__name__}", True
        else:
            self._outlast_daemons(ended, outcome)

    def _outlast_daemons(self, ended: Trial, outcome: Outcome) -> None:
        """If only daemons move at `until`, see whether one ever wakes a tasklet that waits."""
        engine = ended.scheduler.engine
        engine.patience.allow_overtime(True)
        if ended.status == "paused" and engine.choices and engine.patience.overrides_until():
            engine.choices.take_defaults()
            ended.advance(self.settings.until)
            if ended.status in ("blocked", "failed"):
                _note_end(ended, outcome)
                outcome.overtime, outcome.run = True, outcome.run and ended.run()

    def again(
        self, first: Outcome, observer: Observer | None = None, judge: bool = True
    ) -> Outcome:
        """Run a schedule once more, and keep the run."""
        follower = Follower(first.chooser.taken)
        follower.spare_steps = first.chooser.spare_steps
        return self.attempt(follower, first.seed, first.sites, observer, keep=True, judge=judge)

    def compare(self, first: Outcome, again: Outcome, judged: bool) -> None:
        """Refuse a model that has done two different things in one schedule."""
        assert first.run is not None and again.run is not None
        if REAL in (first.gap, again.gap):
            return
        if difference := other_course(first.run, again.run):
            raise not_repeatable(difference) from again.error
        # Values alone may be harmless, such as serial numbers, so they do not stop the search.
        is_expected = self.doubt or first.has_other_chance
        if not is_expected and (difference := other_values(first.run, again.run)):
            self.doubt = complaint(difference)
        if judged and first.fault != again.fault:
            order = ("passed", "failed") if first.fault is None else ("failed", "passed")
            raise not_repeatable("{} its check, and then {} it".format(*order)) from again.error


def _note_parts(outcome: Outcome, watch: Watch) -> None:
    engine, choices = watch.engine, watch.choices
    outcome.steps, outcome.lost = engine.steps, choices.lost
    outcome.has_threads, outcome.has_real_code = watch.has_races, choices.is_real_code
    outcome.has_tasks = engine.host.asyncio is not None
    outcome.has_unwatched_threads = watch.has_unwatched_threads
    outcome.has_drawn = bool(engine.dice.streams) or seeds.has_drawn(engine.host.seed)
    outcome.has_other_chance = watch.footprints.uses_chance
    outcome.met_new_rule = choices.met_new_rule
    outcome.model_points = None if choices.model is None else choices.model_points
    outcome.laps, outcome.course = watch.waiting_laps, watch.course
    outcome.library_courses = watch.library_courses
    outcome.effort = watch.accesses + 10 * (engine.steps + len(outcome.chooser.widths))
    outcome.gap = REAL if "real time" in engine.recorder.remarks else watch.gap


def _note_end(ended: Trial, outcome: Outcome) -> None:
    outcome.error, outcome.cut = ended.error, ended.reason if ended.cut else None
    engine = ended.scheduler.engine
    if engine.stop is not None and engine.stop.cause == "budget":
        outcome.unended = whereabouts(engine)
    if ended.error is not None:
        outcome.fault = type(ended.error).__name__
    elif ended.status == "blocked":
        outcome.fault = "blocked"
    elif ended.status == "failed":
        outcome.fault = "livelock"
    elif engine.roster.stuck():
        outcome.fault = "deadlock"


def not_repeatable(what: str) -> NotRepeatable:
    return NotRepeatable(complaint(what))
