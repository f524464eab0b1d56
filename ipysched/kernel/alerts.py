"""Errors that are sent to a tasklet, and that never undo an operation which it has finished."""

from collections.abc import Callable
from typing import Any

from .actor import Actor
from .checks import TICKS, time_of
from .task import Task


class Alert:
    """Cuts short a wait, a sleep or work. Otherwise the next call that can wait raises it.

    `make` is given what remains of a sleep or of work, or None. A `lasting` alert is raised by
    every such call, until it is withdrawn. While a tasklet is `shielded`, its alerts wait.
    """

    def __init__(
        self,
        kind: int,
        make: Callable[[float | None], BaseException],
        lasting: bool = False,
        sender: object = None,
    ) -> None:
        self.kind, self.make, self.lasting = kind, make, lasting
        self.sender = sender  # so that it can find its alerts again, and withdraw them

    def send(self, task: Task) -> None:
        ticks = _ticks_left(task)
        waits = task.is_waiting() or task.parked
        cuts = (waits or ticks > 0) and not task.shielded and task.error is None
        if cuts or not self.lasting:  # a lasting one is recorded each time that it is raised
            task.record(self.kind)
        if cuts:
            task.interrupt(self.make(None if waits else ticks / TICKS))
        is_spent = cuts and not self.lasting
        if not is_spent and self not in task.alerts:
            task.alerts += (self,)

    def withdraw(self, task: Actor) -> None:
        task.alerts = tuple([alert for alert in task.alerts if alert is not self])

    def raise_in(self, task: Actor, duration: Any) -> None:
        """Raise it in the running tasklet, which was about to wait, or to spend a duration."""
        if task.shielded or task.engine.closing:
            return
        error = self.make(None if duration is None else time_of(duration, "a time"))
        if self.lasting:  # a loop that swallows it must meet the limits
            task.record(self.kind)
            task.engine.count_operation()
        else:
            self.withdraw(task)
        raise error


def listener(actor: Actor, action: str) -> Task:
    """Return an actor, if it is a tasklet that can be sent alerts."""
    if not isinstance(actor, Task):
        raise actor.refusal(action)
    if actor.alert_refusal:
        raise RuntimeError(f"{actor.name} cannot {action}: {actor.alert_refusal}")
    return actor


def _ticks_left(task: Task) -> int:
    """Return how much it has still to sleep or work."""
    if task.work_left:
        return task.work_left - (task.done_of_part() if task.is_working else 0)
    due, has_begun = task.due, task.call is None
    return 0 if due is None or not has_begun else max(0, due - task.engine.clock.tick)
