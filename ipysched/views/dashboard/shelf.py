"""Bounds what dashboards keep alive. ipywidgets by itself holds every widget for ever."""

from __future__ import annotations

from typing import Protocol

from ..notebook import kernel

MOST, MOST_WORDS = 40, 10_000_000  # dashboards, and the length of their traces together


class Shelved(Protocol):
    def review(self) -> None: ...

    def weight(self) -> int: ...

    def close(self) -> None: ...

    def let_go(self) -> None: ...


# Oldest first. An output has the cell and the request that showed it.
_shelf: dict[Shelved, tuple[str | None, str | None]] = {}


def add(dashboard: Shelved, output: bool) -> None:
    """Keep a dashboard. Close those that a cell showed the last time it ran, as they are gone."""
    request = kernel().get_parent() if output and kernel() is not None else {}
    cell = request.get("metadata", {}).get("cellId")
    mine = cell, request.get("header", {}).get("msg_id")
    for old, theirs in [*_shelf.items()]:
        if cell is not None and theirs[0] == cell and theirs != mine:
            old.close()
        else:
            old.review()
    while _shelf and (len(_shelf) >= MOST or sum(old.weight() for old in _shelf) > MOST_WORDS):
        min(_shelf, key=lambda old: not old.weight()).let_go()
    _shelf[dashboard] = mine


def remove(dashboard: Shelved) -> None:
    _shelf.pop(dashboard, None)
