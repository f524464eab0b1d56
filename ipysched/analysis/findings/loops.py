"""Findings about real programs: event loops that are held, and exceptions that nobody sees."""

from collections.abc import Iterator

import numpy as np

from ..facts.arrays import groups, where
from ..facts.history import History
from ..facts.lookups import location, names_of, site_text
from ..facts.stalls import SLOW, UNDER_WAY, WORK, stalls
from .finding import MOST, Finding, found, moment
from .symptoms import BlockedLoop, Unseen


def blocked_loops(history: History) -> Iterator[Finding]:
    """Report each line that held a loop, the worst first."""
    if not any(each.loop for each in history.trace.dispatchers):
        return
    stall = stalls(history)
    for_good = (stall.how == UNDER_WAY) & (history.trace.status == "blocked")
    unasked = where((stall.how != WORK) & ((stall.length > 0) | for_good))
    keys = stall.site[unasked].astype(np.int64) * 4 + (stall.how == SLOW)[unasked]
    by_line = [unasked[rows] for rows in groups(keys + 2 * for_good[unasked])]
    by_line.sort(key=lambda rows: (not for_good[rows[0]], -stall.length[rows].sum()))
    for rows in by_line[:MOST]:
        worst = int(rows[np.argmax(stall.length[rows])])
        claim = BlockedLoop(
            names_of(history, stall.actor[rows]),
            len(rows),
            None if for_good[worst] else float(stall.length[rows].sum()),
            bool(stall.how[worst] != SLOW),
            site_text(history, stall.site[worst]),
        )
        yield found(history, "blocked loop", claim, stall.actor[rows], int(stall.event[worst]))


def unseen_errors(history: History) -> Iterator[Finding]:
    """While a run is only paused, somebody may still come to ask."""
    if history.trace.status == "paused" or not history.trace.unseen:
        return
    actors = np.array(sorted(history.trace.unseen))
    ends = history.ended[actors]
    for rows in groups(history.lines_of(history.site_at(actors, ends)))[:MOST]:
        actor, event = int(actors[rows[0]]), int(ends[rows[0]])
        claim = Unseen(
            names_of(history, actors[rows]),
            history.events.notes.text(event),
            moment(history, event),
            location(history, history.last_span[actor]),
            history.dispatcher_of(actor).calls,
        )
        yield found(history, "unseen exception", claim, actors[rows], event)
