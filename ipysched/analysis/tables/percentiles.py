"""The percentiles of many groups of values at once."""

import numpy as np

from ..facts.arrays import Array, grouped


def percentiles(keys: Array, values: Array, size: int, *percents: float) -> list[Array]:
    """Return each percentile of each key's values, as `numpy.percentile` has it, or NaN."""
    counts, order = np.bincount(keys, minlength=size), np.argsort(values)
    ordered = np.append(values[order][grouped(keys[order])], np.nan)
    found = []
    for percent in percents:
        within = percent / 100 * (counts - 1)
        low = np.where(counts > 0, np.cumsum(counts) - counts + within.astype(int), -1)
        high = np.where(counts > 1, low + 1, low)
        found.append(ordered[low] + (ordered[high] - ordered[low]) * (within % 1))
    return found
