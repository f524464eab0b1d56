"""The runs of a comparison."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ..analysis.wording import counted
from ..run import Run
from .repeats import REMEDY
from .replication import Study
from .summary import Summary
from .trial import NotRepeatable
from .variants import Variant

KEPT = 64_000_000  # bytes of traces, roughly


class Runs(Sequence[Run]):
    """Variant by variant, then seed by seed. One that was not kept is made again on demand."""

    def __init__(self, study: Study, variants: list[Variant], seeds: list[int]) -> None:
        self._study, self._variants, self._seeds = study, variants, seeds
        self.summaries: list[dict[int, Summary]] = [{} for _ in variants]  # each by seed
        self._kept: dict[tuple[int, int], Run] = {}
        self._room = KEPT

    def add(self, index: int, seed: int, summary: Summary, run: Run | None) -> None:
        vars(self).pop("_made", None)
        self.summaries[index][seed] = summary
        if run is not None:
            self._keep(index, seed, run)

    def take_from(self, other: Runs, start: int) -> None:
        """Take in the runs of another's variants, from a position on."""
        for index, summaries in enumerate(other.summaries[start : start + len(self.summaries)]):
            for seed, summary in summaries.items():
                self.add(index, seed, summary, other._kept.get((start + index, seed)))

    def _keep(self, index: int, seed: int, run: Run) -> None:
        trace = run.trace
        size = 2_000 + sum(map(len, [*trace.words, *trace.times]))
        size += 100 * (len(trace.names) + len(trace.notes) + sum(map(len, trace.messages)) // 4)
        if size <= self._room:
            self._room -= size
            self._kept[index, seed] = run

    def get(self, index: int, seed: int) -> Run:
        """Return one variant's run under one seed."""
        if (index, seed) in self._kept:
            return self._kept[index, seed]
        variant, summary = self._variants[index], self.summaries[index].get(seed)
        if summary is None or summary.fingerprint is None:
            why = "it was not among those made" if summary is None else summary.error
            raise LookupError(f"there is no run of {variant.name} with seed {seed}: {why}")
        again, run = self._study.replicate(variant, seed)
        if run is None or again.fingerprint != summary.fingerprint:
            raise NotRepeatable(
                f"the run of {variant.name} with seed {seed} was not kept, and comes out otherwise "
                f"now: compare again if the model has changed. {REMEDY}"
            )
        self._keep(index, seed, run)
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
