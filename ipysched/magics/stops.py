"""Makes a press of stop cancel what is queued, although the run that it pauses returns normally."""

import dis
from types import FrameType
from typing import Any

from IPython.display import display


class Stopped(KeyboardInterrupt):
    """Fails a cell, so that the kernel cancels those behind it. It shows as its message alone."""

    def __init__(self, remedy: str = "") -> None:
        super().__init__(
            f"Stopped, so the results so far are partial. What was queued is cancelled.\n{remedy}"
        )

    def _render_traceback_(self) -> list[str]:
        return [str(self).strip()]


def hand_over(result: Any, frame: FrameType | None) -> None:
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
