"""The record of a run, as plain data that holds no user object."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .places import Place

# An actor's facts are packed: dispatcher << 5 | AGENT | DAEMON | the priority it was made with.
DAEMON, AGENT, DISPATCHER_SHIFT = 8, 16, 5
OWN_KINDS = ("on_start", "on_finish", "time limit")  # of the demands that nobody sends
SCHEDULE_ALL = 2  # beside the preferences -1, 0 and 1


class ResourceInfo(NamedTuple):
    """A channel, lock, semaphore, event or mailbox, as it was at its first use."""

    role: str
    name: str
    size: int = 0  # a channel's capacity, or a semaphore's permits
    setting: int = 0  # a channel's preference, or 1 for a lock with inheritance


class RouteInfo(NamedTuple):
    """The way that messages of one kind take from one mailbox to one agent."""

    mailbox: int
    kind: str
    agent: int  # 0 where nobody subscribes
    limit: int  # an index into `Trace.limits`, or -1


class LimitInfo(NamedTuple):
    """An agent's limit on waiting messages."""

    agent: int
    kind: str
    most: int
    reaction: str


class DispatcherInfo(NamedTuple):
    """A dispatcher, and what views need to know of its policy."""

    name: str
    policy: str  # as it would be typed
    rule: str  # "strict", "quota", "fifo", "shortest", "deadline", "shuffle" or "custom"
    workers: int
    quotas: tuple[int, ...] = ()


@dataclass(frozen=True)
class Trace:
    """Everything recorded up to one moment. `kinds` explains the words.

    Actors, resources and routes are numbered by their position. Actor 0 is nobody: a timer, or
    code outside any tasklet. Notes and places are keyed by the position of a word.
    """

    status: str
    reason: str
    now: float
    steps: int
    wall: bool
    recorded: bool  # False: the words were thrown away
    words: Sequence[bytes]  # int64
    times: Sequence[bytes]  # float64
    values: Sequence[float]
    names: Sequence[str]
    numbers: Sequence[int]  # 1 for the first actor of a name, 2 for the second
    facts: Sequence[int]
    resources: Sequence[ResourceInfo]
    routes: Sequence[RouteInfo]
    limits: Sequence[LimitInfo]
    dispatchers: Sequence[DispatcherInfo]
    notes: dict[int, str]
    places: dict[int, Place]
    estimates: dict[int, float]
    last_places: dict[int, Place] = field(default_factory=dict)  # by actor, of those unfinished
    dues: dict[int, float] = field(default_factory=dict)  # by actor, of those asleep
    remarks: Sequence[str] = ()
    first_step: int = 0  # above 0 where only the recent part of a run was kept


def was_asked(reason: str) -> bool:
    """Say whether a pause is the one that `until` or `steps` asked for."""
    return reason.endswith("as asked")


def numbered(name: str, number: int) -> str:
    """Return the name that the `number`th user of a name goes by."""
    return name if number == 1 else f"{name}#{number}"
