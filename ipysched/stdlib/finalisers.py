"""Keeps what the garbage collector calls from disturbing a run."""

import gc
import sys

from ..host import patches
from ..host.absence import is_outside_scheduler
from ..kernel.engine import Engine


class Collections:
    """Takes the collecting thread out of its run, so that it has the real library for a while.

    The functions in `gc.callbacks` always run in that way. They belong to tools, and Hypothesis
    has one that reads the clock. Finalisers do so only in the middle of the scheduler's own work.
    """

    def __init__(self) -> None:
        self.engine: Engine | None = None  # whose run the thread has left

    def _before_callbacks(self, phase: str, info: object) -> None:
        own = vars(patches.inside)
        if own.get("engine") is not None:
            self.engine, own["engine"] = own["engine"], None

    def _after_callbacks(self, phase: str, info: object) -> None:
        if (engine := self.engine) is None:
            return
        frame = sys._getframe().f_back
        if phase == "stop" or engine.host.world is None or is_outside_scheduler(frame):
            vars(patches.inside)["engine"], self.engine = engine, None

    def switch(self, on: bool) -> None:
        first, last = self._before_callbacks, self._after_callbacks
        others = [each for each in gc.callbacks if each not in (first, last)]
        gc.callbacks[:] = [first, *others, last] if on else others
