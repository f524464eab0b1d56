"""The one wait queue, which lies under channels, `select`, locks, joins and timeouts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Protocol

from mypy_extensions import mypyc_attr, trait

from ..trace.kinds import MASK, WAIT, WAIT_SEND
from .jobs import Job, JobQueue

if TYPE_CHECKING:
    from .actor import Actor


@trait
@mypyc_attr(allow_interpreted_subclasses=True)
class Owner:
    """What tasklets wait for: a resource, or another tasklet's end."""

    def _title(self) -> str:
        """Return its name, for an error."""
        raise NotImplementedError

    def _poll_word(self) -> int:
        """Return the word that records a look at it, by someone who would not wait."""
        raise NotImplementedError

    def _needs(self, waiter: Actor) -> Iterable[Actor]:
        """Return the actors without each of whom a waiter can never get in."""
        return ()

    def _abandoned(self) -> None:
        """A waiter has left the queue, with nothing recorded yet: count it out."""

    def _make_way(self, leaver: Actor) -> None:
        """The trace now has that waiter as ready, so those who waited behind it may be woken."""

    def _reranked(self, waiter: Actor) -> None:
        """A waiter's priority has changed."""

    def _pass_urgency(self) -> None:
        """The priority or deadline that a holder could inherit from its waiters has changed."""

    def _preserve(self) -> None:
        """The run is being torn down, which must not change what it is seen to have left."""


class Grant(Protocol):
    """What a tasklet has been given and not yet told of, such as a lock or a store's item."""

    def _take_back(self) -> None:
        """The running tasklet has been killed before it could know of this."""


class Case(Job):
    """One of the waits of a `select`. It stands in the queue in its tasklet's place."""

    def __init__(self, waiter: Actor, wait_queue: WaitQueue, offer: Any) -> None:
        super().__init__()
        self.waiter, self.wait_queue = waiter, wait_queue
        self.offer = offer  # the value that it would send

    @property
    def actor(self) -> Actor:
        return self.waiter


class WaitQueue(JobQueue):
    """Tasklets that wait for one thing, first in, first out."""

    def __init__(self, owner: Owner, word: int) -> None:
        super().__init__()
        self.owner = owner
        self.word = word  # records a wait here

    def renumber(self, word: int) -> None:
        """Its owner has another id in the trace now."""
        self.word = word

    def is_entrance(self) -> bool:
        """Say whether a waiter here asks to get in or to send, and not for a value or an end."""
        return self.word & MASK in (WAIT, WAIT_SEND)

    def join(self, actor: Actor) -> None:
        """Have an actor wait at the back. It has yet to suspend."""
        self.insert(actor, False)
        actor.waiting = self

    def first_waiter(self) -> Actor:
        return self.first().actor

    def swap_offer(self, value: Any) -> Any:
        """Return what the first waiter offers, and have it offer another value instead."""
        first = self.first()
        if isinstance(first, Case):
            value, first.offer = first.offer, value
        else:
            value, first.actor.value = first.actor.value, value
        return value

    def take(self) -> Actor:
        """End the first wait, and return the tasklet. It is not ready yet."""
        first = self.first()
        if isinstance(first, Case):
            first.waiter.value = first.offer
        actor = first.actor
        actor.end_wait()
        return actor


def names_of(queues: list[WaitQueue]) -> str:
    return " or ".join([repr(queue.owner._title()) for queue in queues])
