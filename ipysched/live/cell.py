"""Keeps what a live run prints under its own cell, in a kernel as old as Colab's.

From ipykernel 6.29 on, the context says which cell an output belongs to. Before that, it goes to
whichever cell ran last.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..views.notebook import kernel


@contextmanager
def printing_under(request: dict[str, Any]) -> Iterator[None]:
    """Send the block's output to the cell of this request."""
    ipykernel = sys.modules.get("ipykernel")
    if not request or ipykernel is None or ipykernel.version_info >= (6, 29):
        yield
        return
    last = kernel().shell.get_parent()
    _turn_to(request)
    try:
        yield
    finally:
        _turn_to(last)


def _turn_to(request: dict[str, Any]) -> None:
    # A stream looks up its cell when it sends, and not when it is written to.
    sys.stdout.flush()
    sys.stderr.flush()
    kernel().shell.set_parent(request)
