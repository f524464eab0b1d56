"""Why a tasklet or agent waited: the claims that the trace supports."""

from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

import numpy as np

from ...kernel.checks import time_of
from ...trace import kinds as k
from ...trace.text import clock_text, listing
from ..facts import claims as c
from ..facts.arrays import Array, among, keyed, where
from ..facts.claims import SHOWN, Claim
from ..facts.delays import causes, delay_of, in_library, sites_of_waits
from ..facts.errands import critical_paths, errand_of, errands, server_queues
from ..facts.history import History, derived
from ..facts.jobs import PARTS, jobs, span_parts
from ..facts.levels import capacities
from ..facts.lookups import (
    holds_against,
    joined,
    last_event,
    lasted,
    period,
    site_text,
    turns_by_dispatcher,
    was,
)
from ..facts.messages import demands, kind_of
from ..facts.queues import stays
from ..facts.requests import owners
from ..facts.spans import ASLEEP, BLOCKED, ENDED, NOT_ARRIVED, PARKED, READY, RUNNING
from ..facts.waits import awaited, holds
from ..findings.deadlocks import cycle_of
from .causes import LINKS, chain
from .steps import grounds


class Explanation(str):
    """Text, with a line for each of its `claims`. It shows in a notebook as it prints."""

    claims: tuple[Claim, ...]

    def __repr__(self) -> str:
        return str.__str__(self)


def _told(history: History, claims: Iterable[Claim]) -> Explanation:
    cut = history.trace.first_step
    claims = (*claims, *[c.Forgotten(cut)] * bool(cut))
    explanation = Explanation("\n".join(map(str, claims)))
    explanation.claims = claims
    return explanation


def why(history: History, name: str, at: float | None) -> Explanation:
    found = history.actors[history.names[history.actors] == name]
    if not len(found):
        names = history.names[history.actors[:1000]].tolist()
        close = get_close_matches(str(name), names) or names
        raise ValueError(
            f"nothing called {name!r} took part in this run: try {listing(close) or 'spawning it'}"
        )
    actor = int(found[0])
    return _told(
        history, _overall(history, actor) if at is None else _at(history, actor, time_of(at, "at"))
    )


def explain(history: History, span: int) -> Explanation:
    """Explain one row of `history.spans`."""
    return _told(history, _span(history, span))


def _overall(history: History, actor: int) -> Iterator[Claim]:
    """Say where the time went, then explain the longest wait, or the one that never ended."""
    spans, name = history.spans, history.names[actor]
    rows = np.arange(*spans.offsets[actor : actor + 2])
    lengths = lasted(history, spans.begin[rows], spans.finish[rows])
    if history.is_agent[actor]:
        job = jobs(history)
        if len(own := where(job.actor == actor)):
            row = own[np.argmax(lasted(history, job.arrived[own], job.ended[own]))]
            kind = kind_of(history, job.demand[row])
            parts = {part: float(getattr(job, part)[row]) for part in PARTS}
            yield c.Spent(name, kind, period(history, job.arrived[row], job.ended[row]), parts)
            if job.ready[row]:
                yield from _message(history, job.demand[row], 1, None)
            return
    elif len(lived := where(span_parts(history)[rows] >= 0)):
        totals = np.bincount(span_parts(history)[rows[lived]], lengths[lived], len(PARTS))
        life = period(history, spans.begin[rows[lived[0]]], history.ended[actor])
        queued = rows[(span_parts(history)[rows] == PARTS.index("queued")) & (lengths > 0)]
        queues = history.resource_names[np.unique(history.events.arg[spans.begin[queued]])]
        parts = dict(zip(PARTS, totals.round(9).tolist(), strict=True))
        yield c.Spent(name, None, life, parts, tuple(queues))
        yield from _through(history, actor, rows[lived])
    waits = among(spans.state[rows], READY, BLOCKED, PARKED)
    lengths = np.where(spans.state[rows] == ENDED, 0, lengths)
    if history.dispatcher_of(actor).loop:
        # Every task is ready for an instant, which says less than the `await` that took its time.
        waits &= lengths >= lengths[span_parts(history)[rows] >= 0].max(initial=0) / 100
    elif _is_thread(history, actor):
        waits &= (spans.state[rows] != READY) & (lengths > 0)
    if spans.state[rows[-1]] in (BLOCKED, PARKED) and (
        history.trace.status == "blocked" or actor in history.trace.stuck
    ):
        yield from _span(history, int(rows[-1]), history.end - 1)
    else:
        longest = np.lexsort([spans.finish[rows] - spans.begin[rows], lengths, waits])[-1]
        yield from _span(history, int(rows[longest]))


def _through(history: History, actor: int, own: Array) -> Iterator[Claim]:
    """Divide a real request's time again, if it waited in a library or by way of a helper."""
    spans = history.spans
    if not (history.is_real[actor] and owners(history)[actor]):
        return
    life = spans.begin[own[:1]], history.ended[[actor]]
    path = critical_paths(history, np.array([actor], np.int32), *life)
    delay = delay_of(history, path.span)
    waited = path.only(delay >= 0)
    hidden = in_library(history, waited.span) | (server_queues(history, waited.span) >= 0)
    if not (hidden | (spans.actor[waited.span] != actor)).any():
        return
    (cause, names), sites = causes(history), sites_of_waits(history, waited.span)
    totals: Counter[tuple[str, int]] = Counter()
    for each, site, length in zip(cause[delay[delay >= 0]], sites, waited.length, strict=True):
        totals[names[each], site] += length
    by_line: Counter[tuple[str, str]] = Counter()
    for (name, site), length in totals.items():
        by_line[name, site_text(history, site)] += length
    rest = path.only(delay < 0)
    busy = rest.length[spans.state[rest.span] == RUNNING].sum()
    yield c.Through(
        tuple((*key, round(float(length), 9)) for key, length in by_line.most_common()),
        round(float(busy), 9),
        round(float(rest.length.sum() - busy), 9),
    )


def _is_thread(history: History, actor: int) -> bool:
    """A thread has a worker of its own, so no policy ever chooses between it and another."""
    info = history.dispatcher_of(actor)
    return info.thread or info.calls


def _at(history: History, actor: int, at: float) -> Iterator[Claim]:
    """Explain what went on once all that happens at a time had happened."""
    spans, time, trace = history.spans, history.time, history.trace
    final = trace.status in ("finished", "blocked") or history.ended[actor] < history.end
    if at > trace.now and not (final and spans.state[history.last_span[actor]] in (BLOCKED, ENDED)):
        raise ValueError(f"this run stops at {clock_text(trace.now)}, before {clock_text(at)}")
    event = last_event(history, at)
    span, first = spans.at(actor, event), spans.offsets[actor]
    if span < 0:
        yield c.Unmade(history.names[actor], float(time[spans.begin[first]]))
        return
    if history.is_agent[actor]:
        posts = demands(history)
        queued = where(
            (posts.receiver == actor) & (posts.queued <= event) & (posts.started > event)
        )
        if len(queued):
            longest = np.argmax(lasted(history, posts.queued[queued], posts.started[queued]))
            yield from _message(history, queued[longest], len(queued), event)
            return
    if spans.state[span] in (RUNNING, ENDED):
        rows = np.arange(first, span)
        over = among(spans.state[rows], READY, BLOCKED, PARKED) & (time[spans.finish[rows]] == at)
        if over.any():  # a wait that has just come to an end
            yield from _span(history, int(rows[over][0]))
            return
    yield from _span(history, span, event)


def _message(history: History, demand: int, of: int, event: int | None) -> Iterator[Claim]:
    """Explain a message's wait: behind its agent's other messages, and for a worker."""
    posts, spans = demands(history), history.spans
    agent, enter, leave = int(posts.receiver[demand]), posts.queued[demand], posts.started[demand]
    rows = np.arange(spans.at(agent, enter), spans.at(agent, leave - 1) + 1)
    if ahead := int((spans.state[rows] == RUNNING).sum()):
        kind = kind_of(history, demand)
        yield c.Backlog(history.names[agent], kind, period(history, enter, leave), ahead, of)
    ready = rows[spans.state[rows] == READY]
    lengths = lasted(history, np.maximum(spans.begin[ready], enter), spans.finish[ready])
    if lengths.any() or not ahead:
        now = ready == spans.at(agent, event or 0)
        yield from _state(history, int(ready[np.lexsort([lengths, now])[-1]]), event)
    yield from chain(history, int(enter))


def _span(history: History, span: int, event: int | None = None) -> Iterator[Claim]:
    """Explain a span as a whole, or as things stood after one of its events."""
    spans = history.spans
    state, begin, finish = spans.state[span], int(spans.begin[span]), int(spans.finish[span])
    yield from _state(history, span, event)
    if state == READY and (
        history.events.kind[begin] == k.POST
        or spans.state[span - 1] in (BLOCKED, ASLEEP, PARKED, NOT_ARRIVED)
    ):
        yield from chain(history, begin)
    elif state in (BLOCKED, PARKED):
        stretch = (begin, finish) if event is None else (event, event + 1)
        yield from _behind(history, span, *stretch)
        if finish == history.end:
            yield c.NotWoken(history.names[spans.actor[span]])
        elif spans.state[span + 1] == READY:
            yield from chain(history, finish)
            yield from _delay(history, span + 1)
    elif state == RUNNING:
        yield from _delay(history, span - 1)


def _delay(history: History, span: int) -> Iterator[Claim]:
    if history.time[history.spans.finish[span]] > history.time[history.spans.begin[span]]:
        yield from _state(history, span, None)


def _state(history: History, span: int, event: int | None, stop: int = 0) -> Iterator[Claim]:
    """Give a span's state, and for one that was ready, who had the workers and why."""
    claim = was(history, span)
    spans, turns, names, time = history.spans, history.slices, history.names, history.time
    begin, finish = spans.begin[span], spans.finish[span]
    if spans.state[span] == RUNNING:
        stretch = (begin, finish) if event is None else (event, stop or event + 1)
        claim = claim._replace(place=_work_place(history, span, *stretch) or claim.place)
    yield claim
    yield from _resized(history, span)
    if spans.state[span] != READY or _is_thread(history, spans.actor[span]):
        return
    kind = k.TABLE[history.events.kind[begin]]
    if kind.state == "ready" and (how := kind.ends):
        yield c.GaveWay(claim.name, how, claim.period.start)
    dispatcher = int(history.dispatcher[spans.actor[span]])
    steps = turns_by_dispatcher(history).during(dispatcher, begin, finish)
    since = np.maximum(turns.begin[steps], begin)
    took = lasted(history, since, np.minimum(turns.finish[steps], finish))
    # One that gave up its worker in the instant that the wait began kept nobody waiting.
    counts = (turns.begin[steps] > begin) | (took > 0) | (turns.finish[steps] == history.end)
    steps, since, took = steps[counts], since[counts], took[counts]
    # A boost moves one job after another, so one that was running may get its level just after.
    instant = np.minimum(last_event(history, time[begin]), turns.finish[steps])
    level = history.priority_at(turns.actor[steps], np.where(since > begin, since, instant))
    keys = turns.actor[steps].astype(np.int64) * 8 + level
    keys, firsts, times = np.unique(keys, return_index=True, return_counts=True)
    others = [
        (names[keys[i] // 8], int(keys[i] % 8), int(times[i]))
        for i in np.argsort(firsts)[: SHOWN + 1]
    ]
    if others or not history.trace.wall:  # where other dispatchers take real time too
        yield c.RanInstead(claim.name, claim.period, tuple(others), len(keys), claim.is_real)
    yield from _restraints(history, span)
    picked = turns.begin[steps] > begin
    if not picked.all():
        step = steps[~picked][np.argmin(turns.finish[steps[~picked]])]
        actor, until = turns.actor[step], period(history, begin, turns.finish[step]).end
        yield c.KeptWorker(names[actor], claim.period.start, until, bool(history.is_agent[actor]))
    if picked.any():
        then = (since <= (event or 0)) & (turns.finish[steps] > (event or 0))
        step = steps[np.lexsort([-steps, took, then, picked])[-1]]
        policy = history.trace.dispatchers[dispatcher].policy
        when = float(time[turns.begin[step]])
        yield c.Picked(names[turns.actor[step]], when, policy, grounds(history, int(step)))


def _resized(history: History, span: int) -> Iterator[Claim]:
    """Give the capacity of what a span waited for, if that had been changed by the wait's end."""
    spans, pools = history.spans, history.trace.dispatchers
    if spans.state[span] == READY:
        at = int(history.dispatcher[spans.actor[span]])
        name, unit = pools[at].name, "worker"
    elif spans.state[span] == BLOCKED and (cases := awaited(history, span)):
        at, name, unit = len(pools) + cases[0][0], history.resource_names[cases[0][0]], "permit"
    else:
        return
    if (level := capacities(history).get(at)) is None:
        return
    edges = history.time[[spans.begin[span], spans.finish[span]]]
    first, stop = np.searchsorted(level.times, edges, "right").tolist()
    if stop > 1:
        rows = range(first - 1, stop)
        sizes = [(int(level.values[row]), float(level.times[row])) for row in rows[: SHOWN + 1]]
        yield c.Resized(name, unit, tuple(sizes), len(rows))


@derived
def _works(history: History) -> Array:
    """Return the events at which work begins, each keyed by its actor, in order."""
    rows = history.events.of(k.WORK)
    return np.sort(keyed(history.events.actor[rows], rows))


def _work_place(history: History, span: int, first: int, stop: int) -> str:
    """Return the line of the work that takes most of a stretch of a turn, or "" if it has none."""
    spans, works = history.spans, _works(history)
    actor, finish = spans.actor[span], spans.finish[span]
    base = keyed(actor, 0)
    enter = works[slice(*np.searchsorted(works, [base + spans.begin[span], base + finish]))] - base
    begun = int(np.searchsorted(enter, stop))
    enter = enter[: max(1, begun)]  # if none has begun, it is about to begin the first
    if not len(enter):
        return ""
    row, _, _ = _longest(history, enter, np.append(enter[1:], finish).clip(first), first, stop)
    return site_text(history, int(history.site_at(actor, enter[row])))


def _restraints(history: History, span: int) -> Iterator[Claim]:
    """Give what can keep a ready one waiting though a worker is free."""
    spans, events, time = history.spans, history.events, history.time
    actor, begin, finish = int(spans.actor[span]), spans.begin[span], spans.finish[span]
    name = history.names[actor]
    if actor in history.trace.affinities:
        yield c.Pinned(name, history.trace.affinities[actor])
    if history.dispatcher_of(actor).shares_queues:
        stay = stays(history)
        own = (stay.actor == actor) & (stay.enter < finish) & (stay.leave > begin)
        offered = stay.enter[own & ~stay.held].min(initial=finish)
        if time[offered] > time[begin]:
            yield c.HeldBack(name)
    rows = begin + where(events.kind[begin:finish] == k.SWITCH)
    if len(rows := rows[events.arg[rows] == actor]):
        took = np.minimum(events.values.at(rows), time[finish] - time[rows]).sum()
        yield c.Switching(name, round(float(took), 9))


def _behind(history: History, span: int, first: int, stop: int) -> Iterator[Claim]:
    """Follow a wait to the holder that kept it longest, and on to what kept that one.

    The stretch of events narrows at each link, so all that is said held at one time.
    """
    spans, held, names = history.spans, holds(history), history.names
    seen = {int(spans.actor[span])}
    for _ in range(LINKS):
        other, resource = joined(history, span), None
        if not other and history.is_real[spans.actor[span]]:
            other, first = _helper(history, span, first, stop)
        if len(rows := holds_against(history, span, first, stop)):
            resource = history.resource_names[held.resource[rows[0]]]
            shown = [
                (
                    names[held.actor[row]] or c.OUTSIDE,
                    period(history, held.enter[row], held.leave[row]),
                )
                for row in rows[: SHOWN + 1]
            ]
            yield c.Held(resource, tuple(shown), len(rows))
            row, first, stop = _longest(history, held.enter[rows], held.leave[rows], first, stop)
            other = int(held.actor[rows[row]])
        if spans.finish[span] == history.end and (
            cycle := cycle_of(history).get(int(spans.actor[span]))
        ):
            yield cycle
            return
        if not other or other in seen:
            return
        seen.add(other)
        rows = np.arange(spans.at(other, first), spans.at(other, stop - 1) + 1)
        row, first, stop = _longest(history, spans.begin[rows], spans.finish[rows], first, stop)
        span = int(rows[row])
        if spans.state[span] == ENDED:
            if resource:
                yield c.Orphaned(names[other], resource, float(history.time[spans.begin[span]]))
            return
        yield from _state(history, span, first, stop)


def _helper(history: History, span: int, first: int, stop: int) -> tuple[int, int]:
    """Return who works for a span's actor within a stretch of events, or 0; and from which on."""
    errand, row = errands(history), int(errand_of(history, np.array([span]))[0])
    if row < 0 or errand.since[row] >= stop:
        return 0, first
    return int(errand.helper[row]), max(first, int(errand.since[row]))


def _longest(
    history: History, enter: Array, leave: Array, first: int, stop: int
) -> tuple[int, int, int]:
    """Return which interval has most of a stretch of events, and the part of it that it has."""
    enter, leave = np.maximum(enter, first), np.minimum(leave, stop)
    lengths = lasted(history, enter, leave)
    tied = where(lengths == lengths.max())  # a long wait spans many holds, too many to sort
    row = int(tied[np.lexsort([(leave - enter)[tied], leave[tied] == history.end])[-1]])
    return row, int(enter[row]), int(leave[row])
