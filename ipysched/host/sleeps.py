"""Notices real sleeps, which the virtual clock does not see."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..kernel.engine import Engine, here
from ..trace.places import Place, describe_place, is_users

REAL_SLEEP = time.sleep


def noticed_sleep(seconds: float) -> None:
    """Stands in for `time.sleep` during a run on the virtual clock."""
    frame, engine = sys._getframe(1), here.engine
    if is_users(frame.f_code.co_filename) and engine.current.id:
        _remark(engine, engine.current.name, (frame.f_code.co_filename, frame.f_lineno))
    REAL_SLEEP(seconds)


@contextmanager
def sleeps_noticed(engine: Engine) -> Iterator[None]:
    patch = not engine.wall and time.sleep is REAL_SLEEP
    if patch:
        time.sleep = noticed_sleep  # type: ignore[assignment]
    try:
        yield
    finally:
        if patch and time.sleep is noticed_sleep:
            time.sleep = REAL_SLEEP


def look_for_sleep(engine: Engine, actor: str, function: Any) -> None:
    """Notice a `sleep` that a function has imported from `time`."""
    names, code = getattr(function, "__globals__", None), getattr(function, "__code__", None)
    if names is not None and code is not None and is_users(code.co_filename):
        for name in code.co_names:
            if names.get(name) is REAL_SLEEP or names.get(name) is noticed_sleep:
                _remark(engine, actor, (code.co_filename, code.co_firstlineno))


def _remark(engine: Engine, actor: str, place: Place) -> None:
    if not engine.wall and "real sleep" not in engine.recorder.remarks:
        engine.recorder.remarks["real sleep"] = (
            f"{actor} calls time.sleep ({describe_place(place)}), and that time is "
            "not on the virtual clock. Use work(d) to hold the processor, ipysched's sleep(d) to "
            "give it up, or --clock wall."
        )
