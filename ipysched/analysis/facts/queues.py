"""Who stood in which band, in what order, and how deep the queues were."""

from dataclasses import dataclass, replace

import numpy as np

from ...trace import kinds as k
from .arrays import Array, Changes, Columns, among, keyed, sum_within, where
from .history import History, derived
from .messages import demands
from .spans import READY


@dataclass(frozen=True)
class Stays(Columns):
    """A row for each time in a band. After event e, a row is queued if enter <= e < leave."""

    actor: Array
    demand: Array  # a row of `demands`, or -1 for a tasklet
    priority: Array
    enter: Array
    leave: Array
    ticket: Array  # lower is nearer the front, among entries of equal rank
    rank: Array  # as the policy gave it, or 0
    held: Array  # True for a demand that waits behind another, and so cannot be picked yet


@derived
def stays(history: History) -> Stays:
    spans, posts = history.spans, demands(history)
    ready = where((spans.state == READY) & ~history.is_agent[spans.actor])
    posted = where(posts.queued < history.end)
    offers, offered = _offers(history, posted)
    joins, posted = np.concatenate([posts.queued[posted], offers]), np.append(posted, offered)
    leaves = posts.started[posted]
    if len(offers):  # each begins a new stay, and ends the demand's last
        order = np.lexsort([joins, posted])
        again = where(np.diff(posted[order]) == 0)
        leaves[order[again]] = joins[order[again + 1]]
    actor = np.concatenate([spans.actor[ready], posts.receiver[posted]])
    demand = np.concatenate([np.full(len(ready), -1, np.int32), posted])
    enter = np.concatenate([spans.begin[ready], joins])
    leave = np.concatenate([spans.finish[ready], leaves])
    ticket = np.where(among(history.events.kind[enter], *k.having(front=True)), -enter, enter)
    rank = history.events.marks[k.RANK].at(enter)
    held = np.isin(enter, history.events.marks[k.HELD].event)
    recalled = where(history.events.kind[enter] == k.RECALL)
    held[recalled], ticket[recalled] = True, posts.queued[demand[recalled]]
    priority = history.priority_at(actor, enter)
    return _moved_with_agents(
        history, Stays(actor, demand, priority, enter, leave, ticket, rank, held)
    )


def _offers(history: History, posted: Array) -> tuple[Array, Array]:
    """Return each event at which a queued demand joined its band or was held back, and which."""
    posts, offers = demands(history), history.events.of(k.OFFER, k.OFFER_FRONT, k.RECALL)
    if not len(offers):
        return offers, offers
    keys = keyed(posts.route[posted], posts.started[posted])
    order = np.argsort(keys, kind="stable")
    wanted = keyed(history.events.arg[offers], offers)
    return offers, posted[order[np.searchsorted(keys[order], wanted)]]


def _moved_with_agents(history: History, stay: Stays) -> Stays:
    """When an agent's priority changes, its demands go to the back of the new band, in order."""
    changes = history.events.of(k.PRIORITY)
    agents = history.subjects(changes)
    moves = history.is_agent[agents] & history.on_dispatcher("banded")[agents]
    if not moves.any():
        return stay
    index = Changes(agents[moves], changes[moves])
    first = np.searchsorted(index.sorted, keyed(stay.actor, stay.enter))
    counts = np.searchsorted(index.sorted, keyed(stay.actor, stay.leave)) - first
    rows = np.repeat(np.arange(len(stay), dtype=np.int32), counts + 1)
    nth, old = sum_within(rows, np.ones(len(rows), np.int32)) - 1, stay.only(rows)
    moved = changes[moves][index.order]
    enter = np.where(nth > 0, moved[(first[rows] + nth - 1).clip(0)], old.enter)
    leave = np.where(nth < counts[rows], np.roll(enter, -1), old.leave)
    ticket = np.where((nth > 0) & ~old.held, enter + old.enter / history.end, old.ticket)
    priority = history.priority_at(old.actor, enter)
    return replace(old, priority=priority, enter=enter, leave=leave, ticket=ticket)


def in_queue_order(history: History, rows: Array) -> Array:
    """Sort stays as their dispatcher does: by band, then rank, then ticket. The held are last."""
    stay = stays(history)
    band = stay.priority[rows] * history.on_dispatcher("banded")[stay.actor[rows]]
    return rows[np.lexsort([stay.ticket[rows], stay.rank[rows], stay.held[rows], -band])]


@derived
def deadlines(history: History) -> tuple[Array, Array, Array]:
    """Return each event that set a deadline, whose it was, and its value (infinity for none)."""
    rows = history.events.of(k.DEADLINE)
    return rows, history.events.arg[rows], history.events.values.at(rows)


def depth_over_time(history: History, enter: Array, leave: Array) -> tuple[Array, Array]:
    """Return the times at which a queue's depth changed, and the depth once each had passed."""
    leave = leave[leave < history.end]
    times, slot = np.unique(history.time[np.concatenate([enter, leave])], return_inverse=True)
    change = np.bincount(slot[: len(enter)], minlength=len(times))
    return times, np.cumsum(change - np.bincount(slot[len(enter) :], minlength=len(times)))


def band_depths(history: History) -> dict[int, tuple[Array, Array]]:
    """Return `depth_over_time` for each priority that was used, over all dispatchers."""
    stay = stays(history)
    return {
        priority: depth_over_time(history, stay.enter[rows], stay.leave[rows])
        for priority in range(7, -1, -1)
        if (rows := stay.priority == priority).any()
    }
