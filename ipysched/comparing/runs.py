"""The runs of a comparison."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..analysis.wording import counted
from ..run import Run
from ..trials.repeats import REMEDY
from ..trials.trial import NotRepeatable
from .replication import Study
from .summary import Summary
from .variants import Variant

KEPT = 64_000_000  # bytes of traces, roughly


class Runs(Sequence[Run]):
    """Variant by variant, then seed by seed. One that was not kept is made again on demand."""

    def __init__(self, study: Study, variants: list[Variant], seeds: list[int]) -> None:
        self._study, self._variants, self._seeds = study, variants, seeds
        self.summaries: list[dict[int, Summary]] = [{} for _ in variants]  # each by seed
        self.room = KEPT

    def add(self, index: int, seed: int, summary: Summary) -> None:
        """Take in a summary, and keep its run while there is room."""
        self.summaries[index][seed] = summary
        if summary.run is not None:
            trace = summary.run.trace
            items = len(trace.names) + len(trace.notes) + sum(map(len, trace.messages)) // 4
            size = 2_000 + sum(map(len, [*trace.words, *trace.times])) + 100 * items
            if size <= self.room:
                self.room -= size
            else:
                summary.run = None

    def get(self, index: int, seed: int) -> Run:
        """Return one variant's run under one seed."""
        variant, summary = self._variants[index], self.summaries[index].get(seed)
        if summary is None or summary.fingerprint is None:
            why = "it was not among those made" if summary is None else summary.error
            raise LookupError(f"there is no run of {variant.name} with seed {seed}: {why}")
        if summary.run is not None:
            return summary.run
        again = self._study.replicate(variant, seed)
        if (run := again.run) is None or again.fingerprint != summary.fingerprint:
            raise NotRepeatable(
                f"the run of {variant.name} with seed {seed} was not kept, and comes out otherwise "
                f"now: compare again if the model has changed. {REMEDY}"
            )
        self.add(index, seed, replace(summary, run=run))
        return run

    @cached_property
    def _made(self) -> list[tuple[int, int]]:
        return [
            (index, seed)
            for index, summaries in enumerate(self.summaries)
            for seed in self._seeds
            if seed in summaries and summaries[seed].fingerprint is not None
        ]

    def __len__(self) -> int:
        return len(self._made)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return [self.get(*key) for key in self._made[at]]
        if isinstance(at, str | tuple):
            raise TypeError(f"`runs` goes by position: for a variant's run, use .run({at!r})")
        return self.get(*self._made[at])

    def __repr__(self) -> str:
        return f"<{counted(len(self), 'run')}>"
