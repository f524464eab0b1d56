"""Which scheduler the calling thread uses, and the greenlets that it runs code on."""

from __future__ import annotations

import mmap
import threading
from functools import cached_property
from typing import TYPE_CHECKING, Any

from greenlet import GreenletExit, getcurrent, greenlet

from .errors import LimitExceeded

if TYPE_CHECKING:
    from .engine import Engine

MOST_SPARE = 256
HEADROOM = 200 << 20  # bytes


class Carriers:
    """One thread's greenlets. A carrier runs one tasklet or handler after another.

    A greenlet inherits the stack depth of the one that starts it, so all are started from one
    shallow hub. A carrier that ends, or fails, lands there too.
    """

    def __init__(self) -> None:
        self.spare: list[greenlet] = []
        self.hub = greenlet(_hub)
        self.made = 0

    def start(self) -> None:
        """Switch to a carrier, which runs the current engine's current job."""
        if self.spare:
            self.spare.pop().switch()
        else:
            self.made += 1
            if not self.made % 1024:
                _check_headroom()
            self.hub.switch(greenlet(_carry, self.hub))


def _check_headroom() -> None:
    """Each greenlet maps 16 KB. Under `ulimit -v`, stop while there is room to unwind them."""
    try:
        mmap.mmap(-1, HEADROOM).close()
    except OSError:
        raise LimitExceeded(
            "memory is at its limit, so no more tasklets can start: let some end first"
        ) from None


def _hub(following: greenlet) -> None:
    while True:
        try:
            following = following.switch()
        except GreenletExit:
            raise
        except BaseException as error:
            following = here.engine.break_down(error)


def _carry() -> greenlet:
    spare = here.carriers.spare
    while True:
        # A spare carrier must refer to no engine, or the engine could never be collected.
        following = [here.engine.carry(getcurrent())]
        if len(spare) >= MOST_SPARE:
            return following.pop()
        spare.append(getcurrent())
        following.pop().switch()


class _Here(threading.local):
    """`engine` is the one that `spawn`, `sleep` and channels refer to on this thread."""

    def __init__(self) -> None:
        self.carriers = Carriers()
        self.cooperations: list[tuple[Any, Any]] = []  # open `with` blocks, and whose they are

    @cached_property
    def engine(self) -> Engine:
        from .engine import Engine

        return Engine(implicit=True)


here = _Here()
