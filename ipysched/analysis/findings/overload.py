"""Findings about load: a queue that grows, and a source that cannot keep its pace."""

from collections.abc import Iterator

import numpy as np

from ...trace import kinds as k
from ..facts.arrays import Array, groups, pick, where
from ..facts.delays import causes, delays, resources_of, sites_of_waits
from ..facts.history import History
from ..facts.jobs import contended, doers, sources
from ..facts.lookups import last_event, lasted, location, names_of, site_text
from ..facts.messages import transfers
from ..facts.queues import depth_over_time, stays
from ..facts.spans import ASLEEP, READY
from ..facts.waits import waits
from .finding import MOST, Finding, found
from .symptoms import Growth, LateArrivals, LateSource

GROWN, GROWN_AND_GONE = 10, 25  # entries: in a queue that still grows, and in one that has stopped
BY_CHANCE, STEADY = 3.25, 6.0  # standard deviations; see `_rise`
LATE, LATE_SHARE = 20, 0.1  # times held up, and for what part of the time asleep


def growth(history: History) -> Iterator[Finding]:
    """A queue rose for as long as work kept coming, by more than chance makes a stable one."""
    stay, wait, sent = stays(history), waits(history), transfers(history)
    dispatcher = history.dispatcher[stay.actor]
    bands = dispatcher * 8 + stay.priority * history.on_dispatcher("banded")[stay.actor]
    # Idle receivers are spare capacity, and an event's waiters are no queue.
    waiters = np.where(
        (wait.side == k.WAIT_SEND) | contended(history)[wait.resource], wait.resource, -1
    )
    spans, (others, cause), names = history.spans, _other_queues(history), causes(history)[1]
    has_grown = False
    for queue, keys, enter, leave, actor in (
        ("band", bands, stay.enter, stay.leave, stay.actor),
        ("waiters", waiters, wait.enter, wait.leave, wait.actor),
        ("buffer", sent.via, sent.queued, sent.started, sent.sender),
        ("cause", cause, spans.begin[others], spans.finish[others], spans.actor[others]),
    ):
        deep = _deep(history, keys, enter, leave)
        rises = [_rise(history, enter[rows], leave[rows]) for rows in deep]
        # A library's queue may fill and stay full, because the one in front of it holds the rest.
        if queue == "cause" and (has_grown or any(rises)):
            rises = [_rise(history, enter[rows], leave[rows], may_fill=True) for rows in deep]
        for rows, depths in zip(deep, rises, strict=True):
            if not depths:
                continue
            has_grown = True
            key, event = int(keys[rows[0]]), last_event(history, depths[-1][0])
            actors = np.unique(actor[rows[(enter[rows] <= event) & (leave[rows] > event)]])
            priority, place = None, ""
            if queue == "band":
                info = history.trace.dispatchers[key // 8]
                of, priority = info.name, key % 8 if info.banded and not info.loop else None
            elif queue == "cause":
                of, place = (
                    names[key],
                    site_text(history, sites_of_waits(history, others[rows])[-1]),
                )
            else:
                of = history.resource_names[key]
            kind = "waiters" if queue == "cause" else queue
            claim = Growth(of, kind, priority, depths, names_of(history, actors), place)
            yield found(history, "growing queue", claim, actors, event)


def _other_queues(history: History) -> tuple[Array, Array]:
    """Return the spans that queue for something with no queue in the trace, and their causes.

    Those are waits in libraries, for a pool's items, for conditions, and for an event of one's own.
    """
    delay, spans, infos = delays(history), history.spans, history.trace.resources
    resource, kind = resources_of(history, delay.span), history.events.kind[spans.begin[delay.span]]
    is_condition = np.array([each.role == "condition" for each in infos], bool)
    is_future = np.array([each.role == "future" for each in infos], bool)
    is_own = np.bincount(resource[resource >= 0], minlength=len(infos)) == 1
    queues = delay.queues & (spans.state[delay.span] != READY)
    queues |= (kind == k.WAIT) & pick(is_condition | is_future | is_own, resource, False)
    queues &= ~pick(contended(history), resource, False) & (kind != k.WAIT_SEND)
    queues &= ~((kind == k.WAIT) & pick(history.is_channel, resource, False))
    return delay.span[queues], causes(history)[0][queues]


def _deep(history: History, keys: Array, enter: Array, leave: Array) -> list[Array]:
    """Return the rows of each of the queues that may have been deepest."""
    time = history.time
    stayed = (time[leave] > time[enter]) | ((leave == history.end) & (enter < leave))
    rows = where((keys >= 0) & stayed)
    rows = rows[np.lexsort([enter[rows], keys[rows]])]
    first, last = rows[: max(0, len(rows) - GROWN + 1)], rows[GROWN - 1 :]
    crowded = np.bincount(keys[first[(keys[first] == keys[last]) & (leave[first] > enter[last])]])
    deepest = np.argsort(-crowded, kind="stable")[: min(10 * MOST, np.count_nonzero(crowded))]
    rows = where(np.isin(keys, deepest) & (enter < history.end))
    return [rows[group] for group in groups(keys[rows])]


def _rise(
    history: History, enter: Array, leave: Array, may_fill: bool = False
) -> tuple[tuple[float, int], ...]:
    """Return three points of a queue's climb to its peak, or none if chance may explain it."""
    times, depth = depth_over_time(history, enter, leave)
    peak = int(np.argmax(depth))
    low = where(depth <= depth[peak] // 10)
    start = int(low[low < peak].max(initial=0))
    if not depth[start]:
        start += 1  # time in which it stood empty is no part of the climb
    over = times[low[low > peak]].min(initial=np.inf)
    arrivals = history.time[enter]
    count = int(((arrivals > times[start]) & (arrivals <= times[peak])).sum())
    marks = np.linspace(times[start], times[peak], 17)
    marks[8] = times[np.searchsorted(times, marks[8], "right") - 1]
    levels = depth[np.searchsorted(times, marks, "right") - 1]
    grown = levels[-1] - levels[0]
    length, rest = marks[-1] - marks[0], min(over, history.trace.now) - marks[-1]
    growing = history.trace.status != "finished" and history.trace.now - marks[-1] <= length / 4
    # One that has stopped was a batch, or a gathering, unless it was served for a while as it rose.
    overrun = grown >= GROWN_AND_GONE and count > grown and (may_fill or length >= rest / 10)
    # A stable queue wanders as a random walk does, by about the root of its arrivals. It also
    # recovers while work still comes, and has had other peaks of much the same height.
    leeway = 1 + np.log(len(enter) / max(count, 1)) / 2  # a short climb is the best of many
    steady = grown > STEADY * leeway * 4 * np.diff(levels).std(ddof=1)
    if (
        not (overrun or (growing and grown >= GROWN))
        or np.diff(levels[::4]).min() <= 0
        or not (steady or grown >= BY_CHANCE * leeway * count**0.5)
        or (arrivals > over).sum() > count / 10
        or depth[:start].max(initial=0) > depth[peak] / 2
    ):
        return ()
    return tuple(zip(marks[::8].tolist(), levels[::8].tolist(), strict=True))


def late_sources(history: History) -> Iterator[Finding]:
    """A tasklet that paces load with `sleep` had to wait for a worker.

    A wait to send does not count: that a full channel holds a producer back is its purpose.
    """
    spans, size = history.spans, len(history.names)
    rows = where(sources(history)[spans.actor])
    actor, lengths = spans.actor[rows], lasted(history, spans.begin[rows], spans.finish[rows])
    held, slept = (spans.state[rows] == READY) & (lengths > 0), spans.state[rows] == ASLEEP
    times, sleeps = (np.bincount(actor[mask], minlength=size) for mask in (held, slept))
    delay, asleep = (np.bincount(actor, lengths * mask, size).round(9) for mask in (held, slept))
    for late in where((np.minimum(times, sleeps) >= LATE) & (delay >= LATE_SHARE * asleep))[:MOST]:
        span = rows[held & (actor == late)][0]
        claim = LateSource(
            history.names[late],
            int(times[late]),
            float(delay[late]),
            float(asleep[late]),
            location(history, span),
        )
        yield found(history, "late source", claim, [late], int(spans.begin[span]))


def late_arrivals(history: History) -> Iterator[Finding]:
    """Arrivals that only spawn the real job had to wait for a worker, which makes that job late."""
    spans = history.spans
    go_betweens = sources(history) & history.is_arrival & doers(history, k.SPAWN)
    rows = where(go_betweens[spans.actor] & (spans.state == READY))
    lengths = lasted(history, spans.begin[rows], spans.finish[rows])
    if len(held := rows[lengths > 0]):
        first = spans.actor[held[0]]
        claim = LateArrivals(history.names[first], len(held), float(lengths.sum().round(9)))
        yield found(history, "late source", claim, [first], int(spans.begin[held[0]]))
