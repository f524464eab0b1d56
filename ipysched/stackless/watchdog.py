"""Interrupts a tasklet that runs for too long. It exists only during `run(timeout)`.

Counting every instruction would slow a program thirtyfold, so it counts lines.
"""

from __future__ import annotations

import dis
import sys
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any

import greenlet

from ..host.interrupts import in_users_code
from ..kernel.task import Task
from ..trace.places import PACKAGE
from .inner import park
from .ring import Ring, switching

INSTRUCTIONS_A_LINE = 4
SHORTEST = 100  # instructions; Stackless looks at its counter no more often


@lru_cache(maxsize=4096)
def _spins_unseen(code: CodeType) -> bool:
    """Say whether code has a jump to itself, as `while True: pass`, which begins no new line."""
    return any(
        each.opname == "JUMP_BACKWARD" and each.argval == each.offset
        for each in dis.get_instructions(code)
    )


class Watchdog:
    def __init__(
        self, ring: Ring, timeout: int, soft: bool, ignore_nesting: bool, total: bool
    ) -> None:
        self.ring = ring
        self.owner: Any = ring.engine.current
        self.soft, self.ignore_nesting, self.total = soft, ignore_nesting, total
        self.left = self.timeout = max(timeout, SHORTEST)
        self.step = ring.engine.steps
        self.victim: Task | None = None

    def __enter__(self) -> Watchdog:
        self.ring.timed = True
        self.earlier = sys.gettrace(), greenlet.settrace(self._on_switch)
        sys._getframe().f_trace_opcodes = True  # or Python 3.12 never reports any
        sys.settrace(self._on_call)
        return self

    def __exit__(self, *exception: object) -> None:
        self.ring.timed = False
        self.ring.summons = None
        sys.settrace(self.earlier[0])
        greenlet.settrace(self.earlier[1])

    def _on_switch(self, event: str, pair: Any) -> None:
        """Frames that began before the watchdog did must be told of it."""
        frame: FrameType | None = sys._getframe(1) if sys._getframe().f_back else None
        while frame is not None and self.ring.engine.current is not self.owner:
            frame.f_trace = self._on_call(frame, "call", None)
            frame = frame.f_back

    def _on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        if frame.f_code.co_filename.startswith(PACKAGE):
            return None
        frame.f_trace = _on_line
        frame.f_trace_opcodes = _spins_unseen(frame.f_code)
        return _on_line

    def count(self, frame: FrameType) -> None:
        ring = self.ring
        me: Any = ring.engine.current
        if not self.total and ring.engine.steps != self.step:
            self.left, self.step = self.timeout, ring.engine.steps
        self.left -= INSTRUCTIONS_A_LINE
        if (
            self.left > 0
            or me is self.owner
            or not me.can_wait
            or me.stack is not greenlet.getcurrent()
            or ring.trap
        ):
            return
        inner = None if me.stackless_tasklet is None else me.stackless_tasklet._inner_
        if self.soft:
            ring.summons = self.owner
            ring.look_closely()
        elif not (inner and inner.atomic) and in_users_code(
            frame, libraries=self.ignore_nesting or bool(inner and inner.ignore_nesting)
        ):
            # A switch inside a trace function would leave tracing off for every other greenlet.
            sys.call_tracing(self._interrupt, (me,))

    def _interrupt(self, me: Task) -> None:
        sys.settrace(self._on_call)
        self.victim, self.ring.summons = me, self.owner
        self.ring.look_closely()
        me.offer(switching(self.ring.engine, park, me))


def _on_line(frame: FrameType, event: str, arg: Any) -> Any:
    # An interrupted frame outlives its watchdog, so it looks up the one in force.
    watchdog = getattr(sys.gettrace(), "__self__", None)
    if isinstance(watchdog, Watchdog) and event in ("line", "opcode"):
        watchdog.count(frame)
    return _on_line
