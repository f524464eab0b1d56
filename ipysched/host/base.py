"""The outermost frame of a greenlet that runs jobs. This file is never compiled."""

from collections.abc import Callable
from typing import Any

from ..kernel.sites import mark_bases


def carry(serve: Callable[[], Any]) -> Any:
    """Every job on the greenlet is called from here, as far as Python's frames can show."""
    return serve()


mark_bases(carry)
