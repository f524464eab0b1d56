"""Signals are real. This keeps the run's clock from running ahead of those that it causes."""

import _signal  # type: ignore[import-not-found]
import _thread
import os
from types import FrameType
from typing import Any

from ..host.interrupts import raise_in_script
from ..host.patches import for_real
from ..kernel import api
from ..kernel.engine import Engine
from .clocks import is_virtual
from .names import where
from .pace import remark
from .waiting import simulate
from .world import world_of


class _Handler:
    """Stands for a script's handler, whose exception must not strike the scheduler's own code."""

    def __init__(self, engine: Engine, own: Any) -> None:
        self.engine, self.own = engine, own

    def __call__(self, number: int, frame: FrameType | None) -> None:
        try:
            for_real(self.own, number, frame)
        except BaseException as error:
            if world_of(self.engine).main_task.ended:
                raise
            raise_in_script(self.engine, frame, error)


@simulate(_signal, "signal")
def set_handler(engine: Engine, real: Any, number: Any, handler: Any) -> Any:
    if engine.host.is_script and callable(handler):
        handler = _Handler(engine, handler)
    return _as_set(real(number, handler))


@simulate(_signal, "getsignal")
def get_handler(engine: Engine, real: Any, number: Any) -> Any:
    return _as_set(real(number))


def _as_set(handler: Any) -> Any:
    return handler.own if isinstance(handler, _Handler) else handler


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
    for_real(real, *args)
    if baton is not None:
        baton.await_handlers()
        api.ask_before_time_moves(engine)
