"""Takes the baton from a thread that is in a real call, or that computes on and on.

Such a thread is *absent*. It goes on by itself, as a real thread, until it next needs the
scheduler. Then it finds its `inside.engine` gone, and waits for its turn.
"""

from _thread import allocate_lock
from collections.abc import Callable
from types import FrameType
from typing import Any

from ..kernel.sites import BASES
from ..trace.places import PACKAGE
from .baton import Baton, ThreadStack, real_acquire, real_release
from .patches import for_real


def is_outside_scheduler(frame: FrameType | None) -> bool:
    """Say whether the scheduler has no work in hand on a stack."""
    while frame is not None:
        code = frame.f_code
        if id(code) in BASES or code is for_real.__code__:
            return True
        if code.co_filename.startswith(PACKAGE):
            return False
        frame = frame.f_back
    return True


class Absence:
    """One such time. `on_return` is called on the absent thread, when it needs the scheduler."""

    def __init__(self, baton: Baton, on_return: Callable[[], None]) -> None:
        self.baton, self.on_return = baton, on_return
        self.engine, self.thread, self.actor = baton.engine, baton.holder, baton.engine.current
        self.stand_in = ThreadStack(baton)  # waits in the kernel in the thread's place
        self.frame: FrameType | None = None  # in which the thread was found
        self.resumes_on: Any = self.thread  # on home, that is the greenlet which was running
        self.error: BaseException | None = None  # to be raised in the thread
        self.back = self.over = False
        self.deciding = allocate_lock()

    def begin(self, asleep: bool) -> bool:
        """From another thread: take the baton if that is safe, and say whether it was.

        The thread is shut out first and looked at afterwards, so it cannot slip in between.
        """
        thread, own = self.thread, self.thread.variables[0]
        real_acquire(self.deciding)
        own["come_back"] = self._come_back
        self.kept = [each.pop("engine", None) for each in thread.variables]
        self.frame = thread.gr_frame
        if is_safe := (
            self.kept == [self.engine, self.engine]
            and self.frame is not None
            and (asleep or not self.frame.f_code.co_filename.startswith(PACKAGE))
            and is_outside_scheduler(self.frame)
            and "engine" not in own
            and self.baton.holder is thread
            and self.engine.current is self.actor
        ):
            thread.stand_in = self.baton.holder = self.stand_in
        else:
            self._let_in()
            self.over = True
        real_release(self.deciding)
        return is_safe

    def _let_in(self) -> None:
        for variables, engine in zip(self.thread.variables, self.kept, strict=True):
            variables.setdefault("engine", engine)
        self.thread.variables[0].pop("come_back", None)

    def _come_back(self) -> None:
        baton, thread = self.baton, self.thread
        real_acquire(self.deciding)
        returns = not (self.over or thread.lost)
        if returns:
            self._let_in()
            if thread is baton.home:
                self.resumes_on = self.engine.host.stacks.getcurrent()
            thread.stand_in, self.back = None, True
        real_release(self.deciding)
        if returns:
            self.on_return()
            baton.serve() if thread is baton.home else thread.await_turn()
            while not self.over:  # the run is being closed, and has come to the thread first
                baton.switch_to(self.stand_in)
        if self.error is not None:
            raise self.error

    def give_up(self) -> None:
        """The run is being closed. Unless the thread is back, it is no longer part of that."""
        real_acquire(self.deciding)
        self.thread.lost = not self.back
        real_release(self.deciding)

    def end(self) -> Any:
        """On the stand-in, once the thread is back or lost: return the stack that is next."""
        self.frame, self.over = None, True
        return self.engine.outside.stack if self.thread.lost else self.resumes_on
