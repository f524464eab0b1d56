"""Checks of users' arguments, each with an error that names the remedy."""

from collections.abc import Iterable
from math import floor, inf
from numbers import Integral, Real
from typing import Any, Final

BANDS: Final = 8
TICKS: Final = 1e9  # to one unit of time


def priority_of(value: object) -> int:
    """Return 0 to 7, from a number or from "p0" to "p7"."""
    if type(value) is int and 0 <= value < BANDS:
        return value
    text = str(value).strip().lower().removeprefix("p")
    if len(text) == 1 and text in "01234567":
        return int(text)
    raise ValueError(
        f"priority {value!r} does not exist: use 0 (the lowest) to 7 (the highest), or p0 to p7"
    )


def ticks_of(value: Any, what: str) -> int:
    """Round a time to whole ticks. `what` names it in the error."""
    try:
        if value >= 0:
            return floor(float(value) * TICKS + 0.5)
    except (TypeError, OverflowError):
        if not isinstance(value, Real):
            raise TypeError(f"{what} must be an int or a float, not {value!r}") from None
    raise ValueError(f"{what} cannot be {value!r}: use a finite number, 0 or more")


def rounded(time: float) -> float:
    """Return a difference of times, without the error that subtracting floats leaves."""
    return floor(time * TICKS + 0.5) / TICKS


def time_of(value: object, what: str) -> float:
    """Return a time, rounded as the clock rounds it."""
    return ticks_of(value, what) / TICKS


def span_of(value: object, what: str) -> float:
    """Return a time that is more than 0."""
    if isinstance(value, Real) and not 1 / TICKS <= float(value) < inf:
        raise ValueError(f"{what} cannot be {value!r}: use a finite time above 0")
    return time_of(value, what)


def optional_span(value: object, what: str) -> float | None:
    return None if value is None else span_of(value, what)


def rate_of(value: Any) -> float:
    """Return a rate of arrivals."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < inf:
        raise ValueError(f"a rate cannot be {value!r}: use a finite number above 0")
    return float(value)


def count_of(value: object, what: str, least: int = 0) -> int:
    """Return a whole number that is at least `least`."""
    if type(value) is int and value >= least:
        return value
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{what} cannot be {value!r}: use a whole number, {least} or more")
    return int(value)


def affinity_of(value: Any) -> tuple[int, ...]:
    """Return workers' numbers in order, from one or several."""
    given = [*value] if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not given:
        raise ValueError("an affinity cannot be empty: give a worker's number, or None for any")
    return tuple(sorted({count_of(each, "a worker's number") for each in given}))


def name_of(value: object, what: str) -> str:
    """Return a name that is not empty."""
    if not isinstance(value, str) or not value:
        raise TypeError(f"the name of {what} must be a string that is not empty, not {value!r}")
    return value
