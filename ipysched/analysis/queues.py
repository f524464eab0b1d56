"""Who stood in which band, in what order, and how deep the queues were."""

from dataclasses import dataclass

import numpy as np

from ..trace import kinds as k
from .arrays import Array, Changes, among, pick, sum_within, where
from .history import History, derived
from .messages import demands
from .spans import READY, RUNNING

ONE_QUEUE = ("fifo", "shortest", "deadline")  # the rules that keep no bands


@dataclass(frozen=True)
class Stays:
    """A row for each time in a band. After event e, a row is queued if enter <= e < leave."""

    actor: Array
    demand: Array  # a row of `demands`, or -1 for a tasklet
    priority: Array
    enter: Array
    leave: Array
    ticket: Array  # lower is nearer the front, among entries of equal rank

    def __len__(self) -> int:
        return len(self.actor)


@derived
def stays(history: History) -> Stays:
    spans, posts = history.spans, demands(history)
    ready = where((spans.state == READY) & ~history.is_agent[spans.actor])
    posted = where(posts.queued < history.end)
    actor = np.concatenate([spans.actor[ready], posts.receiver[posted]])
    demand = np.concatenate([np.full(len(ready), -1, np.int32), posted])
    enter = np.concatenate([spans.begin[ready], posts.queued[posted]])
    leave = np.concatenate([spans.finish[ready], posts.started[posted]])
    ticket = np.where(
        among(history.events.kind[enter], k.FRONT, k.DISPLACED, k.PREEMPT), -enter, enter
    )

    # When an agent's priority changes, its demands go to the back of the new band, in order.
    changes = history.events.of(k.PRIORITY)
    for change, agent in zip(changes.tolist(), history.subjects(changes).tolist(), strict=True):
        if history.is_agent[agent] and rule_of(history, agent) not in ONE_QUEUE:
            moved = where((actor == agent) & (enter < change) & (leave > change))
            order = change + np.argsort(np.argsort(demand[moved])) / (len(moved) + 1)
            later = (
                actor[moved],
                demand[moved],
                np.full(len(moved), change, np.int32),
                leave[moved],
                order,
            )
            leave[moved] = change
            columns = zip((actor, demand, enter, leave, ticket), later, strict=True)
            actor, demand, enter, leave, ticket = map(np.concatenate, columns)
    return Stays(actor, demand, history.priority_at(actor, enter), enter, leave, ticket)


def rule_of(history: History, actor: int) -> str:
    return history.trace.dispatchers[int(history.dispatcher[actor])].rule


@derived
def deadlines(history: History) -> tuple[Array, Array, Array]:
    """Return each event that set a deadline, whose it was, and its value (infinity for none)."""
    rows = history.events.of(k.DEADLINE)
    return rows, history.events.arg[rows], history.value_at(rows)


@derived
def ranks(history: History) -> Array:
    """Return, for each stay, what its dispatcher sorts by before the ticket. Lower runs sooner."""
    stay, spans = stays(history), history.spans
    rules = np.array([dispatcher.rule for dispatcher in history.trace.dispatchers])
    dispatcher = history.dispatcher[stay.actor]
    rank = np.where(np.isin(rules, ONE_QUEUE)[dispatcher], 0.0, -stay.priority)
    if len(rows := where((rules == "deadline")[dispatcher])):
        events, actors, values = deadlines(history)
        latest = Changes(actors, events).latest(stay.actor[rows], stay.enter[rows])
        rank[rows] = pick(values, latest, np.inf)
    if len(rows := where((rules == "shortest")[dispatcher])):
        estimate = np.full(len(history.names), np.inf)
        estimate[[*history.trace.estimates]] = [*history.trace.estimates.values()]
        lasted = history.time[spans.finish] - history.time[spans.begin]
        worked = sum_within(spans.actor, lasted * (spans.state == RUNNING))
        span = Changes(spans.actor, spans.begin).latest(stay.actor[rows], stay.enter[rows])
        rank[rows] = (estimate[stay.actor[rows]] - worked[span]).round(9).clip(0)
    return rank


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
