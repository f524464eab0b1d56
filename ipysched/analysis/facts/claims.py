"""What `why` can say. Each claim is plain data that a test can check, and `str` is its sentence."""

from typing import NamedTuple

from ...trace.text import clock_text, listing
from ..wording import aside, counted

SHOWN = 6  # names in one sentence
OUTSIDE = "code outside the run"


class Period(NamedTuple):
    """`end` is None if it was not over when the run stopped."""

    start: float
    end: float | None

    def __str__(self) -> str:
        start = clock_text(self.start)
        if self.end is None:
            return f"from {start} on"
        return (
            f"at {start}" if self.end == self.start else f"from {start} to {clock_text(self.end)}"
        )


class Wait(NamedTuple):
    """`how` is "send", "receive", "join", "wait" or "call".

    `target` is a resource, or whom it joins, or the library's function that it is in.
    """

    how: str
    target: str
    role: str = ""
    ask: str = ""  # what it would do there, such as "read" or "get 5 from"

    def __str__(self) -> str:
        named = self.target.startswith(self.role) or self.target.endswith(f" {self.role}")
        label = self.target if named else f"{self.role} {self.target}"
        return {
            "send": f"to send on {self.target}",
            "receive": f"to receive from {self.target}",
            "call": f"in {self.target}",
            "join": f"for {self.target} to end",
            "wait": f"to {self.ask} {self.target}" if self.ask else f"for {label}",
        }[self.how]


def any_of(waits: tuple[Wait, ...]) -> str:
    """Return what follows "waits". One that waits for nothing has been taken out of its queue."""
    return " or ".join(map(str, waits)) or "to be inserted again"


class Spent(NamedTuple):
    """Where the time of a tasklet, or of one `message` to an agent, went. The parts add up."""

    name: str
    message: str | None
    period: Period
    parts: dict[str, float]
    queues: tuple[str, ...] = ()  # the locks and the like that it queued for

    def __str__(self) -> str:
        labels = {
            "busy": "working",
            "ready": f"waiting for {'its turn' if self.message else 'a worker'}",
            "queued": f"queued for {listing(self.queues, 2)}",
            "blocked": "waiting for others",
            "asleep": "asleep",
        }
        largest = sorted(self.parts, key=lambda part: -self.parts[part])
        parts = [f"{clock_text(self.parts[p])} {labels[p]}" for p in largest if self.parts[p]]
        who = f"{self.message} for {self.name}" if self.message else self.name
        total = clock_text(sum(self.parts.values())) if parts else "no time"
        took = f"has taken {total} so far" if self.period.end is None else f"took {total}"
        return f"{who} {took}, {self.period}{': ' * bool(parts)}{listing(parts)}."


class Through(NamedTuple):
    """Where a request's time went, if a wait for a helper counts as what that helper did.

    Each of `waits` is a cause, a place and a time. With `busy` and `asleep` they add up.
    """

    waits: tuple[tuple[str, str, float], ...]
    busy: float
    asleep: float

    def __str__(self) -> str:
        parts = [(time, f"waiting for {cause}{aside(place)}") for cause, place, time in self.waits]
        parts += [(self.busy, "working"), (self.asleep, "asleep")]
        texts = [f"{clock_text(time)} {what}" for time, what in sorted(parts, reverse=True) if time]
        return f"By cause, that is {listing(texts, SHOWN)}."


class Was(NamedTuple):
    """A tasklet or agent was in one state, of `spans.STATES`, throughout a period."""

    name: str
    state: str
    period: Period
    waits: tuple[Wait, ...]
    priority: int  # as the period began
    dispatcher: str
    place: str
    is_real: bool = False  # it is a thread or a task, and so is in no band
    moved: str = ""  # what had just changed its level, such as "a boost from p0"

    def __str__(self) -> str:
        when = f"{self.period}{aside(self.place)}"
        if self.waits:
            return f"{self.name} waited {any_of(self.waits)} {when}."
        band = f" in p{self.priority} of {self.dispatcher}" * (not self.is_real)
        doing = {
            "ready": f"was ready{band} {self.period}" + f", after {self.moved}" * bool(self.moved),
            "running": f"ran {when}",
            "asleep": f"was asleep {when}",
            "idle": f"had no message to handle {self.period}",
            "not arrived": f"had not arrived yet {self.period}",
            "ended": f"ended at {clock_text(self.period.start)}",
        }
        return f"{self.name} {doing.get(self.state, f'waited {any_of(self.waits)} {when}')}."


class Forgotten(NamedTuple):
    """Only the recent part of the trace was kept."""

    step: int

    def __str__(self) -> str:
        return f"The trace was cut at step {self.step:,}: whatever began earlier is dated then."


class Unmade(NamedTuple):
    name: str
    until: float

    def __str__(self) -> str:
        return f"{self.name} was not made until {clock_text(self.until)}."


class Backlog(NamedTuple):
    """A message waited while its agent handled others. It was the slowest of `among`."""

    name: str
    message: str
    period: Period
    ahead: int
    among: int

    def __str__(self) -> str:
        return (
            f"{self.message} waited for {self.name} {self.period}, while {self.name} handled "
            f"{counted(self.ahead, 'earlier message')}."
            + f" It was the longest wait of {self.among:,} messages."
            * (self.among > 1)
        )


class Held(NamedTuple):
    """The first few of the `total` holds of a resource during a wait for it."""

    resource: str
    holds: tuple[tuple[str, Period], ...]
    total: int

    def __str__(self) -> str:
        holds = [f"{name} {period}" for name, period in self.holds]
        return f"{self.resource} was held by {listing(holds, SHOWN, self.total)}."


class Resized(NamedTuple):
    """The first few of the `total` capacities that a resource had during a wait, each from when."""

    resource: str
    unit: str  # "permit" or "worker"
    sizes: tuple[tuple[int, float], ...]
    total: int

    def __str__(self) -> str:
        sizes = [f"{counted(size, self.unit)} from {clock_text(time)}" for size, time in self.sizes]
        return f"{self.resource} had {listing(sizes, SHOWN, self.total)}."


class Orphaned(NamedTuple):
    """A holder ended, and has not released what it held."""

    name: str
    resource: str
    time: float

    def __str__(self) -> str:
        return f"{self.name} ended at {clock_text(self.time)} without releasing {self.resource}."


class GaveWay(NamedTuple):
    name: str
    how: str
    time: float

    def __str__(self) -> str:
        did = {
            "handed over": "gone to the back, because its channel lets others go first",
            "displaced": "given way at a scheduling point",
            "quantum": "used up its quantum",
            "preempted": "been preempted",
        }
        return f"{self.name} had {did.get(self.how, self.how)}."


class RanInstead(NamedTuple):
    """Who had its dispatcher's workers while one was ready: a name, a priority and its turns.

    The priority is that at the start of each turn, or of the wait if the turn began before it.
    """

    name: str
    period: Period
    others: tuple[tuple[str, int, int], ...]
    total: int
    is_real: bool = False  # they are tasks, which have no priority

    def __str__(self) -> str:
        others = [
            name + aside(", ".join([f"p{level}"] * (not self.is_real) + [f"{n:,} times"] * (n > 1)))
            for name, level, n in self.others
        ]
        return f"{listing(others, SHOWN, self.total) or 'Nobody'} ran instead."


class KeptWorker(NamedTuple):
    """One that was running as a wait began went on, to `until`."""

    name: str
    since: float
    until: float | None
    handler: bool

    def __str__(self) -> str:
        kept = "has kept it" if self.until is None else f"kept it until {clock_text(self.until)}"
        rule = ": a handler runs to its end" * self.handler
        return f"{self.name} had a worker already, and {kept}{rule}."


class Picked(NamedTuple):
    """The policy's own grounds for one pick."""

    name: str
    time: float
    policy: str
    grounds: str

    def __str__(self) -> str:
        when = clock_text(self.time)
        return f"Under {self.policy}, {self.name} ran at {when}, because {self.grounds}."


class Switching(NamedTuple):
    """Of a ready one's wait, so much went to workers switching to it."""

    name: str
    time: float

    def __str__(self) -> str:
        return f"A worker took {clock_text(self.time)} to switch to {self.name}."


class Pinned(NamedTuple):
    name: str
    workers: tuple[int, ...]

    def __str__(self) -> str:
        workers = f"worker{'s' * (len(self.workers) > 1)} {listing([*map(str, self.workers)])}"
        return f"{self.name} may use only {workers}: that is its affinity."


class HeldBack(NamedTuple):
    """An agent with no handler running had a message behind that of another, in a shared queue."""

    name: str

    def __str__(self) -> str:
        return f"{self.name} shares one queue with its cooperation, which takes one at a time."


class Woke(NamedTuple):
    """One became ready, because `by` (or nobody) did `cause`, to `via` if that is a resource.

    For an agent, `via` is the message. `earlier` marks a link further back in a chain of causes.
    With `heard`, the cause may have come sooner, while a task held the event loop.
    """

    name: str
    time: float
    cause: str
    by: str | None
    via: str | None
    earlier: bool
    heard: bool = False

    def __str__(self) -> str:
        by, via = self.by or OUTSIDE, self.via
        cause = {
            "send": f"{by} sent on {via}",
            "receive": f"{by} received from {via}",
            "release": f"{by} released {via}",
            "close": f"{by} closed {via}",
            "set": f"{by} set {via}",
            "notify": f"{by} notified {via}",
            "arrive": f"{by} came to {via}, as the last",
            "break": f"{by} broke {via}",
            "desert": f"another gave up waiting at {via}, which broke it",
            "advance": f"one ahead of it gave up waiting for {via}",
            "put": f"{by} put into {via}",
            "get": f"{by} got from {via}",
            "capacity": f"{by} raised the capacity of {via}",
            "interrupt": f"{by} interrupted it",
            "kill": f"{by} killed it",
            "cancel": f"{by} cancelled it",
            "throw": f"{by} raised an exception in it",
            "spawn": f"{by} spawned it" if self.by else "it was spawned",
            "end": f"{by} ended",
            "timeout": "its timeout ran out",
            "sleep": "its sleep ended",
            "arrival": "it arrived",
            "return": "that call had returned",
            "post": f"{by} sent it {via}",
            "timer": f"a timer that {by} had set sent it {via}",
        }.get(self.cause, f"{by} used {via}" if via else f"{by} woke it")
        got = "got a message" if self.cause in ("post", "timer") else "become ready"
        verb = f"had {got}" if self.earlier else got.replace("become", "became")
        cause = f"its loop heard that {cause}" if self.heard else cause
        return f"{self.name} {verb} at {clock_text(self.time)}, when {cause}."


class LoopHeld(NamedTuple):
    """A task kept its event loop to itself."""

    name: str
    period: Period
    place: str

    def __str__(self) -> str:
        held = f"{self.name} held it{aside(self.place)}"
        return f"The loop heard nothing {self.period}, while {held}."


class NotWoken(NamedTuple):
    name: str

    def __str__(self) -> str:
        return f"Nothing has woken {self.name}."


class Cycle(NamedTuple):
    """Each waits for the next, or for what the next one holds, and none can ever go on."""

    links: tuple[tuple[str, Wait], ...]

    def __str__(self) -> str:
        names = [name for name, _ in self.links[:SHOWN]]
        if len(names) == 1:
            return f"{names[0]} holds what it waits for: this cycle is a deadlock."
        members = listing(names, total=len(self.links))
        return f"{members} wait for each other in a cycle: this is a deadlock."


Claim = (
    Spent | Through | Was | Unmade | Backlog | Held | Orphaned | GaveWay | RanInstead | KeptWorker
    | Picked | Switching | Pinned | HeldBack | Woke | LoopHeld | NotWoken | Cycle | Forgotten
    | Resized
)  # fmt: skip
