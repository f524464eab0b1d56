"""Findings about tasklets that can never go on."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ..trace import kinds as k
from .finding import MOST, Finding, found
from .history import History
from .messages import transfers
from .spans import BLOCKED, ENDED, PARKED
from .waits import awaited, describe_wait, holder_of
from .wording import aside, listing, location, moment


def stuck(history: History) -> Iterator[Finding]:
    spans, trace = history.spans, history.trace
    last = history.last_span[history.actors]
    last = last[np.isin(spans.state[last], (BLOCKED, PARKED))]
    waiting = {
        a: s
        for a, s in zip(spans.actor[last].tolist(), last.tolist(), strict=True)
        if a not in trace.dues
    }
    needs = _needs(history, {a: s for a, s in waiting.items() if spans.state[s] == BLOCKED})
    for cycle in _cycles(needs):
        if trace.status != "finished" or not history.is_daemon[cycle].all():
            yield _deadlock(history, cycle, waiting)
            for actor in cycle:
                del waiting[actor]

    # While a run is only paused, someone may still come, unless a lock's holder has ended.
    groups = defaultdict(list)
    for actor, span in waiting.items():
        holder = needs.get(actor)
        orphan = holder is not None and spans.state[history.last_span[holder]] == ENDED
        if not history.is_daemon[actor] and (trace.status == "blocked" or orphan):
            event = spans.begin[span]
            alike = (
                history.events.kind[event],
                history.events.arg[event],
                trace.last_places.get(actor),
            )
            groups[actor if alike[0] == k.SELECT else alike].append(actor)
    closes = history.events.of(k.CLOSE, k.OPEN)
    closing = dict(
        zip(
            history.events.arg[closes].tolist(), history.events.kind[closes] == k.CLOSE, strict=True
        )
    )
    grouped = [*groups.values()]
    for actors in grouped[:MOST]:
        yield _left_waiting(history, actors, waiting[actors[0]], needs.get(actors[0]), closing)
    if rest := [actor for actors in grouped[MOST:] for actor in actors]:
        text = f"so are {listing(history.names[rest].tolist())}."
        yield found(history, "left waiting", text, rest, history.end - 1)


def _needs(history: History, waiting: dict[int, int]) -> dict[int, int]:
    """Return, for each waiter that needs one particular tasklet, that tasklet."""
    over = history.trace.status == "blocked"
    partners = _only_partners(history) if over and waiting else {}
    needs = {}
    for actor, span in waiting.items():
        cases = awaited(history, span)
        if not cases:
            needs[actor] = int(history.events.arg[history.spans.begin[span]])
        elif len(cases) == 1:
            resource, side = cases[0]
            role, _, size, _ = history.trace.resources[resource]
            other = partners.get((resource, side))
            if role == "lock" or (role == "semaphore" and (over or size == 1)):
                other = holder_of(history, resource, history.end)
            if other and (role == "lock" or (other != actor and other in waiting)):
                needs[actor] = other
    return needs


def _only_partners(history: History) -> dict[tuple[int, int], int]:
    """Where one tasklet alone has ever served a side of a channel, return it."""
    sent = transfers(history)
    partners: dict[tuple[int, int], int] = {}
    size = len(history.names)
    for side, actors in (k.WAIT_RECEIVE, sent.sender), (k.WAIT_SEND, sent.receiver):
        via, actor = np.divmod(
            np.unique((sent.via.astype(np.int64) * size + actors)[actors > 0]), size
        )
        alone = np.bincount(via)[via] == 1
        partners |= {
            (v, side): a for v, a in zip(via[alone].tolist(), actor[alone].tolist(), strict=True)
        }
    return partners


def _cycles(needs: dict[int, int]) -> Iterator[list[int]]:
    reached_from: dict[int, int] = {}
    for start in needs:
        path, actor = [], start
        while actor in needs and actor not in reached_from:
            reached_from[actor] = start
            path.append(actor)
            actor = needs[actor]
        if path and reached_from.get(actor) == start:
            yield path[path.index(actor) :]


def _deadlock(history: History, cycle: list[int], waiting: dict[int, int]) -> Finding:
    clauses: list[str] = []
    links = []
    places = {location(history, waiting[actor]) for actor in cycle[:8]}
    shared = places.pop() if len(places) == 1 else ""
    for actor, other in zip(cycle, [*cycle[1:], cycle[0]], strict=True):
        span = waiting[actor]
        cases = awaited(history, span)
        links.append(
            (history.names[actor], history.resource_names[cases[0][0]] if cases else "join")
        )
        if len(clauses) < 8:
            tie = "" if not cases else ", held by " if cases[0][1] == k.WAIT else ", served by "
            what = describe_wait(history, span) + (tie and tie + history.names[other])
            place = "" if shared else location(history, span)
            clauses.append(f"{history.names[actor]} waits {what}{aside(place)}")
    last = max((waiting[actor] for actor in cycle), key=lambda span: history.spans.begin[span])
    event = int(history.spans.begin[last])
    lines = ";".join(f"\n  {clause}" for clause in clauses)
    more = f"; and so on, round {len(cycle):,} tasklets" if len(cycle) > len(clauses) else ""
    text = f"since {moment(history, event)}{aside(shared)}:{lines}{more}."
    return found(history, "deadlock", text, cycle, event, last, tuple(links))


def _left_waiting(
    history: History, actors: list[int], span: int, needed: int | None, closing: dict[int, bool]
) -> Finding:
    event = int(history.spans.begin[span])
    what = "to be inserted again"
    if history.spans.state[span] == BLOCKED:
        cases, what = awaited(history, span), describe_wait(history, span)
        if any(closing.get(resource) for resource, _ in cases):
            what += ", which is a closing channel,"
        elif needed is not None and cases and cases[0][1] == k.WAIT:
            ended = history.ended[needed] < history.end
            what += f", held by {history.names[needed]}{', which has ended' * int(ended)},"
    names = listing(history.names[actors[:7]].tolist() + [""] * (len(actors) - 7))
    verb = "has waited" if len(actors) == 1 else "have waited"
    text = f"{names} {verb} {what} since {moment(history, event)}{aside(location(history, span))}."
    sent = transfers(history)
    if history.events.kind[event] == k.WAIT_RECEIVE and not history.trace.wall:
        served = (sent.receiver == actors[0]) & (sent.via == history.events.arg[event])
        text += " If it is a server, make it a daemon or close the channel." * bool(served.any())
    return found(history, "left waiting", text, actors, event, span)
