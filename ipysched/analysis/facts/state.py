"""Every queue at one step."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...kernel.checks import count_of
from ...sync.channel import PREFERENCES
from ...trace import kinds as k
from ...trace.trace import RECORD, SCHEDULE_ALL
from .arrays import Array, among, pick, where
from .history import History, derived
from .messages import kind_of, transfers
from .notes import note_at
from .queues import in_queue_order, stays
from .spans import ASLEEP, NOT_ARRIVED, READY, RUNNING, STATES
from .waits import holds, waits

SWITCHES = (k.CLOSE, k.OPEN, k.SET, k.CLEAR, k.BREAK, k.DESERT)  # each lasts until the next
PREFERENCE_NAMES = {number: name for name, number in PREFERENCES.items()} | {
    SCHEDULE_ALL: "schedule all"
}


class Entry(NamedTuple):
    """A ready tasklet, or a demand, which has a `kind`."""

    name: str
    priority: int
    kind: str | None = None


@dataclass
class ChannelState:
    preference: str
    senders: list[str] = field(default_factory=list)
    receivers: list[str] = field(default_factory=list)
    buffer: list[str] = field(default_factory=list)  # each value's text, or "…"
    closed: bool = False

    @property
    def balance(self) -> int:
        return len(self.senders) - len(self.receivers)


@dataclass
class LockState:
    """Also that of a semaphore, an event, a condition, a barrier or a container."""

    holders: list[str] = field(default_factory=list)
    waiters: list[str] = field(default_factory=list)
    level: float | None = None  # of a container


@dataclass
class Snapshot:
    """Everything by name. Queues are listed from the front."""

    step: int
    time: float
    states: dict[str, str]  # of each tasklet and agent that had been made
    running: dict[str, list[str]]  # by dispatcher: those in the middle of work
    ready: dict[str, list[Entry]]  # by dispatcher, highest band first
    channels: dict[str, ChannelState]
    locks: dict[str, LockState]
    sleeping: dict[str, float]  # until when; NaN if the sleep was cut short later
    timers: list[tuple[float, str, str]]  # when due, the kind of message, and the mailbox
    notes: dict[str, str]  # what their policies showed beside those who are ready or running

    @property
    def bands(self) -> dict[int, list[str]]:
        """Who is ready on the main dispatcher, by priority."""
        bands = defaultdict(list)
        for entry in self.ready["main"]:
            bands[entry.priority].append(entry.name)
        return dict(bands)


@dataclass(frozen=True)
class Timers:
    """A row for each time that a delayed or periodic message was set."""

    route: Array
    due: Array
    enter: Array
    leave: Array


@derived
def timers(history: History) -> Timers:
    events = history.events
    enter, ends = events.of(k.ARM), events.of(k.FIRE, k.CANCEL)
    leave = np.full(len(enter), history.end, np.int32)
    leave[events.arg[ends]] = ends
    return Timers(events.arg[enter], events.values.at(enter), enter, leave)


def wake_times(history: History, rows: Array) -> Array:
    """Return when each of these spans, of sleep or before arrival, was due to end."""
    spans = history.spans
    finish = spans.finish[rows]
    unfinished = finish == history.end
    by_timer = pick(history.events.actor, finish, 0) == 0
    by_timer &= ~among(history.events.kind[finish - 1], k.KILL, k.INTERRUPT, k.TIMEOUT)
    due = np.where(by_timer, history.time[finish], np.nan)
    due[unfinished] = [
        history.trace.dues.get(a, np.nan) for a in spans.actor[rows[unfinished]].tolist()
    ]
    return due


def state_at(history: History, step: int) -> Snapshot:
    first, last = history.trace.first_step, history.trace.first_step + len(history.slices)
    if not first <= count_of(step, "a step") <= last:
        raise IndexError(f"there is no step {step}: this run's are {first} to {last}, its end")
    event, names, spans = history.start_of(step - first), history.names, history.spans

    def present(enter: Array, leave: Array) -> Array:
        return where((enter < event) & (leave >= event))

    dispatchers = [dispatcher.name for dispatcher in history.trace.dispatchers]
    running: dict[str, list[str]] = {name: [] for name in dispatchers}
    ready: dict[str, list[Entry]] = {name: [] for name in dispatchers}
    now = present(spans.begin, spans.finish)
    for actor in spans.actor[now[spans.state[now] == RUNNING]]:
        running[dispatchers[history.dispatcher[actor]]].append(names[actor])
    stay = stays(history)
    rows = in_queue_order(history, present(stay.enter, stay.leave))
    priorities = history.priority_at(stay.actor[rows], max(0, event - 1)).tolist()
    for actor, demand, priority in zip(
        stay.actor[rows], stay.demand[rows], priorities, strict=True
    ):
        entry = Entry(names[actor], priority, kind_of(history, demand))
        ready[dispatchers[history.dispatcher[actor]]].append(entry)

    asleep = now[np.isin(spans.state[now], (ASLEEP, NOT_ARRIVED))]
    timer = timers(history)
    pending = [
        (
            float(timer.due[row]),
            history.route_kind[route],
            history.resource_names[history.route_mailbox[route]],
        )
        for row in present(timer.enter, timer.leave)
        for route in [timer.route[row]]
    ]
    channels, locks = _resources(history, event, present)
    return Snapshot(
        step=step,
        time=float(history.time[event]),
        states={names[spans.actor[row]]: STATES[spans.state[row]] for row in now},
        running=running,
        ready=ready,
        channels=channels,
        locks=locks,
        sleeping=dict(
            zip(names[spans.actor[asleep]], wake_times(history, asleep).tolist(), strict=True)
        ),
        timers=sorted(pending, key=lambda item: item[0]),
        notes={
            names[actor]: note
            for actor in spans.actor[now[np.isin(spans.state[now], (READY, RUNNING))]].tolist()
            if (note := note_at(history, actor, event))
        },
    )


def _resources(
    history: History, event: int, present: Callable[[Array, Array], Array]
) -> tuple[dict[str, ChannelState], dict[str, LockState]]:
    events, names, labels = history.events, history.names, history.resource_names
    channels, locks = {}, {}
    for role, name, _, setting, *_ in history.trace.resources:
        if role == "channel":
            channels[name] = ChannelState(PREFERENCE_NAMES[setting])
        elif role not in ("mailbox", RECORD):
            locks[name] = LockState()
    for row in (rows := events.of(k.CLOSE, k.OPEN, k.PREFER))[rows < event]:
        channel = channels[labels[events.arg[row]]]
        if events.kind[row] == k.PREFER:
            channel.preference = PREFERENCE_NAMES[int(events.values.at(row))]
        else:
            channel.closed = bool(events.kind[row] == k.CLOSE)
    rows = (rows := events.of(k.LEVEL))[rows < event][::-1]
    for row in rows[np.unique(events.arg[rows], return_index=True)[1]]:
        if not history.is_record[events.arg[row]]:
            locks[labels[events.arg[row]]].level = float(events.values.at(row))
    sent = transfers(history)
    rows = present(sent.queued, sent.started)
    for row in rows[np.argsort(sent.queued[rows])]:
        channels[labels[sent.via[row]]].buffer.append(events.notes.text(int(sent.sent[row])) or "…")
    wait, held = waits(history), holds(history)
    rows = present(wait.enter, wait.leave)
    by_priority = np.array([each.by_priority for each in history.trace.resources], bool)
    urgency = (
        history.priority_at(wait.actor[rows], max(0, event - 1)) * by_priority[wait.resource[rows]]
    )
    for row in rows[np.argsort(-urgency, kind="stable")]:
        name, side = labels[wait.resource[row]], wait.side[row]
        if side == k.WAIT:
            locks[name].waiters.append(names[wait.actor[row]])
        else:
            queue = channels[name].senders if side == k.WAIT_SEND else channels[name].receivers
            queue.append(names[wait.actor[row]])
    for row in present(held.enter, held.leave):
        locks[labels[held.resource[row]]].holders.append(names[held.actor[row]])
    return channels, locks
