"""Notices real sleeps, which the virtual clock does not see."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..kernel.current import here
from ..trace.places import PACKAGE, Place, describe_place, is_users

if TYPE_CHECKING:
    from ..kernel.engine import Engine

REAL_SLEEP = time.sleep


def noticed_sleep(seconds: float) -> None:
    """Stands in for `time.sleep` during a run on the virtual clock."""
    frame = sys._getframe(1)
    if is_users(frame.f_code.co_filename):
        _remark(here.engine, (frame.f_code.co_filename, frame.f_lineno))
    REAL_SLEEP(seconds)


def note_start(engine: Engine, function: Callable[..., Any]) -> None:
    """Record where a tasklet or handler begins, and look for a `sleep` imported from `time`."""
    code = getattr(function, "__code__", None)
    if code is None or code.co_filename.startswith(PACKAGE):
        return
    place = code.co_filename, code.co_firstlineno
    engine.recorder.places[len(engine.recorder) - 1] = place
    engine.recorder.detail -= 1
    engine.detailed = engine.recorder.detail > 0
    names = function.__globals__
    for name in code.co_names:
        if name in names and (names[name] is REAL_SLEEP or names[name] is noticed_sleep):
            _remark(engine, place)


def _remark(engine: Engine, place: Place) -> None:
    if engine.current.id and not engine.wall and "sleep" not in engine.recorder.remarks:
        engine.recorder.remarks["sleep"] = (
            f"{engine.current.name} calls time.sleep ({describe_place(place)}), and that time is "
            "not on the virtual clock. Use work(d) to hold the processor, ipysched's sleep(d) to "
            "give it up, or --clock wall."
        )
