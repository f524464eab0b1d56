"""The few array operations that the analysis is built from.

Rows are 32-bit numbers, to save memory. With those, `a.take(rows)` is twice as fast as `a[rows]`.
"""

from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Table = TypeVar("Table", bound="Columns")
FEW = 8  # kinds, that are quicker compared one by one than looked up


class Columns:
    """The base of a dataclass whose fields are the columns of a table."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def only(self, rows: Array) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))


def among(kind: Array, *wanted: int) -> Array:
    """Return a mask of the entries that are of these kinds."""
    if len(wanted) > FEW and kind.itemsize == 1:
        table = np.zeros(256, bool)
        table[[*wanted]] = True
        return looked_up(table, kind)
    mask = np.zeros(np.shape(kind), bool)
    for each in wanted:
        mask |= kind == each
    return mask


def looked_up(table: Array, kind: Array) -> Array:
    """Return `table[kind]`, where both hold bytes. numpy would first widen each to eight."""
    found = bytearray(kind.tobytes()).translate(table.tobytes().ljust(256))
    return np.frombuffer(found, table.dtype).reshape(np.shape(kind))


def where(mask: Array) -> Array:
    return np.flatnonzero(mask).astype(np.int32)


def keyed(keys: Any, events: Any) -> Array:
    """Return numbers that sort by key, and then by event."""
    both: Array = np.asarray(keys, np.int64) << 32 | events
    return both


def grouped(keys: Array) -> Array:
    """Return the order that brings equal keys together, and keeps their own order."""
    small = len(keys) and keys.min() >= 0 and keys.max() < 1 << 16  # numpy then sorts by radix
    return np.argsort(keys.astype(np.uint16) if small else keys, kind="stable").astype(np.int32)


def groups(keys: Array) -> list[Array]:
    """Return the rows of each key."""
    order = grouped(keys)
    return np.split(order, where(np.diff(keys[order]) != 0) + 1) if len(keys) else []


def carry_forward(mask: Array, values: Array) -> Array:
    """Return, at each position, the value given at the last marked one, or 0 before the first."""
    filled = np.concatenate([np.zeros(1, values.dtype), values])
    return filled.take(np.cumsum(mask, dtype=np.int32))


def sum_within(keys: Array, values: Array) -> Array:
    """Return running totals that start again with each key. Equal keys must be together."""
    totals = np.cumsum(values, dtype=np.result_type(values.dtype, np.int32))
    first = np.diff(keys, prepend=-1) != 0
    result: Array = totals - carry_forward(first, (totals - values)[first])
    return result


def pair_off(left: Array, right: Array) -> Array:
    """Match the nth of each key on the left with its nth on the right. -1 where there is none."""
    size = int(max(left.max(initial=0), right.max(initial=0))) + 1
    counts, order = np.bincount(right, minlength=size), grouped(left)
    keys = left.take(order)
    nth = sum_within(keys, np.ones(len(keys), np.int32)) - 1
    place = (np.cumsum(counts) - counts).take(keys) + nth
    matched = np.empty(len(left), np.int32)
    matched[order] = pick(grouped(right), np.where(nth < counts.take(keys), place, -1), -1)
    return matched


def pick(values: Array, index: Array, missing: Any) -> Array:
    """Return `values[index]`, with `missing` where the index is -1 or one past the last."""
    picked: Array = np.concatenate([values, np.array([missing], values.dtype)]).take(index)
    return picked


def stacked(*tables: Table, by: str = "") -> Table:
    """Return the rows of several tables as one, in the order of a column if one is named."""
    columns = [vars(table) for table in tables]
    order: Any = slice(None)
    if by:
        order = np.argsort(np.concatenate([each[by] for each in columns]), kind="stable")
    whole = (np.concatenate([each[name] for each in columns])[order] for name in columns[0])
    return type(tables[0])(*whole)


class Changes:
    """Looks up the last thing that happened to a key by a given event."""

    def __init__(self, keys: Array, events: Array) -> None:
        self.order = grouped(keys)
        self.keys = keys.take(self.order)
        self.sorted = keyed(self.keys, events.take(self.order))

    def latest(self, keys: Any, events: Any) -> Array:
        """Return the row of each key's last change at or before the event, or -1."""
        if not len(self.order):
            return np.full(np.shape(keys), -1)
        at = np.searchsorted(self.sorted, keyed(keys, events), "right") - 1
        return np.where((at >= 0) & (self.keys[at] == keys), self.order[at], -1)
