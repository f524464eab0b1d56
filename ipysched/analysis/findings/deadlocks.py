"""Findings about tasklets that can never go on, or that nobody is left to serve."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ...trace import kinds as k
from ...trace.places import in_endless_loop
from ..facts.arrays import Array, among, keyed, where
from ..facts.claims import Cycle
from ..facts.history import History, derived
from ..facts.lookups import (
    blockers,
    holds_against,
    joined,
    location,
    names_of,
    taken_at,
    waiting_for_good,
    waits_of,
)
from ..facts.messages import transfers
from ..facts.spans import ENDED, IDLE, PARKED
from ..facts.stalls import frozen_out
from ..facts.state import timers
from ..facts.waits import awaited, waits
from .finding import MOST, Finding, found, long_wait, moment
from .symptoms import Leak, Standstill, Waiting

GROUPS = 8  # that one finding describes
LEAKED = 20  # tasklets


@derived
def _idle(history: History) -> set[int]:
    """Return those who wait in `for … in channel` at the end."""
    waiting = waiting_for_good(history)
    looping = np.isin(history.spans.begin[waiting], history.events.marks[k.LOOPING].event)
    return {*history.spans.actor[waiting[looping]].tolist()}


def _stackless_main(history: History) -> Array:
    mask: Array = history.is_main & history.is_daemon
    return mask


@derived
def _served(history: History) -> set[int]:
    """Return the servers that wait for more in a `while True`, though no sender is left.

    In a pipeline, a server that has served everything is no sender to the next stage.
    """
    spans, events, values = history.spans, history.events, transfers(history)
    waiting = waiting_for_good(history)
    receiving = spans.actor[waiting[events.kind[spans.begin[waiting]] == k.WAIT_RECEIVE]].tolist()
    if not receiving:
        return set()
    gone = (history.ended < history.end) | _stackless_main(history)
    gone[0] = True
    gone |= history.is_main & (spans.state[history.last_span] == PARKED)
    senders = defaultdict(set)
    for pair in np.unique(
        keyed(values.via, np.where(gone[values.sender], 0, values.sender))
    ).tolist():
        senders[pair >> 32].add(pair & 0xFFFFFFFF)
    may_begin = _stackless_main(history).any()  # which may be yet to send
    servers = {}
    for group in _alike(history, receiving):
        span = history.last_span[group[0]]
        place, channel = history.place_of(span), int(events.arg[spans.begin[span]])
        if place is not None and in_endless_loop(place) and (senders[channel] or may_begin):
            servers[(*group,)] = senders[channel]
    served = {0}
    while done := [
        group for group, feeders in servers.items() if feeders <= served | _idle(history)
    ]:
        served.update(actor for group in done for actor in group)
        servers = {group: feeders for group, feeders in servers.items() if group not in done}
    return served - {0}


@derived
def _doomed(history: History) -> list[int]:
    """Return those who can never go on: all who wait, if nobody and nothing else is left."""
    spans, waiting = history.spans, waiting_for_good(history)
    alive = ~among(spans.state[history.last_span[history.actors]], ENDED, IDLE)
    # A main thread that rests has gone on outside the run.
    alive &= ~(history.is_main & (spans.state[history.last_span] == PARKED))[history.actors]
    # Stackless's main may yet serve one channel. It is no answer to waits on several.
    if len(np.unique(history.events.arg[spans.begin[waiting]])) > 1:
        alive &= ~_stackless_main(history)[history.actors]
    others = np.setdiff1d(history.actors[alive], spans.actor[waiting])
    blocked = history.trace.status == "blocked"
    still = (
        blocked
        and history.trace.cause != "real threads"
        and (not len(others) or frozen_out(history)[others].all())
    )
    if still and (timers(history).leave < history.end).all():
        doomed: list[int] = spans.actor[waiting].tolist()
        return doomed
    return sorted(history.trace.stuck)


@derived
def _cycles(history: History) -> list[list[int]]:
    """Return cycles of the doomed, in which each waits for the next, and nobody is in two."""
    doomed, proven = _doomed(history), history.trace.stuck
    members = set(doomed)
    needs: dict[int, tuple[int, ...]] = {}
    for group in _alike(history, doomed):
        others = blockers(history, history.last_span[group[0]], history.end - 1)
        needs |= dict.fromkeys(group, tuple(other for other in others if other in members))
    cycles, done = [], set[int]()
    for start in doomed:
        path = {} if start in done else {start: iter(needs[start])}
        while path:
            actor = next(reversed(path))
            other = next(path[actor], None)
            if other is None:
                done.add(path.popitem()[0])
            elif other not in path and other not in done:
                path[other] = iter(needs[other])
            # One that waits for a semaphore that it is inside may only be waiting for a signal.
            elif other in path and (other != actor or actor in proven):
                cycle = [*path][[*path].index(other) :]
                first = cycle.index(min(cycle))
                cycles.append(cycle[first:] + cycle[:first])
                done.update(path)
                break
    return cycles


def _alike(history: History, actors: list[int]) -> list[list[int]]:
    """Group those who wait at the end for the same thing at the same line."""
    events, last = history.events, history.last_span[actors]
    rows = history.spans.begin[last]
    columns = last, events.kind[rows], events.arg[rows], history.lines_of(history.sites_of(last))
    groups = defaultdict(list)
    for actor, span, kind, arg, site in zip(actors, *(c.tolist() for c in columns), strict=True):
        groups[kind, tuple(awaited(history, span)) if kind == k.SELECT else arg, site].append(actor)
    return [*groups.values()]


@derived
def cycle_of(history: History) -> dict[int, Cycle]:
    """Return the cycle of each tasklet that is in one at the end."""
    claims: dict[int, Cycle] = {}
    for cycle in _cycles(history):
        links = [(history.names[a], waits_of(history, history.last_span[a])[0]) for a in cycle]
        claims |= dict.fromkeys(cycle, Cycle(tuple(links)))
    return claims


def _told(history: History) -> list[list[int]]:
    """Return the cycles to report. Those through one thread pool are one deadlock."""
    told: dict[object, list[int]] = {}
    for cycle in _cycles(history):
        waited = (wait for _, wait in cycle_of(history)[cycle[0]].links)
        pool = next((wait for wait in waited if wait.role == "pool"), None)
        told.setdefault(pool or cycle[0], cycle)
    return [*told.values()]


def standstills(history: History) -> Iterator[Finding]:
    """Report each cycle, with the others who are doomed beside the first; then who else waits."""
    blocked, daemon = history.trace.status == "blocked", history.is_daemon
    cycles, spans, waiting = _told(history)[:MOST], history.spans, waiting_for_good(history)
    resting = {
        *_idle(history),
        *_served(history),
        *spans.actor[waiting[spans.state[waiting] == PARKED]].tolist(),
    }
    named = {actor for cycle in cycles for actor in cycle}
    rest = [a for a in _doomed(history) if a not in named and not (daemon[a] and a in resting)]
    rest.sort(key=lambda actor: bool(daemon[actor]))
    if cycles or (blocked and any(not daemon[a] and a not in resting for a in rest)):
        for number, cycle in enumerate(cycles or [[]]):
            yield _standstill(history, "deadlock", cycle, [] if number else rest)
        named.update(rest)
    # While a run is only paused, someone may still come, unless a lock's holder has ended.
    others = spans.actor[waiting].tolist() if blocked else rest
    if left := [actor for actor in others if actor not in named and not daemon[actor]]:
        yield _standstill(history, "left waiting", [], left)


def _standstill(history: History, kind: str, cycle: list[int], others: list[int]) -> Finding:
    actors, last = cycle + others, history.last_span
    groups = ([[actor] for actor in cycle] + _alike(history, others))[:GROUPS]
    span = max(last[cycle or others], key=history.spans.begin.__getitem__)
    event = int(history.spans.begin[span])
    claim = Standstill(
        since=moment(history, event),
        groups=tuple(_waiting(history, group) for group in groups),
        more=len(actors) - sum(map(len, groups)),
        proven=set(actors) <= set(_doomed(history)),
        idle=set(actors) <= _idle(history),
        served=set(actors) <= _idle(history) | _served(history)
        and not _stackless_main(history).any(),
    )
    ring = cycle_of(history)[cycle[0]].links if cycle else ()
    links = tuple((name, "join" if wait.how == "join" else wait.target) for name, wait in ring)
    return found(history, kind, claim, actors, event, location(history, span), links)


def _waiting(history: History, actors: list[int]) -> Waiting:
    events, span = history.events, history.last_span[actors[0]]
    waited = waits_of(history, span)
    holders = [] if joined(history, span) else blockers(history, span, history.end - 1)
    held = holds_against(history, span, history.end - 1, history.end)
    lines = {taken_at(history, hold) for hold in held[:GROUPS]}
    changes = events.of(k.CLOSE, k.OPEN)
    closed = dict(zip(events.arg[changes].tolist(), events.kind[changes] == k.CLOSE, strict=True))
    return Waiting(
        names_of(history, actors),
        waited,
        names_of(history, holders),
        orphaned=bool(holders) and bool((history.ended[holders] < history.end).all()),
        closing=bool(waited) and any(closed.get(each) for each, _ in awaited(history, span)),
        place=location(history, span),
        taken=lines.pop() if len(lines) == 1 else "",
    )


def leaks(history: History) -> Iterator[Finding]:
    """Many tasklets have piled up on channels whose other end nobody alive has ever used."""
    whole = not history.trace.first_step  # or else who has used what is not known
    if not whole or history.trace.status == "blocked" or len(waiting_for_good(history)) < LEAKED:
        return
    events, wait = history.events, waits(history)
    alone = among(events.kind[wait.enter], k.WAIT_SEND, k.WAIT_RECEIVE)  # and not in a select
    left = alone & np.isin(wait.span, waiting_for_good(history))
    left &= ~np.isin(wait.actor, [*_idle(history)])
    for how, side, partner in (
        ("send", k.WAIT_SEND, (k.RECEIVE, k.WAIT_RECEIVE, k.CASE_RECEIVE)),
        ("receive", k.WAIT_RECEIVE, (k.SEND, k.WAIT_SEND, k.CASE_SEND)),
    ):
        uses = events.of(*partner)
        # Receivers that have been served, or that began together, are a pool with nothing to do.
        uses = uses[(history.ended[events.actor[uses]] == history.end) | (how == "receive")]
        rows = where(left & (wait.side == side) & ~np.isin(wait.resource, events.arg[uses]))
        since = history.time[wait.enter[rows]]
        pile = len(rows) if how == "send" else len(np.unique(since))
        if pile >= LEAKED and history.trace.now - since[0] >= long_wait(history):
            claim = Leak(
                names_of(history, wait.actor[rows]),
                how,
                tuple(dict.fromkeys(history.resource_names[wait.resource[rows]].tolist())),
                float(since[0]),
                location(history, wait.span[rows[0]]),
            )
            yield found(history, "leak", claim, wait.actor[rows], int(wait.enter[rows[-1]]))
