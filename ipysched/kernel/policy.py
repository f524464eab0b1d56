"""The base class of policies, which a dispatcher asks what runs next."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Final, Protocol

from .queues import Band

__all__ = ["TICKETS", "Band", "Entry", "EventLoop", "Policy", "Reason"]

TICKETS: Final = 100  # the default
Reason = tuple[str, *tuple[float, ...]]  # a clause with a `{}` for each number, and the numbers


class Entry(Protocol):
    """What stands in a band: a tasklet, or a message for an agent."""

    ready_since: float
    rank: float  # as the policy gave it when it joined
    account: Any  # whatever the policy keeps of it; None at first

    @property
    def name(self) -> str: ...
    @property
    def priority(self) -> int: ...
    @property
    def deadline(self) -> float | None: ...
    @property
    def remaining(self) -> float: ...  # its estimate less the work done, or infinity
    @property
    def period(self) -> float | None: ...
    @property
    def tickets(self) -> int: ...
    @property
    def waited(self) -> float: ...  # since it became ready
    @property
    def worked(self) -> float: ...  # in all, up to now


class Policy:
    """The rule for who runs next. Subclass this, and write `pick` or `rank`.

    Everything else is optional. A class can set these attributes:

    - `quantum` ends a slice after that much work.
    - `preemptive = True` lets it take a worker away in the middle of `work`.
    - `banded = False` ignores priority, and keeps one queue for all.
    - `first_band` is a priority with which every tasklet and agent begins.
    - `hands_over = False` keeps a channel's preference from deciding between two of one rank.
    - `agents_take_turns = True` gives an agent one message in the bands at a time, and one
      `account`. `on_work` and `on_stop` then hear of its handlers too.

    It can define these methods, as well as those below:

    - `rank(entry)` returns a number as an entry joins its band. The lowest runs first.
    - `weight_for(entry)` returns a whole number above 0 as an entry joins, for `draw`.
    - `on_begin()` sets up its accounts. Each dispatcher calls it in each run, on a copy of the
      policy.

    A policy that has `on_begin` gets `self.dispatcher`, which is a `Controls`. If a subclass of a
    built-in policy has a new `pick` or `rank`, the parent's reasons are no longer given.
    """

    preemptive = False
    quantum: float | None = None
    banded = True
    first_band: int | None = None  # in which all begin, whatever their priority
    hands_over = True  # a channel's preference decides between two that it ranks the same
    agents_take_turns = False  # an agent has one demand in the bands at a time, and one account

    dispatcher: Any  # its `Controls`, if it has a method `on_begin`

    # A method `rank(self, entry)` orders each band, lowest first. It is asked as an entry joins.
    rank: Callable[[Entry], float] | None = None
    # A method `weight_for(self, entry)` gives a whole number above 0, for draws.
    weight_for: Callable[[Entry], int] | None = None
    # With a method `on_begin(self)`, each dispatcher calls it on a copy, for each run.
    on_begin: Callable[[], None] | None = None

    def pick(self, bands: Sequence[Band]) -> Band | Entry:
        """Return the band whose front runs next, or any entry. It is called when a worker is free.

        `bands` are those that are not empty, highest first.
        """
        if self.rank is None:
            raise NotImplementedError(f"{type(self).__name__} needs a method pick(self, bands)")
        return bands[0]

    @property
    def picks_front(self) -> bool:
        """True if `pick` always returns the first band, so that it need not be asked."""
        return self.rank is not None

    def displaces(self, running: Entry, bands: Sequence[Band]) -> bool | None:
        """Say whether a running tasklet must give way, at a scheduling point or to be preempted.

        It must change nothing. If it returns None, `pick` is called with the running tasklet at the
        front of its band. If that picks another entry, that one runs, with no second call.
        """
        if self.rank is None or not self.picks_front:
            return None
        if self.banded and bands[0].priority != running.priority:
            return bands[0].priority > running.priority
        return bands[0].front.rank < self.rank(running)

    def urgency(self, running: Entry) -> Any:
        """Return a key for a tasklet at work. In a pool, the lowest is preempted first."""
        return running.priority if self.banded else 0, -self.rank(running) if self.rank else 0

    def reconsiders(self, running: Entry, bands: Sequence[Band]) -> float | None:
        """Nobody was preempted. Return the time at which to ask `displaces` again, or None."""
        return None

    def on_ready(self, entry: Entry, front: bool) -> None:
        """An entry is about to join its band. `front` is true if it goes to the front."""

    def on_start(self, entry: Entry) -> None:
        """A slice begins."""

    def quantum_for(self, entry: Entry) -> float | None:
        """Return how much work this slice may do, or None for no limit. It follows `on_start`."""
        return self.quantum

    def on_work(self, entry: Entry, duration: float) -> None:
        """An entry has done a stretch of work, of this duration."""

    def on_stop(self, entry: Entry) -> None:
        """A tasklet's slice has ended."""

    def on_timer(self) -> None:
        """The time of `dispatcher.set_timer` has come, and all else that was due then is done."""

    def note_for(self, entry: Entry) -> Reason | None:
        """Return what the dashboard shows beside an entry: a text, and a number for each `{}`.

        It is called as the entry joins its band, and again as its slice begins.
        """
        return None

    def reason(self, entry: Entry) -> Reason | None:
        """Say why this entry was picked: a text to follow "because", and a number for each `{}`.

        It is called as the slice begins. `{band}` stands for the entry's band. With None, `grounds`
        is used.
        """
        return None

    @property
    def grounds(self) -> str:
        """Why any entry is picked, to follow "because". `{band}` stands for its band."""
        if self.picks_front and self.rank is not None:
            where = "in {band}, the highest band that is not empty" if self.banded else "of all"
            return f"the policy ranks it first {where}"
        return "the policy picked it from {band}" if self.banded else "the policy picked it"

    def caption(self, priority: int) -> str:
        """Return what the dashboard shows beside a band."""
        return ""

    def options(self) -> dict[str, Any]:
        """Return the keywords that would make this policy again. Its `repr` shows them."""
        return {}

    def __init_subclass__(cls) -> None:
        # What a parent says of its own picks is not true of a subclass that picks in another way.
        own = vars(cls)
        outdated = ["grounds", "reason"] if "pick" in own or "rank" in own else []
        for name in outdated:
            if name not in own:
                setattr(cls, name, vars(Policy)[name])
        if "pick" in own and "picks_front" not in own:
            cls.picks_front = False  # type: ignore[assignment]

    def __repr__(self) -> str:
        shown = [f"{key}={value:g}" if type(value) is float else f"{key}={value}"
                 for key, value in self.options().items() if value]  # fmt: skip
        return f"{type(self).__name__}({', '.join(shown)})"


def call_users(method: Callable[..., Any], /, *args: Any) -> Any:
    """Call a user's function, such as a policy's method, from a frame of the scheduler's own.

    Such a frame shows that the run must not be paused or switched there. Compiled code has none.
    """
    return method(*args)


class EventLoop(Policy):
    """Stands for another scheduler, which keeps its own queue."""

    banded = False
    picks_front = True
    grounds = "it was next in the event loop's queue"
