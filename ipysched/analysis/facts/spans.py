"""What each tasklet and agent was doing, from one event to another."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...trace import kinds as k
from .arrays import (
    Array,
    Columns,
    among,
    carry_forward,
    grouped,
    keyed,
    looked_up,
    sum_within,
    where,
)
from .events import Events

STATES = ("running", "ready", "blocked", "asleep", "parked", "idle", "not arrived", "ended")
RUNNING, READY, BLOCKED, ASLEEP, PARKED, IDLE, NOT_ARRIVED, ENDED = range(len(STATES))

TAKEN_AWAY = k.having(argument="route", state="idle")  # a demand leaves its agent, unhandled by it

_STATE_AFTER = np.full(k.MASK + 1, -1, np.int8)
for _state, _name in enumerate(STATES):
    _STATE_AFTER[k.having(state=_name)] = _state


@dataclass(frozen=True)
class Spans:
    """Sorted by actor, then by time. `begin` and `finish` are events."""

    actor: Array
    state: Array
    begin: Array
    finish: Array
    offsets: Array  # actor a's rows are offsets[a]:offsets[a + 1]

    def at(self, actor: int, event: int) -> int:
        """Return an actor's row that is in force after an event, or -1 if it was not yet made."""
        first, stop = self.offsets[actor : actor + 2]
        row = int(np.searchsorted(self.begin[first:stop], np.int32(event), "right")) - 1
        return int(first) + row if row >= 0 else -1

    def at_each(self, actors: Array, events: Array) -> Array:
        """Do the same for many actors, which had all been made."""
        return np.searchsorted(keyed(self.actor, self.begin), keyed(actors, events), "right") - 1

    def firsts(self, never: int, *states: int) -> Array:
        """Return, by actor, the event at which it was first in any of these states."""
        rows = where(among(self.state, *states))
        places = np.searchsorted(rows, self.offsets.astype(np.int32))
        rows = rows[places[:-1][np.diff(places) > 0]]
        events = np.full(len(self.offsets) - 1, never, np.int32)
        events[self.actor[rows]] = self.begin[rows]
        return events

    def totals(self, time: Array, rows: Array) -> Array:
        """Return, by actor, how long these rows lasted."""
        lasted = time.take(self.finish.take(rows))
        lasted -= time.take(self.begin.take(rows))
        totals = np.bincount(self.actor.take(rows), lasted, len(self.offsets) - 1)
        return totals.astype(float).round(9)


@dataclass(frozen=True)
class Slices(Columns):
    """A row for each step."""

    actor: Array
    begin: Array
    finish: Array
    span: Array
    route: Array  # of the demand that it handles, or -1 for a tasklet
    priority: Array
    worker: Array
    grounds: Array  # an index into the trace's `texts`, or -1 for its dispatcher's usual
    departs: Array  # True where `explore` left the default order


def spans_of(events: Events, subjects: Callable[[Array], Array], is_agent: Array) -> Spans:
    begin = where(looked_up(_STATE_AFTER, events.kind) >= 0)
    actor = subjects(begin)
    order = grouped(actor)
    begin, actor = begin.take(order), actor.take(order)
    del order
    kind = events.kind.take(begin)
    state = looked_up(_STATE_AFTER, kind)
    if is_agent.any() and len(rows := where(is_agent.take(actor))):
        state[rows] = _agent_states(actor[rows], kind[rows])
        keep = np.ones(len(state), bool)
        keep[rows[1:]] = (np.diff(state[rows]) != 0) | (np.diff(actor[rows]) != 0)
        begin, actor, state = begin[keep], actor[keep], state[keep]
    offsets = np.searchsorted(actor, np.arange(len(is_agent) + 1, dtype=actor.dtype))
    finish = np.roll(begin, -1)
    finish[offsets[offsets > 0] - 1] = len(events)
    return Spans(actor, state, begin, finish, offsets)


def _agent_states(actor: Array, kind: Array) -> Array:
    """An agent is ready while it has a demand queued and no handler running."""
    change = (kind == k.POST).astype(np.int8) - among(kind, k.HANDLE, *TAKEN_AWAY)
    switches = ~among(kind, k.POST, *TAKEN_AWAY)
    last = carry_forward(switches, kind[switches])
    state = np.where(sum_within(actor, change) > 0, np.int8(READY), np.int8(IDLE))
    state[last == k.HANDLE] = RUNNING
    state[last == k.RETIRE] = ENDED
    return state


def slices_of(
    events: Events, spans: Spans, is_agent: Array, priority_at: Callable[[Array, Array], Array]
) -> Slices:
    span = where(spans.state == RUNNING)
    span = span[np.argsort(spans.begin.take(span), kind="stable")]
    actor, begin = spans.actor.take(span), spans.begin.take(span)

    def marked(mark: int, missing: int) -> Array:
        column = np.full(len(span) + 1, missing, np.int32)
        column[np.searchsorted(begin, events.marks[mark].event)] = events.marks[mark].value
        return column[:-1]

    return Slices(
        actor=actor,
        begin=begin,
        finish=spans.finish.take(span),
        span=span,
        route=np.where(is_agent.take(actor), events.arg.take(begin), np.int32(-1)),
        priority=priority_at(actor, begin),
        worker=marked(k.WORKER, 0),
        grounds=marked(k.GROUNDS, -1),
        departs=marked(k.DEPARTURE, -1) >= 0,
    )
