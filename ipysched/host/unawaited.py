"""Fails a run in which a tasklet calls an async function and forgets the `await`.

Python only warns of that, and the run would finish with wrong times. A real program's own threads
and tasks keep Python's warning.
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any

from ..kernel.sites import locate
from ..trace.places import is_users
from .patches import inside, replace


def _is_in_tasklet(engine: Any) -> bool:
    me = engine.current
    return me in engine.roster.tasks and me.thread is None and not engine.closing


def _failing(warn: Callable[[Any], None]) -> Callable[[Any], None]:
    def on_dropped(coroutine: Any) -> None:
        engine, frame = inside.engine, sys._getframe().f_back
        is_users_fault = frame is not None and is_users(frame.f_code.co_filename)
        if engine is not None and is_users_fault and _is_in_tasklet(engine):
            me = engine.current
            me.note_missing_await(locate(me, frame), f"{coroutine.__name__}()")
        else:
            warn(coroutine)

    return on_dropped


replace(warnings, "_warn_unawaited_coroutine", _failing)
