"""A pandas frame of requests, as times and rows."""

from collections import namedtuple
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from ..trace.text import brief

EPOCH = 1e9  # a number from here on is a date, in seconds since 1970
FINER = 1e11  # and from here on, a date in a smaller unit
CHUNK = 8192  # rows that are made at a time
_ZONED = r"\d[T ]\d[\d:.,]* ?(?:Z|[+-]\d\d(?::?\d\d)?)$"


def _refuse(column: pd.Series, bad: Any, fault: str) -> None:
    """Raise for the first row under a mask, if there is one."""
    if len(rows := np.flatnonzero(bad)):
        label, value = column.index[rows[:1]].tolist()[0], column.iloc[rows[:1]].tolist()[0]
        more = f" So it is in {len(rows) - 1:,} more." * (len(rows) > 1)
        shown = brief(value if isinstance(value, str | float | int) else str(value))
        raise ValueError(f"in row {label} of the log, {column.name} is {shown}, {fault}.{more}")


def _dates(column: pd.Series) -> pd.Series:
    """Read dates that are still text, or of several time zones. Only ISO 8601 has one meaning."""
    text = column.astype(str).str.strip()
    dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    _refuse(
        column,
        dates.isna(),
        "which is not a date such as 2024-03-01 12:00:00: convert the column with "
        "pd.to_datetime(…, format=…) or pd.to_numeric",
    )
    zoned = text.str.contains(_ZONED)
    _refuse(
        column, ~zoned & bool(zoned.any()), "which has no time zone, though other rows have one"
    )
    return dates


def seconds_of(column: pd.Series) -> Any:
    """Return each row's time on the clock. Dates count in seconds from the earliest."""
    _refuse(column, column.isna(), "a missing time: fill it in, or drop the row with dropna()")
    column = column.infer_objects()
    if types.is_timedelta64_dtype(column):
        column = column.dt.total_seconds()
    if types.is_bool_dtype(column) or not types.is_numeric_dtype(column):
        dates = column if types.is_datetime64_any_dtype(column) else _dates(column)
        return ((dates - dates.min()) / pd.Timedelta(seconds=1)).to_numpy(float)
    times = column.to_numpy(float)
    _refuse(column, (times < 0) | np.isinf(times), "but a time is a finite number, 0 or more")
    _refuse(
        column,
        times >= FINER,
        "which is too large for seconds since 1970: "
        'give its unit, as in pd.to_datetime(…, unit="ms")',
    )
    if times.max() < EPOCH:
        return times
    _refuse(column, times < EPOCH / 2, "though other rows are dates in seconds since 1970")
    return (times - times.min()).round(6)  # a float that large holds no more


def _row_type(names: list[Any]) -> Any:
    positions = {name: position for position, name in enumerate(names)}
    base: Any = namedtuple("Row", map(str, names), rename=True)

    class Row(base):  # type: ignore[misc]
        """A row of the log: `row.size`, or `row["size in kB"]`."""

        __slots__ = ()

        def __getitem__(self, key: Any) -> Any:
            if isinstance(key, str) and key not in positions:
                raise KeyError(f"the log has no column {key!r}: it has {brief(names)}")
            return tuple.__getitem__(self, positions[key] if isinstance(key, str) else key)

    return Row


class Log:
    """A checked log. Its rows come in the order of their times, and ties in the frame's order."""

    def __init__(self, frame: Any, at: Any) -> None:
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(
                f"a log is a pandas DataFrame, not {brief(frame)}: read it first, with pd.read_csv"
            )
        names = [*frame.columns]
        if names.count(at) != 1 and (at is None or at != frame.index.name):
            raise ValueError(
                f"at= names the log's one column of times, and {at!r} is not that: "
                f"the columns are {', '.join(map(repr, names[:20]))}"
            )
        column = frame[at] if at in names else frame.index.to_series()
        self.frame = frame.copy(deep=False)
        self.times = seconds_of(column) if len(frame) else np.zeros(0)
        self.order = np.argsort(self.times, kind="stable")

    def __iter__(self) -> Iterator[tuple[float, Any]]:
        kind = _row_type([*self.frame.columns])
        for start in range(0, len(self.order), CHUNK):
            rows = self.order[start : start + CHUNK]
            values = self.frame.take(rows).itertuples(index=False, name=None)
            yield from zip(self.times[rows].tolist(), map(kind._make, values), strict=True)

    def label(self, number: int) -> object:
        """Return the frame's label for the row that came at a position."""
        return self.frame.index[self.order[number]]
