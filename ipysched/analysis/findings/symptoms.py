"""What a finding can say. As in `claims`, each is plain data, and `str` is its text."""

from typing import NamedTuple

from ...trace.text import clock_text, listing
from ..facts.claims import Period, Wait, any_of
from ..wording import aside, counted

LOSSES = {
    "dropped": "dropped by a limit",
    "too deep": "given up after 31 redirects",
    "unhandled": "found no handler in the agent's state",
    "no subscriber": "had no subscriber",
    "failed": "failed in the handler",
    "stopped": "sent after the agent had stopped",
    "discarded": "discarded when the agent stopped",
}


class Moment(NamedTuple):
    """On the wall clock it has a `step`, and is told by that, so that the text repeats."""

    time: float
    step: int | None

    def __str__(self) -> str:
        return clock_text(self.time) if self.step is None else f"step {self.step:,}"


class Waiting(NamedTuple):
    """Tasklets that wait alike when the run stops, with no timeout."""

    names: tuple[str, ...]
    waits: tuple[Wait, ...]
    holders: tuple[str, ...]
    orphaned: bool  # every holder has ended
    closing: bool  # a channel that it waits on is closed
    place: str
    taken: str = ""  # the line at which the holders took it

    def __str__(self) -> str:
        held = f", held by {listing(self.holders)}" * bool(self.holders)
        held += f", which {'has' if len(self.holders) == 1 else 'have'} ended" * self.orphaned
        places = self.place
        if held:  # after a holder's name, a bare line would read as the holder's
            lines = ("waiting", self.place), ("taken", self.taken)
            places = "; ".join(f"{what} at {line}" for what, line in lines if line)
        return (
            f"{listing(self.names)} wait{'s' * (len(self.names) == 1)} {any_of(self.waits)}{held}"
            f"{', which is a closing channel' * self.closing}{aside(places)}"
        )


class Standstill(NamedTuple):
    """Tasklets wait since a cycle closed, or the last began. If `proven`, none can ever go on."""

    since: Moment
    groups: tuple[Waiting, ...]
    more: int  # tasklets that are not in the groups
    proven: bool
    idle: bool  # each is in `for … in channel`
    served: bool = False  # each is idle, or in a loop with no end whose senders have all ended

    def __str__(self) -> str:
        places = {group.place for group in self.groups}
        shared = places.pop() if len(places) == 1 else ""
        groups = [group._replace(place="") if shared else group for group in self.groups]
        clauses = [*map(str, groups), *[f"and {self.more:,} more wait too"] * bool(self.more)]
        gap = "\n  " if len(clauses) > 1 else " "
        advice = (
            " Nobody is left to send. Make a server a daemon, or tell it to stop." * self.served
        )
        if self.idle:
            advice = " Close the channel after the last send, or make a server a daemon."
        return f"since {self.since}{aside(shared)}:{gap}{f';{gap}'.join(clauses)}.{advice}"


class Leak(NamedTuple):
    """Tasklets wait, with no timeout, on channels whose other end no living tasklet has used."""

    names: tuple[str, ...]
    how: str
    channels: tuple[str, ...]
    since: float  # the first of them
    place: str

    def __str__(self) -> str:
        side, other = ("send on", "received") if self.how == "send" else ("receive from", "sent")
        return (
            f"{listing(self.names, 3)} wait to {side} "
            f"{listing(self.channels, 3)}{aside(self.place)}, the first since "
            f"{clock_text(self.since)}. Nobody who is still alive has ever {other} there."
        )


class Starved(NamedTuple):
    """One waited for a worker, or for a `resource`, while others that came later were served.

    They were served by that resource, or by a lock that its holder took first: the `gate`.
    """

    name: str
    message: str | None
    priority: int
    resource: str | None
    period: Period
    overtaken: int
    by: tuple[int, ...]  # their priorities
    gate: str | None
    place: str
    is_real: bool = False  # it is a thread or a task, which has no priority

    def __str__(self) -> str:
        who = f"{self.message} for {self.name}" if self.message else self.name
        doing = f"waiting for {self.resource}" if self.resource else "ready"
        start = clock_text(self.period.start)
        when = (
            f"was {doing} {self.period}" if self.period.end else f"has been {doing} since {start}"
        )
        by = f" by {listing([f'p{priority}' for priority in self.by], 8)}" * (not self.is_real)
        who += f" (p{self.priority})" * (not self.is_real)
        return (
            f"{who} {when}, overtaken {counted(self.overtaken, 'time')}{by}"
            f"{f' at {self.gate}' * bool(self.gate)}{aside(self.place)}."
        )


class Hogged(NamedTuple):
    """One is still ready, while another has called `work` so many times in one slice."""

    name: str
    since: float
    hog: str
    calls: int
    place: str

    def __str__(self) -> str:
        return (
            f"{self.name} has been ready since {clock_text(self.since)}, while {self.hog} has "
            f"worked {self.calls:,} times without giving way{aside(self.place)}."
        )


class Inversion(NamedTuple):
    """Just after `time`, the last of a chain of holders was ready, and a middle priority ran."""

    name: str
    resource: str
    period: Period
    holders: tuple[str, ...]
    middle: str
    priorities: tuple[int, ...]  # of the waiter, the middle one and the last holder, if in bands
    time: float
    inherits: bool
    place: str

    def __str__(self) -> str:
        high, middle, low = [f" (p{each})" for each in self.priorities] or [""] * 3
        through = f"{self.holders[0]}, which waited in turn for " * (len(self.holders) > 1)
        cure = " With Lock(inherit=True), a holder runs at its waiter's priority."
        return (
            f"{self.name}{high} waited {self.period} for {self.resource}{aside(self.place)}, "
            f"held by {through}{self.holders[-1]}{low}, while {self.middle}{middle} ran "
            f"instead.{cure * (not self.inherits)}"
        )


class Growth(NamedTuple):
    """A queue's depth at three times. It is a dispatcher's, or a resource's waiters or buffer."""

    of: str
    queue: str  # "band", "waiters" or "buffer"
    priority: int | None  # of a band, unless all priorities share one
    depths: tuple[tuple[float, int], ...]
    names: tuple[str, ...]  # those in it at the last of the times; for a buffer, the senders
    place: str = ""

    def __str__(self) -> str:
        queue = {
            "band": "the queue of" if self.priority is None else f"p{self.priority} of",
            "waiters": "the queue for",
            "buffer": "the buffer of",
        }[self.queue]
        depths = listing([f"{depth:,} at {clock_text(time)}" for time, depth in self.depths])
        return (
            f"{queue} {self.of}{aside(self.place)} held {depths} ({listing(self.names, 3)}): "
            "work came faster than it was served."
        )


class LateSource(NamedTuple):
    """A source of load waited for a worker so many times, and for so long in all."""

    name: str
    times: int
    delay: float
    asleep: float
    place: str

    def __str__(self) -> str:
        return (
            f"{self.name} waited for a worker {self.times:,} times, "
            f"for {clock_text(self.delay)} in all beside {clock_text(self.asleep)} asleep"
            f"{aside(self.place)}, so it made less load than its sleeps ask for. "
            "Make load with arrivals(), which nothing delays."
        )


class LateArrivals(NamedTuple):
    """Arrivals that only start a tasklet waited for a worker so many times, and for so long."""

    name: str
    times: int
    delay: float

    def __str__(self) -> str:
        return (
            f"{self.name} and other arrivals only start a tasklet, but {self.times:,} of them "
            f"first waited for a worker, for {clock_text(self.delay)} in all. No job's latency "
            "has that time. Give arrivals() the function that does the work."
        )


class LostPosts(NamedTuple):
    """Messages of one kind, for these agents or else to these mailboxes, had one of `LOSSES`."""

    number: int
    message: str
    outcome: str
    agents: tuple[str, ...]
    mailboxes: tuple[str, ...]
    error: str
    first: Moment
    sender: str
    place: str

    def __str__(self) -> str:
        whom = (
            f"for {listing(self.agents, 3)}" if self.agents else f"to {listing(self.mailboxes, 3)}"
        )
        return (
            f"{self.number:,} {self.message} {whom} {LOSSES[self.outcome]}{aside(self.error)}; "
            f"the first was sent at {self.first}"
            f"{f' by {self.sender}{aside(self.place)}' * bool(self.sender)}."
        )


class LostValues(NamedTuple):
    number: int
    names: tuple[str, ...]
    channel: str
    first: Moment
    place: str

    def __str__(self) -> str:
        return (
            f"{listing(self.names, 3)} took {counted(self.number, 'value')} that receive() never "
            f"returned, because a kill or an exception came first; the first was on "
            f"{self.channel} at {self.first}{aside(self.place)}."
        )


class CutOff(NamedTuple):
    """The run ended with values in the buffer of daemons, or in the hands of those `busy`."""

    daemons: tuple[str, ...]
    channel: str
    busy: tuple[str, ...]
    buffered: int
    place: str

    def __str__(self) -> str:
        busy = f"{listing(self.busy, 3)} {'was' if len(self.busy) == 1 else 'were'} still busy"
        took = f"{busy} after taking a value from {self.channel}"
        parts = [f"{took}{aside(self.place)}"] * bool(self.busy)
        parts += [f"{counted(self.buffered, 'value')} stayed in {self.channel}"] * (
            self.buffered > 0
        )
        return (
            f"{', and '.join(parts)}, because the run does not wait for a daemon. Do not make "
            f"{listing(self.daemons, 3)} one, and say when the work ends: close the channel, or "
            "put None in a standard queue."
        )


class Missed(NamedTuple):
    """`how` a deadline was closed at `time`: "ended", "killed", "failed", "renewed" or "open"."""

    name: str
    due: float
    how: str
    time: float
    more: int  # missed later, and not reported one by one
    place: str

    def __str__(self) -> str:
        how = {
            "ended": "finished at",
            "killed": "was killed at",
            "failed": "failed at",
            "renewed": "got its next deadline at",
            "open": "had not finished by",
        }[self.how]
        due, time = clock_text(self.due), clock_text(self.time)
        if due == time and self.due != self.time:
            due, time = repr(self.due), repr(self.time)
        more = f" {self.more:,} more were missed later." * bool(self.more)
        return f"{self.name} was due at {due} and {how} {time}{aside(self.place)}.{more}"


class Spinning(NamedTuple):
    names: tuple[str, ...]
    turns: int
    polls: int
    time: float
    place: str

    def __str__(self) -> str:
        did = [f"ran {counted(self.turns, 'time')}"] * (self.turns > len(self.names))
        did += [f"polled {counted(self.polls, 'time')}"] * bool(self.polls)
        return (
            f"{listing(self.names)} {listing(did)} while the clock stood at "
            f"{clock_text(self.time)}{aside(self.place)}. "
            "Time moves only when nothing is ready: wait with sleep, a channel or an Event."
        )


class Unranked(NamedTuple):
    """A policy that serves by rank had a choice to make, and no entry ever had a rank."""

    dispatcher: str
    policy: str
    names: tuple[str, ...]

    def __str__(self) -> str:
        return (
            f"{self.policy} had nothing to rank {listing(self.names, 3)} by, so {self.dispatcher} "
            "served them as they came. Give them what it goes by: `estimate=` or `deadline=` "
            "(in a cell, --estimate or --deadline), or a period."
        )


class Rounded(NamedTuple):
    number: int

    def __str__(self) -> str:
        return (
            f"{counted(self.number, 'duration')} took no time, because times are rounded to 1e-9. "
            "Change the unit: count in nanoseconds, say, and not in seconds."
        )


class Failure(NamedTuple):
    name: str
    error: str
    place: str

    def __str__(self) -> str:
        return f"{self.name or 'the scheduler'} raised {self.error.rstrip('.')}{aside(self.place)}."


class BlockedLoop(NamedTuple):
    """Tasks held their loop at one line. Unless `exact`, that is only where the step began."""

    names: tuple[str, ...]
    times: int
    total: float | None  # None if the call never returns
    exact: bool
    place: str

    def __str__(self) -> str:
        often = f", in {self.times:,} steps" * (self.times > 1)
        how = "in a call that is not awaited" if self.exact else "without an await, after going on"
        long = "for good" if self.total is None else f"for {clock_text(self.total)}{often}"
        return (
            f"{listing(self.names, 3)} held the event loop {long}, "
            f"{how}{aside(self.place)}. No other task could run meanwhile. "
            "Use the call's async form, or move it to asyncio.to_thread."
        )


class Unseen(NamedTuple):
    """Tasks or a pool's `calls` failed at one line, the first with `error`, and nobody asked."""

    names: tuple[str, ...]
    error: str
    first: Moment
    place: str
    calls: bool

    def __str__(self) -> str:
        advice = "Await the task, or start it in a TaskGroup"
        advice = "Call result() on the future that submit returns" if self.calls else advice
        others = f" So did {listing(self.names[1:], 3)}." * (len(self.names) > 1)
        return (
            f"{self.names[0]} raised {self.error.rstrip('.')} at {self.first}{aside(self.place)}, "
            f"and nobody saw it.{others} {advice}."
        )


class Remark(NamedTuple):
    """A sentence that the trace holds ready made."""

    text: str

    def __str__(self) -> str:
        return self.text


Symptom = (
    Standstill | Leak | Starved | Hogged | Inversion | Growth | LateSource | LateArrivals
    | LostPosts | LostValues | CutOff | Missed | Spinning | Unranked | Rounded | Failure | Remark
    | BlockedLoop | Unseen
)  # fmt: skip
