"""Finds the place in the user's code at which an actor is.

A *site* is one number for a place: the base that the recorder gives some code, plus the offset of
an instruction in it.
"""

from __future__ import annotations

import sys
from types import FrameType, TracebackType
from typing import TYPE_CHECKING, Any, Final

from ..trace.places import PACKAGE, is_users
from ..trace.recorder import NOWHERE, Recorder

if TYPE_CHECKING:
    from .actor import Actor

# The ids of the code from which a job's own function is called. A walk up a stack stops there.
BASES: Final[set[int]] = set()
_getframe: Final[Any] = sys._getframe


def mark_bases(*functions: object) -> None:
    """Add to `BASES`. A compiled function has no frames, and so needs no mark."""
    BASES.update([id(each.__code__) for each in functions if hasattr(each, "__code__")])


def callers_frame() -> Any:
    """Return the innermost frame that is not the package's own."""
    frame = _getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(PACKAGE):
        frame = frame.f_back
    return frame


def locate(actor: Actor, start: FrameType | None = None) -> int:
    """Return the innermost site of the user's on a stack, or else of a library's.

    The stack is the caller's own, unless it is given by its innermost frame. If the line is in the
    middle of a call to a library, the site says so too.
    """
    recorder, site = actor.engine.recorder, NOWHERE
    library: list[str] | None = None  # its functions, from the innermost out
    frame: Any = actor.engine.absent_frame or start or _getframe()
    while frame is not None:
        code = frame.f_code
        if code is actor.last_code:
            offset: int = frame.f_lasti
            site = actor.last_base + offset
            break
        key = id(code)
        base = recorder.bases[key] if key in recorder.bases else recorder.base_of(code)
        is_ours = base == 0
        if not is_ours and is_users(code.co_filename):
            site, actor.last_code, actor.last_base = base + frame.f_lasti, code, base
            break
        if not is_ours:
            if library is None:
                site, library = base + frame.f_lasti, []
            library.append(code.co_qualname)
        frame = None if key in BASES else frame.f_back
    return site if library is None else recorder.site_in_call(site, library)


def site_of_error(recorder: Recorder, error: BaseException) -> int:
    """Return the last site of the user's that an exception has passed."""
    site = NOWHERE
    entry: TracebackType | None = error.__traceback__
    while entry is not None:
        code = entry.tb_frame.f_code
        if is_users(code.co_filename):
            site = recorder.base_of(code) + entry.tb_lasti
        entry = entry.tb_next
    return site
