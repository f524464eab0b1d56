"""The greenlets that code runs on. This is imported only once something needs a stack."""

import mmap
import threading
from typing import Any

from greenlet import GreenletExit, getcurrent, greenlet

from ..kernel.engine import Engine, here
from ..kernel.errors import LimitExceeded
from ..kernel.sites import mark_bases

__all__ = ["GreenletExit", "getcurrent", "greenlet", "mine"]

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

    def start(self) -> Any:
        """Switch to a carrier, which runs the current engine's current job."""
        return self.spare.pop().switch() if self.spare else self.hub.switch(self.make())

    def make(self) -> greenlet:
        """Return a new carrier, for the hub to start."""
        self.made += 1
        if not self.made % 1024:
            _check_headroom()
        return greenlet(_carry, self.hub)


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
            here.engine.abort(error, "inside the scheduler")
            following = here.engine.outside.stack


def _carry() -> greenlet:
    spare = mine.carriers.spare
    while True:
        # A spare carrier must refer to no engine, or the engine could never be collected.
        following = [carry(getcurrent())]
        if len(spare) >= MOST_SPARE:
            return following.pop()
        spare.append(getcurrent())
        following.pop().switch()


def carry(carrier: greenlet) -> greenlet:
    """Run jobs on this greenlet while they have none. Return the greenlet that must run next."""
    return here.engine.run_on(carrier)  # type: ignore[no-any-return]


mark_bases(carry, Engine.run_on)


class _Mine(threading.local):
    def __init__(self) -> None:
        self.carriers = Carriers()


mine = _Mine()
