"""Spaces out the passes of Python's cyclic collector while many tasklets are alive.

Each pass would walk them all again, and find no garbage. The gap grows with their number, so
uncollected garbage stays in proportion to what is in use. Outside a run's scope nothing changes.
"""

import gc

OBJECTS = 16  # between passes, for each tasklet


class Collector:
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
