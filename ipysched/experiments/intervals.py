"""Confidence intervals from independent replications."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from math import cos, isfinite, isnan, nan, pi, sin, sqrt, tan
from statistics import fmean, stdev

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


def estimate(samples: Iterable[float]) -> tuple[float, float]:
    """Return the mean and the half-width of its interval. Samples that are NaN do not count."""
    known = [sample for sample in samples if not isnan(sample)]
    if not known:
        return nan, nan
    if len(known) == 1 or not all(map(isfinite, known)):
        return sum(known) / len(known), nan
    spread = stdev(known)
    mean = fmean(known) if spread else known[0]
    return mean, critical_t(len(known) - 1) * spread / sqrt(len(known))
