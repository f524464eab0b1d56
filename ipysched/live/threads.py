"""Brings widgets' callbacks to the kernel's main thread, which the tasklets belong to.

With subshells, a button is heard on another thread. `spawn` there would refer to that thread's own
scheduler, which nothing runs.
"""

from collections.abc import Callable
from contextvars import copy_context
from threading import current_thread, main_thread
from typing import Any

from ..views.notebook import kernel


def hear_on_main_thread(wanted: Callable[[], bool]) -> None:
    """From now on, handle widgets' messages on the main thread whenever `wanted()` holds."""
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
