"""What a comparison found, as tables."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from functools import cached_property
from math import nan
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from ..run import Run
from ..trials.trial import NotRepeatable
from .intervals import estimates
from .replication import Study
from .runs import Runs
from .summary import COUNTS, OF_CHANNELS, STANDARD, TIMES, Summary
from .variants import Variant, label_of, means, name_of

if TYPE_CHECKING:
    from pandas import DataFrame


class Parting(NamedTuple):
    """The first slice in which the variants' runs under one seed differ."""

    step: int
    time: float


class Results:
    """Each `…_ci` is the half-width of a 95% interval over the seeds."""

    def __init__(self, study: Study, variants: list[Variant], seeds: list[int]) -> None:
        self.study, self.variants, self.seeds = study, variants, seeds
        #: Every `Run`, as a sequence: variant by variant, and then seed by seed.
        self.runs = Runs(study, variants, seeds)
        #: True if Ctrl-C stopped it early. The figures are then of the runs that had ended.
        self.interrupted = False

    def part(self, start: int, stop: int) -> Self:
        """Return the results of the variants between two positions."""
        part = type(self)(self.study, self.variants[start:stop], self.seeds)
        part.interrupted = self.interrupted
        part.runs.summaries, part.runs.room = self.runs.summaries[start:stop], self.runs.room
        return part

    def summaries(self, index: int) -> dict[int, Summary]:
        """Return a variant's summaries in the order of the seeds, whichever finished first."""
        made = self.runs.summaries[index]
        summaries = {seed: made[seed] for seed in self.seeds if seed in made}
        # The runs that ended in time would be no fair sample.
        cut = [(seed, summary) for seed, summary in summaries.items() if summary.cut]
        return dict(cut[:1]) or summaries

    @cached_property
    def sound(self) -> dict[tuple[int, int], Summary]:
        """The runs that did not fail, by the variant's position and the seed."""
        return {
            (index, seed): run
            for index in range(len(self.variants))
            for seed, run in self.summaries(index).items()
            if run.error is None
        }

    @cached_property
    def priorities(self) -> list[int]:
        """The priorities of the jobs in any run, highest first."""
        return sorted({p for run in self.sound.values() for p in run.priorities}, reverse=True)

    @cached_property
    def own_figures(self) -> list[str]:
        """The names of the user's figures."""
        return [*{name: 0 for run in self.sound.values() for name in run.own}]

    @property
    def timeless(self) -> bool:
        """True if in every run the requests only compute, and so took no time."""
        return bool(self.sound) and all(run.timeless for run in self.sound.values())

    def any_ended(self, status: str) -> bool:
        everyone = map(self.summaries, range(len(self.variants)))
        return any(run.status == status for runs in everyone for run in runs.values())

    def _with_bands(self, *names: str) -> list[str]:
        return [*names, *(f"{name}_p{priority}" for priority in self.priorities for name in names)]

    @cached_property
    def figures(self) -> list[str]:
        """The names of all the figures."""
        return [*dict.fromkeys([*STANDARD, *self.own_figures, *self._with_bands(*TIMES, *COUNTS)])]

    def differ_in(self, shape: str) -> bool:
        """Say whether the variants have other numbers of "stages", or of "channels"."""
        most: Counter[int] = Counter()
        for (index, _), run in self.sound.items():
            most[index] = max(most[index], getattr(run, shape))
        return len({*most.values()}) > 1

    @cached_property
    def unranked(self) -> set[int]:
        """The variants with a deadlock, which would look quicker than any run that went on."""
        runs = self.sound
        broken = {index for (index, _), run in runs.items() if run.deadlocked}
        return set() if all(run.deadlocked for run in runs.values()) else broken

    @cached_property
    def _samples(self) -> DataFrame:
        """Every figure of the sound runs, by the variant's position and the seed."""
        import pandas as pd

        none = dict.fromkeys(self._with_bands(*COUNTS), 0.0)
        sums = self._with_bands("throughput", *COUNTS) if self.differ_in("stages") else []
        absent = dict.fromkeys([*sums, *OF_CHANNELS * self.differ_in("channels")])
        rows = [none | run.figures | absent | run.own for run in self.sound.values()]
        index = pd.MultiIndex.from_tuples([*self.sound], names=["variant", "seed"])
        return pd.DataFrame(rows, index, self.figures, dtype=float)

    @cached_property
    def _comparable(self) -> DataFrame:
        samples = self._samples.copy()
        kept = {*self._with_bands(*COUNTS), *self.own_figures}
        broken = samples.index.get_level_values(0).isin(self.unranked)
        samples.loc[broken, [name for name in self.figures if name not in kept]] = float("nan")
        return samples

    def _labelled(self, table: DataFrame, *more: str) -> DataFrame:
        """Put the variants' values in the place of their positions, in an index."""
        import pandas as pd

        keys = [(*variant.labels.values(),) or ("model",) for variant in self.variants]
        rows = [(*keys[at[0]], *at[1:]) if more else keys[at] for at in table.index]
        names = [*(self.variants[0].labels or ["variant"]), *more]
        if len(names) == 1:
            return table.set_axis(pd.Index([row[0] for row in rows], name=names[0]))
        return table.set_axis(pd.MultiIndex.from_tuples(rows, names=names))

    def _error(self, index: int) -> str | None:
        summaries = self.summaries(index)
        errors = [(seed, run) for seed, run in summaries.items() if run.error is not None]
        if not errors:
            return None
        seed, first = errors[0]
        if first.cut:
            return f"A run did not end: {first.error}. Give `until`, or higher `limits`."
        return f"{len(errors)} of {len(summaries)} runs failed; with seed {seed}: {first.error}"

    @cached_property
    def _estimates(self) -> tuple[DataFrame, DataFrame]:
        table, counts = estimates(self._comparable, "variant")
        everyone = range(len(self.variants))
        return table.reindex(everyone), counts.reindex(everyone, fill_value=0)

    @cached_property
    def table(self) -> DataFrame:
        """A row for each variant: the mean of each figure over the runs that did not fail."""
        import pandas as pd

        each = [self.summaries(index).values() for index in range(len(self.variants))]
        ends = {
            "runs": [sum(run.error is None for run in runs) for runs in each],
            "status": [", ".join(sorted({run.status for run in runs})) for runs in each],
            "deadlocked": [sum(run.deadlocked for run in runs) for runs in each],
        }
        errors = pd.DataFrame({"error": [*map(self._error, range(len(each)))]})
        return self._labelled(pd.concat([pd.DataFrame(ends), self._estimates[0], errors], axis=1))

    @cached_property
    def counts(self) -> DataFrame:
        """For each figure of `table`, in how many runs it had a value."""
        return self._labelled(self._estimates[1])

    @cached_property
    def samples(self) -> DataFrame:
        """A row for each run that did not fail, by variant and seed."""
        return self._labelled(self._samples, "seed")

    @cached_property
    def findings(self) -> DataFrame:
        """A row for each variant and a column for each kind of finding: how many runs have one."""
        import pandas as pd

        rows = [
            Counter(kind for run in self.summaries(index).values() for kind in run.findings)
            for index in range(len(self.variants))
        ]
        return self._labelled(pd.DataFrame(rows, range(len(rows))).fillna(0).astype(int))

    @cached_property
    def by_resource(self) -> tuple[DataFrame, DataFrame]:
        """`resources` by the variant's position, and the counts behind its figures."""
        import numpy as np
        import pandas as pd

        from ..analysis.tables.resources import COLUMNS

        runs = [(at, run.resources) for (at, _), run in self.sound.items()]
        runs = [(at, table) for at, table in runs if at not in self.unranked]
        samples = pd.DataFrame(
            {
                name: np.concatenate([table[name] for _, table in runs] or [[]])
                for name in ("resource", "kind", *COLUMNS)
            }
        )
        samples["variant"] = [at for at, table in runs for _ in table["resource"]]
        samples = samples.set_index(["variant", "resource"])
        table, counts = estimates(samples[[*COLUMNS[1:]]], ["variant", "resource"])
        facts = samples[["kind", "capacity"]].groupby(["variant", "resource"], sort=False).first()
        return pd.concat([facts, table], axis=1), counts

    @cached_property
    def resources(self) -> DataFrame:
        """`run.resources` for each variant, with intervals."""
        return self._labelled(self.by_resource[0], "resource")

    @cached_property
    def by_wait(self) -> DataFrame:
        """`waits` by the variant's position."""
        import pandas as pd

        from ..analysis.tables.profile import FIGURES

        # In a run where nobody waited there, only the mean and the percentile have no value.
        none = [nan if name in ("mean", "p99") else 0.0 for name in FIGURES]
        keys, rows = ["variant", "cause", "place"], []
        for at in range(len(self.variants)):
            runs = [run for run in self.summaries(at).values() if run.error is None]
            causes = {key: 0 for run in runs for key in run.waits if at not in self.unranked}
            rows += [(at, *key, *run.waits.get(key, none)) for key in causes for run in runs]
        samples = pd.DataFrame(rows, columns=[*keys, *FIGURES]).set_index(keys)
        table = estimates(samples, keys)[0]
        return table.sort_values(["variant", "total"], ascending=[True, False])

    @cached_property
    def waits(self) -> DataFrame:
        """`run.waits` for each variant, with intervals."""
        return self._labelled(self.by_wait, "cause", "place")

    def estimate(self, figure: str) -> tuple[Any, Any]:
        """Return a figure's means and half-widths by variant. It may be "RESOURCE.FIGURE"."""
        table, name = self.table, figure
        if figure not in self.figures:
            resource, _, name = figure.rpartition(".")
            table = self.by_resource[0]
            if resource not in table.index.get_level_values(1) or f"{name}_ci" not in table:
                raise ValueError(
                    f"there is no figure {figure!r}: use RESOURCE.FIGURE, as in main.utilisation, "
                    f"or one of {', '.join(self.figures)}"
                )
            table = table.loc[table.index.get_level_values(1) == resource].droplevel(1)
            table = table.reindex(range(len(self.variants)))
        return table[name].to_numpy(), table[f"{name}_ci"].to_numpy()

    @cached_property
    def differences(self) -> DataFrame:
        """Each variant less the first, paired seed by seed."""
        return self._labelled(self.paired(0)[0])

    def against(self, *values: Any, **keys: Any) -> DataFrame:
        """Return each variant less the one named, paired seed by seed."""
        return self._labelled(self.paired(self._find(values, keys))[0])

    def paired(self, base: int) -> tuple[DataFrame, DataFrame]:
        """Return the differences from a variant by position, and the counts behind them."""
        samples = self._comparable
        at, seeds = map(samples.index.get_level_values, (0, 1))
        theirs = samples.loc[at == base].droplevel(0)
        ours = samples.loc[(at != base) & seeds.isin(theirs.index)]
        gaps = ours - theirs.reindex(ours.index.get_level_values(1)).to_numpy()
        others = [index for index in range(len(self.variants)) if index != base]
        table, counts = estimates(gaps, "variant")
        table = table.reindex(others).copy()
        table.insert(0, "pairs", gaps.groupby("variant").size().reindex(others, fill_value=0))
        return table, counts.reindex(others, fill_value=0)

    def _find(self, values: tuple[Any, ...], keys: dict[str, Any]) -> int:
        known = self.variants[0].labels
        given = dict(zip(known, values, strict=False)) | keys
        wanted = {key: label_of(value) for key, value in given.items()}
        found = range(len(self.variants)) if given.keys() <= known.keys() else list[int]()
        for key, value in given.items():
            labels = {index: self.variants[index].labels[key] for index in found}
            found = [index for index, label in labels.items() if label == wanted[key]] or [
                index for index, label in labels.items() if means(label, value)
            ]
        if len(found) != 1 or len(values) > len(known):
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
                with suppress(NotRepeatable):  # the figures still stand, and `run` says why
                    runs[variant.name] = self.runs.get(index, self.seeds[0])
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
