"""The greenlets that code runs on. This is imported only once something needs a stack."""

import mmap
import threading
from functools import partial
from typing import Any, Final

from greenlet import GreenletExit, getcurrent, greenlet
from mypy_extensions import mypyc_attr

from ..kernel.engine import Engine, here
from ..kernel.errors import LimitExceeded
from ..kernel.sites import mark_bases
from .base import carry

__all__ = ["GreenletExit", "getcurrent", "greenlet", "mine", "switch"]

MOST_SPARE: Final = 256
HEADROOM: Final = 200 << 20  # bytes


def switch(target: Any, value: object = None) -> Any:
    """Switch to a greenlet, unless it is the present one, as it may be after other threads' turns.

    greenlet's own switch to the present one fails if another thread has dropped a greenlet since.
    """
    return value if target is getcurrent() else target.switch(value)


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
        return switch(self.spare.pop()) if self.spare else switch(self.hub, self.make())

    def make(self) -> greenlet:
        """Return a new carrier, for the hub to start."""
        self.made += 1
        if not self.made % 1024:
            _check_headroom()
        return greenlet(partial(carry, _serve), self.hub)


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


def _serve() -> Any:
    """Run jobs on this greenlet while they have none, and in between wait as a spare."""
    carriers: Carriers = mine.carriers
    carrier = getcurrent()
    while True:
        # A spare carrier must refer to no engine and no stack, or they could never be collected.
        following = [here.engine.run_on(carrier)]
        if len(carriers.spare) >= MOST_SPARE:
            return following.pop()
        carriers.spare.append(carrier)
        following.pop().switch()


mark_bases(_serve, Engine.run_on)


@mypyc_attr(native_class=False)
class _Mine(threading.local):
    def __init__(self) -> None:
        self.carriers = Carriers()


mine = _Mine()
