"""Confidence intervals from independent replications."""

from __future__ import annotations

from functools import cache
from math import cos, pi, sin, sqrt, tan
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame

LEVEL = 0.95


def _within(angle: float, freedom: int) -> float:
    """Return the chance that Student's t is within ±√freedom·tan(angle), by its finite series."""
    odd = freedom % 2
    total, term, square = 0.0, cos(angle) if odd else 1.0, cos(angle) ** 2
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= square * (power + 1) / (power + 2)
    return 2 / pi * (angle + sin(angle) * total) if odd else sin(angle) * total


@cache
def critical_t(freedom: int) -> float:
    """Return how many standard errors an interval reaches on each side."""
    low, high = 0.0, pi / 2
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if _within(middle, freedom) < LEVEL else (low, middle)
    return sqrt(freedom) * tan(low)


def estimates(samples: DataFrame, keys: Any) -> tuple[DataFrame, DataFrame]:
    """Return each group's means, each with its `…_ci` beside it, and the counts behind them.

    A sample that is NaN does not count. One sample alone has no interval.
    """
    import pandas as pd

    groups = samples.astype(float).groupby(keys, sort=False)
    counts, spread = groups.count(), groups.std()
    means = groups.mean().where(spread != 0, groups.first())  # exact, where they are all alike
    factors = {n: critical_t(n - 1) / sqrt(n) for n in set(counts.to_numpy().flat) if n > 1}
    reach = spread * counts.apply(lambda column: column.map(factors))
    both = pd.concat([means, reach.add_suffix("_ci")], axis=1)
    return both[[name + suffix for name in map(str, samples) for suffix in ("", "_ci")]], counts
