"""Blocks that bound what runs inside them: by a time, or by each other's failure."""

from typing import Any, Self

from ..kernel.alerts import Alert, listener
from ..kernel.awaitables import Steps, awaitable, in_turn
from ..kernel.checks import time_of
from ..kernel.clock import Reminder
from ..kernel.engine import here
from ..kernel.errors import Cancelled
from ..kernel.operations import OTHER_WORKERS
from ..tasklets import Tasklet, spawn
from ..trace import kinds
from ..trace.text import clock_text

_LIMIT = "use `with timeout(…)`"


def is_final(me: Any, error: BaseException | None) -> bool:
    """Say whether nothing may wait on the way out from an exception, as when a stack is dropped."""
    return isinstance(error, GeneratorExit | KeyboardInterrupt) or me.engine.host.is_unwinding(
        error
    )


class timeout:
    """Allow a `with` block so much time. After that, whatever can wait raises `TimeoutError`.

    That includes `sleep` and `work`, but not one that ends exactly at the limit. Blocks can be
    nested. With None there is no limit.
    """

    def __init__(self, duration: float | None) -> None:
        self._duration = duration
        self._text = "" if duration is None else clock_text(time_of(duration, "a timeout"))
        self._open: dict[int, list[tuple[Any, Reminder, Alert]]] = {}  # by the id of the tasklet

    def __repr__(self) -> str:
        return f"timeout({self._text or None})"

    def __enter__(self) -> Self:
        me = listener(here.engine.current, _LIMIT)
        if self._duration is None:
            return self
        text = f"{me.name} has run out of time, in `with {self!r}`"
        alert = Alert(kinds.TIMEOUT, lambda _: TimeoutError(text), lasting=True)
        name = f"{me.name}'s {self!r}"
        alarm = Reminder(name, lambda: alert.send(listener(me, _LIMIT)), me.weight, is_models=True)
        self._open.setdefault(me.id, []).append((me, alarm, alert))
        me.add_cutoff(alarm)
        if not me.engine.clock.set_after(alarm, self._duration, "a timeout"):
            alarm.fire()
        return self

    def __exit__(self, *exception: object) -> None:
        if blocks := self._open.get(here.engine.current.id):
            me, alarm, alert = blocks.pop()
            if not blocks:
                del self._open[me.id]
            me.remove_cutoff(alarm)
            alert.withdraw(me)

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *exception: object) -> None:
        self.__exit__()


def regardless(me: Any, operation: Any) -> Steps:
    """Carry a wait through to its end, and return the last kill that came meanwhile, or None."""
    killed, shielded = None, me.shield(True)
    try:
        while not me.engine.closing:
            try:
                yield operation()
                break
            except BaseException as kill:  # or asyncio's cancellation
                if isinstance(kill, Exception) or is_final(me, kill):
                    raise
                killed = kill
    finally:
        me.shield(shielded)
    return killed


class TaskGroup:
    """A block that ends only when the tasklets that were spawned in it have ended.

    If one of them fails, the others are killed and the block raises an `ExceptionGroup`. If the
    block itself raises, they are killed and its exception goes on.
    """

    def __init__(self) -> None:
        self._parent: Any = None  # while it is open
        self._alert = Alert(kinds.INTERRUPT, lambda _: Cancelled())

    def __repr__(self) -> str:
        return f"<task group of {self._parent.name}>" if self._parent else "<task group>"

    def _begin(self) -> Self:
        me = listener(here.engine.current, "open a TaskGroup")
        if self._parent is not None:
            raise RuntimeError(f"{self._parent.name} is in this TaskGroup already: make another")
        self._parent, self._in_block, self._ending = me, True, False
        self._children: dict[Tasklet, bool] = {}  # and whether the group has killed it
        self._room = 16  # for children, until those that have ended are forgotten
        self._errors: list[BaseException] = []
        return self

    def __enter__(self) -> Self:
        if (me := here.engine.current).is_async:
            raise TypeError(f"{me.name} is async: write `async with TaskGroup()`")
        return self._begin()

    async def __aenter__(self) -> Self:
        return self._begin()

    def spawn(self, function: Any, /, *args: Any, **keywords: Any) -> Tasklet:
        """Do as `spawn` does, and make the tasklet a child of this group.

        Children can call it too, for as long as the block is open. A daemon is killed once the
        block and the other children are done.
        """
        me = here.engine.current
        me.before_call(OTHER_WORKERS)
        if self._parent is None or self._parent.engine is not me.engine:
            raise RuntimeError("this TaskGroup is not open: spawn inside `with TaskGroup() as …`")
        # No switch may come until the child is known to be the group's.
        child = spawn(function, *args, _may_switch=False, **keywords)
        if len(self._children) >= self._room:
            self._children = {
                c: killed for c, killed in self._children.items() if not c._task.ended
            }
            self._room = 2 * len(self._children) + 16
        self._children[child] = self._ending
        child._task.guard_with(self._failed)
        if self._ending:
            child._task.dismiss()
        me.offer_switch(OTHER_WORKERS)
        return child

    def cancel(self) -> None:
        """Kill the children, other than the caller, and any that are spawned from now on."""
        me = here.engine.current
        me.before_call(OTHER_WORKERS)
        if self._parent is not None:
            self._parent.engine.check_thread()
            self._kill_children()
        me.after_call(True, OTHER_WORKERS)

    def _kill_children(self) -> None:
        self._ending = True
        for child, killed in self._children.items():
            if not (killed or child._task.ended or child._task is self._parent.engine.current):
                self._children[child] = True
                child._task.dismiss()

    def _failed(self, error: BaseException) -> bool:
        """Take a child's exception, if the group can still raise it."""
        if self._parent is None or self._parent.engine.closing:
            return False
        self._errors.append(error)
        self._kill_children()
        if self._in_block and len(self._errors) == 1 and not self._parent.alert_refusal:
            self._alert.send(self._parent)
        return True

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> Any:
        me = self._parent.engine.current
        return in_turn(me, self._end(me, error))

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> Any:
        if is_final(self._parent, error):
            return False
        return await awaitable(self.__exit__(kind, error, traceback))

    def _end(self, me: Any, error: BaseException | None) -> Steps:
        if is_final(me, error):
            return False
        self._in_block = False
        self._alert.withdraw(self._parent)
        try:
            while error is None and (awaited := self._left(daemons=False)):
                for child in awaited:
                    if not child._task.ended:
                        yield child.join()
        except BaseException as cut:
            if is_final(me, cut):
                raise
            error = cut
        while not me.engine.closing and (left := self._left(daemons=True)):
            self._kill_children()
            for child in left:
                if not child._task.ended:
                    error = (yield from regardless(me, child.join)) or error
        errors, self._errors, self._children, self._parent = self._errors, [], {}, None
        if errors:
            own = [error] if isinstance(error, Exception) else []
            raise BaseExceptionGroup(f"failed in {me.name}'s TaskGroup", errors + own) from None
        if error is not None:
            raise error
        return False

    def _left(self, daemons: bool) -> list[Tasklet]:
        return [c for c in self._children if not c._task.ended and (daemons or c._task.weight)]
