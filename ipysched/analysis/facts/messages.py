"""Each message's way from its sender to one receiver."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...trace import kinds as k
from ...trace.trace import OWN_KINDS
from .arrays import Array, Changes, Columns, among, pair_off, pick, stacked, where
from .history import History, derived
from .waits import waits

# By the kind of event that settled it. The rest are of messages that are still on their way.
_OUTCOME_OF = {
    k.DONE: "handled",
    k.FAILED: "failed",
    k.UNHANDLED: "unhandled",
    k.NO_SUBSCRIBER: "no subscriber",
    k.FILTERED: "filtered",
    k.DROPPED: "dropped",
    k.EVICTED: "dropped",
    k.REDIRECTED: "redirected",
    k.TRANSFORMED: "transformed",
    k.TOO_DEEP: "too deep",
    k.ABORTED: "aborted",
    k.STOPPED: "stopped",
    k.DISCARDED: "discarded",
    k.RECEIVE: "received",
    k.KILLED: "lost",
    k.TIMEOUT: "timed out",
    k.KILL: "withdrawn",
    k.POST: "queued",
    k.HANDLE: "in progress",
    k.SEND: "buffered",
    k.WAIT_SEND: "waiting",
}
OUTCOMES = tuple(dict.fromkeys(_OUTCOME_OF.values()))
_CODE = np.zeros(k.MASK + 1, np.int8)
_CODE[[*_OUTCOME_OF]] = [OUTCOMES.index(name) for name in _OUTCOME_OF.values()]


@dataclass(frozen=True)
class Messages(Columns):
    """In the order sent. `sent` to `finished` are events, and `history.end` where not reached."""

    via: Array  # a channel or mailbox
    route: Array  # -1 on a channel
    sender: Array
    receiver: Array
    sent: Array  # a message's text, if it was kept, is the note on this event
    queued: Array  # it entered a band, or left its sender for a receiver or the buffer
    started: Array  # it left there
    finished: Array  # its handler ended, or receive() returned it
    outcome: Array  # an index into OUTCOMES

    def ended_as(self, *outcomes: str) -> Array:
        return among(self.outcome, *map(OUTCOMES.index, outcomes))


@derived
def demands(history: History) -> Messages:
    """Return the messages through mailboxes, with agents' own demands."""
    events, end = history.events, history.end
    sent = events.of(*k.having(argument="route", carries=True))
    route, settled = events.arg[sent], events.kind[sent]
    posted = where(settled == k.POST)
    taken = events.of(k.HANDLE, k.EVICTED, k.DISCARDED)
    queued, started, finished = np.full((3, len(sent)), end, np.int32)
    queued[posted] = sent[posted]
    started[posted] = pick(taken, pair_off(route[posted], events.arg[taken]), end)
    left = where(started < end)
    settled[left] = events.kind[started[left]]
    handled = where(settled == k.HANDLE)
    if len(handled):
        finished[handled] = history.slices.finish[history.step_of(started[handled])]
    done = where(finished < end)
    settled[done] = np.where(
        events.kind[finished[done]] == k.KILLED, k.FAILED, events.kind[finished[done]]
    )
    via, receiver = history.route_mailbox[route], history.route_agent[route]
    return Messages(
        via, route, events.actor[sent], receiver, sent, queued, started, finished, _CODE[settled]
    )


def left_queue(history: History, rows: Array) -> Array:
    """Return the event at which each of these demands left its queue, or was turned away."""
    posts = demands(history)
    return np.where(posts.queued[rows] < history.end, posts.started[rows], posts.sent[rows])


def origins(history: History, sent: Array) -> Array:
    """Return the event at which each message was sent: for a delayed one, when its timer was set.

    A periodic timer sets itself again as it fires. Each of its messages is sent when it is due.
    """
    events = history.events
    fired, armed = events.of(k.FIRE), events.of(k.ARM)
    if not len(fired):
        return sent
    # Nothing comes between a timer's firing and its messages.
    starts = where(~events.direct)
    start = starts[np.searchsorted(starts, sent, "right") - 1]
    timer = pick(armed, np.where(events.kind[start] == k.FIRE, events.arg[start], -1), 0)
    is_delayed = (events.kind[start] == k.FIRE) & (events.kind_at(start + 1) != k.ARM)
    return np.where(is_delayed, timer, sent)


def kind_of(history: History, demand: int) -> Any:
    """Return the name of a demand's kind of message; None for -1, which stands for a tasklet."""
    return None if demand < 0 else history.route_kind[demands(history).route[demand]]


def is_own(history: History, route: Array) -> Array:
    """Return a mask of the routes that carry an agent's start, finish or time limit."""
    return pick(np.array([kind in OWN_KINDS for kind in history.route_kind], bool), route, False)


def _sides(history: History, own: int, other: int) -> tuple[Array, Array, Array, Array]:
    """Return each time that one side got through: the event, who, on what, and if it had waited."""
    events = history.events
    rows = np.sort(np.concatenate([events.of(own), events.answering(other)]), kind="stable")
    waited = events.kind[rows] != own
    return (
        rows,
        np.where(waited, events.arg[rows], events.actor[rows]),
        events.arg[rows - waited],
        waited,
    )


def _takings(history: History, queued: Array, via: Array, taken: Array, source: Array) -> Array:
    """Return which taking got each value, or -1. It is of the oldest, unless a SKIP says not."""
    match, skips = pair_off(via, source), history.events.marks[k.SKIP]
    if not len(skips.event):
        return match
    passed = skips.at(taken)
    channels = np.unique(source[passed > 0])
    values, takings = where(np.isin(via, channels)), where(np.isin(source, channels))
    match[values] = -1
    buffers: dict[int, list[int]] = {channel: [] for channel in channels.tolist()}
    coming = [*zip(queued[values].tolist(), via[values].tolist(), values.tolist(), strict=True)]
    coming.reverse()
    columns = taken[takings], source[takings], passed[takings], takings
    for event, channel, older, taking in zip(*map(np.ndarray.tolist, columns), strict=True):
        while coming and coming[-1][0] <= event:
            _, into, value = coming.pop()
            buffers[into].append(value)
        if older < len(buffers[channel]):
            match[buffers[channel].pop(older)] = taking
    return match


@derived
def transfers(history: History) -> Messages:
    """Return the messages through channels."""
    events, spans, end, wait = history.events, history.spans, history.end, waits(history)
    queued, sender, via, _ = _sides(history, k.SEND, k.RECEIVE)
    taken, taker, source, woken = _sides(history, k.RECEIVE, k.SEND)

    # A wait to send ends with the value taken, or else the message gets no further.
    offers = where(wait.side == k.WAIT_SEND)
    slot = np.searchsorted(queued, wait.leave[offers]).clip(max=len(queued) - 1)
    served = pick(queued, slot, -1) == wait.leave[offers]
    served &= pick(via, slot, -1) == wait.resource[offers]
    sent = queued.copy()
    sent[slot[served]] = wait.enter[offers[served]]
    rest = offers[~served]
    rest = rest[events.kind[wait.enter[rest]] == k.WAIT_SEND]
    gave_up = np.where(events.kind[wait.leave[rest] - 1] == k.TIMEOUT, k.TIMEOUT, k.KILL)
    stuck = np.where(wait.leave[rest] == end, k.WAIT_SEND, gave_up)

    # The receiver has the value, but `receive` returns only once it runs again.
    ready = np.where(woken, taken, -1)
    for later in 1, 2:
        stops = among(events.kind_at(np.minimum(taken + later, end)), k.DISPLACED, k.HAND_OVER)
        stops &= ~woken & (later == 1 or among(events.kind_at(taken + 1), k.WAKE, k.FRONT))
        ready[stops] = taken[stops] + later
    returned, rows = taken.copy(), where(ready >= 0)
    if len(rows):
        returned[rows] = spans.finish[spans.at_each(taker[rows], ready[rows])]
    kills = events.of(k.KILL, k.THROW)
    killed = pick(kills, Changes(events.arg[kills], kills).latest(taker[rows], returned[rows]), -1)
    settled = np.full(len(taken), k.RECEIVE, np.uint8)
    settled[rows[killed > taken[rows]]] = k.KILLED
    match = _takings(history, queued, via, taken, source)
    nowhere = np.full(len(rest), end, np.int32)
    routes = np.full(len(via) + len(rest), -1, np.int32)
    passed = Messages(
        via, routes[: len(via)], sender, pick(taker, match, 0), sent, queued,
        pick(taken, match, end), pick(returned, match, end), _CODE[pick(settled, match, k.SEND)],
    )  # fmt: skip
    unsent = Messages(
        wait.resource[rest], routes[len(via) :], wait.actor[rest], np.zeros_like(nowhere),
        wait.enter[rest], nowhere, nowhere, nowhere, _CODE[stuck],
    )  # fmt: skip
    return stacked(passed, unsent, by="sent")


@derived
def messages(history: History) -> Messages:
    """Return every message that was sent, on a channel or through a mailbox."""
    posts, values = demands(history), transfers(history)
    if not len(posts):
        return values
    return stacked(posts.only(~is_own(history, posts.route)), values, by="sent")
