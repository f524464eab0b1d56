"""The calls of async code, which start only when they are awaited.

Until then a call can be handed to another task, as in `asyncio.gather(sleep(1), sleep(2))`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Final

from ..trace.recorder import NOWHERE
from .awaitables import after_switches
from .sites import locate

if TYPE_CHECKING:
    from .actor import Actor

# The rivals of an operation: who `explore` may let go on before and after it.
NOBODY: Final = 0
OTHER_WORKERS: Final = 1
ANYONE: Final = 2  # those, and the other tasklets of the caller's band

# A missing `await` nearly always shows early in a run, and finding each call's line takes time.
_EARLY: Final = 8192  # words of the trace


class Operation:
    """A call that has yet to be awaited. To drop one is to leave out the `await`."""

    steps: Any = None  # what to iterate, once it has been awaited

    def __init__(self, caller: Actor, rivals: int) -> None:
        self.caller, self.rivals = caller, rivals
        self.site = NOWHERE
        self.is_pending = False  # for `__del__`, in case the next line raises
        caller.raise_missing_await()
        if caller.engine.recorder.flushed < _EARLY:
            self.site = locate(caller)
        self.is_pending, caller.unawaited_call = True, self.site

    # What a subclass fills in.

    def run(self, me: Actor) -> Any:
        """Do the operation. It ends in `me.suspend` or `me.proceed`, and returns what they do."""
        raise NotImplementedError

    def check_alerts(self, me: Actor) -> None:
        """Raise any interrupt or timeout that was sent to the tasklet while it did not wait."""
        me.check_alerts(None)

    def killed_before_start(self) -> None:
        """The tasklet has been killed during a switch just before the operation."""

    # The methods of a coroutine.

    def __await__(self) -> Any:
        if self.is_pending:
            self.is_pending, self.caller.unawaited_call = False, None
            engine = self.caller.engine
            engine.await_turn()
            me = engine.current
            if me.deferred or engine.choices is not None:
                self.steps = after_switches(me, self)
            else:
                self.check_alerts(me)
                self.steps = self.run(me)
        return self.steps

    def __iter__(self) -> Any:
        return self.__await__()

    def send(self, value: Any) -> Any:
        return next(self.__await__())  # a result comes through the actor, and not as `value`

    def throw(self, *error: Any) -> Any:
        self.is_pending = False
        if hasattr(self.steps, "throw"):
            return self.steps.throw(*error)
        raise error[0] if len(error) == 1 or error[1] is None else error[1]

    def close(self) -> None:
        self.is_pending = False
        if hasattr(self.steps, "close"):
            self.steps.close()

    def __del__(self) -> None:
        caller = self.caller
        if self.is_pending and caller.engine.current is caller and not caller.ended:
            site = locate(caller) if self.site == NOWHERE else self.site
            caller.note_missing_await(site)


class Call(Operation):
    """An operation that is a function of the running actor and some arguments."""

    def __init__(
        self, caller: Actor, rivals: int, function: Callable[..., Any], args: tuple[Any, ...]
    ) -> None:
        super().__init__(caller, rivals)
        self.function, self.args = function, args

    @property
    def __name__(self) -> str:
        """asyncio and the trace name a task after this."""
        return str(self.function.__name__.lstrip("_"))

    def run(self, me: Actor) -> Any:
        return self.function(me, *self.args)
