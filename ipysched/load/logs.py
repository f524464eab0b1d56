"""A pandas frame of requests, as times and rows."""

from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any

import numpy as np
import pandas as pd

from ..kernel.checks import TICKS
from ..trace.text import brief

EPOCH = 1e9  # a number from here on is a date, in seconds since 1970
FINER = 1e11  # and from here on, a date in a smaller unit
# Other ways to write the dates from 1980 to 2060 as numbers, and how pandas reads each.
CALENDARS = {
    "a spreadsheet's day number": (29_221, 58_441, '…, unit="D", origin="1899-12-30"'),
    "a Julian day": (2_444_239, 2_473_460, '…, unit="D", origin="julian"'),
    "a date without its hyphens": (19_800_101, 20_600_101, '….astype(str), format="%Y%m%d"'),
    "a date and an hour": (1_980_010_100, 2_060_010_100, '….astype(str), format="%Y%m%d%H"'),
    "a date before 2001, in seconds since 1970": (1e8, EPOCH - 1, '…, unit="s"'),
}
CHUNK = 8192  # rows that are made at a time
_ZONED = r"\d[T ]\d[\d:.,]* ?(?:Z|[+-]\d\d(?::?\d\d)?)$"
_WHOLE_SECONDS = r"^(\d[\d-]*(?:[T ][\d:]*)?)"


def _refuse(column: pd.Series, bad: Any, fault: str) -> None:
    """Raise for the first row under a mask, if there is one."""
    if len(rows := np.flatnonzero(bad)):
        label, value = column.index[rows[:1]].tolist()[0], column.iloc[rows[:1]].tolist()[0]
        more = f" So it is in {len(rows) - 1:,} more." * (len(rows) > 1)
        shown = brief(value if isinstance(value, str | float | int) else str(value))
        raise ValueError(f"in row {label} of the log, {column.name} is {shown}, {fault}.{more}")


def _column(frame: pd.DataFrame, name: Any) -> pd.Series | None:
    """Return the column of a name, or else the only one that differs just in case or spacing."""
    if name in frame.columns:
        return frame[name]  # type: ignore[no-any-return]
    near = [each for each in frame.columns if str(each).strip().lower() == str(name).lower()]
    return frame[near[0]] if len(near) == 1 else None


def _from_text(column: pd.Series) -> pd.Series:
    """One cell that is no number makes pandas read a whole column of numbers as text."""
    numbers = pd.to_numeric(column.astype(str), errors="coerce")
    if numbers.isna().mean() > 0.5:
        return _dates(column)
    _refuse(column, numbers.isna(), "which is not a number, as the other times are")
    return numbers


def _dates(column: pd.Series) -> pd.Series:
    """Read dates that are still text, or of several time zones. Only ISO 8601 has one meaning."""
    text = column.astype(str).str.strip()
    # Python's `logging` puts a comma before the milliseconds, and many logs name UTC.
    text = text.str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    text = text.str.replace(r" ?(?:UTC|GMT)$", "Z", regex=True)
    # A line that was cut short may still read as a date, and a wrong one.
    digits = text.str.extract(_WHOLE_SECONDS)[0].str.count(r"\d")
    short = (digits < digits.median()).to_numpy()
    if len(text) > 2 and short.sum() <= max(1, len(text) // 100):
        _refuse(column, short, "which looks cut short beside the others: mend or drop the row")
    dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    _refuse(
        column,
        dates.isna(),
        "which is not a date such as 2024-03-01 12:00:00: convert the column with "
        "pd.to_datetime(…, format=…)",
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
    if on_clock := column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if column.dtype.kind not in "iufM":
        column = _from_text(column)
    if column.dtype.kind == "M":
        return ((column - column.min()) / np.timedelta64(1, "s")).to_numpy(float)
    times = column.to_numpy(float)
    _refuse(column, (times < 0) | np.isinf(times), "but a time is a finite number, 0 or more")
    if on_clock:
        return times
    _refuse(
        column,
        times >= FINER,
        "which is too large for seconds since 1970: "
        'give its unit, as in pd.to_datetime(…, unit="ms"), or its format, as in '
        'pd.to_datetime(….astype(str), format="%Y%m%d%H%M%S")',
    )
    for what, (first, last, reading) in CALENDARS.items():
        if first <= times.min() and times.max() <= last:
            other = "seconds since 1970" if first > EPOCH else "a time on the clock"
            raise ValueError(
                f"the log's {column.name} begins at {times.min():.12g}, which may be {what} or "
                f"{other}. Say which: convert it with pd.to_datetime({reading}), "
                'or with pd.to_timedelta(…, unit="s")'
            )
    if times.max() < EPOCH:
        return times
    _refuse(column, times < EPOCH / 2, "though other rows are dates in seconds since 1970")
    return (times - times.min()).round(6)  # a float that large holds no more


class _Cells(dict[Any, list[Any]]):
    """Some rows' cells, by column. A column that nobody reads is never made into objects."""

    def __init__(self, part: pd.DataFrame) -> None:
        self.part = part

    def __missing__(self, name: Any) -> list[Any]:
        if (column := _column(self.part, name)) is None:
            raise KeyError(f"the log has no column {name!r}: it has {brief([*self.part.columns])}")
        self[name] = column.tolist()
        return self[name]


class Row:
    """A row of the log: `row.size`, or `row["size in kB"]`. `dict(row)` gives all its cells."""

    __slots__ = ("_at", "_cells")

    def __init__(self, cells: _Cells, at: int) -> None:
        self._cells, self._at = cells, at

    def __getitem__(self, name: Any) -> Any:
        return self._cells[name][self._at]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, self._cells.part.columns)

    def keys(self) -> list[Any]:
        return [*self._cells.part.columns]

    def __repr__(self) -> str:
        return f"Row({', '.join(f'{name}={self[name]!r}' for name in self._cells.part.columns)})"


def _row_type(names: list[Any]) -> type[Row]:
    """A property is several times as quick as `__getattr__`, and also wins over `keys`."""

    def cell(name: str) -> property:
        return property(lambda row: row._cells[name][row._at])

    plain = [name for name in names if isinstance(name, str) and not name.startswith("_")]
    return type("Row", (Row,), {"__slots__": (), **{name: cell(name) for name in plain}})


class Log:
    """A checked log. Its rows come in the order of their times, and ties in the frame's order."""

    def __init__(self, frame: Any, at: Any) -> None:
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(
                f"a log is a pandas DataFrame, not {brief(frame)}: read it first, with pd.read_csv"
            )
        names = [*frame.columns]
        if frame.columns.has_duplicates:
            twice = frame.columns[frame.columns.duplicated()][0]
            raise ValueError(f"the log has two columns {twice!r}: drop or rename one")
        column = _column(frame, at)
        if column is None and (at is None or at != frame.index.name):
            raise ValueError(
                f"at= names the log's column of times, and {at!r} is not that: "
                f"the columns are {', '.join(map(repr, names[:20]))}"
            )
        column = frame.index.to_series() if column is None else column
        self.frame = frame.copy(deep=False)
        self.times = seconds_of(column) if len(frame) else np.zeros(0)
        self.order = np.argsort(self.times, kind="stable")

    def plan(
        self, origin: int, args: tuple[Any, ...]
    ) -> Iterator[tuple[int, tuple[Any, ...], Any]]:
        """Return each row's tick, its arguments with the row first, and its label."""
        kind = _row_type([*self.frame.columns])

        def chunk(start: int) -> Iterator[tuple[int, tuple[Any, ...], Any]]:
            rows = self.order[start : start + CHUNK]
            part = self.frame.take(rows)
            made = map(kind, repeat(_Cells(part)), range(len(rows)))
            ticks = map(origin.__add__, map(int, (self.times[rows] * TICKS + 0.5).tolist()))
            calls = zip(made, *map(repeat, args), strict=False)
            return zip(ticks, calls, part.index.tolist(), strict=False)

        return chain.from_iterable(map(chunk, range(0, len(self.order), CHUNK)))
