"""One search: it makes the graph's moves, and some random runs, until there is a verdict."""

import sys
from concurrent.futures import Executor
from random import Random
from typing import Any

from ..trace.places import short_path
from ..trace.text import clock_text
from ..trials.repeats import fingerprint
from ..trials.trial import trial
from ..views.progress import Progress
from .attempts import REAL, Outcome, Runner, not_repeatable
from .endless import Lap, Stopper
from .exploration import Exploration
from .failures import Reporter
from .graph import cycles
from .graph.graph import Graph, Lessons
from .graph.guide import ENOUGH, Guide, Leader
from .sampling import Sampler
from .strategies import Size
from .watch.bytecode import KNOWN
from .watch.scope import is_standard
from .watch.tracing import DISPLACES
from .watch.watch import LAPS

# With no `runs`, a search makes at least so many, and goes on while a proof is within reach.
LEAST_RUNS, MOST_RUNS = 1_000, 30_000
LEAST_EFFORT, MOST_EFFORT = 3_000_000, 10_000_000  # the same, for runs that are long
MOST_CUT = 20  # runs, if not one has ended
IN_ORDER_FIRST = 32  # runs, before any is random
MOST_STRAYS = 8  # that are put down to what libraries do only once
GRACE = 200  # turns that a run has to reach its end, beyond the longest so far


class Search:
    first: Outcome  # the first run, with which later ones are compared

    def __init__(
        self,
        runner: Runner,
        seed: int,
        runs: int | None,
        is_endless: bool,
        starvation: bool,
        executor: Executor | None,
    ) -> None:
        self.runner, self.seed, self.runs = runner, seed, runs
        self.is_endless, self.starvation = is_endless, starvation
        self.result, self.progress = Exploration(), Progress(runs or MOST_RUNS, "explore")
        self.lessons = Lessons(
            is_timed=runner.settings.until is not None, counts_tasks=not is_endless
        )
        self.lessons.compares = KNOWN and not runner.shows_run
        self.graph = Graph(self.lessons, starvation)
        self.readers: dict[type, Any] = {}
        self.sampler = Sampler(runner, Random(seed), executor)
        self.size = Size(0, 0)
        self.longest = 0  # turns
        self.effort = self.strays = 0
        self.has_threads = self.has_tasks = self.has_real_code = False
        self.has_drawn = self.has_other_chance = False

    def go(self) -> None:
        """Fill in `result`, which is true at every moment, so that an interrupt loses nothing."""
        try:
            with self.runner.tracer.held():
                self._go()
        finally:
            self.sampler.close()
            self._sum_up()

    def _go(self) -> None:
        result, next_look = self.result, IN_ORDER_FIRST
        while result.failure is None:
            if self.graph.is_outdated:
                self.graph, result.covered = Graph(self.lessons, self.starvation), -1
            graph = self.graph
            if graph.meetings and (not graph.moves or result.runs >= next_look):
                next_look = max(next_look, result.runs * 3 // 2)
                if self._look_at_cycles():
                    return
            is_done = not graph.moves and not self.has_drawn and graph.is_complete
            if is_done or self._is_spent():
                break
            if self._is_random_next():
                self._sample()
            else:
                self._make_move()
        if result.failure is None:
            self._check_repeats(judged=False)
            is_whole = is_done and not result.inconclusive
            result.exhausted = is_whole and not (self.runner.doubt or result.gap or self.graph.gap)

    # The budget.

    def _is_within_reach(self) -> bool:
        graph, result = self.graph, self.result
        return graph.is_complete and not (self.has_drawn or result.inconclusive or result.gap)

    def _is_spent(self) -> bool:
        done = self.result.runs
        if done == self.result.inconclusive == MOST_CUT:
            return True
        if self.runs is not None:
            return done >= self.runs
        if self._is_within_reach():
            return done >= MOST_RUNS or self.effort > MOST_EFFORT
        return done >= LEAST_RUNS or self.effort > LEAST_EFFORT

    def _is_random_next(self) -> bool:
        """A long way down the graph's queue, some bugs are far easier to come upon by chance."""
        done, graph = self.result.runs, self.graph
        if not done or not graph.moves:
            return bool(done)
        if self.has_drawn or not graph.is_complete:
            return done % 4 > 0 and (
                done >= IN_ORDER_FIRST or not self.has_threads or self.has_drawn
            )
        if not IN_ORDER_FIRST <= done < LEAST_RUNS:
            return False
        is_wide = done + len(graph.moves) > min(self.runs or LEAST_RUNS, LEAST_RUNS)
        return done % 4 > 0 if is_wide else not self.runner.shows_run and done % 16 == 0

    # Runs.

    def _make_move(self) -> None:
        graph, result, is_first = self.graph, self.result, not self.result.runs
        move = graph.moves.popleft()
        if not (self.has_real_code or self.has_threads or self.has_drawn or graph.meetings):
            edges = [edge.picks for edge in move.node.path()] + [move.picks]
            result.covered = sum(map(bool, (pick for picks in edges for pick in picks))) - 1
        room = (self.runs or MOST_RUNS) - result.runs
        grace = 0 if self.is_endless else self.longest + GRACE
        guide = Guide(graph, move, self.readers, room, grace)
        outcome = self.runner.attempt(guide, self.seed, graph.basis, guide, keep=is_first)
        move.node.pending -= 1
        if guide.has_met and outcome.gap != REAL:
            outcome.gap = guide.gap
        if outcome.cut == ENOUGH.reason:
            outcome.cut = None
        else:
            self.longest = max(self.longest, guide.turns)
            self.size = Size(*map(max, self.size, (len(guide.widths), outcome.steps)))
        if is_first:
            self.first, self.first_lap = outcome, guide.turns if guide.has_stopped else 0
            self._show_debugger(outcome)
        if guide.strayed and outcome.fault is None and not (outcome.gap or result.gap):
            self._begin_again(guide.strayed)
        elif guide.strayed:
            graph.is_complete = False
        self._count(outcome, may_be_cut=guide.has_met)

    def _sample(self) -> None:
        size = self.size if self.size.steps else Size(100, 100)
        most = max(1, (self.runs or LEAST_RUNS) - self.result.runs)
        sites = self.lessons.copy()
        outcome, runs = self.sampler.sample(self.seed, self.has_drawn, sites, size, most)
        self.result.runs += runs - 1
        if outcome is None:
            self._step()
        else:
            outcome.gap *= outcome.gap == REAL  # a proof does not rest on this run
            self._count(outcome, may_be_cut=not self.has_drawn)

    def _step(self) -> None:
        self.result.runs += 1
        self.progress.done = self.result.runs - 1
        self.progress.step()

    def _count(self, outcome: Outcome, may_be_cut: bool) -> None:
        """Take note of a run. One that was not needed for a proof may be cut short."""
        result, lessons = self.result, self.lessons
        self._step()
        self.effort += outcome.effort
        self.has_threads |= outcome.has_threads
        self.has_real_code |= outcome.has_real_code
        self.has_tasks |= outcome.has_tasks
        self.has_drawn |= outcome.has_drawn
        self.has_other_chance |= outcome.has_other_chance
        result.gap = result.gap or outcome.gap
        result.is_blind |= outcome.has_unwatched_threads
        lessons.is_timed |= outcome.has_read_clock and lessons.compares
        lessons.compares &= not (self.has_drawn or self.runner.shows_run)
        lessons.merges &= not (self.runner.shows_run and self.has_threads)
        if not self.graph.meetings:  # then no comparison of states has mattered so far
            self.graph.rebase()
        if outcome.fault is not None:
            if outcome is not self.first:
                self._check_repeats(judged=True)
            Reporter(self.runner, result, outcome).report()
        elif outcome.cut is not None and not may_be_cut:
            result.inconclusive += 1
            result.cut_because = result.cut_because or outcome.cut
            result.unended = result.unended or outcome.unended

    def _show_debugger(self, outcome: Outcome) -> None:
        """The watch puts coverage or a debugger aside, so that gets a run of its own."""
        settings = self.runner.settings
        ends = outcome.laps < LAPS and outcome.cut is None and not self.first_lap
        if DISPLACES and sys.gettrace() is not None and ends:
            limits = outcome.chooser.watch.engine.budget.limits
            with trial(
                settings.model, settings.until, settings.policy, seed=self.seed, limits=limits
            ):
                pass

    # A model must repeat itself.

    def _check_repeats(self, judged: bool) -> None:
        """Run the first schedule again. Libraries may have done some things only that once."""
        runner, first = self.runner, self.first
        again = runner.again(first, _Halter(self.first_lap), judged)
        assert first.run is not None and again.run is not None
        if first.course == again.course:
            differences = first.library_courses.items() ^ again.library_courses.items()
            self.result.first_uses |= {file for file, _ in differences if not is_standard(file)}
            has_used_libraries = self.has_real_code or self.has_threads
            if has_used_libraries and fingerprint(first.run.trace) != fingerprint(again.run.trace):
                self.first, again = again, runner.again(again, _Halter(self.first_lap), judged)
        runner.compare(self.first, again, judged and not self.first_lap)

    def _begin_again(self, how: str) -> None:
        self.strays += 1
        self._check_repeats(judged=False)
        if self.strays > MOST_STRAYS:
            raise not_repeatable(how)
        self.graph = Graph(self.lessons, self.starvation)

    # Going round for ever.

    def _look_at_cycles(self) -> bool:
        """Try the ways out of each cycle. Say whether a failure has been found and reported."""
        graph, settings = self.graph, self.runner.settings
        if not graph.is_complete:
            return False
        cycles.look_for_ways_out(graph)
        is_endless = self.is_endless or settings.until is not None
        cycle = cycles.livelock(graph, is_endless)
        if cycle is None and self.starvation and not graph.moves:
            cycle = cycles.starvation(graph, self.is_endless)
        if cycle is None:
            return False
        path = cycle.nodes[0].path()
        if cycle.is_closed and not cycle.movers & ~graph.daemons and not self.is_endless:
            # Only daemons move, so the run's patience will end it, as blocked or as finished.
            leader = Leader(graph, path)
            self._count(self.runner.attempt(leader, self.seed, graph.basis, leader), False)
            cycle.nodes[0].may_exit = True
            return self.result.failure is not None or self._look_at_cycles()
        leader = Leader(graph, path + cycle.tour())
        leader.stops_at_end = True
        outcome = self.runner.attempt(leader, self.seed, graph.basis, leader)
        lap = Lap(leader.turns_at[len(path) - 1], leader.turns_at[-1], not cycle.is_closed)
        if outcome.fault is None:
            outcome.fault = "livelock"
        Reporter(self.runner, self.result, outcome).report(
            lap if outcome.fault == "livelock" else None
        )
        return True

    # The verdict.

    def _sum_up(self) -> None:
        result, graph, settings = self.result, self.graph, self.runner.settings
        result.doubt, result.gap = self.runner.doubt, result.gap or graph.gap
        result.states = len(graph.states)
        result.incomparable = graph.incomparable
        result.varies_seed = self.has_drawn
        if self.has_real_code or self.has_threads or self.has_drawn:
            result.covered = -1
        assumed = ["tasklets and handlers are interrupted only where they call the scheduler"]
        if self.has_threads or self.has_tasks:
            assumed = ["threads are interrupted only between Python's instructions"]
            assumed *= self.has_threads
            assumed += ["asyncio runs the tasks that are ready in its own order"] * self.has_tasks
        if self.has_real_code:
            assumed.append(f"slow code loses at most {clock_text(settings.slack)} s in all")
        else:
            assumed.append("priorities and channels' preferences hold")
        if settings.until is not None:
            assumed.append(f"nothing after time {clock_text(settings.until)} matters")
        if result.first_uses:
            files = ", ".join(sorted({*map(short_path, result.first_uses)})[:3])
            assumed.append(f"there is no race in what a library does only once ({files})")
        if self.has_other_chance:
            assumed.append("the values that no seed decides, as from uuid4, make no difference")
        result.assumed = "\n".join(["It assumes that:", *(f"  - {each}" for each in assumed)])


class _Halter(Stopper):
    """Ends a run after as many turns as another had."""

    def __init__(self, turns: int) -> None:
        super().__init__()
        self.most = turns

    def turn(self, running: Any, first: Any) -> None:
        super().turn(running, first)
        if self.turns == self.most:
            self.watch.engine.halt(ENOUGH)
