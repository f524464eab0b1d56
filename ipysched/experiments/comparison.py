"""What a comparison found, as tables."""

from __future__ import annotations

from functools import cached_property
from math import nan
from typing import TYPE_CHECKING, Any, NamedTuple

from ..run import Run
from .intervals import estimate
from .replication import COUNTS, STANDARD, WAITS, Study, Summary
from .runs import Runs
from .shown import Shown
from .trial import NotRepeatable
from .variants import Variant, label_of, name_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

Samples = dict[int, dict[str, float]]  # by seed, then by figure


class Parting(NamedTuple):
    """The first slice in which the variants' runs under one seed differ."""

    step: int
    time: float


class Comparison(Shown):
    """The result of `compare`. Each `…_ci` is the half-width of a 95% interval over the seeds."""

    def __init__(self, study: Study, variants: list[Variant], seeds: list[int]) -> None:
        self.study, self.variants, self.seeds = study, variants, seeds
        self.runs = Runs(study, variants, seeds)
        self.interrupted = False

    def _summaries(self, index: int) -> dict[int, Summary]:
        """Return a variant's summaries in the order of the seeds, whichever finished first."""
        made = self.runs.summaries[index]
        summaries = {seed: made[seed] for seed in self.seeds if seed in made}
        # The runs that ended in time would be no fair sample.
        cut = [(seed, summary) for seed, summary in summaries.items() if summary.cut]
        return dict(cut[:1]) or summaries

    @cached_property
    def priorities(self) -> list[int]:
        """The bands that any run used, highest first."""
        used = {p for each in self._sound for summary in each.values() for p in summary.bands}
        return sorted(used, reverse=True)

    @cached_property
    def own_figures(self) -> list[str]:
        """The names of the user's figures."""
        return [*{key: 0 for each in self._sound for run in each.values() for key in run.own}]

    @cached_property
    def _sound(self) -> list[dict[int, Summary]]:
        return [
            {seed: run for seed, run in self._summaries(index).items() if run.error is None}
            for index in range(len(self.variants))
        ]

    @cached_property
    def figures(self) -> list[str]:
        """The names of all the figures."""
        each = [*WAITS, *COUNTS]
        by_band = [f"{name}_p{priority}" for priority in self.priorities for name in each]
        return [*dict.fromkeys([*STANDARD, *self.own_figures, *by_band])]

    @cached_property
    def _samples(self) -> list[Samples]:
        def flat(summary: Summary) -> dict[str, float]:
            figures = dict.fromkeys(self.figures, nan) | summary.figures
            for priority in self.priorities:
                unused = dict.fromkeys(COUNTS, 0.0)
                for name, value in summary.bands.get(priority, unused).items():
                    figures[f"{name}_p{priority}"] = value
            return figures | summary.own

        return [{seed: flat(run) for seed, run in each.items()} for each in self._sound]

    def _index(self, rows: list[tuple[Any, ...]], *more: str) -> Any:
        import pandas as pd

        names = [*(self.variants[0].labels or ["variant"]), *more]
        if len(names) == 1:
            return pd.Index([row[0] for row in rows], name=names[0])
        return pd.MultiIndex.from_tuples(rows, names=names)

    def _key(self, index: int) -> tuple[Any, ...]:
        return (*self.variants[index].labels.values(),) or ("model",)

    def _error(self, index: int) -> str | None:
        summaries = self._summaries(index)
        errors = [(seed, run) for seed, run in summaries.items() if run.error is not None]
        if not errors:
            return None
        seed, first = errors[0]
        if first.cut:
            return f"A run did not end: {first.error}. Give `until`, or higher `limits`."
        return f"{len(errors)} of {len(summaries)} runs failed; with seed {seed}: {first.error}"

    @cached_property
    def table(self) -> DataFrame:
        """A row for each variant: the mean of each figure over the runs that did not fail."""
        import pandas as pd

        rows = []
        for index, samples in enumerate(self._samples):
            statuses = sorted({run.status for run in self._summaries(index).values()})
            row: dict[str, Any] = {"runs": len(samples), "status": ", ".join(statuses)}
            for name in self.figures:
                row[name], row[f"{name}_ci"] = estimate(run[name] for run in samples.values())
            rows.append(row | {"error": self._error(index)})
        return pd.DataFrame(rows, self._index([*map(self._key, range(len(rows)))]))

    @cached_property
    def samples(self) -> DataFrame:
        """A row for each run that did not fail, by variant and seed."""
        import pandas as pd

        keys = [(*self._key(i), seed) for i, each in enumerate(self._samples) for seed in each]
        rows = [run for each in self._samples for run in each.values()]
        return pd.DataFrame(rows, self._index(keys, "seed"), self.figures)

    @cached_property
    def differences(self) -> DataFrame:
        """Each variant less the first, paired seed by seed."""
        return self._against(0)

    def against(self, *values: Any, **keys: Any) -> DataFrame:
        """Return each variant less the one named, paired seed by seed."""
        return self._against(self._find(values, keys))

    def _against(self, base: int) -> DataFrame:
        import pandas as pd

        others = [index for index in range(len(self.variants)) if index != base]
        theirs, rows = self._samples[base], []
        for index in others:
            pairs = [(run, theirs[s]) for s, run in self._samples[index].items() if s in theirs]
            row: list[float] = [len(pairs)]
            for name in self.figures:
                row += estimate(one[name] - other[name] for one, other in pairs)
            rows.append(row)
        columns = ["pairs", *(name + suffix for name in self.figures for suffix in ("", "_ci"))]
        return pd.DataFrame(rows, self._index([*map(self._key, others)]), columns)

    def _find(self, values: tuple[Any, ...], keys: dict[str, Any]) -> int:
        wanted = dict(zip(self.variants[0].labels, values, strict=False)) | keys
        wanted = {key: label_of(value) for key, value in wanted.items()}
        found = [
            index
            for index, variant in enumerate(self.variants)
            if all(key in variant.labels and variant.labels[key] == wanted[key] for key in wanted)
        ]
        if len(found) != 1 or len(values) > len(self.variants[0].labels):
            raise LookupError(
                f"{len(found) or 'no'} variants match {name_of(wanted)}: give a value for each "
                f"key, as in {self.variants[0].name}"
            )
        return found[0]

    def run(self, *values: Any, seed: int | None = None, **keys: Any) -> Run:
        """Return one variant's run, by default under the first seed: `run("fifo", seed=3)`."""
        return self.runs.get(self._find(values, keys), self.seeds[0] if seed is None else seed)

    @cached_property
    def first_runs(self) -> dict[str, Run]:
        """Each variant's run under the first seed, by name, if it has one that can be had."""
        runs = {}
        for index, variant in enumerate(self.variants):
            summary = self.runs.summaries[index].get(self.seeds[0])
            if summary is not None and summary.fingerprint is not None and not summary.cut:
                try:
                    runs[variant.name] = self.runs.get(index, self.seeds[0])
                except NotRepeatable:
                    continue  # the figures still stand, and `run` says why
        return runs

    @cached_property
    def parting(self) -> Parting | None:
        """Where the schedules first differ under the first seed. None if they never do."""
        columns = ["name", "dispatcher", "worker", "start", "end"]
        tables = [run.slices[columns].to_numpy() for run in self.first_runs.values()]
        shortest = min(map(len, tables), default=0)
        step = shortest
        for table in tables[1:]:
            differs = (table[:step] != tables[0][:step]).any(axis=1)
            step = int(differs.argmax()) if differs.any() else step
        slices = [table[step] for table in tables if step < len(table)]
        if not slices:
            return None
        # Slices that begin alike part only when the first of them ends.
        alike = len(slices) == len(tables) and len({(*each[:-1],) for each in slices}) == 1
        return Parting(step, float(min(each[-1 if alike else -2] for each in slices)))

    def plot(self, *figures: str) -> Figure:
        """Draw the named figures with their intervals. With none named, draw what a cell shows."""
        from .pictures import picture

        for name in figures:
            if name not in self.figures:
                raise ValueError(f"there is no figure {name!r}: use {', '.join(self.figures)}")
        return picture(self, figures)

    def __repr__(self) -> str:
        from .report import report

        return report(self)

    def _view(self) -> dict[str, Any]:
        from .pictures import bundle

        return bundle(self) if any(self._samples) else {}
