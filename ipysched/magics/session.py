"""Acts on what happens round a cell: deletions, Run All and the stop button."""

import dis
from collections.abc import Callable
from types import FrameType
from typing import Any

from IPython.display import display

from ..host.interrupts import Guard
from ..run import Run
from .frontend import FrontEnd, Request, loads_extension
from .runs import Runs, Top


class Stopped(KeyboardInterrupt):
    """Fails a cell, so that the kernel cancels those behind it. It shows as its message alone."""

    def __init__(self, remedy: str = "") -> None:
        super().__init__(
            f"Stopped, so the results so far are partial. What was queued is cancelled.\n{remedy}"
        )

    def _render_traceback_(self) -> list[str]:
        return [str(self).strip()]


def _hand_over(result: Any, frame: FrameType | None) -> None:
    """Do with a magic's result what its line would have done: assign it, or else show it."""
    while frame is not None and frame.f_code.co_name != "run_line_magic":
        frame = frame.f_back
    if frame is not None and (caller := frame.f_back) is not None:
        steps = dis.get_instructions(caller.f_code)
        after = (step for step in steps if step.offset > caller.f_lasti)
        step = next(step for step in after if step.opname != "EXTENDED_ARG")
        scopes = {"STORE_NAME": caller.f_locals, "STORE_GLOBAL": caller.f_globals}
        if step.opname in scopes:
            scopes[step.opname][step.argval] = result
            return
    display(result)  # type: ignore[no-untyped-call]


class Session:
    """Is told of the start and the end of every cell."""

    def __init__(self, shell: Any, runs: Runs) -> None:
        self.shell, self.runs, self.cells = shell, runs, runs.cells
        self.front_end = FrontEnd()
        self.info: Any = None  # of the running cell; magics such as %%capture run others inside it
        self.presses = 0  # of stop, before that cell
        self.top: Top | None = None  # should the cells that are coming turn out to be a Run All

    def begin(self, info: Any) -> None:
        front_end, cells = self.front_end, self.cells
        request = Request.of(self.shell, info.raw_cell)
        if request.id is not None and request.id == front_end.request.id:
            return
        self.info, self.presses = info, Guard.presses
        front_end.begin(request, not cells.claims)
        cells.delete(front_end.deleted)
        if front_end.is_new_page:
            cells.note_new_page()
        if len(front_end.together) == 1:
            self.top = top = Top(self.runs)
            if self._begins_a_pass(request):
                cells.passes.begin(top.serial, request.cell)
                self.runs.top = top
        elif front_end.from_the_top and self.top is not None:
            # Run All shows itself only at its second cell, when the first has run.
            cells.start_afresh(self.top.serial)
            self.top.clear_what_is_older()
            self.top.end_older_run()
            self.top = self.runs.top = None
        for each in filter(None, [self.top, self.runs.top]):
            each.note_cell(request.text)
        cells.begin(request.cell, request.text, front_end.is_first)

    def _begins_a_pass(self, request: Request) -> bool:
        """A second `%load_ext`, further down the page, does not begin another."""
        if request.cell is not None and request.cell == self.front_end.opening:
            return True
        is_free = request.cell is None or self.cells.passes.present is None
        return is_free and loads_extension(request.text)

    def end(self, result: Any) -> None:
        if self.info is None or (result is not None and result.info is not self.info):
            return
        self.info, success = None, result is not None and result.success
        self.cells.end(success)
        pressed = Guard.presses != self.presses  # as in `scheduler.run()`, which returns
        try:
            self.front_end.end(not self.cells.claims)
        except KeyboardInterrupt:
            pressed = True
        if success and pressed and self.front_end.request.stops_on_error:
            result.error_in_exec = stopped = Stopped()
            self.shell.showtraceback((Stopped, stopped, None))

    def unless_stopped(self, magic: Callable[[], Any], frame: FrameType) -> Any:
        """Return a magic's result. If stop was pressed meanwhile, keep it and fail the cell."""
        presses = Guard.presses
        result = magic()
        stopped = Guard.presses != presses or getattr(result, "interrupted", False) is True
        if not stopped or not self.front_end.request.stops_on_error:
            return result
        _hand_over(result, frame)
        raise Stopped("To go on: %run_scheduler --continue" * isinstance(result, Run))
