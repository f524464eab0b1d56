"""Brings what a live run prints to its cell, and what its buttons say to its thread."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from threading import current_thread, main_thread
from typing import Any

from ...views.notebook import kernel


@contextmanager
def printing_under(request: dict[str, Any]) -> Iterator[None]:
    """Send the block's output to the cell of this request, in a kernel as old as Colab's.

    From ipykernel 6.29 on, the context says which cell an output belongs to. Before that, it goes
    to whichever cell ran last.
    """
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


def hear_interrupts(action: Callable[[], None]) -> None:
    """Have Jupyter's stop button do something between cells, where the kernel ignores it.

    The kernel puts its own handler in for each cell, and this one back afterwards.
    """
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda number, frame: action())


def hear_on_main_thread(wanted: Callable[[], bool]) -> None:
    """From now on, handle widgets' messages on the main thread whenever `wanted()` holds.

    The tasklets belong to that thread. With subshells, a button is heard on another, and `spawn`
    there would refer to that thread's own scheduler, which nothing runs.
    """
    handlers = kernel().shell_handlers
    handle = handlers["comm_msg"]
    if getattr(handle, "wanted", None) is wanted:
        return

    def reroute(*message: Any) -> Any:
        if current_thread() is main_thread() or not wanted():
            return handle(*message)
        # The context says which message the callback's output belongs to.
        return kernel().io_loop.add_callback(copy_context().run, handle, *message)

    vars(reroute)["wanted"] = wanted
    handlers["comm_msg"] = reroute
