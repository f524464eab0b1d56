"""Ends a thread that catches every exception, and so goes on after `TaskletExit`."""

import sys
from types import FrameType
from typing import Any

from ..kernel.errors import TaskletExit
from ..trace.places import is_users


def cut_off() -> None:
    """Raise `TaskletExit` on this thread again, at the user's first line after a handler.

    A loop's `try` does not cover that line. This takes the place of the thread's trace function.
    """
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        frame.f_trace = _raise_after_handler if is_users(frame.f_code.co_filename) else None
        frame.f_trace_lines = True
        frame = frame.f_back
    sys.settrace(lambda frame, event, value: None)


def _raise_after_handler(frame: FrameType, event: str, value: object) -> Any:
    if event == "line" and not isinstance(sys.exception(), TaskletExit):
        raise TaskletExit
    return _raise_after_handler
