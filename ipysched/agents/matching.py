"""Which subscribed class a message belongs to."""

import sys
from collections.abc import Iterable

from ..trace.text import brief


def kind_of(value: object) -> type:
    if not isinstance(value, type):
        raise TypeError(f"a kind of message is a class, such as Request; not {brief(value)}")
    return value


def _latest(kind: type) -> type:
    """Return the class that now has this one's name: running a cell again makes a new one."""
    found: object = sys.modules.get(kind.__module__)
    for part in kind.__qualname__.split("."):
        found = getattr(found, part, None)
    same_name = isinstance(found, type) and (
        (found.__module__, found.__qualname__) == (kind.__module__, kind.__qualname__)
    )
    return found if isinstance(found, type) and same_name else kind


def matches(kind: type, subscribed: Iterable[type]) -> list[type]:
    """Return those of the subscribed classes that a kind falls under, the most specific first."""
    line = [_latest(base) for base in kind.__mro__]
    distances = {}
    for candidate in subscribed:
        if (latest := _latest(candidate)) in line:
            distances[candidate] = float(line.index(latest))
        elif issubclass(kind, candidate):  # an abstract class, which ranks just before `object`
            distances[candidate] = len(line) - 1 - len(candidate.__mro__) / 1000
    # Of two definitions of one class, the later subscription wins.
    return sorted(distances, key=distances.__getitem__)
