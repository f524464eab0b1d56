"""Bounds what dashboards keep alive. ipywidgets by itself holds every widget for ever."""

from collections import Counter
from typing import NamedTuple, Protocol

from ..notebook import request

MOST, MOST_WORDS = 40, 10_000_000  # dashboards, and the length of the older ones' traces


class Shelved(Protocol):
    def review(self) -> None: ...

    def weight(self) -> int: ...

    def close(self) -> None: ...

    def let_go(self) -> None: ...


class _Origin(NamedTuple):
    cell: str | None  # None where the front end does not say, and in a widget's callback
    request: str | None
    output: bool


_shelf: dict[Shelved, _Origin] = {}  # oldest first


def add(dashboard: Shelved, output: bool) -> None:
    """Keep a dashboard. Close those that its cell output the last time it ran, as they are gone."""
    asked = request()
    here = _Origin(asked.get("metadata", {}).get("cellId"), asked.get("msg_id"), output)
    for old, origin in [*_shelf.items()]:
        if (
            origin.output
            and here.cell
            and origin.cell == here.cell
            and origin.request != here.request
        ):
            old.close()
        else:
            old.review()
    while sum(old.weight() for old in _shelf) > MOST_WORDS:
        max(_shelf, key=lambda old: old.weight()).let_go()
    if len(_shelf) >= MOST:
        # A loop or a slider that makes many must not cost other cells theirs.
        crowd = Counter(origin.cell for origin in _shelf.values())
        max(_shelf, key=lambda old: crowd[_shelf[old].cell] * bool(old.weight())).let_go()
    _shelf[dashboard] = here


def remove(dashboard: Shelved) -> None:
    _shelf.pop(dashboard, None)
