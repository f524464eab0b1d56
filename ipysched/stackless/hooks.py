"""The callbacks, which hold for every thread."""

from collections.abc import Callable
from typing import Any


class Hooks:
    face_of: Callable[[Any], Any]  # a core tasklet as callbacks see it

    def __init__(self) -> None:
        self.channel: Callable[..., Any] | None = None
        self.schedule: Callable[..., Any] | None = None
        self.error: Callable[..., Any] | None = None
        self.traps = 0  # threads whose `switch_trap` is set
        self.careful = False  # every operation must take the long way

    def swap(self, name: str, callback: Callable[..., Any] | None) -> Callable[..., Any] | None:
        """Set one callback, and return the one that it replaces."""
        if callback is not None and not callable(callback):
            raise TypeError(f"the {name} callback must be callable, or None")
        old: Callable[..., Any] | None = getattr(self, name)
        setattr(self, name, callback)
        self.count_traps(0)
        return old

    def count_traps(self, change: int) -> None:
        self.traps += change
        self.careful = bool(self.channel or self.traps)


hooks = Hooks()
