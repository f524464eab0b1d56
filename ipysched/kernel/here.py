"""Which run the calling thread is in."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from .engine import Engine


class _ThreadsOwn:
    """Gives `here.engine` on a thread that has none. Unlike `cached_property`, it takes no lock."""

    def __get__(self, local: Any, kind: type) -> Engine:
        engine: Engine = vars(local).setdefault("engine", Here.default())
        return engine


class Here(threading.local):
    """`engine` is the one that `spawn`, `sleep` and channels refer to on this thread.

    While a thread is in a real call, the host may take its `engine` away and let others run. The
    thread then waits for its turn as soon as it reads `engine` again.
    """

    default: ClassVar[Callable[[], Engine]]  # set by the host: waits for the turn, or makes one
    engine: Engine = _ThreadsOwn()  # type: ignore[assignment]


def set_default(default: Callable[[], Engine]) -> None:
    Here.default = default


here = Here()
