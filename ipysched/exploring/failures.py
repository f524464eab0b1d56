"""Confirms a failure, cuts it down to the switches that it needs, and puts it into words."""

from dataclasses import replace
from traceback import walk_tb
from typing import Any

from ..functions import function_name
from ..kernel.checks import TICKS
from ..run import Run
from ..trace.places import describe_place, is_users, source_line
from ..trace.text import clock_text, error_text
from ..trials.trial import failed
from .attempts import REAL, Outcome, Runner, not_repeatable
from .endless import Lap, Stopper
from .exploration import Exploration
from .races.culprits import Ledger, marked, race_between
from .replay import ADDED_IN_4, Token, policy_text, string_hashing
from .shrink import shrink, try_single, without_needless
from .strategies import Follower, Plan, Walk, Witness

SHRINK_RUNS, SHRINK_EFFORT = 1_000, 2_000_000
FEW_SHRINK_RUNS = 100  # for threads, whose runs are slow, and for what was found in order


class Reporter:
    """Fills in a result, which tells the truth at every moment in case of an interrupt."""

    def __init__(self, runner: Runner, result: Exploration, found: Outcome) -> None:
        self.runner, self.result, self.found = runner, result, found

    def report(self, lap: Lap | None = None) -> None:
        found = self.found
        try:
            if lap is None:
                self._shrink()
        finally:
            self._record(lap)
        if self.result.failure is None:
            how = found.fault if found.error is None else error_text(found.error)
            what = f"failed once ({how}), and not in that way the next time"
            raise not_repeatable(what) from found.error

    def _fails(self, chooser: Follower) -> bool:
        found = self.found
        chooser.spare_steps = found.chooser.spare_steps
        if found.cut is None and not found.overtime:
            chooser.keep_near(found.steps, found.laps)
        outcome = self.runner.attempt(chooser, found.seed, found.sites)
        is_same = outcome.fault == found.fault and not _has_spun(chooser)
        if is_same and len(chooser.taken) <= len(found.chooser.taken):
            self.found = outcome
        return is_same

    def _shrink(self) -> None:
        found = self.found
        if not found.chooser.taken or found.gap == REAL or _has_spun(found.chooser):
            return  # time may pass only where the search has seen that all else spins
        tries = min(SHRINK_RUNS, SHRINK_EFFORT // (found.effort + 1) + 10)
        if not isinstance(found.chooser, Walk) or found.has_threads:
            tries = min(tries, FEW_SHRINK_RUNS)
        least = max(1, self.result.covered + 1)
        if found.has_threads:
            without_needless(found.chooser.taken, self._fails, tries)
        else:
            shrink(found.chooser.taken, self._fails, least, tries)
        if len(self.found.chooser.taken) > least == 1:
            try_single(self._fails, tries)

    def _needed_sites(self) -> tuple[Plan, set[int]]:
        """Return the sites at which the schedule switches, and its plan if there are no others."""
        chooser = self.found.chooser
        sites = {chooser.sites[position] for position in chooser.taken} - {0}
        kept = [
            position for position, site in enumerate(chooser.sites) if not site or site in sites
        ]
        places = {position: place for place, position in enumerate(kept)}
        return {places[position]: option for position, option in chooser.taken.items()}, sites

    def _witness(self, plan: Plan, sites: Any, lap: Lap | None) -> tuple[Outcome, Ledger]:
        witness, ledger = Witness(plan), Ledger(lap, records_lines=True)
        witness.spare_steps = self.found.chooser.spare_steps
        return self.runner.attempt(witness, self.found.seed, sites, ledger, keep=True), ledger

    def _record(self, lap: Lap | None) -> None:
        found, runner, result = self.found, self.runner, self.result
        every = found.chooser.taken, found.chooser.watch.sites_offered - {0}
        for plan, sites in [every] if lap else [self._needed_sites(), every]:
            outcome, ledger = self._witness(plan, sites, lap)
            if outcome.fault == found.fault:
                break
        else:
            return
        runner.compare(outcome, runner.again(outcome, Stopper(lap)), judged=True)
        run = outcome.run
        assert run is not None and isinstance(outcome.chooser, Witness)
        run.token = str(self._token(outcome, outcome.chooser, lap))
        if outcome.fault == "check":
            run = failed(run, outcome.error)
        elif outcome.is_unseen and outcome.error is not None:
            reason = f"nobody saw {error_text(outcome.error)}"
            run = run._amended(status="failed", cause="check", reason=reason)
        if lap is not None:
            run = run._amended(loop=ledger.lines)
        elif outcome.has_threads and outcome.chooser.taken and outcome.gap != REAL:
            usual, default = Ledger(), Follower({})
            default.keep_near(outcome.steps, outcome.laps)
            runner.attempt(default, outcome.seed, (), usual, judge=False)
            result.race = race_between(usual, ledger, outcome.sites)
            run = run if result.race is None else marked(run, result.race)
        result.explanation = _explain(run, outcome)
        result.error, result.failure = outcome.error, run
        is_trap = lap is not None and not lap.can_be_left  # then its lap could go in any order
        needed = ledger.departures_before_lap if is_trap else None
        result.departures = _with_steps(run, outcome.chooser.departures[:needed])

    def _token(self, outcome: Outcome, witness: Witness, lap: Lap | None) -> Token:
        settings = self.runner.settings
        assert outcome.run is not None
        token = Token(
            outcome.seed, settings.until, policy_text(settings.policy), (*witness.marks,),
            steps=outcome.run.steps if outcome.cut else 0, patience=settings.patience,
            overtime=outcome.overtime, check=function_name(outcome.check) if outcome.check else "",
        )  # fmt: skip
        is_plain = not (
            outcome.has_threads or outcome.met_new_rule or {*witness.whats} & ADDED_IN_4
        )
        hashing = string_hashing() * witness.watch.footprints.loops_over_strings
        if is_plain and not hashing and lap is None and outcome.model_points is None:
            return token
        sites: Any = outcome.sites
        return replace(
            token, version=4, watched=" ".join(settings.packages), preempt=settings.preempt,
            model_points=outcome.model_points, slack=self.runner.slack, sites=(*sorted(sites),),
            lap=lap, hashing=hashing,
        )  # fmt: skip


def _with_steps(run: Run, texts: list[str]) -> list[str]:
    from ..analysis.facts.interleaving import departures  # which needs numpy

    steps = departures(run.history)[1] if texts else ()
    return [f"step {step:,}, {text}" for step, text in zip(steps, texts, strict=False)]


def _has_spun(chooser: Follower) -> bool:
    return any(chooser.whats[position] == "spin" for position in chooser.taken)


def _explain(run: Run, outcome: Outcome) -> str:
    lost = ""
    if outcome.lost:
        lost = f" It needs code that loses {clock_text(outcome.lost / TICKS)} s, as slow code can."
    return _what_failed(run, outcome) + lost


def _what_failed(run: Run, outcome: Outcome) -> str:
    if outcome.fault == "livelock":
        return f"Livelock: {run.trace.remarks['livelock']}"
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
