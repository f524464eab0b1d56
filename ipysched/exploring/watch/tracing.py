"""Has Python report each instruction that matters, in the code that a watch follows."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import CodeType, FrameType
from typing import Any

from ...stdlib.names import locals_of
from .bytecode import Instruction, instructions_of
from .scope import Scope

_monitoring: Any = getattr(sys, "monitoring", None)
DISPLACES = _monitoring is None  # coverage and debuggers, since a thread has one trace function

Hearer = Callable[[FrameType], None] | None


class _Listener(threading.local):
    hear: Callable[[FrameType, Instruction], None] | None = None


class Tracer:
    """Follows the code of a scope, while it is `reporting`.

    `every` hears of all its instructions, after any switch that the listener makes there.
    `raised` hears of each that has ended with an exception.
    """

    def __init__(self, scope: Scope, every: Hearer = None, raised: Hearer = None) -> None:
        self.follows, self.serves_program = scope.follows, scope.serves_program
        self.every, self.raised, self.listener = every, raised, _Listener()
        self.tables: dict[int, tuple[CodeType, dict[int, Instruction]]] = {}
        self.locals: dict[int, Any] = {}  # by the id of code, its trace function
        self.tool: int | None = None
        self.users = 0

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep the code instrumented, so that many short runs need not each do that."""
        if not self.users and _monitoring is not None:
            self._open()
        self.users += 1
        try:
            yield
        finally:
            self.users -= 1
            if not self.users and _monitoring is not None:
                self._close()

    @contextmanager
    def reporting(self, hear: Callable[[FrameType, Instruction], None]) -> Iterator[None]:
        """Report this thread's instructions, each just before it runs."""
        with self.held():
            earlier = sys.gettrace()
            try:
                self.listen(hear)
                yield
            finally:
                self.listener.hear = None
                if DISPLACES:
                    sys.settrace(earlier)

    def listen(self, hear: Callable[[FrameType, Instruction], None]) -> None:
        self.listener.hear = hear
        if DISPLACES:
            sys.settrace(self._on_call)

    def follow_stack(self, frame: FrameType | None) -> Callable[[], None]:
        """Report the frames that have begun already too. Return what undoes that."""
        earlier: dict[FrameType, tuple[Any, bool, bool]] = {}

        def until_return(trace: Any, frame: FrameType, event: str, argument: object) -> None:
            if event == "return":  # to keep the frame would keep its variables alive
                earlier.pop(frame, None)
            trace(frame, event, argument)

        while frame is not None:
            if not DISPLACES:
                self._on_start(frame.f_code, 0)
            elif self.follows(frame.f_code.co_filename):
                earlier[frame] = frame.f_trace, frame.f_trace_opcodes, frame.f_trace_lines
                trace = self._on_call(frame, "call", None)
                frame.f_trace = trace and partial(until_return, trace)
            frame = frame.f_back

        def undo() -> None:
            while earlier:
                frame, settings = earlier.popitem()
                frame.f_trace, frame.f_trace_opcodes, frame.f_trace_lines = settings

        return undo

    def switch(self, frame: FrameType, function: Callable[..., Any], *args: Any) -> None:
        """From inside a report, call what lets other greenlets run. They are traced too."""
        if not DISPLACES:
            sys.call_tracing(function, args)
            return
        try:
            sys.call_tracing(self._traced, (function, args))
        finally:
            # Python may write a copy of the variables back, and others may have changed the cells.
            locals_of(frame)

    def aside(self, function: Callable[..., None], *args: Any) -> None:
        """Call a function of the search's own. On Python 3.11, tracing would slow it down."""
        tracing = sys.gettrace() if DISPLACES else None
        if tracing is None:
            return function(*args)
        sys.settrace(None)
        try:
            function(*args)
        finally:
            sys.settrace(tracing)

    # Python 3.11.

    def _traced(self, function: Callable[..., Any], args: Any) -> None:
        sys.settrace(self._on_call)
        function(*args)

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        if not (self.follows(code.co_filename) and self.serves_program(frame)):
            return None
        frame.f_trace_opcodes, frame.f_trace_lines = True, False
        return self.locals.get(id(code)) or self._local(code)

    def _local(self, code: CodeType) -> Any:
        table, listener = instructions_of(code), self.listener
        every, raised = self.every, self.raised

        def on_event(frame: FrameType, event: str, argument: object) -> None:
            if (each := table.get(frame.f_lasti)) and event == "opcode" and listener.hear:
                listener.hear(frame, each)
            if every and event == "opcode" and listener.hear:
                every(frame)
            if raised and event == "exception" and listener.hear:
                raised(frame)

        self.tables[id(code)], self.locals[id(code)] = (code, table), on_event
        return on_event

    # Later versions, where each tool has events of its own.

    def _open(self) -> None:
        events = _monitoring.events
        self.tool = next((n for n in (4, 3, 5, 2) if _monitoring.get_tool(n) is None), None)
        if self.tool is None:
            raise RuntimeError("explore cannot watch threads: sys.monitoring has no free tool id")
        _monitoring.use_tool_id(self.tool, "ipysched")
        _monitoring.register_callback(self.tool, events.PY_START, self._on_start)
        _monitoring.register_callback(self.tool, events.PY_RESUME, self._on_start)
        _monitoring.register_callback(self.tool, events.INSTRUCTION, self._on_instruction)
        _monitoring.register_callback(self.tool, events.RAISE, self._on_raise)
        raises = events.RAISE if self.raised else events.NO_EVENTS
        _monitoring.set_events(self.tool, events.PY_START | events.PY_RESUME | raises)
        _monitoring.restart_events()

    def _close(self) -> None:
        _monitoring.set_events(self.tool, 0)
        while self.tables:
            _monitoring.set_local_events(self.tool, self.tables.popitem()[1][0], 0)
        _monitoring.free_tool_id(self.tool)

    def _on_start(self, code: CodeType, offset: int) -> Any:
        if id(code) not in self.tables and self.follows(code.co_filename):
            if self.listener.hear is None:
                return None  # the code that calls `explore` is left alone
            self.tables[id(code)] = code, instructions_of(code)
            _monitoring.set_local_events(self.tool, code, _monitoring.events.INSTRUCTION)
        return _monitoring.DISABLE

    def _on_raise(self, code: CodeType, offset: int, error: BaseException) -> None:
        if self.raised and id(code) in self.tables and self.listener.hear is not None:
            self.raised(sys._getframe(1))

    def _on_instruction(self, code: CodeType, offset: int) -> Any:
        each = self.tables[id(code)][1].get(offset)
        if each is None and self.every is None:
            return _monitoring.DISABLE
        if (hear := self.listener.hear) is not None and self.serves_program(sys._getframe(1)):
            if each is not None:
                hear(sys._getframe(1), each)
            if self.every is not None:
                self.every(sys._getframe(1))
        return None
