"""Findings about asyncio's event loops."""

from collections.abc import Iterator

import numpy as np

from ..trace import kinds as k
from ..trace.places import describe_place
from ..trace.trace import place_at
from .arrays import Array, groups, where
from .facts import lasted, location, names_of
from .finding import MOST, Finding, found, moment
from .history import History
from .symptoms import BlockedLoop, Unseen

SLOW_STEP = 0.1  # real seconds; asyncio's debug mode draws the line here too


def blocked_loops(history: History) -> Iterator[Finding]:
    """Report each line that held a loop, the worst first."""
    events, sites, lengths, known = _stalls(history)
    if not len(events):
        return
    by_line = sorted(groups(sites * 2 + known), key=lambda rows: -lengths[rows].sum())
    for rows in by_line[:MOST]:
        worst, actors = rows[np.argmax(lengths[rows])], history.events.actor[events[rows]]
        place = place_at(history.trace.sources, int(sites[worst]))
        claim = BlockedLoop(
            names_of(history, actors),
            len(rows),
            float(lengths[rows].sum()),
            bool(known[worst]),
            describe_place(place) if place else "",
        )
        yield found(history, "blocked loop", claim, actors, int(events[worst]))


def _stalls(history: History) -> tuple[Array, Array, Array, Array]:
    """Return an event, a site and a length for each, and whether the site is the very call's."""
    events, turns = history.events, history.slices
    stalls = events.of(k.STALL)
    sites, lengths = events.sites.at(stalls), events.values.at(stalls)
    slow = stalls[:0]
    if history.trace.wall:
        took = lasted(history, turns.begin, turns.finish)
        slow = where(history.on_dispatcher("loop")[turns.actor] & (took >= SLOW_STEP))
        slow = np.setdiff1d(slow, history.step_of(events.of(k.WORK)))
        sites = np.append(sites, history.site_at(turns.actor[slow], turns.begin[slow]))
        lengths = np.append(lengths, took[slow])
    rows = np.append(stalls, turns.begin[slow])
    return rows, sites.astype(np.int64), lengths, np.arange(len(rows)) < len(stalls)


def unseen_errors(history: History) -> Iterator[Finding]:
    """While a run is only paused, somebody may still come to ask."""
    if history.trace.status == "paused" or not history.trace.unseen:
        return
    actors = np.array(sorted(history.trace.unseen))
    ends = history.ended[actors]
    for rows in groups(history.site_at(actors, ends) + 1)[:MOST]:
        actor, event = int(actors[rows[0]]), int(ends[rows[0]])
        claim = Unseen(
            names_of(history, actors[rows]),
            history.events.notes.text(event),
            moment(history, event),
            location(history, history.last_span[actor]),
        )
        yield found(history, "unseen exception", claim, actors[rows], event)
