"""Signals are real. This keeps the run's clock from running ahead of those that it causes."""

import _signal  # type: ignore[import-not-found]
import _thread
import os
from typing import Any

from ..kernel import api
from ..kernel.engine import Engine
from .clocks import is_virtual
from .names import where
from .pace import remark
from .waiting import simulate
from .world import world_of


@simulate(_signal, "alarm", "setitimer")
def set_alarm(engine: Engine, real: Any, *args: Any) -> Any:
    """The system's alarm is a real thing, which the clock must not run ahead of."""
    answer = real(*args)
    if is_virtual(engine):
        words = f"the system's alarm ({where()})"
        remark(engine, f"The run used {words}, which unlike a threading.Timer goes by real time")
        world_of(engine).pace.expect(lambda: _signal.getitimer(_signal.ITIMER_REAL)[0], words)
    return answer


@simulate(os, "kill", "killpg")
@simulate(_signal, "pthread_kill", "raise_signal")
@simulate(_thread, "interrupt_main")
def send(engine: Engine, real: Any, /, *args: Any) -> None:
    """Only the main thread runs handlers. It must have done so before the clock moves."""
    if (baton := engine.host.baton) is not None:
        baton.await_handlers()  # it may not yet have come to where it can take their exceptions
    real(*args)
    if baton is not None:
        baton.await_handlers()
        api.ask_before_time_moves(engine)
