"""Keeps Python's cyclic collector from running where it would be slow, or would hang."""

import gc
import sys
from operator import call
from types import FrameType
from typing import Any

OBJECTS = 16  # between passes, for each tasklet


def frames_of_threads() -> dict[int, FrameType]:
    """Return `sys._current_frames()`, with the collector off meanwhile.

    That function holds a lock of the interpreter's while it makes the frames. On Python 3.11, that
    can start a collection, and if this frees a `threading.local`, it waits for the lock for ever.
    """
    restore = gc.enable if gc.isenabled() else gc.disable
    steps: Any = gc.disable, sys._current_frames, restore  # noqa: TID251
    results: list[Any] = [*map(call, steps)]  # in one instruction, so no thread comes between
    frames: dict[int, FrameType] = results[1]
    return frames


class Collector:
    """Spaces out the collector's passes while many tasklets are alive.

    Each pass would walk them all again, and find no garbage. The gap grows with their number, so
    uncollected garbage stays in proportion to what is in use. Outside a run's scope nothing
    changes.
    """

    def __init__(self) -> None:
        self.in_scope = False
        self.usual = self.raised = 0  # its first threshold: as it was found, and as set here

    def switch(self, in_scope: bool) -> None:
        """The first scope begins, or the last ends."""
        if gc.get_threshold()[0] == self.raised != 0:
            gc.set_threshold(self.usual)
        self.in_scope, self.raised = in_scope, 0

    def allow_for(self, tasklets: int) -> None:
        present = gc.get_threshold()[0]
        if self.in_scope and 0 < present < OBJECTS * tasklets:
            if present != self.raised:
                self.usual = present
            self.raised = OBJECTS * tasklets
            gc.set_threshold(self.raised)


collector = Collector()
