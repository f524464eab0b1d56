"""Finds the smallest size that meets a target."""

from collections.abc import Callable
from concurrent.futures import Executor
from itertools import product
from math import isfinite, isnan
from numbers import Real
from typing import Any, NamedTuple

from ..analysis.wording import NO_TIME
from ..kernel.limits import Limits
from ..showing import showing
from ..trace.text import brief, listing
from ..trials.shown import Shown
from ..trials.trial import Model
from .compare import Comparison, check_workers, study_of
from .report import grid, heading, troubles, value_text
from .requests import check_requests, requests_of
from .results import Results
from .running import trying
from .summary import TIMES
from .variants import listed, seeds_of, text_of, variants_of

MOST_CORNERS = 4096


class Row:
    """One variant's row of the table. It notes which figures are read, and can shift them."""

    def __init__(self, alone: Results, shifts: dict[str, int]) -> None:
        self._alone, self._shifts = alone, shifts
        self._read: dict[str, float] = {}  # the half-width of each

    def __getitem__(self, name: str) -> Any:
        alone = self._alone
        if name in alone.variants[0].labels:
            return alone.variants[0].labels[name]
        if name in alone.table and name not in alone.figures:
            return alone.table[name].iloc[0]
        mean, reach = (float(each[0]) for each in alone.estimate(name))
        self._read[name] = reach
        return mean + self._shifts[name] * reach if name in self._shifts else mean

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]


class Verdict(NamedTuple):
    meets: bool  # by the means
    sure: bool  # and the same at every end of their intervals
    figures: tuple[str, ...] = ()


def _judge(alone: Results, where: Callable[[Any], object]) -> Verdict:
    runs = alone.summaries(0).values()
    if any(run.error is not None or run.deadlocked for run in runs):
        return Verdict(False, True)
    row = Row(alone, {})
    meets = bool(where(row))
    # A shift can lead the target on to a figure that it had no need to read before.
    while True:
        names = [name for name, reach in row._read.items() if reach > 0]
        if 2 ** len(names) > MOST_CORNERS:
            return Verdict(meets, False, (*row._read,))
        known, answers = len(row._read), set()
        for signs in product((-1, 1), repeat=len(names)):
            row._shifts = dict(zip(names, signs, strict=True))
            answers.add(bool(where(row)))
        if len(row._read) == known:
            break
    valued = [name for name in row._read if isfinite(alone.estimate(name)[0][0])]
    measured = all(isfinite(row._read[name]) for name in valued)
    return Verdict(meets, measured and answers == {meets}, (*row._read,))


class Smallest(Shown):
    """The result of `smallest`."""

    __dir__ = showing("comparison decided plot safe undecided value")

    def __init__(self, key: str, comparison: Comparison, verdicts: list[Verdict]) -> None:
        self.key, self.comparison, self._verdicts = key, comparison, verdicts
        tried = [*zip((each.labels[key] for each in comparison.variants), verdicts, strict=False)]
        #: The first size whose means meet the target, or None.
        self.value = next((size for size, verdict in tried if verdict.meets), None)
        #: The first size whose whole intervals do, or None.
        self.safe = next((size for size, verdict in tried if verdict.meets and verdict.sure), None)
        #: The sizes whose intervals reach to both sides of the target.
        self.undecided = [size for size, verdict in tried if not verdict.sure]
        self.interrupted = comparison.interrupted

    @property
    def decided(self) -> bool:
        """True if the intervals leave no doubt of `value`."""
        return not self.undecided and not self.interrupted

    @property
    def _figures(self) -> list[str]:
        return [*{name: 0 for verdict in self._verdicts for name in verdict.figures}]

    def _answer(self) -> list[str]:
        key, tried = self.key, " of those tried" * self.interrupted
        lines = [
            f"No value of {key}{tried} meets the target."
            if self.value is None
            else f"{key}={text_of(self.value)} is the smallest that meets the target."
        ]
        if len(self.comparison.seeds) == 1:
            lines.append("One seed gives no interval: if the model draws at random, give more.")
        elif self.undecided:
            sizes = listing([*map(text_of, self.undecided)])
            safe = "" if self.safe is None else f"; {key}={text_of(self.safe)} is safe"
            lines.append(f"But the interval cannot decide for {key}={sizes}{safe}.")
            lines.append("Give more seeds, or a later `until`.")
        return lines

    def __repr__(self) -> str:
        result, names = self.comparison, self._figures
        columns = [result.estimate(name) for name in names]
        judged = len(result.seeds) == 1
        rows = [
            (
                at,
                [value_text(means[at], reaches[at]) for means, reaches in columns]
                + [("no", "yes")[verdict.meets] if verdict.sure or judged else "undecided"],
            )
            for at, verdict in enumerate(self._verdicts)
        ]
        table = grid(result, "The last sizes tried", [*names, "meets it"], rows[-8:])
        varies = any("±" in line for line in table)
        return "\n".join([*self._answer(), heading(result, varies), *troubles(result), *table])

    def plot(self) -> Any:
        """Draw the figures that the target reads, with a line at the answer."""
        from .pictures import sizing

        return sizing(self.comparison, self.key, self._figures, self.value)

    def _view(self) -> dict[str, Any]:
        from .pictures import bundle

        return bundle(self.plot) if self._figures else {}


def smallest(
    model: Model,
    /,
    *,
    where: Callable[[Any], object],
    seeds: Any = 20,
    until: float | None = None,
    executor: Executor | None = None,
    warmup: float = 0,
    figures: Any = None,
    limits: Limits | None = None,
    requests: Any = None,
    **values: Any,
) -> Smallest:
    """Return the smallest value of one keyword at which `where(row)` holds.

    That keyword has a list of numbers, and any other has one value. `row` is a row of the table
    of `compare`, whose other arguments these are. The sizes are tried from the smallest up, until
    one meets the target with the whole of its intervals.
    """
    if not callable(where):
        raise TypeError(
            f"where is a function of a row, such as `lambda row: row.latency_p99 < 0.5`, "
            f"not {brief(where)}"
        )
    named, values = requests_of(model, requests, values)
    lists = {key: listed(key, each) for key, each in values.items()}
    several = [key for key, each in lists.items() if len(each) > 1] or [*lists][:1]
    if len(several) != 1 or not all(isinstance(size, Real) for size in lists[several[0]]):
        raise ValueError(
            "give one keyword a list of numbers, as in workers=range(1, 33), and any other one "
            f"value{''.join(f'; {key} has {brief(lists[key])}' for key in several)}"
        )
    key = several[0]
    lists[key] = sorted({*lists[key]})
    study, seeds = study_of(model, until, warmup, figures, limits, executor, named), seeds_of(seeds)
    search = Comparison(study, variants_of(model, lists, len(seeds)), seeds)
    verdicts: list[Verdict] = []
    with trying(search, executor) as make:
        for at in range(len(search.variants)):
            make(range(at, at + 1))
            if search.interrupted:
                break
            check_workers(tried := search.part(at, at + 1))
            verdicts.append(_judge(tried, where))
            if verdicts[-1].meets and (verdicts[-1].sure or len(seeds) == 1):
                break
    found = Smallest(key, search.part(0, max(1, len(verdicts))), verdicts)
    check_requests(found.comparison)
    _check_figures(found.comparison, found._figures)
    return found


def _check_figures(tried: Results, names: list[str]) -> None:
    """Refuse a verdict that rests on a figure which the model does not have."""
    runs, table = tried.sound.values(), tried.by_resource[0]
    of_requests = [name for name in names if name.rstrip("01234567").removesuffix("_p") in TIMES]
    of_requests = [name for name in of_requests if name not in tried.own_figures]
    if tried.timeless and of_requests:
        raise ValueError(f"the target cannot be judged by {of_requests[0]}. {NO_TIME}")
    missing = [name for name in names if all(map(isnan, tried.estimate(name)[0]))]
    if not any(run.looping for run in runs) and any(run.requests for run in runs):
        # There were requests, so it is only that none got through at any size.
        missing = [name for name in missing if name not in of_requests]
    if not missing or tried.interrupted or any(run.deadlocked for run in runs):
        return
    has = [name for name in (*TIMES, *tried.own_figures) if tried.table[name].notna().any()]
    table = table.sort_values(["mean_queue", "utilisation"], ascending=False, kind="stable")
    for resource in table.index.get_level_values(1).unique()[:3]:
        own = (f"{resource}.{column}" for column in ("mean_wait", "p99", "utilisation"))
        has += [name for name in own if not all(map(isnan, tried.estimate(name)[0]))]
    why = " It has no requests, whose figure that would be." * (missing[0] in of_requests)
    raise ValueError(
        f"this model has no {missing[0]} at any size, so the target cannot be judged.{why} "
        f"It has {listing(has, 20) or 'only counts'}: read one as in row[NAME]."
    )
