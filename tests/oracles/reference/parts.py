"""The things that a run is made of. They hold no rules."""

from dataclasses import dataclass, field
from typing import Any

part = dataclass(eq=False, repr=False)


def empty():
    return field(default_factory=list)


@part
class Home:
    """A dispatcher."""

    name: str
    policy: Any
    workers: int
    switch_cost: float = 0
    fifo: str = "agent"
    batch: int = 1
    switches: list = empty()  # under way or just ended: [worker, actor, whether it has ended]
    last: dict = field(default_factory=dict)  # by worker, whom it ran last
    seat: Any = None  # the worker for `picked`
    pinned: bool = False  # a tasklet has come that may not use every worker
    rung: bool = False  # the policy's timer is due
    ready: list = empty()  # of every band, front first
    taken: list = empty()  # the actors that keep a worker for work, in the order they began it
    resting: bool = True  # it found nothing to start when it last looked
    favoured: Any = None  # by a channel's preference, or by a kill
    picked: Any = None  # by a user's policy, in the place of a running tasklet
    news: int = 0  # changes that the policy has not been asked about
    most: int = 1  # the most workers that it has had, if their number has changed

    @property
    def is_pool(self):
        return max(self.workers, self.most) > 1


@part
class Actor:
    """A tasklet or an agent."""

    name: str
    home: Home
    own_priority: int
    priority: int  # with what it inherits
    desk: Any = None  # if it is an agent
    daemon: bool = False
    awaits: bool = False
    put_off: list = empty()  # if it awaits: the switches that are due at its next `await`
    estimate: float | None = None
    tickets: int = 100
    affinity: tuple | None = None
    own_period: float | None = None
    period: float | None = None
    book: dict = field(default_factory=dict)  # the policy's
    quantum: float | None = None  # of this slice
    in_a_row: int = 0  # messages of this batch
    own_deadline: float | None = None
    deadline: float | None = None
    # "not arrived", "ready", "running", "blocked", "asleep" or "ended"; an agent is "running" in a
    # handler, and otherwise "idle".
    state: str = "not arrived"
    todo: list = empty()  # operations
    result: Any = None  # of the last one
    started: bool = False
    killed: bool = False  # and it has yet to hear of it
    ending: str = "finished"
    waits: list = empty()  # (thing, side)
    draining: bool = False  # its wait is that of `for … in channel`
    offer: Any = None
    selects: bool = False
    granted: Any = None  # a lock or semaphore that it has got, before `acquire` has returned
    leaving: bool = False  # it has been switched out on its way into a release
    sent: int = 0
    since: float = 0  # when it became ready
    worker: int = 0
    boost: int = 0  # bands that it had gained by aging when it was picked
    done: float = 0  # work, in all
    used: float = 0  # work, in this slice
    left: float = 0  # of this call of work
    working: bool = False
    aside: list = empty()  # demands that reached the front while it was in a handler

    @property
    def actor(self):
        return self


@part
class Demand:
    actor: Actor
    kind: int
    since: float = 0
    estimate = deadline = period = None

    @property
    def priority(self):
        return self.actor.priority


@part
class Timer:
    due: float
    kind: str  # "wake", "work", "timeout", "post", "aging", "policy" or "switch"
    owner: Any  # an actor; a dispatcher for "aging"; (mailbox, kind, period) for "post"
    daemon: bool


@part
class Channel:
    name: str
    capacity: int
    preference: str
    buffer: list = empty()
    closed: bool = False


@part
class Gate:
    """A lock or a semaphore."""

    name: str
    free: int
    owned: bool = False
    inherit: bool = False
    ceiling: int | None = None
    holders: list = empty()  # who got in, and has not released it since


@part
class Flag:
    """An event."""

    name: str
    up: bool = False


@dataclass
class Slice:
    name: str
    priority: int
    dispatcher: str
    worker: int
    start: float
    end: float | None = None
    reason: str = "running"
