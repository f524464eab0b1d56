"""Overload control: what happens to a message that finds its agent's queue full."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..trace import kinds
from ..trace.text import brief


@dataclass(frozen=True)
class Reaction:
    """What `Agent.limit` does with a message that is over the limit.

    `drop` drops it. `drop_oldest` queues it, and drops the oldest. `abort` ends the run with
    `LimitExceeded`.
    """

    name: str
    outcome: int  # the kind of event that records it
    onward: Callable[[Any], tuple[Any, Any]] | None = None

    def __repr__(self) -> str:
        return self.name


drop = Reaction("drop", kinds.DROPPED)
drop_oldest = Reaction("drop_oldest", kinds.DROPPED)
abort = Reaction("abort", kinds.ABORTED)


def redirect(mailbox: Any) -> Reaction:
    """Have a limit send the message to another mailbox.

    If that mailbox is not made yet, give a function that returns it.
    """
    if not callable(mailbox) and not hasattr(mailbox, "_deliver"):
        raise TypeError(f"redirect needs a mailbox, such as agent.mailbox; not {brief(mailbox)}")
    return Reaction(
        "redirect", kinds.REDIRECTED, lambda m: (mailbox() if callable(mailbox) else mailbox, m)
    )


def transform(function: Callable[[Any], tuple[Any, Any]]) -> Reaction:
    """Send another message in its place: `function(message)` returns `(mailbox, new)`."""
    if not callable(function):
        raise TypeError(f"transform needs a function of the message, not {brief(function)}")
    return Reaction("transform", kinds.TRANSFORMED, function)


class Limit:
    """One counter: an agent's waiting demands of a kind, from every mailbox."""

    __slots__ = ("id", "kind", "most", "reaction", "waiting")

    def __init__(self, kind: type, most: int, reaction: Reaction) -> None:
        self.kind, self.most, self.reaction = kind, most, reaction
        self.id = -1
        self.waiting: deque[Any] = deque()  # its demands
