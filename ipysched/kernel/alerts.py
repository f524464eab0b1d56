"""Errors that are sent to a tasklet, and that undo nothing which it has done."""

from collections.abc import Callable
from typing import Any

from .checks import TICKS, time_of


class Alert:
    """Cuts short a wait, a sleep or work. Otherwise the next call that can wait raises it.

    `make` is given what remains of a sleep or of work, or None. A `lasting` alert is raised by
    every such call, until it is withdrawn. A tasklet that is `shielded` hears of none.
    """

    def __init__(
        self, kind: int, make: Callable[[float | None], BaseException], lasting: bool = False
    ) -> None:
        self.kind, self.make, self.lasting = kind, make, lasting

    def send(self, task: Any) -> None:
        ticks = _ticks_left(task)
        waits = task.waiting is not None or task.armed or task.parked
        cuts = (waits or ticks) and not task.shielded and task.error is None
        if cuts or not self.lasting:
            task.record(self.kind)
        if cuts:
            task.interrupt(self.make(None if waits else ticks / TICKS))
        if self.lasting or not cuts:
            task.alerts = task.alerts or {}
            task.alerts[self] = None
            _rouse(task)

    def withdraw(self, task: Any) -> None:
        if self in task.alerts:
            del task.alerts[self]
            _rouse(task)

    def strike(self, task: Any, duration: Any) -> None:
        """Raise it in the running tasklet, which was about to wait, or to spend a duration."""
        engine = task.engine
        if task.shielded or engine.host.closing:
            return
        error = self.make(None if duration is None else time_of(duration, "a time"))
        if self.lasting:  # a loop that swallows it must meet the limits
            task.record(self.kind)
            engine.credit -= 1
            if not engine.credit:
                engine.tend()
        else:
            self.withdraw(task)
        raise error


def listener(actor: Any, action: str) -> Any:
    """Return an actor, if it is a tasklet that can be sent alerts."""
    if not actor.can_wait:
        raise actor.refusal(action)
    if actor.deaf:
        raise RuntimeError(f"{actor.name} cannot {action}: {actor.deaf}")
    return actor


def _ticks_left(task: Any) -> int:
    """Return how much it has still to sleep or work."""
    tick = task.engine.clock.tick
    if task.todo:
        return int(task.todo - (min(tick - task.began, task.part) if task.holding else 0))
    return 0 if task.due is None or task.call is not None else max(0, int(task.due - tick))


def _rouse(task: Any) -> None:
    """Send its operations through `before`, for as long as there is anything to do there."""
    is_async = task.stepped or task.external or getattr(task, "body", None)
    task.careful = bool(task.alerts or is_async) or task.engine.choices is not None
    if type(task.wary) is not int:
        task.wary = task.careful
