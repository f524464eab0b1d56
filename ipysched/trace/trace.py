"""The record of a run, as plain data that holds no user object."""

import marshal
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain
from typing import Any, NamedTuple

from .lines import LineEvent
from .places import Place

# An actor's facts are packed: dispatcher << 10 | the priority that it was given << 7 | its flags |
# the band in which it began. A policy with levels of its own makes those two differ.
DAEMON, AGENT, GIVEN_SHIFT, DISPATCHER_SHIFT = 8, 16, 7, 10
ARRIVAL = 32  # the flag of a tasklet that `arrivals` or `periodic` has started
MAIN = 64  # the flag of a program's main thread; with DAEMON, of Stackless's main tasklet
RECORD = "record"  # the role of a level that a model records
OWN_KINDS = ("on_start", "on_finish", "time limit")  # of the demands that nobody sends
SCHEDULE_ALL = 2  # beside the preferences -1, 0 and 1


class ResourceInfo(NamedTuple):
    """A channel, lock, semaphore, event or mailbox, as it was at its first use."""

    role: str
    name: str
    size: float = 0  # a channel's or a container's capacity, or a semaphore's permits
    setting: int = 0  # a preference, a barrier's parties, or 1 for a lock with inheritance
    owned: bool = False  # only a holder can release it, so a waiter needs its holders
    by_priority: bool = False  # waiters get in by priority, and only then by arrival
    ceiling: int | None = None  # the least priority at which its holder runs
    asks: tuple[str, ...] = ()  # the verbs for an ASK above 0 and below, with a slot for its size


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
    workers: int = 1
    banded: bool = True  # or else all priorities share one queue
    grounds: str = ""  # the policy's reason for any pick that records none of its own
    captions: tuple[str, ...] = ()  # what the policy shows beside each band, from p0 up
    calls: bool = False  # it is a thread pool's, and its tasklets are the calls submitted to that
    shares_queues: bool = False  # the agents of a cooperation stand in one
    thread: bool = False  # it is one thread's own, and so has nobody to choose between
    loop: bool = False  # it is an asyncio event loop


class Source(NamedTuple):
    """One function's code. A *site* is its `base` plus the offset of an instruction."""

    base: int
    file: str
    offsets: tuple[int, ...]  # at which each stretch of instructions begins
    lines: tuple[int, ...]  # of each stretch
    call: str = ""  # if it is only one line, the library's function in which that line waits


class Messages:
    """Some messages in a row, as `text.keep` gave them, and packed."""

    def __init__(self, kept: list[Any]) -> None:
        self.count, self.packed = len(kept), marshal.dumps(kept)

    def __len__(self) -> int:
        return self.count

    def unpack(self) -> list[object]:
        return marshal.loads(self.packed)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Trace:
    """Everything recorded up to one moment. `kinds` explains the words.

    Actors, resources and routes are numbered by their position. Actor 0 is nobody: a timer, or
    code outside any tasklet. Notes are keyed by the position of a word.
    """

    status: str
    cause: str  # of the stop: a key of `stops.REASONS`
    reason: str  # the same, in words
    now: float
    steps: int
    wall: bool
    recorded: bool  # False: the words were thrown away
    words: Sequence[bytes]  # int64
    times: Sequence[bytes]  # float64
    sites: Sequence[bytes]  # int32, as far as `Limits.detail`; -1 outside the user's code
    messages: Sequence[Messages]  # as far as `Limits.detail`
    values: Sequence[float]
    sources: Sequence[Source]
    texts: Sequence[str]  # of policies' reasons, with a slot for each number
    names: Sequence[str]
    numbers: Sequence[int]  # 1 for the first actor of a name, 2 for the second
    facts: Sequence[int]
    resources: Sequence[ResourceInfo]
    routes: Sequence[RouteInfo]
    limits: Sequence[LimitInfo]
    dispatchers: Sequence[DispatcherInfo]
    notes: dict[int, str]
    failures: Sequence[tuple[int, str]] = ()  # each uncaught exception: the actor, and its text
    affinities: dict[int, tuple[int, ...]] = field(default_factory=dict)  # by actor, its workers
    rounded: int = 0  # durations above 0 that rounded to 0
    stuck: frozenset[int] = frozenset()  # the actors that are proven never to go on
    last_places: dict[int, Place] = field(default_factory=dict)  # of one that is paused in its code
    unseen: Sequence[int] = ()  # tasks and pools' calls whose exception nobody has asked for
    dues: dict[int, float] = field(default_factory=dict)  # by actor, of those asleep
    remarks: dict[str, str] = field(default_factory=dict)  # by the kind of finding
    race: Sequence[tuple[int, int, str, str]] = ()  # each side: actor, word, text and place
    definitions: Sequence[str] = ()  # the line of each magic that the model was built from
    first_step: int = 0  # above 0 where only the recent part of a run was kept
    groups: dict[str, str] = field(default_factory=dict)  # by name, of the copies of a cell
    requests: tuple[str, ...] = ()  # the groups that the user has named as the requests
    lines: Sequence[LineEvent] = ()  # only of a run from `explore`, or a replay
    racing: Sequence[int] = ()  # for each side of `race`, how many of `lines` came before it
    loop: tuple[int, int] | None = None  # of a livelock: the slice of `lines` that repeats


def length_of(trace: Trace) -> int:
    """Return the number of words."""
    return sum(map(len, trace.words)) // 8


def joined(traces: Sequence[Trace], latest: Trace) -> Trace:
    """Return the streams of these traces one after another, with all else from the latest."""
    streams: dict[str, Any] = {
        name: [*chain.from_iterable(getattr(trace, name) for trace in traces)]
        for name in ("words", "times", "sites", "messages", "values")
    }
    starts = zip(accumulate(map(length_of, traces), initial=0), traces, strict=False)
    notes = {start + at: note for start, trace in starts for at, note in trace.notes.items()}
    return replace(latest, notes=notes, **streams)


def source_at(sources: Sequence[Source], site: int) -> Source:
    return sources[bisect(sources, site, key=lambda source: source.base) - 1]


def place_at(sources: Sequence[Source], site: int) -> Place | None:
    """Return the file and line of a site."""
    if site <= 0:
        return None
    source = source_at(sources, site)
    return source.file, source.lines[bisect(source.offsets, site - source.base) - 1]


def numbered(name: str, number: int) -> str:
    """Return the name that the `number`th user of a name goes by."""
    return name if number == 1 else f"{name}#{number}"
