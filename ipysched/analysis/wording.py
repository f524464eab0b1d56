"""Small pieces of English."""

from collections.abc import Sequence

from ..trace.places import describe_place
from ..trace.text import clock_text
from .history import History


def listing(names: Sequence[str], most: int = 5) -> str:
    """Return "a", "a and b", or "a, b and 7 more"."""
    shown = [*names] if len(names) <= most + 1 else [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def location(history: History, span: int) -> str:
    """Return where an actor was during a span, or "" if that was not recorded."""
    place = history.place_of(span)
    return "" if place is None else describe_place(place)


def moment(history: History, event: int) -> str:
    """Return when an event happened: by its step on the wall clock, so that the text repeats."""
    return (
        f"step {history.step_after(event):,}"
        if history.trace.wall
        else clock_text(history.time[event])
    )


def aside(text: str) -> str:
    return f" ({text})" if text else ""
